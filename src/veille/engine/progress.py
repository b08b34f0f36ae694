"""How a job moves through its schedule. Each function takes a job and returns the job that follows."""

from dataclasses import replace
from datetime import datetime

from veille.jobs.slots import Timetable
from veille.records import Job, Run

# A slot whose run keeps killing its process is given up after this many tries.
MAX_ATTEMPTS = 3


def timetable(job: Job) -> Timetable:
    return Timetable(job.id, job.spec, job.anchor)


def has_runs_left(job: Job) -> bool:
    return job.spec.repeat is None or job.completed_runs < job.spec.repeat


def aimed_at(job: Job, slot: datetime | None) -> Job:
    """The job waiting for `slot`, or for nothing if it has no runs left."""
    if slot is None or not has_runs_left(job):
        return replace(job, slot=None, next_run_at=None, attempt=1)
    return replace(job, slot=slot, next_run_at=timetable(job).start_of(slot), attempt=1)


def paused(job: Job, reason: str | None) -> Job:
    return replace(aimed_at(job, None), state="paused", paused_reason=reason)


def resumed(job: Job, slot: datetime | None) -> Job:
    job = aimed_at(job, slot)
    return replace(job, state="scheduled" if job.slot else "completed", paused_reason=None)


def started(job: Job, next_slot: datetime | None) -> Job:
    """The job once its slot is claimed. A second attempt at a slot does not count twice."""
    return aimed_at(replace(job, completed_runs=job.completed_runs + (job.attempt == 1)), next_slot)


def held(job: Job, until: datetime | None) -> Job:
    """The job with its slots before `until` passed over."""
    if until is None or job.slot is None or job.slot >= until:
        return job
    return aimed_at(job, timetable(job).slot_after(until) or until)


def finished(job: Job, run: Run) -> Job:
    done = job.state == "scheduled" and job.slot is None
    return replace(
        job, state="completed" if done else job.state, last_run_at=run.started_at, last_status=run.status
    )


def interrupted(job: Job, run: Run, now: datetime, *, on_purpose: bool) -> Job:
    """The job after its run was cut off: due again at once, for the same slot."""
    if run.scheduled_at and job.state == "scheduled" and (on_purpose or run.attempt < MAX_ATTEMPTS):
        job = replace(job, slot=run.scheduled_at, next_run_at=now, attempt=run.attempt + 1)
    return finished(job, run)


def upcoming(job: Job, count: int) -> list[datetime]:
    """When the job's next runs start."""
    times: list[datetime] = []
    while job.slot and job.next_run_at and len(times) < count:
        times.append(job.next_run_at)
        job = started(job, timetable(job).slot_after(job.slot))
    return times
