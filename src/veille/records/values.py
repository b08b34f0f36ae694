"""The values that a job follows, and its conditions."""

from dataclasses import dataclass, field
from datetime import datetime

from veille.records import PRIVATE


@dataclass(frozen=True, kw_only=True)
class RecordedValue:
    """What a value became at one check. It kept that until the next record of the same source and name."""

    at: datetime
    source: str
    name: str
    value: int | float | str | None  # None for the price of a product that is not on sale
    source_key: str = field(default="", metadata=PRIVATE)
    unit: str = field(default="", metadata=PRIVATE)  # that of the value as it was last read; not stored


@dataclass(frozen=True)
class ConditionStatus:
    """A condition of one source, as of that source's last check that worked."""

    source: str
    condition: str
    holds: bool | None  # None until a check has judged it


@dataclass(frozen=True)
class SeenValue:
    name: str
    value: int | float | str | None
    text: str  # for a person, with its currency or unit


@dataclass(frozen=True)
class PriceChoice:
    """A price that a page shows, and how to follow it."""

    amount: int | float | None  # None if it can be read in two ways, which --decimal settles
    currency: str  # as shown, and empty if none is
    text: str
    option: str  # what to give to --value


@dataclass(frozen=True)
class SeenCondition:
    condition: str
    holds: bool
