"""Decide how often a feed must be checked between runs, so that no entry passes through it unseen.

A feed's *cover* is the time for which it holds an entry. It is checked three times within the shortest cover
that it has shown.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from veille.jobs.source import Source
from veille.records import Job
from veille.records.sources import Cover, SourceState, Turnover

FASTEST = timedelta(minutes=15)
CHECKS_PER_COVER = 3
# A burst is forgotten slowly: the cover doubles in this time. A long one takes twice its own length,
# or it would grow faster than the wait for the next check runs out.
DOUBLING = timedelta(days=7)
# A feed that has been still for longer than a long weekend is taken to cover all that time.
LONG_SILENCE = timedelta(days=4)
LONGEST_COVER = timedelta(days=365)
# A feed without dates that was wholly replaced is taken to have rolled over this many times.
UNSEEN_ROLLOVERS = 8
# Paces differ by up to this share, so that the sources of one host drift apart.
SPREAD = 0.2


def is_paced(job: Job, source: Source) -> bool:
    """Whether it may be checked unasked. Only a plain GET is sure to be cheap and to change nothing."""
    is_plain = source.is_plain_get and not source.render
    is_auto = job.spec.check_every is None and not job.spec.has_urgency
    return is_plain and source.confirm == 1 and job.spec.has_slots and is_auto


def pace_of(source: Source, state: SourceState, now: datetime) -> timedelta | None:
    """The longest time to leave a paced source alone. None if nothing shows that it rolls over."""
    if state.snapshot is None:  # it may turn out to be a busy feed
        return FASTEST * (1 << min(max(state.failures - 1, 0), 12))
    if state.cover is None or (cover := _cover_now(state.cover, now)) is None:
        return None
    silence = now - state.cover.moved_at
    cover = max(cover, min(silence, LONGEST_COVER)) if silence > LONG_SILENCE else cover
    own_part = int(source.key[-4:], 16) / 16**4 - 0.5
    pace = cover / CHECKS_PER_COVER * (1 + SPREAD * own_part)
    return max(timedelta(minutes=pace // timedelta(minutes=1)), FASTEST)


def between_runs(
    job: Job, source: Source, state: SourceState, slots: Sequence[datetime], now: datetime
) -> timedelta | None:
    """How often a source is checked between the runs at those slots. None if they come often enough."""
    if not (state.snapshot and is_paced(job, source)):
        return job.spec.check_period
    pace = pace_of(source, state, now)
    gaps = (later - earlier for earlier, later in pairwise([state.checked_at or now, *slots]))
    return pace if pace and any(gap >= pace + FASTEST for gap in gaps) else None


def until_due(state: SourceState, pace: timedelta, now: datetime) -> timedelta:
    """How long a source of that pace has left to wait."""
    last = max(filter(None, (state.checked_at, state.claimed_at)), default=None)
    due = last + pace if last and last <= now + FASTEST else now  # a later one means that the clock was ahead
    return max(due, state.not_before or due) - now


def has_gap(state: SourceState, seen: Turnover, now: datetime) -> bool:
    """Whether entries may have come and gone since the last check.

    Some feeds replace all their entries at once, as a daily edition. One that stood still at its last check,
    and is checked again within its cover, has skipped none, unless its dates show a burst since then.
    """
    if not (seen.is_replaced and state.cover and state.checked_at) or state.failures:
        return seen.is_replaced
    if seen.oldest and seen.oldest > state.checked_at:
        return True
    has_stood_still = state.checked_at > state.cover.moved_at
    return not (has_stood_still and now - state.checked_at < (_cover_now(state.cover, now) or timedelta()))


def cover_after(state: SourceState, seen: Turnover, now: datetime) -> Cover:
    """A feed's cover once a check has found new entries in it."""
    if state.cover is None:
        return Cover(seen.span, seen.newest or now)
    covers = [_cover_now(state.cover, now), seen.span]
    if seen.share_left * CHECKS_PER_COVER >= 1:  # less says too little, and calls for no faster pace
        covers.append((now - state.cover.moved_at) / seen.share_left)
    if not seen.span and state.checked_at and has_gap(state, seen, now):
        covers.append((now - state.checked_at) / UNSEEN_ROLLOVERS)
    return Cover(min((each for each in covers if each is not None), default=None), now)


def _cover_now(cover: Cover, now: datetime) -> timedelta | None:
    if cover.shortest is None:
        return None
    shortest = min(max(cover.shortest, FASTEST), LONGEST_COVER)
    doublings = min(max((now - cover.moved_at) / max(DOUBLING, 2 * shortest), 0), 12)
    return min(shortest * 2.0**doublings, LONGEST_COVER)
