"""Tell what a report says from what it says about itself: titles, lead-ins, greetings and sign-offs.

A text is only taken for framing if all of it is known. Anything else counts, so a gap in these lists
sends an item to the judge, and never drops it.
"""

import re
from functools import lru_cache

from veille.ledger.wording import links, without_links, wording

MAX_CHARACTERS = 200

_MONTH = (
    r"(?:jan(?:uary|vier|uar)?|feb(?:ruary|ruar)?|février|mar(?:ch|s)?|märz|apr(?:il)?|avril|ma[yi]|jun[ei]?"
    r"|juin|jul[yi]?|juillet|aug(?:ust)?|août|sept?(?:ember|embre)?|o[ck]t(?:ober|obre)?"
    r"|nov(?:ember|embre)?|d[eé][cz](?:ember|embre)?)"
)
DAY_OF_MONTH = re.compile(rf"\b\d\d?(?:st|nd|rd|th|\.)? {_MONTH}\b(?:,? \d{{4}})?", re.IGNORECASE)
_DATE = re.compile(
    r"\b\d{4}-\d\d-\d\d(?:T[\d:.]+Z?)?"
    rf"|{DAY_OF_MONTH.pattern}|\b{_MONTH}\.? \d\d?(?:st|nd|rd|th)?\b(?:,? \d{{4}})?"
    r"|\b\d{1,4}[/.]\d\d?[/.]\d{4}\b|\b\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?"
    r"|(?:\d{4}[年년] ?)?\d\d?[月월] ?\d\d?[日일]|\([月火水木金土日월화수목금토일]\)"
    r"|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b|\b(?:day|week|edition) #?\d+\b",
    re.IGNORECASE,
)
_COUNT = re.compile(r"(?<![\dA-Za-z.,])\d{1,3}(?![.,]?\d)")
_NAMES_A_REPORT = re.compile(
    r"digest|brief|report|news|summary|roundup|updates|highlights|bulletin|revue|bericht|resumen|сводка"
    r"|日报|简报|ニュース|브리핑",
    re.IGNORECASE,
)
_OF_ANY_REPORT = frozenset(
    re.findall(
        r"\w+",
        """a an the of for from in on and is are s i ve have here what your my this these some
        today daily weekly morning evening latest recent new top key main quick found
        news digest brief briefing report summary roundup recap overview update updates highlights
        headlines stories items findings developments""",
    )
)
_COURTESY = re.compile(
    r"\b(?:(?:hi|hello|hey)(?: there| all| team)?|good (?:morning|afternoon|evening)|bonjour|hallo|hola"
    r"|thanks(?: for reading)?|cheers|(?:best |kind )?regards(?: veille)?|veille|stay tuned"
    r"|have a (?:good|great|nice) (?:day|week|weekend)|that s (?:all|it) for (?:now|today)"
    r"|let me know if you (?:need|want|d like|would like) (?:more(?: details?)?|anything else))\b"
)


def is_chatter(text: str) -> bool:
    """Whether it is only a greeting, a sign-off, or words such as "Here is today's digest"."""
    if len(text) > MAX_CHARACTERS or links(text):
        return False
    words = wording(_DATE.sub(" ", text))
    if _COURTESY.search(words):
        return _OF_ANY_REPORT.issuperset(_COURTESY.sub(" ", words).split())
    return bool(words) and _OF_ANY_REPORT.issuperset(words.split())


def addresses_the_reader(text: str) -> bool:
    """Chatter that says nothing even on its own, where "New items found" may be the news."""
    return is_chatter(text) and bool(_COURTESY.search(words := wording(text)) or words.startswith("here "))


def is_dated_title(text: str) -> bool:
    """Whether its date is that of the report, as in "Robotics digest, 3 May" and not in "Moved to 3 May"."""
    if len(text) > MAX_CHARACTERS or links(text) or not wording(_DATE.sub(" ", text)):
        return False
    return bool(_DATE.search(text) and _NAMES_A_REPORT.search(text))


def counts(heading: str) -> set[int]:
    """Its small whole numbers, apart from dates. One of them may say how many items follow."""
    return set(map(int, _COUNT.findall(_DATE.sub(" ", without_links(heading)))))


@lru_cache(256)
def subject(heading: str) -> str:
    """What a heading says about the items under it."""
    if is_chatter(heading):
        return ""
    if is_dated_title(heading):
        return wording(_DATE.sub(" ", heading))
    return " ".join([wording(heading) or heading, *sorted(links(heading))])


@lru_cache(256)
def dates(heading: str) -> tuple[str, ...]:
    return tuple(wording(date) for date in _DATE.findall(heading))
