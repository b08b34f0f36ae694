"""`Veille().service()`: the daemon as a service of the user's own."""

import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from veille.api.session import Session
from veille.errors import OutsideError, StoreError
from veille.health.service import Command, define_service, run_manager_command
from veille.health.service_files import DaemonCommand, shell_only_variables
from veille.records.checkup import ServiceStatus


class Service:
    """Where the manager cannot be reached, the file is still handled, and `next_steps` says what to run."""

    def __init__(self, session: Session, manager: str | None = None) -> None:
        self._session = session
        # Not resolved: a virtual environment's Python is a link, and is only itself under that name.
        daemon = DaemonCommand(session.home.path, sys.executable, os.environ.get("PATH", ""))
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
            service.file.write_text(service.text, encoding="utf-8")
        before = self.status()
        if before.active:
            run_manager_command(
                service.stop
            )  # launchd would not read the file again; a failure shows in the start
        steps = self._carry_out(service.start, before)
        status = self.status()
        warnings = status.warnings
        if missing:
            warnings += (
                f"The service will not see what only this shell has: {', '.join(missing)}. "
                f"Put those that your jobs need in {home.path / '.env'}.",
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

    def _carry_out(self, commands: Iterable[Command], status: ServiceStatus) -> tuple[str, ...]:
        """Run the commands; or return them, if the manager is out of reach."""
        if status.active is None:
            return tuple(map(shlex.join, commands))
        for command in commands:
            if reason := run_manager_command(command):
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
