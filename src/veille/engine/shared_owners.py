"""Owners on PostgreSQL, which every machine sees. Each holds a lock for its name and one for its role."""

from collections.abc import Iterable

from veille.engine.owners import Owners, new_owner
from veille.store import postgres_locks as locks
from veille.store.postgres import Postgres


class SharedOwners(Owners):
    def __init__(self, db: Postgres) -> None:
        self._db = db
        self._held: dict[str, locks.Hold] = {}

    def join(self, role: str) -> str:
        owner = new_owner(role)
        self._held[owner] = locks.Hold(self._db, owner, role)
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
