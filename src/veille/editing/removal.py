"""The two ways into the trash: a job is removed, or an edit drops a source. Call inside a transaction."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import count

from veille.jobs.source import Source
from veille.jobs.source_list import REQUEST_OPTIONS, SourceEntry
from veille.jobs.source_options import SOURCE_DEFAULTS, SOURCE_OPTIONS
from veille.jobs.spec import JobSpec
from veille.masking.redact import source_label
from veille.records import Job
from veille.records.trash import Trashed
from veille.run import progress, requests
from veille.store import checks, jobs, runs, trash
from veille.store.database import Database


def trash_job(db: Database, job: Job, now: datetime, unlinked: Sequence[Job] = ()) -> Trashed:
    """`unlinked` are the jobs that read it or ran after it, as they were until now."""
    job = _with_run_ended(db, job, now)
    jobs.update_progress(db, replace(job, next_run_at=None))  # its slot and its request are kept
    checks.cancel(db, job.id)
    details = {
        "readers": [each.id for each in unlinked if job.id in each.spec.context_from],
        "successors": [each.id for each in unlinked if each.spec.after == job.id],
    }
    item = Trashed(id=job.id, kind="job", name=job.name, job_id=job.id, removed_at=now, details=details)
    trash.add(db, item)
    for successor in jobs.running_after(db, job.id):
        if not successor.spec.has_slots:  # no other run may come, to tell that it will wait in vain
            jobs.update_progress(db, requests.asked(successor, "after", now))
    return item


def _with_run_ended(db: Database, job: Job, now: datetime) -> Job:
    """A run under way can then never commit, even if the job is put back first. Its slot is due again."""
    if (run := runs.running_of(db, job.id)) is None:
        return job
    error = "Interrupted: the job was removed during the run."
    runs.finish(db, replace(run, status="interrupted", finished_at=now, error=error))
    return progress.due_again(job, run, now, on_purpose=True)


def trash_sources(
    db: Database, old: Job, new: Job, now: datetime, restoring: Trashed | None
) -> list[Trashed]:
    """Trash each source that an edit has left out or moved to another address, and return them."""
    if old.spec.sources == new.spec.sources:
        return []
    before, after = _by_key(old), _by_key(new)
    _take_back(db, new, [pair for key, pair in after.items() if key not in before], restoring)
    trashed = []
    for position, (key, (entry, source)) in enumerate(before.items()):
        if key not in after:
            details = {
                "entry": {"id": entry.id, **entry.settings()},
                "position": position,
                "beside": [
                    each.id for each in old.spec.sources if each.address == entry.address and each != entry
                ],
                "inherited": _inherited(entry, source, old, new),
            }
            item = Trashed(
                id=_new_id(db, old.id, key),
                kind="source",
                name=source_label(source),
                job_id=old.id,
                removed_at=now,
                source_key=key,
                details=details,
            )
            trash.add(db, item)
            trashed.append(item)
    return trashed


def _take_back(
    db: Database, job: Job, added: Sequence[tuple[SourceEntry, Source]], chosen: Trashed | None
) -> None:
    """Restore the `chosen` source, or each that is added just as it was. No other gets its snapshot."""
    items = trash.sources_of(db, job.id) if added else []
    by_entry = {str(as_it_was(item, job.spec)): item for item in reversed(items)}
    returning = {source.key: item for entry, source in added if (item := chosen or by_entry.get(str(entry)))}
    keys = {source.key for _, source in added}
    in_place = {item.id for key, item in returning.items() if item.source_key == key}
    for item in items:
        if item.source_key in keys and item.id not in in_place:
            trash.move_snapshot(db, item, item.id)
    for key, item in returning.items():
        trash.move_snapshot(db, trash.get(db, item.id) or item, key)
        trash.take_out(db, item)


def as_it_was(item: Trashed, spec: JobSpec) -> SourceEntry:
    """A removed source. An option that it had from its job, and would not get now, becomes its own."""
    own, inherited = item.details["entry"], item.details["inherited"]
    is_at_home = not spec.sources or SourceEntry.of(own).origin == spec.sources[0].origin
    given = JobSpec().changed(inherited)
    lost = {
        name: value
        for name, value in inherited.items()
        if getattr(given, name) != getattr(spec, name) or (name in REQUEST_OPTIONS and not is_at_home)
    }
    return SourceEntry.of(own | lost)


def _inherited(entry: SourceEntry, source: Source, old: Job, new: Job) -> dict[str, object]:
    """The options that it had from its job, and might not get from it again.

    Those are what it sent, since the job's go only to its first source, and what the same edit has changed.
    """
    found: dict[str, object] = {}
    for name in SOURCE_OPTIONS.keys() - entry.options.keys():
        value = getattr(source, name)
        was_sent = name in REQUEST_OPTIONS and value != SOURCE_DEFAULTS[name]
        if was_sent or getattr(old.spec, name) != getattr(new.spec, name):
            found[name] = "" if value is None else value
    return found


def _by_key(job: Job) -> dict[str, tuple[SourceEntry, Source]]:
    pairs = zip(job.spec.sources, job.spec.all_sources(), strict=True)
    return {source.key: (entry, source) for entry, source in pairs}


def _new_id(db: Database, job_id: str, key: str) -> str:
    """Not random, so that a dry run and a proposal name the id that the edit will give."""
    ids = (hashlib.sha256(f"{job_id} {key} {n}".encode()).hexdigest()[:12] for n in count())
    return next(each for each in ids if trash.get(db, each) is None)
