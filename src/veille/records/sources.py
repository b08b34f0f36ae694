"""Where a source stands, as the store keeps it and as the API shows it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from veille.records import Snapshot


@dataclass(frozen=True)
class BlindSpot:
    """Why a source cannot show a change, or what it was. It waits for a run, like a finding."""

    warning: str
    is_first: bool  # it was so at the first check, so the source may never have worked


@dataclass(frozen=True, kw_only=True)
class SourceState:
    """What the last checks of a source left. The default is a source that was never checked."""

    snapshot: Snapshot | None = None  # without its content
    version: int = 0  # a check commits only if this is still what it began with
    checked_at: datetime | None = None
    error: str | None = None
    failures: int = 0  # in a row
    not_before: datetime | None = None  # the wait that its server asked for
    carries_edits: bool = False
    blind_spot: BlindSpot | None = None


@dataclass(frozen=True, kw_only=True)
class SourceStatus:
    """One source of a job, fit for display. `error` is that of its last check."""

    name: str
    url: str | None
    script: str | None = None
    options: dict[str, Any] = field(default_factory=dict)  # those that it has for itself
    last_checked_at: datetime | None = None
    error: str | None = None
