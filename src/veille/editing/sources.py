"""`Veille().sources`: list, add, edit and remove the sources of a job."""

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from veille.check import pace
from veille.editing.new_or_edited import Save, save
from veille.errors import InvalidError
from veille.health import traits
from veille.jobs.durations import format_duration
from veille.jobs.source_edits import edit_entry
from veille.jobs.source_list import SourceEntry, key_named, position_of, read_entry
from veille.masking.redact import MASK, redact_source, source_label
from veille.records import MAX_LIMIT, Job, bounded_limit
from veille.records.findings import Finding
from veille.records.following import Following
from veille.records.sources import SourceState, SourceStatus, SourceYield
from veille.run import progress
from veille.runtime.session import Session
from veille.store import findings, sources

SLOTS_COMPARED = 8  # with a pace; enough to hold a weekend


class Sources:
    """`source` is an id, a name, an address or a number from 1. Settings are its address, `name`,
    and the options for reading: one that is None follows the job's, and an empty one does not.
    """

    def __init__(self, session: Session, save_job: Save | None = None, *, is_owners: bool = True) -> None:
        self._session, self._is_owners = session, is_owners
        self._save_job = save_job or partial(save, session)

    def list(self, job: str) -> builtins.list[SourceStatus]:
        """In the job's order, with their secrets masked."""
        return self._statuses(self._session.job(job))

    def get(self, job: str, source: str) -> SourceStatus:
        found = self._session.job(job)
        return self._statuses(found)[position_of(found.spec.sources, source)]

    def findings(self, job: str, source: str, *, limit: int = MAX_LIMIT) -> builtins.list[Finding]:
        """The latest that one source has found, whatever their fate; oldest first."""
        found = self._session.job(job)
        entry = found.spec.sources[position_of(found.spec.sources, source)]
        return findings.latest(self._session.db, found.id, bounded_limit(limit), source_id=entry.id)

    def add(self, job: str, url: str | None = None, **settings: object) -> SourceStatus:
        """Add a source, unless the job has the very same one. A new one's first check is quiet."""
        entry = read_entry(_named({"url": url} | settings))
        with self._session.db.transaction():
            found = self._session.job(job)
            listed = [str(each) for each in found.spec.sources]
            if str(entry) in listed:
                return self._statuses(found)[listed.index(str(entry))]
            added = self._save(found, [*found.spec.sources, entry], -1)
        from veille.readers.feed_links import feed_hint, feeds_by_form

        hints = map(feed_hint, feeds_by_form(entry.address)[:1] if entry.kind == "url" else ())
        return replace(added, warnings=(*added.warnings, *hints))

    def follow(
        self,
        job: str,
        *addresses: str,
        topic: str | Sequence[str] | None = None,
        via: Sequence[str] = (),
        schedule: str | None = None,
        **settings: object,
    ) -> Following:
        """Add the feed of each address, or else its page; and a search for `topic` on each service.

        With a `schedule`, a job that is missing is made. It raises only if nothing could be followed.
        """
        from veille.editing.follow import Follow, wanted

        follow = Follow(self._session, self._save_job, job, schedule)
        found, refused = follow.look(
            wanted(addresses, topic, via, _named(settings)), is_owners=self._is_owners
        )
        return follow.store(found, refused, self._statuses)

    def edit(self, job: str, source: str, **changes: object) -> SourceStatus:
        """Change the settings that are given. Only a new address or script starts a new snapshot."""
        with self._session.db.transaction():
            found = self._session.job(job)
            entries, at = [*found.spec.sources], position_of(found.spec.sources, source)
            entry = edit_entry(entries.pop(at), _named(changes))
            if str(entry) in map(str, entries):
                raise InvalidError("The job has that source already", "Remove this one instead.")
            return self._save(found, [*entries[:at], entry, *entries[at:]], at)

    def remove(self, job: str, source: str) -> SourceStatus:
        """Move it to the trash. What it has found still waits for the job's next run."""
        with self._session.db.transaction():
            found = self._session.job(job)
            entries, at = found.spec.sources, position_of(found.spec.sources, source)
            removed = self._statuses(found)[at]
            saved = self._save_job(found, {"sources": entries[:at] + entries[at + 1 :]})
        return replace(removed, warnings=saved.edit_warnings)

    def _save(self, job: Job, entries: Sequence[SourceEntry], at: int) -> SourceStatus:
        saved = self._save_job(job, {"sources": entries})
        status = self._statuses(saved)[min(at, len(saved.spec.sources) - 1)]
        return replace(status, warnings=saved.edit_warnings)

    def _statuses(self, job: Job) -> builtins.list[SourceStatus]:
        states, statuses = sources.of_job(self._session.db, job.id), []
        slots, now = progress.upcoming(job, SLOTS_COMPARED), self._session.now()
        yields = findings.yields(self._session.db, job.id, now - traits.PERIOD)
        for entry, source in zip(job.spec.sources, job.spec.all_sources(), strict=True):
            shown, state = redact_source(entry), states.get(source.key) or SourceState()
            every = pace.between_runs(job, source, state, slots, now)
            found = yields.get(entry.id) or SourceYield()
            statuses.append(
                SourceStatus(
                    id=entry.id,
                    kind=entry.kind,
                    name=source_label(source),
                    url=shown.address if entry.kind in ("url", "mailbox") else None,
                    script=shown.address if entry.kind == "script" else None,
                    topic=shown.address if entry.kind == "topic" else None,
                    via=entry.via or None,
                    options=dict(shown.options),
                    pace=format_duration(every, units=2) if every else None,
                    last_checked_at=state.checked_at,
                    waiting_since=state.waiting_since,
                    error=state.error or state.blindness,
                    findings=found,
                    traits=traits.traits_of(state, found, now),
                )
            )
        return statuses


def _named(given: Mapping[str, object]) -> dict[str, object]:
    values = {key_named(key): value for key, value in given.items()}
    if any(MASK in str(values.get(key)) for key in ("url", "headers", "body")):
        raise InvalidError(f"{MASK} stands for a secret that was not shown", "Give the whole value.")
    return values
