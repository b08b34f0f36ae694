"""How a job moves through its schedule. Each function takes a job and returns the job that follows."""

from dataclasses import replace
from datetime import datetime, timedelta

from veille.jobs.durations import format_duration
from veille.jobs.slots import Timetable
from veille.jobs.stored import EVERYTHING
from veille.records import SUCCESSES, Job, Run

# A slot whose run keeps killing its process, or failing in the store, is given up after this many tries.
MAX_ATTEMPTS = 3
# From this many failures in a row, each further one doubles the job's period, up to a limit.
# The limit is lower where failing is free: a site that is down is the one that people want news of.
BACK_OFF_FROM = 3
LONGEST_PAID_BACKOFF = timedelta(hours=1)
LONGEST_FREE_BACKOFF = timedelta(minutes=5)
# How often a job is looked at again while its settings cannot be read.
UNREADABLE_RECHECK = timedelta(minutes=5)


def timetable(job: Job) -> Timetable:
    if job.unreadable.keys() & {"schedule", EVERYTHING}:
        stand_in = f"every {format_duration(UNREADABLE_RECHECK)}"
        return Timetable(job.id, replace(job.spec, schedule=stand_in), job.anchor)
    return Timetable(job.id, job.spec, job.anchor)


def has_runs_left(job: Job) -> bool:
    return job.spec.repeat is None or job.completed_runs < job.spec.repeat


def scheduled_for(job: Job, slot: datetime | None) -> Job:
    """The job waiting for `slot`, or for nothing if it has no runs left."""
    if slot is None or not has_runs_left(job):
        return replace(job, slot=None, next_run_at=None, attempt=1)
    return replace(job, slot=slot, next_run_at=timetable(job).start_of(slot), attempt=1)


def paused(job: Job, reason: str | None) -> Job:
    return replace(scheduled_for(job, None), state="paused", paused_reason=reason)


def resumed(job: Job, slot: datetime | None) -> Job:
    job = scheduled_for(job, slot)
    return replace(job, state="scheduled" if job.slot else "completed", paused_reason=None)


def started(job: Job, next_slot: datetime | None) -> Job:
    """The job once its slot is claimed. A second attempt at a slot does not count twice."""
    return scheduled_for(replace(job, completed_runs=job.completed_runs + (job.attempt == 1)), next_slot)


def skipping_until(job: Job, until: datetime | None) -> Job:
    """The job, moved past its slots before `until`."""
    if until is None or job.slot is None or job.slot >= until:
        return job
    return scheduled_for(job, timetable(job).slot_after(until) or until)


def finished(job: Job, run: Run) -> Job:
    job = _with_backoff(job, run)
    done = job.state == "scheduled" and job.slot is None
    return replace(
        job, state="completed" if done else job.state, last_run_at=run.started_at, last_status=run.status
    )


def _with_backoff(job: Job, run: Run) -> Job:
    """Make a job that keeps failing wait, and put one that works again back on its schedule."""
    if run.status in SUCCESSES and job.failures:
        return without_backoff(job, run.started_at)
    if run.status != "failed" or run.scheduled_at is None:
        return job
    job = replace(job, failures=job.failures + 1)
    if job.failures < BACK_OFF_FROM or not (following := timetable(job).slot_after(run.started_at)):
        return job
    period = (timetable(job).slot_after(following) or following) - following
    longest = LONGEST_PAID_BACKOFF if run.model_calls else LONGEST_FREE_BACKOFF
    doublings = min(job.failures - BACK_OFF_FROM + 1, 12)
    return skipping_until(job, run.started_at + min(period * 2**doublings, longest) - period)


def without_backoff(job: Job, now: datetime) -> Job:
    """The job without its backoff."""
    backed_off, job = job.failures >= BACK_OFF_FROM, replace(job, failures=0)
    if backed_off and job.slot and (slot := timetable(job).slot_after(now)) and slot < job.slot:
        return scheduled_for(job, slot)
    return job


def due_again(job: Job, run: Run, now: datetime, *, on_purpose: bool = False) -> Job:
    """The job after its run was cut off: due again at once, for the same slot."""
    if run.scheduled_at and job.state == "scheduled" and (on_purpose or run.attempt < MAX_ATTEMPTS):
        return replace(job, slot=run.scheduled_at, next_run_at=now, attempt=run.attempt + 1)
    return job


def held_back(job: Job, now: datetime) -> Job:
    """A job that cannot be read. It keeps its slot, which is run once the job can be read again."""
    latest = now + UNREADABLE_RECHECK
    return replace(job, next_run_at=min(timetable(job).slot_after(now) or latest, latest))


def back_on_time(job: Job, now: datetime) -> Job:
    """The job once a clock that was ahead is right again: waiting for its next real slot."""
    job = replace(
        job,
        anchor=min(job.anchor, now),
        last_run_at=job.last_run_at and min(job.last_run_at, now),
        changed_at=job.changed_at and min(job.changed_at, now),
    )
    slots = [slot for slot in (job.slot, timetable(job).slot_after(now)) if slot]
    return replace(scheduled_for(job, min(slots)), attempt=job.attempt if job.slot == min(slots) else 1)


def upcoming(job: Job, count: int) -> list[datetime]:
    """When the job's next runs start."""
    times: list[datetime] = []
    while job.slot and job.next_run_at and len(times) < count:
        times.append(job.next_run_at)
        job = started(job, timetable(job).slot_after(job.slot))
    return times
