"""A job's inbound webhook, and what becomes of an event that is sent to it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

MAX_EVENT_BYTES = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Hook:
    """What a sender needs to know."""

    path: str
    url: str
    secret: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class HookState:
    """A hook as it is stored."""

    secret: str = field(repr=False)
    minute_began_at: datetime | None = None
    minute_events: int = 0


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """Only a `stored` event starts a run. `skipped` is one that --match or --skip holds back."""

    status: Literal["stored", "duplicate", "skipped", "ping"]
    finding_id: str | None = None
