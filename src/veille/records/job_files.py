"""What applying a job file did, or would do."""

from dataclasses import dataclass
from typing import Any, Literal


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
