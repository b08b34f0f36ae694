"""What `doctor`, `service`, `backup`, `restore`, `db copy` and `apply` answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from veille.records import PRIVATE, MessageState


@dataclass(frozen=True, kw_only=True)
class Backup:
    path: str
    size: int  # in bytes
    files: int
    skipped: tuple[str, ...]  # what is neither a file nor a folder, such as a broken link


@dataclass(frozen=True, kw_only=True)
class Restored:
    home: str
    jobs: int
    former: str | None  # the folder that keeps what the home held, if it held anything


@dataclass(frozen=True, kw_only=True)
class Problem:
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


@dataclass(frozen=True, kw_only=True)
class Copied:
    target: str  # the server and the database, without the password
    jobs: int
    rows: Mapping[str, int]  # by table


@dataclass(frozen=True, kw_only=True)
class SettingChange:
    """One setting before and after, with its secrets masked."""

    setting: str
    old: Any
    new: Any


@dataclass(frozen=True, kw_only=True)
class Applied:
    """What became of one job."""

    action: Literal["created", "updated", "unchanged", "removed"]
    id: str
    name: str
    changes: tuple[SettingChange, ...] = ()  # of an updated job
    warnings: tuple[str, ...] = ()  # where the job does not do what the file seems to say
    notes: tuple[str, ...] = ()  # on what went to the trash, or came back from it
