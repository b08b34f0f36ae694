"""`Veille().drafts`: try a job before it exists, and then make it with all its sources in one step."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from veille.admin.importers.opml import import_opml
from veille.admin.setup import Setup
from veille.check.round import CheckRound
from veille.editing.api import Jobs
from veille.editing.follow import Follow, Found, wanted
from veille.editing.sources import Sources
from veille.errors import InvalidError, VeilleError
from veille.jobs.mailbox_address import mailbox_url, refuse_mailbox
from veille.jobs.source_list import SourceEntry
from veille.records import Job, new_id
from veille.records.drafts import DRAFT, Draft, Tried
from veille.records.following import Following
from veille.records.imports import Omission
from veille.run.sample import SamplePipeline
from veille.runtime.context import Context
from veille.runtime.session import Session

FIRST_CHECK_SECONDS = 60  # someone is waiting


class Drafts:
    def __init__(self, session: Session) -> None:
        self._session, self._jobs = session, Jobs(session)

    def sample(self, draft: Draft) -> Tried:
        """A report on what the sources hold now, and the forecast. Only the sample's cost is stored."""
        with self._typed(draft, keep=False) as typed:
            found, refused = self._look(draft, typed)
            with self._session.db.rehearsal():
                job = self._save(draft, refused, None, {"sources": [best.entry for _, best in found]})
                forecast = self._jobs.forecast(job)
            unsaved = replace(job, id=DRAFT)
            run = self._session.with_engine(None, lambda context: SamplePipeline(context, unsaved).run())
        return Tried(job=job, refused=tuple(refused), sample=run, forecast=str(forecast or "") or None)

    def create(self, draft: Draft) -> Following:
        """Make the job from all that can be followed. A mailbox must be, or its password would be lost."""
        with self._typed(draft, keep=True) as typed:
            found, refused = self._look(draft, typed)
            if draft.mailbox and all(each.kind != "mailbox" for each, _ in found):
                raise InvalidError(f"Cannot follow {refused[-1].what}: {refused[-1].reason}")
            follow = self._follow(draft, refused)
            made = follow.store(found, refused, lambda job: Sources(self._session).list(job.id))
        if draft.opml:
            self._session.with_engine(None, partial(_check_the_rest, job=self._jobs.get(made.job_id)))
        return made

    @contextmanager
    def _typed(self, draft: Draft, *, keep: bool) -> Iterator[list[SourceEntry]]:
        """The sources as they were typed. Only the mailbox is given its password."""
        for each in draft.addresses:
            refuse_mailbox(each)
        typed = wanted(draft.addresses, draft.topics, (), {}) if draft.addresses or draft.topics else []
        if not draft.mailbox:
            yield typed
            return
        address = mailbox_url(draft.mailbox)
        with Setup(self._session.home).mailbox_password(draft.password, keep=keep) as variable:
            yield [*typed, *wanted([address], None, (), {"password_env": variable})]

    def _look(self, draft: Draft, typed: Sequence[SourceEntry]) -> tuple[Found, list[Omission]]:
        if not typed:
            return [], []

        def plain(text: str) -> str:
            """The password's variable is gone by the time that a refusal is read."""
            variable = typed[-1].options.get("password_env")
            return text.replace(variable, "the password") if variable else text

        try:
            found, refused = self._follow(draft, []).look(typed, is_owners=True, needs_one=not draft.opml)
        except VeilleError as error:
            raise type(error)(plain(error.cause), plain(error.fix)) from None
        return found, [Omission(each.what, plain(each.reason)) for each in refused]

    def _follow(self, draft: Draft, skipped: list[Omission]) -> Follow:
        """Under a name that no job has, so that a namesake of the draft is left alone."""
        return Follow(self._session, partial(self._save, draft, skipped), new_id(24), "never")

    def _save(self, draft: Draft, skipped: list[Omission], _: Job | None, given: Mapping[str, Any]) -> Job:
        chosen: dict[str, Any] = {**draft.settings, "sources": given["sources"]}
        if not draft.opml:
            return self._jobs.create(**chosen)
        # Until it has the file's feeds, a digest may have nothing to do, which only "never" allows.
        schedule, chosen["schedule"] = chosen.get("schedule"), "never"
        job = self._jobs.create(**chosen)
        imported = import_opml(self._session, draft.opml, job.id, schedule=None, dry_run=False)
        skipped += imported.skipped
        return self._jobs.edit(job.id, schedule=schedule)


async def _check_the_rest(context: Context, job: Job) -> None:
    """A source's first check only takes a snapshot, so one left to the first run would hide a day's news."""
    checks = CheckRound(context, job, context.home.settings())
    await checks.check(seconds=FIRST_CHECK_SECONDS, is_due=lambda _, state: state.checked_at is None)
    await context.writer.write(partial(checks.record, alert=False))
