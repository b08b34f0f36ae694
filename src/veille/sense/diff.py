"""Compare two lists of items, and take as much of the difference as one run can carry."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from veille.sense.items import Item
from veille.text import shorten

CONTEXT_ITEMS = 2
MAX_CONTEXT_CHARS = 160
MAX_FINE_PAIRS = 40_000  # difflib is cubic at worst, so it gets only stretches of about 200 by 200
LINE_OVERHEAD = 12  # the most that rendering adds to a line

_Pair = tuple[int, int]  # the places of one text among the old and the new items
_Span = tuple[range, range]


@dataclass(frozen=True)
class Hunk:
    """Neighbouring items that were removed and added, between some that stayed."""

    at: int  # where it starts among the old items
    removed: Sequence[Item]
    added: Sequence[Item]
    before: Sequence[str]
    after: Sequence[str]

    @property
    def section(self) -> str:
        return (self.added or self.removed)[0].section


@dataclass(frozen=True)
class Diff:
    """The part of a difference that one run takes."""

    hunks: Sequence[Hunk]
    items: Sequence[Item]  # the old items with these hunks applied
    left: int  # added and removed items that are carried over
    resume: int  # where in `items` the next run starts taking


def compare(old: Sequence[Item], new: Sequence[Item], budget: int, resume: int = 0) -> Diff:
    """Take up to `budget` characters of changes, from `resume` on and then round from the top.

    Going round keeps a top that changes on every run from starving the rest of the source.
    """
    spans = list(_differences([item.text for item in old], [item.text for item in new]))
    left = sum(len(gone) + len(come) for gone, come in spans)
    taken: list[Hunk] = []
    for gone, come in sorted(spans, key=lambda span: span[0].start < resume):
        hunk, budget = _take(old, gone, new, come, budget)
        size = len(hunk.removed) + len(hunk.added)
        left -= size
        if size:
            taken.append(hunk)
        if size < len(gone) + len(come):
            stop = gone.stop + 1 if size else gone.start
            break
    else:
        return Diff(sorted(taken, key=lambda hunk: hunk.at), new, 0, 0)
    taken.sort(key=lambda hunk: hunk.at)
    stop += sum(len(hunk.added) - len(hunk.removed) for hunk in taken if hunk.at < stop)
    return Diff(taken, _apply(old, taken), left, stop)


def _take(
    old: Sequence[Item], gone: range, new: Sequence[Item], come: range, budget: int
) -> tuple[Hunk, int]:
    """As much of one difference as fits, old and new side by side, and the budget that is then left."""
    before = _context(new[max(come.start - CONTEXT_ITEMS, 0) : come.start])
    after = _context(new[come.stop : come.stop + CONTEXT_ITEMS])
    removed, added = old[gone.start : gone.stop], new[come.start : come.stop]
    budget -= sum(len(text) + LINE_OVERHEAD for text in (*before, *after, (added or removed)[0].section))
    count = 0
    for pair in zip_longest(removed, added):
        budget -= sum(len(item.text) + LINE_OVERHEAD for item in pair if item is not None)
        if budget < 0:
            after = []
            break
        count += 1
    return Hunk(gone.start, removed[:count], added[:count], before, after), budget


def _context(items: Sequence[Item]) -> list[str]:
    return [shorten(item.text, MAX_CONTEXT_CHARS) for item in items]


def _apply(old: Sequence[Item], hunks: Sequence[Hunk]) -> list[Item]:
    items = list(old)
    for hunk in reversed(hunks):
        items[hunk.at : hunk.at + len(hunk.removed)] = hunk.added
    return items


def _differences(old: list[str], new: list[str]) -> Iterator[_Span]:
    """Patience diff: line up the texts that occur once on each side, then look closely between them."""
    for gap in _gaps(old, new, (range(len(old)), range(len(new))), _once_only(old, new)):
        gone, come = gap
        if len(gone) * len(come) <= MAX_FINE_PAIRS:
            yield from _fine(old, new, gap)
        else:
            for smaller in _gaps(old, new, gap, _in_turn(old, new, gap)):
                yield from _fine(old, new, smaller)


def _gaps(old: list[str], new: list[str], span: _Span, pairs: list[_Pair]) -> Iterator[_Span]:
    """What differs between the most pairs that can be lined up, without its common start and end."""
    i, j = span[0].start, span[1].start
    for next_i, next_j in (*_longest_chain(pairs), (span[0].stop, span[1].stop)):
        gone, come = range(i, next_i), range(j, next_j)
        while gone and come and old[gone[0]] == new[come[0]]:
            gone, come = gone[1:], come[1:]
        while gone and come and old[gone[-1]] == new[come[-1]]:
            gone, come = gone[:-1], come[:-1]
        if gone or come:
            yield gone, come
        i, j = next_i + 1, next_j + 1


def _fine(old: list[str], new: list[str], span: _Span) -> Iterator[_Span]:
    gone, come = span
    if not 1 < len(gone) * len(come) <= MAX_FINE_PAIRS:
        yield span
        return
    matcher = SequenceMatcher(None, old[gone.start : gone.stop], new[come.start : come.stop], autojunk=False)
    for kind, i1, i2, j1, j2 in matcher.get_opcodes():
        if kind != "equal":
            yield gone[i1:i2], come[j1:j2]


def _once_only(old: list[str], new: list[str]) -> list[_Pair]:
    in_old, in_new = Counter(old), Counter(new)
    places = {text: j for j, text in enumerate(new) if in_new[text] == 1 == in_old[text]}
    return [(i, places[text]) for i, text in enumerate(old) if text in places]


def _in_turn(old: list[str], new: list[str], span: _Span) -> list[_Pair]:
    """Where every text repeats, pair its first copy with its first, its second with its second, and so on."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for j in reversed(span[1]):
        places[new[j]].append(j)
    return [(i, places[old[i]].pop()) for i in span[0] if places[old[i]]]


def _longest_chain(pairs: list[_Pair]) -> list[_Pair]:
    """The most pairs that are in the same order on both sides."""
    ends: list[int] = []  # the lowest place in the new list at which a chain of each length ends
    lengths = []
    for _, j in pairs:
        length = bisect_left(ends, j)
        ends[length : length + 1] = [j]
        lengths.append(length)
    chain: list[_Pair] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]
