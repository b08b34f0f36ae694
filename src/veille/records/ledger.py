"""The ledger's records: what a job has reported, item by item."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple


@dataclass(frozen=True, kw_only=True)
class Reported:
    """An item that the reader has been sent."""

    id: int
    text: str
    first_reported_at: datetime
    last_reported_at: datetime  # later than the first, for a state that came back
    run_id: str | None  # of the run that first sent it, which may have been pruned since


class Trace(NamedTuple):
    """Enough of an item to compare it with hundreds of others unread. Terms are joined by spaces."""

    terms: str
    topic: str  # whose state it gives
    head: str  # the part of the topic that comes before the state
    state: str
    health: str
    is_event: bool


class Entry(NamedTuple):
    """An item in the ledger. A job's reports are numbered, since two may carry the same time."""

    id: int
    text: str
    scope: tuple[str, ...]
    links: tuple[str, ...]
    trace: Trace
    first_reported_at: datetime
    sent: int  # the last report that sent it
    seen: int  # the last report that held it, sent or not
    times: int  # how often it was sent


@dataclass(frozen=True, kw_only=True)
class Draft:
    """An item that is about to enter the ledger."""

    text: str
    scope: tuple[str, ...]
    links: tuple[str, ...]
    trace: Trace
    times: int
    keys: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Changes:
    """What one report does to the ledger. Numbers are the ids of entries."""

    added: tuple[Draft, ...] = ()
    sent: tuple[int, ...] = ()
    seen: tuple[int, ...] = ()
    linked: tuple[tuple[int, tuple[str, ...]], ...] = ()  # restated with a link, having had none
