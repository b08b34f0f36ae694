"""Take the samples of one row, each side in turn, and judge them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from benchmarks.peers.figures import NotMeasuredError, Ratio, is_met, ratio
from benchmarks.peers.rows import Match, Side
from benchmarks.peers.world import Sample, Sizes, world


@dataclass
class Series:
    """One side's samples, or why there are none."""

    name: str
    samples: list[float] = field(default_factory=list)
    not_measured: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Result:
    work: str
    unit: str
    veille: Series
    peer: Series
    target: str
    ratio: Ratio | None
    met: bool | None


def measure(sides: Sequence[Side], sizes: Sizes, repeat: int) -> dict[Side, Series]:
    found = {side: Series(side.name) for side in sides}
    samplers: dict[Side, Sample] = {}
    with ExitStack() as stack:
        for side, series in found.items():
            with _excused(series):
                samplers[side] = stack.enter_context(_prepared(side, sizes, series.notes))
        for turn in range(repeat):
            for side in reversed(samplers) if turn % 2 else samplers:  # nobody is always first
                if not found[side].not_measured:
                    with _excused(found[side]):
                        found[side].samples.append(_positive(samplers[side]()))
    return found


def compare(matches: Sequence[Match], sizes: Sizes, repeat: int) -> list[Result]:
    found = measure([side for match in matches for side in (match.ours, match.theirs)], sizes, repeat)
    return [_judged(match, found[match.ours], found[match.theirs]) for match in matches]


def _judged(match: Match, ours: Series, theirs: Series) -> Result:
    both = ours.samples and theirs.samples
    times = ratio(ours.samples, theirs.samples) if both else None
    met = is_met(match.target, ours.samples, theirs.samples) if both else None
    return Result(match.work, match.unit, ours, theirs, match.target.words, times, met)


def _positive(figure: float) -> float:
    if figure <= 0:
        raise NotMeasuredError("its work was too small to tell from the noise")
    return figure


@contextmanager
def _prepared(side: Side, sizes: Sizes, notes: list[str]) -> Iterator[Sample]:
    with world(sizes) as own, contextmanager(side.prepare)(own) as sample:
        yield sample
        notes += own.notes
        if (refused := own.folder / "refused.txt").exists():
            notes.append(f"it was kept from reaching {', '.join(sorted(set(refused.read_text().split())))}")


@contextmanager
def _excused(series: Series) -> Iterator[None]:
    try:
        yield
    except (NotMeasuredError, OSError) as error:
        series.samples.clear()
        series.not_measured = str(error)
