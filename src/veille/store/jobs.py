"""The `jobs` table."""

import json
from datetime import datetime

from veille.jobs.spec import JobSpec
from veille.records import Job
from veille.store.database import Database, Row, marks, moment, stamp

_PROGRESS = (
    "state, paused_reason, next_run_at, last_run_at, last_status, completed_runs, anchor, slot, attempt"
    ", failures, changed_at"
)
_SELECT = f"SELECT id, spec, created_at, {_PROGRESS} FROM jobs"
_IDLE = "NOT EXISTS (SELECT 1 FROM runs WHERE runs.job_id = jobs.id AND runs.status = 'running')"


def insert(db: Database, job: Job) -> None:
    values = (job.id, *_spec(job), stamp(job.created_at), *_progress(job))
    db.execute(
        f"INSERT INTO jobs (id, name_key, spec, created_at, {_PROGRESS}) VALUES ({marks(len(values))})",
        *values,
    )


def update(db: Database, job: Job) -> None:
    db.execute("UPDATE jobs SET name_key = ?, spec = ? WHERE id = ?", *_spec(job), job.id)
    update_progress(db, job)


def update_progress(db: Database, job: Job) -> None:
    """Write where the job stands, and leave its spec alone."""
    values = _progress(job)
    db.execute(f"UPDATE jobs SET ({_PROGRESS}) = ({marks(len(values))}) WHERE id = ?", *values, job.id)


def delete(db: Database, job_id: str) -> None:
    db.execute("DELETE FROM jobs WHERE id = ?", job_id)


def get(db: Database, job_id: str) -> Job | None:
    row = db.one(f"{_SELECT} WHERE id = ?", job_id)
    return _job(row) if row else None


def matching(db: Database, text: str) -> list[Job]:
    """The jobs with this name, in any letter case, or with an id that starts like this."""
    key = text.casefold()
    rows = db.all(f"{_SELECT} WHERE name_key = ? OR (id >= ? AND id < ?)", key, key, f"{key}z")
    return [job for job in map(_job, rows) if job.name.casefold() == key or job.id.startswith(key)]


def every(db: Database) -> list[Job]:
    return [_job(row) for row in db.all(f"{_SELECT} ORDER BY created_at, id")]


def due(db: Database, now: datetime, limit: int, only: str | None = None) -> list[Job]:
    """The jobs whose time has come and that are not running, the longest overdue first."""
    where, values = _only(only)
    sql = f"{_SELECT} WHERE next_run_at <= ? AND {_IDLE}{where} ORDER BY next_run_at LIMIT ?"
    return [_job(row) for row in db.all(sql, stamp(now), *values, limit)]


def next_due(db: Database, only: str | None = None) -> datetime | None:
    """When the next job that is not running is due."""
    where, values = _only(only)
    sql = f"SELECT next_run_at FROM jobs WHERE next_run_at IS NOT NULL AND {_IDLE}{where}"
    stored: int | None = db.value(f"{sql} ORDER BY next_run_at LIMIT 1", *values)
    return moment(stored)


def count_by_state(db: Database) -> dict[str, int]:
    return dict(db.all("SELECT state, COUNT(*) FROM jobs GROUP BY state"))


def count_failing(db: Database) -> int:
    failing = "last_status IN ('failed', 'blocked', 'interrupted')"
    return int(db.value(f"SELECT COUNT(*) FROM jobs WHERE state = 'scheduled' AND {failing}"))


def _only(job_id: str | None) -> tuple[str, tuple[str, ...]]:
    return (" AND id = ?", (job_id,)) if job_id else ("", ())


def _spec(job: Job) -> tuple[str, str]:
    return job.name.casefold(), json.dumps(job.spec.differences())


def _progress(job: Job) -> Row:
    return (
        job.state,
        job.paused_reason,
        stamp(job.next_run_at),
        stamp(job.last_run_at),
        job.last_status,
        job.completed_runs,
        stamp(job.anchor),
        stamp(job.slot),
        job.attempt,
        job.failures,
        stamp(job.changed_at),
    )


def _job(row: Row) -> Job:
    job_id, spec, created, *progress = row
    state, reason, next_run, last_run, status, completed, anchor, slot, attempt, failures, changed = progress
    return Job(
        id=job_id,
        spec=JobSpec.restore(json.loads(spec)),
        created_at=moment(created),
        state=state,
        paused_reason=reason,
        next_run_at=moment(next_run),
        last_run_at=moment(last_run),
        last_status=status,
        completed_runs=completed,
        anchor=moment(anchor),
        slot=moment(slot),
        attempt=attempt,
        failures=failures,
        changed_at=moment(changed),
    )
