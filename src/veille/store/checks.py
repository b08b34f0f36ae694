"""The `checks` table: when each job's sources are next checked outside a run."""

from datetime import datetime, timedelta

from veille.jobs.spec import OFF
from veille.records import Job
from veille.store.database import Database, moment, stamp

_UPSERT = (
    "INSERT INTO checks (job_id, due_at, period) VALUES (?, ?, ?)"
    " ON CONFLICT (job_id) DO UPDATE SET due_at = excluded.due_at, period = excluded.period"
)


def plan(db: Database, job: Job, now: datetime) -> None:
    """Make a new or edited job due at once, if it has sources: some may have no snapshot yet."""
    from veille.store import sources  # `list` and an idle `tick` need none of its records

    sources.note_added(db, job.id, (source.key for source in job.spec.all_sources()), now)
    if job.state != "scheduled":
        sources.end_waits(db, job.id)
    if job.state != "scheduled" or not job.spec.sources or job.spec.check_every == OFF:
        cancel(db, job.id)
    else:
        db.execute(_UPSERT, job.id, 0, _microseconds(job.spec.check_period or timedelta()))


def due_within(db: Database, job_id: str, wait: timedelta, now: datetime) -> None:
    """Make the job due after that wait, unless it is due sooner."""
    sql = f"{_UPSERT} WHERE excluded.due_at < checks.due_at"
    db.execute(sql, job_id, stamp(now + wait), _microseconds(wait))


def due(db: Database, now: datetime, limit: int, *, only: str | None = None) -> dict[str, datetime]:
    """Since when each job is due, the longest overdue first."""
    where, values = _only(only)
    sql = f"SELECT job_id, due_at FROM checks WHERE due_at <= ?{where} ORDER BY due_at LIMIT ?"
    return {job_id: moment(at) for job_id, at in db.all(sql, stamp(now), *values, limit)}


def waiting(db: Database, now: datetime, limit: int, *, only: str | None = None) -> list[str]:
    """The jobs with a source whose wait for its host is over, the longest wait first."""
    where, values = _only(only)
    sql = f"SELECT job_id FROM sources WHERE waiting_until <= ?{where} GROUP BY job_id"
    sql += " ORDER BY MIN(waiting_since)"
    return [job_id for (job_id,) in db.all(f"{sql} LIMIT ?", stamp(now), *values, limit)]


def put_off(db: Database, now: datetime) -> list[str]:
    """The jobs whose next check is further off than their period, since the clock was set back."""
    return [job_id for (job_id,) in db.all("SELECT job_id FROM checks WHERE due_at - period > ?", stamp(now))]


def postpone(db: Database, job_id: str, until: datetime) -> None:
    db.execute("UPDATE checks SET due_at = ? WHERE job_id = ?", stamp(until), job_id)


def cancel(db: Database, job_id: str) -> None:
    db.execute("DELETE FROM checks WHERE job_id = ?", job_id)


def _only(job_id: str | None) -> tuple[str, tuple[str, ...]]:
    return (" AND job_id = ?", (job_id,)) if job_id else ("", ())


def _microseconds(duration: timedelta) -> int:
    return duration // timedelta(microseconds=1)
