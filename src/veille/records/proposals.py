"""What an agent was not allowed to do by itself, and waits for the owner."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from veille.records import PRIVATE, new_id
from veille.util.language import phrase
from veille.util.text import spelled_out

ProposalKind = Literal["job", "memory", "fetch"]
Action = Literal["create", "edit", "pause", "resume", "remove", "allow"]

ALLOW_THIS = phrase("Allow this?")
MAX_OPEN = 20  # for one job or agent


@dataclass(frozen=True)
class Ask:
    """A proposal before it is stored. Two with the same kind and request are the same."""

    kind: ProposalKind
    text: str  # what a yes would do, in a sentence. It may quote outside text
    request: Mapping[str, Any] = field(hash=False)  # what is needed to do it, fit for JSON

    def stored(
        self, job_id: str, job_name: str, now: datetime, mask: Callable[[str], str]
    ) -> "StoredProposal":
        """The text passes `mask`, since it may quote an entry that holds a secret."""
        return StoredProposal(
            kind=self.kind,
            text=spelled_out(mask(self.text)),
            job_id=job_id,
            job_name=job_name,
            proposed_at=now,
            request=self.request,
        )


@dataclass(frozen=True, kw_only=True)
class StoredProposal:
    """A proposal that is decided on later, perhaps by another process. All its text is outside text."""

    id: str = field(default_factory=lambda: new_id(32))
    kind: ProposalKind
    action: Action = "allow"
    job_id: str  # the agent's name if it concerns no job yet. A new job gets its id when it is created
    job_name: str
    text: str
    question: str = ALLOW_THIS
    details: dict[str, str] = field(default_factory=dict, hash=False)  # a job as it would be
    warnings: tuple[str, ...] = ()
    proposed_at: datetime
    state: Literal["open", "applied", "declined", "failed"] = "open"
    outcome: str | None = None
    request: Mapping[str, Any] = field(hash=False, repr=False, metadata=PRIVATE)
    fingerprint: str = field(default="", metadata=PRIVATE)  # of the settings that were shown
    follow_up_id: str | None = field(default=None, metadata=PRIVATE)  # the conversation that it came up in
