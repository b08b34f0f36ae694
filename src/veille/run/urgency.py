"""Find, between a job's slots, the findings that cannot wait, and claim the run that tells them.

The question is asked outside any run, and its answer is stored with each finding. So an answer of "none"
leaves nothing in the history, and after a crash no finding is asked about again, or forgotten.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from veille.check.matching import holds_any
from veille.check.round import check_by_hand
from veille.check.waiting import MAX_LOADED
from veille.cost.budgets import check_reserve
from veille.errors import BlockedError, BudgetError, StoreError
from veille.health import alerts
from veille.health.incidents import URGENT_QUESTION, URGENT_REPORT
from veille.jobs.durations import parse_duration
from veille.jobs.stored import unreadable_error
from veille.records import Job, Run, new_id
from veille.records.findings import Finding, News
from veille.report import stories
from veille.report.digest import noted
from veille.run import progress
from veille.run.claims import Claim
from veille.run.deadline import Deadline
from veille.run.thinking import Thinker, with_spending
from veille.runtime.context import Context
from veille.store import findings, jobs, runs
from veille.store.database import Database
from veille.util.language import phrase, phrase_plural, reworded, say
from veille.util.text import clean, in_words

MAX_SLACK = timedelta(seconds=5)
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
        checked = await check_by_hand(context, job)
        claim = await self.claim()
        if checked.total_failure and self.outcome.status == "unchanged":
            error = f"sense: {checked.masker.error(str(checked.total_failure))}"
            self.outcome = replace(self.outcome, status="failed", stage="sense", error=error)
        return claim

    async def claim(self) -> Claim | None:
        """Sort the findings that nobody was asked about. Claim a run if any urgent one waits."""
        context, job, db = self._context, self._job, self._context.db
        unasked, urgent = (findings.by_urgency(db, job.id, each, MAX_LOADED) for each in (None, True))
        if not (unasked or urgent) or runs.running_of(db, job.id):
            return None
        if progress.timetable(job).opening(context.now()) > context.now():
            self._warn("Nothing was asked or told, since it is outside the job's --active-hours.")
            return None
        if limit := _limit_reached(db, job, context.now()):
            self._warn(f"What was found waits for the schedule: {limit}")
            await context.writer.write(partial(self._note, [*unasked, *urgent], ()))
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
        matched = {each.id for each in unasked if holds_any(each, spec.urgent_match, whole=spec.whole_words)}
        if settled := [each for each in unasked if each.id in matched or not spec.urgent]:
            await context.writer.write(partial(self._note, settled, matched))
        left = {each.id for each in unasked} - {each.id for each in settled}
        if left and (lines := await context.writer.write(partial(self._claim_question, left))):
            try:
                await self._ask(lines)
            finally:
                await context.writer.write(partial(jobs.end_question, context.db, job.id, context.owner))

    def _claim_question(self, ids: Collection[str]) -> list[Finding]:
        """Those of these findings to ask about now. A job has one question open at a time."""
        context, job, db = self._context, self._job, self._context.db
        asker = jobs.asker(db, job.id, context.now() - parse_duration(job.spec.timeout))
        if asker and context.owners.is_alive(asker):
            self._warn("The model is being asked what is urgent by an earlier check.")
            return []
        unasked = [each for each in findings.by_urgency(db, job.id, None, MAX_LOADED) if each.id in ids]
        began = self.outcome.started_at
        return (
            unasked if unasked and jobs.claim_question(db, job.id, context.owner, began, self._gap()) else []
        )

    def _gap(self) -> timedelta:
        """--urgent-every, less a moment: checks that are 15 minutes apart may start a little less apart."""
        every = parse_duration(self._job.spec.urgent_every)
        return timedelta() if self._is_by_hand else every - min(every / 20, MAX_SLACK)

    async def _ask(self, unasked: Sequence[Finding]) -> None:
        """A question that the model has taken is not asked again, even if its answer was of no use."""
        context, job, deadline = self._context, self._job, Deadline(self._job.spec.timeout)
        check_reserve(context.db, job, self._settings, context.now())
        thinker = Thinker(context, Claim(job, self.outcome), context.home.settings(), deadline)
        async with deadline.running():
            choice = await thinker.choose_urgent(unasked)
        self.outcome = replace(with_spending(self.outcome, thinker.meter), status="silent")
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
        if not (job and job.spec.has_urgency and (self._is_by_hand or job.state == "scheduled")):
            return None
        if not findings.by_urgency(db, job.id, True, 1) or self._must_wait(job):
            return None
        if job.spec.uses_model:
            check_reserve(db, job, self._settings, context.now())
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

    def _must_wait(self, job: Job) -> bool:
        """For the next day; or after two failures in a row, for as long as a question would."""
        db, now = self._context.db, self._context.now()
        failed = [
            run for run in runs.latest(db, job.id, 2) if run.urgent and run.status in ("failed", "blocked")
        ]
        is_too_soon = len(failed) == 2 and abs(now - failed[0].started_at) < self._gap()
        return is_too_soon or bool(_limit_reached(db, job, now))

    def _warn(self, warning: str) -> None:
        self.outcome = replace(self.outcome, warnings=(warning,))

    async def _fail(self, step: str, error: Exception) -> None:
        context, cause = self._context, in_words(error)
        if step == URGENT_QUESTION:
            cause = phrase("Asking what is urgent failed: {cause}", cause=cause)
        cause = context.redact(reworded(clean, cause))
        is_blocked = isinstance(error, BlockedError)
        self.outcome = replace(
            self.outcome, status="blocked" if is_blocked else "failed", stage="think", error=f"think: {cause}"
        )

        def record() -> None:
            if job := jobs.get(context.db, self._job.id):
                alerts.urgency_ended(context.db, self._settings, job, step, cause, context.now())

        await context.writer.write(record)


def _limit_reached(db: Database, job: Job, now: datetime) -> str | None:
    """Why the job sends no more urgent reports today, if so."""
    urgent = [run for run in runs.of_day(db, job, now) if run.urgent]
    if sum(run.status == "failed" and run.output_tokens > 0 for run in urgent) >= MAX_PAID_FAILURES:
        return f"{MAX_PAID_FAILURES} urgent reports were paid for today, and failed."
    return _most(job) if sum(bool(run.report) for run in urgent) >= job.spec.max_urgent else None


def with_last_note(db: Database, job: Job, run: Run) -> Run:
    """An urgent report says if it is the day's last."""
    earlier = sum(each.urgent and bool(each.report) for each in runs.of_day(db, job, run.started_at))
    if not run.report or earlier + 1 < job.spec.max_urgent:
        return run
    return noted(run, say("Further news waits for the schedule: {limit}", limit=_most(job)))


def _most(job: Job) -> str:
    return phrase_plural(
        "this job sends at most {count:,} urgent report a day (--max-urgent).",
        "this job sends at most {count:,} urgent reports a day (--max-urgent).",
        job.spec.max_urgent,
    )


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
