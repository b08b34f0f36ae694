"""Choose the part of a text that shows why a search found it."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from veille.util.text import fold
from veille.util.words import LETTER, Phrase, Term, is_pair

Span = tuple[int, int]

_ADDRESS = r"https?://(?:[^\s<>()\[\]\u3000-\u303f\uff01-\uff20]|\([^\s()]{0,200}\))+"
_MARKDOWN_LINK = re.compile(rf"!?\[([^\[\]\n]{{1,500}})\]\({_ADDRESS}\)")
_MARKDOWN_SIGNS = re.compile(r"(?m)^ {0,8}(?:#{1,6}|[-*+>]) +|\*\*|`")
_RULE = re.compile(r"(?m)^(?=.*---)[-|: ]+$")
_CELL_BORDER = re.compile(r"(?<![^\s…])\||\|(?![^\s…])")
_DETAILS = {"←": "was: ", "§": "under: "}  # the signs that the store puts before a finding's details
_DETAIL_SIGN = re.compile(r"(?m)(?:^|(?<=…)|(?<=… ))([←§]) ")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")


class Matcher:
    """Finds a search's terms in text as it was written."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self._patterns = [re.compile("|".join(map(_pattern, term))) for term in terms]

    def passage(self, text: str, width: int) -> str:
        """A short text whole. Of a long one, the lines that add a term, the one with most terms first."""
        if len(text) <= width:
            return text
        lines = text.split("\n")
        holds = [self._terms_in(line) for line in fold(text).split("\n")]
        missing, chosen = set(range(len(self._patterns))), []
        while missing:
            best = max(range(len(lines)), key=lambda index: len(holds[index] & missing))
            if not holds[best] & missing:
                break
            chosen.append(best)
            missing -= holds[best]
        if not chosen:
            return text
        start, end = "…" if min(chosen) else "", "…" if max(chosen) < len(lines) - 1 else ""
        return start + " … ".join(lines[index] for index in sorted(chosen)) + end

    def cut(self, text: str, width: int) -> str:
        """At most `width` characters, from a little before the first match."""
        if len(text) <= width:
            return text
        first = min(self.spans(text), default=(0, 0))[0]
        start = max(0, min(first - width // 4, len(text) - width + 1))
        if start:
            start = text.find(" ", start, first) + 1 or start
        rest = f"…{text[start:]}" if start else text
        return rest if len(rest) <= width else f"{rest[: width - 1].rstrip()}…"

    def spans(self, text: str) -> list[Span]:
        """Where the terms are, in order and without overlap."""
        pieces = None if text.isascii() else [fold(character) for character in text]
        folded = "".join(pieces) if pieces else text.lower()
        ends: Sequence[int] = list(accumulate(map(len, pieces))) if pieces else range(1, len(text) + 1)
        spans: list[Span] = []
        for begin, end in sorted(found.span() for each in self._patterns for found in each.finditer(folded)):
            start, stop = bisect_right(ends, begin), bisect_left(ends, end) + 1
            if spans and start <= spans[-1][1]:
                start, stop = spans[-1][0], max(stop, spans.pop()[1])
            spans.append((start, stop))
        return spans

    def holds_all(self, text: str) -> bool:
        return len(self._terms_in(fold(text))) == len(self._patterns)

    def _terms_in(self, folded: str) -> set[int]:
        return {index for index, pattern in enumerate(self._patterns) if pattern.search(folded)}


def first_link(text: str) -> str | None:
    found = re.search(_ADDRESS, text)
    return found[0].rstrip(".,;:!?*'\"…") if found else None


def as_one_line(text: str, *, is_markdown: bool) -> str:
    if is_markdown:
        is_cut = text.startswith("…")
        text = _MARKDOWN_SIGNS.sub("", _MARKDOWN_LINK.sub(r"\1", text.removeprefix("…")))
        text = ("…" if is_cut else "") + _ESCAPE.sub(r"\1", text)
    else:
        text = _DETAIL_SIGN.sub(lambda sign: _DETAILS[sign[1]], text)
    text = _CELL_BORDER.sub("\n", _RULE.sub("", unicodedata.normalize("NFC", text)))
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return re.sub("(?: · )?…(?: · )?", _ellipsis, " · ".join(filter(None, lines)))


def _ellipsis(found: re.Match[str]) -> str:
    return found[0].replace(" · ", " ")


def _pattern(phrase: Phrase) -> str:
    if phrase.sign:
        sign, number = re.escape(phrase.sign), "[.,]".join(phrase.words)
        return rf"{sign}\s?{number}(?!\d|[.,]\d{{3}})|(?<!\d)(?<!\d[.,]){number}(?:[.,]\d\d?)?\s?{sign}"
    words = [word for word in phrase.words if not is_pair(word)]
    # The word comes before the look behind it, so that `re` can skip ahead to it.
    first = re.escape(words[0])
    start = f"{first}(?<!{LETTER}{first})" if re.match(LETTER, words[0]) else first
    end = f"(?!{LETTER})" if re.match(LETTER, words[-1]) else ""
    rest = "".join(rf"[\W_]{{0,20}}{re.escape(word)}" for word in words[1:])
    return start + rest + (f"{LETTER}*" if phrase.is_prefix else end)
