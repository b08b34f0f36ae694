"""A job's settings as they are stored, and what becomes of those that this version cannot read.

A newer version may have written them, or a machine that knows more time zones. Such a setting is set aside,
so that the job can still be listed, paused and edited, and it is written back as it was.
"""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from veille.errors import BlockedError, InvalidError
from veille.jobs.source_list import KINDS, SHORTHAND, SourceEntry
from veille.jobs.source_options import SOURCE_OPTIONS
from veille.jobs.spec import DEFAULTS, OPTIONS, JobSpec, flag
from veille.util.frozen import build
from veille.util.language import joined, phrase
from veille.util.text import shorten

# The key under which the whole text is set aside, when it is not a JSON object.
EVERYTHING = ""

_TYPES: dict[str, Any] = {"text": str, "integer": int, "number": (int, float), "switch": bool}


def write_settings(spec: JobSpec, unreadable: Mapping[str, Any]) -> str:
    if EVERYTHING in unreadable:
        return str(unreadable[EVERYTHING])
    values = {name: value for name, value in spec.differences().items() if name not in SHORTHAND}
    if spec.sources:
        values["sources"] = [{"id": each.id, **each.settings()} for each in spec.sources]
    return json.dumps({**values, **unreadable})


def read_settings(stored: str, job_id: str) -> tuple[JobSpec, dict[str, Any]]:
    """The spec, and the settings that could not be read into it."""
    try:
        values = json.loads(stored)
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        return JobSpec(name=job_id, timezone="UTC"), {EVERYTHING: stored}
    values = {"schedule": "", "timezone": ""} | values
    unreadable = {name: value for name, value in values.items() if not _is_readable(name, value)}
    if unreadable:
        readable = {name: value for name, value in values.items() if name not in unreadable}
        values = {"name": job_id, "timezone": "UTC", "schedule": str(values["schedule"])} | readable
    typed: dict[str, Any] = {
        name: tuple(each) if isinstance(each, list) else each for name, each in values.items()
    }
    typed["sources"] = tuple(map(SourceEntry.of, typed.get("sources", ())))
    return build(JobSpec, typed), unreadable


def unreadable_error(job_id: str, unreadable: Mapping[str, Any]) -> BlockedError:
    """Why the job cannot run, and the way out."""
    if EVERYTHING in unreadable:
        return BlockedError(
            phrase("The job's stored settings are damaged"),
            phrase("Restore a backup, or give them again with 'veille edit {job_id}'.", job_id=job_id),
        )
    named = joined(", ", (_describe(name, value) for name, value in unreadable.items()))
    return BlockedError(
        phrase("This version of veille cannot read the job's {settings}", settings=named),
        phrase("Upgrade veille, or set it anew with 'veille edit {job_id}'.", job_id=job_id)
        if unreadable.keys() <= OPTIONS.keys()
        else phrase("Upgrade veille, or make the job again without it."),
    )


def _describe(name: str, value: object) -> str:
    if name not in OPTIONS:
        return phrase("setting {name!r}", name=shorten(name, 60))
    return flag(name) if OPTIONS[name].secret else f"{flag(name)} {shorten(repr(value), 60)}"


def _is_readable(name: str, value: Any) -> bool:
    if name not in OPTIONS or name in SHORTHAND:
        return False
    if name == "sources":
        return isinstance(value, list) and all(map(_is_source, value))
    if value is None:
        return DEFAULTS[name] is None
    if (kind := OPTIONS[name].kind) == "list":
        return isinstance(value, list) and all(isinstance(each, str) for each in value)
    return isinstance(value, _TYPES[kind]) and (name in ("name", "prompt") or _parses(name, value))


def _is_source(value: Any) -> bool:
    """A newer version may know another kind of source, or another option."""
    keys = value.keys() - SOURCE_OPTIONS.keys() - {"name", "via"} if isinstance(value, dict) else set()
    return any(keys == {"id", kind} for kind in KINDS)


@lru_cache(maxsize=4096)
def _parses(name: str, value: Any) -> bool:
    try:
        if name == "timezone":
            ZoneInfo(value)
        elif name == "schedule":
            from veille.jobs.schedule import parse_schedule

            parse_schedule(value, ZoneInfo("UTC"), datetime(2020, 1, 1, tzinfo=UTC))
        else:
            OPTIONS[name].read(value)
    except (InvalidError, LookupError, ValueError, OSError):
        return False
    return True
