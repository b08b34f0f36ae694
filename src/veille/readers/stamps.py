"""Which fields describe the response rather than the data.

A field is judged by its whole name, its place and the shape of its value, never by the clock.
A name that is not listed here counts, so deadlines, estimates, prices, stock and statuses do.
"""

import re
from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple


class FieldPosition(Enum):
    """Where a field sits."""

    ABOUT = auto()  # under "meta" and the like
    WRAPPER = auto()  # at the top, beside the lists or objects that hold the data
    TOP = auto()  # at the top of a flat document
    RECORD = auto()
    DOCUMENT = auto()  # in a record that stands in a list
    PAIR = auto()  # in a record that holds only a name and this field


_WHEN = r"(?:at|on|date|time|datetime|timestamp|ts|utc|gmt|iso|epoch|unix|ms|millis|local|str|string){0,4}"
_OF = r"(?:date|time|timestamp|data|feed|file|page|report|response|cache)?"
_MADE = re.compile(
    rf"{_OF}(?:last)?(?:generated|generation|rendered|fetched|retrieved|scraped|crawled|cached|polled"
    rf"|refreshed|checked|queried|exported|synced){_WHEN}"
    rf"|last(?:refresh|check|poll|sync|fetch|heartbeat|builddate|pulled|accessed|viewed){_WHEN}"
    rf"|next(?:refresh|poll|sync|fetch){_WHEN}"
    rf"|(?:server|cache)(?:time|date){_WHEN}|requesttimestamp|(?:milli)?secondssinceepoch"
)
_UPDATED = re.compile(
    rf"{_OF}(?:last)?updated{_WHEN}|{_OF}lastupdate{_WHEN}|update(?:time|date){_WHEN}|asof{_WHEN}"
)
_MODIFIED = re.compile(rf"(?:date)?(?:last)?(?:modified|mod){_WHEN}|timestamp{_WHEN}")
_NOW = re.compile(
    rf"(?:now|timestamp|ts|epoch|unixtime|(?:current|system|build)(?:time|date)"
    rf"|(?:request|response|query)time(?:stamp)?){_WHEN}"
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
_ATTENTION = r"(?:stargazer|watcher|fork|reaction|like|comment|download|pull|view|follower|applicant|upvote)"
_COUNTER = re.compile(
    rf"(?:num|total)?{_ATTENTION}s?count|stars?count|(?:num|total){_ATTENTION}s|(?!pulls){_ATTENTION}s"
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


class FieldRule(NamedTuple):
    """Ignore a field that has such a name, place and value."""

    name: str
    names: re.Pattern[str]
    places: frozenset[FieldPosition]
    fits: Callable[[object], bool]


def is_about_response(name: str) -> bool:
    """Whether an object of this name describes the response."""
    return bool(_ABOUT.fullmatch(normalize_field_name(name)))


def is_counter(name: str, value: object) -> bool:
    """Whether this field counts attention, as `download_count` does, or is a tally of reactions."""
    if isinstance(value, dict):
        return name == "reactions" and "total_count" in value
    if type(value) is not int or not _COUNTER.fullmatch(word := normalize_field_name(name)):
        return False
    # A plan's `"downloads": 500` is a quota.
    return word not in ("downloads", "views") or value % 5 != 0


def may_be_generation_time(name: str) -> bool:
    """Whether this field is a generation time if every record has the same value in it."""
    return bool(
        _MODIFIED.fullmatch(normalize_field_name(name)) or _UPDATED.fullmatch(normalize_field_name(name))
    )


def is_update_time(name: str) -> bool:
    """In a document, such a field says that it was edited. Around the data, it says when that was fetched."""
    return bool(_UPDATED.fullmatch(normalize_field_name(name)))


def is_time(value: object) -> bool:
    """Whether the value is a date or a time, and says nothing else."""
    text = str(value)
    if len(text) > 60 or not _TIME.search(text):
        return False
    return all(_TIME_WORDS.fullmatch(word) for word in re.findall(r"[a-z]+", text.lower()))


@lru_cache(maxsize=4_096)
def normalize_field_name(name: str) -> str:
    """One spelling for lastUpdated, last_updated and Last Updated."""
    return re.sub(r"[\W_]", "", name.lower())


def _is_small_number(value: object) -> bool:
    return str(value).isdigit() and len(str(value)) < 9


def _is_measure(value: object) -> bool:
    return bool(re.fullmatch(r"[\d.e-]+ ?(?:[mµun]?s|sec|seconds)?", str(value)))


def _is_machine(value: object) -> bool:
    return bool(re.fullmatch(r"[a-z][a-z-]*\d[a-z\d-]*(?:\.[a-z][a-z\d-]*)*", str(value)))


_ABOUT_ONLY = frozenset({FieldPosition.ABOUT})
_AROUND = _ABOUT_ONLY | {FieldPosition.WRAPPER}
_OUTSIDE_RECORDS = _AROUND | {FieldPosition.TOP}
_IN_RECORDS = frozenset({FieldPosition.RECORD, FieldPosition.DOCUMENT})
_FIELD_RULES = (
    FieldRule("generation time", _MADE, frozenset(FieldPosition), is_time),
    FieldRule("generation time", _NOW, _OUTSIDE_RECORDS, is_time),
    FieldRule("generation time", _MODIFIED, _AROUND, is_time),
    FieldRule("generation time", _BARE_TIME, _ABOUT_ONLY, is_time),
    FieldRule("update time", _UPDATED, _OUTSIDE_RECORDS | {FieldPosition.RECORD}, is_time),
    FieldRule("request id", _REQUEST, _OUTSIDE_RECORDS, lambda value: not _is_small_number(value)),
    FieldRule("response timing", _TIMING, _OUTSIDE_RECORDS, _is_measure),
    FieldRule("response timing", _MAYBE_TIMING, _ABOUT_ONLY, _is_measure),
    FieldRule("cache or paging state", _CACHE, _AROUND, lambda _: True),
    FieldRule("cache or paging state", re.compile("hit|age|ttl"), _ABOUT_ONLY, lambda _: True),
    FieldRule("server name", re.compile("server|servername|serverid|hostname|pod"), _AROUND, _is_machine),
    FieldRule("row number", re.compile("objectid"), _IN_RECORDS, _is_small_number),
)


def rule_for(name: str, value: object, place: FieldPosition) -> str | None:
    """The rule that ignores this field, or None if it counts."""
    for rule in _rules_about(name):
        if place in rule.places and rule.fits(value):
            return rule.name
    return None


@lru_cache(maxsize=4_096)
def _rules_about(name: str) -> tuple[FieldRule, ...]:
    return tuple(rule for rule in _FIELD_RULES if rule.names.fullmatch(normalize_field_name(name)))
