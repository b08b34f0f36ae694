from datetime import UTC, datetime

import pytest

from veille import Veille

pytestmark = pytest.mark.both_databases


def test_pages_of_reports_lose_none_of_those_that_share_a_time(home, site):
    site.serve("<p>Open</p>")
    with Veille(clock=lambda: datetime(2027, 1, 1, tzinfo=UTC)) as veille:
        one, other = (veille.jobs.create("every 1h", monitor_url=site.url()).id for _ in range(2))
        made = [veille.runs.now(job, force=True).id for job in (one, one, one, other)]
        assert veille.runs.now(one).status == "unchanged"
        first = veille.runs.reports(limit=2)
        rest = veille.runs.reports(before=first[-1].id)
        assert sorted(run.id for run in first + rest) == sorted(made)
        assert [run.id for run in veille.runs.reports(other)] == made[3:]
