"""The default database: one SQLite file in the home."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import ClassVar

from veille.errors import StoreError
from veille.store.database import Database, Row
from veille.util.language import phrase
from veille.util.os_errors import reason_for

BUSY_SECONDS = 30
MAX_LOG_BYTES = 4 << 20  # about where SQLite would make a checkpoint by itself
OLDEST_SQLITE = (3, 35)  # the first with RETURNING

_SQLITE_FIXES = {
    sqlite3.SQLITE_FULL: phrase("Free some disk space; nothing that was stored is damaged."),
    sqlite3.SQLITE_IOERR: phrase("The disk may be full or failing: check its free space and any quota."),
    sqlite3.SQLITE_BUSY: phrase(
        "Another program has held it for {seconds} s; close that program.", seconds=BUSY_SECONDS
    ),
    sqlite3.SQLITE_CORRUPT: phrase("It is damaged: run 'veille restore FILE' with a backup."),
    sqlite3.SQLITE_NOTADB: phrase(
        "It is damaged, or not veille's: run 'veille restore FILE', or move it away."
    ),
}


class SQLite(Database):
    NAME = "SQLite"
    TYPES: ClassVar[Mapping[str, str]] = {"bytes": "BLOB", "serial": "INTEGER PRIMARY KEY AUTOINCREMENT"}

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise StoreError(
                phrase(
                    "This Python has SQLite {sqlite_version}, and veille needs 3.35 or later",
                    sqlite_version=sqlite3.sqlite_version,
                ),
                phrase(
                    "Use a Python that brings its own, as uv and conda install, or set VEILLE_DATABASE_URL."
                ),
            )
        super().__init__()
        self.path = path
        self.opened_inode: int | None = None
        self._connections: dict[threading.Thread, sqlite3.Connection] = {}
        self._lock = threading.Lock()

    def all(self, sql: str, *values: object) -> list[Row]:
        try:
            return self._connection().execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise store_error(self.path, error) from error

    def execute(self, sql: str, *values: object) -> int:
        try:
            return self._connection().execute(sql, values).rowcount
        except sqlite3.Error as error:
            raise store_error(self.path, error) from error

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        try:
            if batch := list(rows):
                self._connection().executemany(sql, batch)
        except sqlite3.Error as error:
            raise store_error(self.path, error) from error

    def has_table(self, name: str) -> bool:
        return bool(self.one("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?", name))

    def close(self) -> None:
        with self._lock:
            for connection in self._connections.values():
                connection.close()
            self._connections.clear()
            self._local, self.opened_inode = threading.local(), None

    def inode(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except OSError:
            return None

    def use_wal(self) -> None:
        """Switch a new file to write-ahead logging, which it then keeps."""
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._connection().execute("PRAGMA journal_mode = WAL")
            except sqlite3.Error as error:
                # This one statement ignores the busy timeout when two processes start together.
                if error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise store_error(self.path, error) from error
                time.sleep(0.01)
            else:
                return

    def _begin(self, durable: bool) -> None:
        if durable != getattr(self._local, "durable", True):
            self.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._local.durable = durable
        if self._log_bytes() > MAX_LOG_BYTES:
            self._checkpoint()
        self.execute("BEGIN IMMEDIATE")

    def _log_bytes(self) -> int:
        try:
            return os.stat(f"{self.path}-wal").st_size  # noqa: PTH116 - a Path for each commit costs more
        except OSError:
            return 0

    def _checkpoint(self) -> None:
        """Copy the log into the file, while no other connection can write.

        SQLite's own checkpoints hold no such lock. Before 3.51.3, one that starts just as another connection
        resets the log can corrupt the file: see "The WAL-Reset Bug" in https://sqlite.org/wal.html.
        """
        self.execute("BEGIN IMMEDIATE")
        # As in SQLite's own, a failure loses nothing: the log keeps all, and the next write tries again.
        try:
            with suppress(sqlite3.Error), closing(self._open()) as other:
                other.execute("PRAGMA wal_checkpoint(PASSIVE)")
        finally:
            self._roll_back(None)

    def _roll_back(self, savepoint: str | None) -> None:
        if not self._connection().in_transaction:
            return
        if savepoint:
            self.execute(f"ROLLBACK TO SAVEPOINT {savepoint}")
            self.execute(f"RELEASE SAVEPOINT {savepoint}")
        else:
            self.execute("ROLLBACK")

    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = self._local.connection = self._connect()
        return connection

    def _connect(self) -> sqlite3.Connection:
        with self._lock:
            # Only a missing file is opened here: closing a descriptor drops this process's locks on it.
            if self.opened_inode is None and not self.path.exists():
                try:
                    os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))
                except OSError as error:
                    raise StoreError(
                        phrase("Cannot make {path}: {reason}", path=self.path, reason=reason_for(error)),
                        phrase("Check its folder."),
                    ) from error
            for ended in [thread for thread in self._connections if not thread.is_alive()]:
                self._connections.pop(ended).close()
            connection = self._connections[threading.current_thread()] = self._open()
            self.opened_inode = self.opened_inode or self.inode()
        return connection

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.absolute().as_uri()}?mode=rw",  # a file that has gone is not made anew
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            # FULL: a commit that a message was sent for must outlive a power cut. On macOS only fullfsync
            # empties the drive's own cache; elsewhere it does nothing. The log is cut back to its limit when
            # it starts afresh, so a larger one is due for `_checkpoint`.
            connection.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                f"PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {MAX_LOG_BYTES};"
            )
        except sqlite3.Error:
            connection.close()
            raise
        return connection


def store_error(path: Path, error: sqlite3.Error) -> StoreError:
    fix = _SQLITE_FIXES.get(
        error_code(error), phrase("Check that the file and its folder can be read and written.")
    )
    return StoreError(phrase("The store {path} failed: {error}", path=path, error=error), fix)


def error_code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
