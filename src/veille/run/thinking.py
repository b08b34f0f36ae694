"""The think stage: brief the model for each batch and let it work; if it fails, turn to the fallback."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

from veille.archive.search import search_own
from veille.cost.budgets import BudgetedMeter, budgets_today
from veille.errors import BudgetError, NotFoundError, OutsideError, VeilleError
from veille.jobs.durations import parse_duration
from veille.jobs.spec import JobSpec
from veille.ledger import sifting
from veille.masking.job_secrets import without_secrets
from veille.records import FAILURES, Run
from veille.records.findings import News, Report
from veille.records.proposals import MAX_OPEN, Ask
from veille.report.batches import Batch, Batches
from veille.report.listing import BATCH_CHARS
from veille.run import shown_addresses
from veille.run.briefing import Briefing, SourceInput, brief
from veille.run.claims import Claim
from veille.run.deadline import Deadline
from veille.runtime.context import Context
from veille.settings import Settings
from veille.store import feedback, runs
from veille.think.exposure import Exposure
from veille.think.prompt import merge_prompt
from veille.think.providers import ModelChoice, choose_model
from veille.think.skills import load_skill
from veille.think.tools import open_tools
from veille.think.tools.kinds import Tool

MAX_JUDGE_SECONDS = 180
MAX_WAIT_BEFORE_FALLBACK = 10
BETWEEN_BATCHES = "\n\n=== The next request ===\n\n"  # in the transcript
RECENT_RUNS = 50  # among which the last ones that asked a model are looked for
MAX_HALVINGS = 3  # of the first batch, for a budget or after failures


class Thinker:
    """`meter` and `briefing` are kept up to date, so that a run that fails still shows what it did."""

    def __init__(self, context: Context, claim: Claim, settings: Settings, deadline: Deadline) -> None:
        self._context, self._claim, self._settings, self._deadline = context, claim, settings, deadline
        self.meter = BudgetedMeter(context, claim.job, settings)
        self.briefing: Briefing | None = None
        self.asks: list[Ask] = []  # sites that it was refused
        self._exposure = Exposure()  # that of the latest briefing
        self.shown = shown_addresses.list_for(context.db, claim.job, lambda: self._exposure.is_exposed)
        self._spec = claim.job.spec  # with the fallback's name, once it stands in
        self._first_error: OutsideError | None = None  # why it does
        self._given = SourceInput()
        self._answered: list[Briefing] = []
        self._spare_chars = 0

    async def tell(self, news: News, script_output: str | None) -> Report:
        """One report on as much of the news as the run has room, time and budget for."""
        self._given = SourceInput(script_output=script_output, news=news)
        self.shown.add_text(without_secrets(script_output or "", self._spec, self._settings))
        batches = Batches(news, self, self._deadline.seconds_left, self._room(news))
        async with self._deadline.holding(self._context.model_runs):
            try:
                return await batches.report()
            except VeilleError as second:
                if not (first := self._first_error) or isinstance(second, BudgetError):
                    raise
                raise _both_failed(first, second) from None
            finally:
                self.meter.warnings[:] = dict.fromkeys(self.meter.warnings)

    async def checked(self, text: str | None) -> str | None:
        """What the model wrote, without secrets and without the links that it was not shown."""
        if not text:
            return text
        text = without_secrets(text, self._spec, self._settings)
        return await asyncio.to_thread(self.shown.checked, text, self.warn)

    @property
    def diff(self) -> str | None:
        """What the model was shown of the sources."""
        return self.briefing.diff if self.briefing else None

    def _room(self, news: News) -> int:
        """The size of a batch. It is smaller if a full one might be paid for and never be finished."""
        context, job = self._context, self._claim.job
        if len(news.findings) < 2:
            return BATCH_CHARS
        ended = [run for run in runs.latest(context.db, job.id, RECENT_RUNS) if run.model_calls]
        room = BATCH_CHARS >> len(list(takewhile(self._paid_and_failed, ended)))
        priced = next((run for run in ended if run.cost_usd), None)
        # A character for each token that is left leaves enough for a few turns with tools.
        for budget, today in budgets_today(context.db, job, self._settings, context.now()):
            if budget.tokens:
                room = min(room, budget.tokens_left(today))
            if budget.cost_usd and priced and priced.cost_usd:
                tokens_per_dollar = (priced.input_tokens + priced.output_tokens) / priced.cost_usd
                room = min(room, int(budget.dollars_left(today) * tokens_per_dollar))
        return max(room, BATCH_CHARS >> MAX_HALVINGS)

    def _paid_and_failed(self, run: Run) -> bool:
        took = (run.finished_at or run.started_at) - run.started_at
        timed_out = run.model_calls and took >= parse_duration(self._spec.timeout)
        return run.status in FAILURES and bool(run.output_tokens or timed_out)

    async def answer(self, batch: Batch) -> str | None:
        """If it fails, what its tools wrote is forgotten, and what those of earlier batches wrote is kept."""
        context, claim = self._context, self._claim
        choice = choose_model(self._spec, self._settings)
        last = self._answered[-1] if self._answered else None
        briefing = brief(context, claim.job, claim.run, self._settings, self._given, batch, last)
        self._spare_chars, self._exposure = briefing.spare_chars, briefing.exposure
        shown_addresses.add_briefing(self.shown, context.db, claim.job, briefing, self._settings)
        shown_addresses.add_news(self.shown, claim.job, batch.news)
        if last is None:
            self.briefing = briefing
        text = await self._ask(choice, briefing, batch.room)
        self._answered.append(briefing)
        self.briefing = replace(
            briefing,
            user=BETWEEN_BATCHES.join(each.user for each in self._answered),
            diff="\n\n".join(each.diff for each in self._answered if each.diff) or None,
        )
        return text

    async def merge(self, texts: Sequence[str]) -> str | None:
        assert self.briefing, "there is nothing to merge before a batch"
        since = self._given.news.since
        wishes = feedback.of_job(self._context.db, self._claim.job.id)
        prompt = merge_prompt(self._claim.job, self._claim.run, texts, since, wishes)
        prompt = without_secrets(prompt, self._spec, self._settings)
        self.briefing = replace(self.briefing, user=f"{self.briefing.user}{BETWEEN_BATCHES}{prompt}")
        choice, agents = choose_model(self._spec, self._settings), await self._context.agents()
        return await agents.ask(
            choice,
            self.briefing.system,
            prompt,
            [],
            max_turns=1,
            meter=self.meter,
            in_block=True,
            check_wanted=self._check_wanted,
        )

    def _unused_fallback(self) -> str | None:
        fallback = self._spec.fallback_model or self._settings.get("fallback_model")
        return None if self._first_error else fallback

    def _seconds_to_wait(self) -> float:
        """For a busy provider. While another model can stand in, a long wait would only use up its time."""
        left = self._deadline.seconds_left()
        return min(left / 2, MAX_WAIT_BEFORE_FALLBACK) if self._unused_fallback() else left

    def fall_back(self, error: OutsideError) -> bool:
        fallback = self._unused_fallback()
        if not (fallback and self.meter.model_calls):
            return False
        self.warn(f"{self.meter.model} failed, so {fallback} was asked: {error.cause}")
        self._spec, self._first_error = replace(self._spec, model=fallback, provider=None), error
        return True

    def spare_chars(self) -> int:
        return self._spare_chars

    def warn(self, warning: str) -> None:
        if warning not in self.meter.warnings:
            self.meter.warnings.append(warning)

    def _propose(self, ask: Ask) -> None:
        if ask not in self.asks and len(self.asks) < MAX_OPEN:
            self.asks.append(ask)

    @property
    def judge(self) -> sifting.Judge | None:
        """Who answers the ledger's question, unless the setting says that nobody does."""
        named = (self._settings.get("judge_model") or "").strip()
        if named.lower() in ("off", "false"):
            return None
        own = self._spec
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
                        choice,
                        instructions,
                        question,
                        [],
                        max_turns=1,
                        meter=self.meter,
                        check_wanted=self._check_wanted,
                    )
            except TimeoutError:
                raise OutsideError(f"{choice.label} did not answer in time") from None
            finally:
                self.meter.model = author
        return answer or ""

    async def _ask(self, choice: ModelChoice, briefing: Briefing, room: int) -> str | None:
        context, job, spec, settings = self._context, self._claim.job, self._spec, self._settings
        agents = await self._deadline.without_counting(context.agents())
        search = partial(search_own, context.db, job, context.now())
        async with open_tools(
            spec,
            settings,
            http=context.http,
            past_reports=search,
            on_outside_text=briefing.exposure.mark,
            shown=self.shown,
            propose=self._propose,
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
                in_block=True,
                shown=self.shown,
                mask=partial(without_secrets, spec=spec, settings=settings),
                seconds_left=self._seconds_to_wait,
                without_tools=partial(self._named_pages, granted, room),
                check_wanted=self._check_wanted,
            )

    async def _named_pages(self, granted: Sequence[Tool], room: int) -> str:
        """The pages that the job names. If it has nothing else to report on, one of them must be read."""
        from veille.think.tools.prefetch import addresses_in, read_pages  # an unchanged check does without

        spec, settings = self._spec, self._settings
        task = spec.prompt or "\n".join(load_skill(name, settings.home).body for name in spec.skills)
        watched = [without_secrets(source.address, spec, settings) for source in spec.all_sources()]
        fetch_url = next(tool for tool in granted if getattr(tool, "__name__", "") == "fetch_url")
        self.shown.pages_fetched = 0  # each batch needs these pages, and the model does not choose them
        pages = await read_pages(
            addresses_in(without_secrets(task, spec, settings), watched), fetch_url, room
        )
        self.meter.tool_calls += pages.calls
        self.meter.warnings += pages.warnings
        self._spare_chars += pages.spare_chars
        if not (spec.sources or self._given.news.findings or self._given.script_output):
            pages.check_any_read()
        return without_secrets(pages.text, spec, settings)

    def _check_wanted(self) -> None:
        """Any process may remove the job or take the run back, so the store is asked."""
        running = runs.running_of(self._context.db, self._claim.job.id)
        if running is None or running.id != self._claim.run.id:
            raise NotFoundError("The run was ended by another process")


def _both_failed(first: OutsideError, second: VeilleError) -> OutsideError:
    """Trying again may help if it may with either model, and as soon as either allows."""
    cause = f"{first.cause.rstrip('.')}. The fallback failed too: {second.cause}"
    passing = [each for each in (first, second) if isinstance(each, OutsideError) and each.transient]
    soonest = min((each.retry_after or 0 for each in passing), default=0)
    return OutsideError(cause, second.fix or first.fix, transient=bool(passing), retry_after=soonest or None)
