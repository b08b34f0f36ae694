"""The ledger as a model is shown it."""

import re
from collections.abc import Iterable

from veille.util.text import lines_that_fit, shorten

MAX_ITEMS = 40
MAX_CHARACTERS = 2_000
ITEM_CHARACTERS = 100

_LINK_TARGET = re.compile(r"(?<=\])\(https?://[^\s)]*\)|\*\*")


def compact(texts: Iterable[str]) -> str:
    """One line for each item, in the order given, for as many as fit."""
    lines = (f"- {shorten(_LINK_TARGET.sub('', text[:1000]), ITEM_CHARACTERS)}" for text in texts)
    return "\n".join(lines_that_fit(dict.fromkeys(lines), MAX_CHARACTERS))
