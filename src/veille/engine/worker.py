"""Start runs on any number of machines: the scheduler, with Procrastinate between a due job and its run.

Every worker queues the jobs that are due, and whichever takes an entry claims the slot. So a job that
waits in the queue has no run yet: it can be paused or edited, and `serve` or `tick` can still run it.
"""

import asyncio
import socket
import time
from datetime import datetime
from functools import partial

from procrastinate.jobs import Job as Entry

from veille.engine import claims
from veille.engine.claims import Claim
from veille.engine.context import Context, log
from veille.engine.pipeline import Pipeline
from veille.engine.scheduler import POLL_SECONDS, OnRun, Scheduler
from veille.engine.shared_pipeline import WorkerPipeline
from veille.engine.worker_queue import Queue
from veille.errors import InvalidError, StoreError
from veille.records import Run
from veille.store import queue
from veille.store.postgres import Postgres

ROLE = "worker"
# A worker without a heartbeat for this long is taken for dead, unless `stall_seconds` says otherwise.
STALL_SECONDS = 30
MAX_STALL_SECONDS = 86_400
SWEEP_SECONDS = 2
# The queue is topped up to this many waiting entries, so a backlog of any size costs the same to look at.
QUEUE_DEPTH = 500
# Other machines write memory too, and people edit this one's files.
MEMORY_SYNC_SECONDS = 60


class Worker(Scheduler):
    def __init__(self, context: Context, *, concurrency: int | None, on_run: OnRun | None = None) -> None:
        super().__init__(context, on_run=on_run)
        assert isinstance(context.db, Postgres)
        self._db, self._concurrency = context.db, concurrency or context.max_runs
        self._stall_seconds = context.home.settings().number("stall_seconds", STALL_SECONDS)
        if self._stall_seconds > MAX_STALL_SECONDS:
            raise InvalidError(
                f"The setting 'stall_seconds' is over the limit of {MAX_STALL_SECONDS:,}", "Lower it."
            )
        self._queue = Queue(self._db, context.owner, self._stall_seconds)
        self._sweep_at, self._sync_at = 0.0, time.monotonic() + MEMORY_SYNC_SECONDS

    async def work(self) -> None:
        """Queue and run jobs as they fall due, until `stop`."""
        await asyncio.to_thread(queue.prepare, self._db)
        consumer = asyncio.create_task(self._queue.consume(self._take, self._concurrency))
        consumer.add_done_callback(lambda _: self.stop())
        try:
            await self._queue.joined.wait()
            if not self._stopping:
                log.info("Working on %s as %s. Ctrl-C stops.", socket.gethostname(), self._context.owner)
            await self.serve()
        finally:
            consumer.cancel()
            await asyncio.wait([consumer])
        if not consumer.cancelled():
            consumer.result()

    def stop(self) -> None:
        self._queue.accepting = False
        self._queue.joined.set()
        super().stop()

    def _room(self) -> int:
        return QUEUE_DEPTH  # a worker that is full still queues for the others

    def _pipeline(self, claim: Claim) -> Pipeline:
        return WorkerPipeline(self._context, claim)

    async def _dispatch(self, now: datetime) -> float:
        def top_up() -> None:
            if job_ids := queue.unqueued(self._db, now, QUEUE_DEPTH):
                queue.defer(self._db, job_ids)

        if queue.unqueued(self._db, now, QUEUE_DEPTH):  # a look without the writers' lock comes first
            await self._context.writer.write(top_up)
        return POLL_SECONDS

    async def _take(self, entry: Entry) -> None:
        """Claim the slot that an entry stands for, and run it."""
        try:
            claim = await self._context.writer.write(partial(self._claim, entry))
            if claim and self._stopping:
                await self._interrupt(claim.run.id, claims.STOPPED)
            elif claim:
                await self._start(claim)
        except StoreError as error:
            log.debug("%s", error)  # the job is still due, and `serve` tells of a store that has failed

    def _claim(self, entry: Entry) -> Claim | None:
        # An entry that is gone was dropped while this worker stalled; no heartbeat would cover its run.
        if self._stopping or not queue.has_entry(self._db, entry.id):
            return None
        job_id, run_id = str(entry.task_kwargs["job_id"]), str(entry.task_kwargs["run_id"])
        return claims.claim_if_due(self._db, job_id, run_id, self._context.owner, self._context.now())

    def _strays(self) -> dict[str, str]:
        """A run with an entry goes by its worker's heartbeat, which outlasts a lost connection."""
        strays = super()._strays()
        taken = queue.taken_runs(self._db) if strays else ()
        return {run_id: owner for run_id, owner in strays.items() if run_id not in taken}

    async def _recover(self) -> None:
        """Look for the dead only now and then, since there may be many runs to look at."""
        now = time.monotonic()
        if now >= self._sweep_at and self._queue.can_judge():
            await super()._recover()
            await self._relieve_stalled()
            self._sweep_at = now + min(self._queue.beat_seconds, SWEEP_SECONDS)
        if now >= self._sync_at:
            self._sync_at = now + MEMORY_SYNC_SECONDS
            await self._context.sync_memory()

    async def _relieve_stalled(self) -> None:
        write = self._context.writer.write
        ends = [write(partial(self._end_stalled, entry)) for entry in await self._queue.stalled()]
        for run in filter(None, await asyncio.gather(*ends)):
            log.warning("Run %s of job %s was interrupted: its worker stalled or died", run.id, run.job_id)
        if released := await write(lambda: queue.release_messages(self._db, ROLE, self._stall_seconds)):
            log.warning("Messages taken back from a worker that stalled or died: %d", released)

    def _end_stalled(self, entry: Entry) -> Run | None:
        """Interrupting the run bars its commit and makes its slot due again, for a new entry."""
        context, run_id = self._context, str(entry.task_kwargs["run_id"])
        queue.drop(self._db, entry.id)
        return claims.interrupt(
            self._db, context.home.last_resort_settings(), run_id, context.now(), claims.DIED
        )
