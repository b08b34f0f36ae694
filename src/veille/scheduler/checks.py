"""Check sources between runs: a new job's at once, and then at their own pace or that of --check-every.

These checks make no run. What they find is committed at once. All else that they write may be lost in a
power cut at no harm, so it waits for no disk.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from veille.check import pace, turns
from veille.check.round import CheckRound, has_waited
from veille.errors import StoreError
from veille.jobs.durations import parse_duration
from veille.jobs.source import Source
from veille.jobs.spec import OFF
from veille.records import Job
from veille.records.sources import SourceState
from veille.run import requests
from veille.run.progress import BACK_OFF_FROM, LONGEST_FREE_BACKOFF, UNREADABLE_RECHECK
from veille.runtime.context import Context, log
from veille.settings import Settings
from veille.store import checks, findings, jobs, runs, sources

CLAIM_BATCH = 250
# A run that is this near takes the first snapshots itself.
RUN_IS_NEAR = timedelta(seconds=1)
# A job's sources are looked through no more often than this, however many there are.
PLAN_STEP = timedelta(minutes=1)


@dataclass(frozen=True)
class DueCheck:
    """The right to check a job's sources once."""

    job: Job
    due_at: datetime
    keys: frozenset[str] = frozenset()  # of the sources that are due, if the job has no period
    has_waited: bool = False  # those sources are due because their wait for a host is over

    def wants(self, now: datetime, source: Source, state: SourceState) -> bool:
        if (period := self.job.spec.check_period) is None or self.has_waited:
            return source.key in self.keys
        if state.checked_at is None:
            return True
        if self.due_at <= state.checked_at <= now:  # a run has just checked it
            return False
        if state.failures < BACK_OFF_FROM:
            return has_waited(state, now)
        doublings = min(state.failures - BACK_OFF_FROM + 1, 12)
        backoff = min(period * 2**doublings, LONGEST_FREE_BACKOFF) - period / 2
        return has_waited(state, now) and abs(now - state.checked_at) >= backoff


class Checker:
    """`tell_urgent` is awaited after each check of a job to which some news is urgent.

    `on_room` is called when more than one batch was due, and it is time to start the next.
    """

    def __init__(
        self,
        context: Context,
        tell_urgent: Callable[[Job, datetime], Awaitable[object]],
        on_room: Callable[[], None],
    ) -> None:
        self._context, self._tell_urgent, self._on_room = context, tell_urgent, on_room
        self._is_behind = False
        self.rounds: dict[asyncio.Task[None], CheckRound] = {}

    async def start_due(self, due_by: datetime, *, only: str | None = None) -> bool:
        """Start as many as there is room for, and return at once. False if nothing is due."""
        waits = await self.start_waiting(due_by, only=only)
        if is_due := bool(checks.due(self._context.db, due_by, 1, only=only)):
            await self._start_claimed(partial(self._claim, due_by, only))
        return waits or is_due

    async def start_waiting(self, due_by: datetime, *, only: str | None = None) -> bool:
        """The same for the sources whose wait for their host is over."""
        if is_due := bool(checks.waiting(self._context.db, due_by, 1, only=only)):
            await self._start_claimed(partial(self._claim_waiting, due_by, only))
        return is_due

    async def _start_claimed(self, claim: Callable[[int], list[DueCheck]]) -> None:
        context = self._context
        if (room := context.max_runs - sum(each.unfinished for each in self.rounds.values())) > 0:
            claimed = await context.writer.write(partial(claim, room), durable=False)
            settings = context.home.last_resort_settings()
            for due in claimed:
                self._start(due, settings)
            self._is_behind = len(claimed) == CLAIM_BATCH

    async def follow_clock(self) -> None:
        """Make the checks due that a clock which was ahead has put off."""
        db, now = self._context.db, self._context.now()
        for job_id in checks.put_off(db, now + jobs.CLOCK_TOLERANCE):
            await self._context.writer.write(partial(checks.postpone, db, job_id, now), durable=False)

    async def finish_due(self, due_by: datetime) -> None:
        """Do every check that is due."""
        while await self.start_due(due_by):
            if self.rounds:
                await asyncio.wait(self.rounds, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(*self.rounds)

    async def check_job(self, job_id: str) -> None:
        """Check one job if it is due. A slow source is waited for only until the next check is due."""
        context = self._context

        def claim() -> list[DueCheck]:
            return self._claim_waiting(context.now(), job_id, 1) + self._claim(context.now(), job_id, 1)

        for due in await context.writer.write(claim, durable=False):
            seconds = (due.job.spec.check_period or PLAN_STEP).total_seconds()
            await asyncio.wait([self._start(due, context.home.last_resort_settings())], timeout=seconds)

    def _claim_waiting(self, due_by: datetime, only: str | None, room: int) -> list[DueCheck]:
        db, claimed = self._context.db, []
        for job_id in checks.waiting(db, due_by, min(room, CLAIM_BATCH), only=only):
            keys = frozenset(sources.take_waiting(db, job_id, due_by))
            if (job := jobs.get(db, job_id)) and turns.catches_up(job):
                claimed.append(DueCheck(job, due_by, keys, has_waited=True))
        return claimed

    def _claim(self, due_by: datetime, only: str | None, room: int) -> list[DueCheck]:
        db, now = self._context.db, self._context.now()
        claimed = []
        for job_id, due_at in checks.due(db, due_by, CLAIM_BATCH, only=only).items():
            if room <= 0:
                break
            job = jobs.get(db, job_id)
            if job is None or job.state != "scheduled" or job.spec.check_every == OFF:
                checks.cancel(db, job_id)
                continue
            if job.unreadable:  # an upgrade makes it readable with no edit, which would plan its checks anew
                checks.postpone(db, job_id, max(now, due_by) + UNREADABLE_RECHECK)
                continue
            if (period := job.spec.check_period) is None:
                if keys := self._claim_sources(job, max(now, due_by)):
                    claimed.append(DueCheck(job, due_at, keys))
                    room -= len(keys)
                continue
            if due_at + period > now:
                checks.postpone(db, job_id, due_at + period)
            else:  # the job is new or edited, or nothing was running: its checks count from now
                checks.postpone(db, job_id, max(now, due_by) + period)
                due_at = now - period / 2
            claimed.append(DueCheck(job, due_at))
            room -= len(job.spec.sources) or 1
        return claimed

    def _claim_sources(self, job: Job, now: datetime) -> frozenset[str]:
        """The keys of the sources that are new, or due at their own pace. The next look is planned too."""
        db, keys, later = self._context.db, set(), []
        states = sources.of_job(db, job.id)
        # A run checks every source, so one that is near or under way stands in.
        is_running = runs.running_of(db, job.id) is not None
        until_run = timedelta() if is_running else (job.next_run_at or now + pace.LONGEST_COVER) - now
        for source in job.spec.all_sources():
            state = states.get(source.key) or SourceState()
            every = pace.pace_of(source, state, now) if pace.is_paced(job, source) else None
            wait = pace.until_due(state, every, now) if every else None
            if not (state.checked_at or state.claimed_at):
                is_due = until_run > RUN_IS_NEAR
            else:
                is_due = wait is not None and wait <= timedelta() and until_run >= pace.FASTEST
            if is_due:
                keys.add(source.key)
            if every and wait is not None:
                later.append(every if is_due else wait if wait > timedelta() else until_run + PLAN_STEP)
        sources.note_claimed(db, job.id, keys, now)
        checks.cancel(db, job.id)
        if later:
            checks.due_within(db, job.id, max(min(later), PLAN_STEP), now)
        return frozenset(keys)

    def _start(self, due: DueCheck, settings: Settings) -> asyncio.Task[None]:
        checked = CheckRound(self._context, due.job, settings)
        task = asyncio.create_task(self._check(due, checked))
        self.rounds[task] = checked
        task.add_done_callback(self._end)
        return task

    def _end(self, task: asyncio.Task[None]) -> None:
        del self.rounds[task]
        if self._is_behind and len(self.rounds) < CLAIM_BATCH:
            self._is_behind = False
            self._on_room()

    async def _check(self, due: DueCheck, checked: CheckRound) -> None:
        context, job, began = self._context, due.job, self._context.now()
        with suppress(StoreError):  # the scheduler meets the same error, and tells of it
            seconds = parse_duration(job.spec.timeout).total_seconds()
            await checked.check(seconds=seconds, is_due=partial(due.wants, began), skip_busy=True)
            # Without a period, a source that goes on failing is left to the next run, which alerts.
            record = partial(checked.record, alert=bool(job.spec.check_period))
            await context.writer.write(record, durable=checked.is_eventful, can_wait=not checked.found)
            if due.has_waited and checked.waited_since:
                await context.writer.write(partial(self._make_up_for_run, job.id, checked.waited_since))
            if job.spec.has_urgency:
                await self._tell_urgent(job, began)
        if checked.found:
            log.info("%s (%s) has %d new findings", job.name, job.id, len(checked.found))

    def _make_up_for_run(self, job_id: str, waited_since: datetime) -> None:
        """A run that told nothing while its sources waited is made again, once they have all been read."""
        db, now = self._context.db, self._context.now()
        job = jobs.get(db, job_id)
        if not (
            job and job.last_status == "unchanged" and job.last_run_at and findings.waiting(db, job_id, 1)
        ):
            return
        waiting = {key for key, state in sources.of_job(db, job_id).items() if state.waiting_since}
        is_read = waiting.isdisjoint(each.key for each in job.spec.all_sources())
        if is_read and job.last_run_at >= waited_since - PLAN_STEP:
            jobs.update_progress(db, requests.asked(job, "retry", now))
