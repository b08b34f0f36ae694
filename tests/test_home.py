def test_a_home_that_was_made_by_hand_is_made_private(home, cli):
    home.mkdir()
    (home / ".env").write_text("SHOP_TOKEN=hush\n")
    home.chmod(0o755)
    (home / ".env").chmod(0o644)
    cli("list")
    assert [path.stat().st_mode & 0o777 for path in (home, home / ".env")] == [0o700, 0o600]


def test_a_folder_that_is_everybodys_stays_open_but_its_keys_do_not(home, cli):
    home.mkdir()
    (home / ".env").write_text("SHOP_TOKEN=hush\n")
    home.chmod(0o1777)
    (home / ".env").chmod(0o644)
    cli("list")
    assert [path.stat().st_mode & 0o777 for path in (home, home / ".env")] == [0o777, 0o600]
