"""What `doctor` finds, and how the service stands."""

from dataclasses import dataclass, field
from datetime import datetime

from veille.records import PRIVATE, MessageState


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that is wrong. `job_id` is None where it concerns the whole home."""

    job_id: str | None = None
    problem: str
    fix: str
    job_name: str | None = field(default=None, metadata=PRIVATE)


@dataclass(frozen=True, kw_only=True)
class Backlog:
    """One job's messages that one target has not taken."""

    job_id: str
    job_name: str
    target: str
    state: MessageState
    count: int
    since: datetime
    error: str | None


@dataclass(frozen=True, kw_only=True)
class ServiceStatus:
    name: str
    manager: str  # "systemd" or "launchd"
    path: str
    installed: bool
    active: bool | None  # None where the manager cannot be asked
    daemon_running: bool  # any daemon on this home, the service's or not
    warnings: tuple[str, ...] = ()
    next_steps: tuple[str, ...] = ()  # commands left for the user to run
