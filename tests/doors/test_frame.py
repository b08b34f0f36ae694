"""What holds for every command: help, aliases, --json, exit statuses and signals."""

import contextlib
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import click
import pytest

from tests.support.cli import PATIENCE
from tests.support.model import hangs
from veille.doors.cli import COMMANDS, main
from veille.jobs.spec import OPTIONS, flag


def command(name):
    return main.get_command(click.Context(main), name)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_json_and_examples(cli, name):
    text = cli(name, "--help").stdout
    assert "--json" in text
    assert "veille " in text.partition("Examples:")[2]
    assert re.search(rf"\b{name}\b", cli("--help").stdout)


@pytest.mark.parametrize("name", ["create", "edit"])
def test_every_setting_is_a_flag_under_its_group(cli, name):
    groups = {block.partition(":")[0]: block for block in cli(name, "--help").stdout.split("\n\n")}
    for setting, option in OPTIONS.items():
        assert flag(setting) in groups[option.group]


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_in_help_are_well_formed(name):
    for example in command(name).examples:
        typed, *args = shlex.split(re.split(r'\)"| [<>] ', example.partition("veille ")[2])[0], comments=True)
        assert command(typed).make_context(typed, args).command is command(name)


def test_the_examples_in_the_manual_run(cli, model):
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    lines = "".join(re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)).splitlines()
    assert lines
    for line in lines:
        assert cli(*shlex.split(line)[1:]).stdout


def test_cron_and_json_may_come_first(cli, script_job):
    script_job(name="cron")
    expected = cli.json("show", "cron")
    for start in (["cron", "--json"], ["--json", "cron"], ["--json"]):
        assert json.loads(cli(*start, "show", "cron").stdout) == expected


def test_version_works_as_a_module_too(cli):
    module = subprocess.run([sys.executable, "-m", "veille", "--version"], capture_output=True, text=True)
    assert module.stdout == cli("--version").stdout == f"veille {version('veille')}\n"


def test_a_mistyped_command_gets_a_suggestion(cli):
    assert "Did you mean 'status'?" in cli("stauts", exits=2).stderr


@pytest.mark.parametrize(
    "line",
    [
        "list --nope",
        "show",
        "edit job",
        "create every 2h hello",
        "create 2h hello --prompt again",
        "resume job --at now --run-now",
        "runs --limit 0",
        "next 2h --count 10001",
        "notepad job get",
        "notepad job set key",
        "notepad job burn",
    ],
)
def test_wrong_usage_exits_2(cli, line):
    output = cli(*line.split(), exits=2)
    assert not output.stdout
    assert "Error:" in output.stderr


@pytest.mark.parametrize("name", ["show", "pause", "resume", "remove", "run", "runs", "log", "notepad"])
def test_a_refusal_goes_to_standard_error_and_exits_1(cli, name):
    output = cli(name, "nothing", "--json", exits=1)
    assert not output.stdout
    assert re.match("Error: .*nothing", output.stderr)


def test_an_argument_that_is_not_utf8_is_read_as_text(installed):
    name = os.fsdecode(b"caf\xe9")
    installed("create", "1h", "Hello", "--name", name)
    assert installed.json("show", name)["name"] == "café"


def test_a_locale_that_cannot_write_the_report_is_no_error(installed, script_job, monkeypatch):
    script_job("echo 'ship 🚀'")
    monkeypatch.setenv("PYTHONIOENCODING", "latin-1")
    assert installed("run", "greet").stdout.startswith("ship ?")


def test_a_closed_pipe_is_quiet(installed):
    with installed.start("next", "1h", "--count", "10000") as process:
        process.stdout.close()
        assert process.stderr.read() == ""


def test_ctrl_c_ends_a_run_without_a_traceback(installed, model):
    model.script(hangs())
    installed("create", "1h", "Hello", "--name", "slow")
    with installed.start("run", "slow") as process:
        assert model.hanging.wait(PATIENCE)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == "Interrupted."
        assert process.wait() == 130
    assert installed.json("run", "slow")["status"] == "reported"


def test_the_spinner_shows_only_on_a_terminal(installed, script_job, monkeypatch):
    script_job(name="[bold]greet")
    assert installed("run", "[bold]greet").stderr == ""
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    with installed.start("run", "[bold]greet", "--json", stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(screen, 4096):
                shown += chunk
        assert json.load(process.stdout)["report"] == "hello"
    os.close(screen)
    assert b"Running [bold]greet" in shown


@pytest.mark.parametrize("name", ["list", "tick", "status"])
def test_quick_commands_import_nothing_heavy(installed, script_job, name):
    script_job()
    imported = installed.imports(name)
    assert "click" in imported
    assert not imported & {"rich", "asyncio", "aiohttp", "pydantic", "pydantic_ai", "selectolax"}
