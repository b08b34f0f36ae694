"""`Veille().service()`: install the daemon under systemd or launchd, and tell how it stands."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from veille.admin.service_files import (
    DaemonCommand,
    launchd_plist,
    network_variables,
    proxies_with_passwords,
    service_name,
    shell_only_variables,
    systemd_unit,
)
from veille.errors import InvalidError, OutsideError, StoreError
from veille.records.admin import ServiceStatus
from veille.runtime.session import Session
from veille.util.text import decode, shorten

COMMAND_SECONDS = 120  # longer than systemd waits for a service to stop
LAUNCHD_SECONDS = 25  # longer than launchd waits for one
RETRY_SECONDS = 0.5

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
    settles_in: float = 0  # seconds after a stop in which a start may still fail
    after_removal: tuple[Command, ...] = ()  # once the file is gone
    set_variable: str  # how a user gives the service a variable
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
        set_variable=f"systemctl --user edit {unit}",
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
        settles_in=LAUNCHD_SECONDS,  # bootout returns before the service has gone
        set_variable="launchctl setenv NAME VALUE",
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


class Service:
    """Where the manager cannot be reached, the file is still handled, and `next_steps` says what to run."""

    def __init__(self, session: Session, manager: str | None = None) -> None:
        self._session = session
        # Not resolved: a virtual environment's Python is a link, and is only itself under that name.
        daemon = DaemonCommand(
            session.home.path,
            sys.executable,
            os.environ.get("PATH", ""),
            network_variables(os.environ, Path.cwd()),
        )
        self._definition = define_service(
            manager or ("launchd" if sys.platform == "darwin" else "systemd"), daemon
        )

    def text(self) -> str:
        """The unit or plist that `install` writes."""
        return self._definition.text

    def status(self) -> ServiceStatus:
        service = self._definition
        trouble = run_manager_command(service.ping)
        return ServiceStatus(
            name=service.name,
            manager=service.manager,
            path=str(service.file),
            installed=os.path.lexists(service.file),
            active=None if trouble else run_manager_command(service.is_active) is None,
            daemon_running=self._session.owners.any_alive("daemon"),
            warnings=(f"Cannot reach {service.manager}: {trouble}",) if trouble else (),
        )

    def install(self) -> ServiceStatus:
        """Write the file, and start the service now and at each login. Doing it again restarts it."""
        service, home = self._definition, self._session.home
        missing = shell_only_variables(home.settings())
        home.create()
        with self._changing_files():
            for file in filter(None, (service.file, service.log)):
                file.parent.mkdir(parents=True, exist_ok=True)
            if service.log:  # launchd would make it readable to all
                service.log.touch(0o600)
            service.file.write_text(service.text, encoding="utf-8")
        before = self.status()
        if before.active:
            # launchd would not read the file again. A failure shows in the start.
            run_manager_command(service.stop)
        steps = self._carry_out(service.start, before, service.settles_in if before.active else 0)
        status = self.status()
        warnings = status.warnings
        if missing:
            warnings += (
                f"The service will not see what only this shell has: {', '.join(missing)}. "
                f"Put those that your jobs need in {home.path / '.env'}.",
            )
        if proxies := proxies_with_passwords(os.environ):
            warnings += (
                f"The service will connect without {', '.join(proxies)}, since its file holds no password. "
                f"Set the proxy yourself with `{service.set_variable}`, then install again.",
            )
        return replace(status, warnings=warnings, next_steps=steps + service.hints)

    def uninstall(self) -> ServiceStatus:
        """Stop the service and remove its file. The home stays as it is."""
        service, before = self._definition, self.status()
        if not before.installed:
            return before
        steps = () if before.active is False else self._carry_out([service.stop], before)
        with self._changing_files():
            for file in filter(None, (service.link, service.file)):
                file.unlink(missing_ok=True)
        steps += self._carry_out(service.after_removal, before)
        return replace(self.status(), next_steps=steps)

    def _carry_out(
        self, commands: Iterable[Command], status: ServiceStatus, seconds: float = 0
    ) -> tuple[str, ...]:
        """Run the commands, trying again for `seconds`; or return them, if the manager is out of reach."""
        if status.active is None:
            return tuple(map(shlex.join, commands))
        deadline = time.monotonic() + seconds
        for command in commands:
            while (reason := run_manager_command(command)) and time.monotonic() < deadline:
                time.sleep(RETRY_SECONDS)
            if reason:
                raise OutsideError(
                    f"`{shlex.join(command)}` failed: {reason}",
                    f"Check {self._definition.file}, then try again.",
                )
        return ()

    @contextmanager
    def _changing_files(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot change {self._definition.file}: {error.strerror}", "Make its folder writable."
            ) from error
