"""Edit a job's list of sources. Every door comes here, so that each source keeps its id and its headers."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from veille.errors import InvalidError
from veille.jobs.options import Kept
from veille.jobs.source_list import KINDS, REQUEST_OPTIONS, SHORTHAND, Origin, SourceEntry, read_entry
from veille.jobs.source_options import SOURCE_DEFAULTS, SOURCE_OPTIONS

Entries = tuple[SourceEntry, ...]
Settings = Mapping[str, Any]
Warn = Callable[[str], object]

# How an entry without an id is recognised among the stored ones, surest first.
_LIKENESSES: tuple[Callable[[SourceEntry], object], ...] = (
    str,
    lambda each: each.name and (each.kind, each.address, each.name),
    lambda each: str(replace(each, name="")),
    lambda each: (each.kind, each.address),
    lambda each: each.name,
)


def edit_sources(old: Settings, values: Settings, given: Settings, warn: Warn) -> dict[str, Any]:
    """The job's `sources` and request options after an edit. `values` are the `given` ones, as read."""
    entries = with_ids(old["sources"], _listed(old["sources"], values, warn))
    changed: dict[str, Any] = {}
    for name in REQUEST_OPTIONS if old["sources"] and entries != old["sources"] else ():
        value, listed = values.get(name, old[name]), entries
        entries, changed[name] = _left_in_place(name, value, old, listed, _is_typed(given.get(name)))
        # That it passes to its own sources in a new order is no news, unless the edit seemed to move it.
        seems_lost = changed[name] != value and (entries == listed or name in given)
        concerned = [*_moved_away(old["sources"], entries), *(entries[:1] if seems_lost else ())]
        sent_to = entries[0].origin if entries and changed[name] else None
        if value and any(each.origin != sent_to and not each.options.get(name) for each in concerned):
            warn(_stays_behind(name, "The job's"))
    return changed | {"sources": entries}


def edit_entry(entry: SourceEntry, changes: Settings, warn: Warn = lambda _: None) -> SourceEntry:
    """The same source with other settings. What it sends does not follow it to another origin."""
    place = dict.fromkeys(KINDS) if any(changes.get(kind) for kind in KINDS) else {}
    new = replace(read_entry({**entry.settings(), **place, **changes}), id=entry.id)
    left = [name for name in REQUEST_OPTIONS if new.options.get(name) and name not in changes]
    if new.origin == entry.origin:
        return new
    for name in left:
        warn(_stays_behind(name, "The source's"))
    return replace(new, options={name: value for name, value in new.options.items() if name not in left})


def with_ids(stored: Entries, entries: Sequence[SourceEntry]) -> Entries:
    """The entries without exact repeats, each with the id of the stored source that it is, or a new one."""
    unique: dict[str, SourceEntry] = {}
    for entry in entries:
        unique.setdefault(str(entry), entry)
    entries, ids = list(unique.values()), dict[int, str]()
    for likeness in (lambda each: each.id, *_LIKENESSES):
        taken, free = set(ids.values()), defaultdict[object, list[str]](list)
        for each in stored:
            if each.id not in taken and (mark := likeness(each)):
                free[mark].append(each.id)
        for at, entry in enumerate(entries):
            if at not in ids and (found := free.get(likeness(entry))):
                ids[at] = found.pop(0)
    taken = {each.id for each in stored}
    for at, entry in enumerate(entries):
        if at not in ids:
            ids[at] = _new_id(entry, taken)
            taken.add(ids[at])
    return tuple(replace(entry, id=ids[at]) for at, entry in enumerate(entries))


def with_paths(
    stored: Entries, entries: Entries, script: Callable[[str], str], folder: Callable[[str], str]
) -> Entries:
    """The entries with each new script and folder resolved. One may then turn out to be a stored source."""
    known, found = set(stored), []
    for entry in entries:
        own = {} if entry in known else entry.settings()
        paths = {
            key: find(own[key]) for key, find in (("script", script), ("workdir", folder)) if own.get(key)
        }
        found.append(SourceEntry.of(own | paths | {"id": entry.id}) if paths else entry)
    return with_ids(stored, found)


def _new_id(entry: SourceEntry, taken: set[str]) -> str:
    """Made from its address, so that a preview of an edit shows the id that the edit will give."""
    import hashlib  # it loads OpenSSL, which `list` and an idle `tick` do without

    ids = (hashlib.sha256(f"{entry.kind} {entry.address} {n}".encode()).hexdigest()[:12] for n in count())
    return next(each for each in ids if each not in taken)


def _listed(stored: Entries, values: Settings, warn: Warn) -> Sequence[SourceEntry]:
    """The list that an edit asks for, with --monitor-url and --monitor-script spelled out."""
    asked = {SHORTHAND[name]: value for name, value in values.items() if name in SHORTHAND}
    named = [SourceEntry(kind, address) for kind, address in asked.items() if address]
    if len(named) > 1:
        raise InvalidError("A job has one monitor", "Keep either --monitor-url or --monitor-script.")
    if "sources" in values or not stored:
        entries: Entries = values.get("sources", ())
        places = {(each.kind, each.address) for each in entries}
        return [*(each for each in named if (each.kind, each.address) not in places), *entries]
    first = stored[0]
    if asked.get(first.kind) == first.address or not (named or first.kind in asked):
        return stored
    if len(stored) > 1:
        raise InvalidError(
            f"--monitor-{named[0].kind if named else first.kind}: The job has {len(stored):,} sources",
            "Change one of them with `veille source`, or give the whole list with --source.",
        )
    # At another origin it is no longer what its name says, and what the job is now to send replaces its own.
    moves = named and named[0].origin != first.origin
    cleared = dict.fromkeys(["name", *filter(values.get, REQUEST_OPTIONS)] if moves else ())
    return [edit_entry(first, each.settings() | cleared, warn) for each in named]


def _left_in_place(
    name: str, value: Any, old: Settings, entries: Entries, is_typed: bool
) -> tuple[Entries, Any]:
    """The list, and the job's value of a request option, once that cannot reach an origin it was not for.

    The job's value goes to the origin of its first source. If another origin has taken that place, the
    value passes to the sources that it was for. With none left, it is dropped, unless it was typed again.
    """
    lines, owners = _lines(value), defaultdict[str, set[Origin]](set)
    for entry, sent in [(old["sources"][0], old[name]), *((e, e.options.get(name)) for e in old["sources"])]:
        for line in _lines(sent):
            owners[line].add(entry.origin)

    def meant_for(origin: Origin) -> Any:
        kept = tuple(line for line in lines if origin in owners.get(line, [origin]))
        return kept if isinstance(value, tuple) else next(iter(kept), SOURCE_DEFAULTS[name])

    if (for_first := meant_for(entries[0].origin if entries else None)) == value:
        return entries, value
    origins = {origin for line in set(lines) - set(_lines(for_first)) for origin in owners[line] if origin}
    handed = tuple(
        SourceEntry.of({name: meant_for(each.origin), "id": each.id, **each.settings()})
        if each.origin in origins
        else each
        for each in entries
    )
    if handed != entries:
        return handed, SOURCE_DEFAULTS[name]
    return entries, value if is_typed else for_first


def _moved_away(stored: Entries, entries: Entries) -> list[SourceEntry]:
    """The sources that have left the origin to which the job's own request options went."""
    home = stored[0].origin
    were_there = {each.id for each in stored if each.origin == home}
    return [each for each in entries if each.id in were_there and each.origin != home]


def _lines(value: str | Sequence[str] | None) -> Sequence[str]:
    return [value] if value and isinstance(value, str) else value or ()


def _is_typed(given: object) -> bool:
    """A mask that is sent back asks to keep a value, and does not give it again."""
    parts = given if isinstance(given, list | tuple) else [given]
    return bool(given) and not any(isinstance(each, Kept) for each in parts)


def _stays_behind(name: str, whose: str) -> str:
    flag = SOURCE_OPTIONS[name].flag
    return (
        f"{whose} {flag} was for another host, and is not sent to the new one."
        f" If it should be, give it again with `veille source JOB edit SOURCE {flag}`."
    )
