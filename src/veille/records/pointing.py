"""What a person points at to quiet a source, and what veille offers for it."""

from dataclasses import dataclass
from typing import Literal

Wish = Literal["only", "ignore"]  # "watch only this part", or "ignore lines like this"
FilterOption = Literal["select", "exclude", "ignore"]


@dataclass(frozen=True)
class PointedLine:
    """A line as a check shows it."""

    text: str
    section: str = ""
    occurrence: int = 0  # how many lines before it have the same text and section
    earlier: str = ""  # what it said before it changed


@dataclass(frozen=True)
class Filter:
    """A selector or a pattern for one source of a job."""

    source_key: str
    option: FilterOption
    value: str


@dataclass(frozen=True)
class FilterInWords:
    """A filter that a source has, and what it does to the source as it was last read."""

    filter: Filter
    description: str


@dataclass(frozen=True, kw_only=True)
class Offer:
    """A filter, and what it does to the lines that are watched now."""

    filter: Filter
    description: str
    kept: tuple[str, ...]
    left_out: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Offers:
    source: str
    line: str
    offers: tuple[Offer, ...]  # the likeliest first
