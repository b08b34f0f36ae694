"""Whether something that was reported has been overtaken since, so that saying it again is news."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, takewhile

from veille.recall.ledger import vocabulary
from veille.recall.ledger.claims import NEGATIONS, STATUS, UNWELL, WELL, Claim, is_number
from veille.recall.ledger.words import MONTHS, Word, meanings, stem
from veille.records.ledger import Entry, Trace

MAX_STATE_TERMS = 8  # in a longer item, one other word makes another story and not another state
MAX_STATE_WORDS = 2
MIN_LIST = 3  # this many values for one subject in one report are a list

_ANY_SUBJECT = meanings(vocabulary.ANY_SUBJECT)
_UNITS = meanings("$ € £ ¥ ₹ ₽ ₩ % ° chf zł kr 円 元 ms gb mb tb kg km")
_UNSAID = _ANY_SUBJECT | _UNITS
_BEFORE_VALUE = frozenset(["is", "are", "now", "to", "at", "has", "costs"])
_AVAILABLE = frozenset(map(stem, ["available", "live", "disponible", "verfügbar"]))
_CONDITIONS, _LABELS = meanings(vocabulary.CONDITIONS), meanings(vocabulary.LABELS)
_OVER = re.compile(
    rf"\b(?:was|were|had|yesterday|\d\d?:\d\d|\d{{4}}|(?:{'|'.join(MONTHS)}) \d+)\b", re.IGNORECASE
)
_NO_OUTAGE = re.compile(r"\b(?:up|down) (?:by |to )?[$€£]?\d|\berror (?:messages?|handling)\b", re.IGNORECASE)
_STANDING = re.compile(r"\b(?:is|are|now|current\w*|latest|deployed|running|active|live)\b", re.IGNORECASE)


def trace(item: Claim) -> Trace:
    """Part an item into whose state it gives, and that state."""
    values = set() if item.is_event and not _UNITS.intersection(item.terms) else _values(item)
    told = [(term, term in STATUS) for term in item.subjects]
    for at, word in enumerate(item.words):
        if term := _as_state(word, item):
            told.append((term, term in STATUS or at in values))
    state = [term for term, is_state in told if is_state] + list(item.marks)
    topic = [term for term, is_state in told if not is_state and term not in _UNSAID]
    head = [term for term, _ in takewhile(lambda each: not each[1], told) if term not in _UNSAID] or topic
    return Trace(
        terms=" ".join([*item.subjects, *item.terms]),
        topic=" ".join(sorted(set(topic))),
        head=" ".join(sorted(set(head))),
        state=" ".join(state),
        health=_health(state),
        is_event=item.is_event,
    )


def _as_state(word: Word, item: Claim) -> str:
    """Some words for a release are also words for a state: "tickets are available", "power is out"."""
    if word.text in ("is out", "are out") and len(item.terms) == 2 and not any(map(is_number, item.terms)):
        return "down"
    return "up" if stem(word.text) in _AVAILABLE else word.meaning


def _values(item: Claim) -> set[int]:
    """The places of the numbers that measure something. The others name something."""
    places = set()
    for at, (one, after) in enumerate(pairwise(item.words)):
        if after.meaning in _UNITS:
            places.add(at)
        if one.text in _BEFORE_VALUE or (at + 2 == len(item.words) and one.clause != after.clause):
            places.add(at + 1)
    return {at for at in places if is_number(item.words[at].meaning)}


def _health(state: Sequence[str]) -> str:
    """Whether it says well (+), unwell (-), both or neither."""
    well = bool(WELL.intersection(state)) or "well" in state
    unwell = bool(UNWELL.intersection(state)) or "unwell" in state or "doubtful" in state
    if NEGATIONS.intersection(state):
        well, unwell = unwell, well or not unwell
    return "+" * well + "-" * unwell


def overtakers(entry: Entry, others: Sequence[Entry]) -> list[Entry]:
    """Of `others`, those that have given another state for the subject of `entry` since it was last sent."""
    others = [other for other in others if other.id != entry.id]
    later = [other for other in others if other.sent > entry.sent]
    found = [other for other in later if _other_health(entry.trace, other.trace)]
    # Of two states in one report, either may be the one that stood.
    found += [
        other
        for other in others
        if other.sent == entry.sent
        and other.trace.topic == entry.trace.topic
        and _other_health(entry.trace, other.trace)
    ]
    if not later:
        return found
    valued = [other for other in others if _other_value(entry.trace, other.trace)]
    alike = Counter(other.sent for other in valued if other.trace.topic == entry.trace.topic)
    found += [other for other in valued if other.sent > entry.sent and alike[other.sent] < MIN_LIST]
    return found + _variants(entry, others)


def lapsed(entry: Entry, others: Sequence[Entry]) -> list[Entry]:
    """What has been reported since an outage, or an all-clear, was last mentioned.

    Any of it may have told the end of that state, in words that no list knows.
    """
    ours = entry.trace
    if ours.is_event or len(ours.health) != 1 or not _CONDITIONS.intersection(ours.state.split()):
        return []
    if _OVER.search(entry.text) or _NO_OUTAGE.search(entry.text):
        return []
    if ours.health == "+" and len(_set(ours.topic)) > MAX_STATE_WORDS:
        return []
    return [other for other in others if other.sent > entry.seen and other.trace.health != ours.health]


def _other_health(one: Trace, other: Trace) -> bool:
    if one.state == other.state or not (one.health or other.health):
        return False
    if one.topic == other.topic:
        return True
    if not (one.topic and other.topic):
        # "All systems are back to normal" speaks for every subject.
        general, particular = (other, one) if one.topic else (one, other)
        return "+" in general.health and "-" in particular.health
    return bool(one.health and other.health) and one.health != other.health and _related(one, other)


def _other_value(one: Trace, other: Trace) -> bool:
    if not (one.state and other.state) or one.state == other.state:
        return False
    if one.topic == other.topic:
        return True
    return _related(one, other) and all(any(map(is_number, each.state.split())) for each in (one, other))


def _related(one: Trace, other: Trace) -> bool:
    return _set(one.head) <= _set(other.topic) or _set(other.head) <= _set(one.topic)


@lru_cache(maxsize=1024)
def _set(terms: str) -> frozenset[str]:
    return frozenset(terms.split())


def _variants(entry: Entry, others: Sequence[Entry]) -> list[Entry]:
    """States that no word list knows: the same sentence with another word in one place.

    Those that were ever reported side by side are the members of a list.
    """
    if entry.trace.is_event or not any(other.sent > entry.seen for other in others):
        return []
    terms = entry.trace.terms.split()
    # The number of "Issue 12 was closed" says which issue, and is no state of it.
    numbered = [at for at in range(1, len(terms) - 1) if terms[at - 1] in _LABELS and is_number(terms[at])]
    naming = [] if _STANDING.search(entry.text) else [(at, len(terms) - at - 1) for at in numbered]
    places: dict[tuple[int, int], list[Entry]] = {}
    ours = _set(entry.trace.terms)
    for other in others:
        if ours.isdisjoint(_set(other.trace.terms)):
            continue
        if other.links == entry.links and (place := _varies_at(terms, other.trace.terms.split())):
            places.setdefault(place, []).append(other)
    return [
        other
        for place, kin in places.items()
        if place not in naming and len({entry.sent, *(other.sent for other in kin)}) > len(kin)
        for other in kin
        if other.sent > entry.seen
    ]


def _varies_at(one: list[str], other: list[str]) -> tuple[int, int] | None:
    """How many terms they share at each end, if what lies between could be a state."""
    if not (one and other) or (one[0] != other[0] and one[-1] != other[-1]):
        return None
    start = _shared(one, other)
    end = _shared(one[start:][::-1], other[start:][::-1])
    middles = [terms[start : len(terms) - end] for terms in (one, other)]
    if all(middle and all(map(is_number, middle)) for middle in middles):
        return (start, end) if len(middles[0]) == 1 or not _UNITS.intersection(one) else None
    brief = len(one) <= MAX_STATE_TERMS and all(len(middle) <= MAX_STATE_WORDS for middle in middles)
    return (start, end) if start and brief and any(middles) else None


def _shared(one: list[str], other: list[str]) -> int:
    pairs = zip(one, other, strict=False)
    return next((at for at, (a, b) in enumerate(pairs) if a != b), min(len(one), len(other)))


def contradicts(one: Trace, other: Trace) -> bool:
    return _other_health(one, other) or (one.topic == other.topic and _other_value(one, other))
