"""Tell which processes are alive on any machine. Each holds PostgreSQL locks for its name and its role."""

from collections.abc import Iterable

from veille.errors import InvalidError
from veille.runtime.owners import Owners, new_owner
from veille.settings import Home
from veille.store import postgres_locks as locks
from veille.store.postgres import Postgres

STALL_SECONDS = 30
MAX_STALL_SECONDS = 86_400


def stall_seconds(home: Home) -> int:
    """How long a worker may be silent before it is taken for dead."""
    seconds = home.settings().number("stall_seconds", STALL_SECONDS)
    if seconds > MAX_STALL_SECONDS:
        raise InvalidError(
            f"The setting 'stall_seconds' is over the limit of {MAX_STALL_SECONDS:,}", "Lower it."
        )
    return seconds


class PostgresOwners(Owners):
    def __init__(self, db: Postgres, home: Home) -> None:
        self._db, self._home = db, home
        self._held: dict[str, locks.Hold] = {}

    def join(self, role: str) -> str:
        owner = new_owner(role)
        silent_seconds = locks.SILENT_SECONDS
        if role == "worker":  # a frozen worker must lose its locks by the time that it counts as stalled
            silent_seconds = min(silent_seconds, stall_seconds(self._home) + locks.PULSE_SECONDS)
        self._held[owner] = locks.Hold(self._db, owner, role, silent_seconds=silent_seconds)
        return owner

    def leave(self, owner: str) -> None:
        self._held.pop(owner).release()

    def is_alive(self, owner: str) -> bool:
        # A restart of the server drops every lock, and a live run must not be taken for dead.
        return owner in self._held or locks.just_started(self._db) or bool(locks.held(self._db, [owner]))

    def filled(self, roles: Iterable[str]) -> set[str]:
        return locks.held(self._db, roles)

    def close(self) -> None:
        self._db.close()
