"""Copy, check and replace a SQLite store while other processes use it.

Everything goes through SQLite. Reading the file itself would miss the write-ahead log, and closing
it would drop this process's locks.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from veille.errors import StoreError
from veille.store.sqlite import BUSY_SECONDS, error_code, store_error

STORE = "veille.db"
STORE_FILES = tuple(STORE + suffix for suffix in ("", "-wal", "-shm", "-journal"))
MAGIC = b"SQLite format 3\0"

_STEP_PAGES = 8  # fewer than any store has, so that a replacement takes several steps


def copy(store: Path, target: Path, at_that_moment: Callable[[], None] | None = None) -> None:
    """Write the store as it is at one moment to a new private file.

    Writers wait only while `at_that_moment` runs, and not for the copy.
    """
    with _connected(store) as source:
        if at_that_moment:
            with _connected(store) as guard:
                guard.execute("BEGIN IMMEDIATE")
                source.executescript("BEGIN; SELECT COUNT(*) FROM sqlite_master;")
                at_that_moment()
        os.close(os.open(target, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        try:
            with _connected(target) as destination:
                source.backup(destination)
        except BaseException:
            target.unlink()
            raise


def overwrite(store: Path, new: Path, first: Callable[[], None]) -> None:
    """Give the store the content of `new` in one transaction, which every open connection then sees.

    `first` runs once writers are locked out, while readers still see the old content. If it raises,
    the store stays as it was.
    """
    pending = [first]

    def after_step(status: int, _remaining: int, _total: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):  # Python would wait for ever
            raise StoreError(f"The store {store} is locked", "Close the program that holds it.")
        if pending and status == sqlite3.SQLITE_OK:
            pending.pop()()

    with _connected(new) as source, _connected(store) as destination:
        source.backup(destination, pages=_STEP_PAGES, progress=after_step)


def damage(store: Path) -> str | None:
    """What is wrong with the file, if anything. It is read in full."""
    with _connected(store) as connection:
        try:
            (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
        except sqlite3.Error as error:
            if error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                return str(error)
            raise
        except UnicodeDecodeError:  # SQLite's complaint quotes the damaged bytes
            return "its schema is unreadable"
    return None if verdict == "ok" else " ".join(verdict.split())


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    uri = f"{path.absolute().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None)) as opened:
            yield opened
    except sqlite3.Error as error:
        raise store_error(path, error) from error
