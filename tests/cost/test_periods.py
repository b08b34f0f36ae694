"""Usage by calendar month, and of jobs that are gone."""

import pytest

from veille import Veille
from veille.errors import InvalidError

pytestmark = pytest.mark.both_databases


def test_a_month_holds_its_first_and_last_day_and_no_other(home, clock, model):
    with Veille(clock=clock) as veille:
        job = veille.jobs.create("every 1h", "Hi")
        for day in ("2028-01-31", "2028-02-01", "2028-02-29", "2028-03-01"):
            clock.set(f"{day}T12:00:00+00:00")
            model.script(f"It is {day}")
            veille.runs.now(job.id)
        assert [each.day for each in veille.usage(month="2028-02").by_day] == ["2028-02-01", "2028-02-29"]
        with pytest.raises(InvalidError, match="not a month"):
            veille.usage(month="2028-13")


def test_a_deleted_job_keeps_its_name(veille, model):
    model.script("Hello")
    veille.runs.now(veille.jobs.create("every 1h", "Hi", name="Greeting").id)
    veille.jobs.remove("Greeting")
    (row,) = veille.usage().by_job
    assert row.job_name == "Greeting"
    assert row.job_removed
