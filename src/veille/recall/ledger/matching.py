"""Whether an item says nothing that an earlier one did not.

There is no score and no threshold, since one word in fifty can be the news. Every difference has to be
of a kind that is known to be harmless.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise

from veille.recall.ledger import inflection, vocabulary
from veille.recall.ledger.claims import (
    ARRIVALS,
    EVENTS,
    MIN_TERMS_TO_OMIT,
    NEGATIONS,
    RELEASE,
    STATUS,
    UNWELL,
    Claim,
    claim,
    is_number,
)
from veille.recall.ledger.words import MONTHS, meanings

MIN_TERMS_ALONE = 4  # a shorter item means little without its heading

_GUARDED = STATUS | meanings(vocabulary.HEDGES) | {"~~"}
_PIVOTS = frozenset(vocabulary.PIVOTS.split())
_ABBREVIATED = meanings(f"$ € £ {' '.join(MONTHS)}")
_PAST = ("ed", "bought", "sold", "built", "won", "made", "took", "paid")
_LABEL = re.compile(r"\[[^\[\]]*\](?=\()")
_ARRIVED = re.compile(r"^\W*new\W*:|\b(?:now (?:has|have)|includes|comes with)\b", re.IGNORECASE)
# Each side is empty or a synonym by itself, yet one in place of the other is a change.
_OPPOSITES = [("to", "from"), ("and", "or"), ("to", "by"), ("today", "yesterday"), ("von", "zu")]


def repeats(new: Claim, old: Claim) -> bool:
    """Whether `new` restates `old`, leaving aside the headings that they stand under."""
    if new.literal or old.literal:
        return new.wording == old.wording
    if not (_same_links(new, old) and _same_marks(new, old)):
        return False
    if new.wording == old.wording:
        return True
    if new.links == old.links and "](" not in new.text and _LABEL.search(old.text):
        unlabelled = claim(_LABEL.sub("", old.text), old.scope)
        if not _GUARDED.intersection(old.terms).difference(unlabelled.terms) and repeats(new, unlabelled):
            return True
    new = inflection.aligned(new, old)
    return _covered(new, old) and not (_renamed(new, old) or _opposed(new, old) or _recast(new, old))


def same_subject(new: Claim, old: Claim) -> bool:
    """Whether their headings agree. A heading may come or go, but may not be exchanged for another."""
    if new.day and old.day and new.day != old.day:
        return False
    ours = set(new.subjects) - set(old.subjects) - set(old.terms)
    theirs = set(old.subjects) - set(new.subjects) - set(new.terms)
    if not (ours or theirs):
        return True
    if (ours | theirs) & STATUS or (ours and theirs):
        return False
    return stands_alone(new) and not (new.subjects and old.subjects and any(map(is_number, ours)))


def stands_alone(item: Claim) -> bool:
    return len(item.terms) >= MIN_TERMS_ALONE or bool(item.links) or (item.is_event and len(item.terms) > 2)


def _same_links(new: Claim, old: Claim) -> bool:
    if new.links == old.links:
        return True
    return len(new.terms) >= 3 and (not old.links or set(new.links) <= set(old.links))


def _same_marks(new: Claim, old: Claim) -> bool:
    if new.marks == old.marks:
        return True
    if new.marks and old.marks:
        return new.is_event and not {"open", "star"} & {*new.marks, *old.marks}
    # On one side only, a mark is an ornament, unless it is all that is said.
    return len(new.terms) > 2 or bool(STATUS.intersection(new.terms)) or any(map(is_number, new.terms))


def _covered(new: Claim, old: Claim) -> bool:
    """Whether nothing is added, and nothing that matters is left out."""
    ours, theirs = Counter(new.terms), Counter(old.terms)
    if _has_arrived(new) and _has_arrived(old):
        for term in ARRIVALS:
            del ours[term], theirs[term]
    if not ours or (ours - theirs - Counter(old.scope)):
        return False
    omitted = theirs - ours - Counter(new.scope)
    if not omitted:
        return True
    if _GUARDED.intersection(omitted) - EVENTS:
        return False
    if ours == Counter(old.lead):
        return len(omitted) > 2  # a shorter tail is a qualifier rather than a description
    return omitted.total() == 1 and len(new.terms) >= MIN_TERMS_TO_OMIT and _is_adjective(min(omitted), old)


def _has_arrived(item: Claim) -> bool:
    """Whether it says in one way that something has come: "adds", "launches", "now has", "New:"."""
    ways = sum(term in ARRIVALS for term in item.terms)
    return len(item.terms) - ways >= 3 and (ways == 1 or (not ways and bool(_ARRIVED.search(item.text))))


def _is_adjective(term: str, item: Claim) -> bool:
    """Whether it stands between an English article and a noun."""
    return any(
        word.meaning == term
        and before.text in ("a", "an", "the", "its", "their", "new")
        and after.meaning
        and word.text.isalpha()
        and not word.is_name
        for before, word, after in zip(item.words, item.words[1:], item.words[2:], strict=False)
    )


def _renamed(new: Claim, old: Claim) -> bool:
    """A name has no synonyms and is never empty: "Plan A", "Adams", "the Large tier"."""

    def names(item: Claim, other: Claim) -> set[str]:
        written = {part for word in other.words for part in word.text.split()}
        found = (word for word in item.words if word.is_name and word.meaning not in _ABBREVIATED)
        return {word.text for word in found if word.meaning not in other.scope} - written - {"version", "i"}

    # A first word has a capital anyway, and the stems of "Daniel" and "Daniele" are the same.
    if new.words and old.words:
        shorter, longer = sorted([new.words[0].text, old.words[0].text])
        if longer == f"{shorter}e":
            return True
    return bool(names(new, old) or (names(old, new) and len(new.terms) >= len(old.terms)))


def _opposed(new: Claim, old: Claim) -> bool:
    ours, theirs = (Counter(word.text for word in item.words) for item in (new, old))
    come, gone = ours - theirs, theirs - ours
    pairs = list(_OPPOSITES)
    if UNWELL.intersection(new.terms):
        pairs += [("is", "was"), ("are", "were")]
    if not any(map(is_number, new.terms)) and len(new.terms) < MIN_TERMS_ALONE:
        pairs += [(out, up) for out in ("is out", "are out", "now out") for up in ("available", "live")]
    if any((one in come and other in gone) or (other in come and one in gone) for one, other in pairs):
        return True
    if new.terms == old.terms and _PIVOTS.intersection(come + gone) == {"to"}:
        return True  # "rose 5%" and "rose to 5%"
    # "Is deploying" or "to deploy", and then "deployed".
    under_way = {word.meaning for a, word in pairwise(old.words) if _progressive(a.text, word.text)}
    if {"that", "which"} & come.keys():  # "a fault affecting" is "a fault that affected"
        under_way.clear()
    done = (word for word in new.words if word.text in come and word.text.endswith(_PAST))
    finished = "being" in gone and not any(text.endswith("ing") for text in come)
    still_at_it = "し て い ま す" in come + gone and new.is_event
    return any(word.meaning in under_way - {""} for word in done) or finished or still_at_it


def _progressive(before: str, word: str) -> bool:
    return before == "to" or (word.split()[0].endswith("ing") and before not in ("and", "by"))


def _recast(new: Claim, old: Claim) -> bool:
    """Whether the same words have changed roles: "A beats B", "3-1", "from X to Y", "A up, B down"."""
    if _negated(new.terms) != _negated(old.terms):
        return True
    ours, theirs = _roles(new), _roles(old)
    shared = [role for role in ours if role in theirs]
    order = [theirs[role] for role in shared]
    for (one, other), (first, second) in zip(pairwise(shared), pairwise(order), strict=True):
        pair = one[0], other[0]
        if first == second + 1 and (all(map(is_number, pair)) or STATUS.issuperset(pair)):
            return True
    # The passive exchanges the two sides of a verb, and means the same. So does "2.4 of X is out".
    free = {RELEASE} if any(map(is_number, new.terms)) else set()
    for passive, active in ((new, old), (old, new)):
        verb, agent = _passive(passive)
        if verb in active.terms and not _passive(active)[0]:
            subject = active.terms[: active.terms.index(verb)]
            if agent and agent not in subject:
                return True
            free |= {verb, "by", *subject}
    return _has_exchange([theirs[role] for role in shared if role[0] not in free])


def _negated(terms: Sequence[str]) -> list[str]:
    return sorted(after for term, after in pairwise([*terms, ""]) if term in NEGATIONS)


def _roles(item: Claim) -> dict[tuple[str, int], int]:
    """The place of each term and pivot, with the occurrences of each numbered."""
    seen: Counter[str] = Counter()
    places: dict[tuple[str, int], int] = {}
    pivots = Counter(word.text for word in item.words if word.text in _PIVOTS)
    for word in item.words:
        if term := word.meaning or (word.text if pivots[word.text] == 1 else ""):
            seen[term] += 1
            places[term, seen[term]] = len(places)
    return places


def _passive(item: Claim) -> tuple[str, str]:
    """The verb of an English passive, and the first term of its agent. Either may be missing."""
    for at, (before, word) in enumerate(pairwise(item.words)):
        rest = item.words[at + 2 :]
        agent = next((each.meaning for each in rest[1:] if each.meaning), "")
        if word.meaning and rest and rest[0].text == "by" and not is_number(agent) and agent != "default":
            return word.meaning, agent
        if before.text in ("was", "were", "been") and word.text.endswith("ed") and word.meaning:
            return word.meaning, ""
        # "Tabs are enabled in Firefox" names the place that "Firefox enables tabs" makes its subject.
        if before.text in ("is", "are", "now") and word.text.endswith("ed") and word.meaning:
            return word.meaning, ""
    return "", ""


def _has_exchange(order: Sequence[int]) -> bool:
    """Whether two things have changed sides around a third. Moving a clause to the front does not."""
    highest, lowest = accumulate(order, max), reversed(list(accumulate(reversed(order), min)))
    return any(high > place > low for high, place, low in zip(highest, order, lowest, strict=True))
