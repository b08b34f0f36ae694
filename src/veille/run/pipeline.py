"""One run, from top to bottom: preflight, sense, think, sift, commit."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from zoneinfo import ZoneInfo

from veille.changes import listing
from veille.changes.digest import with_crossings, with_notes, with_warnings, write_digest
from veille.errors import BlockedError, OutsideError, StoreError, VeilleError
from veille.health.preflight import blocking_errors
from veille.ledger import sifting
from veille.records import SUCCESSES, Run, Status, Transcript
from veille.records.findings import News, Report
from veille.records.ledger import Shown
from veille.records.sources import BlindSpot
from veille.run import waiting
from veille.run.checks import CheckRound, has_source_incidents, has_waited
from veille.run.claims import Claim
from veille.run.commit import RunWrites, commit
from veille.run.deadline import Deadline
from veille.run.script_events import events_for_script
from veille.run.thinking import Thinker
from veille.runtime.context import Context
from veille.settings import Settings
from veille.sources.scripts import run_script, wakes_agent, without_gate
from veille.store import findings
from veille.text import clean, counted
from veille.think.conversation import Meter
from veille.think.reply import is_silent
from veille.think.tools.outside import without_secrets

OnStage = Callable[[str], None]

# Where there may be something to tell, the checks leave this share of the run's time for telling it.
SHARE_FOR_TELLING = 0.5
MAX_FORCED_SOURCES = 10  # a forced run of a job with more shows only what waits


@dataclass(frozen=True)
class Outcome:
    status: Status
    report: str | None = None
    error: str | None = None
    writes: RunWrites = field(default_factory=RunWrites)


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
        self._alerts_sources = False

    async def run(self) -> Run:
        try:
            async with self._deadline.running():
                outcome = self._with_blind_spots(await self._stages(self._context.home.settings()))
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
        context, spec = self._context, self._spec
        self._enter("preflight")
        if found := blocking_errors(context.db, self._job, settings, context.now()):
            raise found[0] if len(found) == 1 else BlockedError(" ".join(map(str, found)))

        self._enter("sense")
        news = await self._sense(settings)
        if spec.has_monitor and not (
            news.findings or news.excerpts or (self._claim.force and news.sources > 1)
        ):
            return Outcome("unchanged")
        zone = ZoneInfo(spec.timezone)
        if not spec.uses_model:
            self._diff = listing.for_model(news, zone) or None
        output = await self._script_output(news, settings)
        everything = Report(None, [finding.id for finding in news.findings], news.more)
        if spec.script and output is None:
            # The script said not to run. What a model has not seen goes on waiting for it.
            writes = RunWrites() if spec.uses_model else RunWrites(news=news, shown=everything.shown)
            outcome = await self._sift(None, sifting.shown(), writes)
            if report := with_crossings(None, news, writes.shown, zone):
                return Outcome("reported", report, writes=replace(outcome.writes, counts_as_report=True))
            return outcome

        self._enter("think")
        writes = RunWrites(news=news)
        if spec.uses_model:
            thinker = self._thinker = Thinker(context, self._claim, settings, self._deadline)
            told = await thinker.tell(news, output)
            assert thinker.briefing
            writes = replace(writes, notepad=thinker.briefing.notepad, memory=thinker.briefing.memory)
            if (reason := thinker.briefing.finish.reason) is not None:
                writes = replace(writes, finish=without_secrets(reason, spec, settings))
        elif output is not None:
            told = replace(everything, text=None if is_silent(output) else output)
        else:
            told = write_digest(news, zone)
        report = without_secrets(told.text or "", spec, settings).strip("\n").rstrip() or None

        self._enter("sift")
        shown = self._shown(news, told, output, settings)
        outcome = await self._sift(report, shown, replace(writes, shown=told.shown))
        is_digest = not (spec.uses_model or spec.script)
        report = outcome.report if is_digest else with_crossings(outcome.report, news, told.shown, zone)
        # Neither "Now watching" nor "More is waiting" is a report for --stop-after.
        writes = replace(
            outcome.writes, counts_as_report=bool(report and (news.findings or not spec.has_monitor))
        )
        report = with_notes(report, news, told.waiting)
        return Outcome("reported" if report else "silent", report, writes=writes)

    async def _sense(self, settings: Settings) -> News:
        """Check the sources, which commits what they show, and gather all that waits."""
        context, job, db = self._context, self._job, self._context.db
        if waiting.newly_followed(db, job):
            await context.writer.write(lambda: waiting.adopt(db, job, settings, context.now()))
        is_single = len(self._spec.sources) <= 1
        script_turn = partial(self._deadline.holding, context.script_runs) if is_single else None
        checks = self._checks = CheckRound(context, job, settings, script_turn)
        self._alerts_sources = has_source_incidents(job)
        is_patient = self._alerts_sources and not self._claim.run.is_by_hand
        may_tell = not is_single or findings.waiting(db, job.id, 1)
        await checks.check(
            seconds=self._deadline.seconds_left() * (1 - SHARE_FOR_TELLING) if may_tell else None,
            force=self._claim.force and len(checks.sources) <= MAX_FORCED_SOURCES,
            is_due=lambda state: not is_patient or has_waited(state, context.now()),
        )
        news = waiting.news_for(db, job, checks.sources)
        self._blind_spots = waiting.blind_spots(db, job, checks.sources)
        if not news.findings and (error := checks.total_failure):
            raise error
        self._alerts_sources = True
        has_news = news.findings or news.excerpts
        return replace(
            news, unchecked=checks.unchecked, excerpts=news.excerpts if has_news else checks.forced
        )

    def _with_blind_spots(self, outcome: Outcome) -> Outcome:
        """A source that was blind from the start is worth a report of its own: no other may ever come."""
        warnings = [spot.warning for spot in self._blind_spots.values() if spot.is_first]
        if warnings:
            outcome = replace(outcome, status="reported", report=with_warnings(outcome.report, warnings))
        return replace(outcome, writes=replace(outcome.writes, warned_of=list(self._blind_spots)))

    def _shown(self, news: News, told: Report, output: str | None, settings: Settings) -> Shown | None:
        if not self._spec.uses_ledger:
            return None
        taken = set(told.shown)
        added, removed = listing.changed_lines(
            each for each in news.findings if each.id in taken and each.kind != "report"
        )
        printed = without_secrets(output or "", self._spec, settings).split("\n")
        shown = sifting.shown([*added, *printed], removed)
        has_events = any(each.id in taken and each.kind == "payload" for each in news.findings)
        return None if shown.is_empty and output is None else replace(shown, has_events=has_events)

    async def _sift(self, report: str | None, source: Shown | None, writes: RunWrites) -> Outcome:
        context, job = self._context, self._job
        if job.spec.uses_ledger and not job.spec.allow_repeats:
            judge = self._thinker.judge if self._thinker else None
            sifted = await sifting.sift(
                context.db, job.id, self._claim.run.id, report, context.now(), source=source, judge=judge
            )
            report, writes = sifted.report, replace(writes, sifted=sifted)
        return Outcome("reported" if report else "silent", report, writes=writes)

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
            return Outcome("failed", error=f"{self._stage}: Unexpected {type(error).__name__}: {error}")
        if isinstance(error, StoreError):
            return Outcome("failed", error=f"{self._stage}: {error}", writes=RunWrites(redo=True))
        spent = self._thinker and self._thinker.meter.model_calls
        blocked = self._stage == "preflight" or (isinstance(error, BlockedError) and not spent)
        writes = self._after_outage(error) if isinstance(error, OutsideError) else RunWrites()
        return Outcome("blocked" if blocked else "failed", error=f"{self._stage}: {error}", writes=writes)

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
        writes = replace(outcome.writes, checks=self._checks, alerts_sources=self._alerts_sources)
        meter, briefing = (self._thinker.meter, self._thinker.briefing) if self._thinker else (Meter(), None)
        warnings = (*meter.warnings, *(writes.sifted.warnings if writes.sifted else ()))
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
            error=outcome.error and context.redact(clean(outcome.error)),
            warnings=tuple(map(context.redact, warnings)),
            model=meter.model,
            model_calls=meter.model_calls,
            input_tokens=meter.input_tokens,
            output_tokens=meter.output_tokens,
            cost_usd=meter.cost_usd,
        )
        transcript = Transcript(
            system_prompt=briefing.system if briefing else None,
            prompt=briefing.user if briefing else None,
            diff=self._thinker.diff if self._thinker else self._diff,
            tool_calls=tuple(meter.tool_calls),
        )
        run = await context.writer.write(lambda: commit(context, run, transcript, writes))
        if writes.memory and writes.memory.operations and (warning := await context.sync_memory()):
            return replace(run, warnings=(*run.warnings, warning))
        return run
