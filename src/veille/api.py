"""`Veille`, the public API. Each of its parts lives in the room of its feature, in `api.py`."""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Self

from veille.records import Job
from veille.runtime.owners import DAEMON_ROLES
from veille.runtime.session import Session
from veille.settings import Home
from veille.store.database import Database

if TYPE_CHECKING:
    from veille.admin.backup import Backups
    from veille.admin.database_copy import Databases
    from veille.admin.drafts import Drafts
    from veille.admin.service import Service
    from veille.admin.setup import Setup
    from veille.archive.api import Archive
    from veille.archive.feedback import Feedbacks
    from veille.archive.inbox import Inbox
    from veille.assistant.chat import Chat
    from veille.assistant.delegate import Delegate
    from veille.assistant.follow_ups import FollowUps
    from veille.assistant.proposals import Proposals
    from veille.check.api import Findings
    from veille.check.inspection import Monitors
    from veille.editing.api import Jobs
    from veille.editing.job_files import JobFiles
    from veille.editing.pointing.api import Filters
    from veille.editing.sources import Sources
    from veille.editing.trash import Trash
    from veille.health.api import Incidents
    from veille.hooks.api import Hooks
    from veille.ledger.api import Ledger
    from veille.memory.api import Memory, Notepads
    from veille.outbox.api import Outbox
    from veille.records import Overview, Run
    from veille.records.admin import Problem
    from veille.records.chat import Proposal
    from veille.records.imports import Bundle, Imported, ImportedFeeds
    from veille.records.usage import Tallies, UsageReport
    from veille.run.api import Runs
    from veille.runtime.context import Context
    from veille.runtime.haltable import HaltableSession
    from veille.values.api import Values


class Veille:
    """The home at `home`, else at `VEILLE_HOME`, else at `~/.veille`. It is made on first use.

    Every method blocks until it is done, may be called from any thread, and raises `VeilleError`.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.home = Home(home)
        self._session = self._new_session(clock)

    def _new_session(self, clock: Callable[[], datetime]) -> Session:
        return Session(self.home, clock, self._upgrade)

    def _upgrade(self, db: Database, version: int) -> None:
        from veille.upgrades import upgrade

        upgrade(self.home, db, version)

    @cached_property
    def jobs(self) -> "Jobs":
        from veille.editing.api import Jobs

        return Jobs(self._session)

    @cached_property
    def runs(self) -> "Runs":
        from veille.run.api import Runs
        from veille.scheduler.api import run_now

        return Runs(self._session, run_now)

    @cached_property
    def notepads(self) -> "Notepads":
        from veille.memory.api import Notepads

        return Notepads(self._session.db, self._session.job)

    @cached_property
    def backups(self) -> "Backups":
        from veille.admin.backup import Backups

        return Backups(self._session)

    @cached_property
    def setup(self) -> "Setup":
        from veille.admin.setup import Setup

        return Setup(self.home)

    @cached_property
    def db(self) -> "Databases":
        from veille.admin.database_copy import Databases

        return Databases(self._session)

    @cached_property
    def job_files(self) -> "JobFiles":
        from veille.editing.job_files import JobFiles

        return JobFiles(self._session)

    @cached_property
    def ledger(self) -> "Ledger":
        from veille.ledger.api import Ledger

        return Ledger(self._session)

    @cached_property
    def memory(self) -> "Memory":
        from veille.memory.api import Memory

        return Memory(self.home, self._session.db, self._session.now)

    @cached_property
    def monitors(self) -> "Monitors":
        from veille.check.inspection import Monitors

        return Monitors(self._session)

    @cached_property
    def sources(self) -> "Sources":
        from veille.editing.sources import Sources

        return Sources(self._session)

    @cached_property
    def drafts(self) -> "Drafts":
        from veille.admin.drafts import Drafts

        return Drafts(self._session)

    @cached_property
    def trash(self) -> "Trash":
        from veille.editing.trash import Trash

        return Trash(self._session)

    @cached_property
    def filters(self) -> "Filters":
        from veille.editing.pointing.api import Filters

        return Filters(self._session)

    @cached_property
    def findings(self) -> "Findings":
        from veille.check.api import Findings

        return Findings(self._session)

    @cached_property
    def archive(self) -> "Archive":
        from veille.archive.api import Archive

        return Archive(self._session)

    @cached_property
    def inbox(self) -> "Inbox":
        from veille.archive.inbox import Inbox

        return Inbox(self._session, self.runs.with_deliveries)

    @cached_property
    def feedback(self) -> "Feedbacks":
        from veille.archive.feedback import Feedbacks

        return Feedbacks(self._session)

    @cached_property
    def values(self) -> "Values":
        from veille.values.api import Values

        return Values(self._session)

    @cached_property
    def hooks(self) -> "Hooks":
        from veille.hooks.api import Hooks

        return Hooks(self._session)

    @cached_property
    def follow_ups(self) -> "FollowUps":
        from veille.assistant.follow_ups import FollowUps

        return FollowUps(self._session)

    @cached_property
    def proposals(self) -> "Proposals":
        from veille.assistant.proposals import Proposals

        return Proposals(self._session)

    @cached_property
    def incidents(self) -> "Incidents":
        from veille.health.api import Incidents

        return Incidents(self._session)

    @cached_property
    def outbox(self) -> "Outbox":
        from veille.outbox.api import Outbox

        return Outbox(self._session)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def now(self) -> datetime:
        """The time, in the home's zone."""
        return self._session.now().astimezone(self._session.zone())

    def next_times(
        self, schedule: str, *, timezone: str | None = None, after: str | None = None, count: int = 5
    ) -> list[datetime]:
        """A schedule's slots strictly after `after` (default: now), in its zone."""
        from veille.editing.api import next_times

        return next_times(self._session, schedule, timezone, after, count)

    def usage(self, job: str | None = None, *, days: int = 30, month: str | None = None) -> "UsageReport":
        """What one job, or all, spent and saved in the last `days` days, or in a `month` like "2027-03"."""
        from veille.cost.api import usage_report

        return usage_report(self._session, job, days, month)

    def tallies(self) -> "Tallies":
        """Counts for a monitoring system. They load no job, so they are cheap to ask for often."""
        from veille.store import usage

        return usage.tallies(self._session.db)

    def doctor(self, *, probe: bool = False) -> "list[Problem]":
        """What is wrong, each with its fix. It only reads; `probe` also tries the models and targets."""
        from veille.admin.doctor import Checkup

        return Checkup(self.home, self._session.now()).findings(probe=probe)

    def service(self, manager: str | None = None) -> "Service":
        """This home's daemon under "systemd" or "launchd"; by default, under this system's own."""
        from veille.admin.service import Service

        return Service(self._session, manager)

    def chat(
        self,
        *,
        confirm: "Callable[[Proposal], bool]" = lambda _: False,
        model: str | None = None,
        allow_scripts: bool = False,
        run: str | None = None,
    ) -> "Chat":
        """Start a conversation, perhaps about a `run`. It changes a job only when `confirm` agrees."""
        from veille.assistant.chat import Chat

        return Chat(self._session, confirm, model, allow_scripts, run)

    def suggest_job(self, sentence: str) -> "Proposal":
        """The job that the model proposes for a wish, within what an agent may set. It is not made."""
        from veille.assistant.suggestion import suggest_job

        return suggest_job(self._session, sentence)

    def delegate(self, name: str, *, allow_scripts: bool = False) -> "Delegate":
        """Change jobs, notes and memory for the agent `name`, which may not make jobs that run scripts."""
        from veille.assistant.delegate import Delegate

        return Delegate(self._session, name, allow_scripts)

    def carry_over(self, bundle: "Bundle", *, dry_run: bool = False) -> "Imported":
        """Add what `veille.doors.hermes.read_hermes` has read. What the home already has stands."""
        from veille.admin.importers.api import carry_over

        return carry_over(self._session, bundle, dry_run=dry_run)

    def import_opml(
        self, data: bytes, job: str, *, schedule: str | None = None, dry_run: bool = False
    ) -> "ImportedFeeds":
        """Add the feeds in the bytes of an OPML file to a job. With a `schedule`, a missing job is made."""
        from veille.admin.importers.opml import import_opml

        return import_opml(self._session, data, job, schedule=schedule, dry_run=dry_run)

    def daemon_running(self) -> bool:
        return self._session.owners.any_alive(*DAEMON_ROLES)

    def status(self) -> "Overview":
        from veille.health.api import overview

        return overview(self._session)

    def tick(self) -> list["Run"]:
        """Run what is due and send what is waiting. Returns the runs."""
        from veille.scheduler.api import tick

        return (ended := tick(self._session)) and self.runs.with_deliveries(ended)

    def serve(
        self,
        *,
        job: str | None = None,
        on_run: Callable[[Job, "Run"], None] | None = None,
        on_ready: Callable[[], None] = lambda: None,
    ) -> None:
        """Run jobs as they fall due, until SIGTERM or SIGINT; or only `job`, which may also end by itself.

        `on_ready` is called once the daemon counts as running, and a signal would stop it cleanly.
        """
        from veille.scheduler.api import serve

        serve(self._session, job, on_run, on_ready, self._answer_replies)

    def work(
        self, *, concurrency: int | None = None, on_run: Callable[[Job, "Run"], None] | None = None
    ) -> None:
        """Run jobs together with the other workers of this PostgreSQL database, until SIGTERM or SIGINT."""
        from veille.scheduler.api import work

        work(self._session, concurrency, on_run, self._answer_replies)

    async def _answer_replies(self, context: "Context") -> None:
        from veille.assistant.telegram import listen

        await listen(self._session, context)


class Hosted(Veille):
    """A `Veille` for a server's threads, whose runs are stopped by `halt` since no signal reaches them."""

    _session: "HaltableSession"

    def _new_session(self, clock: Callable[[], datetime]) -> Session:
        from veille.runtime.haltable import HaltableSession

        return HaltableSession(self.home, clock, self._upgrade)

    def halt(self) -> None:
        """Hand back the runs that are under way in any thread, and start no more."""
        self._session.halt()
