"""`Veille().runs`, `tick`, `serve` and `work`: start runs, and look at past ones.

An idle `tick` loads this module, so whatever it does not need is imported where it is used.
"""

import builtins
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from veille.errors import InvalidError, StoreError
from veille.records import MAX_LIMIT, Job, Run, Transcript, bounded_limit
from veille.runtime import owners
from veille.runtime.session import MAX_CANDIDATES, Session, one_by_id
from veille.scheduler import pruning
from veille.store import checks, jobs, outbox, runs

if TYPE_CHECKING:
    from veille.records import Preview
    from veille.records.findings import Finding
    from veille.runtime.context import Context


# Work of a higher room that runs beside a daemon or a worker, until it is cancelled.
Companion = Callable[["Context"], Coroutine[Any, Any, None]]


class Runs:
    def __init__(self, session: Session) -> None:
        self._session = session

    def now(self, job: str, *, force: bool = False, on_stage: Callable[[str], None] | None = None) -> Run:
        """Run a job at once and deliver its report. With `force`, even if its source is unchanged.

        `on_stage` is told each stage that the run enters, from "preflight" to "deliver". It must not block.
        """
        from veille.scheduler.daemon import Scheduler

        job_id = self._session.job(job).id
        run = self._session.with_engine(
            "run", lambda context: Scheduler(context, on_stage=on_stage).run_now(job_id, force=force)
        )
        return self.with_deliveries([run])[0]

    def preview(self, job: str, *, force: bool = False) -> "Preview":
        """The prompt, tools and targets of a run. Nothing is changed, spent or sent."""
        from veille.run.preview import preview

        found = self._session.job(job)
        return self._session.with_engine(None, lambda context: preview(context, found, force=force))

    def list(self, job: str | None = None, *, limit: int = 20) -> builtins.list[Run]:
        """The latest runs, of one job or of all, newest first."""
        job_id = None if job is None else self._session.job(job).id
        return self.with_deliveries(runs.latest(self._session.db, job_id, bounded_limit(limit)))

    def reports(
        self, job: str | None = None, *, limit: int = 20, before: str | None = None
    ) -> builtins.list[Run]:
        """The runs that have a report, the last to end first. `before` is the previous page's last."""
        from veille.store import inbox

        job_id = None if job is None else self._session.job(job).id
        last = self.get(before) if before else None
        found = inbox.listed(self._session.db, inbox.InboxFilter(job_id), bounded_limit(limit), last)
        return self.with_deliveries(found)

    def get(self, run: str) -> Run:
        """A run by its id, or by the start of it."""
        found = one_by_id("run", run, lambda start: runs.matching(self._session.db, start, MAX_CANDIDATES))
        return self.with_deliveries([found])[0]

    def transcript(self, run: str) -> Transcript:
        return runs.transcript(self._session.db, self.get(run).id)

    def findings(self, run: str, *, limit: int = MAX_LIMIT) -> "builtins.list[Finding]":
        """What a run was given to tell, oldest first. One that failed took none: they still wait."""
        from veille.store import findings

        return findings.taken_by(self._session.db, self.get(run), bounded_limit(limit))

    def with_deliveries(self, found: builtins.list[Run]) -> builtins.list[Run]:
        """These runs, each with how far its report has got."""
        from veille.redact import redact_target

        deliveries = outbox.deliveries(self._session.db, [run.id for run in found if run.report])
        return [
            replace(
                self._as_it_stands(run),
                deliveries=tuple(
                    replace(d, target=redact_target(d.target)) for d in deliveries.get(run.id, ())
                ),
            )
            for run in found
        ]

    def _as_it_stands(self, run: Run) -> Run:
        # Reading never writes, so a run whose process died is shown as the next scheduler will record it.
        if run.status == "running" and not self._session.owners.is_alive(run.owner):
            stored = runs.get(self._session.db, run.id) or run  # it may have ended since it was read
            return replace(stored, status="interrupted") if stored.status == "running" else stored
        return run


def work(
    session: Session, concurrency: int | None, on_run: Callable[[Job, Run], None] | None, companion: Companion
) -> None:
    if concurrency is not None and concurrency < 1:
        raise InvalidError(f"The concurrency is {concurrency}", "Give a positive number.")
    if not session.database_url:
        raise InvalidError(
            "A worker needs PostgreSQL, and this home's store is SQLite",
            "Set VEILLE_DATABASE_URL to postgresql://..., or on one machine use 'veille serve'.",
        )
    if not find_spec("procrastinate"):
        raise StoreError(
            "A worker needs the 'postgres' extra, which is not installed",
            "In a clone of veille, run: pip install '.[postgres]'",
        )
    import signal

    from veille.runtime.context import in_background, on_signal
    from veille.scheduler.worker import Worker

    async def main(context: "Context") -> None:
        worker = Worker(context, concurrency=concurrency, on_run=on_run)
        on_signal(worker.stop, signal.SIGTERM, signal.SIGINT)
        async with in_background(companion(context)):
            await worker.work()

    session.with_engine("worker", main)


def tick(session: Session) -> list[Run]:
    db = session.db
    owners.record_tick(session.home, db)
    due = jobs.next_due(db)
    has_work = (due and due <= session.now()) or runs.running(db) or outbox.has_work(db, session.now())
    has_work = has_work or bool(checks.due(db, session.now(), 1, repeating=True))
    has_chores = pruning.is_due(db, session.now()) or jobs.ahead_of_clock(db, session.now())
    if not (has_work or has_chores or session.home.settings().get("heartbeat_url")):
        return []  # the usual case, for which the engine is not worth loading
    from veille.scheduler.daemon import Scheduler

    return Runs(session).with_deliveries(
        session.with_engine("tick", lambda context: Scheduler(context).tick())
    )


def serve(
    session: Session,
    job: str | None,
    on_run: Callable[[Job, Run], None] | None,
    on_ready: Callable[[], None],
    companion: Companion,
) -> None:
    import signal

    from veille.runtime.context import in_background, on_signal
    from veille.scheduler.daemon import Scheduler

    only = session.job(job).id if job else None

    async def main(context: "Context") -> None:
        scheduler = Scheduler(context, only=only, on_run=on_run)
        on_signal(scheduler.stop, signal.SIGTERM, signal.SIGINT)
        on_ready()
        async with nullcontext() if only else in_background(companion(context)):
            await scheduler.serve()

    session.with_engine(owners.watch_role(only) if only else "daemon", main)
