"""Start runs on any number of machines: the scheduler, with a queue between a due job and its run.

Every worker queues the jobs that are due, and whichever takes an entry claims the slot. So a job that
waits in the queue has no run yet: it can be paused or edited, and `serve` or `tick` can still run it.
"""

import asyncio
import socket
import time
from datetime import datetime

from veille.records import new_id
from veille.run import claims
from veille.run.claims import Claim
from veille.run.pipeline import Pipeline
from veille.run.postgres_pipeline import WorkerPipeline
from veille.runtime.context import Context, log
from veille.runtime.postgres_owners import stall_seconds
from veille.scheduler.daemon import POLL_SECONDS, OnRun, Scheduler
from veille.scheduler.worker_queue import TaskQueue
from veille.store import checks
from veille.store.jobs import due_job_ids
from veille.store.postgres import Postgres

RUN_TASK = "veille.run"
CHECK_TASK = "veille.check"
SWEEP_SECONDS = 2
# At most this many due jobs wait in the queue, so a backlog of any size costs the same to look at.
QUEUE_DEPTH = 500
# Other machines write memory too, and people edit this one's files.
MEMORY_SYNC_SECONDS = 60


class Worker(Scheduler):
    def __init__(self, context: Context, *, concurrency: int | None, on_run: OnRun | None = None) -> None:
        super().__init__(context, on_run=on_run)
        assert isinstance(context.db, Postgres)
        self._stall_seconds = stall_seconds(context.home)
        self._queue = TaskQueue(context.db, concurrency or context.max_runs, self._stall_seconds)
        self._queue.register(RUN_TASK, self._run_if_due)
        self._queue.register(CHECK_TASK, self._check_if_due)
        self._consumer: asyncio.Task[None] | None = None
        self._queued_runs: set[str] = set()  # the runs whose entry has a heartbeat
        self._suspects: set[str] = set()  # the runs that looked abandoned at the last sweep
        self._swept_at = self._synced_at = self._recover_from = time.monotonic()

    async def work(self) -> None:
        """Queue and run jobs as they fall due, until `stop`."""
        async with self._queue.open():
            if self._stopping:
                return
            consumer = self._consumer = asyncio.create_task(self._queue.consume())
            consumer.add_done_callback(lambda _: self.stop())
            log.info("Working on %s as %s. Ctrl-C stops.", socket.gethostname(), self._context.owner)
            try:
                await self.serve()
            finally:
                self.stop()
                await asyncio.wait([consumer])
        if not consumer.cancelled():
            consumer.result()

    def stop(self) -> None:
        if self._consumer and not self._stopping:
            self._consumer.cancel()
        super().stop()

    def _room(self) -> int:
        return QUEUE_DEPTH  # a worker that is full still queues for the others

    def _pipeline(self, claim: Claim) -> Pipeline:
        return WorkerPipeline(self._context, claim)

    async def _dispatch(self, now: datetime) -> float:
        if due := due_job_ids(self._context.db, now, QUEUE_DEPTH):
            await self._queue.defer(RUN_TASK, {job: {"job_id": job, "run_id": new_id()} for job in due})
        return POLL_SECONDS

    async def _dispatch_checks(self, now: datetime) -> None:
        db = self._context.db
        if due := [*checks.waiting(db, now, QUEUE_DEPTH), *checks.due(db, now, QUEUE_DEPTH)]:
            await self._queue.defer(CHECK_TASK, {f"check-{job}": {"job_id": job} for job in due})

    async def _check_if_due(self, job_id: str) -> None:
        if not self._stopping:
            await self._checker.check_job(job_id)

    async def _run_if_due(self, job_id: str, run_id: str) -> None:
        if self._stopping:
            return
        context = self._context
        claim = await context.writer.write(
            lambda: claims.claim_if_due(context.db, job_id, run_id, context.owner, context.now())
        )
        if claim and self._stopping:
            await self._interrupt(claim.run.id, claims.STOPPED)
        elif claim:
            await self._start(claim)

    async def _recover(self) -> None:
        """Take back abandoned runs and sync memory, each at its own interval."""
        if time.monotonic() - self._swept_at >= min(self._queue.heartbeat_seconds, SWEEP_SECONDS):
            await self._sweep()
        if time.monotonic() - self._synced_at >= MEMORY_SYNC_SECONDS:
            self._synced_at = time.monotonic()
            await self._context.sync_memory()

    async def _sweep(self) -> None:
        self._queued_runs = {each["run_id"] for each in await self._queue.sweep() if "run_id" in each}
        now = time.monotonic()
        if now - self._swept_at > self._stall_seconds / 2:
            # After an outage every worker looks dead, so give the others time to come back.
            self._recover_from = now + self._stall_seconds
        self._swept_at = now
        if now >= self._recover_from:
            await super()._recover()

    def _runs_not_here(self) -> dict[str, str]:
        """The runs with neither a heartbeat nor a live owner, at two sweeps in a row.

        One sweep is not enough: an owner that lost its connection needs a second to take its lock again.
        """
        context = self._context
        runs = {run: owner for run, owner in super()._runs_not_here().items() if run not in self._queued_runs}
        alive = {owner for owner in set(runs.values()) - {context.owner} if context.owners.is_alive(owner)}
        earlier, self._suspects = self._suspects, {run for run, owner in runs.items() if owner not in alive}
        return {run: runs[run] for run in earlier & self._suspects}
