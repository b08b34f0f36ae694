"""Decide what becomes of a message after an attempt to send it."""

from dataclasses import replace
from datetime import datetime, timedelta

from veille.errors import OutsideError, VeilleError
from veille.records import Message

FIRST_WAIT = timedelta(seconds=1)
LONGEST_WAIT = timedelta(minutes=15)
LONGEST_RETRY_AFTER = timedelta(days=1)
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
    """The message after a failed attempt: given up on, or waiting for a retry.

    A missing or wrong setting is retried, since the user may still correct it.
    """
    outside = error if isinstance(error, OutsideError) else None
    since = message.failing_since or now
    after = _postponed(
        replace(message, failing_since=since), cause, outside.retry_after if outside else None, now
    )
    if (outside and not outside.transient) or now - since >= GIVE_UP_AFTER:
        return replace(after, state="failed", next_attempt_at=None, not_before=None)
    return after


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
    return earliest is None or earliest <= now
