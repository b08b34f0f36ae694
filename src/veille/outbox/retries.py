"""Decide what becomes of a message after an attempt to send it."""

from dataclasses import replace
from datetime import datetime, timedelta

from veille.errors import OutsideError, VeilleError
from veille.records import Message

FIRST_WAIT = timedelta(seconds=1)
LONGEST_WAIT = timedelta(minutes=15)
LONGEST_RETRY_AFTER = timedelta(days=1)
# A refusal is often put right, as when a receiver is deployed again, so a failed message is tried again.
FIRST_WAIT_AFTER_REFUSAL = timedelta(minutes=15)
GIVE_UP_AFTER = timedelta(days=3)
ALERT_AFTER_ATTEMPTS = 5


def sent(message: Message) -> Message:
    return replace(
        message, state="sent", attempts=message.attempts + 1, next_attempt_at=None, error=None, owner=None
    )


def part_sent(message: Message, parts_sent: int, layout: str | None) -> Message:
    """A part has gone through, so the target works: a rate limit between parts is no lasting failure."""
    return replace(message, parts_sent=parts_sent, layout=layout, attempts=0, failing_since=None)


def refused(message: Message, error: VeilleError, cause: str, now: datetime) -> Message:
    """The message after a failed attempt: failed, or still pending.

    A missing or wrong setting is retried, since the user may still correct it.
    """
    outside = error if isinstance(error, OutsideError) else None
    since = min(message.failing_since or now, now)
    after = _postponed(
        replace(message, failing_since=since), cause, outside.retry_after if outside else None, now
    )
    if now - since >= GIVE_UP_AFTER:
        return replace(after, state="failed", next_attempt_at=None, not_before=None)
    if outside and not outside.transient:
        wait = min(max(now - since, FIRST_WAIT_AFTER_REFUSAL), LONGEST_RETRY_AFTER)
        return replace(after, state="failed", next_attempt_at=now + wait, not_before=None)
    return after


def revived(message: Message, target: str) -> Message:
    """A failed message that gets another try. With a new target, it starts afresh."""
    if target != message.target:
        return reset_for_retry(message, target)
    return replace(message, state="pending", next_attempt_at=None)


def reset_for_retry(message: Message, target: str) -> Message:
    """The message as the user asks for it again: due at once, with all its days of retries ahead."""
    return replace(
        message,
        target=target,
        state="pending",
        attempts=0,
        next_attempt_at=None,
        not_before=None,
        failing_since=None,
        owner=None,
    )


def deserves_alert(message: Message) -> bool:
    return message.state == "failed" or message.attempts >= ALERT_AFTER_ATTEMPTS


def _postponed(message: Message, error: str, retry_after: float | None, now: datetime) -> Message:
    """The message waiting twice as long as last time, or as long as its target asked."""
    wait = min(FIRST_WAIT * 2 ** min(message.attempts, 20), LONGEST_WAIT)
    asked = timedelta(seconds=min(retry_after or 0, LONGEST_RETRY_AFTER.total_seconds()))
    return replace(
        message,
        attempts=message.attempts + 1,
        next_attempt_at=now + max(wait, asked),
        not_before=now + asked if asked else None,
        error=error,
        owner=None,
    )


def is_ready(message: Message, now: datetime, *, eager: bool) -> bool:
    """Whether to try now. An `eager` sender skips veille's own backoff, but never a Retry-After."""
    earliest = message.not_before if eager else message.next_attempt_at
    # No wait is longer than a day, so a later time was set by a clock that was ahead.
    return earliest is None or not now < earliest <= now + LONGEST_RETRY_AFTER
