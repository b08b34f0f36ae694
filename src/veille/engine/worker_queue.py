"""One worker's side of Procrastinate: take entries, keep a heartbeat, and find the stalled."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from procrastinate import App, JobContext
from procrastinate.jobs import Job as Entry
from procrastinate.jobs import Status
from procrastinate.manager import JobManager, NotificationCallback

from veille.engine.context import log
from veille.errors import StoreError
from veille.store import queue
from veille.store.postgres import Postgres

BEATS_PER_STALL = 6
# PostgreSQL announces new entries. This is for those announced while nobody listened.
RETRY_SECONDS = 1

Handler = Callable[[Entry], Awaitable[None]]


class Queue(JobManager):
    """Procrastinate's job manager, made to outlast the database.

    Procrastinate stops its worker at the first call that fails, which would cut off every run under way.
    Here such a call does nothing, and a later one mends what it left.
    """

    def __init__(self, db: Postgres, owner: str, stall_seconds: int) -> None:
        super().__init__(queue.connector(db))
        self._db, self._owner, self._stall_seconds = db, owner, stall_seconds
        self.beat_seconds = stall_seconds / BEATS_PER_STALL
        self.accepting = True
        self.joined = asyncio.Event()
        self._worker_id = 0
        self._held: set[int | None] = set()
        self._unsure = False  # whether a call failed, and may have left an entry that nobody works on
        self._beat_at = self._steady_at = time.monotonic()

    async def consume(self, handler: Handler, concurrency: int) -> None:
        """Hand entries to `handler` until cancelled."""

        async def task(taken: JobContext, /, **_: object) -> None:
            await handler(taken.job)

        logging.getLogger("psycopg.pool").setLevel(logging.ERROR)  # an outage is logged once, by the worker
        app = App(connector=self.connector)
        app.job_manager = self
        app.task(name=queue.TASK, queue=queue.QUEUE, pass_context=True)(task)
        try:
            async with app.open_async():
                await app.run_worker_async(
                    queues=[queue.QUEUE],
                    concurrency=concurrency,
                    delete_jobs="always",
                    fetch_job_polling_interval=RETRY_SECONDS,
                    update_heartbeat_interval=self.beat_seconds,
                    stalled_worker_timeout=self._stall_seconds,
                    install_signal_handlers=False,
                )
        except queue.FAILURES as error:
            raise queue.failure(self._db, error) from error

    def can_judge(self) -> bool:
        """After an outage every heartbeat is old, so a worker that missed its own gives the others time."""
        now = time.monotonic()
        return now >= self._steady_at and not self._missed_beats(now)

    async def stalled(self) -> Iterable[Entry]:
        try:
            return await self.get_stalled_jobs(queue=queue.QUEUE, seconds_since_heartbeat=self._stall_seconds)
        except queue.FAILURES as error:
            raise queue.failure(self._db, error) from error

    async def register_worker(self) -> int:
        worker_id = await super().register_worker()
        await asyncio.to_thread(queue.enrol, self._db, worker_id, self._owner)
        self._worker_id, self._beat_at = worker_id, time.monotonic()
        self.joined.set()
        return worker_id

    async def unregister_worker(self, worker_id: int) -> None:
        with suppress(*queue.FAILURES):
            await super().unregister_worker(self._worker_id)

    async def update_heartbeat(self, worker_id: int) -> None:
        with suppress(*queue.FAILURES, StoreError):
            await super().update_heartbeat(self._worker_id)
            if self._missed_beats(now := time.monotonic()):
                self._steady_at = now + self._stall_seconds
            self._beat_at = now
            # A worker that starts deletes the stalled ones, and one that comes back needs a new number.
            if not queue.is_enrolled(self._db, self._worker_id):
                await self.register_worker()

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Entry | None:
        if not self.accepting:
            return None
        try:
            if self._unsure:
                await self._drop_unattended()
            entry = await super().fetch_job(queues, self._worker_id)
        except queue.FAILURES as error:
            self._doubt(error)
            return None
        if entry:
            self._held.add(entry.id)
        return entry

    async def finish_job(self, job: Entry, status: Status, delete_job: bool) -> None:
        try:
            await super().finish_job(job, status, delete_job)
        except queue.FAILURES as error:  # also when another worker has deleted it as stalled
            self._doubt(error)
        finally:
            self._held.discard(job.id)

    async def listen_for_jobs(
        self, *, on_notification: NotificationCallback, queues: Iterable[str] | None = None
    ) -> None:
        while True:
            with suppress(*queue.FAILURES):
                await super().listen_for_jobs(on_notification=on_notification, queues=queues)
            await asyncio.sleep(RETRY_SECONDS)

    async def list_jobs_to_abort_async(self, queue: str | None = None) -> Iterable[int]:
        return ()  # veille aborts none, and Procrastinate would log a traceback for each look in an outage

    async def _drop_unattended(self) -> None:
        self._unsure = False
        for entry in await self.list_jobs_async(status=Status.DOING.value, worker_id=self._worker_id):
            if entry.id not in self._held:
                await super().finish_job(entry, Status.ABORTED, delete_job=True)

    def _doubt(self, error: Exception) -> None:
        self._unsure = True
        log.debug("%s", queue.failure(self._db, error))

    def _missed_beats(self, now: float) -> bool:
        return now - self._beat_at > self._stall_seconds / 2
