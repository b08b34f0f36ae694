"""`Veille().trash`: list the removed jobs and sources, put one back, or delete them for good."""

import builtins
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count

from veille.editing.api import save_edit
from veille.editing.chains import check_no_cycle
from veille.editing.removal import as_it_was
from veille.editing.validation import NAME_WIDTH
from veille.errors import ConflictError, InvalidError, NotFoundError
from veille.jobs.stored import unreadable_error
from veille.records import Job
from veille.records.trash import TRASH_DAYS, Trashed
from veille.run import progress
from veille.runtime.session import MAX_CANDIDATES, MIN_ID_CHARS, Session
from veille.store import jobs, trash
from veille.util.text import clean, shorten


class Trash:
    def __init__(self, session: Session) -> None:
        self._session = session

    def list(self) -> builtins.list[Trashed]:
        """The last to be removed first, with their secrets masked."""
        db = self._session.db
        items = trash.every(db)
        names = {job_id: self._job_name(job_id) for job_id in {each.job_id for each in items}}
        return [replace(each, job_name=names[each.job_id]) for each in items]

    def restore(self, item: str) -> Trashed:
        """Put back a job with all its history, or a source with its snapshot. `item` is an id or a name."""
        with self._session.db.transaction():
            found = self._find(item)
            job = self._restore_job(found) if found.kind == "job" else self._restore_source(found)
        name = job.name if found.kind == "job" else found.name
        return replace(found, name=name, job_name=job.name, warnings=job.edit_warnings)

    def empty(self) -> builtins.list[Trashed]:
        """Delete all of it for good, and return what that was."""
        with self._session.db.transaction():
            items = self.list()
            for each in items:
                trash.delete_for_good(self._session.db, each)
        return items

    def _job_name(self, job_id: str) -> str:
        job = jobs.get(self._session.db, job_id)
        return job.name if job else jobs.removed_name(self._session.db, job_id) or job_id

    def _find(self, ref: str) -> Trashed:
        typed, items = clean(ref).strip(), self.list()
        key = typed.casefold()
        found = (
            [each for each in items if each.id == key]
            or [each for each in items if each.name.casefold() == key]
            or [each for each in items if len(key) >= MIN_ID_CHARS and each.id.startswith(key)]
        )
        if not found:
            raise NotFoundError(
                f"There is no {shorten(typed, 80)!r} in the trash",
                f"See what it holds with 'veille trash'. Things stay there for {TRASH_DAYS} days.",
            )
        if len(found) > 1:
            ids = ", ".join(each.id for each in found[:MAX_CANDIDATES])
            raise InvalidError(f"{typed!r} matches {len(found)} in the trash: {ids}", "Give the id of one.")
        return found[0]

    def _restore_job(self, item: Trashed) -> Job:
        """It goes on as if veille had been off meanwhile. A job that has taken its name keeps that."""
        session, db = self._session, self._session.db
        taken = {each.name.casefold() for each in jobs.every(db)}
        trash.take_out(db, item)
        job = session.job(item.id)
        if not job.unreadable:
            job = progress.with_request(job, job.request)
        elif job.state == "scheduled":
            job = progress.held_back(job, session.now())
        check_no_cycle(job, lambda job_id: jobs.get(db, job_id))
        name = next(each for each in _names_for(job) if each.casefold() not in taken)
        renamed = f"Another job is now named {job.name!r}, so this one is {name!r}."
        job = replace(job, spec=replace(job.spec, name=name))
        self._link_again(item)
        return save_edit(session, job, [renamed] if name != item.name else [])

    def _link_again(self, item: Trashed) -> None:
        """Undo what a job's removal did to other jobs."""
        session, db = self._session, self._session.db
        for reader in filter(None, (jobs.get(db, each) for each in item.details["readers"])):
            read = tuple(dict.fromkeys((*reader.spec.context_from, item.id)))
            save_edit(session, replace(reader, spec=replace(reader.spec, context_from=read)))
        for successor in filter(None, (jobs.get(db, each) for each in item.details.get("successors", ()))):
            linked = replace(successor, spec=replace(successor.spec, after=successor.spec.after or item.id))
            with suppress(InvalidError):  # the jobs were chained the other way round meanwhile
                check_no_cycle(linked, partial(jobs.get, db))
                save_edit(session, linked)
        for successor in jobs.running_after(db, item.id):
            if successor.request and successor.request.due_at == item.removed_at:
                save_edit(session, progress.with_request(successor, None))

    def _restore_source(self, item: Trashed) -> Job:
        db = self._session.db
        if (job := jobs.get(db, item.job_id)) is None:
            raise ConflictError(
                f"Its job {item.job_name!r} is in the trash too",
                f"Put that back first, with 'veille trash restore {item.job_id}'.",
            )
        if job.unreadable:
            raise unreadable_error(job.id, job.unreadable)
        entry, at = as_it_was(item, job.spec), min(item.details["position"], len(job.spec.sources))
        for each in job.spec.sources:
            is_successor = each.address == entry.address and each.id not in item.details["beside"]
            if is_successor or str(each) == str(entry):
                raise ConflictError(
                    f"The job {job.name!r} watches that address again, as the source {each.id}",
                    f"To have the earlier one instead, first run 'veille source {job.id} remove {each.id}'.",
                )
        warnings: builtins.list[str] = []
        listed = [*job.spec.sources[:at], replace(entry, id=""), *job.spec.sources[at:]]
        spec = job.spec.changed({"sources": listed}, warnings.append)
        if all(each.id != entry.id for each in spec.sources):  # else its id has moved to another address
            listed = [*spec.sources[:at], replace(spec.sources[at], id=entry.id), *spec.sources[at + 1 :]]
            spec = replace(spec, sources=tuple(listed))
        return save_edit(self._session, replace(job, spec=spec), warnings, restoring=item)


def _names_for(job: Job) -> Iterator[str]:
    yield job.name
    stem = shorten(job.name, NAME_WIDTH)
    yield f"{stem} (restored)"
    yield from (f"{stem} (restored {number})" for number in count(2))
