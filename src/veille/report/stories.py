"""Find the findings that tell one story, by the rare words that they share.

Code only suggests: a model regroups them, and a digest still shows each title. The time grows in step with
the number of findings, since each is compared only with the last few that held one of its rarest words.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from heapq import nlargest

from veille.ledger import keys
from veille.records.findings import Finding, News

SAME_STORY = 0.2  # the mean likeness of two groups, from which they are one story
SIDE_BY_SIDE = 0.1  # and from which they are worth showing together
TEXT_CHARS = 300
TITLE_WEIGHT = 2
MIN_SHARED_TERMS = 3
MAX_STORY = 40  # findings
ASKED_TERMS, PER_TERM, COMPARED = 16, 12, 8

_Vector = dict[str, float]


def stories(findings: Sequence[Finding], likeness: float = SAME_STORY) -> list[list[Finding]]:
    """All the findings in groups, each where its first one stood. The likest of a group are neighbours."""
    vectors = _vectors(findings)
    groups = [[at] for at in range(len(findings))]  # by finding; those of one group share their list
    sums = list(vectors)  # of each group's vectors, by its first finding
    for _, one, other in sorted(_like_pairs(vectors, likeness), reverse=True):
        first, second = sorted((groups[one], groups[other]))
        if first is second or len(first) + len(second) > MAX_STORY:
            continue
        ours, theirs = sums[first[0]], sums[second[0]]
        if _dot(ours, theirs) >= likeness * len(first) * len(second):
            sums[first[0]] = ours | {term: ours.get(term, 0) + weight for term, weight in theirs.items()}
            first += second
            for at in second:
                groups[at] = first
    return [[findings[each] for each in group] for at, group in enumerate(groups) if group[0] == at]


def across_sources(findings: Sequence[Finding]) -> list[list[Finding]]:
    """The stories that new entries of several sources tell. Like entries of one source are seldom one."""
    entries = [each for each in findings if each.entry_digest and each.kind == "added"]
    if len({each.source for each in entries}) < 2:
        return []
    return [story for story in stories(entries) if len({each.source for each in story}) > 1]


def arranged(news: News) -> News:
    """The news as the model that writes gets it: each story in one piece, and a mark on each finding."""
    by_id = {each.id: each for each in news.findings}
    chosen = [[by_id.pop(each) for each in story] for story in news.chosen]
    others = list(by_id.values())
    story_of = {each.id: story for story in across_sources(others) for each in story}
    groups = [*chosen, *{group[0].id: group for group in (story_of.get(f.id, [f]) for f in others)}.values()]
    findings: list[Finding] = []
    for number, group in enumerate(groups, 1):
        story = number if len(group) > 1 or number <= len(chosen) else 0
        findings += [replace(each, story=story, mark=at) for at, each in enumerate(group, len(findings) + 1)]
    return replace(news, findings=findings)


def gist(finding: Finding) -> str:
    """The start of what it says besides its title."""
    return finding.body[:TEXT_CHARS]


def _vectors(findings: Sequence[Finding]) -> list[_Vector]:
    """Each of length one. A term weighs more in a title, and the fewer findings hold it."""
    found = [_terms(gist(each), 1) | _terms(each.title[:TEXT_CHARS], TITLE_WEIGHT) for each in findings]
    holders = Counter(term for terms in found for term in terms)
    rarity = {term: math.log(1 + len(found) / count) for term, count in holders.items()}
    vectors = []
    for terms in found:
        length = math.hypot(*(weight * rarity[term] for term, weight in terms.items()))
        shared = (term for term in terms if holders[term] > 1)
        vectors.append({term: terms[term] * rarity[term] / length for term in shared})
    return vectors


def _terms(text: str, weight: int) -> dict[str, int]:
    return {term: weight for term, is_name in keys.terms(text).items() if is_name or not keys.is_slight(term)}


def _like_pairs(vectors: Sequence[_Vector], likeness: float) -> Iterator[tuple[float, int, int]]:
    holders: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=PER_TERM))
    for at, vector in enumerate(vectors):
        votes: defaultdict[int, float] = defaultdict(float)
        for term in nlargest(ASKED_TERMS, vector, key=vector.__getitem__):
            for other in holders[term]:
                votes[other] += vector[term] * vectors[other][term]
            holders[term].append(at)
        for other in nlargest(COMPARED, votes, key=votes.__getitem__):
            score = _dot(vector, vectors[other])
            if score >= likeness and len(vector.keys() & vectors[other].keys()) >= MIN_SHARED_TERMS:
                yield score, other, at


def _dot(one: _Vector, other: _Vector) -> float:
    shorter, longer = sorted((one, other), key=len)
    return sum(weight * longer.get(term, 0) for term, weight in shorter.items())
