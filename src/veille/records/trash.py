"""A removed job or source, which can still be put back."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from veille.records import PRIVATE

TRASH_DAYS = 30


@dataclass(frozen=True, kw_only=True)
class Trashed:
    id: str  # for a job, its own
    kind: Literal["job", "source"]
    name: str  # with its secrets masked
    job_id: str
    job_name: str = ""
    removed_at: datetime
    warnings: tuple[str, ...] = ()  # from the restoring that returned this record
    source_key: str | None = field(default=None, metadata=PRIVATE)
    # Of a job: the `readers` that were unlinked. Of a source: its `entry`, its `position`, the options that
    # it `inherited`, and the ids of the sources that had its address `beside` it.
    details: dict[str, Any] = field(default_factory=dict, hash=False, repr=False, metadata=PRIVATE)

    @property
    def note(self) -> str:
        """What whoever removes it is told."""
        return (
            f"The {self.kind} {self.name!r} goes to the trash for {TRASH_DAYS} days."
            f" `veille trash restore {self.id}` puts it back."
        )
