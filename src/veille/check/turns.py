"""A source that its host has no turn for is not broken: it waits. These decide how. No I/O."""

import math
from datetime import datetime, timedelta

from veille.errors import HostBusyError, OutsideError
from veille.jobs.durations import duration_phrase
from veille.jobs.slots import Timetable
from veille.records import Job
from veille.records.sources import SourceState, Wait
from veille.util.language import phrase

# A source is an incident once it has waited for so many of its intervals, but no sooner than this.
INTERVALS = 3
LEAST_OVERDUE = timedelta(hours=1)


def place_of(state: SourceState) -> tuple[float, float]:
    """In its host's queue: the one that has waited longest is first, and then the least recently checked."""
    since = state.waiting_since.timestamp() if state.waiting_since else math.inf
    return since, state.checked_at.timestamp() if state.checked_at else 0


def catches_up(job: Job) -> bool:
    """Whether its sources are checked when their turn comes. After its last slot, a run does that."""
    return job.state == "scheduled" and not (job.unreadable or is_past_last_slot(job))


def is_past_last_slot(job: Job) -> bool:
    return job.spec.has_slots and job.slot is None


def wait_for(state: SourceState, busy: HostBusyError, began: datetime, now: datetime) -> Wait:
    """One that is refused twice in a row steps aside, since it may be all that its host refuses."""
    since, pause = state.waiting_since or began, timedelta(seconds=busy.retry_after or 0)
    if not busy.refuser:
        return Wait(since, now + pause, state.not_before)
    aside = now + max(2 * pause, (now - since) / 4) if state.not_before else now
    return Wait(since, max(now + pause, aside), aside)


def overdue(job: Job, state: SourceState, busy: HostBusyError, now: datetime) -> OutsideError | None:
    """The failure of a source that has waited for far longer than its interval."""
    waited = now - (state.waiting_since or now)
    if waited < LEAST_OVERDUE or waited < INTERVALS * _interval(job, now):
        return None
    return OutsideError(
        phrase(
            "It has waited {duration} for its turn. {cause}",
            duration=duration_phrase(waited, units=2),
            cause=busy.cause,
        ),
        phrase("Check less often, or follow fewer sources there."),
        transient=True,
    )


def _interval(job: Job, now: datetime) -> timedelta:
    if job.spec.check_period:
        return job.spec.check_period
    timetable = Timetable(job.id, job.spec, job.anchor)
    first = timetable.slot_after(now)
    second = first and timetable.slot_after(first)
    return second - first if first and second else timedelta()
