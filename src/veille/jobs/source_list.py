"""A job's list of sources: read its entries, edit it, and make a `Source` of each.

An entry is kept as one line of text, like an entry of any other list: an address, or a JSON object that has
a `url` or a `script`, and may have a `name` and options of its own.
"""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from veille.errors import InvalidError, NotFoundError
from veille.jobs import options as read
from veille.jobs.source_options import SOURCE_DEFAULTS, SOURCE_OPTIONS
from veille.text import shorten

if TYPE_CHECKING:
    from veille.jobs.source import Source

MAX_SOURCES = 1000
MAX_NAME = 200
MAX_ENTRY_CHARS = 200_000

# What is sent with a request may be a secret, so a job's own go only to the origin of its first source.
REQUEST_OPTIONS = tuple(name for name, each in SOURCE_OPTIONS.items() if each.affects == "fetching")

KEYS = ("url", "script", "name", *SOURCE_OPTIONS)
_SPELLINGS = {"monitor_url": "url", "monitor_script": "script"} | {
    each.flag.partition("/")[0][2:].replace("-", "_"): name for name, each in SOURCE_OPTIONS.items()
}


def unpack(entry: str) -> dict[str, Any]:
    """An entry as a mapping."""
    return dict(json.loads(entry)) if entry.startswith("{") else {"url": entry}


def pack(values: Mapping[str, Any]) -> str:
    """The inverse of `unpack`. Equal mappings give the same text."""
    if values.keys() == {"url"}:
        return str(values["url"])
    return json.dumps({key: values[key] for key in KEYS if key in values}, ensure_ascii=False)


def as_json(entry: str) -> str | dict[str, Any]:
    """An entry as records and job files show it."""
    return unpack(entry) if entry.startswith("{") else entry


def key_named(typed: str) -> str:
    """The key of an entry that `typed` stands for. A flag's spelling will do."""
    word = typed.strip().lower().replace("-", "_")
    if (key := _SPELLINGS.get(word, word)) not in KEYS:
        raise InvalidError(f"A source has no setting {shorten(typed, 40)!r}", f"It has {', '.join(KEYS)}.")
    return key


def read_sources(value: object) -> tuple[str, ...]:
    """The entries, from addresses, mappings and JSON objects. An exact repeat is left out."""
    given = value if isinstance(value, list | tuple) else [value]
    given = [each for each in given if not isinstance(each, str) or each.strip()]
    if len(given) > MAX_SOURCES:
        raise InvalidError(f"It has {len(given):,} sources", f"The limit is {MAX_SOURCES:,}. Split the job.")
    entries = []
    for number, each in enumerate(given, start=1):
        try:
            entries.append(read_entry(each))
        except InvalidError as error:
            place = f" (source {number})" if len(given) > 1 else ""
            raise InvalidError(f"{error.cause}{place}", error.fix) from error
    return tuple(dict.fromkeys(entries))


def read_entry(given: object) -> str:
    """One entry, checked. An option that is null follows the job; an empty one does not."""
    if isinstance(given, str) and given.lstrip().startswith("{"):
        try:
            given = json.loads(read.text(MAX_ENTRY_CHARS)(given))
        except (ValueError, RecursionError):
            raise InvalidError("That is not a JSON object", 'Write it like {"url": "https://..."}.') from None
    if not isinstance(given, Mapping):
        return read.page_url(given)
    named = {key_named(str(key)): value for key, value in given.items() if value is not None}
    values = {key: _read_value(key, value) for key, value in named.items()}
    values = {key: value for key, value in values.items() if value or key in SOURCE_OPTIONS}
    if ("url" in values) == ("script" in values):
        raise InvalidError("A source has either a url or a script", "Give exactly one of them.")
    return pack(values)


def _read_value(key: str, value: object) -> object:
    try:
        if isinstance(value, str) and not value.strip():
            return [] if key in SOURCE_OPTIONS and SOURCE_OPTIONS[key].kind == "list" else ""
        if key in SOURCE_OPTIONS:
            return SOURCE_OPTIONS[key].read(value)
        return read.page_url(value) if key == "url" else read.line(_name(value) if key == "name" else value)
    except InvalidError as error:
        raise InvalidError(f"{key}: {error.cause}", error.fix) from error


def _name(value: object) -> object:
    return read.text(MAX_NAME)(value)


def entry_for(url: str | None, script: str | None) -> list[str]:
    """The list of a job that has at most one monitor."""
    return [url] if url else [pack({"script": script})] if script else []


def with_first(entries: Sequence[str], place: Mapping[str, str]) -> list[str]:
    """The list with another address or script for its first source, which keeps its reading options."""
    first = unpack(entries[0]) if entries else {}
    moved = origin_of(first.get("url")) != origin_of(place.get("url"))
    dropped = ("url", "script", *(("name", *REQUEST_OPTIONS) if moved else ()))
    kept = {key: value for key, value in first.items() if key not in dropped}
    return list(dict.fromkeys([pack({**kept, **place}), *entries[1:]]))


def handing_down(entries: Sequence[str], origin: object, options: Mapping[str, Any]) -> list[str]:
    """The list in which each source at `origin` has these options for itself."""
    unpacked = map(unpack, entries)
    return [pack({**options, **each} if origin_of(each.get("url")) == origin else each) for each in unpacked]


def position_of(sources: Sequence["Source"], ref: str) -> int:
    """Find a source by its name in any letter case, its address or its script, else by its number from 1."""
    typed = ref.strip()
    found = [at for at, each in enumerate(sources) if each.name.casefold() == typed.casefold() != ""]
    found = found or [
        at for at, each in enumerate(sources) if typed in (each.monitor_url, each.monitor_script)
    ]
    found = found or [at for at in range(len(sources)) if typed == str(at + 1)]
    if not found:
        raise NotFoundError(
            "The job has no such source", "Give a name, an address or a number from its list."
        )
    if len(found) > 1:
        numbers = ", ".join(str(at + 1) for at in found[:10])
        raise InvalidError(f"That matches the sources number {numbers}", "Give the number of one.")
    return found[0]


def origin_of(url: str | None) -> tuple[str, str | None, int] | None:
    if not url:
        return None
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def sources_of(entries: Sequence[str], defaults: Mapping[str, Any]) -> list["Source"]:
    """Each entry's source. `defaults` are the job's options, which an entry's own override."""
    from veille.jobs.source import Source

    foreign = {**defaults, **{name: SOURCE_DEFAULTS[name] for name in REQUEST_OPTIONS}}
    has_secrets = len(entries) > 1 and foreign != defaults
    home = origin_of(unpack(entries[0]).get("url")) if has_secrets else None
    sources: list[Source] = []
    places: set[tuple[str | None, str | None]] = set()
    for entry in entries:
        own = unpack(entry)
        url, script, name = own.pop("url", None), own.pop("script", None), own.pop("name", "")
        options = dict(foreign if has_secrets and origin_of(url) != home else defaults)
        for key, value in own.items():
            options[key] = tuple(value) if isinstance(value, list) else value
            if value == "":
                options[key] = SOURCE_DEFAULTS[key]
        variant = (name or entry) if (url, script) in places else ""
        places.add((url, script))
        sources.append(Source(monitor_url=url, monitor_script=script, name=name, variant=variant, **options))
    return sources
