"""What a chat is made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from veille.records import PRIVATE, Job, ToolCall
from veille.records.proposals import Action, StoredProposal

MAX_MESSAGE = 20_000  # characters
PAGE = "page"  # the place of a conversation that is not held in Telegram
CHAT = "chat"  # stands where a job's id would, in usage and in the journal of memory


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """A change to a job that the model asks for. `job` is what would be stored, or removed."""

    action: Action
    job: Job
    before: Job | None
    next_runs: tuple[datetime, ...] = ()
    warnings: tuple[str, ...] = ()
    applied: bool = False
    request: Mapping[str, Any] = field(default_factory=dict, hash=False, repr=False, metadata=PRIVATE)


@dataclass(frozen=True, kw_only=True)
class Turn:
    """One message and its answer. A turn with an `error` saved no memory, but what was applied stands."""

    message: str
    reply: str | None = None
    error: str | None = None
    proposals: tuple[Proposal, ...] = ()
    waiting: tuple[StoredProposal, ...] = ()  # what it would remember, once it has read outside text
    remembered: tuple[str, ...] = ()  # the entries of memory that it wrote
    forgotten: tuple[str, ...] = ()  # and those that it replaced or removed
    tool_calls: tuple[ToolCall, ...] = ()
    warnings: tuple[str, ...] = ()
    model: str | None = None
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0


@dataclass(frozen=True, kw_only=True)
class FollowUp:
    """One exchange of a stored conversation about a run."""

    id: str
    run_id: str
    place: str = field(metadata=PRIVATE)  # the page, and each chat in Telegram, has its own conversation
    asked_at: datetime
    message: str
    reply: str | None = None
    error: str | None = None
    waiting: bool = False  # the model is still answering
    notes: tuple[str, ...] = ()  # what happened to memory, and any warnings
    proposals: tuple[StoredProposal, ...] = ()
