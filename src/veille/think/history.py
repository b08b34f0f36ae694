"""What a model is shown of a conversation so far."""

from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelMessage

MAX_EXCHANGES = 40
MAX_CHARS = 100_000


class History:
    """The latest exchanges. They are dropped whole, since providers refuse a tool result without its call."""

    def __init__(self) -> None:
        self._exchanges: deque[Sequence[ModelMessage]] = deque(maxlen=MAX_EXCHANGES)

    def add(self, exchange: Sequence["ModelMessage"]) -> None:
        self._exchanges.append(exchange)
        while sum(map(_size, self._exchanges)) > MAX_CHARS:
            self._exchanges.popleft()

    def messages(self) -> list["ModelMessage"]:
        return [message for exchange in self._exchanges for message in exchange]


def _size(exchange: Sequence["ModelMessage"]) -> int:
    parts = (part for message in exchange for part in message.parts)
    return sum(len(str(getattr(part, name, ""))) for part in parts for name in ("content", "args"))
