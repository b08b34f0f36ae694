"""`Veille().usage()`: calls, tokens and cost."""

from dataclasses import replace
from datetime import timedelta

from veille.errors import InvalidError
from veille.records.usage import UsageReport
from veille.runtime.session import Session
from veille.store import jobs, usage

MAX_DAYS = 36_600


def usage_report(session: Session, job: str | None, days: int) -> UsageReport:
    if not 1 <= days <= MAX_DAYS:
        raise InvalidError(f"Cannot look back {days} days", f"Give 1 to {MAX_DAYS:,}.")
    db, found = session.db, None if job is None else session.job(job)
    job_id = found.id if found else None
    since = (session.now().astimezone(session.zone()).date() - timedelta(days=days - 1)).isoformat()
    names = {"chat": "chat"} | {each.id: each.name for each in ([found] if found else jobs.every(db))}
    by_job = [
        replace(each, job_name=names.get(each.job_id or "")) for each in usage.by_job(db, since, job_id)
    ]
    by_job.sort(key=lambda each: (each.cost_usd or 0, each.input_tokens + each.output_tokens), reverse=True)
    total = replace(usage.total(db, since, job_id), job_name=found.name if found else None)
    return UsageReport(
        **vars(total),
        since=since,
        by_job=tuple(by_job),
        by_day=tuple(usage.by_day(db, since, job_id)),
    )
