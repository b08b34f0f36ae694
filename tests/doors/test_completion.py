"""Completion as people meet it: keys typed into a real shell, on a terminal."""

import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.command import VEILLE, wait_until

SHELLS = {
    "bash": (["--norc", "-i"], 'eval "$(veille completion bash)"'),
    "zsh": (["-f", "-i"], 'autoload compinit; compinit -uD; eval "$(veille completion zsh)"'),
}
NAME = "Ada's news: $5 & up"


@pytest.fixture
def environment(home, tmp_path):
    path = f"{Path(VEILLE).parent}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"PATH": path, "HOME": str(tmp_path), "TERM": "dumb"}


def needs(shell):
    return shutil.which(shell) or pytest.skip(f"{shell} is not installed")


def completed(shell, lines, folder, environment):
    """The words of each line after Tab. Control-A goes back to the start, to have them printed."""
    flags, setup = SHELLS[shell]
    keys = "".join(f"{line}\t\x01words \n" for line in lines)
    words = """words() { printf '%s|' "$@" >> said; echo >> said; }"""
    keyboard, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": subprocess.DEVNULL, "stderr": terminal}
    command = [needs(shell), *flags]
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **streams) as process:
        try:
            os.write(keyboard, f"set -o emacs; {setup}; {words}; : > said\n{keys}".encode())
            said = folder / "said"
            wait_until(lambda: said.exists() and said.read_text().count("\n") == len(lines))
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    return [line.split("|")[-2] for line in said.read_text().splitlines()]


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_choices_files_and_names(shell, cli, tmp_path, environment):
    cli("create", "1h", "Hi", "--name", NAME)
    (tmp_path / "jobs.yaml").touch()
    expected = {
        "veille expo": "export",
        "veille create --monitor-u": "--monitor-url",
        "veille create --memory=r": "--memory=read",
        "veille create --tz Europe/Par": "Europe/Paris",
        "veille apply jo": "jobs.yaml",
        "veille cron run ad": NAME,
        'veille show "Ad': NAME,
        "veille export Ada\\'s\\ news:": NAME,
    }
    assert completed(shell, expected, tmp_path, environment) == list(expected.values())


def test_fish_completes_names(cli, environment):
    cli("create", "1h", "Hi", "--name", NAME)
    command = [needs("fish"), "-c", "veille completion fish | source; complete -C 'veille run '"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == f"{NAME}\n"


def test_completing_makes_no_home(installed, home):
    assert installed("completion", "bash", "--line=veille run ").stdout == "words\n"
    assert not home.exists()
