"""The think stage: brief the model and let it work; if it fails, start afresh with the fallback."""

import asyncio
from dataclasses import replace
from functools import partial

from veille.cost.budgets import BudgetedMeter
from veille.errors import BudgetError, OutsideError, VeilleError
from veille.jobs.spec import JobSpec
from veille.ledger import sifting
from veille.run.briefing import Briefing, SourceInput, brief
from veille.run.claims import Claim
from veille.run.deadline import Deadline
from veille.runtime.context import Context
from veille.settings import Settings
from veille.store import reports
from veille.think.providers import choose_model
from veille.think.tools import open_tools
from veille.think.tools.outside import without_secrets

FOUND_REPORTS = 10
MAX_JUDGE_SECONDS = 180


class Thinker:
    """`meter` and `briefing` are kept up to date, so that a run that fails still shows what it did."""

    def __init__(self, context: Context, claim: Claim, settings: Settings, deadline: Deadline) -> None:
        self._context, self._claim, self._settings, self._deadline = context, claim, settings, deadline
        self.meter = BudgetedMeter(context, claim.job, settings)
        self.briefing: Briefing | None = None
        self._answered = claim.job.spec  # with the fallback's name, if it stood in

    async def think(self, given: SourceInput) -> str | None:
        """The report, or None if the model has nothing to say."""
        spec = self._claim.job.spec
        fallback = spec.fallback_model or self._settings.get("fallback_model")
        async with self._deadline.holding(self._context.model_runs):
            try:
                return await self._ask(spec, given)
            except OutsideError as first:
                if not (fallback and self.meter.model_calls):
                    raise
                self.meter.warnings.append(
                    f"{self.meter.model} failed, so {fallback} was asked: {first.cause}"
                )
                try:
                    return await self._ask(replace(spec, model=fallback, provider=None), given)
                except BudgetError:
                    raise
                except VeilleError as second:
                    cause = f"{first.cause.rstrip('.')}. The fallback failed too: {second.cause}"
                    raise OutsideError(cause, second.fix or first.fix, transient=first.transient) from None

    @property
    def judge(self) -> sifting.Judge | None:
        """Who answers the ledger's question, unless the setting says that nobody does."""
        named = (self._settings.get("judge_model") or "").strip()
        if named.lower() in ("off", "false"):
            return None
        own = self._answered
        spec = replace(own, model=named, provider=None, reasoning_effort=None) if named else own
        return partial(self._ask_judge, spec)

    async def _ask_judge(self, spec: JobSpec, instructions: str, question: str) -> str:
        """It gives up before the run does, so that a slow judge cannot cost the report."""
        choice, author = choose_model(spec, self._settings), self.meter.model
        async with self._deadline.holding(self._context.model_runs):
            agents = await self._context.agents()
            try:
                async with asyncio.timeout(min(self._deadline.seconds_left() * 0.8, MAX_JUDGE_SECONDS)):
                    answer = await agents.ask(
                        choice, instructions, question, [], max_turns=1, meter=self.meter
                    )
            except TimeoutError:
                raise OutsideError(f"{choice.label} did not answer in time") from None
            finally:
                self.meter.model = author
        return answer or ""

    async def _ask(self, spec: JobSpec, given: SourceInput) -> str | None:
        context, job, settings = self._context, self._claim.job, self._settings
        choice, self._answered = choose_model(spec, settings), spec
        briefing = self.briefing = brief(context, job, self._claim.run, settings, given)
        agents = await self._deadline.without_counting(context.agents())
        search = partial(reports.search, context.db, job.id, limit=FOUND_REPORTS)
        async with open_tools(
            spec,
            settings,
            http=context.http,
            past_reports=search,
            on_outside_text=briefing.mark_outside_text,
            first_told=partial(sifting.first_told, context.db, job.id) if spec.uses_ledger else None,
        ) as granted:
            tools = [*briefing.tools, *granted]
            return await agents.ask(
                choice,
                briefing.system,
                briefing.user,
                tools,
                max_turns=spec.max_turns,
                meter=self.meter,
                mask=partial(without_secrets, spec=spec, settings=settings),
            )
