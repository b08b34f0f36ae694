"""Edit a job's list of sources. Every door comes here, so that each source keeps its id and its headers."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from veille.errors import InvalidError
from veille.jobs.options import Kept
from veille.jobs.source_list import KINDS, REQUEST_OPTIONS, SHORTHAND, Origin, SourceEntry, read_entry
from veille.jobs.source_options import SOURCE_DEFAULTS, SOURCE_OPTIONS

Entries = tuple[SourceEntry, ...]
Settings = Mapping[str, Any]
Sent = Mapping[str, Sequence[str]]
Warn = Callable[[str], object]

# How an entry without an id is recognised among the stored ones, surest first.
_LIKENESSES: tuple[Callable[[SourceEntry], object], ...] = (
    str,
    lambda each: each.name and (each.place, each.name),
    lambda each: str(replace(each, name="")),
    lambda each: each.place,
    lambda each: each.name,
)


def edit_sources(old: Settings, values: Settings, given: Settings, warn: Warn) -> dict[str, Any]:
    """The job's `sources` and request options after an edit. `values` are the `given` ones, as read."""
    stored, changed = old["sources"], {}
    entries = with_ids(stored, _listed(stored, values))
    for name in REQUEST_OPTIONS if stored and entries != stored else ():
        value = values.get(name, old[name])
        entries, changed[name] = _left_in_place(name, value, old, entries, given.get(name))
        was, now = _sent(name, old[name], stored), _sent(name, changed[name], entries)
        # It is no news that a source sends nothing if the edit says so, or if it never did.
        lost = [each for each in entries if was.get(each.id) and not now[each.id]]
        is_withheld = (
            value and entries and not now[entries[0].id] and (name in given or not any(now.values()))
        )
        if is_withheld or any(name not in each.options for each in lost if value or name not in given):
            warn(_stays_behind(name))
        if name == "headers":
            _refuse_doubt(was, now, entries)
    return changed | {"sources": entries}


def edit_entry(entry: SourceEntry, changes: Settings) -> SourceEntry:
    """The same source with other settings. What it sends does not follow it to another origin."""
    place = dict.fromkeys(KINDS) if any(changes.get(kind) for kind in KINDS) else {}
    place |= {"via": None} if place and not changes.get("topic") else {}
    new = replace(read_entry({**entry.settings(), **place, **changes}), id=entry.id)
    left = [name for name in REQUEST_OPTIONS if new.options.get(name) and name not in changes]
    if new.origin == entry.origin:
        return new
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


def _listed(stored: Entries, values: Settings) -> Sequence[SourceEntry]:
    """The list that an edit asks for, with --monitor-url and --monitor-script spelled out."""
    asked = {SHORTHAND[name]: value for name, value in values.items() if name in SHORTHAND}
    named = [SourceEntry.of({kind: address}) for kind, address in asked.items() if address]
    if len(named) > 1:
        raise InvalidError("A job has one monitor", "Keep either --monitor-url or --monitor-script.")
    if "sources" in values or not stored:
        entries: Entries = values.get("sources", ())
        places = {(each.kind, each.address) for each in entries}
        return [*(each for each in named if (each.kind, each.address) not in places), *entries]
    first = stored[0]
    is_first = [each.place for each in named] == [first.place]
    if is_first or not (named or first.kind in asked):
        return stored
    if len(stored) > 1:
        typed = next(filter(asked.get, asked), first.kind)
        raise InvalidError(
            f"--monitor-{typed}: The job has {len(stored):,} sources",
            "Change one of them with `veille source`, or give the whole list with --source.",
        )
    # At another origin it is no longer what its name says.
    moves = named and named[0].origin != first.origin
    cleared = {"name": None} if moves else {}
    return [edit_entry(first, each.settings() | cleared) for each in named]


def _left_in_place(
    name: str, value: Any, old: Settings, entries: Entries, given: object
) -> tuple[Entries, Any]:
    """The list, and the job's value of a request option, once that cannot reach an origin it was not for.

    The job's value goes to the origin of its first source. If another origin has taken that place, the
    value passes to the sources that it was for. With none left, it goes on only if it was typed again.
    """
    lines, home = _lines(value), entries[0].origin if entries else None
    owners, sent = {line: set[Origin]() for line in _lines(old[name])}, _sent(name, old[name], old["sources"])
    for entry in old["sources"]:
        overridden = old[name] if entry.origin == old["sources"][0].origin and sent[entry.id] else None
        for line in (*sent[entry.id], *_lines(overridden)):
            owners.setdefault(line, set()).add(entry.origin)

    def meant_for(origin: Origin) -> Any:
        kept = tuple(line for line in lines if origin in owners.get(line, [origin]))
        return kept if isinstance(value, tuple) else next(iter(kept), "")

    def given_to(origins: Collection[Origin]) -> Entries:
        own = ({name: meant_for(each.origin)} if each.origin in origins else {} for each in entries)
        return tuple(
            SourceEntry.of(more | each.settings() | {"id": each.id})
            for more, each in zip(own, entries, strict=True)
        )

    if not (strays := set(lines) - set(_lines(meant_for(home)))):
        return entries, value
    if (handed := given_to({origin for line in strays for origin in owners[line] if origin})) != entries:
        return handed, SOURCE_DEFAULTS[name]
    # A job file states the value at each apply. It stays the job's, so that the next apply finds it withheld.
    if any(isinstance(each, Kept) for each in (given if isinstance(given, list | tuple) else [given])):
        return given_to([home]), value
    return entries, value if given else meant_for(home) or SOURCE_DEFAULTS[name]


def _sent(name: str, value: Any, entries: Entries) -> dict[str, Sequence[str]]:
    """What each source sends of a request option, by its id. `value` is the job's."""
    home = entries[0].origin if entries else None
    return {
        each.id: _lines(each.options.get(name, value if home and each.origin == home else None))
        for each in entries
    }


def _refuse_doubt(was: Sent, now: Sent, entries: Entries) -> None:
    """One origin loses a header, and the first gains one of that name. That may be only a new token."""

    def names(sent: Sent, entry: SourceEntry) -> set[str]:
        return {line.partition(":")[0].title() for line in sent.get(entry.id, ())}

    for entry in entries[1:] if entries and "headers" not in entries[0].options else ():
        lost = names(was, entry) - names(now, entry) if entry.origin != entries[0].origin else set()
        if doubtful := lost & (names(now, entries[0]) - names(was, entries[0])):
            raise InvalidError(
                f"--header: It is not clear which source the job's {min(doubtful)} is for",
                "Give it to that source itself, and not to the job.",
            )


def _lines(value: str | Sequence[str] | None) -> Sequence[str]:
    return [value] if value and isinstance(value, str) else value or ()


def _stays_behind(name: str) -> str:
    flag = SOURCE_OPTIONS[name].flag
    return (
        f"A {flag} stays with the source and the host that it was given for, so a source now goes without it."
        f" If that needs one, give it with `veille source JOB edit SOURCE {flag}`,"
        " or under the source in a file."
    )
