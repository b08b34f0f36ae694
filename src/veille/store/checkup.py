"""Look at a store without changing it: it is not made, migrated or checkpointed."""

import os
import sqlite3
import threading

from veille.errors import StoreError
from veille.records import FAILURES, SUCCESSES, Job
from veille.records.admin import Backlog
from veille.settings import Home
from veille.store import jobs
from veille.store.database import Columns, Database, marks
from veille.store.opening import VERSION, checked_version, postgres
from veille.store.sqlite import BUSY_SECONDS, SQLite
from veille.util.language import phrase
from veille.util.text import shorten

_RESTORE = phrase("Stop the daemon, and put a backup in its place with `veille restore FILE`.")


class _ReadOnly(SQLite):
    def _connect(self) -> sqlite3.Connection:
        # On closing, "rw" would fold an existing log into the file, and "ro" would leave a new log behind.
        mode = "ro" if os.path.lexists(f"{self.path}-wal") else "rw"
        connection = self._connections[threading.current_thread()] = sqlite3.connect(
            f"{self.path.as_uri()}?mode={mode}", uri=True, timeout=BUSY_SECONDS, isolation_level=None
        )
        connection.execute("PRAGMA query_only = ON")
        return connection


def open_to_read(home: Home, url: str | None) -> Database | None:
    """The store, if there is one. Raises `StoreError` unless it is sound and of this version."""
    path = home.path / "veille.db"
    if not (url or os.path.lexists(path)):
        return None
    db = postgres(url, read_only=True) if url else _ReadOnly(path)
    try:
        if url and not db.has_table("migrations"):
            db.close()
            return None
        _check(db)
    except BaseException:
        db.close()
        raise
    return db


def _check(db: Database) -> None:
    version = checked_version(db)
    if isinstance(db, SQLite):
        _check_file(db, version)
    if version < VERSION:
        raise StoreError(
            phrase(
                "The store has format {version}, from an older veille, so its jobs were not checked",
                version=version,
            ),
            phrase("Run `veille status`, which upgrades it, and restart the daemon."),
        )


def _check_file(db: SQLite, version: int) -> None:
    if (verdict := db.value("PRAGMA quick_check(1)")) != "ok":
        raise StoreError(
            phrase("The store {path} is damaged: {verdict}", path=db.path, verdict=shorten(verdict, 200)),
            _RESTORE,
        )
    if version == 0:
        raise StoreError(
            phrase("The store {path} is empty, or not veille's", path=db.path),
            _RESTORE + " " + phrase("Or move it away, to start afresh."),
        )


def check_file_in_use(db: Database) -> None:
    """Raise `StoreError` if the file was removed, replaced or overwritten.

    An open connection need not notice: it reads from its cache, and writes to a file that has no name.
    """
    if not isinstance(db, SQLite):
        return
    if db.inode() != db.opened_inode:
        raise StoreError(
            phrase("The store {path} was removed or replaced while in use", path=db.path),
            phrase("Restart the daemon on the right file."),
        )
    afresh = _ReadOnly(db.path)
    try:
        afresh.value("SELECT MAX(id) FROM jobs")
    finally:
        afresh.close()


def jobs_fingerprint(db: Database) -> object:
    """A value that changes when a job is made, paused or removed, and with nearly every edit."""
    sql = f"SELECT COUNT(*), MAX(created_at), SUM(LENGTH(spec)) FROM {jobs.PRESENT} WHERE state = 'scheduled'"
    return db.one(sql)


def every_job(db: Database) -> list[Job]:
    try:
        return jobs.every(db)
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise StoreError(
            phrase("The store is damaged: a job cannot be read ({error})", error=error), _RESTORE
        ) from error


def running_owners(db: Database) -> dict[str, str]:
    """The owner of each run in progress, by job id."""
    return dict(db.all("SELECT job_id, owner FROM runs WHERE status = 'running'"))


def last_error(db: Database, job_id: str) -> str | None:
    sql = f"SELECT error FROM runs WHERE job_id = ? AND status IN ({marks(len(FAILURES))})"
    error: str | None = db.value(f"{sql} ORDER BY started_at DESC LIMIT 1", job_id, *FAILURES)
    return error


def last_checks(db: Database, job_id: str, limit: int) -> list[str]:
    """The statuses of a job's latest runs that went well."""
    sql = f"SELECT status FROM runs WHERE job_id = ? AND status IN ({marks(len(SUCCESSES))})"
    rows = db.all(f"{sql} ORDER BY started_at DESC LIMIT ?", job_id, *SUCCESSES, limit)
    return [status for (status,) in rows]


def backlogs(db: Database) -> list[Backlog]:
    sql = (
        "SELECT job_id, MAX(job_name), target, state, COUNT(*), MIN(created_at), MAX(error) FROM outbox"
        " WHERE state IN ('pending', 'failed') GROUP BY job_id, target, state ORDER BY MIN(created_at)"
    )
    return Columns(Backlog, "job_id, job_name, target, state, count, since, error").all(db, sql)
