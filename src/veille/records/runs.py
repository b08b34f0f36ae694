"""A run, and what it saw, did and delivered."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from veille.records import PRIVATE, MessageState, Status, Trigger
from veille.util.language import say_plural

OnStage = Callable[[str], None]  # told each stage that a run enters


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """How far a run's report has got with one target."""

    target: str
    state: MessageState
    error: str | None = None
    message_id: str = field(default="", compare=False, metadata=PRIVATE)


@dataclass(frozen=True, kw_only=True)
class Suppressed:
    """An item that was dropped from a report, since the reader already has it."""

    text: str
    first_reported_at: datetime
    reported_as: str  # its wording then
    by: Literal["rule", "judge"] = "rule"  # whether code dropped it, or a model was asked
    first_run_id: str | None = None  # of the run that told it, which may have been pruned since
    first_job_id: str | None = None  # of the job that told it; None if it stood higher up in the same report
    first_job_name: str | None = None


@dataclass(frozen=True, kw_only=True)
class Tally:
    """What became of the findings that a run took. Those of unknown fate count only as read."""

    read: int = 0
    told: int = 0
    repeats: int = 0
    passed_over: int = 0
    # In the tally of a report: how many findings silent runs have passed over since the one before it.
    earlier: int = field(default=0, metadata=PRIVATE)
    is_worth_a_line: bool = field(default=True, metadata=PRIVATE)  # in a message: a model has had its say

    @property
    def line(self) -> str:
        """As every door says it. Empty if there is nothing to count."""
        unknown = self.read - self.told - self.repeats - self.passed_over
        shares = (
            (self.told, say_plural("{count:,} told", "{count:,} told", self.told)),
            (
                unknown,
                say_plural(
                    "{count:,} perhaps told (no source is cited)",
                    "{count:,} perhaps told (no source is cited)",
                    unknown,
                ),
            ),
            (self.repeats, say_plural("{count:,} repeat", "{count:,} repeats", self.repeats)),
            (
                self.passed_over,
                say_plural("{count:,} passed over", "{count:,} passed over", self.passed_over),
            ),
        )
        own = say_plural(
            "{count:,} finding read: {shares}.",
            "{count:,} findings read: {shares}.",
            self.read,
            shares=", ".join(words for count, words in shares if count),
        )
        earlier = say_plural(
            "Since the last report, silent runs passed over {count:,} finding.",
            "Since the last report, silent runs passed over {count:,} findings.",
            self.earlier,
        )
        return " ".join([own] * bool(self.read) + [earlier] * bool(self.earlier))


@dataclass(frozen=True, kw_only=True)
class Run:
    """One pass of one job through the pipeline. `scheduled_at` is the slot that it is for, if any."""

    id: str
    job_id: str
    status: Status = "running"
    scheduled_at: datetime | None = None
    triggered_by: Trigger | None = None
    urgent: bool = False  # it tells only what cannot wait for the schedule
    attempt: int = 1
    retries: int = field(default=0, metadata=PRIVATE)  # how many of its attempts --retry has given
    started_at: datetime
    finished_at: datetime | None = None
    report: str | None = None
    stage: str | None = None  # at which it failed: preflight, sense, think, sift or commit
    error: str | None = None  # which starts with that stage
    warnings: tuple[str, ...] = ()
    model: str | None = None
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None where the model's price is not known
    suppressed: tuple[Suppressed, ...] = ()
    tally: Tally = Tally()
    first_snapshots: int = 0  # how many of its sources no earlier run had seen
    deliveries: tuple[Delivery, ...] = ()
    # The part of its report that names what a provider refused to read. No model is shown it.
    refused: str | None = field(default=None, metadata=PRIVATE)
    # The most findings in one of its batches, if the model's answer to more was cut off.
    batch_size: int | None = field(default=None, metadata=PRIVATE)
    is_outside: bool = field(default=True, metadata=PRIVATE)  # unless a model that read none wrote its report
    owner: str = field(default="", metadata=PRIVATE)

    @property
    def cause(self) -> str:
        """Its error as a person is shown it."""
        return (self.error or "").removeprefix(f"{self.stage}: ")

    @property
    def report_for_models(self) -> str:
        return (self.report or "").replace(self.refused or "", "").strip()

    @property
    def is_by_hand(self) -> bool:
        return self.scheduled_at is None and self.triggered_by is None


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    name: str
    arguments: str  # JSON, as the model wrote it
    result: str
    failure: str | None = field(default=None, compare=False, metadata=PRIVATE)  # known only during its run


@dataclass(frozen=True, kw_only=True)
class Transcript:
    """What a run saw and did."""

    system_prompt: str | None = None
    prompt: str | None = None
    diff: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
