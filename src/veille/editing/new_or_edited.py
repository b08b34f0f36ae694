"""Change a job that may have to be made first, as `--schedule` asks of `follow` and `import opml`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from veille.editing.api import Jobs
from veille.errors import NotFoundError
from veille.jobs.source_list import SourceEntry
from veille.records import Job
from veille.runtime.session import Session

# Makes a job of these settings if none is given, and else edits that one.
Save = Callable[[Job | None, Mapping[str, Any]], Job]


def save(session: Session, job: Job | None, settings: Mapping[str, Any]) -> Job:
    return Jobs(session).edit(job.id, **settings) if job else Jobs(session).create(**settings)


def job_or_none(session: Session, name: str, schedule: str | None) -> Job | None:
    """None if it is missing, and there is a schedule to make it with."""
    try:
        return session.job(name)
    except NotFoundError as error:
        if schedule:
            return None
        fix = f"{error.fix} To make it now, give a schedule, like --schedule 'every day at 7:00'."
        raise NotFoundError(error.cause, fix) from None


def with_sources(
    job: Job | None, name: str, schedule: str | None, sources: Sequence[SourceEntry]
) -> dict[str, Any]:
    """The settings that give the job these sources, and that make it if it is missing."""
    return {"sources": sources} | ({} if job else {"name": name, "schedule": schedule})


def schedule_warnings(job: Job | None, schedule: str | None) -> tuple[str, ...]:
    if not (job and schedule) or schedule == job.spec.schedule:
        return ()
    return (f"The job keeps its schedule, {job.spec.schedule!r}. Change that with `veille edit`.",)
