"""Read a model's last message as a report, as silence, or as no answer at all."""

import re

from veille.errors import OutsideError
from veille.util.text import clean

_OPEN = re.compile(r"\s*<(think|thinking)>", re.IGNORECASE)
# A tag in backticks is being talked about, not used.
_LONE_CLOSE = re.compile(r"(?<!`)</think(?:ing)?>", re.IGNORECASE)
_PADDING = " \t\u00a0\u200b\ufeff"
_DECORATION = _PADDING + "*_`\"'.\\"
_FENCE = re.compile(r"```\w*|~~~\w*")


def read_reply(text: str, *, reasoned: bool = False) -> str | None:
    """The report, or None for silence. `reasoned` says that the model sent reasoning in its own field."""
    if answer := answer_in(text):
        return None if is_silent(answer) else answer
    if reasoned or clean(text).strip(_PADDING + "\n").strip():
        raise OutsideError(
            "The model gave only reasoning and no answer", "Lower --reasoning-effort or use another model."
        )
    raise OutsideError(
        "The model's reply was empty", "If it happens again, use another model.", transient=True
    )


def answer_in(text: str) -> str:
    """The text without its reasoning and padding."""
    return _after_reasoning(clean(text).strip(_PADDING + "\n")).strip()


def _after_reasoning(text: str) -> str:
    start = 0
    while opened := _OPEN.match(text, start):
        closed = re.compile(f"</{opened[1]}>", re.IGNORECASE).search(text, opened.end())
        if closed is None:
            return ""
        start = closed.end()
    # Some chat templates put the opening tag in the prompt, so only the closing one comes back.
    closed = None if start else _LONE_CLOSE.search(text)
    if closed and "<think" not in text[: closed.start()].lower():
        start = closed.end()
    return text[start:]


def is_silent(answer: str) -> bool:
    lines = [line for each in answer.split("\n") if (line := each.strip()) and not _FENCE.fullmatch(line)]
    return any(_is_marker(line) for line in lines[:1] + lines[-1:])


def _is_marker(line: str) -> bool:
    return "".join(character for character in line if character not in _DECORATION).upper() == "[SILENT]"
