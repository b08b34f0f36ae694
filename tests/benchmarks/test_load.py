import pytest

from benchmarks.load import Load, measure

pytestmark = pytest.mark.slow


def test_the_load_benchmark_drives_a_real_daemon(home):
    result = measure(Load(stored=30, active=20, period=2, rounds=1), idle_seconds=1)
    assert result.slots == 20
    assert result.check_ms > 0


def test_the_load_benchmark_counts_the_checks_between_runs(home):
    result = measure(Load(stored=2, active=2, period=60, rounds=1, together=True, checked=3), idle_seconds=1)
    assert result.slots == 6
    assert result.missed == 0
