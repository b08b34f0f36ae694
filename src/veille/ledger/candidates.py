"""Find the few earlier items that are most like each item of a report, by link and by text.

The index proposes some from the whole history. With the latest items, they are ranked by the cosine of
their terms, of which the rare count most.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from heapq import nlargest
from itertools import chain, islice
from typing import NamedTuple, Protocol

from veille.ledger import keys
from veille.ledger.items import ReportItem
from veille.ledger.wording import links
from veille.records.ledger import LedgerEntry, Sighting

MAX_CANDIDATES = 4
SHORTLIST = 8
CLOSE = 0.6  # of the best likeness
MIN_LIKENESS = 0.2
SAME_LINK = 0.5  # added to the likeness of an item that has all the same links
LATEST = 300
ASKED_TERMS, ASKED_PAIRED = 32, 11
PER_KEY = 12
PROPOSED = 12
MAX_LINES_TRIED = 500


class LedgerReader(Protocol):
    """One job's ledger, with the entries of the jobs that share it, to read."""

    def holders(self, keys: Sequence[int], limit: int) -> dict[int, list[int]]: ...
    def entries(self, ids: Iterable[int]) -> list[LedgerEntry]: ...
    def latest(self, limit: int) -> list[LedgerEntry]: ...
    def sightings(self) -> list[Sighting]: ...


class Candidate(NamedTuple):
    likeness: float
    entry: LedgerEntry


def find(
    items: Sequence[ReportItem], ledger: LedgerReader, pages: frozenset[str] = frozenset()
) -> dict[ReportItem, list[Candidate]]:
    """For each item, the likest first. One that resembles nothing has none. Links to `pages` do not count."""
    texts = [keys.with_headline(item.text, item.under) for item in items]
    return dict(zip(items, likest(texts, ledger, pages), strict=True))


def likest(
    texts: Sequence[str], ledger: LedgerReader, pages: frozenset[str] = frozenset()
) -> list[list[Candidate]]:
    latest = ledger.latest(LATEST) if texts else []
    pool = {entry.id: entry for entry in latest}
    if len(latest) == LATEST:
        proposed = {each for text in texts for each in _proposed(text, ledger)}
        pool |= {entry.id: entry for entry in ledger.entries(sorted(proposed - pool.keys()))}
    ranking = _Ranking(list(pool.values()), texts)
    return [ranking.likest(text, links(text) - pages) for text in texts]


class Lines:
    """Many lines of a source, to ask whether one resembles an item."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._with_term: defaultdict[str, list[frozenset[str]]] = defaultdict(list)
        self._count = 0
        for line in sorted(lines):
            self._count += 1
            for term in (terms := frozenset(keys.terms(line))):
                self._with_term[term].append(terms)

    def __len__(self) -> int:
        return self._count

    def resemble(self, text: str) -> bool:
        """Whether half of the shorter text's terms are in the longer. The rarest terms are tried first."""
        ours = keys.terms(text).keys()
        holders = sorted((self._with_term[term] for term in ours), key=len)
        return any(
            2 * len(theirs.intersection(ours)) >= min(len(ours), len(theirs))
            for theirs in islice(chain.from_iterable(holders), MAX_LINES_TRIED)
        )


def _proposed(text: str, ledger: LedgerReader) -> list[int]:
    by_link = [keys.of_link(link) for link in sorted(links(text))[: keys.STORED_LINKS]]
    by_term = keys.of_terms(keys.terms(text), ASKED_TERMS, ASKED_PAIRED)
    votes: dict[int, float] = defaultdict(float)
    for key, ids in ledger.holders([*by_link, *by_term], PER_KEY).items():
        # A key that fills its limit may be in every item.
        weight = 1 / len(ids) if len(ids) < PER_KEY else 0.02
        for each in ids:
            votes[each] += weight * (10 if key in by_link else 1)
    return sorted(votes, key=lambda each: (-votes[each], -each))[:PROPOSED]


class _Ranking:
    def __init__(self, entries: Sequence[LedgerEntry], others: Iterable[str]) -> None:
        self._entries = entries
        texts = [keys.with_headline(entry.text, entry.under) for entry in entries]
        terms = self._terms = [keys.terms(text) for text in texts]
        everything = [*terms, *map(keys.terms, others)]
        counts = Counter(term for each in everything for term in each)
        self._weight = {term: (1 + math.log(len(everything) / n)) ** 2 for term, n in counts.items()}
        self._lengths = [self._length(each) for each in terms]
        self._with_term: dict[str, list[int]] = defaultdict(list)
        self._with_link: dict[str, list[int]] = defaultdict(list)
        self._link_counts = []
        for at, text in enumerate(texts):
            for term in terms[at]:
                self._with_term[term].append(at)
            self._link_counts.append(len(addresses := links(text)))
            for link in addresses:
                self._with_link[link].append(at)

    def likest(self, text: str, addresses: frozenset[str]) -> list[Candidate]:
        terms = keys.terms(text)
        shared: dict[int, float] = defaultdict(float)
        for term in terms:
            weight = self._weight[term]
            for at in self._with_term.get(term, ()):
                shared[at] += weight
        length = self._length(terms)
        scores = {at: weight / (length * self._lengths[at]) for at, weight in shared.items()}
        for link in sorted(addresses):
            for at in self._with_link.get(link, ()):
                scores[at] = scores.get(at, 0) + SAME_LINK / max(len(addresses), self._link_counts[at])
        ranked = nlargest(SHORTLIST, scores, key=lambda at: (round(scores[at], 6), self._entries[at].id))
        if not ranked or scores[ranked[0]] < MIN_LIKENESS:
            return []
        return [Candidate(scores[at], self._entries[at]) for at in self._choose(ranked, scores, set(terms))]

    def _choose(self, ranked: list[int], scores: dict[int, float], unexplained: set[str]) -> list[int]:
        """The likest, its latest close rival, and those that hold most of the terms that these lack."""
        close = [at for at in ranked if scores[at] >= CLOSE * scores[ranked[0]]]
        chosen = list(dict.fromkeys([ranked[0], max(close, key=lambda at: self._entries[at].sent)]))
        while len(chosen) < MAX_CANDIDATES:
            unexplained.difference_update(*(self._terms[at] for at in chosen))
            gains = {at: self._length(sorted(unexplained.intersection(self._terms[at]))) for at in ranked}
            best = max(gains, key=gains.__getitem__)
            if len(unexplained.intersection(self._terms[best])) < 2:
                break
            chosen.append(best)
        return chosen

    def _length(self, terms: Iterable[str]) -> float:
        return math.sqrt(sum(self._weight[term] for term in terms))
