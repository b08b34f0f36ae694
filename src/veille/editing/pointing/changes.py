"""Add a selector or a pattern to one source of a job, and to no other."""

from typing import Any

from veille.errors import ConflictError, InvalidError
from veille.jobs.source import Source
from veille.jobs.source_edits import edit_entry
from veille.jobs.spec import JobSpec


def filtered(source: Source, option: str, value: str) -> tuple[str, ...]:
    """What the source's option becomes."""
    match option:
        case "select":  # selectors add up, so an earlier one would keep what is to go
            return (value,)
        case "exclude":
            return (*source.exclude, value)
        case "ignore":  # it is written for whole lines, which an earlier pattern may cut into
            return (value, *source.ignore)
    raise InvalidError("That is not a kind of filter", "Give select, exclude or ignore.")


def filter_changes(spec: JobSpec, source_key: str, option: str, value: str) -> dict[str, Any]:
    """The settings that give the filter to the source with this key."""
    sources, entries = spec.all_sources(), [*spec.sources]
    at = next((at for at, each in enumerate(sources) if each.key == source_key), None)
    if at is None:
        raise ConflictError("The job no longer has that source", "Point at a line of one that it has.")
    changes = {option: filtered(sources[at], option, value)}
    if not spec.as_typed()["sources"]:
        return changes
    entries[at] = edit_entry(entries[at], changes)
    return {"sources": entries}
