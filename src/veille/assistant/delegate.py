"""`Veille().delegate()`: the changes that an agent makes on the user's behalf, held to `permissions`."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from veille.assistant import permissions, wording
from veille.assistant.job_changes import JobChanges, to_store
from veille.check.api import Findings
from veille.editing.api import Jobs
from veille.editing.new_or_edited import Save
from veille.editing.sources import Sources
from veille.errors import ConflictError, InvalidError
from veille.jobs.spec import SECRETS, JobSpec
from veille.masking.job_secrets import Masker
from veille.masking.redact import MASK, redact_prompt
from veille.memory.api import Notepads
from veille.memory.draft import MemoryDraft
from veille.memory.keeper import MemoryKeeper
from veille.net.reach import read_reach
from veille.records import Job
from veille.records.findings import Finding
from veille.records.following import Following
from veille.records.memory import Author
from veille.records.sources import SourceStatus
from veille.runtime.session import Session
from veille.settings import Settings
from veille.store import addresses, jobs, proposals, sources
from veille.util.text import spelled_out


class _NeedsYesError(Exception):
    """A change that is allowed once the owner has agreed to it."""

    def __init__(self, job_id: str | None, request: Mapping[str, Any], reasons: Sequence[str]) -> None:
        self.job_id, self.request, self.reasons = job_id, request, reasons


class Delegate:
    """`name` stands where a job's id would in the journal of memory.

    Unless each change `is_confirmed` by the owner, a new recipient or a private source becomes a proposal.
    """

    def __init__(
        self, session: Session, name: str, allow_scripts: bool, *, is_confirmed: bool = False
    ) -> None:
        self._session, self._name, self._author = session, name, Author("agent", name, origin="outside")
        self.allow_scripts = allow_scripts or _allows_scripts(session.home.settings())
        self._is_confirmed = is_confirmed
        self._acts_alone = not (is_confirmed or self.allow_scripts)
        self.sources = _Sources(session, self.save, self._proposing, self.allow_scripts)

    def settings_schema(self) -> dict[str, dict[str, Any]]:
        """The JSON schema of each setting that `create` and `edit` take."""
        return permissions.settings_schema(allow_scripts=self.allow_scripts)

    def create(self, settings: Mapping[str, Any], *, paused: bool = False) -> Job:
        with self._proposing():
            return self._create(settings, paused)

    def save(self, job: Job | None, settings: Mapping[str, Any]) -> Job:
        return self._edit(job.id, settings) if job else self._create(settings, False)

    def _create(self, settings: Mapping[str, Any], paused: bool) -> Job:
        with self._session.db.transaction():
            self._check(JobSpec(), settings)
            self._check_alone(None, {**settings, "paused": paused}, JobSpec().changed(settings))
            return self._signed(JobSpec(), Jobs(self._session).create(paused=paused, **settings))

    def edit(self, job: str, changes: Mapping[str, Any]) -> Job:
        with self._proposing():
            return self._edit(job, changes)

    def _edit(self, job: str, changes: Mapping[str, Any]) -> Job:
        if not changes:
            raise InvalidError("Nothing to change", "Give at least one setting.")
        with self._session.db.transaction():
            found = self._session.job(job)
            self._check(found.spec, changes)
            self._check_alone(found, changes, found.spec.changed(changes))
            return self._signed(found.spec, Jobs(self._session).edit(found.id, **changes))

    def set_note(self, job: str, key: str, value: str | None) -> None:
        """Set a note, or with None delete it. Notes are part of a job's prompt."""
        with self._session.db.transaction():
            found, notepads = self._session.job(job), Notepads(self._session.db, self._session.job, "outside")
            if not self.allow_scripts:
                permissions.check_not_risky(found.spec)
            if value is None:
                notepads.delete(found.id, key)
            else:
                notepads.set(found.id, key, value)

    def call_back(self, job: str, finding: str) -> Finding:
        """It does not undo the user's discard, or hand an event to a script a second time."""
        with self._session.db.transaction():
            found, findings = self._session.job(job), Findings(self._session)
            if not self.allow_scripts:
                permissions.check_not_risky(found.spec)
            if findings.get(found.id, finding).fate == "discarded":
                raise InvalidError("The user has discarded this finding", "Only the user can call it back.")
            return findings.again(found.id, finding)

    def change_memory(self, change: Callable[[MemoryDraft], str]) -> str:
        """Save what `change` does to a draft, and return what it says."""
        session = self._session
        keeper = MemoryKeeper(session.home, session.db)
        draft = None
        try:
            with session.db.transaction():
                draft = keeper.draft_by(self._author)
                outcome = change(draft)
                if warnings := keeper.apply(draft, session.now()):
                    raise ConflictError(warnings[0], "Try again.")
        finally:  # what was refused waits
            name, mask = self._name, Masker(session.home.settings()).text
            asked = [ask.stored(name, name, session.now(), mask) for ask in draft.asks] if draft else []
            with session.db.transaction():
                proposals.add(session.db, proposals.only_new(session.db, asked))
        keeper.sync(session.now())
        return outcome

    def _check(self, old: JobSpec, changes: Mapping[str, Any]) -> None:
        left_behind: list[str] = []
        new = old.changed(changes, left_behind.append)
        # An agent is shown these with their secrets masked, and tends to send back what it was shown.
        hidden = [*SECRETS, "prompt"] if old.prompt and redact_prompt(old.prompt) != old.prompt else SECRETS
        if masked := [name for name in hidden if MASK in str(changes.get(name))]:
            raise InvalidError(
                f"{masked[0]} holds {MASK}, which stands for a secret that you were not shown",
                "Leave the setting out to keep it, or give it in full.",
            )
        if not self.allow_scripts:
            permissions.check_change(old, new)
            permissions.check_no_mail_link(old, new, partial(addresses.has_mail_link, self._session.db))
            if new.ledger and new.ledger != old.ledger:
                permissions.check_may_join(new.ledger, jobs.every(self._session.db))
            if left_behind and changes.get("monitor_url"):  # the owner's may be all that opens the source
                raise InvalidError("The job's headers cannot go to the new address", "Clear headers too.")

    def _check_alone(self, job: Job | None, request: Mapping[str, Any], new: JobSpec) -> None:
        if not self._acts_alone:
            return
        specs = (each.spec for each in jobs.every(self._session.db))
        in_use = {target for spec in specs for target in spec.every_target()}
        old, reach = job.spec if job else JobSpec(), read_reach(self._session.home.settings())
        if reasons := permissions.needs_a_yes(old, new, in_use, reach):
            raise _NeedsYesError(job.id if job else None, request, reasons)

    def _signed(self, old: JobSpec, job: Job) -> Job:
        """Record which prompt and which sources are an agent's word, and not the owner's."""
        if job.spec.prompt != old.prompt:
            addresses.set_prompt_author(self._session.db, job, is_agent=not self._is_confirmed)
        if self._acts_alone:
            added = {each.key for each in job.spec.all_sources()} - {each.key for each in old.all_sources()}
            sources.note_unvouched(self._session.db, job.id, added)
        return job

    @contextmanager
    def _proposing(self) -> Iterator[None]:
        """Enter it outside the change's transaction, since the proposal must outlast the refusal."""
        try:
            yield
        except _NeedsYesError as needed:
            raise self._proposed(needed) from None

    def _proposed(self, needed: _NeedsYesError) -> InvalidError:
        session, db = self._session, self._session.db
        request = json.loads(json.dumps(needed.request, default=str))  # a source's entry is JSON as text
        changes = JobChanges(session, Delegate(session, self._name, False, is_confirmed=True))
        rehearsed = changes.propose("edit" if needed.job_id else "create", needed.job_id, request)
        what = f"have the job {rehearsed.job.name!r} {' and '.join(needed.reasons)}"
        text = spelled_out(f"The agent {self._name!r} would {what}.")
        proposal = replace(to_store(rehearsed, text, session.now()), job_id=needed.job_id or self._name)
        with db.transaction():
            proposals.add(db, proposals.only_new(db, [proposal]))
            stored = proposals.same_as(db, proposal)
        return InvalidError(f"Only the user may {what}, so nothing was changed", wording.way_on(stored))


class _Sources(Sources):
    def __init__(
        self,
        session: Session,
        save: Save,
        proposing: Callable[[], AbstractContextManager[None]],
        is_owners: bool,
    ) -> None:
        super().__init__(session, save, is_owners=is_owners)
        self._proposing = proposing

    def add(self, job: str, url: str | None = None, **settings: object) -> SourceStatus:
        with self._proposing():
            return super().add(job, url, **settings)

    def edit(self, job: str, source: str, **changes: object) -> SourceStatus:
        with self._proposing():
            return super().edit(job, source, **changes)

    def follow(self, job: str, *addresses: str, **settings: Any) -> Following:
        with self._proposing():
            return super().follow(job, *addresses, **settings)


def _allows_scripts(settings: Settings) -> bool:
    word = (settings.get("allow_scripts") or "false").lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise InvalidError(f"The setting 'allow_scripts' is {word!r}", "Give true or false.")
    return word in ("true", "yes", "on", "1")
