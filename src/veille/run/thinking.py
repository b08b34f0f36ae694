"""The model's part in a run: it chooses, writes each batch, mends its figures and judges repeats."""

import asyncio
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import takewhile
from zoneinfo import ZoneInfo

from veille.archive.search import search_own
from veille.cost.budgets import BudgetedMeter, budgets_today, check_reserve, urgent_budgets
from veille.errors import (
    BudgetError,
    FilteredError,
    NotFoundError,
    OutsideError,
    PromptTooLongError,
    VeilleError,
)
from veille.jobs.durations import parse_duration
from veille.jobs.spec import JobSpec
from veille.ledger import sifting
from veille.masking.job_secrets import without_secrets
from veille.records import FAILURES, Run
from veille.records.findings import Finding, News, Report
from veille.records.proposals import MAX_OPEN, Ask
from veille.report import choosing
from veille.report.batches import Batch, Batches
from veille.report.citing import Citations
from veille.report.listing import BATCH_CHARS
from veille.run import shown_addresses
from veille.run.briefing import Briefing, SourceInput, brief, describe
from veille.run.claims import Claim
from veille.run.deadline import Deadline
from veille.runtime.context import Context
from veille.settings import Settings
from veille.store import feedback, runs
from veille.think.conversation import Meter
from veille.think.exposure import Exposure
from veille.think.marks import MARKS, marks_in
from veille.think.prompt import merge_prompt
from veille.think.providers import ModelChoice, choose_model, model_label
from veille.think.silence import is_silent
from veille.think.skills import load_skill
from veille.think.tools import open_tools
from veille.think.tools.kinds import Tool
from veille.util.frozen import replace
from veille.util.language import joined, phrase

MAX_QUESTION_SECONDS = 180
MAX_WAIT_BEFORE_FALLBACK = 10
BETWEEN_BATCHES = "\n\n=== The next request ===\n\n"  # in the transcript
RECENT_RUNS = 50  # among which the last ones that asked a model are looked for
MAX_HALVINGS = 3  # of the first batch, for a budget or after failures
MIN_BATCH_SIZE = 4  # an answer about fewer findings was cut off for some other cause, which is not remembered


class Thinker:
    """`meter` and `briefing` are kept up to date, so that a run that fails still shows what it did."""

    def __init__(self, context: Context, claim: Claim, settings: Settings, deadline: Deadline) -> None:
        self._context, self._claim, self._settings, self._deadline = context, claim, settings, deadline
        self.meter = BudgetedMeter(context, claim.job, settings)
        self.briefing: Briefing | None = None
        self.asks: list[Ask] = []  # sites that it was refused
        self.figure_notes: list[str] = []  # those that the figure check has put in the report
        self._exposure = Exposure()  # that of the latest briefing
        self.shown = shown_addresses.list_for(context.db, claim.job, lambda: self._exposure.is_exposed)
        self._spec = claim.job.spec  # with the fallback's name, once it stands in
        self._first_error: OutsideError | None = None  # why it does
        self._given = SourceInput()
        self._answered: list[Briefing] = []
        self._spare_chars = 0
        self._prompts: list[str] = []  # of each request that the transcript shows
        self.batch_size: int | None = None  # if this run found that the model's answer holds no more findings

    async def choose(self, news: News) -> News:
        """If the findings are too many for one request: the news without those that the model passes over."""
        if self._spec.read_all or not choosing.is_too_much(news):
            return news
        ask = self._chooser(choosing.INSTRUCTIONS, self._settings.get("chooser_model"))
        return await choosing.choose(news, ask, self.warn, self._allowance())

    async def choose_urgent(self, unasked: Sequence[Finding]) -> choosing.Choice:
        """If the model fails, the fallback is asked about the rest: these findings cannot wait for it."""
        self.meter.asks_what_is_urgent = True
        first = await self._ask_urgent(unasked, self._settings.get("chooser_model"))
        if not (isinstance(first.error, OutsideError) and (fallback := self._unused_fallback())):
            return first
        second = await self._ask_urgent([each for each in unasked if each.id not in first.asked], fallback)
        error = _both_failed(first.error, second.error) if isinstance(second.error, OutsideError) else None
        return choosing.Choice(
            [*first.stories, *second.stories],
            first.asked | second.asked,
            error or second.error,
            [*first.unanswerable, *second.unanswerable],
        )

    async def _ask_urgent(self, unasked: Sequence[Finding], model: str | None) -> choosing.Choice:
        ask = self._chooser(f"{choosing.URGENT_INSTRUCTIONS}{self._spec.urgent}", model)
        left = self._allowance()
        allowance = None if left is None else max(left, choosing.MIN_ROOM)
        return await choosing.ask_about(unasked, ask, allowance, only_titles=True)

    def _allowance(self) -> int | None:
        """Two characters for each token spend about half of what a budget has left."""
        return None if (tokens := self._tokens_left()) is None else 2 * tokens

    def _chooser(self, instructions: str, model: str | None) -> choosing.Ask:
        """Asks the choosing question, of a model that is also told of the job and its reader."""
        instructions += f"\n\n{describe(self._context, self._claim.job, self._claim.run, self._settings)}"
        spec = self._with_model(model)
        half_time = self._deadline.seconds_left() / 2  # the rest is for writing

        async def ask(lines: str) -> str:
            answer = await self._question(spec, instructions, lines, spare_seconds=half_time)
            self._prompts.append(without_secrets(lines, spec, self._settings))
            return answer

        return ask

    async def tell(self, news: News, script_output: str | None) -> Report:
        """One report on as much of the news as the run has room, time and budget for."""
        self._given = SourceInput(script_output=script_output, news=news)
        self.shown.add_text(without_secrets(script_output or "", self._spec, self._settings))
        size = self._known_batch_size() if len(news.findings) > MIN_BATCH_SIZE else None
        size = size if size and size < len(news.findings) else None
        batches = Batches(news, self, self._deadline.seconds_left, self._room(news), size)
        async with self._deadline.holding(self._context.model_runs):
            try:
                return await batches.report()
            except VeilleError as second:
                if not (first := self._first_error) or isinstance(second, BudgetError):
                    raise
                raise _both_failed(first, second) from None
            finally:
                self.meter.warnings[:] = dict.fromkeys(self.meter.warnings)
                if batches.size and batches.size != size and batches.size >= MIN_BATCH_SIZE:
                    self.batch_size = batches.size

    async def verified(self, told: Report) -> Report:
        """The report with its links checked, its figures mended or marked, and its marks made links."""
        text, read = await self.checked(told.text), set(told.shown).difference(told.refused)
        news, begun = self._given.news, {told.partly_read.id} if told.partly_read else set()
        if not (text and news.findings):
            return replace(told, text=text)
        marks = set(marks_in(text))  # a filter may have refused only a later piece of what is cited
        read |= begun | {each.id for each in news.findings if each.id in told.refused and each.mark in marks}
        found = [each for each in news.findings if each.id in read]
        news = replace(news, findings=found)
        if not (self._spec.no_verify or self.meter.has_unseen_results or self.shown.has_hidden_results):
            text = await self._with_figures_checked(text, news)
        text, cited = await asyncio.to_thread(Citations(news).linked, text, self.warn)
        # Where a mark is taken out, its neighbours may join into an address.
        return replace(told, text=await self.checked(text) or None, cited=cited)

    async def _with_figures_checked(self, text: str, news: News) -> str:
        from veille.report import verifying  # an unchanged check does without

        background = [text for each in self._answered for text in (each.system, each.background)]
        background += (call.result for call in self.meter.tool_calls)
        check = verifying.FigureCheck(news, background, ZoneInfo(self._spec.timezone))

        async def ask(question: str) -> str:
            answer = await self._question(self._spec, verifying.INSTRUCTIONS, question, in_block=True)
            return await self.checked(answer) or ""

        faults = await asyncio.to_thread(check.faults, text)
        text = await check.mended(text, faults, ask, self.warn) if faults else text
        self.figure_notes = check.notes
        return text

    async def checked(self, text: str | None) -> str | None:
        """What the model wrote, without secrets and without the links that it was not shown."""
        if not text:
            return text
        text = without_secrets(text, self._spec, self._settings)
        return await asyncio.to_thread(self.shown.checked, text, self.warn)

    @property
    def answered(self) -> Briefing | None:
        """The last batch that the model saw through. Its drafts hold what the run's tools have written."""
        return self._answered[-1] if self._answered else None

    @property
    def prompt(self) -> str | None:
        """The requests that were answered. If no batch was, the one that failed follows."""
        failed = [self.briefing.user] if self.briefing and not self._answered else []
        return BETWEEN_BATCHES.join([*self._prompts, *failed]) or None

    @property
    def diff(self) -> str | None:
        """What the model was shown of the sources."""
        briefings = self._answered or filter(None, [self.briefing])
        return "\n\n".join(each.diff for each in briefings if each.diff) or None

    @cached_property
    def _paid_runs(self) -> list[Run]:
        """The latest that asked a model, newest first. Urgent ones say nothing of a briefing's size."""
        latest = runs.latest if self._claim.run.urgent else runs.latest_not_urgent
        return [run for run in latest(self._context.db, self._claim.job.id, RECENT_RUNS) if run.model_calls]

    def _room(self, news: News) -> int:
        """The size of a batch. It is smaller if a full one might be paid for and never be finished."""
        if len(news.findings) < 2:
            return BATCH_CHARS
        room = BATCH_CHARS >> len(list(takewhile(self._paid_and_failed, self._paid_runs)))
        # A character for each token that is left leaves enough for a few turns with tools.
        tokens = self._tokens_left()
        return max(room if tokens is None else min(room, tokens), BATCH_CHARS >> MAX_HALVINGS)

    def _tokens_left(self) -> int | None:
        """In the tightest of today's budgets. None if none is known to bind."""
        context, left = self._context, []
        priced = next((run for run in self._paid_runs if run.cost_usd), None)
        budgets = urgent_budgets if self._claim.run.urgent else budgets_today
        for budget, today in budgets(context.db, self._claim.job, self._settings, context.now()):
            if budget.tokens:
                left.append(budget.tokens_left(today))
            if budget.cost_usd and priced and priced.cost_usd:
                tokens_per_dollar = (priced.input_tokens + priced.output_tokens) / priced.cost_usd
                left.append(int(budget.dollars_left(today) * tokens_per_dollar))
        return min(left, default=None)

    def _known_batch_size(self) -> int | None:
        label = model_label(self._spec, self._settings)
        return next(
            (run.batch_size for run in self._paid_runs if run.batch_size and run.model == label), None
        )

    def _paid_and_failed(self, run: Run) -> bool:
        took = (run.finished_at or run.started_at) - run.started_at
        timed_out = run.model_calls and took >= parse_duration(self._spec.timeout)
        return run.status in FAILURES and bool(run.output_tokens or timed_out)

    async def answer(self, batch: Batch) -> str | None:
        """If it fails, what its tools wrote is forgotten, and what those of earlier batches wrote is kept."""
        context, claim = self._context, self._claim
        if claim.run.urgent:
            check_reserve(context.db, claim.job, self._settings, context.now())
        choice = choose_model(self._spec, self._settings)
        last = self.answered
        briefing = brief(context, claim.job, claim.run, self._settings, self._given, batch, last)
        self._spare_chars, self._exposure = briefing.spare_chars, briefing.exposure
        shown_addresses.add_briefing(self.shown, context.db, claim.job, briefing, self._settings)
        shown_addresses.add_news(self.shown, claim.job, batch.news)
        if last is None:
            self.briefing = briefing
        try:
            text = await self._ask(choice, briefing, batch.room)
        except PromptTooLongError as error:
            raise PromptTooLongError(
                error.cause, joined(" ", filter(None, (briefing.largest_part, error.fix)))
            ) from None
        self._answered.append(briefing)
        self._prompts.append(briefing.user)
        self.briefing = briefing
        return None if text and batch.news.findings and is_silent(MARKS.sub("", text)) else text

    async def merge(self, texts: Sequence[str]) -> str | None:
        assert self.briefing, "there is nothing to merge before a batch"
        since = self._given.news.since
        wishes = feedback.of_job(self._context.db, self._claim.job.id)
        prompt = merge_prompt(self._claim.job, self._claim.run, texts, since, wishes)
        prompt = without_secrets(prompt, self._spec, self._settings)
        self._prompts.append(prompt)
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
        fallback, own = self._unused_fallback(), self._claim.job.spec
        was_filtered = isinstance(self._first_error, FilteredError) and self._spec is not own
        if was_filtered and not isinstance(error, FilteredError):  # the first model can still tell the rest
            self.warn(f"{self.meter.model} failed too: {error.cause}")
            self._spec = own
            return True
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
        named = self._settings.get("judge_model") or ""
        is_off = named.strip().lower() in ("off", "false")
        return None if is_off else partial(self._question, self._with_model(named))

    def _with_model(self, named: str | None) -> JobSpec:
        """The job with the model that a setting names, or else with its own."""
        named = (named or "").strip()
        return replace(self._spec, model=named, provider=None, reasoning_effort=None) if named else self._spec

    async def _question(
        self, spec: JobSpec, instructions: str, text: str, *, in_block: bool = False, spare_seconds: float = 0
    ) -> str:
        """One request without tools. It gives up before the run does, so that it cannot cost the report."""
        choice, author = choose_model(spec, self._settings), self.meter.model
        mask = partial(without_secrets, spec=spec, settings=self._settings)
        async with self._deadline.holding(self._context.model_runs):
            agents = await self._deadline.without_counting(self._context.agents())
            seconds = min((self._deadline.seconds_left() - spare_seconds) * 0.8, MAX_QUESTION_SECONDS)
            try:
                async with asyncio.timeout(seconds):
                    answer = await agents.ask(
                        choice,
                        mask(instructions),
                        mask(text),
                        [],
                        max_turns=1,
                        meter=self.meter,
                        in_block=in_block,
                        check_wanted=self._check_wanted,
                    )
            except TimeoutError:
                raise OutsideError(phrase("{label} did not answer in time", label=choice.label)) from None
            finally:
                self.meter.model = author or self.meter.model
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
            is_urgent = self._claim.run.urgent  # it is written in one turn
            tools = [] if is_urgent else [*briefing.tools, *granted]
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
                without_tools=None if is_urgent else partial(self._named_pages, granted, room),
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
        if not self._claim.run.owner:  # the question of what is urgent is asked outside any run
            return
        running = runs.running_of(self._context.db, self._claim.job.id)
        if running is None or running.id != self._claim.run.id:
            raise NotFoundError(phrase("The run was ended by another process"))


def with_spending(run: Run, meter: Meter) -> Run:
    return replace(
        run,
        model=meter.model,
        model_calls=meter.model_calls,
        input_tokens=meter.input_tokens,
        output_tokens=meter.output_tokens,
        cost_usd=meter.cost_usd,
    )


def _both_failed(first: OutsideError, second: VeilleError) -> OutsideError:
    """Trying again may help if it may with either model, and as soon as either allows."""
    cause = phrase(
        "{cause}. The fallback failed too: {second}",
        cause=first.cause.rstrip("."),
        second=second.cause,
    )
    passing = [each for each in (first, second) if isinstance(each, OutsideError) and each.transient]
    soonest = min((each.retry_after or 0 for each in passing), default=0)
    return OutsideError(cause, second.fix or first.fix, transient=bool(passing), retry_after=soonest or None)
