"""One run, from top to bottom: preflight, sense, think, commit. Nothing is written before the last."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import timedelta

from veille.engine.briefing import brief
from veille.engine.claims import Claim
from veille.engine.commit import Writes, commit
from veille.engine.context import Context
from veille.errors import BlockedError, OutsideError, StoreError, VeilleError
from veille.health.preflight import obstacles
from veille.jobs.durations import parse_duration
from veille.records import Run, Status, Transcript
from veille.redact import redact_known
from veille.sense.monitor import Observation, observe
from veille.sense.scripts import run_script, wakes_agent, without_gate
from veille.settings import Settings
from veille.store import snapshots
from veille.text import clean
from veille.think.meter import Meter
from veille.think.providers import choose_model
from veille.think.reply import is_silent

_NO_WRITES = Writes()


@dataclass(frozen=True)
class Outcome:
    status: Status
    report: str | None = None
    error: str | None = None
    writes: Writes = _NO_WRITES


class Pipeline:
    def __init__(self, context: Context, claim: Claim) -> None:
        self._context, self._claim = context, claim
        self._job, self._spec = claim.job, claim.job.spec
        self._stage = "preflight"
        self._timeout = asyncio.timeout(None)
        # Filled as the run goes, so that a run that fails still shows what it saw and spent.
        self._meter = Meter()
        self._transcript = Transcript()

    async def run(self) -> Run:
        outcome = await self._attempt()
        try:
            return await self._commit(outcome)
        except StoreError as error:
            return await self._commit(Outcome("failed", error=f"commit: {error}"))

    async def _attempt(self) -> Outcome:
        seconds = parse_duration(self._spec.timeout).total_seconds()
        try:
            async with asyncio.timeout(seconds) as self._timeout:
                return await self._stages(self._context.home.settings())
        except OutsideError as error:
            asked = self._stage == "sense" and error.retry_after
            until = self._context.now() + timedelta(seconds=asked) if asked else None
            return Outcome("failed", error=f"{self._stage}: {error}", writes=Writes(not_before=until))
        except VeilleError as error:
            blocked = self._stage == "preflight" or isinstance(error, BlockedError)
            return Outcome("blocked" if blocked else "failed", error=f"{self._stage}: {error}")
        except Exception as error:  # noqa: BLE001 - a fault in one run must not end the daemon
            if self._timeout.expired():
                cause = f"The run timed out after {self._spec.timeout}. Raise --timeout if it needs longer."
            else:
                cause = f"Unexpected {type(error).__name__}: {error}"
            return Outcome("failed", error=f"{self._stage}: {cause}")

    async def _stages(self, settings: Settings) -> Outcome:
        spec = self._spec
        if found := obstacles(spec, settings):
            raise BlockedError(" ".join(map(str, found)))

        self._stage = "sense"
        seen = await self._observe(settings) if spec.has_monitor else Observation(None, None)
        writes = Writes(snapshot=seen.snapshot)
        if spec.has_monitor and seen.change is None:
            return Outcome("unchanged", writes=writes)
        change = redact_known(seen.change.for_model(), settings) if seen.change else None
        self._transcript = Transcript(diff=change)
        output = None
        if spec.script:
            async with self._turn(self._context.script_runs):
                output = await run_script(spec.script, spec, settings)
            if not wakes_agent(output):
                # A gate that holds the model back must not swallow the change that it has yet to see.
                return Outcome("silent", writes=_NO_WRITES if spec.uses_model else writes)
            output = without_gate(output)

        self._stage = "think"
        if spec.uses_model:
            report, writes = await self._think(settings, change, output, writes)
        elif output is not None:
            report = None if is_silent(output) else output
        else:
            report = seen.change.digest() if seen.change else None
        report = redact_known(clean(report or ""), settings).strip("\n").rstrip()
        return Outcome("reported" if report else "silent", report or None, writes=writes)

    async def _observe(self, settings: Settings) -> Observation:
        context, job_id = self._context, self._job.id
        async with self._turn(context.script_runs) if self._spec.monitor_script else nullcontext():
            return await observe(
                self._spec,
                snapshots.get(context.db, job_id),
                lambda: snapshots.content(context.db, job_id),
                http=context.http,
                settings=settings,
                force=self._claim.force,
            )

    async def _think(
        self, settings: Settings, change: str | None, output: str | None, writes: Writes
    ) -> tuple[str | None, Writes]:
        context = self._context
        async with self._turn(context.model_runs):
            briefing = brief(context, self._job, self._claim.run, settings, change, output)
            self._transcript = replace(self._transcript, system_prompt=briefing.system, prompt=briefing.user)
            with self._clock_stopped():
                agents = await context.agents()
            report = await agents.ask(
                choose_model(self._spec, settings),
                briefing.system,
                briefing.user,
                briefing.tools,
                max_turns=self._spec.max_turns,
                meter=self._meter,
            )
        return report, replace(writes, notepad=briefing.notepad, memory=briefing.memory)

    @asynccontextmanager
    async def _turn(self, limit: asyncio.Semaphore) -> AsyncIterator[None]:
        with self._clock_stopped():
            await limit.acquire()
        try:
            yield
        finally:
            limit.release()

    @contextmanager
    def _clock_stopped(self) -> Iterator[None]:
        """Time spent queueing behind other jobs does not count against this one's timeout."""
        clock = asyncio.get_running_loop().time
        left = (self._timeout.when() or 0) - clock()
        self._timeout.reschedule(None)
        yield
        self._timeout.reschedule(clock() + left)

    async def _commit(self, outcome: Outcome) -> Run:
        context, meter = self._context, self._meter
        run = replace(
            self._claim.run,
            status=outcome.status,
            finished_at=context.now(),
            report=outcome.report,
            error=outcome.error and context.redact(clean(outcome.error)),
            warnings=tuple(map(context.redact, meter.warnings)),
            model=meter.model,
            model_calls=meter.model_calls,
            input_tokens=meter.input_tokens,
            output_tokens=meter.output_tokens,
            cost_usd=meter.cost_usd,
        )
        transcript = replace(self._transcript, tool_calls=tuple(meter.tool_calls))
        writes = outcome.writes
        run = await context.writer.write(lambda: commit(context.db, context.memory, run, transcript, writes))
        if writes.memory and writes.memory.operations and (warning := await context.sync_memory()):
            return replace(run, warnings=(*run.warnings, warning))
        return run
