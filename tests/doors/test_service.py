import json
import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import script, wait_until
from tests.support.tables import table
from veille.admin.service_files import DaemonCommand, systemd_unit

ANALYZE = shutil.which("systemd-analyze")
STAND_IN = """#!/bin/sh
echo "$*" >> "$HOME/calls"
case "$*" in
  *restart*|bootstrap*) echo on > "$HOME/active";;
  *disable*|bootout*) : > "$HOME/active";;
  *is-active*|print*/veille*) test -s "$HOME/active";;
esac
"""


@pytest.fixture(autouse=True)
def user(home, tmp_path, monkeypatch):
    """A user whose PATH holds only stand-ins, so that no real service manager is reached."""
    user = tmp_path / "user"
    (user / "bin").mkdir(parents=True)
    for name in ("systemctl", "launchctl"):
        (user / "bin" / name).write_text(STAND_IN)
        (user / "bin" / name).chmod(0o755)
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("PATH", str(user / "bin"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return user


def service(cli, *args, manager="systemd"):
    return cli.json("service", *args, "--manager", manager)


@pytest.mark.parametrize(
    ("manager", "folder"), [("systemd", ".config/systemd/user"), ("launchd", "Library/LaunchAgents")]
)
def test_a_service_is_installed_twice_and_removed_twice(cli, user, manager, folder):
    for _ in range(2):
        status = service(cli, "install", manager=manager)
        assert status["installed"] is True
        assert status["active"] is True
    assert Path(status["path"]).parent == user / folder
    assert status["name"] in cli("service", "status", "--manager", manager).stdout
    for _ in range(2):
        status = service(cli, "uninstall", manager=manager)
        assert status["installed"] is False
        assert status["active"] is False


def test_launchd_is_given_time_to_let_go_of_the_old_service(cli, user):
    service(cli, "install", manager="launchd")
    busy = """
  bootout*) : > "$HOME/active"; echo going > "$HOME/going"; exit;;
  bootstrap*) if test -s "$HOME/going"; then : > "$HOME/going"; exit 5; fi; echo on > "$HOME/active";;
"""
    (user / "bin/launchctl").write_text(STAND_IN.replace(" in\n", f" in{busy}"))
    assert service(cli, "install", manager="launchd")["active"] is True
    assert (user / "calls").read_text().count("bootstrap") == 3


def test_print_changes_nothing(cli, user, home):
    assert "Restart=always" in cli("service", "install", "--print", "--manager", "systemd").stdout
    assert [each.name for each in user.iterdir()] == ["bin"]
    assert not home.exists()


@table(
    "systemctl",
    {
        "no systemctl": None,
        "systemctl without a bus": "#!/bin/sh\necho 'Failed to connect to bus' >&2; exit 1",
    },
)
def test_without_a_manager_the_unit_is_written_and_the_rest_is_said(cli, user, systemctl):
    program = user / "bin" / "systemctl"
    program.write_text(systemctl) if systemctl else program.unlink()
    said = cli("service", "install", "--manager", "systemd")
    assert "systemctl --user enable veille-" in said.stdout
    assert "loginctl enable-linger" in said.stdout
    assert "Cannot reach systemd" in said.stderr
    assert service(cli, "status")["installed"]
    assert not service(cli, "uninstall")["installed"]


def test_a_manager_that_refuses_is_an_error(cli, user):
    (user / "bin" / "systemctl").write_text('#!/bin/sh\n[ "$2" != enable ] || { echo masked >&2; exit 1; }')
    assert "masked" in cli("service", "install", "--manager", "systemd", exits=1).stderr


def test_each_home_has_its_own_unit_under_xdg_config_home(cli, user, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(user / "xdg"))
    for name in (".veille", "a", "b"):
        monkeypatch.setenv("VEILLE_HOME", str(user / name))
        service(cli, "install")
    units = {each.name for each in (user / "xdg/systemd/user").iterdir()}
    assert len(units) == 3
    assert "veille.service" in units


def test_keys_stay_out_of_the_unit_and_those_missing_from_dotenv_are_named(cli, home, monkeypatch):
    home.mkdir()
    (home / ".env").write_text("GROQ_API_KEY=hunter2hunter2")
    monkeypatch.setenv("GROQ_API_KEY", "hunter2hunter2")
    monkeypatch.setenv("OPENAI_API_KEY", "hunter2hunter2")
    status = service(cli, "install")
    [warning] = status["warnings"]
    assert "OPENAI_API_KEY" in warning
    assert "GROQ_API_KEY" not in warning
    assert "hunter2" not in Path(status["path"]).read_text() + json.dumps(status)


def test_a_line_break_in_a_path_is_refused(cli, user, monkeypatch):
    monkeypatch.setenv("VEILLE_HOME", f"{user}/a\nb")
    assert "one line" in cli("service", "install", exits=1).stderr


@pytest.mark.skipif(not ANALYZE, reason="systemd-analyze is not installed")
@table(
    "name",
    {
        "plain": "plain",
        "spaces, percent and accent": "a b 100%h é",
        "dollars, quotes and backslash": "$HOME ${x} 'q' \"q\" \\n",
    },
)
def test_systemd_reads_the_unit_as_it_was_meant(user, name):
    folder = user / name
    folder.mkdir()
    (folder / "python").symlink_to(sys.executable)
    unit = user / "veille.service"
    unit.write_text(systemd_unit(DaemonCommand(folder, str(folder / "python"), f"{folder}:/bin")))

    def verify(**more):
        environment = {"HOME": str(user), "XDG_RUNTIME_DIR": str(user), "LC_ALL": "C.UTF-8", **more}
        command = [ANALYZE, "--user", "--man=no", "verify", unit]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    assert "veille.service" not in verify().stderr
    assert f"Environment: VEILLE_HOME={folder}\n" in verify(SYSTEMD_LOG_LEVEL="debug").stdout


@pytest.mark.parametrize("path", ["", "/nowhere"])
def test_started_with_a_bare_path_scripts_and_interpreters_are_still_found(cli, home, user, path):
    own = user / ".local/bin/own-shell"
    own.parent.mkdir(parents=True)
    own.symlink_to("/bin/sh")
    sources = {
        "a.sh": "echo found | cat",
        "b.py": "print('found')",
        "c": "#!/usr/bin/env python3\nprint('found')",
        "d": "#!/usr/bin/env own-shell\necho found",
    }
    for name, source in sources.items():
        cli("create", "1h", "--name", f"job {name}", "--no-agent", "--script", script(home, name, source))
        cli("resume", f"job {name}", "--run-now")
    agent = plistlib.loads(service(cli, "install", "--print", manager="launchd")["text"].encode())
    environment = agent["EnvironmentVariables"] | {"PATH": path, "HOME": os.environ["HOME"]}
    with subprocess.Popen(agent["ProgramArguments"], env=environment, cwd="/") as daemon:
        try:
            wait_until(lambda: sum(bool(run["finished_at"]) for run in cli.json("runs")) == len(sources))
        finally:
            daemon.terminate()
    assert [run["report"] for run in cli.json("runs")] == ["found"] * len(sources)


@pytest.mark.parametrize("manager", ["systemd", "launchd"])
def test_the_service_gets_the_shells_proxy_and_authority_but_no_password(cli, user, monkeypatch, manager):
    monkeypatch.chdir(user)
    monkeypatch.setenv("https_proxy", "http://proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", "10.0.0.0/8")
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    monkeypatch.setenv("ALL_PROXY", "socks5://ada:hunter2hunter2@proxy.test")

    status = service(cli, "install", manager=manager)

    text = Path(status["path"]).read_text()
    assert [
        each for each in ("proxy.test:3128", "10.0.0.0/8", str(user / "ca.pem")) if each not in text
    ] == []
    assert "hunter2" not in text
    assert "without ALL_PROXY" in " ".join(status["warnings"])
