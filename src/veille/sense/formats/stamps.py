"""Which fields describe the response rather than the data.

A field is judged by its whole name, its place and the shape of its value, never by the clock.
A name that is not listed here counts, so deadlines, estimates, prices, counts and statuses do.
"""

import re
from enum import Enum, auto
from functools import lru_cache


class Place(Enum):
    """Where a field sits."""

    ABOUT = auto()  # under "meta" and the like
    WRAPPER = auto()  # at the top, beside the lists or objects that hold the data
    TOP = auto()  # at the top of a flat document
    RECORD = auto()
    PAIR = auto()  # in a record that holds only a name and this field


_WHEN = r"(?:at|on|date|time|datetime|timestamp|ts|utc|gmt|iso|epoch|unix|ms|millis|local|str|string)*"
_OF = r"(?:date|time|timestamp|data|feed|file|page|report|response|cache)?"
_MADE = re.compile(
    rf"{_OF}(?:last)?(?:generated|generation|rendered|fetched|retrieved|scraped|crawled|cached|polled"
    rf"|refreshed|checked|queried|exported|synced){_WHEN}"
    rf"|last(?:refresh|check|poll|sync|fetch|heartbeat|builddate){_WHEN}"
    rf"|(?:server|response|query|cache)(?:time|date){_WHEN}|requesttimestamp|(?:milli)?secondssinceepoch"
)
_UPDATED = re.compile(
    rf"{_OF}(?:last)?updated{_WHEN}|{_OF}lastupdate{_WHEN}|update(?:time|date){_WHEN}|asof{_WHEN}"
)
_MODIFIED = re.compile(rf"(?:date)?(?:last)?(?:modified|mod){_WHEN}|timestamp{_WHEN}")
_NOW = re.compile(
    rf"(?:now|timestamp|ts|epoch|unixtime|(?:current|request|system|build)(?:time|date)){_WHEN}"
)
_BARE_TIME = re.compile(r"(?:utc|local)?(?:time|datetime)(?:utc|iso)?")
_REQUEST = re.compile(r"x?(?:request|req|trace|correlation|span|ray)id|cfray|nonce|(?:csrf|xsrf)(?:token)?")
_CACHE = re.compile(r"etag|cached|cachehit|cacheage|fromcache|servedby|(?:next|prev)(?:cursor|pagetoken)")
_TIMING = re.compile(
    r"(?:took|qtime|(?:query|execution|exec|processing|generation|render)(?:time|duration))"
    r"(?:in)?(?:ms|millis|s|seconds)?|elapsed(?:time)?(?:ms|millis)"
)
_MAYBE_TIMING = re.compile(
    r"(?:elapsed|elapsedtime|duration|responsetime|latency|time)(?:ms|millis|seconds)?"
)
_ABOUT = re.compile(r"meta|metadata|responsemetadata|header|responseheader|request|debug|cache|diagnostics")
_TIME = re.compile(
    r"\d:\d\d|\d{4}[-/.]\d\d?[-/.]\d|\d[-/.]\d\d?[-/.]\d\d|(?<!\d)[12]\d{9}(?:\d{3,9})?(?!\d)|\d{8}T\d"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d|\d \w+ ago\b",
    re.I,
)
_TIME_WORDS = re.compile(
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun|sec|min|hour|day)[a-z]*"
    r"|[a-z]{1,3}t|[a-z]|[ap]m|utc|date|ago|on|of|st|nd|rd|th"
)


def rule_for(name: str, value: object, place: Place) -> str | None:
    """The rule that ignores this field, or None if it counts."""
    rule = _rule_by_name(name, place)
    if rule is None or rule in ("response timing", "cache or paging state"):
        return rule
    if rule.endswith("time"):
        return rule if is_time(value) else None
    # A small number under a name such as "nonce" is a count; under "objectid", a row number.
    is_count = str(value).isdigit() and len(str(value)) < 9
    return rule if is_count == (rule == "row number") else None


def is_about_response(name: str) -> bool:
    """Whether an object of this name describes the response."""
    return bool(_ABOUT.fullmatch(squeeze(name)))


def may_be_restamped(name: str) -> bool:
    """Whether this field is a generation time if every record has the same value in it."""
    return bool(_MODIFIED.fullmatch(squeeze(name)) or _UPDATED.fullmatch(squeeze(name)))


def is_time(value: object) -> bool:
    """Whether the value is a date or a time, and says nothing else."""
    text = str(value)
    if len(text) > 60 or not _TIME.search(text):
        return False
    return all(_TIME_WORDS.fullmatch(word) for word in re.findall(r"[a-z]+", text.lower()))


@lru_cache(maxsize=4_096)
def squeeze(name: str) -> str:
    """One spelling for lastUpdated, last_updated and Last Updated."""
    return re.sub(r"[\W_]", "", name.lower())


@lru_cache(maxsize=4_096)
def _rule_by_name(name: str, place: Place) -> str | None:
    word = squeeze(name)
    if _MADE.fullmatch(word):
        return "generation time"
    if _UPDATED.fullmatch(word) and place is not Place.PAIR:
        return "update time"
    if place in (Place.RECORD, Place.PAIR):
        return "row number" if word == "objectid" and place is Place.RECORD else None
    if _NOW.fullmatch(word):
        return "generation time"
    if _REQUEST.fullmatch(word):
        return "request id"
    if _TIMING.fullmatch(word):
        return "response timing"
    if place is Place.TOP:
        return None
    if (_BARE_TIME.fullmatch(word) and place is Place.ABOUT) or _MODIFIED.fullmatch(word):
        return "generation time"
    if _CACHE.fullmatch(word):
        return "cache or paging state"
    return "response timing" if place is Place.ABOUT and _MAYBE_TIMING.fullmatch(word) else None
