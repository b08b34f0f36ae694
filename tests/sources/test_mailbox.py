"""A mailbox as a source, against a real Dovecot."""

import re
import socket
import time
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.dovecot import OTHER_PASSWORD, OTHER_USER, PASSWORD
from tests.support.mail import SENDER, mail
from veille.errors import OutsideError, VeilleError
from veille.sources import imap, mail_cursor
from veille.sources.mails import MAX_MAIL_BYTES

LAST_YEAR = datetime.now(UTC) - timedelta(days=365)


def follow(veille, *addresses, **settings):
    veille.jobs.create("every 1h", name="post", sources=list(addresses), **settings)
    return veille.runs.now("post")


def titles(veille):
    return [each.title for each in veille.findings.collect("post")]


@pytest.mark.both_databases
def test_a_new_mail_is_a_finding_once_and_the_server_is_left_as_it_was(veille, account):
    account.put(mail("Old news"))
    first = follow(veille, account.address)
    account.put(mail("Größere Fähre", "Sie fährt um neun. See https://harbour.example/ferry"))

    (found,) = veille.findings.collect("post")

    assert "Old news" in first.report
    assert (found.kind, found.title) == ("added", "Größere Fähre")
    assert found.text == f"(from: {SENDER})\nSie fährt um neun. See https://harbour.example/ferry"
    assert found.published_at == datetime(2026, 12, 1, 8, tzinfo=UTC)
    assert "Größere Fähre — Harbour News: Sie fährt um neun." in veille.runs.now("post").report
    assert veille.runs.now("post").status == "unchanged"
    account.client.select_folder("INBOX", readonly=True)
    assert account.client.get_flags([1, 2]) == {1: (b"\\Recent",), 2: (b"\\Recent",)}


@pytest.mark.parametrize("headers", [{}, {"Message_ID": None}, {"Message_ID": None, "Date": None}])
def test_mails_that_say_the_same_are_each_a_finding(veille, account, headers):
    html = '<h1><a href="https://harbour.example/wind">Wind warning</a></h1><p>Gusts of force 8.</p>'
    follow(veille, account.address)

    for count in (1, 1, 2):
        account.put(*(mail("Wind warning", html=html, **headers) for _ in range(count)))
        assert titles(veille) == ["Wind warning"] * count


def test_deleting_mail_is_no_news_and_no_gap(veille, account):
    account.put(mail("One"), mail("Two"), mail("Three"))
    follow(veille, account.address)
    account.put(mail("Thrown away"))
    account.client.select_folder("INBOX")
    account.client.delete_messages([1, 2, 3, 4])
    assert titles(veille) == []
    account.client.expunge()
    assert titles(veille) == []

    account.put(mail("Four"), mail("Five"))
    run = veille.runs.now("post")

    assert re.findall(r"^- Added: (\w+)", run.report, re.M) == ["Four", "Five"]
    assert "missing" not in f"{run.report} {run.warnings}"


def test_a_mail_that_is_moved_out_and_back_is_not_new(veille, account):
    follow(veille, account.address)
    account.put(same := mail())
    assert len(titles(veille)) == 1
    account.put(same)
    assert titles(veille) == []


@pytest.mark.parametrize("keeps_dates", [True, False])
def test_a_folder_that_is_numbered_afresh_loses_and_doubles_nothing(
    veille, account, monkeypatch, keeps_dates
):
    monkeypatch.setattr(imap, "ADOPTED_MAILS", 2)
    monkeypatch.setattr(imap, "MAX_MAILS", 2)
    address = account.folder("News")
    old = [(mail(f"Old {n}", Date="1 Jan 2020 09:00 +0000"), LAST_YEAR + timedelta(days=n)) for n in range(6)]
    for each, received in old:
        account.put(each, folder="News", received=received)
    follow(veille, address)
    account.put(told := mail("Told"), folder="News")
    assert titles(veille) == ["Told"]

    account.make_anew("News")
    assert titles(veille) == []
    account.put(
        mail("Early", Date=None if keeps_dates else f"{datetime.now(UTC):%d %b %Y %T} +0000"), folder="News"
    )
    for each, received in old:
        account.put(each, folder="News", received=received if keeps_dates else None)
    account.put(told, mail("Late 1"), mail("Late 2"), folder="News")

    assert [titles(veille) for _ in range(3)] == [["Early", "Late 1"], ["Late 2"], []]


def test_mail_whose_mark_is_forgotten_is_still_old_after_a_renumbering(veille, account, monkeypatch, clock):
    monkeypatch.setattr(mail_cursor, "MAX_REMEMBERED", 2)
    follow(veille, account.folder("News"))
    mails = [
        (mail(f"Day {n}", Date="1 Jan 2020 09:00 +0000"), LAST_YEAR + timedelta(days=n)) for n in range(5)
    ]
    for expected in (5, 0):
        for each, received in mails:
            account.put(each, folder="News", received=received)
        assert len(titles(veille)) == expected
        clock.skip(days=2)
        assert titles(veille) == []
        account.make_anew("News") if expected else None

    account.put(mail("Dragged in"), folder="News", received=LAST_YEAR)
    assert titles(veille) == ["Dragged in"]


def test_among_several_sources_all_mail_since_it_was_added_is_told(veille, account, site, clock, monkeypatch):
    monkeypatch.setattr(imap, "ADOPTED_MAILS", 2)
    site.serve("<p>A page.</p>")
    account.put(mail("Old"), received=LAST_YEAR)
    clock.skip(hours=-1)
    veille.jobs.create("every 1h", name="post", sources=[site.url("/"), account.address])
    clock.skip(hours=1)
    account.put(*(mail(f"New {n}") for n in range(12)))

    assert titles(veille) == [f"New {n}" for n in range(12)]
    assert titles(veille) == []


def test_50000_old_mails_are_adopted_without_fetching_them(veille, account):
    address = account.folder("Archive")
    folder = account.server.root / "mail" / account.user / ".Archive" / "cur"
    for number in range(50_000):
        text = f"Subject: Old {number}\nMessage-ID: <{number}@harbour.example>\n\nText.\n"
        (folder / f"{1_600_000_000 + number}.M1P1.test:2,S").write_text(text)

    first = follow(veille, address)
    account.put(mail("New"), folder="Archive")

    assert "Old 49999" in first.report
    assert titles(veille) == ["New"]
    visit = rf"imap\({re.escape(account.user)}\).*hdr_count=(\d+).*body_count=(\d+)"
    deadline = time.monotonic() + 30
    while len(visits := re.findall(visit, account.server.log())) < 2 and time.monotonic() < deadline:
        time.sleep(0.05)
    assert visits == [("110", "10"), ("1", "1")]


@pytest.mark.parametrize(("limit", "value"), [("MAX_MAILS", 1), ("MAX_BYTES", 10), ("FETCH_SECONDS", -1)])
def test_mail_past_a_limit_comes_at_the_next_check(veille, account, monkeypatch, limit, value):
    follow(veille, account.address)
    monkeypatch.setattr(imap, limit, value)
    account.put(mail("One"), mail("Two"))

    assert [titles(veille) for _ in range(3)] == [["One"], ["Two"], []]


def test_an_oversized_or_malformed_mail_is_a_finding_and_blocks_no_other(veille, account):
    follow(veille, account.address)
    broken = b"Subject: =?odd?Q?Broken?=\nContent-Type: multipart/mixed\nDate: soon\n\n\xff Still here"
    account.put(
        mail("Huge", "The start.\n" + "Many words.\n" * (MAX_MAIL_BYTES // 10)), broken, b"\r\n", mail("Last")
    )

    huge, odd, empty, last = veille.findings.collect("post")

    assert "only its first 2 MB were read" in huge.text
    assert "The start." in huge.text
    assert (odd.title, odd.text[-10:]) == ("Broken", "Still here")
    assert (empty.title, last.title) == ("(no subject)", "Last")


def test_a_forced_run_and_a_check_show_the_newest_mail_and_find_nothing_twice(veille, account):
    follow(veille, account.address)
    account.put(mail("Seen"))
    assert veille.monitors.check("post").changed
    assert "Seen" in veille.runs.now("post").report

    seen = veille.monitors.check("post")

    assert (seen.changed, seen.items[0].text[:4]) == (False, "Seen")
    assert "Seen" in veille.runs.now("post", force=True).report
    assert len(veille.findings.list("post", all=True)) == 1


def test_a_nested_folder_with_any_letters_is_found_by_its_slashes(cli, account):
    account.folder("Lettres.Été 2026")
    account.put(mail("Bonjour"), folder="Lettres.Été 2026")

    for folder in ("Lettres/Été 2026", "Lettres/%C3%89t%C3%A9%202026", "Lettres.Été 2026"):
        assert (
            "Bonjour" in cli("check", account.server.address(account.user.replace("@", "%40"), folder)).stdout
        )


def test_a_missing_folder_names_those_there_are(veille, account):
    account.folder("Newsletters")
    with pytest.raises(OutsideError, match=r"no folder 'Newsleters'\. It has INBOX, Newsletters\."):
        veille.monitors.check(account.server.address(account.user, "Newsleters"))


def test_a_wrong_password_is_an_incident_that_mentions_app_passwords(veille, account, monkeypatch):
    monkeypatch.setenv("VEILLE_IMAP_PASSWORD", "not-the-password")

    run = follow(veille, account.address)

    (incident,) = veille.incidents.list()
    assert run.status == "failed"
    assert re.search("refused the password.*VEILLE_IMAP_PASSWORD.*app password", incident.error)
    assert "not-the-password" not in incident.error


def test_a_missing_password_names_its_variable(veille, account):
    assert "MAIL_WORD is not set" in follow(veille, account.address, password_env="MAIL_WORD").error


def test_a_password_may_have_any_letters(veille, account, monkeypatch):
    monkeypatch.setenv("MAIL_WORD", OTHER_PASSWORD)
    seen = veille.monitors.check(account.server.address(OTHER_USER), password_env="MAIL_WORD")
    assert [each.text for each in seen.items] == ["The folder has no mail."]


def test_the_password_is_masked_and_never_stored_whatever_its_variable(veille, account, monkeypatch, home):
    monkeypatch.delenv("VEILLE_IMAP_PASSWORD")
    monkeypatch.setenv("MAIL_WORD", PASSWORD)
    follow(veille, {"url": account.address, "password_env": "MAIL_WORD"})
    account.put(mail("Welcome", f"You chose {PASSWORD} today."))

    assert "You chose \\*\\*\\* today." in veille.runs.now("post").report
    assert not any(PASSWORD.encode() in each.read_bytes() for each in home.rglob("*") if each.is_file())


def test_a_certificate_must_be_trusted_and_for_that_host(veille, account, monkeypatch):
    with pytest.raises(OutsideError, match=r"certificate of localhost is not trusted.*mismatch"):
        veille.monitors.check(account.address.replace("127.0.0.1", "localhost"))
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(OutsideError, match=r"not trusted.*SSL_CERT_FILE"):
        veille.monitors.check(account.address)


def test_a_server_that_is_silent_or_speaks_no_tls_is_a_clear_error(veille, account, site, monkeypatch):
    monkeypatch.setattr(imap, "SILENT_SECONDS", 0.5)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(OutsideError, match="not answer in time"),
    ):
        veille.monitors.check(f"imaps://me@127.0.0.1:{silent.getsockname()[1]}")
    with pytest.raises(OutsideError, match=r"127\.0\.0\.1 (could not be read|did not answer)"):
        veille.monitors.check(site.url("/").replace("http://", "imaps://me@"))


def test_a_condition_is_refused_with_what_to_use(veille, account):
    with pytest.raises(VeilleError, match="--match"):
        veille.monitors.check(account.address, when=["contains ferry"])


def test_following_and_a_sample_show_the_newest_mails_and_leave_them_old(veille, cli, account):
    for number in range(12):
        account.put(mail(f"Day {number}", Date=f"{number + 1} Dec 2026 09:00 +0000"))

    followed = cli("follow", "post", account.address, "--schedule", "every 1h").stdout
    sample = cli("run", "post", "--sample").stdout

    assert re.findall(r"Day (\d+)", followed) == ["11", "10", "9"]
    assert sorted(map(int, re.findall(r"Day (\d+)", sample))) == list(range(2, 12))
    assert titles(veille) == []


def test_match_chooses_by_sender_and_a_mail_that_it_passes_over_stays_passed(veille, account):
    follow(veille, account.address, match=["harbour.example"])
    account.put(mail("Offer", From="shop@elsewhere.example"), mail("Ferry"))
    assert titles(veille) == ["Ferry"]
    veille.jobs.edit("post", match=[])
    assert titles(veille) == []
