"""`Veille().sources`: list, add, edit and remove the sources of a job."""

import builtins
from collections.abc import Callable, Mapping
from typing import Any

from veille.editing.api import Jobs
from veille.errors import InvalidError
from veille.jobs.source_list import key_named, position_of, read_entry, unpack
from veille.records import Job
from veille.records.sources import SourceState, SourceStatus
from veille.redact import MASK, redact_source, source_label
from veille.runtime.session import Session
from veille.store import sources

EditJob = Callable[[str, Mapping[str, Any]], Job]


class Sources:
    """`source` is a name, an address or a number from 1. Settings are `url` or `script`, `name`, and the
    options for reading: one that is None follows the job's, and an empty one does not.
    """

    def __init__(self, session: Session, edit_job: EditJob | None = None) -> None:
        self._session = session
        self._edit_job = edit_job or (lambda job, changes: Jobs(session).edit(job, **changes))

    def list(self, job: str) -> builtins.list[SourceStatus]:
        """In the job's order, with their secrets masked."""
        return self._statuses(self._session.job(job))

    def add(self, job: str, url: str | None = None, **settings: object) -> SourceStatus:
        """Add a source, unless the job has the very same one. Its first check is quiet."""
        entry = _entry({"url": url}, settings)
        with self._session.db.transaction():
            found = self._session.job(job)
            entries = found.spec.source_entries()
            if entry in entries:
                return self._statuses(found)[entries.index(entry)]
            return self._save(found, [*entries, entry])[-1]

    def edit(self, job: str, source: str, **changes: object) -> SourceStatus:
        """Change the settings that are given. Only a new address or script starts a new snapshot."""
        with self._session.db.transaction():
            found = self._session.job(job)
            entries, at = found.spec.source_entries(), position_of(found.spec.all_sources(), source)
            place = {"url": None, "script": None} if changes.get("url") or changes.get("script") else {}
            entry = _entry(unpack(entries[at]) | place, changes)
            if entry in entries and entry != entries[at]:
                raise InvalidError("The job has that source already", "Remove this one instead.")
            entries[at] = entry
            return self._save(found, entries)[min(at, len(entries) - 1)]

    def remove(self, job: str, source: str) -> SourceStatus:
        """What it has found still waits for the job's next run."""
        with self._session.db.transaction():
            found = self._session.job(job)
            entries, at = found.spec.source_entries(), position_of(found.spec.all_sources(), source)
            removed = self._statuses(found)[at]
            self._save(found, entries[:at] + entries[at + 1 :])
        return removed

    def _save(self, job: Job, entries: builtins.list[str]) -> builtins.list[SourceStatus]:
        return self._statuses(self._edit_job(job.id, {"sources": entries}))

    def _statuses(self, job: Job) -> builtins.list[SourceStatus]:
        states, statuses = sources.of_job(self._session.db, job.id), []
        for entry, source in zip(job.spec.source_entries(), job.spec.all_sources(), strict=True):
            shown, state = unpack(redact_source(entry)), states.get(source.key) or SourceState()
            statuses.append(
                SourceStatus(
                    name=source_label(source),
                    url=shown.get("url"),
                    script=shown.get("script"),
                    options={
                        key: value for key, value in shown.items() if key not in ("url", "script", "name")
                    },
                    last_checked_at=state.checked_at,
                    error=state.error,
                )
            )
        return statuses


def _entry(stored: Mapping[str, object], given: Mapping[str, object]) -> str:
    values = {**stored, **{key_named(key): value for key, value in given.items()}}
    if any(MASK in str(value) for key, value in values.items() if key in ("url", "headers", "body")):
        raise InvalidError(f"{MASK} stands for a secret that was not shown", "Give the whole value.")
    return read_entry(values)
