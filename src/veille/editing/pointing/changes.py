"""Change one source of a job, and no other."""

from collections.abc import Mapping
from typing import Any

from veille.errors import ConflictError, InvalidError
from veille.jobs.source import Source
from veille.jobs.source_edits import edit_entry
from veille.jobs.source_options import SOURCE_OPTIONS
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
    sources = spec.all_sources()
    at = next((at for at, each in enumerate(sources) if each.key == source_key), None)
    if at is None:
        raise ConflictError("The job no longer has that source", "Point at a line of one that it has.")
    return source_changes(spec, at, {option: filtered(sources[at], option, value)})


def source_changes(spec: JobSpec, at: int, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The job's settings that make these changes to its source at that place.

    A sole source's options are the job's, unless it has its own. So each has one value, wherever it is shown.
    """
    entries = [*spec.sources]
    shared = SOURCE_OPTIONS.keys() - entries[at].options.keys() if len(entries) == 1 else set()
    settings = {name: value for name, value in changes.items() if name in shared}
    if own := {name: value for name, value in changes.items() if name not in shared}:
        entries[at] = edit_entry(entries[at], own)
        settings["sources"] = entries
    return settings
