"""Line up two lists of texts in order, in about linear time."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher

MAX_FINE_PAIRS = 40_000  # difflib is cubic at worst, so it gets only stretches of about 200 by 200

_Pair = tuple[int, int]  # the places of one text among the old and the new items
_Gap = tuple[range, range]


def ordered_differences(old: list[str], new: list[str]) -> Iterator[_Gap]:
    """Patience diff: line up the texts that occur once on each side, then look closely between them."""
    for gap in _gaps(old, new, (range(len(old)), range(len(new))), _pair_unique(old, new)):
        removed, added = gap
        if len(removed) * len(added) <= MAX_FINE_PAIRS:
            yield from _difflib_differences(old, new, gap)
        else:
            for smaller in _gaps(old, new, gap, _pair_repeats(old, new, gap)):
                yield from _difflib_differences(old, new, smaller)


def _gaps(old: list[str], new: list[str], span: _Gap, pairs: list[_Pair]) -> Iterator[_Gap]:
    """What differs between the most pairs that can be lined up, without its common start and end."""
    i, j = span[0].start, span[1].start
    for next_i, next_j in (*_longest_chain(pairs), (span[0].stop, span[1].stop)):
        removed, added = range(i, next_i), range(j, next_j)
        while removed and added and old[removed[0]] == new[added[0]]:
            removed, added = removed[1:], added[1:]
        while removed and added and old[removed[-1]] == new[added[-1]]:
            removed, added = removed[:-1], added[:-1]
        if removed or added:
            yield removed, added
        i, j = next_i + 1, next_j + 1


def _difflib_differences(old: list[str], new: list[str], span: _Gap) -> Iterator[_Gap]:
    removed, added = span
    if not 1 < len(removed) * len(added) <= MAX_FINE_PAIRS:
        yield span
        return
    matcher = SequenceMatcher(
        None, old[removed.start : removed.stop], new[added.start : added.stop], autojunk=False
    )
    for kind, i1, i2, j1, j2 in matcher.get_opcodes():
        if kind != "equal":
            yield removed[i1:i2], added[j1:j2]


def _pair_unique(old: list[str], new: list[str]) -> list[_Pair]:
    in_old, in_new = Counter(old), Counter(new)
    places = {text: j for j, text in enumerate(new) if in_new[text] == 1 == in_old[text]}
    return [(i, places[text]) for i, text in enumerate(old) if text in places]


def _pair_repeats(old: list[str], new: list[str], span: _Gap) -> list[_Pair]:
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
