"""Which words of a text changed, in any script. The digest and the page both mark them."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

import regex

MAX_WORDS = 2_000  # matching is quadratic, so a longer difference is one stretch

# These scripts put no spaces between words, so each sign counts as one, with its vowel marks.
_UNSPACED = r"\p{Thai}\p{Lao}\p{Myanmar}\p{Khmer}\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}，：；！？（）"
_WORD = regex.compile(rf"\s+|[{_UNSPACED}]\p{{M}}*|[^\s{_UNSPACED}]+")


class Stretch(NamedTuple):
    """The places of some words on either side."""

    is_same: bool
    old: range
    new: range


def split(text: str) -> list[str]:
    """The words and the spaces between them, which join to the same text."""
    return _WORD.findall(text)


def stretches(old: Sequence[str], new: Sequence[str]) -> Iterator[Stretch]:
    """The stretches of words that stayed and of those that did not, in their order."""
    head = _same_start(old, new)
    tail = _same_start(old[head:][::-1], new[head:][::-1])
    was, now = range(head, len(old) - tail), range(head, len(new) - tail)
    if head:
        yield Stretch(True, range(head), range(head))
    if max(len(was), len(now)) > MAX_WORDS:
        yield Stretch(False, was, now)
    else:
        matcher = SequenceMatcher(None, old[head : was.stop], new[head : now.stop])
        for kind, i1, i2, j1, j2 in matcher.get_opcodes():
            yield Stretch(kind == "equal", was[i1:i2], now[j1:j2])
    if tail:
        yield Stretch(True, range(was.stop, len(old)), range(now.stop, len(new)))


def _same_start(old: Sequence[str], new: Sequence[str]) -> int:
    return len(list(takewhile(bool, map(str.__eq__, old, new))))
