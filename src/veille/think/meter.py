"""What a run has spent and done so far."""

from dataclasses import dataclass, field

from veille.records import ToolCall


@dataclass
class Meter:
    """Filled as the run goes, so it is also right after a failure or a timeout."""

    model: str | None = None
    model_calls: int = 0  # turns, answered or not; the retries of one turn are not counted
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None once any answer had no known price
    tool_calls: list[ToolCall] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    async def begin_call(self) -> None:
        """Count one turn. A meter with a budget refuses it here."""
        self.model_calls += 1

    async def charge(self, input_tokens: int, output_tokens: int, cost_usd: float | None) -> None:
        """Add one answer."""
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens
        self.cost_usd = None if cost_usd is None or self.cost_usd is None else self.cost_usd + cost_usd
