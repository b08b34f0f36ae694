"""`tick`, `serve`, `work` and a run by hand: the ways to start runs.

An idle `tick` loads this module, so whatever it does not need is imported where it is used.
"""

from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from veille.errors import InvalidError, StoreError
from veille.records import Job, Run
from veille.runtime import owners
from veille.runtime.session import Session
from veille.scheduler import pruning
from veille.store import checks, jobs, outbox, runs

if TYPE_CHECKING:
    from veille.runtime.context import Context


# Work of a higher room that runs beside a daemon or a worker, until it is cancelled.
Companion = Callable[["Context"], Coroutine[Any, Any, None]]


def run_now(
    session: Session, job_id: str, force: bool, urgent: bool, on_stage: Callable[[str], None] | None
) -> Run:
    from veille.scheduler.daemon import Scheduler

    return session.with_engine(
        "run",
        lambda context: Scheduler(context, on_stage=on_stage).run_now(job_id, force=force, urgent=urgent),
    )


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
    has_work = has_work or bool(checks.due(db, session.now(), 1) or checks.waiting(db, session.now(), 1))
    has_chores = pruning.is_due(db, session.now()) or jobs.ahead_of_clock(db, session.now())
    if not (has_work or has_chores or session.home.settings().get("heartbeat_url")):
        return []  # the usual case, for which the engine is not worth loading
    from veille.scheduler.daemon import Scheduler

    return session.with_engine("tick", lambda context: Scheduler(context).tick())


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
