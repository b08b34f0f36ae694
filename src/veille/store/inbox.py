"""The list of reports, and the `unread` table. A report that has no row there was read."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from veille.records import Run
from veille.records.archive import Unread
from veille.store import runs
from veille.store.database import Database, Row, marks, stamp
from veille.store.trash import NOT_REMOVED

BATCH_ROWS = 500


@dataclass(frozen=True)
class InboxFilter:
    job_id: str | None = None
    unread: bool = False
    since: datetime | None = None
    until: datetime | None = None  # itself left out


def listed(db: Database, only: InboxFilter, limit: int, before: Run | None = None) -> list[Run]:
    """The runs that have a report, the last to end first, from just after `before`."""
    ids = _ids(db, only, before, limit, older=True)
    found = {run.id: run for some in _batches(ids) for run in runs.by_ids(db, some)}
    return [found[each] for each in ids if each in found]


def neighbour(db: Database, only: InboxFilter, run: Run, *, older: bool) -> str | None:
    return next(iter(_ids(db, only, run, 1, older=older)), None)


def unread_among(db: Database, run_ids: Sequence[str]) -> set[str]:
    sql = "SELECT run_id FROM unread WHERE run_id IN"
    return {row[0] for some in _batches(run_ids) for row in db.all(f"{sql} ({marks(len(some))})", *some)}


def count_unread(db: Database, job_id: str | None) -> Unread:
    # Positions follow the order of commits, and are never used again. Times are neither.
    through = db.value("SELECT MAX(position) FROM unread") or 0
    every = "SELECT COUNT(*) FROM unread"
    if job_id:
        count = db.value(f"{every} WHERE job_id = ?", job_id)
    else:  # a whole table is counted without reading its rows
        count = db.value(f"SELECT ({every}) - ({every} WHERE job_id IN (SELECT id FROM trash))")
    return Unread(count=int(count), through=through)


def mark_unread(db: Database, run: Run) -> bool:
    """False if it already was."""
    sql = "INSERT INTO unread (run_id, job_id, finished_at) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
    return db.execute(sql, run.id, run.job_id, stamp(run.finished_at)) == 1


def mark_read(db: Database, run: Run) -> bool:
    """False if it already was."""
    return db.execute("DELETE FROM unread WHERE run_id = ?", run.id) == 1


def mark_all_read(db: Database, job_id: str | None, through: int) -> int:
    where, values = _of_job(job_id)
    return db.execute(f"DELETE FROM unread WHERE position <= ? AND {where}", through, *values)


def job_names(db: Database, limit: int) -> dict[str, str]:
    """The jobs that have run, by id, in the order of their names."""
    sql = f"SELECT id, spec FROM jobs WHERE last_run_at IS NOT NULL AND id {NOT_REMOVED}"
    rows = db.all(f"{sql} ORDER BY name_key LIMIT ?", limit)
    return {job_id: json.loads(spec).get("name", job_id) for job_id, spec in rows}


def _of_job(job_id: str | None) -> tuple[str, Row]:
    """The condition for one job, or for all that are not in the trash."""
    return ("job_id = ?", (job_id,)) if job_id else (f"job_id {NOT_REMOVED}", ())


def _ids(db: Database, only: InboxFilter, start: Run | None, limit: int, *, older: bool) -> list[str]:
    """The two tables have the same indexes, so the few unread among many are as quick to list as all."""
    table, key, where = ("unread", "run_id", "TRUE") if only.unread else ("runs", "id", "status = 'reported'")
    sign, direction = ("<", "DESC") if older else (">", "ASC")
    whose, values = _of_job(only.job_id)
    where += f" AND {whose}"
    for condition, value in (
        ("finished_at >= ?", stamp(only.since)),
        ("finished_at < ?", stamp(only.until)),
    ):
        if value is not None:
            where += f" AND {condition}"
            values += (value,)
    if start:
        where += f" AND (finished_at, {key}) {sign} (?, ?)"
        values += (stamp(start.finished_at or start.started_at), start.id)
    sql = f"SELECT {key} FROM {table} WHERE {where} ORDER BY finished_at {direction}, {key} {direction}"
    return [run_id for (run_id,) in db.all(f"{sql} LIMIT ?", *values, limit)]


def _batches(ids: Sequence[str]) -> list[Sequence[str]]:
    return [ids[start : start + BATCH_ROWS] for start in range(0, len(ids), BATCH_ROWS)]
