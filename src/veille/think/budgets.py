"""Daily budgets, for one job and for all. Nothing here does I/O."""

from dataclasses import dataclass

from veille.errors import BudgetError, InvalidError
from veille.jobs import options
from veille.jobs.spec import JobSpec
from veille.records.usage import Usage
from veille.settings import Settings


@dataclass(frozen=True)
class Budget:
    name: str
    tokens: int | None
    cost_usd: float | None
    raised_by: tuple[str, str]  # what sets the tokens, and the cost

    def __bool__(self) -> bool:
        return bool(self.tokens or self.cost_usd)

    def check(self, today: Usage) -> None:
        """Refuse another model call once the budget is reached."""
        if self.tokens and today.input_tokens + today.output_tokens >= self.tokens:
            raise self._spent(f"{self.tokens:,} tokens", self.raised_by[0])
        if self.cost_usd and (today.cost_usd or 0) >= self.cost_usd:
            raise self._spent(f"${self.cost_usd:g}", self.raised_by[1])

    def _spent(self, amount: str, setting: str) -> BudgetError:
        return BudgetError(
            f"{self.name} of {amount} is spent", f"Runs go on after midnight, or once you raise {setting}."
        )


def job_budget(spec: JobSpec) -> Budget:
    return Budget(
        "The job's daily budget", spec.daily_tokens, spec.daily_cost, ("--daily-tokens", "--daily-cost")
    )


def overall_budget(settings: Settings) -> Budget:
    try:
        cost = options.dollars(typed) if (typed := settings.get("daily_cost")) else None
    except InvalidError as error:
        raise InvalidError(f"The setting 'daily_cost': {error.cause}", error.fix) from error
    tokens = settings.number("daily_tokens", 0) or None
    return Budget("The overall daily budget", tokens, cost, ("VEILLE_DAILY_TOKENS", "VEILLE_DAILY_COST"))
