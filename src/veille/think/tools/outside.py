"""Hand outside text to the model. Every tool does so here, which masks, limits and fences the text."""

from collections.abc import Callable
from dataclasses import dataclass

from veille.errors import InvalidError
from veille.think.prompt import fence
from veille.think.tools.kinds import Result
from veille.util.language import phrase, phrase_plural, reworded
from veille.util.text import counted, shorten

MAX_RESULT_CHARS = 16_000
MAX_FAILURE_CHARS = 600


@dataclass(frozen=True)
class OutsideTextGuard:
    """Prepares a tool's result for the model, and calls `on_text` to note that outside text was read."""

    mask: Callable[[str], str]  # call it before any cut, which could leave half a secret
    on_text: Callable[[], None]

    def show(self, text: str) -> str:
        """The start of a text that cannot be asked for again."""
        text = self.mask(text)
        cut = len(text) - MAX_RESULT_CHARS
        note = f"\n{counted(cut, 'more character')} left out." if cut > 0 else ""
        return self._hand_over(text[:MAX_RESULT_CHARS]) + note

    def show_part(self, text: str, part: int) -> Result:
        """One part of a long text, counting from 1."""
        parts = split(self.mask(text))
        if not 1 <= part <= len(parts):
            raise InvalidError(
                phrase("There is no part {part}", part=part),
                phrase_plural("It has {count:,} part.", "It has {count:,} parts.", len(parts)),
            )
        more = f" Pass part={part + 1} for the next." if part < len(parts) else ""
        note = f"\nPart {part} of {len(parts)}.{more}" if len(parts) > 1 else ""
        result = Result(self._hand_over(parts[part - 1]) + note)
        result.has_more = part < len(parts)
        return result

    def show_failure(self, error: str) -> Result:
        """An error that may quote outside text."""
        result = Result(f"Error:\n{self.show(error)}")
        result.failure = reworded(lambda text: shorten(self.mask(text), MAX_FAILURE_CHARS), error) or phrase(
            "It gave no reason."
        )
        return result

    def _hand_over(self, text: str) -> str:
        self.on_text()
        return fence(text)


def split(text: str) -> list[str]:
    """Cut a text into parts that fit one result, at the end of a line where one is near."""
    parts, start = [], 0
    while (limit := start + MAX_RESULT_CHARS) < len(text):
        end = text.rfind("\n", start + MAX_RESULT_CHARS // 2, limit) + 1 or limit
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]
