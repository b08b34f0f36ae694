"""What `veille status` shows."""

from dataclasses import dataclass
from datetime import datetime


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
