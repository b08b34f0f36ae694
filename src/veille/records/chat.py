"""What a chat is made of."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from veille.records import Job, ToolCall

Action = Literal["create", "edit", "pause", "resume", "remove"]


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """A change to a job that the model asks for. `job` is what would be stored, or removed."""

    action: Action
    job: Job
    before: Job | None
    next_runs: tuple[datetime, ...] = ()
    warnings: tuple[str, ...] = ()
    applied: bool = False


@dataclass(frozen=True, kw_only=True)
class Turn:
    """One message and its answer. A turn with an `error` saved no memory, but what was applied stands."""

    message: str
    reply: str | None = None
    error: str | None = None
    proposals: tuple[Proposal, ...] = ()
    remembered: tuple[str, ...] = ()  # the entries of memory that it wrote
    forgotten: tuple[str, ...] = ()  # and those that it replaced or removed
    tool_calls: tuple[ToolCall, ...] = ()
    warnings: tuple[str, ...] = ()
    model: str | None = None
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0
