"""What a job is likely to cost in the next 30 days."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache, partial
from math import ceil
from statistics import fmean

from veille.cost.volume import DAY, Volume, daily_volume
from veille.jobs.durations import parse_duration
from veille.jobs.slots import Timetable
from veille.jobs.spec import JobSpec
from veille.records import SUCCESSES, Job
from veille.report.listing import BATCH_CHARS
from veille.settings import Settings
from veille.store import runs
from veille.store.database import Database
from veille.think.providers import PROVIDERS, model_label
from veille.util.text import counted

MONTH = timedelta(days=30)
RUNS_AVERAGED = 100
RUNS_TRUSTED = 3  # of a job with sources, whose first runs may have little to read
MAX_SLOTS_COUNTED = 1_500  # beyond these, the rest of the month is taken to go at the same rate
# What is assumed of a job that has not called its model yet, for each call. It uses no tools.
BRIEFING_TOKENS = 1_000
SOURCE_TOKENS = 2_000  # the least that sources or a script add to a run
REPLY_TOKENS = 500
CHARS_PER_TOKEN = 4
# Of findings that do not fit in one request, the model reads a line each, and then those that it chose.
LINE_CHARS = 170
CHOSEN_SHARE = 0.2
# The question of what is urgent: its instructions, each headline, and its answer.
QUESTION_TOKENS, HEADLINE_TOKENS, ANSWER_TOKENS = 150, 25, 10


@dataclass(frozen=True, kw_only=True)
class Forecast:
    cost_usd: float  # if every run calls the model
    runs: int
    is_measured: bool  # whether the cost of a run comes from the job's own runs, and not from list prices
    needs_change: bool  # whether only a change in a source wakes the model
    unknown_sources: int = 0  # not checked yet, and each taken for a busy feed
    urgent_questions: int = 0  # their cost is part of `cost_usd`, and comes from list prices

    def __str__(self) -> str:
        amount = "under $0.01" if self.cost_usd < 0.01 else f"about ${self.cost_usd:,.2f}"
        runs = counted(self.runs, "run") + (", if each finds a change" if self.needs_change else "")
        basis = "its past runs" if self.is_measured else "list prices, without tools"
        if self.unknown_sources > 1 and not self.is_measured:
            basis += f", taking {self.unknown_sources:,} sources for busy feeds until they are checked"
        asked = self.urgent_questions and f"up to {counted(self.urgent_questions, 'urgent question')}"
        what = f"{runs}, and {asked}" if self.runs and asked else asked or runs
        return f"{amount} a month for {what} (from {basis})"


def month_ahead(
    db: Database, job: Job, settings: Settings, now: datetime, memory_chars: int
) -> Forecast | None:
    """For a job that calls a model. None if it has no call ahead, or the price is not known."""
    if job.unreadable or not (model := model_label(job.spec, settings)):
        return None
    count, period = _runs_ahead(job, now)
    volume = cache(partial(daily_volume, db, job, now))
    questions, asking = _urgent_questions(job, settings, volume, count, memory_chars)
    count *= job.spec.uses_model
    paid = [
        run.cost_usd
        for run in runs.latest(db, job.id, RUNS_AVERAGED)
        if run.cost_usd and run.status in SUCCESSES and run.model == model and not run.urgent
    ]
    measured, listed, guessed = fmean(paid) if paid else 0.0, 0.0, 0
    if len(paid) < (RUNS_TRUSTED if job.spec.sources else 1) and (price := _price_list(model)):
        listed, guessed = price(*_tokens(job.spec, volume(), period / DAY)), volume().unknown_sources
    if not ((measured or listed) if count else asking):
        return None
    return Forecast(
        cost_usd=max(measured, listed) * count + asking,
        runs=count,
        is_measured=bool(count) and measured >= listed,
        needs_change=bool(job.spec.sources),
        unknown_sources=guessed,
        urgent_questions=questions,
    )


def _urgent_questions(
    job: Job, settings: Settings, volume: Callable[[], Volume], slots: int, memory_chars: int
) -> tuple[int, float]:
    """The most that are asked in a month, and their cost. Each run is taken to find something."""
    spec = job.spec
    if not (spec.urgent and spec.sources and spec.check_period and job.state == "scheduled"):
        return 0, 0.0
    chooser = settings.get("chooser_model")
    model = model_label(replace(spec, model=chooser, provider=None) if chooser else spec, settings)
    if not (model and (price := _price_list(model))):
        return 0, 0.0
    headlines = max(volume().findings * (MONTH / DAY), slots or MONTH / DAY)
    count = ceil(min(headlines, MONTH / max(parse_duration(spec.urgent_every), spec.check_period)))
    each = QUESTION_TOKENS + (len(spec.urgent) + len(spec.prompt or "") + memory_chars) / CHARS_PER_TOKEN
    return count, price(count * each + headlines * HEADLINE_TOKENS, count * ANSWER_TOKENS)


def _tokens(spec: JobSpec, daily: Volume, days: float) -> tuple[float, float]:
    """Those that one run reads and writes, if it has the findings of so many days."""
    chars = daily.chars * days
    chooses = chars > BATCH_CHARS and not spec.read_all
    written_from = chars * CHOSEN_SHARE if chooses else chars
    lines = daily.findings * days * LINE_CHARS if chooses else 0
    batches = max(ceil(written_from / BATCH_CHARS), 1)
    calls = ceil(lines / BATCH_CHARS) + batches + (batches > 1)  # questions, batches and their merge
    read = max((lines + written_from) / CHARS_PER_TOKEN, SOURCE_TOKENS if spec.sources or spec.script else 0)
    briefing = BRIEFING_TOKENS + len(spec.prompt or "") // CHARS_PER_TOKEN
    return calls * briefing + read, calls * REPLY_TOKENS


def _price_list(model: str) -> Callable[[float, float], float] | None:
    """From the tokens in and out to dollars, at the rates of a short request."""
    provider, _, name = model.partition(":")
    if not (prices := PROVIDERS[provider].prices):
        return None
    from genai_prices import Usage, calc_price

    try:
        price = calc_price(Usage(input_tokens=1_000, output_tokens=1_000), name, provider_id=prices)
    except (LookupError, ValueError):
        return None
    return lambda read, written: (
        (read * float(price.input_price) + written * float(price.output_price)) / 1_000
    )


def _runs_ahead(job: Job, now: datetime) -> tuple[int, timedelta]:
    """How many there are in a month, and the mean time from one to the next."""
    timetable, slot, count = Timetable(job.id, job.spec, job.anchor), job.slot, 0
    first = last = max(slot or now, now)
    while slot and slot <= now + MONTH and count < MAX_SLOTS_COUNTED:
        last = max(slot, now)
        slot, count = timetable.slot_after(last), count + 1
    period = ((slot or last) - (first if slot else now)) / max(count, 1)
    if slot and slot <= now + MONTH:
        count = round(count * (MONTH / (slot - now)))
    return min(count, job.spec.repeat - job.completed_runs) if job.spec.repeat else count, period
