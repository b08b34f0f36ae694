from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.pace import Entry, replay

START = datetime(2030, 1, 1, 0, 30, tzinfo=UTC)
HOURLY = [
    Entry(outlet, f"{outlet} {n}", f"https://{outlet}.example/{n}", "", START + timedelta(hours=n))
    for outlet in ("gazette", "herald")
    for n in range(48)
]


@pytest.mark.slow
@pytest.mark.parametrize(("check_every", "found"), [("off", 20), ("auto", 48)])
def test_the_replay_counts_what_a_daily_job_finds(check_every, found):
    result = replay(HOURLY, check_every, size=10)
    assert (result.found, result.published) == (found, 48)
    assert result.requests <= 20
