def test_backup_and_restore_say_what_they_did(cli, script_job, tmp_path):
    job, archive = script_job(), tmp_path / "b.tar.gz"
    assert f"to {archive}" in cli("backup", archive).stdout
    assert cli.json("backup", archive)["size"] == archive.stat().st_size
    cli("remove", job)

    assert "Restored 1 job" in cli("restore", archive).stdout
    assert [each["id"] for each in cli.json("list")] == [job]
    assert "Nothing was changed" in cli("restore", tmp_path / "missing", exits=1).stderr
