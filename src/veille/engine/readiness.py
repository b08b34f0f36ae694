"""Everything that would block a run now: the preflight checks, removed --context-from jobs, and budgets."""

from datetime import datetime
from zoneinfo import ZoneInfo

from veille.errors import BlockedError, VeilleError
from veille.health import preflight
from veille.records import Job
from veille.settings import Settings
from veille.store import jobs, usage
from veille.store.database import Database
from veille.think.budgets import job_budget, overall_budget


def blocking_errors(db: Database, job: Job, settings: Settings, now: datetime) -> list[VeilleError]:
    """One error for each thing that would block a run of the job now."""
    found = preflight.setup_errors(job.spec, settings)
    if job.spec.uses_model:
        found += (
            BlockedError(
                f"The job {source} of --context-from was removed", "Name another, or clear it with ''."
            )
            for source in job.spec.context_from
            if jobs.get(db, source) is None
        )
        try:
            check_budgets(db, job, settings, now)
        except VeilleError as error:
            found.append(error)
    return found


def check_budgets(db: Database, job: Job, settings: Settings, now: datetime) -> None:
    for budget, job_id in ((job_budget(job.spec), job.id), (overall_budget(settings), None)):
        if budget:
            budget.check(usage.total(db, day_of(job, now), job_id))


def day_of(job: Job, moment: datetime) -> str:
    return moment.astimezone(ZoneInfo(job.spec.timezone)).date().isoformat()
