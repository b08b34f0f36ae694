"""Turn the settings that a user gave into a spec that can be stored, or refuse them with the fix."""

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from veille.changes.blind_spots import address_warnings
from veille.deliver import targets
from veille.errors import InvalidError
from veille.jobs.conditions import selectors_of
from veille.jobs.schedule import parse_schedule
from veille.jobs.source_edits import Warn, with_paths
from veille.jobs.spec import NEVER, OFF, SECRETS, JobSpec, affecting
from veille.jobs.surprises import schedule_warnings
from veille.jobs.zones import parse_zone, system_zone
from veille.masking.redact import MASK, address_tag, redact_prompt, redact_url, redact_webhook
from veille.settings import Settings
from veille.sources.scripts import find_script
from veille.think.providers import check_model, model_label
from veille.think.skills import load_skill
from veille.think.tools.grants import DEFAULT_TOOLS, granted_names, read_grants
from veille.util.text import shorten

NAME_WIDTH = 50
_CONTROLS = affecting("reading", "comparing")

# Called with a setting's name around the work on it, so that a job file can tell the line of an error.
SettingContext = Callable[[str], AbstractContextManager[object]]


def resolve_spec(
    old: JobSpec,
    changes: Mapping[str, object],
    pin: bool | None,
    settings: Settings,
    now: datetime,
    warn: Warn = lambda _: None,
) -> JobSpec:
    """`old` with `changes`, and perhaps with today's model pinned or unpinned."""
    spec = resolved(old, old.changed(changes, warn), changes, settings, now)
    if pin is None:
        return spec
    return _pinned(spec, settings) if pin else replace(spec, model=None, provider=None)


def resolved(
    old: JobSpec,
    spec: JobSpec,
    changes: Collection[str],
    settings: Settings,
    now: datetime,
    about: SettingContext = nullcontext,
) -> JobSpec:
    """The spec checked, and with all that depends on this folder or this moment made absolute."""
    if spec.after and not spec.schedule:
        spec = replace(spec, schedule=NEVER)
    spec.check()
    zone = zone_of(spec, settings)
    with about("schedule"):
        schedule = parse_schedule(spec.schedule, zone, now).text
    spec = replace(spec, timezone=zone.key, schedule=schedule, name=spec.name or default_name(spec))
    absolute: dict[str, Callable[[Any], Any]] = {
        **{name: lambda typed: _targets(typed, settings) for name in SECRETS if SECRETS[name] == "target"},
        "script": lambda typed: _script(typed, settings.home),
        "workdir": _folder,
    }
    for name, resolve in absolute.items():
        if name in changes and (typed := getattr(spec, name)):
            with about(name):
                spec = replace(spec, **{name: resolve(typed)})
    if spec.sources != old.sources:
        with about("sources" if spec.as_typed()["sources"] else "monitor_script"):
            spec = _with_resolved_sources(old, spec, settings)
    _check_names(old, spec, changes, settings, about)
    _check_conditions(spec, changes, about)
    return spec


def setting_warnings(spec: JobSpec) -> list[str]:
    """Where valid settings will not do what they seem to."""
    of_sources = (warning for source in spec.all_sources() for warning in address_warnings(source))
    return [*schedule_warnings(spec.schedule, spec.active_hours), *of_sources, *_urgency_warnings(spec)]


def creation_warnings(spec: JobSpec) -> tuple[str, ...]:
    """Said once, when the job is made, since a reminder rightly reads nothing.

    A job without a schedule waits for a hook, and a prompt or a skill may name pages to fetch.
    """
    is_fed = spec.sources or spec.script or spec.context_from or spec.after or not spec.has_slots
    can_look = granted_names(spec).keys() - {*DEFAULT_TOOLS, "finish"} or spec.fetch or spec.skills
    if not spec.uses_model or is_fed or can_look or "://" in (spec.prompt or ""):
        return ()
    return (
        "This job has no source and no way to search, so its model will know nothing new. If it should,"
        " add a source with `veille follow JOB ADDRESS` or `veille follow JOB --topic WORDS`,"
        " or add web_search to --tools.",
    )


def _urgency_warnings(spec: JobSpec) -> list[str]:
    if not spec.has_urgency:
        unused = "--urgent-deliver does nothing yet. Say what is urgent, with --urgent or --urgent-match."
        return [unused] if spec.urgent_deliver else []
    if not spec.sources:
        return ["Urgent news is looked for in a job's sources, and this job has none. Add one."]
    if spec.check_every == OFF:
        return ["With --check-every off, urgent news is looked for only by `veille run JOB --urgent`."]
    return []


def _with_resolved_sources(old: JobSpec, spec: JobSpec, settings: Settings) -> JobSpec:
    """Find the script and the folder of each new source, and refuse a bad selector or search service."""
    known = set(old.sources)
    for entry, source in zip(spec.sources, spec.all_sources(), strict=True):
        if entry not in known and entry.options.keys() & set(_CONTROLS):
            from veille.changes.normalise import check_filters

            check_filters(source)
        if entry not in known and entry.kind == "topic":
            from veille.sources.topics import search_url

            search_url(source, settings)
    script = partial(_script, home=settings.home)
    return replace(spec, sources=with_paths(old.sources, spec.sources, script, _folder))


def zone_of(spec: JobSpec, settings: Settings) -> ZoneInfo:
    return parse_zone(spec.timezone or settings.get("timezone") or system_zone())


def _check_names(
    old: JobSpec, spec: JobSpec, changes: Collection[str], settings: Settings, about: SettingContext
) -> None:
    """Refuse a new selector, model, tool or skill that cannot be used."""
    for name in (each for each in _CONTROLS if each in changes):
        from veille.changes.normalise import check_filters

        with about(name):
            check_filters(spec.changed({other: None for other in _CONTROLS if other != name}))
    if set(changes) & {"model", "provider"}:
        with about("provider" if spec.provider else "model"):
            check_model(spec, settings)
    if "fallback_model" in changes:
        with about("fallback_model"):
            check_model(replace(spec, model=spec.fallback_model, provider=None), settings)
    if set(changes) & {"tools", "workdir"}:
        with about("tools"):
            read_grants(spec, settings)
    for skill in set(spec.skills) - set(old.skills):
        with about("skills"):
            load_skill(skill, settings.home)


def _check_conditions(spec: JobSpec, changes: Collection[str], about: SettingContext) -> None:
    """Refuse a condition that has no source, or that names a value which its source does not have."""
    with about(next((name for name in ("when", "values") if name in changes), "sources")):
        if (spec.when or spec.values) and not spec.sources:
            raise InvalidError(
                "--when and --value need a source", "Give the job a --monitor-url or a --monitor-script."
            )
        for source in spec.all_sources():
            selectors_of(source.values, source.when)


def has_default_name(spec: JobSpec) -> bool:
    """Whether nobody chose the name. A stored one may hold the prompt's secrets, or lack an address's tag."""
    untagged = (
        _site_and_path(redact_webhook(spec.monitor_url)) if spec.monitor_url and not spec.prompt else None
    )
    return spec.name in (default_name(spec), shorten(spec.prompt or "", NAME_WIDTH), untagged)


def default_name(spec: JobSpec) -> str:
    if spec.prompt:
        return shorten(redact_prompt(spec.prompt), NAME_WIDTH)
    if spec.skills:
        return shorten(spec.skills[0], NAME_WIDTH)
    if spec.monitor_url:
        name = _site_and_path(redact_url(spec.monitor_url))
        return name + (address_tag(spec.monitor_url) if MASK in name else "")
    if spec.sources and spec.sources[0].kind == "topic" and not spec.script:
        return shorten(spec.sources[0].address, NAME_WIDTH)
    return shorten(
        Path(spec.script or (spec.sources[0].address if spec.sources else "events")).name, NAME_WIDTH
    )


def _site_and_path(url: str) -> str:
    address = urlsplit(url)
    return shorten(f"{address.netloc.rpartition('@')[2]}{address.path}".rstrip("/"), NAME_WIDTH)


def _targets(typed: tuple[str, ...], settings: Settings) -> tuple[str, ...]:
    return tuple(dict.fromkeys(targets.normalize(target, settings) for target in typed))


def _script(name: str, home: Path) -> str:
    """A script under the home keeps its short name, so that the home can move."""
    path, folder = find_script(name, home).absolute(), home / "scripts"
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def _folder(name: str) -> str:
    path = os.path.abspath(os.path.expanduser(name))  # noqa: PTH100, PTH111 - pathlib's raise on odd names
    if not os.path.isdir(path):  # noqa: PTH112
        raise InvalidError(f"--workdir: {path} is not a folder", "Make it first, or give another.")
    return path


def _pinned(spec: JobSpec, settings: Settings) -> JobSpec:
    if (label := model_label(spec, settings)) is None:
        raise InvalidError("There is no model to pin", "Set VEILLE_MODEL, or give --model provider:name.")
    return replace(spec, model=label, provider=None)
