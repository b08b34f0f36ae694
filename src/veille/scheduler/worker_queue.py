"""The queue that spreads tasks over workers. This is the only module that uses Procrastinate.

    queue.register("veille.greet", greet)  # async def greet(name: str) -> None
    await queue.defer("veille.greet", {"greet-ada": {"name": "Ada"}})

An entry is one deferred call. It may be lost or repeated, so the store must record what is to be done:
defer it again while it is still to do, and let the task claim it in the store before it starts.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import psycopg
from procrastinate import App, JobContext, PsycopgConnector, SyncPsycopgConnector
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Job as Entry
from procrastinate.jobs import Status

from veille.errors import StoreError
from veille.runtime.context import log
from veille.store.postgres import Postgres

QUEUE = "veille"
HEARTBEATS_PER_STALL = 6
RETRY_SECONDS = 1
POOL_SIZE = 3
# How long a call waits for a connection, and how long the pool tries to reconnect before it starts afresh.
POOL_SECONDS = 5

Arguments = dict[str, Any]


class TaskQueue:
    def __init__(self, db: Postgres, concurrency: int, stall_seconds: int) -> None:
        self._db, self._concurrency, self._stall_seconds = db, concurrency, stall_seconds
        self.heartbeat_seconds = stall_seconds / HEARTBEATS_PER_STALL
        connector = PsycopgConnector(
            conninfo=db.server.conninfo(),
            min_size=1,
            max_size=POOL_SIZE,
            timeout=POOL_SECONDS,
            reconnect_timeout=POOL_SECONDS,
            # Without autocommit, a worker that froze before its COMMIT would keep its row locks for ever.
            configure=lambda connection: connection.set_autocommit(True),
        )
        self._app = App(connector=connector)
        self._places = asyncio.Semaphore(concurrency)  # also counts the tasks from before an outage
        self._tasks: set[asyncio.Task[None]] = set()
        self._ended: set[int | None] = set()  # the entries whose tasks ended since the last sweep

    def register(self, name: str, function: Callable[..., Awaitable[None]]) -> None:
        """Let this worker run the task `name`. It calls `function` with the entry's arguments."""

        async def start(context: JobContext, /, **arguments: Any) -> None:
            task = asyncio.create_task(self._run(context.job, function, arguments))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            await asyncio.shield(task)  # Procrastinate cancels `start` in an outage, but the task goes on

        self._app.task(name=name, queue=QUEUE, pass_context=True)(start)

    async def defer(self, name: str, calls: Mapping[str, Arguments]) -> None:
        """Add an entry for each key that has none, waiting or taken. All tasks share one set of keys."""
        # If another worker adds one of the keys first, nothing is added. The caller's next round adds them.
        with self._store_errors(), suppress(AlreadyEnqueued):
            queued = {entry.lock for entry in await self._app.job_manager.list_jobs_async(queue=QUEUE)}
            entries = [
                Entry(queue=QUEUE, task_name=name, lock=key, queueing_lock=key, task_kwargs=arguments)
                for key, arguments in calls.items()
                if key not in queued
            ]
            if entries:
                await self._app.job_manager.batch_defer_jobs_async(entries)

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        """Connect, and on leaving wait for the tasks that are under way."""
        _quiet_outages()
        with self._store_errors():
            await asyncio.to_thread(self._create_tables)
            async with self._app.open_async():
                try:
                    yield
                finally:
                    await asyncio.gather(*self._tasks, return_exceptions=True)

    async def consume(self) -> None:
        """Run entries until cancelled. Procrastinate's worker stops in an outage, so start it again."""
        this = asyncio.current_task()
        while this and not this.cancelling():
            with suppress(StoreError), self._store_errors():
                await self._app.run_worker_async(
                    queues=[QUEUE],
                    concurrency=self._concurrency,
                    delete_jobs="always",
                    fetch_job_polling_interval=RETRY_SECONDS,
                    update_heartbeat_interval=self.heartbeat_seconds,
                    stalled_worker_timeout=self._stall_seconds,
                    shutdown_graceful_timeout=0,
                    install_signal_handlers=False,
                )
            await asyncio.sleep(RETRY_SECONDS)

    async def sweep(self) -> list[Arguments]:
        """Delete the taken entries that nobody works on, and return the arguments of the others.

        Those are the entries of workers without a heartbeat, and any that an outage kept this worker
        from deleting.
        """
        manager, ended = self._app.job_manager, set(self._ended)
        with self._store_errors():
            stalled = await manager.get_stalled_jobs(queue=QUEUE, seconds_since_heartbeat=self._stall_seconds)
            taken = list(await manager.list_jobs_async(queue=QUEUE, status=Status.DOING.value))
        self._ended -= ended - {entry.id for entry in taken}
        abandoned = ended | {entry.id for entry in stalled}
        for entry in taken:
            if entry.id in abandoned:
                with suppress(ConnectorException):  # already deleted, or left for the next sweep
                    await manager.finish_job(entry, Status.ABORTED, delete_job=True)
        return [entry.task_kwargs for entry in taken if entry.id not in abandoned]

    async def _run(
        self, entry: Entry, function: Callable[..., Awaitable[None]], arguments: Arguments
    ) -> None:
        try:
            async with self._places:
                await function(**arguments)
        except StoreError as error:
            log.debug("%s", error)  # the work is still to do, and the scheduler logs the outage
        except Exception:  # noqa: BLE001 - nobody awaits this task, so it logs its own error
            log.exception("The task %s failed", entry.task_name)
        finally:
            self._ended.add(entry.id)

    def _create_tables(self) -> None:
        """The store's write lock lets only one of the workers that start together create them."""
        connector = SyncPsycopgConnector(conninfo=self._db.server.conninfo(), min_size=1)
        with App(connector=connector).open() as app, self._db.transaction():
            if not app.job_manager.check_connection():
                app.schema_manager.apply_schema()

    @contextmanager
    def _store_errors(self) -> Iterator[None]:
        try:
            yield
        except (ConnectorException, psycopg.Error) as error:
            cause = error.__cause__ if isinstance(error, ConnectorException) else error
            known = cause if isinstance(cause, psycopg.Error) else psycopg.Error(str(error))
            raise self._db.server.error(known) from error


def _quiet_outages() -> None:
    """The scheduler logs an outage once. The libraries would add a traceback for each call that fails."""

    def report(loop: asyncio.AbstractEventLoop, details: dict[str, Any]) -> None:
        if not isinstance(details.get("exception"), ConnectorException):
            loop.default_exception_handler(details)

    asyncio.get_running_loop().set_exception_handler(report)
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
    logging.getLogger("procrastinate").setLevel(logging.CRITICAL)
