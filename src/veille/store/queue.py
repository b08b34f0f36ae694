"""Procrastinate's queue, in the store's own database: its schema, its entries and its workers.

An entry says that a job is due, and names the run that its taker will make. It holds the job's lock
from when it is deferred until it is deleted.
"""

from collections.abc import Sequence
from datetime import datetime

import psycopg
from procrastinate import PsycopgConnector, SyncPsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job as Entry
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager

from veille.errors import StoreError
from veille.records import new_id
from veille.store.database import Database, stamp
from veille.store.postgres import Postgres

QUEUE = "veille"
TASK = "veille.run"
POOL_SIZE = 3
# How long a call waits for a connection, and the pool for the server before it starts afresh.
POOL_SECONDS = 5
# What Procrastinate's calls raise when the server is out of reach.
FAILURES = (ConnectorException, psycopg.Error)

# Procrastinate knows a worker by a number, and the outbox by its name as an owner.
_OWNERS = """CREATE TABLE queue_owners (
    worker_id BIGINT PRIMARY KEY REFERENCES procrastinate_workers ON DELETE CASCADE,
    owner TEXT NOT NULL
)"""


def connector(db: Postgres) -> PsycopgConnector:
    return PsycopgConnector(
        conninfo=db.server.conninfo(),
        min_size=1,
        max_size=POOL_SIZE,
        timeout=POOL_SECONDS,
        reconnect_timeout=POOL_SECONDS,
        # Or a worker that froze before its COMMIT would keep its row locks for ever.
        configure=lambda connection: connection.set_autocommit(True),
    )


def prepare(db: Postgres) -> None:
    """Make the queue's tables if they are missing. Of the workers that start together, one does."""
    with db.transaction():
        if not db.has_table("procrastinate_jobs"):
            try:
                db.connection().execute(SchemaManager.get_schema())
            except psycopg.Error as error:
                raise failure(db, error) from error
        if not db.has_table("queue_owners"):
            db.execute(_OWNERS)


def unqueued(db: Database, now: datetime, limit: int) -> list[str]:
    """Of the `limit` jobs that are longest overdue and not running, those that have no entry."""
    idle = "NOT EXISTS (SELECT 1 FROM runs WHERE job_id = jobs.id AND status = 'running')"
    due = f"SELECT id, next_run_at FROM jobs WHERE next_run_at <= ? AND {idle} ORDER BY next_run_at LIMIT ?"
    queued = "SELECT lock FROM procrastinate_jobs WHERE queue_name = ?"
    sql = f"SELECT id FROM ({due}) AS due WHERE id NOT IN ({queued}) ORDER BY next_run_at"
    return [row[0] for row in db.all(sql, stamp(now), limit, QUEUE)]


def defer(db: Postgres, job_ids: Sequence[str]) -> None:
    """Add an entry for each job, in this thread's transaction."""
    entries = [
        Entry(
            queue=QUEUE,
            task_name=TASK,
            lock=job_id,
            queueing_lock=job_id,
            task_kwargs={"job_id": job_id, "run_id": new_id()},
        )
        for job_id in job_ids
    ]
    try:
        JobManager(SyncPsycopgConnector()).batch_defer_jobs(entries, connection=db.connection())
    except ConnectorException as error:
        raise failure(db, error) from error


def has_entry(db: Database, entry_id: int | None) -> bool:
    return db.one("SELECT 1 FROM procrastinate_jobs WHERE id = ?", entry_id) is not None


def drop(db: Database, entry_id: int | None) -> None:
    """Delete an entry in this thread's transaction, which Procrastinate's own calls cannot join."""
    db.execute("DELETE FROM procrastinate_jobs WHERE id = ?", entry_id)


def taken_runs(db: Database) -> set[str]:
    """The runs that a worker's heartbeat answers for."""
    sql = "SELECT args ->> 'run_id' FROM procrastinate_jobs WHERE status = 'doing' AND queue_name = ?"
    return {row[0] for row in db.all(sql, QUEUE)}


def enrol(db: Database, worker_id: int, owner: str) -> None:
    db.execute("INSERT INTO queue_owners VALUES (?, ?)", worker_id, owner)


def is_enrolled(db: Database, worker_id: int) -> bool:
    return db.one("SELECT 1 FROM queue_owners WHERE worker_id = ?", worker_id) is not None


def release_messages(db: Database, role: str, stall_seconds: int) -> int:
    """Free the waiting messages that are held by workers without a heartbeat, and return how many."""
    beating = (
        "SELECT owner FROM queue_owners JOIN procrastinate_workers ON id = worker_id"
        " WHERE last_heartbeat >= NOW() - ?::integer * INTERVAL '1 second'"
    )
    held = f"state = 'pending' AND owner LIKE ? AND owner NOT IN ({beating})"
    return db.execute(f"UPDATE outbox SET owner = NULL WHERE {held}", f"{role}-%", stall_seconds)


def failure(db: Postgres, error: Exception) -> StoreError:
    cause = error.__cause__ if isinstance(error, ConnectorException) else error
    return db.server.error(cause if isinstance(cause, psycopg.Error) else psycopg.Error(str(error)))
