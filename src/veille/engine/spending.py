"""Hold a run to its budgets, call by call."""

from veille.engine.context import Context
from veille.engine.readiness import check_budgets, day_of
from veille.records import Job
from veille.records.usage import Usage
from veille.settings import Settings
from veille.store import usage
from veille.think.budgets import overall_budget
from veille.think.meter import Meter


class BudgetedMeter(Meter):
    """Books each answer at once, not at commit: other runs must see it, and a crash must not forget it."""

    def __init__(self, context: Context, job: Job, settings: Settings) -> None:
        super().__init__()
        self._context, self._job, self._settings = context, job, settings

    async def begin_call(self) -> None:
        check_budgets(self._context.db, self._job, self._settings, self._context.now())
        await super().begin_call()

    async def charge(self, input_tokens: int, output_tokens: int, cost_usd: float | None) -> None:
        limits_cost = self._job.spec.daily_cost or overall_budget(self._settings).cost_usd
        if limits_cost and cost_usd is None and self.cost_usd is not None:
            self.warnings.append(
                f"The price of {self.model} is not known, so only a token budget can stop it."
            )
        await super().charge(input_tokens, output_tokens, cost_usd)
        spent = Usage(
            day=day_of(self._job, self._context.now()),
            job_id=self._job.id,
            model_calls=1,
            unpriced_calls=int(cost_usd is None),
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cost_usd=cost_usd,
        )
        await self._context.writer.write(lambda: usage.add(self._context.db, spent))
