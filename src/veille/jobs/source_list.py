"""A job's list of sources: read its entries, find one, and make a `Source` of each."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from veille.errors import InvalidError, NotFoundError
from veille.jobs import options as read
from veille.jobs.mailbox_address import is_mailbox, mailbox_url, page_or_mailbox, parse_mailbox
from veille.jobs.source_options import SOURCE_DEFAULTS, SOURCE_OPTIONS, SourceOptions
from veille.util.frozen import build
from veille.util.text import shorten

if TYPE_CHECKING:
    from veille.jobs.source import Source

MAX_SOURCES = 1000
MAX_NAME = 200
MAX_ENTRY_CHARS = 200_000
MAX_TOPIC = 500
DEFAULT_SERVICE = "news"


def _topic(value: object) -> str:
    return " ".join(read.line(read.text(MAX_TOPIC)(value)).split())


# A source's kind is the key that gives its address, as in {"script": "stock.sh"}. This reads the address.
KINDS: dict[str, read.Reader] = {
    "url": page_or_mailbox,
    "script": read.line,
    "topic": _topic,
    "mailbox": mailbox_url,
}
# The job's settings that stand for a list of one source, and the kind of that source.
SHORTHAND = {"monitor_url": "url", "monitor_script": "script"}
# What is sent with a request may be a secret, so a job's own go only to the origin of its first source.
REQUEST_OPTIONS = tuple(name for name, each in SOURCE_OPTIONS.items() if each.affects == "fetching")
_SPELLINGS = SHORTHAND | {
    each.flag.partition("/")[0][2:].replace("-", "_"): name for name, each in SOURCE_OPTIONS.items()
}

Origin = tuple[str, str | None, int] | None


@dataclass(frozen=True)
class SourceEntry:
    """One source as its job lists it. `options` are those that it has for itself, as plain JSON."""

    kind: str
    address: str
    name: str = ""
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    id: str = ""  # empty until it is in a job's list
    via: str = ""  # of a topic, whose address is its words: the service that is searched

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From settings that have been checked."""
        if len(kinds := values.keys() & KINDS) != 1:
            raise InvalidError(f"A source has either a {' or a '.join(KINDS)}", "Give exactly one of them.")
        (kind,) = kinds
        own = ((key, values[key]) for key in SOURCE_OPTIONS if key in values) if len(values) > 1 else ()
        options = {key: list(value) if isinstance(value, tuple) else value for key, value in own}
        if "via" in values and kind != "topic":
            raise InvalidError("Only a topic has a via", "Leave it out.")
        via = values.get("via", DEFAULT_SERVICE).lower() if kind == "topic" else ""
        address = values[kind]
        kind = "mailbox" if kind == "url" and is_mailbox(address) else kind
        return cls(kind, address, values.get("name", ""), options, values.get("id", ""), via)

    def settings(self) -> dict[str, Any]:
        own = {key: value for key, value in (("via", self.via), ("name", self.name)) if value}
        return {self.kind: self.address, **own, **self.options}

    def as_json(self) -> str | dict[str, Any]:
        """As records and job files show it: a bare address, where that says it all."""
        is_bare = self.kind in ("url", "mailbox") and not (self.name or self.options)
        return self.address if is_bare else self.settings()

    def __str__(self) -> str:
        """As --source takes it."""
        shown = self.as_json()
        return shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False)

    @property
    def place(self) -> tuple[str, str, str]:
        return self.kind, self.address, self.via

    @property
    def origin(self) -> Origin:
        if self.kind == "mailbox":
            _, host, port, _ = parse_mailbox(self.address)
            return "imaps", host, port
        if self.kind != "url":
            return None
        parts = urlsplit(self.address)
        return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def key_named(typed: str) -> str:
    """The key of an entry that `typed` stands for. A flag's spelling will do."""
    word, keys = typed.strip().lower().replace("-", "_"), (*KINDS, "via", "name", *SOURCE_OPTIONS)
    if (key := _SPELLINGS.get(word, word)) not in keys:
        raise InvalidError(f"A source has no setting {shorten(typed, 40)!r}", f"It has {', '.join(keys)}.")
    return key


def keys_named(given: Mapping[str, Any]) -> dict[str, Any]:
    return {key_named(key): value for key, value in given.items()}


def read_sources(value: object) -> tuple[SourceEntry, ...]:
    """The entries, from addresses, mappings and JSON objects."""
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
    return tuple(entries)


def read_entry(given: object) -> SourceEntry:
    """One entry, checked. An option that is null follows the job; an empty one does not."""
    if isinstance(given, SourceEntry):
        return replace(read_entry(given.settings()), id=given.id)
    if isinstance(given, str) and given.lstrip().startswith("{"):
        try:
            given = json.loads(read.text(MAX_ENTRY_CHARS)(given))
        except (ValueError, RecursionError):
            raise InvalidError("That is not a JSON object", 'Write it like {"url": "https://..."}.') from None
    if not isinstance(given, Mapping):
        return SourceEntry.of({"url": page_or_mailbox(given)})
    named = {key_named(str(key)): value for key, value in given.items() if value is not None}
    values = {key: _read_value(key, value) for key, value in named.items()}
    return SourceEntry.of({key: value for key, value in values.items() if value or key in SOURCE_OPTIONS})


def _read_value(key: str, value: object) -> object:
    try:
        if isinstance(value, str) and not value.strip():
            return [] if key in SOURCE_OPTIONS and SOURCE_OPTIONS[key].kind == "list" else ""
        if key in SOURCE_OPTIONS:
            return SOURCE_OPTIONS[key].read(value)
        return KINDS[key](value) if key in KINDS else read.line(read.text(MAX_NAME)(value))
    except InvalidError as error:
        raise InvalidError(f"{key}: {error.cause}", error.fix) from error


def feed_options(job: SourceOptions) -> dict[str, Any]:
    """What a feed sets for itself in a job whose selectors, browser, values and conditions are for pages."""
    unset = {"select": [], "exclude": [], "values": [], "when": [], "render": False}
    return {name: value for name, value in unset.items() if getattr(job, name)}


def position_of(entries: Sequence[SourceEntry], ref: str) -> int:
    """Find a source by its id, its name in any letter case, its address, or else its number from 1."""
    typed = mailbox_url(ref) if ref.strip().lower().startswith("imaps://") else ref.strip()
    found = (
        [at for at, each in enumerate(entries) if each.id == typed.lower()]
        or [at for at, each in enumerate(entries) if each.name.casefold() == typed.casefold() != ""]
        or [at for at, each in enumerate(entries) if typed in (each.address, f"{each.address} ({each.via})")]
        or [at for at in range(len(entries)) if typed == str(at + 1)]
    )
    if not found:
        raise NotFoundError("The job has no such source", "Give a name, an address or an id from its list.")
    if len(found) > 1:
        numbers = ", ".join(str(at + 1) for at in found[:10])
        raise InvalidError(f"That matches the sources number {numbers}", "Give the number of one.")
    return found[0]


def sources_of(entries: Sequence[SourceEntry], defaults: Mapping[str, Any]) -> list["Source"]:
    """Each entry's source. `defaults` are the job's options, which an entry's own override."""
    from veille.jobs.source import Source  # which `list` and an idle `tick` do without

    foreign = {**defaults, **{name: SOURCE_DEFAULTS[name] for name in REQUEST_OPTIONS}}
    sources = []
    for entry in entries:
        options = dict(defaults if foreign == defaults or entry.origin == entries[0].origin else foreign)
        for key, value in entry.options.items():
            typed = tuple(value) if isinstance(value, list) else value
            options[key] = SOURCE_DEFAULTS[key] if typed == "" else typed
        options.update(id=entry.id, kind=entry.kind, address=entry.address, via=entry.via, name=entry.name)
        sources.append(build(Source, options))
    return sources
