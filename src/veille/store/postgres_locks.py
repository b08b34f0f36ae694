"""Session-level advisory locks, which the server drops when their holder dies, however it dies."""

import threading
from collections.abc import Iterable
from contextlib import suppress

import psycopg

from veille.errors import StoreError
from veille.store.postgres import Postgres
from veille.store.postgres_server import Connection, lock_key

PULSE_SECONDS = 1
SILENT_SECONDS = 30  # without a pulse, after which a frozen process loses its locks
RETURN_SECONDS = 5  # that holders have to come back to a server that has just started

_HELD = (
    "SELECT (classid::bigint << 32) | objid::bigint FROM pg_locks"
    " WHERE locktype = 'advisory' AND objsubid = 1 AND granted"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


class Hold:
    """Holds locks on a connection of its own, and takes them again whenever that is lost."""

    def __init__(self, db: Postgres, *names: str, silent_seconds: int) -> None:
        self._silent_seconds = silent_seconds
        self._server, self._keys = db.server, [lock_key(name) for name in names]
        self._connection = self._take()
        self._released = threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="veille-owner", daemon=True)
        self._keeper.start()

    def release(self) -> None:
        self._released.set()
        self._keeper.join(PULSE_SECONDS)  # longer only while the server is out of reach

    def _take(self) -> Connection:
        connection = self._server.connect(idle_session_timeout=f"{self._silent_seconds}s")
        try:
            for key in self._keys:  # shared, as a lost session may linger on the server
                connection.execute("SELECT pg_advisory_lock_shared(%s)", [key])
        except psycopg.Error as error:
            connection.close()
            raise self._server.error(error) from None
        return connection

    def _keep(self) -> None:
        while not self._released.wait(PULSE_SECONDS):
            try:
                self._connection.execute("SELECT 1")
            except psycopg.Error:
                self._connection.close()
                with suppress(StoreError):
                    self._connection = self._take()
        # Closing would drop the locks too, but a moment after it returns.
        with suppress(psycopg.Error):
            self._connection.execute("SELECT pg_advisory_unlock_all()")
        self._connection.close()


def held(db: Postgres, names: Iterable[str]) -> set[str]:
    """Those of the names that somebody holds."""
    keys = {key for (key,) in db.all(_HELD)}
    return {name for name in names if lock_key(name) in keys}


def just_started(db: Postgres) -> bool:
    age = "EXTRACT(EPOCH FROM clock_timestamp() - pg_postmaster_start_time())"
    return bool(db.value(f"SELECT {age} < ?", RETURN_SECONDS))
