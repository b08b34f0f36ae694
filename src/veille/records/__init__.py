"""The records that the store keeps and the API returns."""

import os
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from veille.errors import InvalidError
from veille.jobs.spec import OPTIONS, JobSpec

if TYPE_CHECKING:
    from veille.records.inspection import Preview as Preview
    from veille.records.messages import Message as Message
    from veille.records.messages import TelegramReceipt as TelegramReceipt
    from veille.records.overview import Overview as Overview
    from veille.records.runs import Delivery as Delivery
    from veille.records.runs import Run as Run
    from veille.records.runs import Suppressed as Suppressed
    from veille.records.runs import ToolCall as ToolCall
    from veille.records.runs import Transcript as Transcript
    from veille.records.sources import Snapshot as Snapshot
else:
    # These load on first use: a dataclass is slow to build, and a command needs few of them.
    _MODULES = {
        "Preview": "inspection",
        "Message": "messages",
        "TelegramReceipt": "messages",
        "Overview": "overview",
        "Delivery": "runs",
        "Run": "runs",
        "Suppressed": "runs",
        "ToolCall": "runs",
        "Transcript": "runs",
        "Snapshot": "sources",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'veille.records' has no attribute {name!r}")
        return getattr(import_module(f"veille.records.{_MODULES[name]}"), name)


JobState = Literal["scheduled", "paused", "completed"]
Status = Literal["running", "reported", "silent", "unchanged", "blocked", "failed", "interrupted", "missed"]
SUCCESSES = ("reported", "silent", "unchanged")
FAILURES = ("failed", "blocked", "interrupted")
MAX_LIMIT = 1_000_000  # records in one list
Trigger = Literal["retry", "hook", "after", "urgent"]
MessageKind = Literal["report", "alert", "recovery", "answer"]
MessageState = Literal["pending", "sent", "failed", "dropped"]  # dropped: discarded, or out of date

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
    # What the edit that returned this record did besides what was asked. `jobs.warnings` tells of it.
    edit_warnings: tuple[str, ...] = field(default=(), compare=False, repr=False, metadata=PRIVATE)

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def next_slot_at(self) -> datetime | None:
        """When its schedule next runs it."""
        return self.slot if self.request else self.next_run_at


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
        from veille.masking.redact import redact_spec  # its patterns are slow to compile

        shown = redact_spec(value)
        lists = {name: list(getattr(shown, name)) for name in _LISTS}
        return vars(shown) | lists | {"sources": [each.as_json() for each in shown.sources]}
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
