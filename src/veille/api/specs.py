"""Turn the settings that a user gave into a spec that can be stored, or refuse them with the fix."""

import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

from veille.deliver import targets
from veille.errors import InvalidError
from veille.jobs.schedule import parse_schedule
from veille.jobs.spec import JobSpec
from veille.jobs.zones import parse_zone, system_zone
from veille.redact import redact_url
from veille.sense.scripts import find_script
from veille.settings import Settings
from veille.text import shorten
from veille.think.providers import check_model, model_label
from veille.think.skills import load_skill
from veille.think.tools import check_tools

NAME_WIDTH = 50


def settle(
    old: JobSpec, changes: Mapping[str, object], pin: bool | None, settings: Settings, now: datetime
) -> JobSpec:
    """`old` with `changes`, and with all that depends on this folder or this moment made absolute."""
    spec = old.changed(changes)
    spec.check()
    zone = parse_zone(spec.timezone or settings.get("timezone") or system_zone())
    spec = replace(
        spec,
        timezone=zone.key,
        schedule=parse_schedule(spec.schedule, zone, now).text,
        name=spec.name or _name(spec),
    )
    if "deliver" in changes:
        spec = replace(spec, deliver=_targets(spec.deliver, settings))
    if "failure_deliver" in changes:
        spec = replace(spec, failure_deliver=_targets(spec.failure_deliver, settings))
    if spec.script and "script" in changes:
        spec = replace(spec, script=_script(spec.script, settings.home))
    if spec.monitor_script and "monitor_script" in changes:
        spec = replace(spec, monitor_script=_script(spec.monitor_script, settings.home))
    if spec.workdir and "workdir" in changes:
        spec = replace(spec, workdir=_folder(spec.workdir))
    _check_names(old, spec, changes, settings)
    return (
        spec if pin is None else _pinned(spec, settings) if pin else replace(spec, model=None, provider=None)
    )


def _check_names(old: JobSpec, spec: JobSpec, changes: Mapping[str, object], settings: Settings) -> None:
    """Refuse a new selector, model, tool or skill that cannot be used."""
    if changes.keys() & {"select", "exclude", "ignore"}:
        from veille.sense.readers import check_controls

        check_controls(spec)
    if changes.keys() & {"model", "provider"}:
        check_model(spec, settings)
    if "fallback_model" in changes:
        check_model(replace(spec, model=spec.fallback_model, provider=None), settings)
    if changes.keys() & {"tools", "workdir"}:
        check_tools(spec, settings)
    for skill in set(spec.skills) - set(old.skills):
        load_skill(skill, settings.home)


def _name(spec: JobSpec) -> str:
    if spec.prompt:
        return shorten(spec.prompt, NAME_WIDTH)
    if spec.skills:
        return shorten(spec.skills[0], NAME_WIDTH)
    if spec.monitor_url:
        address = urlsplit(redact_url(spec.monitor_url))
        return shorten(f"{address.netloc.rpartition('@')[2]}{address.path}".rstrip("/"), NAME_WIDTH)
    return shorten(Path(spec.script or spec.monitor_script or "").name, NAME_WIDTH)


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
