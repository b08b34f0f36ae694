"""What jobs have spent, what their monitors have saved, and the counts for a monitoring system."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from veille.util.language import phrase

# The estimates are high, so that a budget ends too soon and not too late. Prices are for a million tokens.
ASSUMED_INPUT_USD, ASSUMED_OUTPUT_USD = 30, 180
ASSUMED_BYTES_PER_TOKEN = 2
TOKENS_RULE = phrase(
    "an estimate of one token for every {count} bytes of text",
    count=ASSUMED_BYTES_PER_TOKEN,
)
COST_RULE = phrase(
    "an estimate of ${price_in} for a million tokens in and ${price_out} for a"
    " million out, where a model has no list price",
    price_in=ASSUMED_INPUT_USD,
    price_out=ASSUMED_OUTPUT_USD,
)


@dataclass(frozen=True, kw_only=True)
class Usage:
    """`cost_usd` covers the calls whose price is known, and is None if there are only others.

    The estimates stand in for what is not known. They are no part of the other figures.
    """

    day: str | None = None
    job_id: str | None = None
    job_name: str | None = None
    job_removed: bool = False
    model_calls: int = 0
    unpriced_calls: int = 0
    saved_calls: int = 0  # checks that found no change, of jobs that would have called a model
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0
    estimated_tokens: int = 0
    estimated_cost_usd: float = 0.0
    urgent_calls: int = 0  # those of `model_calls` that asked what is urgent
    urgent_cost_usd: float = 0.0  # their part of `cost_usd`


@dataclass(frozen=True, kw_only=True)
class UsageReport(Usage):
    """The total of some days, and its parts."""

    since: str
    until: str  # the last day
    by_job: tuple[Usage, ...]
    by_day: tuple[Usage, ...]


@dataclass(frozen=True, kw_only=True)
class Tallies:
    last_statuses: Mapping[str, int]  # how many jobs' last run ended in each
    incidents: Mapping[str, int]  # by state
    last_run_at: datetime | None
    usage: Usage  # all that is on record
