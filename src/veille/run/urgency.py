"""Find, between a job's slots, the findings that cannot wait, and claim the run that tells them.

The question is asked outside any run, and its answer is stored with each finding. So an answer of "none"
leaves nothing in the history, and after a crash no finding is asked about again, or forgotten.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from veille.check.matching import holds_any
from veille.check.round import CheckRound, has_source_incidents
from veille.check.waiting import MAX_LOADED
from veille.cost.budgets import check_reserve
from veille.errors import BlockedError, BudgetError, StoreError, VeilleError
from veille.health import alerts
from veille.health.incidents import URGENT_QUESTION, URGENT_REPORT
from veille.jobs.durations import parse_duration
from veille.jobs.stored import unreadable_error
from veille.records import SUCCESSES, Job, Run, new_id
from veille.records.findings import Finding, News
from veille.report import choosing, stories
from veille.run import progress
from veille.run.claims import Claim
from veille.run.deadline import Deadline
from veille.run.thinking import Thinker
from veille.runtime.context import Context
from veille.store import findings, jobs, runs
from veille.store.database import Database
from veille.util.text import clean, counted

# Checks that are 15 minutes apart may start a moment less apart.
SLACK = timedelta(seconds=5)
MAX_PAID_FAILURES = 3  # of urgent runs in a day
SAME_STORY_PERIOD = timedelta(days=2)


class Triage:
    """One look at what a job's checks have found."""

    def __init__(self, context: Context, job: Job, began: datetime, *, is_by_hand: bool = False) -> None:
        self._context, self._job, self._is_by_hand = context, job, is_by_hand
        self._settings = context.home.last_resort_settings()
        # What it did and cost, in the form of a run. That is never stored.
        self.outcome = Run(id=new_id(), job_id=job.id, status="unchanged", urgent=True, started_at=began)

    async def check_and_claim(self) -> Claim | None:
        """For a person who asks now. If no source can be checked and nothing is told, that is a failure."""
        context, job = self._context, self._job
        if job.unreadable:
            raise unreadable_error(job.id, job.unreadable)
        checked = CheckRound(context, job, context.home.settings())
        await checked.check(seconds=parse_duration(job.spec.timeout).total_seconds())
        await context.writer.write(partial(checked.record, alert=has_source_incidents(job)))
        claim = await self.claim()
        if checked.total_failure and self.outcome.status == "unchanged":
            error = f"sense: {checked.masker.error(str(checked.total_failure))}"
            self.outcome = replace(self.outcome, status="failed", stage="sense", error=error)
        return claim

    async def claim(self) -> Claim | None:
        """Sort the findings that nobody was asked about. Claim a run if any urgent one waits."""
        context, job, db = self._context, self._job, self._context.db
        unasked = findings.by_urgency(db, job.id, None, MAX_LOADED)
        if not (unasked or findings.by_urgency(db, job.id, True, 1)) or runs.running_of(db, job.id):
            return None
        if progress.timetable(job).opening(context.now()) > context.now():
            self._warn("Nothing was asked or told, since it is outside the job's --active-hours.")
            return None
        if is_full(db, job, context.now()):
            self._warn(f"What was found waits for the schedule: {_limit(job)}")
            waiting = [*unasked, *findings.by_urgency(db, job.id, True, MAX_LOADED)]
            await context.writer.write(partial(self._note, waiting, ()))
            return None
        try:
            await self._sort(unasked)
        except StoreError:
            raise
        except Exception as error:  # noqa: BLE001 - a fault here must not end the checks
            await self._fail(URGENT_QUESTION, error)
        try:
            return await context.writer.write(self._claim)
        except BudgetError as error:
            await self._fail(URGENT_REPORT, error)
            return None

    async def _sort(self, unasked: Sequence[Finding]) -> None:
        context, job, spec = self._context, self._job, self._job.spec
        matched = {each.id for each in unasked if spec.urgent_match and holds_any(each, spec.urgent_match)}
        if settled := [each for each in unasked if each.id in matched or not spec.urgent]:
            await context.writer.write(partial(self._note, settled, matched))
        if len(settled) == len(unasked):
            return
        gap = timedelta() if self._is_by_hand else parse_duration(spec.urgent_every) - SLACK
        if await context.writer.write(
            partial(jobs.claim_question, context.db, job.id, self.outcome.started_at, gap)
        ):
            self._check_reserve()
            await self._ask([each for each in unasked if each.id not in matched])

    async def _ask(self, unasked: Sequence[Finding]) -> None:
        """A question that the model has taken is not asked again, even if its answer was of no use."""
        context, job, deadline = self._context, self._job, Deadline(self._job.spec.timeout)
        thinker = Thinker(context, Claim(job, self.outcome), context.home.settings(), deadline)
        thinker.meter.asks_what_is_urgent = True
        async with deadline.running():
            ask = thinker.chooser(f"{choosing.URGENT_INSTRUCTIONS}{job.spec.urgent}")
            choice = await choosing.ask_about(unasked, ask, only_titles=True)
        meter = thinker.meter
        spent = {
            name: getattr(meter, name)
            for name in ("model", "model_calls", "input_tokens", "output_tokens", "cost_usd")
        }
        self.outcome = replace(self.outcome, status="silent", **spent)
        asked = choice.asked.union(choice.unanswerable)

        def note() -> None:
            self._note([each for each in unasked if each.id in asked], set[str]().union(*choice.stories))
            if not choice.error:
                alerts.urgency_ended(context.db, self._settings, job, URGENT_QUESTION, None, context.now())

        await context.writer.write(note)
        if choice.error:
            raise choice.error

    def _note(self, sorted_out: Sequence[Finding], urgent_ids: Collection[str]) -> None:
        db, urgent = self._context.db, [each for each in sorted_out if each.id in urgent_ids]
        if urgent and not self._job.spec.uses_model:  # so no judge can tell a retelling
            told = findings.told_urgently(db, self._job.id, self._context.now() - SAME_STORY_PERIOD)
            urgent = _without_retellings(urgent, told, sorted_out)
        findings.set_urgency(db, (each.id for each in sorted_out), is_urgent=False)
        findings.set_urgency(db, (each.id for each in urgent), is_urgent=True)

    def _claim(self) -> Claim | None:
        context, db = self._context, self._context.db
        job = jobs.get(db, self._job.id)
        may_run = job and job.spec.has_urgency and (self._is_by_hand or job.state == "scheduled")
        if not (job and may_run and findings.by_urgency(db, job.id, True, 1)) or is_full(
            db, job, context.now()
        ):
            return None
        if job.spec.uses_model:
            self._check_reserve()
        run = Run(
            id=new_id(),
            job_id=job.id,
            triggered_by="urgent",
            urgent=True,
            started_at=context.now(),
            owner=context.owner,
        )
        if not runs.claim(db, run):
            return None
        if job.request and job.request.trigger == "urgent":  # to redo one that was cut off
            jobs.update_progress(db, progress.with_request(job, None))
        return Claim(job, run)

    def _check_reserve(self) -> None:
        db, job, now = self._context.db, self._job, self._context.now()
        has_told = any(run.status in SUCCESSES and not run.urgent for run in _today(db, job, now))
        is_due_today = job.next_run_at and _midnight(job, job.next_run_at) <= now
        check_reserve(db, job, self._settings, now, is_job_done=has_told and not is_due_today)

    def _warn(self, warning: str) -> None:
        self.outcome = replace(self.outcome, warnings=(warning,))

    async def _fail(self, step: str, error: Exception) -> None:
        context = self._context
        cause = (
            str(error) if isinstance(error, VeilleError) else f"Unexpected {type(error).__name__}: {error}"
        )
        cause = context.redact(
            clean(f"Asking what is urgent failed: {cause}" if step == URGENT_QUESTION else cause)
        )
        is_blocked = isinstance(error, BlockedError)
        self.outcome = replace(
            self.outcome, status="blocked" if is_blocked else "failed", stage="think", error=f"think: {cause}"
        )

        def record() -> None:
            if jobs.exists(context.db, self._job.id):
                alerts.urgency_ended(context.db, self._settings, self._job, step, cause, context.now())

        await context.writer.write(record)


def is_full(db: Database, job: Job, now: datetime) -> bool:
    """Whether the job has had today's urgent reports, or has paid for too many that failed."""
    urgent = [run for run in _today(db, job, now) if run.urgent]
    failures = sum(run.status == "failed" and run.output_tokens > 0 for run in urgent)
    return sum(bool(run.report) for run in urgent) >= job.spec.max_urgent or failures >= MAX_PAID_FAILURES


def with_last_note(db: Database, job: Job, run: Run) -> Run:
    """An urgent report says if it is the day's last."""
    earlier = sum(each.urgent and bool(each.report) for each in _today(db, job, run.started_at))
    if not (run.urgent and run.report) or earlier + 1 < job.spec.max_urgent:
        return run
    return replace(run, report=f"{run.report}\n\nFurther news waits for the schedule: {_limit(job)}")


def _limit(job: Job) -> str:
    return f"this job sends at most {counted(job.spec.max_urgent, 'urgent report')} a day (--max-urgent)."


def _today(db: Database, job: Job, now: datetime) -> list[Run]:
    return runs.since(db, job.id, _midnight(job, now))


def _midnight(job: Job, moment: datetime) -> datetime:
    zone = ZoneInfo(job.spec.timezone)
    return datetime.combine(moment.astimezone(zone).date(), time(), zone)


def _without_retellings(
    urgent: Sequence[Finding], told: Sequence[Finding], others: Sequence[Finding]
) -> list[Finding]:
    """Without the entries whose story another source has told. Those wait for the schedule."""
    old = {each.id for each in told}
    retold = set()
    for story in stories.across_sources([*told, *others]):
        tellers = {each.source for each in story if each.id in old}
        retold |= {each.id for each in story if tellers and each.source not in tellers}
    return [each for each in urgent if each.id not in retold]


def urgent_news(db: Database, job: Job) -> News:
    return News(findings=findings.by_urgency(db, job.id, True, MAX_LOADED), sources=len(job.spec.sources))


def for_urgent_run(claim: Claim) -> Claim:
    """An urgent run reads its findings and little else. It may be tried often, so it starts no program."""
    spec = replace(claim.job.spec, script=None, tools=(), continuity=False, context_from=(), read_all=True)
    spec = replace(spec, deliver=(*spec.urgent_deliver, *spec.deliver))  # any of them lets it pass preflight
    return replace(claim, job=replace(claim.job, spec=spec))
