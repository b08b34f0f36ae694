"""`Veille().job_files`: jobs as a file that can be kept, reviewed and applied again."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import yaml

from veille.editing.api import save_edit
from veille.editing.follow import note_followed
from veille.editing.job_files.entries import read_entries
from veille.editing.job_files.followed import resolve_followed
from veille.editing.job_files.plan import JobFilePlanner
from veille.editing.job_files.syntax import MAX_BYTES, LineError
from veille.editing.removal import trash_job
from veille.editing.validation import has_default_name
from veille.errors import InvalidError
from veille.jobs.source_edits import with_ids
from veille.masking.files import masked
from veille.masking.redact import redact
from veille.records import Job
from veille.records.admin import Applied
from veille.runtime.session import Session
from veille.settings import Settings
from veille.store import jobs, trash
from veille.util.text import decode


class JobFiles:
    def __init__(self, session: Session) -> None:
        self._session = session

    def export(self, *wanted: str) -> str:
        """These jobs, or all, as YAML. It holds no secret."""
        return to_yaml(self.document(*wanted))

    def document(self, *wanted: str) -> dict[str, list[dict[str, Any]]]:
        """What `export` writes, as plain values."""
        settings, every = self._session.home.settings(), jobs.every(self._session.db)
        chosen = {job.id: job for job in map(self._session.job, wanted)}.values() if wanted else every
        references = _references(every, settings)
        return {"jobs": [_exported(job, references, settings) for job in chosen]}

    def apply(
        self, file: str | os.PathLike[str] | BinaryIO, *, dry_run: bool = False, prune: bool = False
    ) -> list[Applied]:
        """Make the jobs what the file says: all of them, or none. `prune` trashes those that it lacks.

        Relative paths start at the file's folder; for a stream, at the current one.
        """
        session = self._session
        label, folder, text = _read(file)
        try:
            entries = read_entries(text)
            followed = resolve_followed(session, entries)
            with session.db.rehearsal() if dry_run else session.db.transaction():
                planner = JobFilePlanner(
                    jobs.every(session.db), folder, session.home.settings(), session.now()
                )
                results = [
                    replace(applied, notes=self._write(job, applied))
                    for job, applied in planner.plan(entries, prune=prune)
                ]
                for each in results if followed else ():
                    if each.action != "removed":
                        note_followed(session, session.job(each.id), followed)
        except LineError as error:
            cause = redact(error.cause, session.home.settings())
            raise InvalidError(f"{label}, line {error.line}: {cause}", error.fix) from None
        return results

    def _write(self, job: Job, applied: Applied) -> tuple[str, ...]:
        """Returns what the user is to be told of the trash."""
        session, db = self._session, self._session.db
        if applied.action == "removed":
            return (trash_job(db, session.job(job.id), session.now()).note,)
        if applied.action == "updated":
            return save_edit(session, job).edit_warnings
        if applied.action == "created" and (item := trash.get(db, job.id)):
            if item.kind != "job":
                raise InvalidError(f"The id {job.id} is that of a source in the trash", "Leave the id out.")
            trash.take_out(db, item)
            back = ["It was in the trash, and is back with its history."]
            return save_edit(session, _with_history(job, session.job(job.id)), back).edit_warnings
        if applied.action == "created":
            jobs.insert(db, job)
        return ()


def _with_history(job: Job, removed: Job) -> Job:
    """A new job that has the id of a removed one. Its sources go on from that one's snapshots."""
    sources = with_ids(removed.spec.sources, [replace(each, id="") for each in job.spec.sources])
    return replace(
        job,
        spec=replace(job.spec, sources=sources),
        last_run_at=removed.last_run_at,
        last_status=removed.last_status,
        changed_at=removed.changed_at,
    )


def _read(file: str | os.PathLike[str] | BinaryIO) -> tuple[str, Path, str]:
    """What to call the file, where its paths start, and its text."""
    label = os.fspath(file) if isinstance(file, str | os.PathLike) else "The input"
    try:
        if isinstance(file, str | os.PathLike):
            with Path(file).open("rb") as stream:
                data = stream.read(MAX_BYTES + 1)
            # A pipe, as in `apply <(...)`, has no folder of its own.
            folder = Path(file).resolve().parent if Path(file).is_file() else Path.cwd()
        else:
            data, folder = file.read(MAX_BYTES + 1), Path.cwd()
    except OSError as error:
        raise InvalidError(
            f"Cannot read {label}: {error.strerror}", "Give a job file, such as `veille export` prints."
        ) from error
    if len(data) > MAX_BYTES:
        raise InvalidError(f"{label} is over the limit of {MAX_BYTES:,} bytes", "Split it.")
    return label, folder, decode(data)


def _references(every: list[Job], settings: Settings) -> dict[str, str]:
    """What `context_from` and `after` call each job: its name, unless that could mean something else."""
    uses = Counter(["self", *(job.id for job in every), *(job.name.casefold() for job in every)])
    return {
        job.id: job.name
        if uses[job.name.casefold()] == 1 and not _name_leaks_secret(job, settings)
        else job.id
        for job in every
    }


def _name_leaks_secret(job: Job, settings: Settings) -> bool:
    """Whether the name holds a secret, or was cut from a prompt that does and so may hold a part of it."""
    if job.spec.prompt and has_default_name(job.spec):
        return bool(masked("prompt", job.spec.prompt, settings) != job.spec.prompt)
    return bool(masked("name", job.name, settings) != job.name)


def _exported(job: Job, references: dict[str, str], settings: Settings) -> dict[str, Any]:
    values = {"name": job.name, "id": job.id} | job.spec.differences() | job.unreadable
    if has_default_name(job.spec) and _name_leaks_secret(job, settings):
        del values["name"]
    values["context_from"] = [
        references[each] for each in job.spec.context_from if each in references
    ] or None
    values["after"] = references.get(job.spec.after or "")
    values["paused"] = job.state == "paused" or None
    values["paused_reason"] = job.paused_reason
    values["completed"] = job.state == "completed" or None
    return {name: masked(name, value, settings) for name, value in values.items() if value is not None}


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)  # lists stand under their key, not level with it

    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # PyYAML falls back on double quotes where a block would lose something, such as a trailing space.
    style = '"' if "\u2028" in text or "\u2029" in text else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def to_yaml(document: Mapping[str, list[dict[str, Any]]]) -> str:
    """The file, with a blank line between jobs and no line folded."""
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**31)
    return text.replace("\n  - ", "\n\n  - ").replace("jobs:\n\n", "jobs:\n", 1)
