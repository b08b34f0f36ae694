import sys

import pytest

from benchmarks.peers.__main__ import report
from benchmarks.peers.figures import Ratio, Target, expect, is_met, percentile, ratio
from benchmarks.peers.measuring import compare, measure
from benchmarks.peers.rows import ROWS, Match, Side
from benchmarks.peers.world import Sizes
from tests.support.tables import table


def test_ratios_are_taken_repeat_by_repeat():
    assert ratio([1, 2, 10], [6, 4, 50]) == Ratio(median=5, low=2, high=6)


@table(
    ("target", "ours", "theirs", "met"),
    {
        "exactly the ratio": (Target("5 times less", 5), 2, 10, True),
        "just short of the ratio": (Target("5 times less", 5), 2, 9.9, False),
        "a tie is not ahead": (Target("ahead", 1, tie_meets=False), 2, 2, False),
        "a tie under the ceiling": (Target("no worse, under 100", 1, ceiling=100), 99, 99, True),
        "at the ceiling": (Target("no worse, under 100", 1, ceiling=100), 100, 900, False),
    },
)
def test_a_target_is_judged_at_its_edge(target, ours, theirs, met):
    assert is_met(target, [ours], [theirs]) is met


def test_the_p99_leaves_out_the_worst_hundredth():
    assert percentile(range(500, 0, -1), 99) == 495
    assert percentile([7], 99) == 7


def test_a_peer_that_skips_its_work_is_not_measured():
    def steady(world):
        yield lambda: 2.0

    def idle(world):
        yield lambda: expect("model calls", world.answers, 1)

    match = Match("A run", Side("veille", steady), Side("idler", idle), Target("half", 2))
    [result] = compare([match], Sizes(), repeat=2)
    assert result.veille.samples == [2.0, 2.0]
    assert result.ratio is None
    assert result.met is None
    assert "idler: not measured: model calls: expected 1, found 0" in report([result])


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_the_real_daemon_checks_every_page_of_the_memory_row(home):
    side = ROWS["memory"][0].ours
    series = measure([side], Sizes(held=2), repeat=1)[side]
    assert series.not_measured is None
    assert len(series.samples) == 1
