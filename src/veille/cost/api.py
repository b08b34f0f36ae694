"""`Veille().usage()`: calls, tokens and cost."""

from calendar import monthrange
from dataclasses import replace
from datetime import date, timedelta

from veille.errors import InvalidError
from veille.records.drafts import DRAFT
from veille.records.usage import Usage, UsageReport
from veille.runtime.session import Session
from veille.store import jobs, usage
from veille.store.database import Database
from veille.util.text import shorten

MAX_DAYS = 36_600


def usage_report(session: Session, job: str | None, days: int, month: str | None = None) -> UsageReport:
    today = session.now().astimezone(session.zone()).date()
    first, last = _month(month) if month else (_days_back(today, days), today)
    # A day of a zone that the home has since left may lie ahead of today.
    span = first.isoformat(), last.isoformat() if month else usage.ALL_DAYS[1]
    db, found = session.db, None if job is None else session.job(job)
    job_id = found.id if found else None
    names = {"chat": "chat", DRAFT: "samples of new jobs"} | {
        each.id: each.name for each in ([found] if found else jobs.every(db))
    }
    by_job = [_named(db, each, names) for each in usage.by_job(db, span, job_id)]
    by_job.sort(key=lambda each: (each.cost_usd or 0, each.input_tokens + each.output_tokens), reverse=True)
    total = replace(usage.total(db, span, job_id), job_name=found.name if found else None)
    return UsageReport(
        **vars(total),
        since=first.isoformat(),
        until=last.isoformat(),
        by_job=tuple(by_job),
        by_day=tuple(usage.by_day(db, span, job_id)),
    )


def _days_back(today: date, days: int) -> date:
    if not 1 <= days <= MAX_DAYS:
        raise InvalidError(f"Cannot look back {days} days", f"Give 1 to {MAX_DAYS:,}.")
    return today - timedelta(days=days - 1)


def _month(typed: str) -> tuple[date, date]:
    try:
        first = date.fromisoformat(f"{typed}-01")
    except ValueError:
        raise InvalidError(f"{shorten(typed, 40)!r} is not a month", "Write it like 2027-03.") from None
    return first, first.replace(day=monthrange(first.year, first.month)[1])


def _named(db: Database, row: Usage, names: dict[str, str]) -> Usage:
    if not row.job_id or row.job_id in names:
        return replace(row, job_name=names.get(row.job_id or ""))
    return replace(row, job_name=jobs.removed_name(db, row.job_id), job_removed=True)
