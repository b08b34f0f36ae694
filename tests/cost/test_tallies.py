import pytest

from tests.support.command import script

pytestmark = [pytest.mark.both_databases, pytest.mark.slow]


def test_tallies_count_jobs_by_their_last_run_and_incidents_by_state(veille, home):
    assert veille.tallies().last_run_at is None
    for name, source in (("good", "echo hi"), ("bad", "exit 1")):
        veille.jobs.create("1h", name=name, script=script(home, f"{name}.sh", source), no_agent=True)
        veille.runs.now(name)
    tallies = veille.tallies()
    assert tallies.last_statuses == {"reported": 1, "failed": 1}
    assert tallies.incidents == {"open": 1}
    assert tallies.last_run_at == veille.jobs.get("bad").last_run_at
