"""The two service managers: where each keeps its file, and the commands that drive it."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from veille.errors import InvalidError
from veille.health.service_files import DaemonCommand, launchd_plist, service_name, systemd_unit
from veille.text import decode, shorten

COMMAND_SECONDS = 120  # longer than systemd waits for a service to stop

Command = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ServiceDefinition:
    """One home's service under one manager."""

    manager: str
    name: str
    file: Path
    text: str
    link: Path | None = None  # what enabling the service leaves on disk
    log: Path | None = None
    ping: Command  # succeeds if the manager can be talked to
    is_active: Command
    start: tuple[Command, ...]
    stop: Command
    after_removal: tuple[Command, ...] = ()  # once the file is gone
    hints: tuple[str, ...] = ()


def define_service(manager: str, daemon: DaemonCommand) -> ServiceDefinition:
    name = service_name(daemon.home.resolve(), (Path.home() / ".veille").resolve())
    if manager == "systemd":
        return _systemd(f"{name}.service", daemon)
    if manager == "launchd":
        return _launchd(name, daemon)
    raise InvalidError(f"There is no service manager {manager!r}", "Give systemd or launchd.")


def _systemd(unit: str, daemon: DaemonCommand) -> ServiceDefinition:
    config = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    folder = (config if config.is_absolute() else Path.home() / ".config") / "systemd" / "user"
    control = ("systemctl", "--user")
    reload = (*control, "daemon-reload")
    return ServiceDefinition(
        manager="systemd",
        name=unit,
        file=folder / unit,
        text=systemd_unit(daemon),
        link=folder / "default.target.wants" / unit,
        ping=(*control, "show", "--property=Version"),
        is_active=(*control, "is-active", "--quiet", unit),
        start=(reload, (*control, "enable", unit), (*control, "restart", unit)),
        stop=(*control, "disable", "--now", unit),
        after_removal=(reload,),
        hints=("loginctl enable-linger  # keeps it running while you are logged out",),
    )


def _launchd(label: str, daemon: DaemonCommand) -> ServiceDefinition:
    library, domain = Path.home() / "Library", f"gui/{os.getuid()}"
    file, log = library / "LaunchAgents" / f"{label}.plist", library / "Logs" / f"{label}.log"
    return ServiceDefinition(
        manager="launchd",
        name=label,
        file=file,
        text=launchd_plist(daemon, label, log),
        log=log,
        ping=("launchctl", "print", domain),
        is_active=("launchctl", "print", f"{domain}/{label}"),
        start=(("launchctl", "bootstrap", domain, str(file)),),
        stop=("launchctl", "bootout", f"{domain}/{label}"),
    )


def run_manager_command(command: Command) -> str | None:
    """Run a manager's command. Return why it failed, or None if it did not."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=COMMAND_SECONDS, check=False
        )
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    except subprocess.TimeoutExpired:
        return f"{command[0]} did not answer in {COMMAND_SECONDS} s"
    if done.returncode == 0:
        return None
    return shorten(decode(done.stderr), 300) or f"{command[0]} exited with status {done.returncode}"
