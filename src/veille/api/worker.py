"""Start a worker, after checking that PostgreSQL and its libraries are there."""

import signal
from collections.abc import Callable
from importlib.util import find_spec

from veille.api.session import Session
from veille.engine.context import Context
from veille.engine.loop import on_signal
from veille.errors import InvalidError, StoreError
from veille.records import Job, Run


def work(session: Session, concurrency: int | None, on_run: Callable[[Job, Run], None] | None) -> None:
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
    from veille.engine.worker import Worker

    async def main(context: Context) -> None:
        worker = Worker(context, concurrency=concurrency, on_run=on_run)
        on_signal(worker.stop, signal.SIGTERM, signal.SIGINT)
        await worker.work()

    session.with_engine("worker", main)
