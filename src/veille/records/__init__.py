"""The records that the store keeps and the API returns."""

import os
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cache
from typing import Any, Literal, NamedTuple

from veille.errors import InvalidError
from veille.jobs.source_list import as_json
from veille.jobs.spec import OPTIONS, JobSpec

JobState = Literal["scheduled", "paused", "completed"]
Status = Literal["running", "reported", "silent", "unchanged", "blocked", "failed", "interrupted", "missed"]
SUCCESSES = ("reported", "silent", "unchanged")
FAILURES = ("failed", "blocked", "interrupted")
MAX_LIMIT = 1_000_000  # records in one list
Trigger = Literal["retry", "hook", "after"]
MessageKind = Literal["report", "alert", "recovery", "answer"]
MessageState = Literal["pending", "sent", "failed", "dropped"]  # a dropped message is not stored

# Field metadata that shapes a record's JSON.
PRIVATE = {"json": "private"}
INLINE = {"json": "inline"}
_PLAIN = (str, int, float)
_LISTS = [name for name, option in OPTIONS.items() if option.kind == "list"]


def new_id(digits: int = 16) -> str:
    return os.urandom(digits // 2).hex()


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """A run that a job was asked for, outside its schedule."""

    trigger: Trigger
    due_at: datetime
    slot: datetime | None = None  # the slot that it tries again
    attempt: int = 1
    retries: int = 0  # how many of its attempts --retry has given


@dataclass(frozen=True, kw_only=True)
class Job:
    """A spec, and where it stands in its schedule."""

    id: str
    spec: JobSpec = field(metadata=INLINE)
    state: JobState = "scheduled"
    paused_reason: str | None = None
    created_at: datetime
    next_run_at: datetime | None = None  # the slot plus its jitter, or the request if that is sooner
    last_run_at: datetime | None = None
    last_status: Status | None = None
    completed_runs: int = 0  # what --repeat counts
    counted_reports: int = 0  # what --stop-after counts
    ended_reason: str | None = None  # why --stop-after or its model has completed it
    failures: int = 0  # failed runs in a row, which make it back off
    changed_at: datetime | None = None  # when its monitor last saw a change
    anchor: datetime = field(metadata=PRIVATE)  # intervals count from here, so they do not drift
    slot: datetime | None = field(default=None, metadata=PRIVATE)
    attempt: int = field(default=1, metadata=PRIVATE)  # above 1 when the slot's last run was interrupted
    request: RunRequest | None = field(default=None, metadata=PRIVATE)
    # The stored settings that this version cannot read. They block the job, and are kept as they are.
    unreadable: dict[str, Any] = field(default_factory=dict, hash=False, repr=False, metadata=PRIVATE)

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def next_slot_at(self) -> datetime | None:
        """When its schedule next runs it."""
        return self.slot if self.request else self.next_run_at


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """How far a run's report has got with one target."""

    target: str
    state: MessageState
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class Suppressed:
    """An item that was dropped from a report, since the reader already has it."""

    text: str
    first_reported_at: datetime
    reported_as: str  # its wording then
    by: Literal["rule", "judge"] = "rule"  # whether code dropped it, or a model was asked
    first_run_id: str | None = None  # of the run that told it, which may have been pruned since


@dataclass(frozen=True, kw_only=True)
class Run:
    """One pass of one job through the pipeline. `scheduled_at` is the slot that it is for, if any."""

    id: str
    job_id: str
    status: Status = "running"
    scheduled_at: datetime | None = None
    triggered_by: Trigger | None = None
    attempt: int = 1
    retries: int = field(default=0, metadata=PRIVATE)  # how many of its attempts --retry has given
    started_at: datetime
    finished_at: datetime | None = None
    report: str | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()
    model: str | None = None
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None where the model's price is not known
    suppressed: tuple[Suppressed, ...] = ()
    deliveries: tuple[Delivery, ...] = ()
    owner: str = field(default="", metadata=PRIVATE)

    @property
    def is_by_hand(self) -> bool:
        return self.scheduled_at is None and self.triggered_by is None


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    name: str
    arguments: str  # JSON, as the model wrote it
    result: str


@dataclass(frozen=True, kw_only=True)
class Transcript:
    """What a run saw and did."""

    system_prompt: str | None = None
    prompt: str | None = None
    diff: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """A source as a monitor last saw it. Only `changes` knows what is inside `content`."""

    source: str  # a digest of the address or script that it was taken of
    digest: str  # several digests, joined by colons; see `SnapshotDigests`
    etag: str | None = None
    last_modified: str | None = None
    visit: str = field(default="", repr=False)  # what fetching keeps between checks, such as cookies
    standing: str = field(default="", repr=False)  # of its values and conditions; see `values.judging`
    content: bytes = field(default=b"", repr=False)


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
    receipts: tuple[TelegramReceipt, ...] = field(default=(), metadata=PRIVATE)  # of the attempt under way


@dataclass(frozen=True, kw_only=True)
class Preview:
    """What a run would send, and where. `notes` say what a real run would do instead."""

    job_id: str
    model: str | None = None
    system_prompt: str | None = None
    prompt: str | None = None
    tools: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Overview:
    """One home at a glance."""

    home: str
    daemon_running: bool
    jobs: int
    scheduled: int
    paused: int
    completed: int
    running: int
    failing: int
    next_run_at: datetime | None
    pending_messages: int
    model: str | None


def to_json(value: object) -> Any:
    """A record, or a collection of them, as plain JSON values. Times are ISO 8601 with an offset.

    The secrets in a job's settings are masked.
    """
    if value is None or isinstance(value, _PLAIN):
        return value
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return [to_json(each) for each in value]
    if isinstance(value, dict):
        return {key: to_json(each) for key, each in value.items()}
    if isinstance(value, JobSpec):
        from veille.redact import redact_spec  # its patterns are slow to compile

        shown = redact_spec(value)
        lists = {name: list(getattr(shown, name)) for name in _LISTS}
        return vars(shown) | lists | {"sources": [as_json(each) for each in shown.source_entries()]}
    record: Any = type(value)
    result: dict[str, Any] = {}
    for name, inline in _public_fields(record):
        if inline:
            result |= to_json(getattr(value, name))
        else:
            result[name] = to_json(getattr(value, name))
    return result


@cache
def _public_fields(record: Any) -> list[tuple[str, bool]]:
    return [(each.name, each.metadata == INLINE) for each in fields(record) if each.metadata != PRIVATE]


def bounded_limit(limit: int) -> int:
    """How many records a list may hold, of the number that was asked for."""
    if limit < 1:
        raise InvalidError(f"The limit is {limit}", "Give a positive number.")
    return min(limit, MAX_LIMIT)
