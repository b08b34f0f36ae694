"""Read an iCalendar file (RFC 5545): one item for each event, task or journal entry.

Repeats are not worked out and times keep their zone, so only the file's content lines need parsing.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.readers.items import MAX_ITEMS, Ignored, Item, Reading, cut_long_items
from veille.readers.json import narrow
from veille.readers.records import (
    MAX_DEPTH,
    MAX_RECORD_CHARS,
    MAX_VALUES,
    label,
    over_limit,
    passages,
    read_records,
    within_text_limit,
)
from veille.util.language import phrase

_START = re.compile(r"\s*BEGIN:VCALENDAR[ \t]*$", re.IGNORECASE | re.MULTILINE)
_START_IN_BYTES = re.compile(rb"(?:\xef\xbb\xbf)?\s*BEGIN:VCALENDAR", re.IGNORECASE)
_LINE = re.compile(r'([\w.-]++)((?:;(?:[^":;]|"[^"]*+")*+)*+):(.*)')
_PARAMETER = re.compile(r';([\w-]+)=((?:[^";]|"[^"]*+")*+)')
_ESCAPE = re.compile(r"\\([\\;,nN])")
_TIME = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)(\d\d)(Z)?)?")
_STAMP = re.compile(
    r"dtstamp|created|last-modified|sequence|x-.*(?:stamp|sequence|generation|modified|lastack)"
)

_ENTRIES = frozenset({"VEVENT", "VTODO", "VJOURNAL", "VFREEBUSY"})
_TIMES = frozenset({"dtstart", "dtend", "due", "completed", "recurrence-id", "exdate", "rdate"})
_LISTS = frozenset({"categories", "resources", "exdate", "rdate"})
_NAMES = {
    "dtstart": "start",
    "dtend": "end",
    "rrule": "repeats",
    "exdate": "except",
    "recurrence-id": "instead_of",
}
_FIRST = ("start", "end", "due", "status", "location")

Event = dict[str, str]


class _Property(NamedTuple):
    name: str
    parameters: str
    value: str


def unfolded(body: bytes) -> bytes:
    """A calendar's lines may be folded inside a character, so they are joined before they are decoded."""
    return re.sub(rb"\r?\n[ \t]", b"", body) if _START_IN_BYTES.match(body) else body


def read_calendar(text: str, spec: Source) -> Reading | None:
    """Read the text as a calendar, or give None if it is something else."""
    if not _START.match(text) or (spec.exact and not (spec.select or spec.exclude)):
        return None
    if text.count("\n") > MAX_VALUES:
        raise over_limit(phrase("{limit:,} values", limit=MAX_VALUES))
    ignored: list[Ignored] = []
    events = [_event(properties, ignored) for properties in _entries(text)]
    parts, excluded = narrow(events, spec)
    if spec.select:
        # Many exports make up new ids each time, so an id counts only if it is asked for alone.
        for event in events:
            event.pop("uid", None)
        return read_records("calendar", parts, spec)._replace(ignored=[*excluded, *ignored])
    items = within_text_limit(item for event in events for item in _items(event))
    return Reading("calendar", cut_long_items(items), [*excluded, *ignored])


def events_in(text: str) -> list[Event]:
    return [_event(properties, []) for properties in _entries(text)]


def _entries(text: str) -> Iterator[list[_Property]]:
    """The properties of each entry, without those of its alarms."""
    inside: list[str] = []
    properties: list[_Property] = []
    count = 0
    for line in re.sub(r"\n[ \t]", "", text.lstrip()).split("\n"):
        found = _LINE.match(line)
        # Some exports leave a line break in a value as it is.
        name, parameters, value = found.groups() if found else ("description", "", line)
        name, value = name.lower(), value.strip()
        if name == "begin":
            inside.append(value.upper())
            if len(inside) > MAX_DEPTH:
                raise over_limit(phrase("{limit} levels of nesting", limit=MAX_DEPTH))
        elif name == "end":
            if inside[-1:] != [value.upper()]:
                raise _broken()
            if inside.pop() in _ENTRIES:
                if (count := count + 1) > MAX_ITEMS:
                    raise over_limit(phrase("{limit:,} events", limit=MAX_ITEMS))
                yield properties
                properties = []
        elif inside and inside[-1] in _ENTRIES and value:
            properties.append(_Property(name, parameters, value))
    if inside:
        raise _broken()


def _broken() -> OutsideError:
    return OutsideError(
        phrase("The calendar is cut short or broken: its BEGIN and END lines do not match"),
        phrase("If it always is, watch it as text with --exact."),
        transient=True,
    )


def _event(properties: list[_Property], ignored: list[Ignored]) -> Event:
    values: dict[str, list[str]] = {}
    for each in properties:
        if _STAMP.fullmatch(each.name):
            ignored.append(Ignored(f"{each.name.upper()}: {each.value}", "calendar stamp"))
        else:
            values.setdefault(_NAMES.get(each.name, each.name), []).extend(_values(each))
    return {name: ", ".join(sorted(parts)) for name, parts in values.items()}


def _values(each: _Property) -> Iterator[str]:
    parameters = {name.upper(): value.strip('"') for name, value in _PARAMETER.findall(each.parameters)}
    for value in re.split(r"(?<!\\),", each.value) if each.name in _LISTS else [each.value]:
        if each.name in _TIMES and (time := _TIME.fullmatch(value)):
            year, month, day, hour, minute, second, utc = time.groups()
            clock = f"{hour}:{minute}:{second}".removesuffix(":00") if hour else ""
            words = [f"{year}-{month}-{day}", clock, "UTC" if utc else parameters.get("TZID", "")]
        elif each.name == "rrule":
            words = sorted(value.split(";"), key=lambda part: (not part.startswith("FREQ"), part))
        else:
            text = _ESCAPE.sub(lambda escape: " " if escape[1] in "nN" else escape[1], value)
            words = [parameters.get("CN", ""), text, parameters.get("PARTSTAT", "").lower()]
        yield " ".join(" ".join(words).split())


def _items(event: Event) -> Iterator[Item]:
    """One item; or for a long event, one more for each sentence of its long fields."""
    fields = dict(event)
    uid, title = fields.pop("uid", ""), fields.pop("summary", "Untitled")
    key = f"{uid} {fields.get('instead_of', '')}" if uid else ""
    link = fields.pop("url") if re.fullmatch(r"https?://\S+", fields.get("url", "")) else ""
    names = [name for name in _FIRST if name in fields] + sorted(fields.keys() - set(_FIRST))
    is_long = sum(len(name) + len(fields[name]) for name in names) > MAX_RECORD_CHARS
    apart = {name for name in names if is_long and name not in _FIRST}
    text = "; ".join([title, *(f"{name}: {fields[name]}" for name in names if name not in apart)])
    yield Item(text, link=link, key=key)
    whose = label(f"{title} {fields.get('start', '')}".strip())
    for name in sorted(apart):
        yield from (Item(f"{whose}; {name}: {piece}") for piece in passages(fields[name]))
