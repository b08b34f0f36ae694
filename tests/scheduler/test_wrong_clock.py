"""A clock that was ahead for a while puts no job to sleep."""

from datetime import timedelta

import pytest

from tests.support.command import script
from tests.support.tables import table

pytestmark = [pytest.mark.both_databases, pytest.mark.slow]


@pytest.fixture
def create(veille, home, clock):
    clock.set("2027-03-01T08:30:00+00:00")
    name = script(home, "s.sh", "echo hi")
    return lambda schedule, **settings: veille.jobs.create(schedule, script=name, no_agent=True, **settings)


@table(
    ("schedule", "settings"),
    {
        "an interval": ("every 1h", {}),
        "a cron line": ("0 * * * *", {}),
        "a slot that was missed": ("every 1h", {"catch_up": "skip"}),
        "a slot that was put off to the active hours": ("every 1h", {"active_hours": "09:00-12:00"}),
    },
)
def test_jobs_resume_after_one_tick_a_year_ahead(veille, clock, create, schedule, settings):
    create(schedule, **settings)
    clock.skip(days=365, minutes=10)
    veille.tick()
    clock.skip(days=-365)
    veille.tick()

    statuses = []
    for _ in range(2):
        clock.ahead += min(veille.jobs.list()[0].next_run_at - clock(), timedelta(hours=1))
        statuses += [run.status for run in veille.tick()]

    assert "reported" in statuses


def test_a_job_made_while_the_clock_was_ahead_runs(veille, clock, create):
    clock.skip(days=365)
    create("every 1h")
    clock.skip(days=-365)
    veille.tick()
    clock.skip(minutes=61)
    assert len(veille.tick()) == 1


def test_a_slot_that_ran_early_is_not_run_or_counted_again(veille, clock, create):
    job = create("0 9 * * *")
    clock.skip(hours=1)
    veille.tick()
    clock.skip(hours=-1)
    veille.tick()
    clock.skip(hours=1)

    assert veille.tick() == []
    assert veille.jobs.get(job.id).completed_runs == 1


def test_a_run_that_the_user_put_off_stays_put_off(veille, create):
    job = veille.jobs.resume(create("every 1h").id, at="2028-01-01T00:00")
    veille.tick()
    assert veille.jobs.get(job.id).next_run_at == job.next_run_at


def test_doctor_names_a_job_that_the_clock_put_off(veille, clock, create):
    create("every 1h")
    clock.skip(days=365)
    veille.tick()
    clock.skip(days=-365)
    assert any("the clock showed" in each.problem for each in veille.doctor())
