"""Decide, from all that a model wrote in one conversation, what its reader gets. No I/O."""

from collections.abc import Collection, Sequence

from veille.errors import OutsideError
from veille.think.blocks import blocks_in, unfenced
from veille.think.reasoning import PADDING, answer_in
from veille.think.silence import without_silence
from veille.think.text_calls import call_in
from veille.think.tools.kinds import only_stores
from veille.util.language import phrase
from veille.util.text import clean, is_json_document


class Reply:
    """With `in_block`, the reply is the last block with text in it. Without a block it is the last text.

    A text beside calls that only store may be the reply too: models write one, save a note, and end with
    "Saved." Only the model can tell which is which, so it is asked, and in doubt all are sent.
    """

    def __init__(self, tools: Collection[str], *, in_block: bool) -> None:
        self._tools, self._in_block = tools, in_block
        self._block = ""
        self._has_empty_block = False
        self._texts: list[str] = []  # those that may be the reply
        self._wrote_beside_calls = False
        self._has_reasoned = False
        self.ends_with_text_call = False

    def add(self, text: str, calls: Sequence[str], *, asides: str = "", reasoned: bool = False) -> None:
        """Take one turn: its text, and the tools that it calls. Of its `asides` only a block counts."""
        answer = answer_in(text)
        self._has_reasoned = reasoned or bool(clean(text).strip(PADDING) and not answer)
        blocks = [*self._blocks(answer_in(asides)), *self._blocks(answer)]
        reports = [without_silence(each) for each in blocks if not self._is_call(each)]
        self._block = next(filter(None, reversed(reports)), self._block)
        call = None if any(reports) else call_in(answer, self._tools)
        self.ends_with_text_call = not calls and (bool(call) or len(reports) < len(blocks))
        if call:
            answer, calls = call.before, [*calls, *call.tools] or ["unknown"]
        if not all(map(only_stores, calls)):
            self._has_empty_block = False  # it has yet to read the results
        elif blocks:
            self._has_empty_block = bool(reports)
        elif answer.lower() not in ("", "<report>", "</report>"):
            self._texts.append(answer)
            self._wrote_beside_calls |= bool(calls)

    @property
    def has_report(self) -> bool:
        """Whether a block with text in it has come."""
        return bool(self._block)

    @property
    def is_in_doubt(self) -> bool:
        """Whether the model should be asked for the block."""
        has_block = self._block or self._has_empty_block
        return self._in_block and self._wrote_beside_calls and not has_block and bool(self._told())

    @property
    def has_answer(self) -> bool:
        return bool(self._block or self._has_empty_block or self._texts)

    def text(self) -> str | None:
        """None if the model has nothing to say. It is an `OutsideError` if it gave no answer at all."""
        if self._block or self._has_empty_block:
            return self._block or None
        if self._texts:
            told = self._told()
            return next(filter(is_json, reversed(told)), "\n\n".join(told)) or None
        if self._has_reasoned:
            raise OutsideError(
                phrase("The model gave only reasoning and no answer"),
                phrase("Lower --reasoning-effort or use another model."),
            )
        raise OutsideError(
            phrase("The model's reply was empty"),
            phrase("If it happens again, use another model."),
            transient=True,
        )

    def _blocks(self, answer: str) -> list[str]:
        if not self._in_block:
            return []
        inside = unfenced(answer)  # some models put all that has tags in a fence
        is_fenced = inside[:8].lower() == "<report>" and not self._block
        blocks = blocks_in(inside if is_fenced else answer)
        closed = [each for each in blocks if each.is_closed]
        meant = closed if any(each.text.strip(PADDING) for each in closed) else blocks
        return [each.text.strip(PADDING) for each in meant if each.is_closed or each.text.strip(PADDING)]

    def _is_call(self, text: str) -> bool:
        return bool((call := call_in(text, self._tools)) and not call.before)

    def _told(self) -> list[str]:
        """The texts, less their silence, and less each one that another repeats line for line."""
        texts = list(dict.fromkeys(filter(None, map(without_silence, self._texts))))
        return [
            text
            for text in texts
            if not any(text != each and f"\n{text}\n" in f"\n{each}\n" for each in texts)
        ]


def is_json(text: str) -> bool:
    return is_json_document(unfenced(text))
