"""One run, from top to bottom: preflight, sense, think, sift, commit."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial

from veille.changes.monitor import CheckResult, check_for_change
from veille.errors import BlockedError, OutsideError, StoreError, VeilleError
from veille.health.preflight import blocking_errors
from veille.ledger import sifting
from veille.records import Job, Run, Status, Transcript
from veille.records.ledger import Shown
from veille.run.briefing import SourceInput
from veille.run.claims import Claim
from veille.run.commit import RunWrites, commit
from veille.run.deadline import Deadline
from veille.run.thinking import Thinker
from veille.runtime.context import Context
from veille.settings import Settings
from veille.sources.scripts import run_script, wakes_agent, without_gate
from veille.store import snapshots
from veille.text import clean
from veille.think.conversation import Meter
from veille.think.reply import is_silent
from veille.think.tools.outside import without_secrets

OnStage = Callable[[str], None]


@dataclass(frozen=True)
class Outcome:
    status: Status
    report: str | None = None
    error: str | None = None
    writes: RunWrites = field(default_factory=RunWrites)


async def observe_job(context: Context, job: Job, settings: Settings, *, force: bool) -> CheckResult:
    """Look at a job's source beside its stored snapshot."""
    previous, content = snapshots.get(context.db, job.id), partial(snapshots.content, context.db, job.id)
    return await check_for_change(
        job.spec.all_sources()[0], previous, content, http=context.http, settings=settings, force=force
    )


class Pipeline:
    def __init__(self, context: Context, claim: Claim, on_stage: OnStage | None = None) -> None:
        self._context, self._claim, self._on_stage = context, claim, on_stage
        self._job, self._spec = claim.job, claim.job.spec
        self._deadline = Deadline(self._spec.timeout)
        # Set as the run goes, so that one that fails still shows how far it got, and what it saw and spent.
        self._stage = "preflight"
        self._diff: str | None = None
        self._thinker: Thinker | None = None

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
        context, spec = self._context, self._spec
        self._enter("preflight")
        if found := blocking_errors(context.db, self._job, settings, context.now()):
            raise found[0] if len(found) == 1 else BlockedError(" ".join(map(str, found)))

        self._enter("sense")
        seen = await self._observe(settings) if spec.has_monitor else CheckResult()
        writes = RunWrites(snapshot=seen.snapshot, saw_change=bool(seen.change and seen.change.is_real))
        if spec.has_monitor and seen.change is None:
            return Outcome("unchanged", writes=writes)
        if seen.change:
            self._diff = without_secrets(seen.change.for_model(), spec, settings)
        output = await self._script_output(settings)
        if spec.script and output is None:
            # The script said not to run. Keep the old snapshot, so the model sees this change later.
            writes = RunWrites() if spec.uses_model else writes
            return await self._sift(None, sifting.shown(), writes)

        self._enter("think")
        if spec.uses_model:
            thinker = self._thinker = Thinker(context, self._claim, settings, self._deadline)
            report = await thinker.think(SourceInput(self._diff, output))
            assert thinker.briefing
            writes = replace(writes, notepad=thinker.briefing.notepad, memory=thinker.briefing.memory)
        elif output is not None:
            report = None if is_silent(output) else output
        else:
            report = seen.change.digest() if seen.change else None
        report = without_secrets(report or "", spec, settings).strip("\n").rstrip() or None

        self._enter("sift")
        return await self._sift(report, self._shown(seen, output, settings), writes)

    def _shown(self, seen: CheckResult, output: str | None, settings: Settings) -> Shown | None:
        if not self._spec.uses_ledger or (seen.change is None and output is None):
            return None
        edits = [edit for edit in seen.change.edits if edit.kind != "moved"] if seen.change else []
        changed = [(edit.old.text if edit.old else "", edit.new.text if edit.new else "") for edit in edits]
        added = [new for old, new in changed if old != new] + (output or "").split("\n")
        removed = [old for old, new in changed if old != new]
        masked = (without_secrets("\n".join(lines), self._spec, settings) for lines in (added, removed))
        shown = sifting.shown(*(text.split("\n") for text in masked))
        return None if shown.is_empty and output is None else shown

    async def _sift(self, report: str | None, source: Shown | None, writes: RunWrites) -> Outcome:
        context, job = self._context, self._job
        if job.spec.uses_ledger and not job.spec.allow_repeats:
            judge = self._thinker.judge if self._thinker else None
            sifted = await sifting.sift(
                context.db, job.id, self._claim.run.id, report, context.now(), source=source, judge=judge
            )
            report, writes = sifted.report, replace(writes, sifted=sifted)
        return Outcome("reported" if report else "silent", report, writes=writes)

    async def _observe(self, settings: Settings) -> CheckResult:
        context = self._context
        async with (
            self._deadline.holding(context.script_runs) if self._spec.monitor_script else nullcontext()
        ):
            return await observe_job(context, self._job, settings, force=self._claim.force)

    async def _script_output(self, settings: Settings) -> str | None:
        """What the pre-run script printed; None without one, or if it says that there is nothing to do."""
        if not self._spec.script:
            return None
        async with self._deadline.holding(self._context.script_runs):
            output = await run_script(self._spec.script, self._spec, settings)
        return without_gate(output) if wakes_agent(output) else None

    def _failure(self, error: Exception) -> Outcome:
        if not isinstance(error, VeilleError):
            return Outcome("failed", error=f"{self._stage}: Unexpected {type(error).__name__}: {error}")
        if isinstance(error, StoreError):
            return Outcome("failed", error=f"{self._stage}: {error}", writes=RunWrites(redo=True))
        spent = self._thinker and self._thinker.meter.model_calls
        blocked = self._stage == "preflight" or (isinstance(error, BlockedError) and not spent)
        writes = RunWrites()
        if self._stage == "sense" and isinstance(error, OutsideError):
            until = self._context.now() + timedelta(seconds=error.retry_after) if error.retry_after else None
            writes = RunWrites(not_before=until, transient=error.transient)
        return Outcome("blocked" if blocked else "failed", error=f"{self._stage}: {error}", writes=writes)

    async def _commit(self, outcome: Outcome) -> Run:
        context, writes = self._context, outcome.writes
        meter, briefing = (self._thinker.meter, self._thinker.briefing) if self._thinker else (Meter(), None)
        warnings = (*meter.warnings, *(writes.sifted.warnings if writes.sifted else ()))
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
            diff=self._diff,
            tool_calls=tuple(meter.tool_calls),
        )
        run = await context.writer.write(lambda: commit(context, run, transcript, writes))
        if writes.memory and writes.memory.operations and (warning := await context.sync_memory()):
            return replace(run, warnings=(*run.warnings, warning))
        return run
