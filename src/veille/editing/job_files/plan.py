"""Work out what a job file asks of the stored jobs. Nothing here writes."""

import os
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from veille.deliver.destinations import FILE, file_path
from veille.editing.api import with_first_slot, with_new_spec
from veille.editing.chains import check_no_cycle
from veille.editing.job_files.entries import JobEntry
from veille.editing.validation import creation_warnings, default_name, has_default_name, resolved, zone_of
from veille.errors import InvalidError, NotFoundError
from veille.jobs import options
from veille.jobs.options import Kept
from veille.jobs.schedule import parse_schedule
from veille.jobs.source_edits import Warn, with_paths
from veille.jobs.source_list import REQUEST_OPTIONS
from veille.jobs.spec import OPTIONS, JobSpec
from veille.masking.files import masked, unmasked
from veille.masking.restoring import as_list
from veille.records import Job, new_id
from veille.records.admin import Applied, SettingChange
from veille.run import progress
from veille.runtime.session import MIN_ID_CHARS
from veille.settings import Settings
from veille.util.text import shorten


@dataclass(frozen=True)
class _MatchedEntry:
    """An entry, the job that it is or will be, and the name that it gives that job."""

    entry: JobEntry
    old: Job | None
    id: str
    name: str


class JobFilePlanner:
    def __init__(self, stored: list[Job], folder: Path, settings: Settings, now: datetime) -> None:
        self._stored = {job.id: job for job in stored}
        self._folder, self._settings, self._now = folder, settings, now

    def plan(self, entries: list[JobEntry], *, prune: bool) -> list[tuple[Job, Applied]]:
        """Each job as it will be, with what that changes."""
        matches = self._match(entries)
        names = {match.id: match.name for match in matches}
        others = [job for job in self._stored.values() if job.id not in names]
        names |= {} if prune else {job.id: job.name for job in others}
        steps = []
        for position, match in enumerate(matches):
            warnings: list[str] = []
            job = self._job(match, self._spec(match, names, warnings.append))
            warnings += () if match.old else creation_warnings(job.spec)
            if match.old is None:  # jobs are listed by age, and so in the file's order
                job = replace(job, created_at=self._now + timedelta(microseconds=position))
            steps.append((job, replace(self._outcome(match.old, job), warnings=tuple(warnings))))
        planned = {job.id: job for job in (*(() if prune else others), *(job for job, _ in steps))}
        for match in matches:
            if match.old is None or match.old.spec.after != planned[match.id].spec.after:
                with match.entry.about("after"):
                    check_no_cycle(planned[match.id], planned.get)
        return steps + [(job, Applied(action="removed", id=job.id, name=job.name)) for job in others if prune]

    def _match(self, entries: list[JobEntry]) -> list[_MatchedEntry]:
        """By id, else by name among the jobs that no id claims."""
        claimed = {entry.id for entry in entries}
        free: dict[str, list[Job]] = {}
        for job in self._stored.values():
            if job.id not in claimed:
                default = default_name(job.spec) if has_default_name(job.spec) else job.name
                for name in {job.name.casefold(), default.casefold()}:
                    free.setdefault(name, []).append(job)
        matches, seen = [], dict[tuple[str, str], JobEntry]()
        for entry in entries:
            old = self._stored.get(entry.id or "")
            name = self._name(entry, old)
            _check_unique(entry, name, seen)
            if old is None and (namesakes := free.pop(name.casefold(), [])):
                with entry.about("name"):
                    old = self._stored[_only(name, [job.id for job in namesakes])]
            matches.append(_MatchedEntry(entry, old, old.id if old else entry.id or new_id(12), name))
        return matches

    def _name(self, entry: JobEntry, old: Job | None) -> str:
        values = self._read(entry, old, *(["name"] if "name" in entry.values else entry.settings))
        with entry.about():
            spec = JobSpec().changed(values)
        return spec.name or default_name(spec)

    def _read(self, entry: JobEntry, old: Job | None, *names: str) -> dict[str, Any]:
        """These settings of the entry, each checked by itself."""
        values = {}
        for name in names:
            with entry.about(name):
                stored = _stored(old.spec, name) if old else None
                values[name] = unmasked(name, entry.values[name], stored, self._settings)
                if name in REQUEST_OPTIONS:  # a line that the file still holds is not given again
                    lines = [
                        Kept(each) if each in as_list(stored) else each for each in as_list(values[name])
                    ]
                    values[name] = lines if isinstance(values[name], list) else lines[0]
                JobSpec().changed({name: values[name]})
        return values

    def _spec(self, match: _MatchedEntry, names: dict[str, str], warn: Warn) -> JobSpec:
        entry, old = match.entry, match.old
        before = old.spec if old else JobSpec()
        values = dict.fromkeys(OPTIONS) | self._read(entry, old, *entry.settings)
        with entry.about():
            spec = before.changed(values, warn)
        with entry.about("context_from"):
            spec = self._linked(spec, match, names)
        with entry.about("after"):
            spec = replace(spec, after=spec.after and _find("after", spec.after, names))
        with entry.about("deliver"):
            spec = self._rooted(spec, before)
        if old and spec.schedule:
            with entry.about("schedule"):
                # `in 30m` counts from when it was first applied, or each apply would put it off again.
                then = parse_schedule(spec.schedule, zone_of(spec, self._settings), old.anchor)
            spec = replace(spec, schedule=then.text) if then.text == before.schedule else spec
        # What stays as it is is not checked again, as with `edit`.
        changed = [name for name in OPTIONS if getattr(spec, name) != getattr(before, name)]
        with entry.about():
            return resolved(before, spec, changed, self._settings, self._now, entry.about)

    def _linked(self, spec: JobSpec, match: _MatchedEntry, names: dict[str, str]) -> JobSpec:
        """The spec with ids in `context_from`, found among the jobs that there will be."""
        ids = [
            match.id if ref.lower() == "self" else _find("context_from", ref, names)
            for ref in spec.context_from
        ]
        sources = tuple(each for each in dict.fromkeys(ids) if each != match.id)
        stored = match.old.spec.context_from if match.old else ()
        if sources == tuple(each for each in stored if each in self._stored):
            sources = stored  # an export leaves out the jobs that are gone, and that is no change
        return replace(spec, context_from=sources, continuity=spec.continuity or match.id in ids)

    def _rooted(self, spec: JobSpec, before: JobSpec) -> JobSpec:
        """The spec with its relative paths starting at the file's folder."""
        known = {each.address for each in before.sources}
        return replace(
            spec,
            script=spec.script and self._script(spec.script, before.script),
            sources=with_paths(
                before.sources, spec.sources, lambda name: self._script(name, *known), self._path
            ),
            workdir=spec.workdir and self._path(spec.workdir),
            deliver=tuple(map(self._target, spec.deliver)),
            urgent_deliver=tuple(map(self._target, spec.urgent_deliver)),
            failure_deliver=tuple(map(self._target, spec.failure_deliver)),
        )

    def _script(self, name: str, *stored: str | None) -> str:
        if name in stored:
            return name
        at_home = os.path.isfile(self._settings.home / "scripts" / name)  # noqa: PTH113 - never raises
        return name if at_home and not name.startswith(("./", "../")) else self._path(name)

    def _path(self, name: str) -> str:
        return str(self._folder / os.path.expanduser(name))  # noqa: PTH111 - pathlib's raises on odd names

    def _target(self, target: str) -> str:
        return f"{FILE}{file_path(target, self._folder)}" if target.lower().startswith(FILE) else target

    def _job(self, match: _MatchedEntry, spec: JobSpec) -> Job:
        entry, old, now = match.entry, match.old, self._now
        with entry.about("paused_reason"):
            typed = entry.values.get("paused_reason", "")
            reason = options.line(unmasked("paused_reason", typed, old and old.paused_reason, self._settings))
        paused = entry.values.get("paused", True if reason else None)
        if old is None:
            job = Job(id=match.id, spec=spec, created_at=now, anchor=now)
            if paused:
                return progress.paused(job, reason or None)
            if entry.values.get("completed") and not spec.has_slots:
                return progress.ended(job, "its job file says so.")
            if entry.values.get("completed"):
                return progress.resumed(replace(job, completed_runs=spec.repeat or 0), None)
            with entry.about("schedule"):
                return with_first_slot(job, now)
        with entry.about("schedule" if spec.schedule != old.spec.schedule else "paused"):
            return with_new_spec(old, spec, now, paused, reason if paused else None)

    def _outcome(self, old: Job | None, new: Job) -> Applied:
        if old is None:
            return Applied(action="created", id=new.id, name=new.name)
        before, after = _comparable_settings(old), _comparable_settings(new)
        changes = tuple(
            SettingChange(
                setting=name,
                old=masked(name, before[name], self._settings),
                new=masked(name, after[name], self._settings),
            )
            for name in before
            if before[name] != after[name]
        )
        return Applied(
            action="updated" if changes else "unchanged", id=new.id, name=new.name, changes=changes
        )


def _stored(spec: JobSpec, name: str) -> Any:
    """What a mask may stand for. An earlier apply may have left the job's header with its sources."""
    if name not in REQUEST_OPTIONS or getattr(spec, name):
        return getattr(spec, name)
    return tuple(dict.fromkeys(line for each in spec.sources for line in as_list(each.options.get(name))))


def _comparable_settings(job: Job) -> dict[str, Any]:
    return job.spec.as_typed() | {"paused": job.state == "paused", "paused_reason": job.paused_reason}


def _check_unique(entry: JobEntry, name: str, seen: dict[tuple[str, str], JobEntry]) -> None:
    """Two jobs may share a name only if their ids tell them apart."""
    if entry.id and (first := seen.setdefault(("id", entry.id), entry)) is not entry:
        with entry.about("id"):
            raise InvalidError(f"The job at line {first.line} has this id too", "Remove the id of the copy.")
    first = seen.setdefault(("name", name.casefold()), entry)
    if first is not entry and not (first.id and entry.id):
        with entry.about("name"):
            raise InvalidError(
                f"The job at line {first.line} is named {name!r} too", "Give each its own name."
            )


def _find(setting: str, ref: str, names: dict[str, str]) -> str:
    key = ref.casefold()
    if key in names:
        return key
    found = [each for each, name in names.items() if name.casefold() == key]
    if found := found or [each for each in names if len(key) >= MIN_ID_CHARS and each.startswith(key)]:
        return _only(ref, found)
    raise NotFoundError(
        f"{setting}: There will be no job {shorten(ref, 80)!r}", "Add it to the file, or correct the name."
    )


def _only(ref: str, ids: list[str]) -> str:
    if len(ids) > 1:
        raise InvalidError(f"{ref!r} matches {len(ids)} jobs: {', '.join(ids[:10])}", "Give the id of one.")
    return ids[0]
