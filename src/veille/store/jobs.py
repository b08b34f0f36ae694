"""The `jobs` table. No query here finds a job that is in the trash."""

import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from veille.jobs.stored import read_settings, write_settings
from veille.records import FAILURES, Job, RunRequest
from veille.store import checks, ledger_members
from veille.store.database import Codec, Columns, Database, Row, marks, moment, stamp
from veille.store.trash import NOT_REMOVED

# Clocks that differ by less than this, as those of two machines may, are both taken to be right.
CLOCK_TOLERANCE = timedelta(minutes=5)
# A slot that is due waits for the job's active hours, which come round sooner than this.
LONGEST_WAIT = timedelta(days=2)
PAGE = 200


class _JobColumns(Columns[Job]):
    """The second column, `spec`, holds two fields: the spec, and the settings that could not be read."""

    def row(self, record: Job) -> Row:
        job_id, spec, *others = super().row(record)
        return (job_id, write_settings(spec, record.unreadable), *others)

    def read(self, row: Row) -> Job:
        job_id, stored, *others = row
        spec, unreadable = read_settings(stored, job_id)
        job = super().read((job_id, spec, *others))
        return replace(job, unreadable=unreadable) if unreadable else job


_REQUEST = Columns(RunRequest, "trigger, due_at, slot, attempt, retries")
_REQUEST_CODEC: Codec = (
    lambda request: request and json.dumps(_REQUEST.row(request)),
    lambda stored: stored and _REQUEST.read(json.loads(stored)),
)
_PROGRESS = Columns(
    Job,
    "state, paused_reason, next_run_at, last_run_at, last_status, completed_runs, anchor, slot, attempt"
    ", failures, changed_at, request, counted_reports, ended_reason",
    request=_REQUEST_CODEC,
)
_JOB = _JobColumns(Job, f"id, spec, created_at, {_PROGRESS.names}", request=_REQUEST_CODEC)
PRESENT = f"(SELECT * FROM jobs WHERE id {NOT_REMOVED}) AS jobs"
_SELECT = f"SELECT {_JOB.names} FROM {PRESENT}"
_IDLE = "NOT EXISTS (SELECT 1 FROM runs WHERE runs.job_id = jobs.id AND runs.status = 'running')"


def insert(db: Database, job: Job) -> None:
    sql = f"INSERT INTO jobs (name_key, after_id, ledger, {_JOB.names}) VALUES (?, ?, ?, {_JOB.marks})"
    db.execute(sql, job.name.casefold(), job.spec.after, job.spec.ledger, *_JOB.row(job))
    checks.plan(db, job, job.created_at)


def update(db: Database, job: Job, now: datetime) -> None:
    spec = write_settings(job.spec, job.unreadable)
    sql = "UPDATE jobs SET name_key = ?, after_id = ?, spec = ? WHERE id = ?"
    db.execute(sql, job.name.casefold(), job.spec.after, spec, job.id)
    ledger_members.move(db, job.id, job.spec.ledger)
    update_progress(db, job)
    checks.plan(db, job, now)


def update_progress(db: Database, job: Job) -> None:
    """Write where the job stands, and leave its spec alone."""
    sql = f"UPDATE jobs SET ({_PROGRESS.names}) = ({_PROGRESS.marks}) WHERE id = ?"
    db.execute(sql, *_PROGRESS.row(job), job.id)


def note_change(db: Database, job_id: str, now: datetime) -> None:
    db.execute("UPDATE jobs SET changed_at = ? WHERE id = ?", stamp(now), job_id)


def exists(db: Database, job_id: str) -> bool:
    return db.one(f"SELECT 1 FROM {PRESENT} WHERE id = ?", job_id) is not None


def removed_name(db: Database, job_id: str) -> str | None:
    name: str | None = db.value("SELECT name FROM removed_jobs WHERE id = ?", job_id)
    return name


def get(db: Database, job_id: str) -> Job | None:
    return _JOB.one(db, f"{_SELECT} WHERE id = ?", job_id)


def matching(db: Database, text: str) -> list[Job]:
    """The jobs with this name, in any letter case, or with an id that starts like this."""
    key = text.casefold()
    found = _JOB.all(db, f"{_SELECT} WHERE name_key = ? OR (id >= ? AND id < ?)", key, key, f"{key}z")
    return [job for job in found if job.name.casefold() == key or job.id.startswith(key)]


def every(db: Database) -> list[Job]:
    return _JOB.all(db, f"{_SELECT} ORDER BY created_at, id")


def scheduled(db: Database) -> Iterator[Job]:
    """A page at a time, since all of them may not fit in a daemon's memory."""
    sql, last = f"{_SELECT} WHERE id > ? AND state = 'scheduled' ORDER BY id LIMIT {PAGE}", ""
    while page := _JOB.all(db, sql, last):
        yield from page
        last = page[-1].id


def running_after(db: Database, job_id: str) -> list[Job]:
    """The scheduled jobs whose --after names this one."""
    return _JOB.all(db, f"{_SELECT} WHERE after_id = ? AND state = 'scheduled'", job_id)


def due(db: Database, now: datetime, limit: int, only: str | None = None) -> list[Job]:
    """The jobs whose time has come and that are not running, the longest overdue first."""
    where, values = _only(only)
    sql = f"{_SELECT} WHERE next_run_at <= ? AND {_IDLE}{where} ORDER BY next_run_at LIMIT ?"
    return _JOB.all(db, sql, stamp(now), *values, limit)


def next_due(db: Database, only: str | None = None) -> datetime | None:
    """When the next job that is not running is due."""
    where, values = _only(only)
    sql = f"SELECT next_run_at FROM {PRESENT} WHERE next_run_at IS NOT NULL AND {_IDLE}{where}"
    stored: int | None = db.value(f"{sql} ORDER BY next_run_at LIMIT 1", *values)
    return moment(stored)


def ahead_of_clock(db: Database, now: datetime) -> list[Job]:
    """The waiting jobs that were run, made or put off while the clock showed a time that is yet to come."""
    signs = "last_run_at > ? OR (created_at > ? AND anchor > ?) OR (next_run_at > ? AND slot <= ?)"
    later, wait = stamp(now + CLOCK_TOLERANCE), stamp(now + LONGEST_WAIT)
    sql = f"{_SELECT} WHERE next_run_at > ? AND ({signs}) AND {_IDLE}"
    return _JOB.all(db, sql, later, later, later, later, wait, later)


def count_by_state(db: Database) -> dict[str, int]:
    return dict(db.all(f"SELECT state, COUNT(*) FROM {PRESENT} GROUP BY state"))


def count_failing(db: Database) -> int:
    failing = f"state = 'scheduled' AND last_status IN ({marks(len(FAILURES))})"
    return int(db.value(f"SELECT COUNT(*) FROM {PRESENT} WHERE {failing}", *FAILURES))


def _only(job_id: str | None) -> tuple[str, tuple[str, ...]]:
    return (" AND id = ?", (job_id,)) if job_id else ("", ())


def due_job_ids(db: Database, now: datetime, limit: int) -> list[str]:
    """Up to `limit` jobs that are due and not running, longest overdue first."""
    sql = f"SELECT id FROM {PRESENT} WHERE next_run_at <= ? AND {_IDLE} ORDER BY next_run_at, id LIMIT ?"
    return [row[0] for row in db.all(sql, stamp(now), limit)]


def claim_question(db: Database, job_id: str, owner: str, now: datetime, gap: timedelta) -> bool:
    """Note that the job asks what is urgent, unless it did so within `gap`, by a clock that was right."""
    where = "id = ? AND (urgent_asked_at IS NULL OR urgent_asked_at <= ? OR urgent_asked_at > ?)"
    sql = f"UPDATE jobs SET urgent_asked_at = ?, urgent_asked_by = ? WHERE {where}"
    return db.execute(sql, stamp(now), owner, job_id, stamp(now - gap), stamp(now + CLOCK_TOLERANCE)) == 1


def asker(db: Database, job_id: str, since: datetime) -> str | None:
    """The owner of the job's open question, if that began since then."""
    sql = "SELECT urgent_asked_by FROM jobs WHERE id = ? AND urgent_asked_at > ?"
    owner: str | None = db.value(sql, job_id, stamp(since))
    return owner


def end_question(db: Database, job_id: str, owner: str) -> None:
    db.execute("UPDATE jobs SET urgent_asked_by = NULL WHERE id = ? AND urgent_asked_by = ?", job_id, owner)


def are_several(db: Database) -> bool:
    return len(db.all(f"SELECT 1 FROM jobs WHERE id {NOT_REMOVED} LIMIT 2")) > 1
