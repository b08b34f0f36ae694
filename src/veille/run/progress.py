"""How a job moves through its schedule. Each function takes a job and returns the job that follows."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from veille.jobs.durations import format_duration
from veille.jobs.slots import Timetable
from veille.jobs.stored import EVERYTHING
from veille.records import FAILURES, SUCCESSES, Job, RunRequest
from veille.util.frozen import replace

if TYPE_CHECKING:
    from veille.records import Run

# A slot whose run keeps killing its process, or failing in the store, is given up after this many tries.
MAX_ATTEMPTS = 3
# Events are not given up, since their sender was told that they are safe. Each further try waits longer.
FIRST_EVENT_BACKOFF = timedelta(seconds=2)
LONGEST_EVENT_BACKOFF = timedelta(days=1)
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
    return with_request(replace(job, slot=slot if has_runs_left(job) else None, attempt=1), job.request)


def with_request(job: Job, request: RunRequest | None) -> Job:
    """The job with this request or none, due at the sooner of that and its slot."""
    times = [timetable(job).start_of(job.slot)] if job.slot else []
    times += [request.due_at] if request and job.state == "scheduled" else []
    return replace(job, request=request, next_run_at=min(times, default=None))


def without_retry(job: Job) -> Job:
    """The job once it has given up the slot that it was to try again."""
    return with_request(job, None) if job.request and job.request.slot else job


def paused(job: Job, reason: str | None) -> Job:
    return scheduled_for(replace(without_retry(job), state="paused", paused_reason=reason), None)


def resumed(job: Job, slot: datetime | None) -> Job:
    if job.ended_reason and job.counted_reports >= (job.spec.stop_after or 0):
        job = replace(job, counted_reports=0)
    job = replace(job, state="scheduled", paused_reason=None, ended_reason=None)
    return completed_if_done(scheduled_for(job, slot))


def ended(job: Job, reason: str) -> Job:
    """The job completed before its schedule has run out."""
    job = replace(job, state="completed", paused_reason=None, ended_reason=reason, request=None)
    return scheduled_for(job, None)


def completed_if_done(job: Job) -> Job:
    awaits_triggers = not job.spec.has_slots and has_runs_left(job)
    is_done = job.state == "scheduled" and not (job.slot or job.request or awaits_triggers)
    return replace(job, state="completed") if is_done else job


def started(job: Job, next_slot: datetime | None) -> Job:
    """The job once its slot is claimed. That run serves its request too. A redo does not count twice."""
    job = replace(job, completed_runs=job.completed_runs + (job.attempt == 1), request=None)
    return scheduled_for(job, next_slot)


def skipping_until(job: Job, until: datetime | None) -> Job:
    """The job, moved past its slots before `until`."""
    if until is None or job.slot is None or job.slot >= until:
        return job
    return scheduled_for(job, timetable(job).slot_after(until) or until)


def finished(job: Job, run: "Run") -> Job:
    if run.urgent and (run.status in FAILURES or job.last_status in FAILURES):  # they fail separately
        return completed_if_done(job)
    job = completed_if_done(_with_backoff(job, run))
    return replace(job, last_run_at=run.started_at, last_status=run.status)


def _with_backoff(job: Job, run: "Run") -> Job:
    """Make a job that keeps failing wait, and put one that works again back on its schedule."""
    if run.status in SUCCESSES and job.failures:
        return without_backoff(job, run.started_at)
    if run.status != "failed" or run.scheduled_at is None or run.retries:  # a slot fails only once
        return job
    job = replace(job, failures=job.failures + 1)
    if job.failures < BACK_OFF_FROM or not (following := timetable(job).slot_after(run.started_at)):
        return job
    period = (timetable(job).slot_after(following) or following) - following
    longest = LONGEST_PAID_BACKOFF if run.model_calls else LONGEST_FREE_BACKOFF
    doublings = min(job.failures - BACK_OFF_FROM + 1, 12)
    return skipping_until(job, run.started_at + min(period * 2**doublings, longest) - period)


def without_backoff(job: Job, now: datetime) -> Job:
    backed_off, job = job.failures >= BACK_OFF_FROM, replace(job, failures=0)
    return at_next_slot(job, now) if backed_off else job


def at_next_slot(job: Job, now: datetime) -> Job:
    """The job, no longer skipping any slot."""
    if job.slot and (slot := timetable(job).slot_after(now)) and slot < job.slot:
        return scheduled_for(job, slot)
    return job


def due_again(job: Job, run: "Run", now: datetime, *, on_purpose: bool = False) -> Job:
    """The job after its run was cut off: due again at once, for the same slot."""
    outlasts_pause = job.state == "paused" and run.scheduled_at is None
    if not (job.state == "scheduled" or outlasts_pause):
        return job
    due_at = now
    if not on_purpose and (extra := run.attempt - run.retries - MAX_ATTEMPTS) >= 0:
        if run.triggered_by != "hook":
            return job
        due_at += min(FIRST_EVENT_BACKOFF * 2 ** min(extra, 20), LONGEST_EVENT_BACKOFF)
    if run.triggered_by:
        again = RunRequest(
            trigger=run.triggered_by,
            due_at=due_at,
            slot=run.scheduled_at,
            attempt=run.attempt + 1,
            retries=run.retries,
        )
        return with_request(job, job.request or again)
    if run.scheduled_at:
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
        request=job.request and replace(job.request, due_at=min(job.request.due_at, now)),
    )
    slot = min(filter(None, (job.slot, timetable(job).slot_after(now))), default=None)
    return replace(scheduled_for(job, slot), attempt=job.attempt if job.slot == slot else 1)


def upcoming(job: Job, count: int) -> list[datetime]:
    """When the job's next runs start."""
    times: list[datetime] = []
    if job.request and job.next_run_at == job.request.due_at:
        times, job = [job.request.due_at][:count], with_request(job, None)
    while job.slot and job.next_run_at and len(times) < count:
        times.append(job.next_run_at)
        job = started(job, timetable(job).slot_after(job.slot))
    return times
