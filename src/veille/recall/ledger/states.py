"""Whether something that was reported has been overtaken since, so that saying it again is news."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from veille.recall.ledger import vocabulary
from veille.recall.ledger.claims import NEGATIONS, STATUS, UNWELL, WELL, Claim, is_number
from veille.recall.ledger.words import meanings, stem
from veille.records.ledger import Entry, Trace

MAX_STATE_TERMS = 8  # in a longer item, one other word makes another story and not another state
MAX_STATE_WORDS = 2
MIN_LIST = 3  # this many values for one subject in one report are a list

_ANY_SUBJECT = meanings(vocabulary.ANY_SUBJECT)
_UNITS = meanings("$ € £ ¥ ₹ ₽ ₩ % ° chf zł kr 円 元 ms gb mb tb kg km")
_BEFORE_VALUE = frozenset(["is", "are", "now", "to", "at", "has", "costs"])
_AVAILABLE = frozenset(map(stem, ["available", "live", "disponible", "verfügbar"]))


def trace(item: Claim) -> Trace:
    """Part an item into whose state it gives, and that state."""
    values = [] if item.is_event and not _UNITS.intersection(item.terms) else _values(item)
    told = [
        *item.scope,
        *("up" if stem(w.text) in _AVAILABLE else w.meaning for w in item.words if w.meaning),
    ]
    state = [term for term in told if term in STATUS or term in values] + list(item.marks)
    unsaid = {*state, *_ANY_SUBJECT, *_UNITS}
    topic = [term for term in told if term not in unsaid]
    start = next((at for at, term in enumerate(told) if term in state), len(told))
    head = [term for term in told[:start] if term not in unsaid] or topic
    return Trace(
        terms=" ".join([*item.scope, *item.terms]),
        topic=" ".join(sorted(set(topic))),
        head=" ".join(sorted(set(head))),
        state=" ".join(state),
        health=_health(state),
        is_event=item.is_event,
    )


def _values(item: Claim) -> list[str]:
    """The numbers that measure something. The others name something."""
    values = [word.meaning for word, after in pairwise(item.words) if after.meaning in _UNITS]
    values += [word.meaning for before, word in pairwise(item.words) if before.text in _BEFORE_VALUE]
    values += [last.meaning for before, last in pairwise(item.words[-2:]) if before.clause != last.clause]
    return list(filter(is_number, values))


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
    return set(one.head.split()) <= set(other.topic.split()) or set(other.head.split()) <= set(
        one.topic.split()
    )


def _variants(entry: Entry, others: Sequence[Entry]) -> list[Entry]:
    """States that no word list knows: the same sentence with another word in one place.

    Those that were ever reported side by side are the members of a list.
    """
    if entry.trace.is_event:
        return []
    terms = entry.trace.terms.split()
    places: dict[tuple[int, int], list[Entry]] = {}
    for other in others:
        if other.links == entry.links and (place := _varies_at(terms, other.trace.terms.split())):
            places.setdefault(place, []).append(other)
    return [
        other
        for kin in places.values()
        if len({entry.sent, *(other.sent for other in kin)}) > len(kin)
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
        return start, end
    brief = len(one) <= MAX_STATE_TERMS and all(len(middle) <= MAX_STATE_WORDS for middle in middles)
    return (start, end) if start and brief and any(middles) else None


def _shared(one: list[str], other: list[str]) -> int:
    pairs = zip(one, other, strict=False)
    return next((at for at, (a, b) in enumerate(pairs) if a != b), min(len(one), len(other)))


def contradicts(one: Trace, other: Trace) -> bool:
    return _other_health(one, other) or (one.topic == other.topic and _other_value(one, other))
