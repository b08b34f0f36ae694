"""The `checks` table: when each job's sources are next checked outside a run."""

from datetime import datetime, timedelta

from veille.jobs.durations import parse_duration
from veille.records import Job
from veille.store.database import Database, moment, stamp


def plan(db: Database, job: Job) -> None:
    """Make a new or edited job due at once, if it has sources: some may have no snapshot yet."""
    if job.state != "scheduled" or not job.spec.sources:
        cancel(db, job.id)
        return
    every = job.spec.check_every
    period = parse_duration(every) // timedelta(microseconds=1) if every else 0
    db.execute(
        "INSERT INTO checks (job_id, due_at, period) VALUES (?, 0, ?)"
        " ON CONFLICT (job_id) DO UPDATE SET due_at = 0, period = excluded.period",
        *(job.id, period),
    )


def due(
    db: Database, now: datetime, limit: int, *, only: str | None = None, repeating: bool = False
) -> dict[str, datetime]:
    """Since when each job is due, the longest overdue first. `repeating` leaves out first snapshots."""
    where, values = (" AND job_id = ?", (only,)) if only else ("", ())
    sql = (
        f"SELECT job_id, due_at FROM checks WHERE due_at <= ? AND period >= ?{where} ORDER BY due_at LIMIT ?"
    )
    return {job_id: moment(at) for job_id, at in db.all(sql, stamp(now), int(repeating), *values, limit)}


def put_off(db: Database, now: datetime) -> list[str]:
    """The jobs whose next check is further off than their period, since the clock was set back."""
    return [job_id for (job_id,) in db.all("SELECT job_id FROM checks WHERE due_at - period > ?", stamp(now))]


def postpone(db: Database, job_id: str, until: datetime) -> None:
    db.execute("UPDATE checks SET due_at = ? WHERE job_id = ?", stamp(until), job_id)


def cancel(db: Database, job_id: str) -> None:
    db.execute("DELETE FROM checks WHERE job_id = ?", job_id)
