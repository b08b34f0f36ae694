"""The state of one conversation with a model: what was said, and what it has spent and done."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from veille.records import ToolCall
from veille.records.usage import Usage

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelMessage


MAX_EXCHANGES = 40
MAX_CHARS = 100_000


@dataclass
class Meter:
    """Filled as the run goes, so it is also right after a failure or a timeout."""

    model: str | None = None
    model_calls: int = 0  # turns, answered or not; a retry counts only after a billed reply
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None once any answer had no known price
    tool_calls: list[ToolCall] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    may_have_side_effects: bool = False  # the shell, a file tool or an MCP tool was called
    has_unseen_results: bool = False  # the provider searched for the model, and kept what it found

    async def begin_call(self) -> None:
        """Count one turn. A meter with a budget refuses it here."""
        self.model_calls += 1

    async def charge(self, spent: Usage) -> None:
        """Add one answer."""
        self.input_tokens += spent.input_tokens
        self.output_tokens += spent.output_tokens
        known = self.cost_usd
        self.cost_usd = None if known is None or spent.cost_usd is None else known + spent.cost_usd


class History:
    """The latest exchanges. They are dropped whole, since providers refuse a tool result without its call.

    `opening` is a first message that is never dropped. `said` holds earlier messages with their answers.
    """

    def __init__(self, opening: str = "", said: Sequence[tuple[str, str]] = ()) -> None:
        self._exchanges: deque[Sequence[ModelMessage]] = deque(maxlen=MAX_EXCHANGES)
        self._opening = _exchange(opening, "I have read it.") if opening else []
        for message, answer in said[-MAX_EXCHANGES:]:
            self.add(_exchange(message, answer))

    def add(self, exchange: Sequence["ModelMessage"]) -> None:
        self._exchanges.append(exchange)
        while sum(map(_size, self._exchanges)) > MAX_CHARS:
            self._exchanges.popleft()

    def messages(self) -> list["ModelMessage"]:
        return [message for exchange in (self._opening, *self._exchanges) for message in exchange]


def _exchange(message: str, answer: str) -> list["ModelMessage"]:
    from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, UserPromptPart

    return [ModelRequest([UserPromptPart(message)]), ModelResponse([TextPart(answer)])]


def _size(exchange: Sequence["ModelMessage"]) -> int:
    parts = (part for message in exchange for part in message.parts)
    return sum(len(str(getattr(part, name, ""))) for part in parts for name in ("content", "args"))
