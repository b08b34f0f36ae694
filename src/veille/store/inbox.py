"""The list of reports, and the `unread` and `stars` tables. A report that is not in `unread` was read."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from veille.records import Run
from veille.records.archive import Place, Unread
from veille.records.chat import PAGE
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
    starred: bool = False
    oldest_first: bool = False


def listed(db: Database, only: InboxFilter, limit: int, before: Run | None = None) -> list[Run]:
    """The runs that have a report, in the order of their ends, from just after `before`."""
    ids = _ids(db, only, before, limit, older=not only.oldest_first)
    found = {run.id: run for some in _batches(ids) for run in runs.by_ids(db, some)}
    return [found[each] for each in ids if each in found]


def neighbour(db: Database, only: InboxFilter, run: Run, *, older: bool) -> str | None:
    return next(iter(_ids(db, only, run, 1, older=older)), None)


def place_of(db: Database, only: InboxFilter, run: Run, page_size: int) -> Place:
    """If the report has left the list, the place is that of the next one, or else of the last."""
    onward = not only.oldest_first
    _, ahead, _, values = _query(only, run, older=not onward)
    passed = int(db.value(f"SELECT COUNT(*) {ahead}", *values))
    key, rows, order, values = _query(only, None, older=onward)
    nth = f"SELECT {key} {rows} {order} LIMIT 1 OFFSET ?"
    for at in range(passed, max(passed - 2, -1), -1):
        if found := db.value(nth, *values, at):
            start = at - at % page_size
            return Place(run_id=found, before=db.value(nth, *values, start - 1) if start else None)
    return Place(run_id=run.id, before=None)


def unread_among(db: Database, run_ids: Sequence[str]) -> set[str]:
    return set(_among(db, "unread WHERE", run_ids))


def starred_among(db: Database, run_ids: Sequence[str]) -> set[str]:
    return set(_among(db, "stars WHERE", run_ids))


def count_follow_ups(db: Database, run_ids: Sequence[str]) -> Counter[str]:
    return Counter(_among(db, f"follow_ups WHERE place = '{PAGE}' AND", run_ids))


def unread_by_job(db: Database) -> dict[str, int]:
    return dict(db.all(f"SELECT job_id, COUNT(*) FROM unread WHERE job_id {NOT_REMOVED} GROUP BY job_id"))


def star(db: Database, run: Run) -> bool:
    """False if it already was."""
    sql = "INSERT INTO stars (run_id, job_id, finished_at) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
    return db.execute(sql, run.id, run.job_id, stamp(run.finished_at)) == 1


def unstar(db: Database, run: Run) -> bool:
    return db.execute("DELETE FROM stars WHERE run_id = ?", run.id) == 1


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
    """Call inside a transaction."""
    where, values = _of_job(job_id)
    rows = f"FROM unread WHERE position <= ? AND {where}"
    if db.one(f"SELECT 1 {rows} LIMIT 1", through, *values):
        db.execute("DELETE FROM read_at_once")
        db.execute(f"INSERT INTO read_at_once SELECT run_id {rows}", through, *values)
    return db.execute(f"DELETE {rows}", through, *values)


def undo_mark_all_read(db: Database) -> int:
    """Call inside a transaction."""
    count = db.execute(
        "INSERT INTO unread (run_id, job_id, finished_at) SELECT id, job_id, finished_at FROM runs"
        " WHERE id IN (SELECT run_id FROM read_at_once) ON CONFLICT DO NOTHING"
    )
    db.execute("DELETE FROM read_at_once")
    return count


def job_names(db: Database, limit: int) -> dict[str, str]:
    """The jobs that have run, by id, in the order of their names."""
    sql = f"SELECT id, spec FROM jobs WHERE last_run_at IS NOT NULL AND id {NOT_REMOVED}"
    rows = db.all(f"{sql} ORDER BY name_key LIMIT ?", limit)
    return {job_id: json.loads(spec).get("name", job_id) for job_id, spec in rows}


def _of_job(job_id: str | None) -> tuple[str, Row]:
    """The condition for one job, or for all that are not in the trash."""
    return ("job_id = ?", (job_id,)) if job_id else (f"job_id {NOT_REMOVED}", ())


def _ids(db: Database, only: InboxFilter, start: Run | None, limit: int, *, older: bool) -> list[str]:
    key, rows, order, values = _query(only, start, older=older)
    return [run_id for (run_id,) in db.all(f"SELECT {key} {rows} {order} LIMIT ?", *values, limit)]


def _query(only: InboxFilter, start: Run | None, *, older: bool) -> tuple[str, str, str, Row]:
    """The id's column, the FROM with its WHERE, the ORDER BY, and their values.

    The three tables have the same indexes, so a few among many are as quick to list as all.
    """
    table, key, where = ("unread", "run_id", "TRUE") if only.unread else ("runs", "id", "status = 'reported'")
    if only.starred:
        table, key, where = (
            "stars",
            "run_id",
            "run_id IN (SELECT run_id FROM unread)" if only.unread else "TRUE",
        )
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
    return key, f"FROM {table} WHERE {where}", f"ORDER BY finished_at {direction}, {key} {direction}", values


def _among(db: Database, rows: str, run_ids: Sequence[str]) -> list[str]:
    sql = f"SELECT run_id FROM {rows} run_id IN"
    return [row[0] for some in _batches(run_ids) for row in db.all(f"{sql} ({marks(len(some))})", *some)]


def _batches(ids: Sequence[str]) -> list[Sequence[str]]:
    return [ids[start : start + BATCH_ROWS] for start in range(0, len(ids), BATCH_ROWS)]
