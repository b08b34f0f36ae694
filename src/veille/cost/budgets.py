"""Daily budgets, for one job and for all, and the meters that book each call against them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from veille.errors import BudgetError, InvalidError
from veille.jobs import options
from veille.jobs.spec import JobSpec
from veille.jobs.zones import parse_zone, system_zone
from veille.records import SUCCESSES, Job
from veille.records.usage import COST_RULE, TOKENS_RULE, Usage
from veille.runtime.context import Context
from veille.settings import Settings
from veille.store import runs, usage
from veille.store.database import Database
from veille.think.conversation import Meter
from veille.think.providers import CUSTOM, PROVIDERS
from veille.util.language import phrase


@dataclass(frozen=True)
class Budget:
    name: str
    tokens: int | None
    cost_usd: float | None
    raised_by: tuple[str, str]  # what sets the tokens, and the cost
    is_half: bool = False  # it is the share that urgent news may spend

    def __bool__(self) -> bool:
        return bool(self.tokens or self.cost_usd)

    def tokens_left(self, today: Usage) -> int:
        return (self.tokens or 0) - (today.input_tokens + today.output_tokens + today.estimated_tokens)

    def dollars_left(self, today: Usage) -> float:
        return (self.cost_usd or 0) - ((today.cost_usd or 0) + today.estimated_cost_usd)

    def half(self) -> "Budget":
        tokens, cost = self.tokens and (self.tokens + 1) // 2, self.cost_usd and self.cost_usd / 2
        return replace(self, tokens=tokens, cost_usd=cost, is_half=True)

    def check(self, today: Usage) -> None:
        """Refuse another model call once the budget is reached."""
        if self.tokens and self.tokens_left(today) <= 0:
            raise self._spent(
                phrase("{count:,} tokens", count=self.tokens),
                self.raised_by[0],
                today.estimated_tokens,
                TOKENS_RULE,
            )
        if self.cost_usd and self.dollars_left(today) <= 0:
            raise self._spent(
                phrase("${amount:g}", amount=self.cost_usd),
                self.raised_by[1],
                today.estimated_cost_usd,
                COST_RULE,
            )

    def _spent(self, amount: str, setting: str, estimated: float, rule: str) -> BudgetError:
        if self.is_half:
            cause = phrase(
                "{budget} is half spent, and the rest is kept for scheduled reports", budget=self.name
            )
            return BudgetError(cause, phrase("Raise {setting} or --urgent-every.", setting=setting))
        values = {"budget": self.name, "amount": amount, "rule": rule}
        return BudgetError(
            phrase("{budget} of {amount} is spent, counting {rule}", **values)
            if estimated
            else phrase("{budget} of {amount} is spent", **values),
            phrase("Runs go on after midnight, or once you raise {setting}.", setting=setting),
        )


def job_budget(spec: JobSpec) -> Budget:
    return Budget(
        phrase("The job's daily budget"),
        spec.daily_tokens,
        spec.daily_cost,
        ("--daily-tokens", "--daily-cost"),
    )


def overall_budget(settings: Settings) -> Budget:
    try:
        cost = options.dollars(typed) if (typed := settings.get("daily_cost")) else None
    except InvalidError as error:
        raise InvalidError(
            phrase("The setting 'daily_cost': {cause}", cause=error.cause), error.fix
        ) from error
    tokens = settings.number("daily_tokens", 0) or None
    return Budget(
        phrase("The overall daily budget"), tokens, cost, ("VEILLE_DAILY_TOKENS", "VEILLE_DAILY_COST")
    )


def check_budgets(db: Database, job: Job, settings: Settings, now: datetime) -> None:
    for budget, today in budgets_today(db, job, settings, now):
        budget.check(today)


def check_reserve(db: Database, job: Job, settings: Settings, now: datetime) -> None:
    """Refuse an urgent call that would eat into what is kept for scheduled reports."""
    check_budgets(db, job, settings, now)
    for budget, today in urgent_budgets(db, job, settings, now):
        budget.check(today)


def urgent_budgets(
    db: Database, job: Job, settings: Settings, now: datetime
) -> Iterator[tuple[Budget, Usage]]:
    """Half of each budget; but all of the job's own, once its scheduled runs of the day are done."""
    for budget, today in budgets_today(db, job, settings, now):
        is_free = budget == job_budget(job.spec) and _is_done_for_today(db, job, now)
        yield budget if is_free else budget.half(), today


def _is_done_for_today(db: Database, job: Job, now: datetime) -> bool:
    zone = ZoneInfo(job.spec.timezone)
    if job.next_run_at and _day_in(zone, job.next_run_at) <= _day_in(zone, now):
        return False
    return any(run.scheduled_at and run.status in SUCCESSES for run in runs.of_day(db, job, now))


def budgets_today(
    db: Database, job: Job, settings: Settings, now: datetime
) -> Iterator[tuple[Budget, Usage]]:
    """Each budget that binds the job, with what is spent of it."""
    if budget := job_budget(job.spec):
        yield budget, usage.of_job_day(db, job.id, _day_in(ZoneInfo(job.spec.timezone), now))
    if budget := overall_budget(settings):
        yield budget, usage.of_day(db, home_day(settings, now))


def check_overall_budget(db: Database, settings: Settings, now: datetime) -> None:
    if budget := overall_budget(settings):
        budget.check(usage.of_day(db, home_day(settings, now)))


def home_day(settings: Settings, moment: datetime) -> str:
    """The one day of the overall budget and the usage report, whatever zones the jobs are in."""
    try:
        zone = parse_zone(settings.get("timezone") or system_zone())
    except InvalidError:  # a misspelt setting must not keep what was spent from being booked
        zone = ZoneInfo("UTC")
    return _day_in(zone, moment)


def _day_in(zone: ZoneInfo, moment: datetime) -> str:
    return moment.astimezone(zone).date().isoformat()


class BookingMeter(Meter):
    """Books each answer at once, not at commit: other runs must see it, and a crash must not forget it."""

    asks_what_is_urgent = False

    def __init__(self, context: Context, settings: Settings, job_id: str, zone: ZoneInfo) -> None:
        super().__init__()
        self._context, self._settings, self._job_id, self._zone = context, settings, job_id, zone

    async def charge(self, spent: Usage) -> None:
        self.warnings += [each for each in self._unknowns(spent) if each not in self.warnings]
        await super().charge(spent)
        now = self._context.now()
        spent = replace(spent, day=home_day(self._settings, now), job_id=self._job_id)
        if self.asks_what_is_urgent:
            spent = replace(spent, urgent_calls=spent.model_calls, urgent_cost_usd=spent.cost_usd or 0)
        await self._context.writer.write(lambda: usage.add(self._context.db, spent, _day_in(self._zone, now)))

    def _unknowns(self, spent: Usage) -> Iterator[str]:
        """What a budget needs to know of this answer and does not, and what it counts instead."""
        budgets = self._budgets()
        limits_cost = any(each.cost_usd for each in budgets)
        is_hosted = bool(PROVIDERS[(self.model or CUSTOM).partition(":")[0]].prices)
        if spent.estimated_tokens and (any(each.tokens for each in budgets) or (limits_cost and is_hosted)):
            yield f"{self.model} did not count its tokens, so the budget counts {TOKENS_RULE}."
        if limits_cost and spent.estimated_cost_usd:
            yield f"The cost of {self.model} is not known, so the budget counts {COST_RULE}."
        if limits_cost and spent.unpriced_calls and not is_hosted:
            yield f"The price of {self.model} is not known, so only a token budget can stop it."

    def _budgets(self) -> list[Budget]:
        return [overall_budget(self._settings)]


class BudgetedMeter(BookingMeter):
    """A run's meter, which stops at the job's budget and at the overall one."""

    def __init__(self, context: Context, job: Job, settings: Settings) -> None:
        super().__init__(context, settings, job.id, ZoneInfo(job.spec.timezone))
        self._job = job

    async def begin_call(self) -> None:
        check_budgets(self._context.db, self._job, self._settings, self._context.now())
        await super().begin_call()

    def _budgets(self) -> list[Budget]:
        return [job_budget(self._job.spec), *super()._budgets()]
