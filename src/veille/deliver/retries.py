"""Decide what becomes of a message after an attempt to send it."""

from dataclasses import replace
from datetime import datetime, timedelta

from veille.records import Message

FIRST_WAIT = timedelta(seconds=1)
LONGEST_WAIT = timedelta(minutes=15)
LONGEST_RETRY_AFTER = timedelta(days=1)


def sent(message: Message) -> Message:
    return replace(
        message, state="sent", attempts=message.attempts + 1, next_attempt_at=None, error=None, owner=None
    )


def postponed(message: Message, error: str, retry_after: float | None, now: datetime) -> Message:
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
    """Whether to try now. An `eager` sender cuts our own backoff short, but never the target's."""
    earliest = message.not_before if eager else message.next_attempt_at
    return earliest is None or earliest <= now
