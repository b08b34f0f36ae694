"""The `usage` table, which sums each job's days, and the counts for a monitoring system."""

from veille.records.usage import Tallies, Usage
from veille.store.database import Database, Row, marks, moment
from veille.store.jobs import PRESENT
from veille.store.trash import NOT_REMOVED

Days = tuple[str, str]  # the first and the last
ALL_DAYS = ("0001-01-01", "9999-12-31")

_WHOLE = ("model_calls", "unpriced_calls", "saved_calls", "input_tokens", "output_tokens", "estimated_tokens")
_COUNTS = (*_WHOLE, "urgent_calls", "cost_usd", "estimated_cost_usd", "urgent_cost_usd")
_SUMS = ", ".join(f"SUM({name})" for name in _COUNTS)
_ADD = (
    f"INSERT INTO usage (day, job_id, job_day, {', '.join(_COUNTS)}) VALUES ({marks(3 + len(_COUNTS))})"
    " ON CONFLICT (day, job_id, job_day) DO UPDATE SET "
    + ", ".join(f"{name} = usage.{name} + excluded.{name}" for name in _COUNTS)
)


def add(db: Database, usage: Usage, job_day: str | None = None) -> None:
    """`usage.day` is the date in the home's zone, and `job_day` in the job's, where that matters."""
    counts = (getattr(usage, name) or 0 for name in _COUNTS)
    db.execute(_ADD, usage.day, usage.job_id, job_day or usage.day, *counts)


def of_job_day(db: Database, job_id: str, job_day: str) -> Usage:
    rows = db.all(f"SELECT {_SUMS} FROM usage WHERE job_id = ? AND job_day = ?", job_id, job_day)
    return _usage(rows[0], job_id=job_id)


def of_day(db: Database, day: str) -> Usage:
    return _usage(db.all(f"SELECT {_SUMS} FROM usage WHERE day = ?", day)[0], job_id=None)


def total(db: Database, days: Days, job_id: str | None) -> Usage:
    where, values = _where(days, job_id)
    return _usage(db.all(f"SELECT {_SUMS} FROM usage WHERE {where}", *values)[0], job_id=job_id)


def by_day(db: Database, days: Days, job_id: str | None) -> list[Usage]:
    where, values = _where(days, job_id)
    rows = db.all(f"SELECT day, {_SUMS} FROM usage WHERE {where} GROUP BY day ORDER BY day", *values)
    return [_usage(row[1:], day=row[0], job_id=job_id) for row in rows]


def by_job(db: Database, days: Days, job_id: str | None) -> list[Usage]:
    where, values = _where(days, job_id)
    rows = db.all(f"SELECT job_id, {_SUMS} FROM usage WHERE {where} GROUP BY job_id ORDER BY job_id", *values)
    return [_usage(row[1:], job_id=row[0]) for row in rows]


def _where(days: Days, job_id: str | None) -> tuple[str, tuple[str, ...]]:
    within = "day >= ? AND day <= ?"
    return (f"{within} AND job_id = ?", (*days, job_id)) if job_id else (within, days)


def _usage(sums: Row, *, day: str | None = None, job_id: str | None) -> Usage:
    calls, unpriced, saved, tokens_in, tokens_out, estimated_tokens, urgent = (
        int(each or 0) for each in sums[:-3]
    )
    cost, estimated_cost, urgent_cost = sums[-3:]
    return Usage(
        day=day,
        job_id=job_id,
        model_calls=calls,
        unpriced_calls=unpriced,
        saved_calls=saved,
        input_tokens=tokens_in,
        output_tokens=tokens_out,
        cost_usd=cost or (None if unpriced else 0.0),
        estimated_tokens=estimated_tokens,
        estimated_cost_usd=estimated_cost or 0.0,
        urgent_calls=urgent,
        urgent_cost_usd=urgent_cost or 0.0,
    )


def tallies(db: Database) -> Tallies:
    statuses = f"SELECT last_status, COUNT(*) FROM {PRESENT} WHERE last_status IS NOT NULL GROUP BY 1"
    incidents = f"SELECT state, COUNT(*) FROM incidents WHERE job_id {NOT_REMOVED} GROUP BY state"
    latest: int | None = db.value(f"SELECT MAX(last_run_at) FROM {PRESENT}")
    return Tallies(
        last_statuses=dict(db.all(statuses)),
        incidents=dict(db.all(incidents)),
        last_run_at=moment(latest),
        usage=total(db, ALL_DAYS, None),
    )
