"""Decide how much of an entry a new text replaces, when only a few words of the entry were named.

In "We run PostgreSQL 16. Deploys are on Fridays.", the new text may be a phrase ("PostgreSQL 17"), a clause
("We moved to MySQL.") or the whole entry. Its length, its punctuation and the words that it repeats say
which. No language is assumed, and the clauses that it does not account for stay.
"""

import re
from itertools import islice, pairwise, takewhile

from veille.errors import InvalidError
from veille.util.words import LETTER

MAX_PLACES = 20  # at which the named words are tried
MAX_WIDENING = 200  # words on either side of them
MAX_WORDS_LOST = 5  # at a clause's ends, beyond all that a shorter text repeats. More may be other facts

_STOPS = ".!\u3002\uff01\uff0e\u0964\u06d4\u0589\u1362"
_SPACED_MARKS = f"{_STOPS}?,;\u060c\u061b\u061f"  # these end a clause only before a space
_UNSPACED_MARKS = "\u3001\u3002\uff01\uff0c\uff1b\uff1f"
_MARKS = f"{_SPACED_MARKS}{_UNSPACED_MARKS} \n"
_CLAUSE_END = re.compile(rf"[{_SPACED_MARKS}](?:\s+|\Z)|[{_UNSPACED_MARKS}\n]\s*")
_ALPHA = rf"(?:(?!\d){LETTER})"
_WORD = re.compile(rf"{LETTER}+(?:[.,:]\d+)*|\w")  # in a script without spaces, each character


def same_fact_key(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing or a final full stop."""
    return " ".join(text.casefold().split()).rstrip(f"{_STOPS} ") or text


def is_one_clause(entry: str) -> bool:
    return len(_clause_edges(entry)) == 2


def reworded(entry: str, named: str, text: str, *, prefers_whole: bool = False) -> str:
    """The entry with `text` in it. With `prefers_whole` that is `text`, unless it swaps named words."""
    places = [_widened(entry, *place, text) for place in _places(entry, named)]
    widest = max(end - start for start, end in places)  # the text is for the place that it repeats most of
    results = {_put(entry, *place, text, prefers_whole) for place in places if place[1] - place[0] == widest}
    if len(results) > 1 or (result := results.pop()) is None:
        raise InvalidError(
            "It is not clear how much of the entry the new text replaces",
            "Name all the words that are to go, or the whole entry.",
        )
    return result


def _places(entry: str, named: str) -> list[tuple[int, int]]:
    """Where the entry has these words: standing alone if they do, else "16" in "v16", or all of "teas"."""
    part = re.escape(named)
    cut = rf"(?<!{_ALPHA}){_ALPHA}*?{part}{_ALPHA}*" if named.isalpha() else part
    for pattern in (rf"(?<!{LETTER}){part}(?!{LETTER})", cut, f"(?i){cut}"):
        if found := [each.span() for each in islice(re.finditer(pattern, entry), MAX_PLACES)]:
            return found
    return [(0, len(entry))]


def _widened(entry: str, start: int, end: int, text: str) -> tuple[int, int]:
    """Take in the words on either side that the new text repeats, and a figure for which it has another."""
    new, named = _words(text), _words(entry[start:end])
    left, right = list(_WORD.finditer(entry, 0, start)), list(_WORD.finditer(entry, end))
    figure_follows = right and right[0][0][0].isdigit() and not entry[end : right[0].start()].strip()
    if figure_follows and new[1:] and new[-2:-1] == named[-1:] and new[-1][0].isdigit():
        end = right.pop(0).end()
    before, after = ([each[0].casefold() for each in side] for side in (left, right))
    for count in range(1, min(len(new), MAX_WIDENING)):
        if before[-count:] == new[:count]:
            start = left[-count].start()
        if after[:count] == new[-count:]:
            end = right[count - 1].end()
    return start, end


def _put(entry: str, start: int, end: int, text: str, prefers_whole: bool) -> str | None:
    """The entry with `text` in place of these words, or of their clause. None if that is in doubt."""
    edges = _clause_edges(entry)
    first, last = max(each for each in edges if each <= start), min(each for each in edges if each >= end)
    lead, named, trail = entry[first:start], entry[start:end], entry[end:last]
    if not _words(entry[:start] + entry[end:]):
        return text
    others = {at: entry[at:to] for at, to in pairwise(edges) if not first <= at < last}
    new, clause = set(_words(text)), set(_words(entry[first:last]))
    kept = {at: other for at, other in others.items() if not _retells(new, other, clause)}
    is_phrase = kept == others and _is_phrase(text, lead, named, trail)
    stops_early = text[-1] in _STOPS and named[-1] not in _STOPS and _words(trail)
    if prefers_whole and (stops_early or not is_phrase or not _missing(named, text)):
        return text
    if is_phrase:
        return _joined(entry[:start], named, text, entry[end:])
    ends = (takewhile(lambda word: word not in new, side) for side in (_words(lead), _words(trail)[::-1]))
    if len({word for each in ends for word in each}) > max(MAX_WORDS_LOST, len(new)):
        return None
    before = "".join(other for at, other in kept.items() if at < first)
    after = "".join(other for at, other in kept.items() if at > first)
    return _joined(before, entry[first:last], text, after)


def _is_phrase(text: str, lead: str, named: str, trail: str) -> bool:
    """Whether the text stands for the named words alone, and not for the clause around them."""
    old, new, around = _words(named), _words(text), _words(f"{lead} {trail}")
    repeated = len(around) - len(_missing(f"{lead} {trail}", text))
    if repeated and len(new) > len(old) + 1 and 2 * repeated >= len(around):
        return False  # it repeats the rest of the clause
    starts_alike = old[:1] == new[:1]
    if text[-1] in _STOPS and named[-1] not in _STOPS:
        # A sentence that only swaps a word, as "We run 17." does in "We run 16 and like it."
        has_same_length = len(new) <= len(old) + 1 and (len(new) <= len(old) or len(_words(trail)) != 1)
        return has_same_length and bool(_missing(named, text)) and (starts_alike or len(new) == 1)
    is_long = len(new) > len(old) + 2
    starts_a_clause = not starts_alike and (text[0].isupper() or (is_long and not lead[:1].isupper()))
    fills_a_clause = len(new) >= len(old) + len(around) or (is_long and repeated)
    return not (around and starts_a_clause and fills_a_clause)


def _retells(new: set[str], other: str, clause: set[str]) -> bool:
    """Whether the new text has most of the words that set another clause apart from this one."""
    own = set(_words(other)) - clause
    return 2 * len(own & new) > len(own)


def _joined(before: str, old: str, text: str, after: str) -> str:
    """Where the entry goes on, the new text ends with the punctuation that the old one had."""
    if not after:
        return before + text
    return before + text.rstrip(_MARKS) + old[len(old.rstrip(_MARKS)) :] + after


def _clause_edges(entry: str) -> list[int]:
    """A clause includes the punctuation and the space after it."""
    return sorted({0, len(entry), *(each.end() for each in _CLAUSE_END.finditer(entry))})


def _missing(old: str, new: str) -> list[str]:
    """The words of one text that another lacks."""
    present = set(_words(new))
    return [word for word in _words(old) if word not in present]


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
