"""Cut the difference that a run saw into lines, and find the words that changed in each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

MAX_WORDS = 400  # matching is quadratic, so a longer line is marked as a whole
MIN_LIKENESS = 0.4

Kind = Literal["added", "removed", "place", "context"]
_SIGNS: dict[str, Kind] = {"+ ": "added", "- ": "removed", "@@": "place"}
_HAS_EDITS = ' changed. "+" marks an added line'


@dataclass(frozen=True)
class Line:
    kind: Kind
    pieces: Sequence[tuple[str, bool]]  # text, and whether it is what changed


def lines(diff: str) -> list[Line]:
    """The first line explains the signs to a model, and is left out."""
    opening, _, body = diff.partition("\n")
    if _HAS_EDITS not in opening:
        # The source as it stands: a dash that starts one of its lines is no removal.
        return [_line(text, {"@@": "place"}) for text in diff.split("\n") if text]
    found = [_line(text, _SIGNS) for text in body.split("\n") if text]
    for at in range(len(found) - 1):
        if (found[at].kind, found[at + 1].kind) == ("removed", "added"):
            found[at : at + 2] = _compared(found[at], found[at + 1])
    return found


def _line(text: str, signs: dict[str, Kind]) -> Line:
    kind = signs.get(text[:2], "context")
    return Line(kind, [(text.removeprefix("  ") if kind == "context" else text[2:].removeprefix(" "), False)])


def _compared(old: Line, new: Line) -> tuple[Line, Line]:
    was, now = (re.findall(r"\s*\S+", line.pieces[0][0]) for line in (old, new))
    if max(len(was), len(now)) > MAX_WORDS:
        return old, new
    matcher = SequenceMatcher(None, was, now)
    if matcher.ratio() < MIN_LIKENESS:
        return old, new
    steps = matcher.get_opcodes()
    return (
        Line("removed", [piece for step, i, j, _, _ in steps for piece in _pieces(was[i:j], step)]),
        Line("added", [piece for step, _, _, i, j in steps for piece in _pieces(now[i:j], step)]),
    )


def _pieces(words: Sequence[str], step: str) -> list[tuple[str, bool]]:
    text = "".join(words)
    bare = text.lstrip()
    return [(text.removesuffix(bare), False), (bare, step != "equal")] if text else []
