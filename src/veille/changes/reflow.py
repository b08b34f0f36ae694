"""Recognise text that only flows differently, as a PDF's does with other margins.

The reader can only guess which line breaks were meant. Where it guessed differently for two exports, a
stretch of items differs although its words do not.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz.distance import Levenshtein

from veille.changes.normalise import ComparableSource, NormalizedItem
from veille.readers.items import Item

MAX_ALIGNED_ITEMS = 50_000  # aligning takes time that grows with the square of their number

# A space between two figures, and a hyphen beside one, have a meaning.
_LAYOUT = re.compile(r"(?<=[^\W\d])- ?(?=[^\W\d])|(?<!\d) | (?!\d)")


def cut_like(old: ComparableSource, new: ComparableSource) -> ComparableSource:
    """`old`, with the items of `new` wherever a stretch of the two has the same words."""
    if _words(old.normalized) == _words(new.normalized):
        return new
    if max(len(old.items), len(new.items)) > MAX_ALIGNED_ITEMS:
        return old
    items: list[Item] = []
    normalized: list[NormalizedItem] = []
    old_at = new_at = 0
    old_texts, new_texts = ([each.text for each in side.normalized] for side in (old, new))
    for block in Levenshtein.opcodes(old_texts, new_texts).as_matching_blocks():
        before, after = slice(old_at, block.a), slice(new_at, block.b)
        is_same = _words(old.normalized[before]) == _words(new.normalized[after])
        side, stretch = (new, after) if is_same else (old, before)
        matched = slice(block.a, block.a + block.size)
        items += (*side.items[stretch], *old.items[matched])
        normalized += (*side.normalized[stretch], *old.normalized[matched])
        old_at, new_at = block.a + block.size, block.b + block.size
    return replace(old, items=items, normalized=normalized)


def _words(items: Sequence[NormalizedItem]) -> str:
    return _LAYOUT.sub("", " ".join(f"{item.text} {item.link}".strip() for item in items))
