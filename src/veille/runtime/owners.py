"""Tell which processes are alive: the one that claimed a run, a daemon, a `watch`, or `tick` under cron."""

import fcntl
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from veille.errors import StoreError
from veille.records import new_id
from veille.settings import Home
from veille.store.database import Database
from veille.util.language import phrase
from veille.util.os_errors import reason_for

DAEMON_ROLES = ("daemon", "worker")

_LAST_TICK_FILE = "locks/.tick"


class Owners(ABC):
    """Each owner holds a lock that is dropped when its process dies, however it dies."""

    @abstractmethod
    def join(self, role: str) -> str:
        """Become an owner, and return its name."""

    @abstractmethod
    def leave(self, owner: str) -> None: ...

    @abstractmethod
    def is_alive(self, owner: str) -> bool: ...

    @abstractmethod
    def filled(self, roles: Iterable[str]) -> set[str]:
        """Those of the roles that have a live owner."""

    def any_alive(self, *roles: str) -> bool:
        return bool(self.filled(roles))

    def close(self) -> None:  # noqa: B027 (only some have anything to close)
        """Let go of what was opened to look at other owners."""


def new_owner(role: str) -> str:
    return f"{role}-{os.getpid()}-{new_id(8)}"


class LocalOwners(Owners):
    """Each locks a file of its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[str, int] = {}

    def join(self, role: str) -> str:
        owner = new_owner(role)
        hidden = self._folder / f".{owner}"
        try:
            self._sweep()
            self._held[owner] = os.open(hidden, os.O_CREAT | os.O_RDWR, 0o600)
            fcntl.flock(self._held[owner], fcntl.LOCK_EX)
            hidden.rename(self._folder / owner)  # so that nobody ever sees it unlocked
        except OSError as error:
            raise StoreError(
                phrase(
                    "Cannot lock a file in {folder}: {reason}", folder=self._folder, reason=reason_for(error)
                ),
                phrase("Keep the home on a local disk with free space."),
            ) from error
        return owner

    def leave(self, owner: str) -> None:
        (self._folder / owner).unlink(missing_ok=True)
        os.close(self._held.pop(owner))

    def is_alive(self, owner: str) -> bool:
        if owner in self._held:
            return True
        try:
            with (self._folder / owner).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except OSError:  # locked; or it cannot be told, and then a live run must not be taken for dead
            return True
        return False

    def filled(self, roles: Iterable[str]) -> set[str]:
        return self.roles().intersection(roles)

    def roles(self) -> set[str]:
        """The role of every live owner."""
        return {file.name.rsplit("-", 2)[0] for file in self._files() if self.is_alive(file.name)}

    def _files(self) -> Iterable[Path]:
        return self._folder.glob("[a-z]*-[0-9]*-*")

    def _sweep(self) -> None:
        for file in self._files():
            if not self.is_alive(file.name):
                file.unlink(missing_ok=True)


def watch_role(job_id: str) -> str:
    return f"watch-{job_id}"


def watched_jobs(owners: Owners, job_ids: Iterable[str]) -> set[str]:
    by_role = {watch_role(job_id): job_id for job_id in job_ids}
    return {by_role[role] for role in owners.filled(by_role)}


def record_tick(home: Home, db: Database) -> None:
    """Record that a tick happened, for `doctor`. A tick with nothing to do leaves no other trace."""
    with suppress(OSError, StoreError):  # a full disk must not keep waiting messages from going out
        if db.SHARED:
            from veille.store import retention

            retention.note_tick(db, datetime.now(UTC))
        else:  # cheaper than a commit
            (home.path / _LAST_TICK_FILE).touch(mode=0o600)


def last_tick(home: Home, db: Database) -> datetime | None:
    if db.SHARED:
        from veille.store import retention

        return retention.last_tick(db)
    try:
        return datetime.fromtimestamp((home.path / _LAST_TICK_FILE).stat().st_mtime, UTC)
    except OSError:
        return None
