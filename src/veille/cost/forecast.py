"""What a job is likely to cost in the next 30 days."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean

from veille.jobs.slots import Timetable
from veille.records import SUCCESSES, Job
from veille.settings import Settings
from veille.store import runs
from veille.store.database import Database
from veille.think.providers import PROVIDERS, model_label
from veille.util.text import counted

MONTH = timedelta(days=30)
RUNS_AVERAGED = 100
MAX_SLOTS_COUNTED = 1_500  # beyond these, the rest of the month is taken to go at the same rate
# What is assumed of a job that has not called its model yet: one call, and no tools.
BRIEFING_TOKENS = 1_000
SOURCE_TOKENS = 2_000  # for what a monitor or a script adds
REPLY_TOKENS = 500
CHARS_PER_TOKEN = 4


@dataclass(frozen=True, kw_only=True)
class Forecast:
    cost_usd: float  # if every run calls the model
    runs: int
    is_measured: bool  # whether the cost of a run comes from the job's own runs, and not from list prices
    needs_change: bool  # whether only a change in a source wakes the model

    def __str__(self) -> str:
        amount = "under $0.01" if self.cost_usd < 0.01 else f"about ${self.cost_usd:,.2f}"
        runs = counted(self.runs, "run") + (", if each finds a change" if self.needs_change else "")
        basis = "its past runs" if self.is_measured else "list prices, without tools"
        return f"{amount} a month for {runs} (from {basis})"


def month_ahead(db: Database, job: Job, settings: Settings, now: datetime) -> Forecast | None:
    """For a job that calls a model. None if it has no run ahead, or the price is not known."""
    if job.unreadable or not (model := model_label(job.spec, settings)):
        return None
    paid = [
        run.cost_usd
        for run in runs.latest(db, job.id, RUNS_AVERAGED)
        if run.cost_usd and run.status in SUCCESSES and run.model == model
    ]
    each = fmean(paid) if paid else _list_price(job, model)
    if not (each and (count := _runs_ahead(job, now))):
        return None
    return Forecast(
        cost_usd=each * count, runs=count, is_measured=bool(paid), needs_change=bool(job.spec.sources)
    )


def _list_price(job: Job, model: str) -> float | None:
    provider, _, name = model.partition(":")
    if not (prices := PROVIDERS[provider].prices):
        return None
    from genai_prices import Usage, calc_price

    spec = job.spec
    tokens = BRIEFING_TOKENS + len(spec.prompt or "") // CHARS_PER_TOKEN
    tokens += SOURCE_TOKENS if spec.sources or spec.script else 0
    try:
        price = calc_price(Usage(input_tokens=tokens, output_tokens=REPLY_TOKENS), name, provider_id=prices)
    except (LookupError, ValueError):
        return None
    return float(price.total_price)


def _runs_ahead(job: Job, now: datetime) -> int:
    timetable, slot, count = Timetable(job.id, job.spec, job.anchor), job.slot, 0
    while slot and slot <= now + MONTH and count < MAX_SLOTS_COUNTED:
        slot, count = timetable.slot_after(max(slot, now)), count + 1
    if slot and slot <= now + MONTH:
        count = round(count * (MONTH / (slot - now)))
    return min(count, job.spec.repeat - job.completed_runs) if job.spec.repeat else count
