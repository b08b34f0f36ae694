"""Urgent news on the command line."""

import pytest

from tests.support.briefing import Desk, article, choosing
from tests.support.model import fails
from tests.support.tables import table

FEED = ("--source", "https://example.org/feed")


@pytest.fixture
def desk(veille, site, model):
    model.default = choosing("recall")
    return Desk(veille, site, prompt=None, name="brief", urgent="A recall", max_urgent=1)


@table(
    ("flags", "warning"),
    {
        "no source": (("--script", "x.sh", "--no-agent", "--urgent-match", "fire"), "this job has none"),
        "no checks": ((*FEED, "--urgent-match", "fire", "--check-every", "off"), "only by `veille run"),
        "no model": ((*FEED, "--urgent", "A fire"), "--urgent cannot be asked"),
        "nothing is urgent": ((*FEED, "--urgent-deliver", "local"), "--urgent-deliver does nothing"),
    },
)
def test_settings_that_cannot_work_are_warned_of(cli, home, flags, warning):
    (home / "scripts").mkdir(parents=True, exist_ok=True)
    (home / "scripts" / "x.sh").write_text("echo hi")
    assert warning in cli("create", "daily at 7am", *flags).stderr


def test_the_pace_is_shown(cli, desk):
    assert "every 10m" in cli("show", "brief").stdout
    assert "every 10m" in cli("source", "brief", "list").stdout


def test_each_outcome_is_put_in_words(cli, desk):
    assert cli("run", "brief", "--urgent").stdout == "Nothing urgent has come, and no model was asked.\n"
    desk.publish([article("tea")])
    assert "Nothing is urgent. What is new waits" in cli("run", "brief", "--urgent").stdout
    assert cli.json("runs") == []
    desk.publish([article("recall")])
    assert "Urgent run" in cli("run", "brief", "--urgent").stdout
    desk.publish([article("figs")])
    held = cli("run", "brief", "--urgent")
    assert ("Nothing was sent" in held.stdout, "--max-urgent" in held.stderr) == (True, True)


def test_a_question_that_fails_is_an_error(cli, desk, model):
    model.default = fails(400, "No such model")
    desk.publish([article("recall")])
    assert "No such model" in cli("run", "brief", "--urgent", exits=1).stderr


def test_lists_say_that_a_report_is_urgent(cli, desk):
    desk.publish([article("recall")])
    run = cli.json("run", "brief", "--urgent")
    assert run["urgent"] is True
    assert "[urgent]" in cli("runs").stdout
    assert "· urgent" in cli("reports").stdout
    assert "started by urgent news" in cli("log", run["id"]).stdout


@pytest.mark.both_databases
def test_usage_gives_the_share_of_the_questions(cli, desk, veille):
    desk.publish([article("tea")])
    cli("run", "brief", "--urgent")
    veille.runs.now(veille.jobs.create("1h", "Hi").id)
    usage = cli.json("usage")
    assert (usage["model_calls"], usage["urgent_calls"]) == (2, 1)
    assert "1 call asked what is urgent" in cli("usage").stdout


def test_a_dry_run_cannot_say_what_is_urgent(cli, desk):
    assert "does not go with --urgent" in cli("run", "brief", "--urgent", "--dry-run", exits=1).stderr
