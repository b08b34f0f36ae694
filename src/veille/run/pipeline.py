"""One run, from top to bottom: preflight, sense, choose, write, verify, sift, account, commit."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from zoneinfo import ZoneInfo

from veille.check import turns, waiting
from veille.check.round import CheckRound, has_source_incidents, has_waited
from veille.errors import BlockedError, OutsideError, StoreError, VeilleError
from veille.health.preflight import as_one, preflight, source_errors
from veille.jobs.source import Source
from veille.ledger import sifting
from veille.ledger.sifting import Sifted
from veille.masking.job_secrets import without_secrets
from veille.masking.redact import without_prompt_secrets
from veille.records import SUCCESSES, Run, Status, Transcript
from veille.records.findings import News, Report
from veille.records.ledger import Shown
from veille.records.runs import OnStage
from veille.records.sources import BlindSpot, SourceState
from veille.report import listing
from veille.report.batches import looks_in
from veille.report.digest import more_is_waiting, with_notes, with_warnings, write_digest
from veille.report.fates import account
from veille.report.pieces import next_lines
from veille.report.recalling import for_the_writer, is_shared_digest, shared_digest, shown
from veille.run import urgency
from veille.run.claims import Claim
from veille.run.commit import RunWrites, StaleSiftingError, commit
from veille.run.deadline import Deadline
from veille.run.script_events import events_for_script
from veille.run.thinking import Thinker, with_spending
from veille.runtime.context import Context
from veille.settings import Settings
from veille.sources.scripts import run_script, wakes_agent, without_gate
from veille.store import findings
from veille.think.conversation import Meter
from veille.think.reply import is_json
from veille.think.silence import is_silent
from veille.util.frozen import replace
from veille.util.language import Phrase, reworded, speaking, spoken, translated
from veille.util.text import clean, counted, in_words

# Where there may be something to tell, the checks leave this share of the run's time for telling it.
SHARE_FOR_TELLING = 0.5
# A run sifts again whenever a job that shares its ledger has committed first. The last sifting stands.
MAX_SIFTINGS = 100


@dataclass(frozen=True)
class Outcome:
    status: Status
    report: str | None = None
    error: str | None = None
    writes: RunWrites = field(default_factory=RunWrites)
    stage: str | None = None  # at which it failed
    refused: str | None = None  # the part of the report that names what a provider refused to read
    warnings: tuple[str, ...] = ()


class Pipeline:
    def __init__(self, context: Context, claim: Claim, on_stage: OnStage | None = None) -> None:
        claim = urgency.for_urgent_run(claim) if claim.run.urgent else claim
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
        self._sift_again: Callable[[], Awaitable[Outcome]] | None = None
        self._siftings = 0
        self._verdicts: sifting.Verdicts = {}

    async def run(self) -> Run:
        with speaking(self._context.home.last_resort_settings().language(self._spec.language)):
            return await self._through(lambda: self._stages(self._context.home.settings()))

    async def _through(self, stages: Callable[[], Awaitable[Outcome]]) -> Run:
        try:
            async with self._deadline.running():
                outcome = await stages()
        except Exception as error:  # noqa: BLE001 - a fault in one run must not end the daemon
            outcome = self._failure(error)
        self._enter("commit")
        try:
            return await self._commit(outcome)
        except StaleSiftingError:
            assert self._sift_again
            return await self._through(self._sift_again)
        except Exception as error:  # noqa: BLE001 - or the run would stay open, and be paid for again
            return await self._commit(self._failure(error))
        finally:
            self._sift_again = None  # it refers to this run, whose texts would wait for the garbage collector

    def _enter(self, stage: str) -> None:
        self._stage = stage
        if self._on_stage:
            self._on_stage(stage)

    async def _stages(self, settings: Settings) -> Outcome:
        await self._preflight(settings)
        if (news := await self._news(settings)) is None:
            return self._ending("unchanged", None, RunWrites())
        output = await self._script_output(news, settings)
        news = await self._choose(news, output, settings)
        draft = await self._write(news, output)
        draft = await self._verify(draft, settings)
        return await self._sift_and_account(draft, news, output, settings)

    async def _sift_and_account(
        self, draft: Report, news: News, output: str | None, settings: Settings
    ) -> Outcome:
        """These steps are taken again if a job that shares the ledger commits first."""
        self._sift_again = partial(self._sift_and_account, draft, news, output, settings)
        draft, sifted = await self._sift(draft, news, output, settings)
        return await self._account(draft, sifted, news, output)

    async def _preflight(self, settings: Settings) -> None:
        """A run that is blocked still checks its sources: that costs nothing, and what they show waits."""
        self._enter("preflight")
        found, warnings = preflight(self._context.db, self._job, settings, self._context.now())
        if not found:
            self._warnings = tuple(map(str, warnings))
            return
        # Whoever tries a job that has never looked at its sources is told at once what is missing.
        is_first_try = self._claim.run.is_by_hand and self._job.changed_at is None
        lacks_its_source = len(self._spec.sources) == 1 and source_errors(self._spec, settings)
        is_pointless = self._job.unreadable or is_first_try or lacks_its_source or self._claim.run.urgent
        if self._spec.sources and not is_pointless:
            await self._sense(settings)
            self._stage = "preflight"
        raise as_one(found)

    async def _sense(self, settings: Settings) -> CheckRound:
        """Check the sources, which commits what they show."""
        self._enter("sense")
        context, job, db = self._context, self._job, self._context.db
        if waiting.newly_followed(db, job):
            await context.writer.write(partial(waiting.adopt, db, job))
        is_single = len(self._spec.sources) <= 1
        script_limit = partial(self._deadline.holding, context.script_runs) if is_single else None
        checks = self._checks = CheckRound(
            context, job, settings, script_limit, is_by_hand=self._claim.run.is_by_hand
        )
        self._alerts_sources = has_source_incidents(job)
        may_tell = not is_single or findings.waiting(db, job.id, 1)
        run = self._claim.run
        # The last run of a job is made again for the sources that got no turn, and only for those.
        is_for_the_rest = run.triggered_by == "retry" and not run.retries and turns.is_past_last_slot(job)

        def is_due(_: Source, state: SourceState) -> bool:
            if is_for_the_rest:
                return state.waiting_since is not None
            return run.is_by_hand or has_waited(state, context.now())

        await checks.check(
            seconds=self._deadline.seconds_left() * (1 - SHARE_FOR_TELLING) if may_tell else None,
            force=self._claim.force,
            is_due=is_due,
        )
        self._blind_spots = waiting.blind_spots(db, job, checks.sources)
        return checks

    async def _news(self, settings: Settings) -> News | None:
        """What there is to tell, if anything. An urgent run follows a check, so it makes none."""
        if self._claim.run.urgent:
            news = urgency.urgent_news(self._context.db, self._job)
            return news if news.findings else None
        checks = await self._sense(settings)
        news = checks.news()
        if not news.findings and (error := checks.total_failure):
            raise error
        self._alerts_sources = True
        has_input = news.findings or self._spec.script or self._claim.force
        if not has_input and waiting.filters_reports(self._context.db, self._job):
            return None
        return None if checks.is_unchanged(news) else news

    def _is_declined(self, output: str | None) -> bool:
        """Whether the job's script has said that there is nothing to do."""
        return bool(self._spec.script) and output is None

    async def _choose(self, news: News, output: str | None, settings: Settings) -> News:
        """For a model, the stories that it is to tell, each with what the reader was told of it before."""
        context, spec = self._context, self._spec
        if self._is_declined(output):
            return news
        self._enter("think")
        if not spec.uses_model:
            return news
        self._thinker = Thinker(context, self._claim, settings, self._deadline)
        for seen in ((self._checks and self._checks.held) or {}).values():  # which were not committed
            self._thinker.shown.mail_links.update(seen.mail_links)
        news = await self._thinker.choose(news)
        return await asyncio.to_thread(for_the_writer, context.db, self._job, news) if news.findings else news

    async def _write(self, news: News, output: str | None) -> Report:
        """Have the model, the script or the digest write the report."""
        if self._thinker:
            is_all_passed_over = news.passed_over and not (news.findings or output or looks_in(news))
            return (
                Report(None, waiting=news.more)
                if is_all_passed_over
                else await self._thinker.tell(news, output)
            )
        if self._spec.uses_model:  # its script said not to run. It was given the events, and the rest waits
            return Report(None, [each.id for each in news.findings if each.kind == "payload"])
        zone, everything = ZoneInfo(self._spec.timezone), [each.id for each in news.findings]
        tops = [next_lines(each, listing.BATCH_CHARS)[0] for each in looks_in(news)]
        self._diff = listing.for_model(replace(news, excerpts=tops), zone) or None
        if not self._spec.script:
            return await asyncio.to_thread(write_digest, news, zone)
        if output is None:
            return Report(None, everything)
        return Report(None if is_silent(output) else output, everything, news.more)

    async def _verify(self, draft: Report, settings: Settings) -> Report:
        if self._thinker:
            draft = await self._thinker.verified(draft)
        text = without_secrets(draft.text or "", self._spec, settings).strip("\n").rstrip()
        return replace(draft, text=text or None)

    async def _sift(
        self, draft: Report, news: News, output: str | None, settings: Settings
    ) -> tuple[Report, Sifted | None]:
        """None for a job that drops no repeats. A digest is written anew without them."""
        self._enter("sift")
        self._siftings += 1
        context, job, run = self._context, self._job, self._claim.run
        if is_shared_digest(job):
            return await asyncio.to_thread(shared_digest, context.db, job, news, settings)
        if job.spec.allow_repeats or not job.spec.uses_ledger:
            return draft, None
        judge = self._thinker.judge if self._thinker else None
        seen = partial(shown, context.db, job, news, draft, output, settings)
        source = Shown() if self._is_declined(output) else await asyncio.to_thread(seen)
        return draft, await sifting.sift(
            context.db,
            job.id,
            run.id,
            draft.text,
            context.now(),
            source=source,
            judge=judge,
            began=run.started_at,
            verdicts=self._verdicts,
        )

    async def _account(self, draft: Report, sifted: Sifted | None, news: News, output: str | None) -> Outcome:
        """Give each finding its fate, and add what code must say, which neither model nor ledger may drop."""
        spec, report = self._spec, sifted.report if sifted else draft.text
        if spec.uses_model or spec.script:
            report, fates, refused, partly_read = account(news, draft, report, ZoneInfo(spec.timezone))
            for note in self._thinker.figure_notes if self._thinker else ():
                report = report and report.replace(note, translated(note))
        else:
            fates, refused, partly_read = dict.fromkeys(draft.shown, "told"), None, draft.partly_read
            fates |= dict.fromkeys(sifted.repeated if sifted else (), "repeat")
        writes = RunWrites(
            news=None if spec.uses_model and self._is_declined(output) else news,
            fates=fates,
            partly_read=partly_read,
            backlog=draft.waiting,
            sifted=sifted,
            may_sift_again=self._siftings < MAX_SIFTINGS,
            # Neither "Now watching" nor "More is waiting" is a report for --stop-after.
            counts_as_report=bool(report and (news.findings or not spec.sources)),
        )
        writes = await self._with_what_tools_wrote(writes)
        if report or not self._claim.run.urgent:  # a note alone is no reason to interrupt
            report = with_notes(report, news, draft.waiting)
        warnings = (more_is_waiting(draft.waiting),) if draft.waiting and is_json(report or "") else ()
        return replace(self._ending("silent", report, writes), refused=refused, warnings=warnings)

    async def _with_what_tools_wrote(self, writes: RunWrites) -> RunWrites:
        if not (self._thinker and (briefing := self._thinker.answered)):
            return writes
        thinker, reason = self._thinker, briefing.finish.reason
        return replace(
            writes,
            notepad=briefing.notepad,
            memory=briefing.memory,
            finish=await thinker.checked(reason and " ".join(reason.split())),  # one line, so with no code
            fetched=thinker.shown.freely_fetched,
            has_unchecked_links=thinker.shown.has_hidden_results,
        )

    def _ending(self, without_report: Status, report: str | None, writes: RunWrites) -> Outcome:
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
            return Outcome("failed", stage=self._stage, error=in_words(error))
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

    def _ended_run(self, outcome: Outcome) -> Run:
        context, thinker, writes = self._context, self._thinker, outcome.writes
        meter, briefing = (thinker.meter, thinker.briefing) if thinker else (Meter(), None)
        warnings = (*self._warnings, *meter.warnings, *(writes.sifted.warnings if writes.sifted else ()))
        warnings += (*outcome.warnings, *(spot.warning for spot in self._blind_spots.values()))
        if self._checks and outcome.status in SUCCESSES and (unchecked := self._checks.unchecked):
            count, first = counted(len(unchecked), "source"), unchecked[0]
            warnings += (f"{count} could not be checked. {first.source}: {first.error}",)
        if self._checks and (note := self._checks.waiting_note):
            warnings += (note,)
        return replace(
            with_spending(self._claim.run, meter),
            status=outcome.status,
            finished_at=context.now(),
            report=outcome.report,
            suppressed=writes.sifted.suppressed if writes.sifted else (),
            first_snapshots=self._checks.first_snapshots if self._checks else 0,
            refused=outcome.refused,
            batch_size=thinker.batch_size if thinker and outcome.status in SUCCESSES else None,
            is_outside=briefing is None or briefing.exposure.is_exposed,
            stage=outcome.stage,
            error=outcome.error and _at_stage(outcome.stage, context.redact(reworded(clean, outcome.error))),
            warnings=tuple(map(context.redact, warnings)),
        )

    async def _commit(self, outcome: Outcome) -> Run:
        context, thinker, memory = self._context, self._thinker, outcome.writes.memory
        asks = [*(thinker.asks if thinker else ()), *(memory.asks if memory else ())]
        writes = replace(
            outcome.writes,
            asks=asks,
            checks=self._checks,
            alerts_sources=self._alerts_sources,
            language=spoken(),
        )
        meter, briefing = (thinker.meter, thinker.briefing) if thinker else (Meter(), None)
        run = self._ended_run(outcome)
        hide = partial(without_prompt_secrets, prompt=self._spec.prompt)
        transcript = Transcript(
            system_prompt=briefing.system if briefing else None,
            prompt=hide(thinker.prompt) if thinker and thinker.prompt else None,
            diff=thinker.diff if thinker else self._diff,
            tool_calls=tuple(
                replace(call, arguments=hide(call.arguments), result=hide(call.result))
                for call in meter.tool_calls
            ),
        )
        work = partial(commit, context, run, transcript, writes)
        run = await context.writer.write(work, can_wait=run.status == "unchanged")
        if writes.memory and writes.memory.operations and (warning := await context.sync_memory()):
            return replace(run, warnings=(*run.warnings, warning))
        return run


def _at_stage(stage: str | None, cause: str) -> str:
    """A stage has only an English name, so an alert in another language does without it."""
    return Phrase(f"{stage}: {cause}", lambda: cause)
