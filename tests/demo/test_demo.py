"""`veille demo`, as a real process, for a user whose own settings must stay out of it."""

import json
import os
import re
import signal
import subprocess
from http.cookiejar import CookieJar
from urllib.request import HTTPCookieProcessor, build_opener

import pytest

from tests.support.command import VEILLE, started, wait_until
from tests.support.site import Site

BRIEFING = "Briefing (scripted model)"


def demo_json(*flags, **options):
    return subprocess.run([VEILLE, "demo", "--json", *flags], capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """The demo's steps, a folder that held its home and the user's, and the user's own servers."""
    folder = tmp_path_factory.mktemp("demo")
    with Site() as own:
        settings = {
            "TMPDIR": str(folder),
            "VEILLE_HOME": str(folder / "own"),
            "VEILLE_DATABASE_URL": own.url("/store").replace("http", "postgresql"),
            "VEILLE_HEARTBEAT_URL": own.url("/ping"),
            "VEILLE_BASE_URL": own.url("/v1"),
            "VEILLE_DAILY_TOKENS": "1",
            "http_proxy": own.url(""),
            "no_proxy": "",
            "NO_PROXY": "",
        }
        done = demo_json(env=os.environ | settings)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["steps"], folder, own


@pytest.fixture
def days(played):
    return lambda job: {step["day"]: step for step in played[0] if step["job"] == job}


def test_the_briefing_draws_on_every_feed(days):
    links = re.findall(r"/news/(\w+)", days(BRIEFING)[1]["run"]["report"])
    assert links == ["tram", "library", "seals"]


def test_a_story_that_a_second_feed_takes_up_is_left_out(days):
    run = days(BRIEFING)[2]["run"]
    assert ["Seals" in each["text"] for each in run["suppressed"]] == [True]
    assert "Seals" not in run["report"]


def test_a_quiet_day_calls_no_model(days):
    assert days(BRIEFING)[3]["run"]["model_calls"] == 0


def test_the_first_days_note_is_used_on_the_last(days):
    assert days(BRIEFING)[1]["noted"] == {"tram_budget": "42 million euros"}
    assert "budget as 42 million euros" in days(BRIEFING)[5]["run"]["report"]


def test_a_wrong_figure_is_marked(days):
    assert re.findall(r"not found in the sources: (\d+)", days(BRIEFING)[4]["run"]["report"]) == ["190"]


def test_what_is_passed_over_is_counted_and_told_once_it_is_called_back(days):
    fourth, fifth = days(BRIEFING)[4], days(BRIEFING)[5]
    assert fourth["run"]["tally"] == {"read": 4, "told": 2, "repeats": 0, "passed_over": 2}
    assert [title for title in fourth["passed_over"] if title in fifth["run"]["report"]] == [
        fourth["called_back"]
    ]


def test_the_price_alert_comes_once(days):
    (report,) = filter(None, (step["run"]["report"] for step in days("Kettle price").values()))
    assert "69 EUR (was 84 EUR)" in report


def test_a_failure_is_followed_by_its_recovery(days):
    ferry = days("Ferry timetable")
    assert [day for day, step in ferry.items() if step["run"]["status"] == "failed"] == [3]
    assert [day for day, step in ferry.items() if step["is_recovery"]] == [4]


def test_it_leaves_nothing_and_makes_no_home_of_the_users(played):
    assert list(played[1].iterdir()) == []


def test_it_calls_none_of_the_users_servers(played):
    assert [*played[2].requests, *played[2].posts] == []


def test_its_link_opens_the_inbox_until_the_terminal_is_closed(home, tmp_path, monkeypatch):
    log, temporary = tmp_path / "printed", tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    with log.open("w") as stream, started("demo", stdout=stream) as process:
        link = wait_until(lambda: re.search(r"The inbox: (\S+)\n", log.read_text()))[1]
        with build_opener(HTTPCookieProcessor(CookieJar())).open(link) as answer:
            inbox = answer.read().decode()
        process.send_signal(signal.SIGHUP)
        assert process.wait(60) == 0
    assert "the model is scripted" in log.read_text()
    assert "Failed: 127.0.0.1" in log.read_text()
    assert "Unread (7)" in inbox
    assert BRIEFING in inbox
    assert list(temporary.iterdir()) == []


def test_the_users_own_model_is_taken_from_their_home(home, model, monkeypatch):
    monkeypatch.delenv("VEILLE_MODEL")
    home.mkdir()
    (home / ".env").write_text("VEILLE_MODEL=mine\nVEILLE_API_KEY=my-own-key\n")
    model.default = "- My own words."
    printed = json.loads(demo_json("--own-model").stdout)
    assert printed["scripted"] is False
    assert "- My own words." in [step["run"]["report"] for step in printed["steps"]]
    assert model.headers[0]["authorization"] == "Bearer my-own-key"
    assert [each.name for each in home.iterdir()] == [".env"]


def test_asking_for_a_model_that_is_not_set_says_how_to_set_one(home):
    done = demo_json("--own-model")
    assert done.returncode == 1
    assert "Set VEILLE_MODEL" in done.stderr
