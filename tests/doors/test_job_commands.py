import re
from datetime import UTC, datetime

import pytest

from tests.support.tables import table


@table(
    "args",
    {
        "both as arguments": ["every 2h", "Any news?"],
        "prompt as a flag": ["every 2h", "--prompt", "Any news?"],
        "schedule as a flag": ["--schedule", "every 2h", "Any news?"],
        "both as flags": ["--prompt", "Any news?", "--schedule", "every 2h"],
    },
)
def test_schedule_and_prompt_are_arguments_or_flags(cli, args):
    job = cli.json("add", *args)
    assert job["schedule"] == "every 2h"
    assert job["prompt"] == "Any news?"
    assert job["state"] == "scheduled"


def test_create_says_when_the_job_runs_and_that_no_daemon_does(cli, model):
    output = cli("create", "daily at 7am", "Any news?", "--tz", "asia/tokyo")
    assert re.match("Created job: [0-9a-f]{12}\n", output.stdout)
    assert output.stdout.count("07:00 JST") == 3
    assert "veille serve" in output.stderr


def test_create_warns_of_what_would_block_the_job(cli):
    assert "OPENAI_API_KEY" in cli("create", "1h", "Hello", "--model", "openai:gpt-5").stderr


@table(
    ("args", "fix"),
    {
        "no schedule": ([], "--schedule"),
        "no prompt": (["1h"], "--prompt"),
        "wrong schedule": (["sometimes", "Hello"], "every 2h"),
        "misspelt zone": (["1h", "Hello", "--tz", "Europe/Pariss"], "Europe/Paris?"),
        "repeat is no number": (["1h", "Hello", "--repeat", "many"], "whole number"),
    },
)
def test_a_wrong_job_is_refused_with_the_fix(cli, args, fix):
    assert fix in cli("create", *args, exits=1).stderr
    assert cli.json("list", "--all") == []


def test_edit_changes_only_what_is_given(cli):
    job = cli.json("create", "1h", "Hello", "--continuity", "--max-turns", "3", "--memory", "read")
    assert cli.json("edit", job["id"], "--name", "other") == job | {"name": "other"}
    assert cli.json("edit", "OTHER", "--no-continuity")["continuity"] is False


def test_an_empty_string_clears_a_setting(cli, tmp_path):
    job = cli.json("create", "1h", "Hello", "--repeat", "3", "--deliver", f"file:{tmp_path}/a.md")
    edited = cli.json("edit", job["id"], "--repeat", "", "--deliver", "")
    assert edited["repeat"] is None
    assert edited["deliver"] == ["local"]


def test_a_list_flag_may_repeat(cli, tmp_path):
    a, b, c = (f"file:{tmp_path}/{name}.md" for name in "abc")
    assert cli.json("create", "1h", "Hello", "--deliver", f"{a},{b}", "--deliver", c)["deliver"] == [a, b, c]


def test_pin_keeps_the_model_and_unpin_lets_it_go(cli, monkeypatch):
    monkeypatch.setenv("VEILLE_MODEL", "openai:gpt-5")
    job = cli.json("create", "1h", "Hello", "--pin")
    assert "gpt-5" in job["model"]
    assert cli.json("edit", job["id"], "--name", "other")["model"] == job["model"]
    assert cli.json("edit", job["id"], "--unpin")["model"] is None


def test_a_job_is_paused_resumed_and_removed(cli, script_job):
    job = script_job("echo hello", "--paused", "--paused-reason", "Not yet")
    assert "Not yet" in cli("show", job[:6]).stdout
    assert cli.json("edit", job, "--timeout", "1m")["state"] == "paused"
    resumed = cli.json("resume", job, "--at", "2999-01-01T09:00Z")
    assert datetime.fromisoformat(resumed["next_run_at"]) == datetime(2999, 1, 1, 9, tzinfo=UTC)
    assert cli.json("pause", job, "--reason", "Away")["paused_reason"] == "Away"
    assert "paused" in cli("list").stdout
    assert job in cli("rm", "greet").stdout
    assert cli("list").stdout.startswith("No jobs")


def test_a_listed_schedule_can_be_typed_back(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    for schedule in ("mon, wed and fri at 14:00", "*/5 8-18 * * mon-fri", "in 30m"):
        cli("create", schedule, "Hello", "--name", schedule)
    rows = [re.split(" {2,}", row) for row in cli("list").stdout.splitlines()[1:]]
    assert len(rows) == 3
    for job, schedule, *_ in rows:
        assert cli.json("next", schedule)[0] == cli.json("next", cli.json("show", job)["schedule"])[0]


@pytest.mark.slow
def test_completed_jobs_are_listed_only_with_all(cli, script_job):
    job = script_job("echo hello", "--repeat", "1")
    cli("resume", job, "--run-now")
    cli("tick")
    assert cli.json("list") == []
    assert "completed" in cli("list", "--all").stdout


def test_show_gives_the_settings_as_flags(cli):
    job = cli.json("create", "1h", "First line\nSecond line", "--continuity", "--jitter", "300s")
    shown = cli("show", job["id"]).stdout
    assert "  --jitter 5m\n  --continuity\n" in shown
    assert shown.endswith("Prompt\n  First line\n  Second line\n")


def test_next_crosses_a_clock_change(cli):
    args = ("next", "0 7 * * *", "--tz", "Europe/Paris", "--from", "2027-03-27T08:00", "--count", "1")
    assert [datetime.fromisoformat(each) for each in cli.json(*args)] == [
        datetime(2027, 3, 28, 5, tzinfo=UTC)
    ]
    assert "Sun 28 Mar 2027 07:00 CEST" in cli(*args).stdout


def test_status_counts_jobs_by_state(cli, script_job):
    script_job()
    script_job("echo hello", "--paused", name="idle")
    assert "1 scheduled, 1 paused" in cli("status").stdout
    assert cli.json("status")["daemon_running"] is False


@table(
    "value",
    {
        "version": "2.4.1",
        "negative number": "-5",
        "leading dash": "- has a dash",
        "two lines": "two\nlines",
        "Japanese": "日本語",
    },
)
def test_a_note_comes_back_bare(cli, script_job, value):
    job = script_job()
    cli("notepad", job, "set", "key", value)
    assert cli("notepad", job, "get", "key").stdout == f"{value}\n"
    assert cli.json("notepad", job) == cli.json("notepad", job, "list") == {"key": value}
    cli("notepad", job, "delete", "key")
    assert not cli("notepad", job, "get", "key", exits=1).stdout
