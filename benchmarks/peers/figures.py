"""The arithmetic: samples become ratios, and ratios become verdicts. Less is better in every figure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median


class NotMeasuredError(Exception):
    """A side could not be installed or driven, or did not do the work that it was given."""


@dataclass(frozen=True)
class Target:
    words: str
    times: float  # how many times less than the peer
    tie_meets: bool = True
    ceiling: float = math.inf  # what veille's own figure must stay under


@dataclass(frozen=True)
class Ratio:
    """The peer's figure over veille's, taken repeat by repeat, so that both met the same load."""

    median: float
    low: float
    high: float


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> Ratio:
    pairs = [peer / own for own, peer in zip(ours, theirs, strict=True)]
    return Ratio(median(pairs), min(pairs), max(pairs))


def is_met(target: Target, ours: Sequence[float], theirs: Sequence[float]) -> bool:
    times = ratio(ours, theirs).median
    enough = times >= target.times if target.tie_meets else times > target.times
    return enough and median(ours) < target.ceiling


def percentile(values: Sequence[float], percent: int) -> float:
    """By nearest rank, so it is always a value that was seen."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise NotMeasuredError(f"{what}: expected {wanted!r}, found {found!r:.200}")
