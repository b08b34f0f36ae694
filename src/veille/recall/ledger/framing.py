"""Tell what a report says from what it says about itself: titles, greetings, lead-ins and sign-offs."""

import re
from collections import Counter

from veille.recall.ledger import vocabulary
from veille.recall.ledger.claims import DAY, EVENTS, NEGATIONS, STATUS, UNWELL, Claim, claim, is_number
from veille.recall.ledger.words import MONTHS, meanings

MAX_SCOPE_TERMS = 40

_TITLES = meanings(vocabulary.TITLES)
_CHATTER = _TITLES | meanings(vocabulary.CHATTER)
_GENERIC = _CHATTER | meanings(vocabulary.CATEGORIES)
_CALENDAR = meanings(f"{vocabulary.CALENDAR} {vocabulary.MONTHS}")
_FIELDS = meanings(vocabulary.FIELDS)
_UNITS = meanings("$ € £ %")
_MONTH = "|".join(f"{month[:3]}(?:{month[3:]})?" for month in MONTHS)
_DATE = re.compile(
    r"\d{4}[-/]\d\d?[-/]\d\d?(?:T[\d:.]+Z?)?|\b\d\d?[/.]\d\d?[/.]\d{4}|\b\d\d?/\d\d?(?:/\d\d)?\b"
    r"|\b\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?|\b\d\d? ?[ap]m\b|(?:\d{4}[年년] ?)?\d\d?[月월] ?\d\d?[日일]"
    rf"|\b(?:{_MONTH})\.? \d\d?(?:st|nd|rd|th)?\b(?:,? \d{{4}})?"
    r"|\b(?:day|week|run|edition|digest|report|update|briefing) #?\d+\b(?![.,]\d)",
    re.IGNORECASE,
)
_GREETING = re.compile(
    r"\W*(?:hi|hello|hey|dear|good (?:morning|afternoon|evening)|bonjour|hallo|hola|thanks|cheers|regards)"
    r",? \w+\W*|(?:best|(?:best |kind )?regards|cheers|sincerely),(?: [\w-]+){1,3}",
    re.IGNORECASE,
)
_HAPPENED = re.compile(rf"\b(?:{'|'.join(vocabulary.OCCURRENCES.split())})\b(?! to\b)", re.IGNORECASE)
_WEEKDAYS = meanings("monday tuesday wednesday thursday friday saturday sunday")
_FUTURE = frozenset(["will", "next", "tomorrow"])
_PRONOUN = re.compile(r"\W*(?:it|its|this|they|these|he|she)\b(?! (?:week|morning|month))", re.IGNORECASE)


def subject(item: Claim) -> tuple[str, ...]:
    """What a heading names, without its dates, its counts and its words for any report."""
    if item.literal or _GREETING.fullmatch(item.text):
        return ()
    terms = _undated(item)
    named = [
        term
        for at, term in enumerate(terms)
        if term == "tomorrow"
        or (term not in _GENERIC and not (term.isdigit() and _GENERIC.intersection(terms[at + 1 : at + 2])))
    ]
    return () if set(named) <= NEGATIONS else tuple(named[:MAX_SCOPE_TERMS])


def day(heading: Claim, item: Claim) -> tuple[str, ...]:
    """The date of a heading, as a term of scope, if the item under it could happen on another day too.

    A date in a title is mostly that of the report, so it counts for less than a date alone.
    """
    if item.literal or item.is_event or item.links:
        return ()
    rest = _undated(heading)
    dated = Counter(heading.terms) - Counter(rest)
    # The year, the weekday and the hour come and go with the style.
    date = [term for term in dated.elements() if not re.fullmatch(r"\d{4}|.*:.*", term)]
    date = [term for term in date if term not in _WEEKDAYS] or date
    particular = any(word.is_name or is_number(word.meaning) for word in item.words)
    recurs = _HAPPENED.search(item.text) or (not rest and (not particular or UNWELL.intersection(item.terms)))
    return (DAY + "-".join(sorted(term.lstrip("0") for term in date)),) if date and recurs else ()


def speaks(heading: Claim) -> bool:
    """Whether a heading is a statement, which may be news although all under it is old."""
    named = subject(heading)
    told = any(is_number(term) or term in STATUS or term in EVENTS for term in named)
    return heading.literal or bool(heading.links and named) or len(named) >= (2 if told else 4)


def is_chatter(line: Claim) -> bool:
    """Whether a line is a greeting, a sign-off or a date, and holds no fact."""
    if line.literal or line.links or line.marks:
        return False
    terms = _undated(line)
    written, is_dated = set(line.wording.split()), len(terms) < len(line.terms)
    # What is to come is a fact, unless it is the writer's own "see you tomorrow". So is a bare time.
    if written & _FUTURE and (is_dated or not written & {"i", "me", "we", "you"}):
        return False
    if len(line.terms) == 1 and is_number(line.terms[0]):
        return False
    if {"nothing", "else"} & {word.text for word in line.words} or terms[:1] == ["not"]:
        terms = [term for term in terms if term not in NEGATIONS]
    counts = [at for at, term in enumerate(terms[:-1]) if term.isdigit() and terms[at + 1] in _CHATTER]
    if "here" in line.wording.split():
        terms = [term for at, term in enumerate(terms) if at not in counts and term not in _GENERIC]
    return bool(_GREETING.fullmatch(line.text)) or _CHATTER.issuperset(terms)


def is_idle(line: Claim) -> bool:
    """Whether a line is chatter that cannot be read as a state, as "All good again" can."""
    return is_chatter(line) and not STATUS.intersection([term for term in line.terms if term != "again"][-1:])


def is_title(line: Claim) -> bool:
    """Whether a plain line is a dated title, as in "Robotics digest, 3 May"."""
    if line.literal or line.links or speaks(line):
        return False
    terms = _undated(line)
    return len(terms) < len(line.terms) and bool(terms) and terms[-1] in _TITLES and not line.is_event


def is_field(line: Claim) -> bool:
    """Whether a line only describes the one before it: "Price: $10", "Operational", "It ships today"."""
    if line.literal or not line.words:
        return bool(line.links)
    label = [word.meaning for word in line.words if word.clause == 0]
    labelled = len(label) == 1 and label[0] in _FIELDS and ":" in line.text
    bare = all(term in STATUS or term in _UNITS or is_number(term) for term in line.terms)
    return labelled or bare or bool(_PRONOUN.match(line.text))


def names_its_subject(item: Claim) -> bool:
    """Whether an item opens with who it is about, as a changelog's "Fixed a crash" does not."""
    first = item.words[0] if item.words else None
    opens_with_verb = not first or first.meaning in EVENTS | STATUS or first.text.endswith("ed")
    named = any(word.is_name or is_number(word.meaning) for word in item.words)
    return not opens_with_verb and (named or bool(item.links) or item.is_event)


def _undated(item: Claim) -> list[str]:
    text, dates = _DATE.subn(" ", item.text)
    terms = (claim(text) if dates else item).terms
    dated = {near for at, term in enumerate(terms) if term in _CALENDAR for near in (at - 1, at, at + 1)}
    return [
        term for at, term in enumerate(terms) if not (at in dated and (term in _CALENDAR or term.isdigit()))
    ]
