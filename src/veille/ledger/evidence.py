"""What is new behind an item whose words are old: a finding that it may tell, or its place in a ranking."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from veille.ledger import keys
from veille.ledger.items import ReportItem
from veille.ledger.outline import Block
from veille.ledger.wording import links
from veille.records.ledger import LedgerEntry

MAX_NEAR = 100  # of the findings or items that share a word or a link with one, how many it is compared with


class _Said(NamedTuple):
    text: str
    terms: frozenset[str]
    links: frozenset[str]

    @classmethod
    def of(cls, text: str) -> "_Said":
        return cls(text, frozenset(keys.terms(text)), links(text))

    @classmethod
    def by(cls, item: ReportItem) -> "_Said":
        return cls.of(keys.with_headline(item.text, item.under))


class _Index:
    def __init__(self, texts: Sequence[_Said]) -> None:
        self._texts = texts
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for at, each in enumerate(texts):
            for key in each.terms | each.links:
                self._holders[key].append(at)

    def near(self, keys: Iterable[str]) -> list[_Said]:
        """Those that hold one of the terms or links, in their order. Of too many, those with the rarest."""
        holders = sorted((self._holders[key] for key in sorted(keys)), key=len)
        seen: set[int] = set()
        for at in chain.from_iterable(holders):
            seen.add(at)
            if len(seen) == MAX_NEAR:
                break
        return [self._texts[at] for at in sorted(seen)]


def findings_behind(
    old: Sequence[ReportItem], new: Sequence[ReportItem], findings: Sequence[str]
) -> Iterator[tuple[ReportItem, list[str]]]:
    """Each old item that may tell a new finding, with those findings, the likest first.

    It may if it cites one, says only what one says, or shares a word with one that no new item tells.
    A report in another language shares no word. So while there are more findings than new items,
    an old item that cites nothing may tell any of them.
    """
    found, news = (list(map(_Said.of, findings)), list(map(_Said.by, new))) if old else ([], [])
    in_news = _Index(news)
    untold = [f for f in found if not any(_tells(item, f) for item in in_news.near(f.terms | f.links))]
    in_found, in_untold = _Index(found), _Index(untold)
    for item in old:
        said = _Said.by(item)
        words = {term for term in said.terms if not keys.is_slight(term)}
        near = in_found.near(said.terms | said.links)
        behind = [each for each in near if said.links & each.links or frozenset() < said.terms <= each.terms]
        behind += in_untold.near(words)
        if not (behind or said.links) and len(found) > len(news):
            behind = untold[:MAX_NEAR]
        if behind:
            behind = sorted(behind, key=lambda each: -len(said.terms & each.terms))
            yield item, list(dict.fromkeys(each.text for each in behind))


def reordered(items: Sequence[ReportItem], told: Mapping[ReportItem, LedgerEntry]) -> Iterator[ReportItem]:
    """The old items of each numbered list or table in which they have changed places."""
    lists: defaultdict[Block, list[ReportItem]] = defaultdict(list)
    for item in items:
        if item.place:
            lists[item.place.first].append(item)
    for first, members in lists.items():
        old = {item.place.number: told[item] for item in members if item.place and item in told}
        new = sorted({item.place.number for item in members if item.place} - old.keys())
        if len(old) > 1 and (_has_new_order(old) or (first.kind != "row" and _has_new_numbers(old, new))):
            yield from (item for item in members if item in told)


def _tells(item: _Said, finding: _Said) -> bool:
    if item.links and finding.links:
        return bool(item.links & finding.links)
    return 2 * len(item.terms & finding.terms) > min(len(item.terms), len(finding.terms))


def _has_new_order(old: Mapping[int, LedgerEntry]) -> bool:
    """Entries that had no place have their ids in the order in which they were told."""
    before = [entry.place for entry in old.values() if entry.place is not None]
    before = before or [entry.id for entry in old.values()]
    return before != sorted(before)


def _has_new_numbers(old: Mapping[int, LedgerEntry], new: Sequence[int]) -> bool:
    """To be pushed down by the new items above it is no move of an item's own."""
    return any(
        entry.place is not None and not 0 <= number - entry.place <= bisect_left(new, number)
        for number, entry in old.items()
    )
