"""What was refused to an agent, and waits for the owner."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

ProposalKind = Literal["job", "memory", "fetch"]


@dataclass(frozen=True)
class Ask:
    """A proposal before it is stored. Two with the same kind and request are the same."""

    kind: ProposalKind
    text: str  # what a yes would do, in a sentence. It may quote outside text
    request: Mapping[str, Any] = field(hash=False)  # what is needed to do it, fit for JSON
