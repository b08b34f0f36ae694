"""One run, from top to bottom: preflight, sense, choose, write, sift, commit."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from zoneinfo import ZoneInfo

from veille.check import waiting
from veille.check.round import CheckRound, has_source_incidents, has_waited
from veille.errors import BlockedError, OutsideError, StoreError, VeilleError
from veille.health.preflight import preflight, source_errors
from veille.ledger import sifting
from veille.masking.job_secrets import without_secrets
from veille.masking.redact import without_prompt_secrets
from veille.records import SUCCESSES, Run, Status, Transcript
from veille.records.findings import News, Report
from veille.records.ledger import Shown
from veille.records.sources import BlindSpot
from veille.report import listing
from veille.report.digest import with_crossings, with_notes, with_warnings, write_digest
from veille.run.api import OnStage
from veille.run.claims import Claim
from veille.run.commit import RunWrites, commit
from veille.run.deadline import Deadline
from veille.run.script_events import events_for_script
from veille.run.thinking import Thinker
from veille.runtime.context import Context
from veille.settings import Settings
from veille.sources.scripts import run_script, wakes_agent, without_gate
from veille.store import findings
from veille.think.conversation import Meter
from veille.think.reply import is_json
from veille.think.silence import is_silent
from veille.util.text import clean, counted

# Where there may be something to tell, the checks leave this share of the run's time for telling it.
SHARE_FOR_TELLING = 0.5


@dataclass(frozen=True)
class Outcome:
    status: Status
    report: str | None = None
    error: str | None = None
    writes: RunWrites = field(default_factory=RunWrites)
    stage: str | None = None  # at which it failed


@dataclass(frozen=True)
class _Draft:
    """A report before the ledger has seen it."""

    told: Report
    source: Shown | None  # what the ledger is told that the sources showed
    writes: RunWrites


class Pipeline:
    def __init__(self, context: Context, claim: Claim, on_stage: OnStage | None = None) -> None:
        self._context, self._claim, self._on_stage = context, claim, on_stage
        self._job, self._spec = claim.job, claim.job.spec
        self._deadline = Deadline(self._spec.timeout)
        # Set as the run goes, so that one that fails still shows how far it got, and what it saw and spent.
        self._stage = "preflight"
        self._diff: str | None = None
        self._thinker: Thinker | None = None
        self._checks: CheckRound | None = None
        self._blind_spots: dict[str, BlindSpot] = {}
        self._warnings: tuple[str, ...] = ()
        self._alerts_sources = False

    async def run(self) -> Run:
        try:
            async with self._deadline.running():
                outcome = await self._stages(self._context.home.settings())
        except Exception as error:  # noqa: BLE001 - a fault in one run must not end the daemon
            outcome = self._failure(error)
        self._enter("commit")
        try:
            return await self._commit(outcome)
        except Exception as error:  # noqa: BLE001 - or the run would stay open, and be paid for again
            return await self._commit(self._failure(error))

    def _enter(self, stage: str) -> None:
        self._stage = stage
        if self._on_stage:
            self._on_stage(stage)

    async def _stages(self, settings: Settings) -> Outcome:
        await self._preflight(settings)
        checks = await self._sense(settings)
        news = self._choose(checks)
        if checks.is_unchanged(news):
            return self._ending("unchanged", None, RunWrites())
        draft = await self._write(news, settings)
        draft = await self._sift(draft)
        return self._finish(draft, news)

    async def _preflight(self, settings: Settings) -> None:
        """A run that is blocked still checks its sources: that costs nothing, and what they show waits."""
        self._enter("preflight")
        found, broken_targets = preflight(self._context.db, self._job, settings, self._context.now())
        if not found:
            self._warnings = tuple(map(str, broken_targets))
            return
        # Whoever tries a job that has never looked at its sources is told at once what is missing.
        is_first_try = self._claim.run.is_by_hand and self._job.changed_at is None
        lacks_its_source = len(self._spec.sources) == 1 and source_errors(self._spec, settings)
        if self._spec.sources and not (self._job.unreadable or is_first_try or lacks_its_source):
            await self._sense(settings)
            self._stage = "preflight"
        raise found[0] if len(found) == 1 else BlockedError(" ".join(map(str, found)))

    async def _sense(self, settings: Settings) -> CheckRound:
        """Check the sources, which commits what they show."""
        self._enter("sense")
        context, job, db = self._context, self._job, self._context.db
        if waiting.newly_followed(db, job):
            await context.writer.write(partial(waiting.adopt, db, job))
        is_single = len(self._spec.sources) <= 1
        script_limit = partial(self._deadline.holding, context.script_runs) if is_single else None
        checks = self._checks = CheckRound(context, job, settings, script_limit)
        self._alerts_sources = has_source_incidents(job)
        may_tell = not is_single or findings.waiting(db, job.id, 1)
        await checks.check(
            seconds=self._deadline.seconds_left() * (1 - SHARE_FOR_TELLING) if may_tell else None,
            force=self._claim.force,
            is_due=lambda _, state: self._claim.run.is_by_hand or has_waited(state, context.now()),
        )
        self._blind_spots = waiting.blind_spots(db, job, checks.sources)
        return checks

    def _choose(self, checks: CheckRound) -> News:
        """The findings that this run is to tell: the oldest that wait. Any other goes on waiting."""
        news = checks.news()
        if not news.findings and (error := checks.total_failure):
            raise error
        self._alerts_sources = True
        return news

    async def _write(self, news: News, settings: Settings) -> _Draft:
        """Have the model, the script or the digest write the report."""
        spec, zone = self._spec, ZoneInfo(self._spec.timezone)
        if not spec.uses_model:
            self._diff = listing.for_model(news, zone) or None
        output = await self._script_output(news, settings)
        everything, writes = (
            Report(None, [each.id for each in news.findings], news.more),
            RunWrites(news=news),
        )
        if spec.script and output is None:
            # The script said not to run. What a model has not seen goes on waiting for it.
            told, writes = (
                (Report(None), RunWrites()) if spec.uses_model else (replace(everything, waiting=0), writes)
            )
            return _Draft(told, Shown(), writes)
        self._enter("think")
        if spec.uses_model:
            told, writes = await self._think(news, output, settings)
        elif output is not None:
            told = replace(everything, text=None if is_silent(output) else output)
        else:
            told = write_digest(news, zone)
        text = without_secrets(told.text or "", spec, settings).strip("\n").rstrip() or None
        return _Draft(
            replace(told, text=text), sifting.shown(news, told.shown, output, spec, settings), writes
        )

    async def _think(self, news: News, output: str | None, settings: Settings) -> tuple[Report, RunWrites]:
        thinker = self._thinker = Thinker(self._context, self._claim, settings, self._deadline)
        told = await thinker.tell(news, output)
        assert thinker.briefing
        reason = thinker.briefing.finish.reason
        return replace(told, text=await thinker.checked(told.text)), RunWrites(
            news=news,
            partly_read=told.partly_read,
            notepad=thinker.briefing.notepad,
            memory=thinker.briefing.memory,
            finish=await thinker.checked(reason and " ".join(reason.split())),  # one line, so with no code
            fetched=thinker.shown.freely_fetched,
            has_unchecked_links=thinker.shown.has_hidden_results,
        )

    async def _sift(self, draft: _Draft) -> _Draft:
        self._enter("sift")
        context, job, run = self._context, self._job, self._claim.run
        if job.spec.allow_repeats or not job.spec.uses_ledger:
            return draft
        judge = self._thinker.judge if self._thinker else None
        sifted = await sifting.sift(
            context.db, job.id, run.id, draft.told.text, context.now(), source=draft.source, judge=judge
        )
        return replace(
            draft, told=replace(draft.told, text=sifted.report), writes=replace(draft.writes, sifted=sifted)
        )

    def _finish(self, draft: _Draft, news: News) -> Outcome:
        """Add what code must say, and neither the model nor the ledger may drop."""
        spec, told, report = self._spec, draft.told, draft.told.text
        if spec.uses_model or spec.script:  # a digest has its crossings already
            report = with_crossings(report, news, told.shown, ZoneInfo(spec.timezone))
        # Neither "Now watching" nor "More is waiting" is a report for --stop-after.
        counts = bool(report and (news.findings or not spec.sources))
        writes = replace(draft.writes, shown=told.shown, counts_as_report=counts)
        return self._ending("silent", with_notes(report, news, told.waiting), writes)

    def _ending(self, without_report: Status, report: str | None, writes: RunWrites) -> Outcome:
        if not (report and is_json(report)):  # a program may read that, and the run has them as warnings
            report = with_warnings(report, self._blind_spots.values())
        writes = replace(
            writes, warned_of=[key for key, spot in self._blind_spots.items() if not spot.is_lasting]
        )
        return Outcome("reported" if report else without_report, report, writes=writes)

    async def _script_output(self, news: News, settings: Settings) -> str | None:
        """What the pre-run script printed; None without one, or if it says that there is nothing to do."""
        if not self._spec.script:
            return None
        async with self._deadline.holding(self._context.script_runs):
            with events_for_script(news.findings) as variables:
                output = await run_script(self._spec.script, self._spec, settings, variables)
        return without_gate(output) if wakes_agent(output) else None

    def _failure(self, error: Exception) -> Outcome:
        if not isinstance(error, VeilleError):
            return Outcome("failed", stage=self._stage, error=f"Unexpected {type(error).__name__}: {error}")
        if isinstance(error, StoreError):
            return Outcome("failed", stage=self._stage, error=str(error), writes=RunWrites(redo=True))
        spent = self._thinker and self._thinker.meter.model_calls
        blocked = self._stage == "preflight" or (isinstance(error, BlockedError) and not spent)
        writes = self._after_outage(error) if isinstance(error, OutsideError) else RunWrites()
        return Outcome("blocked" if blocked else "failed", stage=self._stage, error=str(error), writes=writes)

    def _after_outage(self, error: OutsideError) -> RunWrites:
        meter = self._thinker.meter if self._thinker else Meter()
        never_answered = meter.model_calls and not meter.output_tokens and self._deadline.seconds_left() <= 0
        transient = error.transient or bool(never_answered)
        until = self._context.now() + timedelta(seconds=error.retry_after or 0)
        return RunWrites(
            not_before=until if self._stage == "sense" and error.retry_after else None,
            transient=transient,
            retry_from=until if transient and not meter.may_have_side_effects else None,
        )

    async def _commit(self, outcome: Outcome) -> Run:
        context = self._context
        memory = outcome.writes.memory
        asks = [*(self._thinker.asks if self._thinker else ()), *(memory.asks if memory else ())]
        writes = replace(outcome.writes, asks=asks, checks=self._checks, alerts_sources=self._alerts_sources)
        meter, briefing = (self._thinker.meter, self._thinker.briefing) if self._thinker else (Meter(), None)
        warnings = (*self._warnings, *meter.warnings, *(writes.sifted.warnings if writes.sifted else ()))
        warnings += tuple(spot.warning for spot in self._blind_spots.values())
        if self._checks and outcome.status in SUCCESSES and (unchecked := self._checks.unchecked):
            count, first = counted(len(unchecked), "source"), unchecked[0]
            warnings += (f"{count} could not be checked. {first.source}: {first.error}",)
        run = replace(
            self._claim.run,
            status=outcome.status,
            finished_at=context.now(),
            report=outcome.report,
            suppressed=writes.sifted.suppressed if writes.sifted else (),
            is_outside=briefing is None or briefing.exposure.is_exposed,
            stage=outcome.stage,
            error=outcome.error and f"{outcome.stage}: {context.redact(clean(outcome.error))}",
            warnings=tuple(map(context.redact, warnings)),
            model=meter.model,
            model_calls=meter.model_calls,
            input_tokens=meter.input_tokens,
            output_tokens=meter.output_tokens,
            cost_usd=meter.cost_usd,
        )
        hide = partial(without_prompt_secrets, prompt=self._spec.prompt)
        transcript = Transcript(
            system_prompt=briefing.system if briefing else None,
            prompt=hide(briefing.user) if briefing else None,
            diff=self._thinker.diff if self._thinker else self._diff,
            tool_calls=tuple(
                replace(call, arguments=hide(call.arguments), result=hide(call.result))
                for call in meter.tool_calls
            ),
        )
        run = await context.writer.write(lambda: commit(context, run, transcript, writes))
        if writes.memory and writes.memory.operations and (warning := await context.sync_memory()):
            return replace(run, warnings=(*run.warnings, warning))
        return run
