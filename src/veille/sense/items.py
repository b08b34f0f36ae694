"""The item: the unit in which sources are read, compared and shown."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from veille.errors import OutsideError

MAX_ITEM_CHARS = 2_000
MAX_ITEMS = 500_000

# Where to cut a long item, best first. Cuts follow the content, so one edit does not move all later ones.
_SEAMS = (
    re.compile(r"(?<=[.!?] )|(?<=。)|(?<=[}\]],)|(?<=>)(?=<[^/])"),
    re.compile(r"(?<=[,;])"),
    re.compile(r"(?<= )"),
)


class Item(NamedTuple):
    """A block, a table row or a line. Only `text` is compared; `section` is the heading above it."""

    text: str
    section: str = ""


def bounded(items: Iterable[Item]) -> list[Item]:
    """Cut long items, such as minified JSON, into pieces that fit any budget, and refuse too many."""
    pieces: list[Item] = []
    for item in items:
        if len(item.text) <= MAX_ITEM_CHARS:
            pieces.append(item)
        else:
            pieces += (Item(piece, item.section) for piece in _cut(item.text))
        if len(pieces) > MAX_ITEMS:
            raise OutsideError(f"The source is over the limit of {MAX_ITEMS:,} lines", "Watch a part of it.")
    return pieces


def _cut(text: str, level: int = 0) -> Iterator[str]:
    if len(text) <= MAX_ITEM_CHARS:
        yield text
    elif level == len(_SEAMS):
        yield from (text[at : at + MAX_ITEM_CHARS] for at in range(0, len(text), MAX_ITEM_CHARS))
    else:
        for piece in filter(None, _SEAMS[level].split(text, MAX_ITEMS)):
            yield from _cut(piece, level + 1)
