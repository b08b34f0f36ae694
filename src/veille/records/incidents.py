"""An incident: one way in which one job is broken, however often it happens."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from veille.records import PRIVATE

IncidentState = Literal["open", "acknowledged", "resolved"]
# Runs fail; a target does not take messages; a source stays quiet past --expect-change; one cannot be
# checked; replies in Telegram cannot be read; every call of a tool fails; a followed job was removed;
# memory is full; a source is checked, but cannot show a change; urgent news cannot be told.
IncidentKind = Literal[
    "run", "delivery", "quiet", "source", "replies", "tool", "input", "memory", "blind", "urgent"
]


@dataclass(frozen=True, kw_only=True)
class Incident:
    id: str
    job_id: str
    kind: IncidentKind = "run"
    state: IncidentState = "open"
    count: int = 1
    first_seen_at: datetime
    last_seen_at: datetime
    error: str  # the latest wording
    alerted_at: datetime | None = None
    resolved_at: datetime | None = None
    run_id: str | None = None  # in which it last showed, while that is kept
    target: str | None = field(default=None, metadata=PRIVATE)  # or the tool's name, or the memory's
    stage: str | None = field(default=None, metadata=PRIVATE)  # at which its latest run failed
    room_needed: int | None = field(default=None, metadata=PRIVATE)  # in a memory that is full
    signature: str = field(default="", metadata=PRIVATE)
    outage: str | None = field(default=None, metadata=PRIVATE)  # the host or the model that is down
    is_covered: bool = field(default=False, metadata=PRIVATE)  # another's alert of that stood for its own


@dataclass(frozen=True)
class Outage:
    """That one target was told of a host or a model that is down."""

    name: str
    target: str
    incident_id: str  # whose alert that was
    told_at: datetime
    is_down: bool = True  # until it works for any job
    is_shared: bool = False  # the alert stood for more than one
    end_told_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Obstacle:
    """What would block a job at its next run."""

    job_id: str
    job_name: str
    error: str
