"""Start runs on this machine: for ever (`serve`), for what is due (`tick`), or one by hand."""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from importlib import import_module

from veille.errors import StoreError, VeilleError
from veille.outbox.courier import Courier
from veille.records import Job, Run, new_id
from veille.records.runs import OnStage
from veille.run import claims
from veille.run.claims import Claim
from veille.run.pipeline import Pipeline
from veille.run.postgres_pipeline import OutageTolerantPipeline
from veille.run.urgency import Triage
from veille.runtime.context import Context, log
from veille.scheduler.checks import Checker
from veille.scheduler.chores import Chores
from veille.store import jobs, runs
from veille.util.language import phrase

# Other processes add and edit jobs, so no sleep is longer than this.
POLL_SECONDS = 0.25
# After SIGTERM, runs get this long to end. The rest are interrupted, and redone at the next start.
STOP_SECONDS = 3
CLAIM_BATCH = 100
# In a daemon, a check that found nothing waits this long for others, to be recorded with them.
GATHER_SECONDS = 0.05
# How often to look for jobs that a wrong clock has put off. It reads every job's row.
CLOCK_CHECK_INTERVAL = timedelta(seconds=5)

OnRun = Callable[[Job, Run], None]


class Scheduler:
    def __init__(
        self,
        context: Context,
        *,
        only: str | None = None,
        on_run: OnRun | None = None,
        on_stage: OnStage | None = None,
    ) -> None:
        self._context, self._only, self._on_run, self._on_stage = context, only, on_run, on_stage
        self._running: dict[str, asyncio.Task[Run]] = {}  # by run id
        self._wake = asyncio.Event()
        self._serving = self._stopping = False
        self._chores = Chores(context)
        self._checker = Checker(context, self._tell_urgent, self._poll_soon)
        self._urgent_runs: list[asyncio.Task[Run]] = []  # that a `tick` has started
        self._courier = Courier(context, self._poll_soon)
        self._pulse: asyncio.Task[None] | None = None
        self._polled_at = -math.inf  # by the loop's clock
        self._clock_checked_at: datetime | None = None

    async def serve(self) -> None:
        """Run jobs as they fall due, until `stop`."""
        self._serving, trouble = True, None
        self._context.writer.gather_seconds = GATHER_SECONDS
        import_module("aiohttp")  # now, so that the first slot does not wait for it
        try:
            while not self._stopping:
                self._wake.clear()
                try:
                    pause = await self._step()
                    trouble = None
                except Exception as error:  # noqa: BLE001 - a daemon that has crashed can alert nobody
                    cause = (
                        str(error)
                        if isinstance(error, VeilleError)
                        else phrase("Unexpected {kind}", kind=repr(error))
                    )
                    if cause != trouble:
                        log.error("%s", cause)
                    pause, trouble = 1.0, cause
                self._chores.start(trouble or self._context.writer.trouble)
                with suppress(TimeoutError):  # in Python 3.11, `wait_for` loses a cancel that meets a wake
                    async with asyncio.timeout(pause):
                        await self._wake.wait()
            if tasks := [*self._running.values(), *self._courier.sending.values()]:
                await asyncio.wait(tasks, timeout=STOP_SECONDS)
        finally:
            await self._cancel()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()

    async def tick(self) -> list[Run]:
        """Run what is due now, then send what is waiting."""
        try:
            began = self._context.now()
            ended = await self._run_due()
            await self._checker.finish_due(began)
            ended += await asyncio.gather(*self._urgent_runs)
            await self._courier.drain()
            await self._chores.heartbeat()
            await self._chores.tidy()
        finally:
            await self._cancel()
        return ended

    async def run_now(self, job_id: str, *, force: bool = False, urgent: bool = False) -> Run:
        context = self._context
        await self._recover()
        try:
            if urgent:
                run = await self._urgent_now(job_id)
            else:
                claim = await context.writer.write(
                    lambda: claims.claim_now(context.db, job_id, context.owner, context.now(), force=force)
                )
                run = await self._start(claim)
            if self._on_stage and run.report:
                self._on_stage("deliver")
            await self._courier.drain()
        finally:
            await self._cancel()
        return run

    async def _urgent_now(self, job_id: str) -> Run:
        context = self._context
        job = claims.idle_job(context.db, job_id)
        triage = Triage(context, job, context.now(), is_by_hand=True)
        claim = await triage.check_and_claim()
        return await self._start(claim) if claim else replace(triage.outcome, finished_at=context.now())

    async def _tell_urgent(self, job: Job, began: datetime) -> None:
        claim = await Triage(self._context, job, began).claim()
        if claim and self._stopping:
            await self._interrupt(claim.run.id, claims.STOPPED)
        elif claim:
            started = self._start(claim)
            self._urgent_runs += [] if self._serving else [started]

    async def _run_due(self) -> list[Run]:
        await self._recover()
        await self._follow_clock()
        began = self._context.now()
        started: list[asyncio.Task[Run]] = []
        await self._checker.start_waiting(began)  # or the runs would use up each host's turns
        while True:
            due = jobs.next_due(self._context.db)
            if due and due <= began and self._room():
                started += await self._start_due(began)
            elif self._running:
                await asyncio.wait(self._running.values(), return_when=asyncio.FIRST_COMPLETED)
                self._courier.start()
            elif successors := await self._start_successors():
                started += successors
            else:
                return [task.result() for task in started]

    async def _start_successors(self) -> list[asyncio.Task[Run]]:
        """Start the jobs that --after has made due meanwhile, so that a chain needs only one tick."""
        context, started = self._context, []
        for job in jobs.due(context.db, context.now(), self._room(), self._only):
            if job.request and job.request.trigger == "after" and not job.request.retries:
                claim = partial(
                    claims.claim_if_due, context.db, job.id, new_id(), context.owner, context.now()
                )
                if claimed := await context.writer.write(claim):
                    started.append(self._start(claimed))
        return started

    async def _cancel(self) -> None:
        """Cut off whatever is still under way, while the writer is there to hand its slots back."""
        tasks = [*self._running.values(), *self._courier.sending.values(), *self._chores.tasks.values()]
        tasks += [*self._checker.rounds, *filter(None, [self._pulse])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _step(self) -> float:
        """Start what is due, and return how long to sleep."""
        clock = asyncio.get_running_loop().time()
        if clock - self._polled_at >= POLL_SECONDS:
            self._polled_at = clock
            await self._recover()
            await self._follow_clock()
            self._courier.start()
            self._context.home.settings()  # raises if they cannot be read
            await self._dispatch_checks(self._context.now())
            await self._stop_if_ended()
        self._context.home.settings()  # while they cannot be read, slots wait and are not used up
        due, now = jobs.next_due(self._context.db, self._only), self._context.now()
        if due is None or not self._room():
            return POLL_SECONDS
        if due > now:
            return min(POLL_SECONDS, (due - now).total_seconds())
        return await self._dispatch(now)

    async def _stop_if_ended(self) -> None:
        """A scheduler for one job stops with that job, once it has sent the last report."""
        if self._only and (job := jobs.get(self._context.db, self._only)) and job.ended_reason:
            await self._courier.drain()
            self.stop()

    async def _dispatch(self, now: datetime) -> float:
        """Deal with the jobs that are due, and return how long to sleep."""
        await self._start_due(now)
        return 0

    async def _dispatch_checks(self, now: datetime) -> None:
        await self._checker.start_due(now, only=self._only)

    def _poll_soon(self) -> None:
        """Go through the outbox and the runs of others now, and not at the next poll."""
        self._polled_at = -math.inf
        self._wake.set()

    def _room(self) -> int:
        return min(CLAIM_BATCH, self._context.max_runs - len(self._running))

    async def _start_due(self, due_by: datetime) -> list[asyncio.Task[Run]]:
        context, room = self._context, self._room()
        claimed = await context.writer.write(
            lambda: claims.claim_due(context.db, context.owner, due_by, context.now(), room, self._only)
        )
        return [self._start(claim) for claim in claimed]

    def _start(self, claim: Claim) -> asyncio.Task[Run]:
        task = self._running[claim.run.id] = asyncio.create_task(self._run(claim))
        if self._pulse is None or self._pulse.done():
            self._pulse = asyncio.create_task(self._give_signs_of_life())
        return task

    async def _give_signs_of_life(self) -> None:
        context = self._context
        await asyncio.sleep(claims.ALIVE_SECONDS)
        while self._running:
            with suppress(StoreError):  # the runs meet the same error, and tell of it
                await context.writer.write(
                    lambda: runs.note_alive(context.db, context.owner, context.now()), durable=False
                )
            await asyncio.sleep(claims.ALIVE_SECONDS)

    def _pipeline(self, claim: Claim) -> Pipeline:
        # Only a daemon can wait out an outage: `tick` and `run` must end.
        kind = OutageTolerantPipeline if self._serving and self._context.db.SHARED else Pipeline
        return kind(self._context, claim, self._on_stage)

    async def _run(self, claim: Claim) -> Run:
        context, run = self._context, claim.run
        try:
            if run.status == "running":
                run = await self._pipeline(claim).run()
        except StoreError as error:
            # Not even the failure could be recorded; `_recover` takes the run back once the store works.
            run = replace(
                run, status="failed", finished_at=context.now(), stage="commit", error=f"commit: {error}"
            )
        except asyncio.CancelledError:
            with suppress(StoreError):
                await self._interrupt(claim.run.id, claims.STOPPED)
            raise
        finally:
            del self._running[claim.run.id]
            self._wake.set()
        if run.status != "unchanged":
            self._poll_soon()
        _log(claim.job, run)
        if self._on_run:
            self._on_run(claim.job, run)
        return run

    async def _recover(self) -> None:
        """Interrupt the runs that nobody is working on, so that their slots are due again."""
        context, elsewhere = self._context, self._runs_not_here()
        causes = {own: claims.DIED for own in set(elsewhere.values()) if not context.owners.is_alive(own)}
        causes[context.owner] = claims.UNRECORDED
        stalled = (run for run in claims.stalled(context.db, context.now()) if run.owner != context.owner)
        found = {run.id: claims.STALLED for run in stalled}
        found |= {run_id: causes[owner] for run_id, owner in elsewhere.items() if owner in causes}
        ends = (self._interrupt(run_id, cause) for run_id, cause in found.items())
        for run in filter(None, await asyncio.gather(*ends)):
            log.warning("Run %s of job %s: %s", run.id, run.job_id, run.error)

    async def _follow_clock(self) -> None:
        context, now, last = self._context, self._context.now(), self._clock_checked_at
        if last and last <= now < last + CLOCK_CHECK_INTERVAL:
            return
        self._clock_checked_at = now
        await self._checker.follow_clock()
        if jobs.ahead_of_clock(context.db, now):
            for job in await context.writer.write(lambda: claims.follow_clock(context.db, context.now())):
                log.warning("The clock was ahead. %s (%s) is back on its schedule.", job.name, job.id)

    def _runs_not_here(self) -> dict[str, str]:
        """The owner of each run in progress that is not under way here."""
        running = runs.running(self._context.db)
        return {run_id: owner for run_id, owner in running.items() if run_id not in self._running}

    async def _interrupt(self, run_id: str, cause: str) -> Run | None:
        context, settings = self._context, self._context.home.last_resort_settings()
        return await context.writer.write(
            lambda: claims.interrupt(context.db, settings, run_id, context.now(), cause)
        )


def _log(job: Job, run: Run) -> None:
    levels = {"failed": logging.WARNING, "blocked": logging.WARNING, "unchanged": logging.DEBUG}
    if log.isEnabledFor(level := levels.get(run.status, logging.INFO)):
        seconds = round(((run.finished_at or run.started_at) - run.started_at).total_seconds(), 3)
        facts = {"job_id": job.id, "job_name": job.name, "run_id": run.id, "duration_s": seconds}
        facts |= {"status": run.status, "error": run.error}
        cause = f": {run.error}" if run.error else ""
        log.log(level, "%s (%s) %s%s", job.name, job.id, run.status, cause, extra=facts)
