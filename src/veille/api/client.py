"""`Veille`: one home, and everything that can be done with it."""

import os
import signal
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Self

from veille.api.jobs import Jobs
from veille.api.notepads import Notepads
from veille.api.runs import Runs
from veille.api.session import Session
from veille.engine import attendance, housekeeping
from veille.engine.owners import DAEMON_ROLES
from veille.errors import InvalidError
from veille.jobs.spec import JobSpec
from veille.records import Job, Overview, Run
from veille.settings import Home
from veille.store import jobs, outbox, runs

if TYPE_CHECKING:
    from veille.api.backups import Backups
    from veille.api.chat import Chat
    from veille.api.databases import Databases
    from veille.api.delegate import Delegate
    from veille.api.incidents import Incidents
    from veille.api.job_files import JobFiles
    from veille.api.ledger import Ledger
    from veille.api.memory import Memory
    from veille.api.monitors import Monitors
    from veille.api.outbox import Outbox
    from veille.api.service import Service
    from veille.engine.context import Context
    from veille.records.chat import Proposal
    from veille.records.checkup import Finding
    from veille.records.imports import Bundle, Imported
    from veille.records.tallies import Tallies
    from veille.records.usage import UsageReport

MAX_TIMES = 10_000


class Veille:
    """The home at `home`, else at `VEILLE_HOME`, else at `~/.veille`. It is made on first use.

    Every method blocks until it is done, may be called from any thread, and raises `VeilleError`.
    """

    _session_type = Session

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.home = Home(home)
        self._session = self._session_type(self.home, clock)
        self.jobs = Jobs(self._session)
        self.runs = Runs(self._session)
        self.notepads = Notepads(self._session)

    @cached_property
    def backups(self) -> "Backups":
        from veille.api.backups import Backups

        return Backups(self._session)

    @cached_property
    def db(self) -> "Databases":
        from veille.api.databases import Databases

        return Databases(self._session)

    @cached_property
    def job_files(self) -> "JobFiles":
        from veille.api.job_files import JobFiles

        return JobFiles(self._session)

    @cached_property
    def ledger(self) -> "Ledger":
        from veille.api.ledger import Ledger

        return Ledger(self._session)

    @cached_property
    def memory(self) -> "Memory":
        from veille.api.memory import Memory

        return Memory(self.home, self._session.db)

    @cached_property
    def monitors(self) -> "Monitors":
        from veille.api.monitors import Monitors

        return Monitors(self._session)

    @cached_property
    def incidents(self) -> "Incidents":
        from veille.api.incidents import Incidents

        return Incidents(self._session)

    @cached_property
    def outbox(self) -> "Outbox":
        from veille.api.outbox import Outbox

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
        from veille.jobs.schedule import parse_moment, parse_schedule

        if not 1 <= count <= MAX_TIMES:
            raise InvalidError(f"Cannot list {count} times", f"Give a count of 1 to {MAX_TIMES:,}.")
        zone = self._session.zone(timezone)
        now = self._session.now().replace(microsecond=0)
        start = parse_moment(after, zone, now) if after else now
        parsed = parse_schedule(schedule, zone, start)
        times: list[datetime] = []
        while len(times) < count and (slot := parsed.after(times[-1] if times else start, start)):
            times.append(slot)
        return [time.astimezone(zone) for time in times]

    def usage(self, job: str | None = None, *, days: int = 30) -> "UsageReport":
        """What one job, or all, spent and saved in the last `days` days, today included."""
        from veille.api.usage import usage_report

        return usage_report(self._session, job, days)

    def tallies(self) -> "Tallies":
        """Counts for a monitoring system. They load no job, so they are cheap to ask for often."""
        from veille.store import tallies

        return tallies.read(self._session.db)

    def doctor(self, *, probe: bool = False) -> "list[Finding]":
        """What is wrong, each with its fix. It only reads; `probe` also tries the models and targets."""
        from veille.engine.checkup import Checkup

        return Checkup(self.home, self._session.now()).findings(probe=probe)

    def service(self, manager: str | None = None) -> "Service":
        """This home's daemon under "systemd" or "launchd"; by default, under this system's own."""
        from veille.api.service import Service

        return Service(self._session, manager)

    def chat(
        self,
        *,
        confirm: "Callable[[Proposal], bool]" = lambda _: False,
        model: str | None = None,
        allow_scripts: bool = False,
    ) -> "Chat":
        """Start a conversation. It changes a job only when `confirm` agrees."""
        from veille.api.chat import Chat

        return Chat(self._session, confirm, model, allow_scripts)

    def delegate(self, name: str, *, allow_scripts: bool = False) -> "Delegate":
        """Change jobs, notes and memory for the agent `name`, which may not make jobs that run scripts."""
        from veille.api.delegate import Delegate

        return Delegate(self._session, name, allow_scripts)

    def carry_over(self, bundle: "Bundle", *, dry_run: bool = False) -> "Imported":
        """Add what `veille.doors.hermes.read_hermes` has read. What the home already has stands."""
        from veille.api.imports import carry_over

        return carry_over(self._session, bundle, dry_run=dry_run)

    def daemon_running(self) -> bool:
        return self._session.owners.any_alive(*DAEMON_ROLES)

    def status(self) -> Overview:
        from veille.think.providers import model_label

        session, db = self._session, self._session.db
        states = jobs.count_by_state(db)
        return Overview(
            home=str(self.home.path),
            daemon_running=self.daemon_running(),
            jobs=sum(states.values()),
            scheduled=states.get("scheduled", 0),
            paused=states.get("paused", 0),
            completed=states.get("completed", 0),
            running=sum(map(session.owners.is_alive, runs.running(db).values())),
            failing=jobs.count_failing(db),
            next_run_at=jobs.next_due(db),
            pending_messages=outbox.count_pending(db),
            model=model_label(JobSpec(), self.home.settings()),
        )

    def tick(self) -> list[Run]:
        """Run what is due and send what is waiting. Returns the runs."""
        session, db = self._session, self._session.db
        attendance.record_tick(self.home, db)
        due = jobs.next_due(db)
        has_work = (due and due <= session.now()) or runs.running(db) or outbox.count_pending(db)
        if not (
            has_work or housekeeping.is_due(db, session.now()) or self.home.settings().get("heartbeat_url")
        ):
            return []  # the usual case, for which the engine is not worth loading
        from veille.engine.scheduler import Scheduler

        return self.runs.with_deliveries(
            session.with_engine("tick", lambda context: Scheduler(context).tick())
        )

    def serve(
        self,
        *,
        job: str | None = None,
        on_run: Callable[[Job, Run], None] | None = None,
        on_ready: Callable[[], None] = lambda: None,
    ) -> None:
        """Run jobs as they fall due, or only `job`, until SIGTERM or SIGINT.

        `on_ready` is called once the daemon counts as running, and a signal would stop it cleanly.
        """
        from veille.engine.loop import on_signal
        from veille.engine.scheduler import Scheduler

        only = self._session.job(job).id if job else None

        async def serve(context: "Context") -> None:
            scheduler = Scheduler(context, only=only, on_run=on_run)
            on_signal(scheduler.stop, signal.SIGTERM, signal.SIGINT)
            on_ready()
            await scheduler.serve()

        self._session.with_engine(attendance.watch_role(only) if only else "daemon", serve)

    def work(
        self, *, concurrency: int | None = None, on_run: Callable[[Job, Run], None] | None = None
    ) -> None:
        """Run jobs together with the other workers of this PostgreSQL database, until SIGTERM or SIGINT."""
        from veille.api.worker import work

        work(self._session, concurrency, on_run)
