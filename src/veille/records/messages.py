"""What waits in the outbox."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from veille.records import PRIVATE, MessageKind, MessageState
from veille.records.runs import Tally


class TelegramReceipt(NamedTuple):
    """What Telegram calls a part that it took. A reply names the part by this."""

    bot_id: int
    chat_id: int
    message_id: int


@dataclass(frozen=True, kw_only=True)
class Message:
    """One text for one target. Its `id` is the idempotency key."""

    id: str
    kind: MessageKind
    job_id: str
    job_name: str
    run_id: str | None
    target: str
    text: str
    tally: Tally | None = None  # of the run whose report it is
    urgent: bool = False  # it is such a report
    created_at: datetime
    state: MessageState = "pending"
    attempts: int = 0
    next_attempt_at: datetime | None = None
    error: str | None = None
    failing_since: datetime | None = None
    parts_sent: int = 0  # of a message that is too long to send in one
    layout: str | None = field(default=None, metadata=PRIVATE)  # what `parts_sent` counts in
    not_before: datetime | None = field(default=None, metadata=PRIVATE)  # the target's own Retry-After
    owner: str | None = field(default=None, metadata=PRIVATE)  # the process that is sending it now
    reply_to: int | None = field(default=None, metadata=PRIVATE)  # the message in Telegram that it answers
    page_url: str | None = field(default=None, metadata=PRIVATE)  # of its run, while it is being sent
    receipts: tuple[TelegramReceipt, ...] = field(default=(), metadata=PRIVATE)  # of the attempt under way

    @property
    def last_line(self) -> str:
        """What follows its text where a person reads it."""
        return self.tally.line if self.tally and self.tally.is_worth_a_line else ""
