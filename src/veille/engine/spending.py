"""Book what a model costs, and hold a run to its budgets, call by call."""

from zoneinfo import ZoneInfo

from veille.engine.context import Context
from veille.engine.readiness import check_budgets
from veille.records import Job
from veille.records.usage import Usage
from veille.settings import Settings
from veille.store import usage
from veille.think.budgets import overall_budget
from veille.think.meter import Meter


class BookingMeter(Meter):
    """Books each answer at once, not at commit: other runs must see it, and a crash must not forget it."""

    def __init__(self, context: Context, settings: Settings, job_id: str, zone: ZoneInfo) -> None:
        super().__init__()
        self._context, self._settings, self._job_id, self._zone = context, settings, job_id, zone

    async def charge(self, input_tokens: int, output_tokens: int, cost_usd: float | None) -> None:
        if self._limits_cost() and cost_usd is None and self.cost_usd is not None:
            self.warnings.append(
                f"The price of {self.model} is not known, so only a token budget can stop it."
            )
        await super().charge(input_tokens, output_tokens, cost_usd)
        spent = Usage(
            day=self._today(),
            job_id=self._job_id,
            model_calls=1,
            unpriced_calls=int(cost_usd is None),
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cost_usd=cost_usd,
        )
        await self._context.writer.write(lambda: usage.add(self._context.db, spent))

    def _limits_cost(self) -> bool:
        return bool(overall_budget(self._settings).cost_usd)

    def _today(self) -> str:
        return self._context.now().astimezone(self._zone).date().isoformat()


class BudgetedMeter(BookingMeter):
    """A run's meter, which stops at the job's budget and at the overall one."""

    def __init__(self, context: Context, job: Job, settings: Settings) -> None:
        super().__init__(context, settings, job.id, ZoneInfo(job.spec.timezone))
        self._job = job

    async def begin_call(self) -> None:
        check_budgets(self._context.db, self._job, self._settings, self._context.now())
        await super().begin_call()

    def _limits_cost(self) -> bool:
        return bool(self._job.spec.daily_cost) or super()._limits_cost()
