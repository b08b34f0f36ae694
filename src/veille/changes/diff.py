"""Compare two versions of a source, and say what was added, changed, moved and removed."""

import hashlib
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from veille.changes.normalise import ComparableSource, NormalizedItem
from veille.changes.reflow import cut_like
from veille.readers.formats import PROSE
from veille.readers.items import OUTSIDE, PATH_SEPARATOR, Item
from veille.readers.vocabulary import MAX_VALUE_CHARS
from veille.util.text import shorten

CONTEXT_BEFORE = 2
CONTEXT_AFTER = 1
MAX_CONTEXT_CHARS = 160
MIN_LIKENESS = 60  # percent; below it a new item is not an edit of an old one
PAIRING_WINDOW = 12  # how many old items to try on each side, which keeps pairing linear

_GroupKey = Callable[[Item, NormalizedItem], Hashable]

MAX_FINE_PAIRS = 40_000  # difflib is cubic at worst, so it gets only stretches of about 200 by 200

_Pair = tuple[int, int]  # the places of one text among the old and the new items
_Gap = tuple[range, range]


class Edit(NamedTuple):
    """One item that is added (no `old`), removed (no `new`), changed or moved."""

    old: Item | None
    new: Item | None
    before: Sequence[str] = ()
    after: Sequence[str] = ()
    identity: str = ""  # the same for the same edit on another check, whatever its noise
    forms: tuple[NormalizedItem | None, NormalizedItem | None] = (None, None)  # of `old` and `new`
    is_card: bool = False  # its sides are whole cards; see `changes.cards`
    has_returned: bool = False  # of a card that is added: it stood there before, with other words
    excuse: str = ""  # why the coming or going of this card is no news

    @property
    def item(self) -> Item:
        item = self.new or self.old
        assert item, "an edit has a side"
        return item

    @property
    def kind(self) -> str:
        if not (self.old and self.new):
            return "added" if self.new else "removed"
        return "moved" if (self.old.text, self.old.link) == (self.new.text, self.new.link) else "changed"


def heading_path(item: Item) -> str:
    """The headings and labels that an item stands under."""
    parts = f"{item.section}{PATH_SEPARATOR}{item.label}".split(PATH_SEPARATOR)
    return PATH_SEPARATOR.join(dict.fromkeys(filter(None, parts)))


def compare(old: ComparableSource, new: ComparableSource, *, ordered: bool = False) -> list[Edit]:
    """The edits, in the order of the source."""
    matcher = _Matcher(cut_like(old, new) if old.kind == new.kind == "pdf" else old, new)
    if ordered:
        matcher.match_in_order()
    else:
        matcher.match_in_any_order()
    matcher.pair(lambda item, _: item.key, 0)
    matcher.pair(lambda item, _: item.name, 0)
    if new.ages_out:
        # A new entry often looks like an old one, and is no edit of it.
        matcher.pair(lambda _, form: form.link, MIN_LIKENESS)
        matcher.removed.clear()
    else:
        matcher.pair(lambda _, form: (form.text, form.section, form.label), 0)
        matcher.pair(lambda item, form: not item.key and (form.section, form.label), MIN_LIKENESS, lone=True)
        matcher.pair(lambda _, form: (form.text, form.link), 0)
        matcher.pair(lambda item, _: not item.key, MIN_LIKENESS + 15)
    stayed = ((old.items[i], new.items[j]) for i, j in matcher.same.items() if new.items[j].rank)
    return [*matcher.edits(), *reordered([] if ordered else list(stayed))]


def reordered(stayed: Sequence[tuple[Item, Item]]) -> Iterator[Edit]:
    """The entries of numbered lists that have passed others. One that a new entry pushes down has not."""
    lists = defaultdict(list)
    for old, new in stayed:
        if old.rank and new.zone not in OUTSIDE:
            lists[new.place, new.section, new.label].append((old, new))
    for pairs in lists.values():
        was, now = (sorted(pairs, key=lambda pair: pair[side].rank) for side in (0, 1))
        for earlier, (old, new) in zip(was, now, strict=True):
            if earlier != (old, new) and old.rank != new.rank:
                first = new.text.partition("\n")[0]
                before, after = (each._replace(text=f"{each.rank}. {first}", label="") for each in (old, new))
                yield Edit(before, after, identity=edit_identity("-", NormalizedItem(first, "", (), ())))


class _Matcher:
    """Matches old items with new ones. `removed` and `added` index those that have no match yet."""

    def __init__(self, old: ComparableSource, new: ComparableSource) -> None:
        self.old, self.new = old, new
        self.removed = dict.fromkeys(range(len(old.items)))
        self.added = dict.fromkeys(range(len(new.items)))
        self.same: dict[int, int] = {}  # old index to new index
        self.pairs: dict[int, int] = {}  # new index to old index

    def match_in_order(self) -> None:
        old, new = (
            [f"{form.text}\0{form.link}" for form in side.normalized] for side in (self.old, self.new)
        )
        spans = list(ordered_differences(old, new))
        removed = dict.fromkeys(i for span, _ in spans for i in span)
        added = dict.fromkeys(j for _, span in spans for j in span)
        stayed = (i for i in self.removed if i not in removed), (j for j in self.added if j not in added)
        self.same = dict(zip(*stayed, strict=True))
        self.removed, self.added = removed, added
        if self.new.kind not in PROSE:
            # A record's section is not an item itself, so a move to another one would go unseen.
            for i, j in self.same.items():
                if self.old.normalized[i] != self.new.normalized[j]:
                    self.pairs[j] = i

    def match_in_any_order(self) -> None:
        old, new = self.old.normalized, self.new.normalized
        # Of equal items, those that kept their neighbour are the ones that stayed.
        self._match(lambda forms, at: (forms[at], forms[at - 1].text if at else ""))
        self._match(lambda forms, at: forms[at])
        if not (self.removed and self.added and self.new.kind in PROSE):
            return
        was, now = _texts_and_headings(old), _texts_and_headings(new)
        vanished, appeared = was - now, now - was

        def renamed(forms: Sequence[NormalizedItem], at: int) -> Hashable:
            form, lost = forms[at], vanished if forms is old else appeared
            return (
                form.text,
                form.link,
                tuple("" if name in lost else name for name in form.section + form.label),
            )

        # A reworded heading is one edit, not a move of all that is under it.
        self._match(renamed)
        self._match(
            lambda forms, at: forms[at][:3],
            lambda i, j: _one_label_contains_other(old[i].label, new[j].label),
        )

    def _match(
        self,
        identity: Callable[[Sequence[NormalizedItem], int], Hashable],
        agrees: Callable[[int, int], bool] = lambda *_: True,
    ) -> None:
        waiting: defaultdict[Hashable, list[int]] = defaultdict(list)
        for i in reversed(self.removed):
            waiting[identity(self.old.normalized, i)].append(i)
        for j in list(self.added):
            if (found := waiting.get(identity(self.new.normalized, j))) and agrees(found[-1], j):
                i = found.pop()
                self.same[i] = j
                del self.removed[i], self.added[j]

    def pair(self, group_key: _GroupKey, likeness: int, *, lone: bool = False) -> None:
        """Pair old and new items that have the same group key and are at least `likeness` percent alike.

        With `lone`, a group of one short value on each side always pairs, such as "Open" and "Closed".
        """
        groups: defaultdict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (source, indexes) in enumerate(((self.old, self.removed), (self.new, self.added))):
            for at in indexes:
                if name := group_key(source.items[at], source.normalized[at]):
                    groups[name][side].append(at)
        for removed, added in groups.values():
            if removed and added:
                texts = self.old.items[removed[0]].text, self.new.items[added[0]].text
                is_lone = lone and len(removed) == len(added) == 1 and max(map(len, texts)) <= MAX_VALUE_CHARS
                self._pair_alike(removed, added, 0 if is_lone else likeness)

    def _pair_alike(self, removed: list[int], added: list[int], likeness: int) -> None:
        from rapidfuzz.fuzz import ratio

        cursor = 0
        for j in added:
            text = self.new.normalized[j].text
            near = range(max(cursor - PAIRING_WINDOW, 0), min(cursor + PAIRING_WINDOW, len(removed)))
            scores = [
                (ratio(self.old.normalized[removed[n]].text, text), -n)
                for n in near
                if removed[n] in self.removed
            ]
            if scores and (best := max(scores))[0] >= likeness:
                cursor = -best[1]
                self.pairs[j] = removed[cursor]
                del self.removed[removed[cursor]], self.added[j]

    def edits(self) -> Iterator[Edit]:
        removed_after: defaultdict[int, list[int]] = defaultdict(list)  # by the new index that they follow
        partners, at = self.same | {i: j for j, i in self.pairs.items()}, -1
        for i in range(len(self.old.items)):
            at = partners.get(i, at)
            if i in self.removed:
                removed_after[at].append(i)
        kept = set(self.same.values())
        for j in sorted({*self.added, *self.pairs, *removed_after}):
            if j in self.added or j in self.pairs:
                was = self.old.items[self.pairs[j]] if j in self.pairs else None
                context = _context(self.new, j, kept.__contains__)
                # Identified by the old value, so that --confirm also passes one that changes each time.
                earlier, form = self.old.normalized[self.pairs[j]] if was else None, self.new.normalized[j]
                name = edit_identity("-", earlier) if earlier else edit_identity("+", form)
                yield Edit(was, self.new.items[j], *context, name, (earlier, form))
            for i in removed_after.get(j, ()):
                context, form = _context(self.old, i, self.same.__contains__), self.old.normalized[i]
                yield Edit(self.old.items[i], None, *context, edit_identity("-", form), (form, None))


def edit_identity(sign: str, form: NormalizedItem) -> str:
    return hashlib.sha256(f"{sign}{form.for_digest()}".encode()).hexdigest()[:16]


def _texts_and_headings(forms: Sequence[NormalizedItem]) -> set[str]:
    return {name for form in forms for name in (form.text, *form.section, *form.label)}


def _one_label_contains_other(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether one label only adds parts to the other, as happens after a change of markup."""
    return set(one) <= set(other) or set(other) <= set(one)


def _context(source: ComparableSource, at: int, stayed: Callable[[int], bool]) -> tuple[list[str], list[str]]:
    def run(step: int, count: int) -> list[str]:
        texts = []
        for index in range(at + step, at + step * (count + 1), step):
            if not stayed(index):
                break
            texts.append(shorten(source.items[index].text, MAX_CONTEXT_CHARS))
        return texts

    return (run(-1, CONTEXT_BEFORE)[::-1], run(1, CONTEXT_AFTER)) if source.kind in PROSE else ([], [])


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
