import json
import signal

import pytest

from tests.support.cli import InProcess
from tests.support.feeds import feed
from tests.support.model import calls, fails
from tests.support.tables import table


@pytest.mark.parametrize(
    ("source", "status", "exits"),
    [("echo hello", "reported", 0), ("true", "silent", 0), ("exit 3", "failed", 1)],
)
@pytest.mark.slow
def test_run_exits_by_its_status(cli, script_job, source, status, exits):
    job = script_job(source)
    run = cli.json("run", job, exits=exits)
    assert run["status"] == status
    assert cli.json("history") == [run]
    assert status in cli("run", job, exits=exits).stdout
    assert cli("runs", job, "--limit", "1").stdout.count(status) == 1


def test_a_blocked_run_names_what_is_missing_once(cli, installed):
    job = cli.json("create", "1h", "Hello", "--model", "openai:gpt-5")
    output = installed("run", job["id"], exits=1)
    assert "blocked" in output.stdout
    assert output.stderr.count("Error:") == len(output.stderr.splitlines()) == 1
    assert "OPENAI_API_KEY" in output.stderr


def test_a_dry_run_shows_the_prompt_and_spends_nothing(cli, model, tmp_path):
    job = cli.json("create", "1h", "Any news?", "--deliver", f"file:{tmp_path}/news.md")
    shown = cli("run", job["id"], "--dry-run").stdout
    assert all(part in shown for part in ("Any news?", "notepad_set", "news.md"))
    assert "Any news?" in cli.json("run", job["id"], "--dry-run")["prompt"]
    assert model.requests == cli.json("runs") == []
    assert not (tmp_path / "news.md").exists()


def test_log_shows_prompt_diff_and_tool_calls(cli, model, site):
    site.serve("<p>Version 1</p>")
    job = cli.json("create", "1h", "Any news?", "--monitor-url", site.url())["id"]
    cli("run", job)
    assert cli.json("run", job)["status"] == "unchanged"
    assert cli.json("run", job, "--force")["status"] == "reported"
    site.serve("<p>Version 2</p>")
    model.script(calls("notepad_set", key="seen", value="2"), "Two is out.")
    run = cli.json("run", job)

    logged = cli.json("log", run["id"][:8])
    assert logged.items() >= run.items()
    assert [call["name"] for call in logged["tool_calls"]] == ["notepad_set"]
    shown = cli("log", run["id"]).stdout
    assert "Any news?" in shown.partition("\nPrompt\n")[2]
    assert "Version 2" in shown.partition("\nDiff\n")[2]
    assert "notepad_set" in shown.partition("\nTool calls\n")[2]
    assert shown.endswith("Report\n  Two is out.\n")


@pytest.mark.slow
def test_a_report_cannot_drive_the_terminal(cli, script_job):
    job = script_job(r"printf 'a\033]0;title\007b\033[2Jc'")
    terminal = InProcess(color=True)
    shown = terminal("run", job).stdout + terminal("runs").stdout
    shown += terminal("log", cli.json("runs")[0]["id"]).stdout
    assert shown.count("titlebc") == 3
    assert "\x1b]" not in shown


def test_an_undelivered_report_is_shown_as_pending(cli, script_job, hook):
    hook.post_status = 503
    job = script_job("echo hello", "--deliver", hook.url())
    assert "pending" in cli("run", job).stderr
    assert "[delivery pending] hello" in cli("runs").stdout


@pytest.mark.slow
def test_tick_is_quiet_until_something_is_due(cli, script_job):
    job = script_job()
    assert cli("tick").stdout == ""
    assert cli.json("tick") == []
    cli("resume", job, "--run-now")
    assert "hello" in cli("tick").stdout


def read_until(stream, text):
    seen = ""
    while text not in seen:
        line = stream.readline()
        assert line, f"{text!r} never came after {seen!r}"
        seen += line
    return seen


@table("stop", {"SIGTERM": signal.SIGTERM, "SIGINT": signal.SIGINT})
def test_serve_logs_runs_and_stops_cleanly(cli, installed, script_job, stop):
    cli("resume", script_job(), "--run-now")
    with installed.start("serve", "--json") as daemon:
        read_until(daemon.stderr, "reported")
        assert cli.json("status")["daemon_running"] is True
        assert "daemon" not in cli("resume", "greet").stderr
        daemon.send_signal(stop)
        assert json.load(daemon.stdout)["scheduled"] == 1
        assert "Traceback" not in daemon.stderr.read()
        assert daemon.wait() == 0


def test_watch_needs_no_model_and_takes_up_where_it_left_off(cli, installed, site):
    site.serve("<p>Version 1</p>")
    with installed.start("watch", site.url(), "--every", "1s", "--name", "releases") as watch:
        read_until(watch.stderr, "Run ")
        site.serve("<p>Version 1</p><p>Dark mode</p>")
        assert "releases" in read_until(watch.stdout, "Dark mode")
        watch.send_signal(signal.SIGINT)
        assert watch.wait() == 0
    with installed.start("watch", site.url(), "--json") as watch:
        assert json.loads(watch.stdout.readline())["status"] == "unchanged"
    assert [job["name"] for job in cli.json("list")] == ["releases"]


def test_watch_stops_when_its_reader_has_gone(installed, site):
    site.serve("<p>Version 1</p>")
    with installed.start("watch", site.url(), "--every", "1s") as watch:
        read_until(watch.stderr, "Run ")
        watch.stdout.close()
        site.serve("<p>Version 1</p><p>Dark mode</p>")
        assert "Traceback" not in watch.stderr.read()
        assert watch.wait() == 0


def test_a_first_run_of_several_sources_points_to_the_sample(cli, site, model):
    for path in ("/a", "/b"):
        site.serve(feed(1, word=path[1:]), path)
    cli(
        "create", "1d", "Brief me.", "--name", "brief", "--source", site.url("/a"), "--source", site.url("/b")
    )
    first, second = (cli("run", "brief").stdout for _ in range(2))
    assert ["snapshot of 2 sources" in each for each in (first, second)] == [True, False]
    assert ["no source has changed" in each for each in (first, second)] == [False, True]
    model.script("Tea is up.", fails(400, "No such model"))
    sample = cli(*first.split("`")[1].split()[1:]).stdout
    assert sample.startswith("Tea is up.\n")
    assert "1 model call, 100 tokens in, 20 out" in sample
    assert "No such model" in cli.json("run", "brief", "--sample", exits=1)["error"]


@pytest.mark.parametrize("flag", ["--dry-run", "--force", "--urgent"])
def test_a_sample_goes_with_no_other_kind_of_run(cli, flag):
    assert f"--sample does not go with {flag}" in cli("run", "brief", "--sample", flag, exits=1).stderr
