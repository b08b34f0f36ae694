"""The ledger as a model is shown it."""

import re
from collections.abc import Iterable

from veille.util.text import shorten

MAX_ITEMS = 40
MAX_CHARACTERS = 2_000
ITEM_CHARACTERS = 100

_LINK_TARGET = re.compile(r"(?<=\])\(https?://[^\s)]*\)|\*\*")


def compact(texts: Iterable[str]) -> str:
    """One line for each item, in the order given, for as many as fit."""
    lines: list[str] = []
    room = MAX_CHARACTERS
    for line in dict.fromkeys(
        f"- {shorten(_LINK_TARGET.sub('', text[:1000]), ITEM_CHARACTERS)}" for text in texts
    ):
        room -= len(line) + 1
        if room < 0:
            break
        lines.append(line)
    return "\n".join(lines)
