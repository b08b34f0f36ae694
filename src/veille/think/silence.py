"""`[SILENT]` on a line of its own drops the remarks beside it. Lists and other sections stay."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from veille.think.blocks import unfenced, without_code

_DECORATION = re.compile("[ \t\u00a0\u200b\ufeff*_`\"'.\\\\]")
# "## Tea", "**Tea**", "Tea:" or a rule.
_HEADING = re.compile(r"#{1,6} .*|(\*\*|__)[^*_]*[^*_.!?。]\1:?|[^.!?。]{1,60}[:：]|[-=*_]{3,}")
# A list item, a line that goes on with one, a table's row, or code.
_LISTED = re.compile(r"\s*+(?:[-*+–—] |[•・]|\(?\d{1,4}(?:[.)] |[、．）])|\||```)| {2}|\t")

_Kind = Literal["marker", "heading", "list", "prose", "blank"]


class _Piece(NamedTuple):
    kind: _Kind
    text: str


def is_silent(text: str) -> bool:
    """Whether a text that starts or ends with the marker says nothing else worth sending."""
    lines = unfenced(text.strip()).split("\n")
    return (_is_marker(lines[0]) or _is_marker(lines[-1])) and not without_silence(text.strip())


def without_silence(text: str) -> str:
    """What is left to send. A text without the marker is left as it is."""
    if _is_marker(unfenced(text)):
        return ""
    pieces = list(_pieces(text))
    markers = [number for number, piece in enumerate(pieces) if piece.kind == "marker"]
    if not markers:
        return text
    dropped: set[int] = set()
    for marker in markers:
        if marker not in dropped:
            dropped.update(_silenced(pieces, marker))
    kept = [piece for number, piece in enumerate(pieces) if number not in dropped]
    if all(piece.kind in ("heading", "blank") and "://" not in piece.text for piece in kept):
        return ""
    runs = groupby(enumerate(pieces), lambda each: each[0] in dropped)
    texts = ("\n".join(piece.text for _, piece in run).strip("\n") for is_gone, run in runs if not is_gone)
    return "\n\n".join(filter(None, texts))


def _silenced(pieces: Sequence[_Piece], marker: int) -> range:
    """The marker and the prose around it, with the heading of a section that is then empty."""
    start, end = marker, marker + 1
    while start and pieces[start - 1].kind not in ("list", "heading"):
        start -= 1
    while end < len(pieces) and pieces[end].kind not in ("list", "heading"):
        end += 1
    is_emptied = end == len(pieces) or pieces[end].kind == "heading"
    return range(start - 1 if start and pieces[start - 1].kind == "heading" and is_emptied else start, end)


def _pieces(text: str) -> Iterator[_Piece]:
    """Each paragraph, and each line that is no part of one. A paragraph with a list in it is a list."""
    lines = zip(text.split("\n"), without_code(text).split("\n"), strict=True)
    for kind, run in groupby(lines, lambda line: _kind(line[1])):
        written, blanked = zip(*run, strict=True)
        if kind == "prose":
            yield _Piece("list" if any(map(_LISTED.match, blanked)) else "prose", "\n".join(written))
        else:
            yield from (_Piece(kind, line) for line in written)


def _kind(line: str) -> _Kind:
    if not line.strip():
        return "blank"
    if _is_marker(line):
        return "marker"
    return "heading" if _HEADING.fullmatch(line.strip()) and not _LISTED.match(line) else "prose"


def _is_marker(line: str) -> bool:
    return _DECORATION.sub("", line.strip()).upper() == "[SILENT]"
