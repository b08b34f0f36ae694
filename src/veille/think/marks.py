"""The marks by which a model cites findings, such as [^3]. They mean something only within one run."""

import re
from collections.abc import Callable
from functools import wraps

# Models also write [^3, ^17], [^3-5], [^3^], \[^3\], and the [^n] of their instructions. [^0-9] is a pattern.
_NUMBERS = r"\^ ?(?:n|(?!0-)\d{1,6}(?: ?[,;–-] ?\^?\d{1,6})*+)\^?"
MARK = rf"(?:[\[【]{_NUMBERS}[\]】]|\\\[{_NUMBERS}\\\])"
MARKS = re.compile(rf"{MARK}(?:[ ,]{{0,2}}{MARK})*+")
_WITH_ITS_SPACE = re.compile(rf" ?{MARKS.pattern}")
MAX_RANGE = 50


def marks_in(text: str) -> list[int]:
    ranges = re.findall(r"(\d+)(?: ?[–-] ?\^?(\d+))?", "|".join(MARKS.findall(text)))
    return [
        mark
        for first, last in ranges
        for mark in range(int(first), min(int(last or first), int(first) + MAX_RANGE) + 1)
    ]


def without_marks(text: str) -> str:
    """Outside text may have footnotes of its own, which must not pass for the marks of findings."""
    return MARKS.sub(lambda marks: marks[0].replace("^", "") if marks_in(marks[0]) else marks[0], text)


def storing_no_marks(tool: Callable[..., object]) -> Callable[..., object]:
    """For a tool whose texts outlive the run. In a later one, a mark would name another finding."""

    @wraps(tool)
    def call(**texts: object) -> object:
        return tool(**{k: _WITH_ITS_SPACE.sub("", v) if isinstance(v, str) else v for k, v in texts.items()})

    return call
