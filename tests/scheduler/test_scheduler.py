"""Slots, through `tick` and a clock that the test moves."""

from datetime import timedelta

import pytest

from tests.support.command import script
from tests.support.tables import table
from veille import InvalidError

pytestmark = [pytest.mark.both_databases, pytest.mark.slow]


@pytest.fixture
def create(veille, home, clock):
    clock.set("2030-01-01T12:00Z")
    name = script(home, "say.sh", "echo hello")
    return lambda schedule, **settings: veille.jobs.create(schedule, script=name, no_agent=True, **settings)


def ticked(veille):
    return [(run.status, f"{run.scheduled_at:%d %H:%M}") for run in veille.tick()]


def next_run(veille, job):
    return f"{veille.jobs.get(job.id).next_run_at:%d %H:%M}"


def test_a_slot_runs_once_and_reading_does_not_use_it_up(veille, create, clock):
    job = create("daily at 7am")
    assert ticked(veille) == []
    clock.set("2030-01-02T07:00:30Z")
    veille.jobs.list(), veille.jobs.get(job.id), veille.status()

    assert ticked(veille) == [("reported", "02 07:00")]
    assert ticked(veille) == []


def test_three_missed_slots_give_one_run_that_is_told_how_late_it_is(veille, model, clock):
    clock.set("2030-01-01T12:00Z")
    job = veille.jobs.create("daily at 7am", "Brief me.")
    clock.set("2030-01-04T10:00Z")

    assert ticked(veille) == [("reported", "02 07:00")]
    assert "Friday 2030-01-04 10:00 (UTC). This run is 2d3h late" in model.prompts[0]
    assert next_run(veille, job) == "05 07:00"


@table(
    ("rule", "expected"),
    {
        "skip runs nothing late": ("skip", [("missed", "02 07:00")]),
        "later than the limit is missed": ("2h", [("missed", "02 07:00")]),
        "within the limit the last slot runs": ("4h", [("missed", "02 07:00"), ("reported", "04 07:00")]),
    },
)
def test_catch_up_rules(veille, create, clock, rule, expected):
    job = create("daily at 7am", catch_up=rule)
    clock.set("2030-01-04T10:00Z")

    assert ticked(veille) == expected
    assert next_run(veille, job) == "05 07:00"


def test_skip_forgives_the_minute_that_system_cron_takes(veille, create, clock):
    create("daily at 7am", catch_up="skip")
    clock.set("2030-01-02T07:01Z")
    assert ticked(veille) == [("reported", "02 07:00")]


def test_intervals_do_not_drift(veille, create, clock):
    job = create("every 1h")
    clock.skip(minutes=77)
    veille.tick()
    assert veille.jobs.get(job.id).next_run_at == job.next_run_at + timedelta(hours=1)


def test_repeat_counts_scheduled_runs_only_and_can_be_raised(veille, create, clock):
    job = create("every 1h", repeat=2)
    veille.runs.now(job.id)
    counts = []
    for _ in range(3):
        clock.skip(hours=1)
        counts.append(len(veille.tick()))

    assert counts == [1, 1, 0]
    assert veille.jobs.get(job.id).state == "completed"
    assert veille.jobs.list() == []
    assert veille.jobs.edit(job.id, repeat=3).state == "scheduled"


def test_a_one_off_completes_and_can_be_armed_again(veille, create, clock):
    job = create("in 30m")
    clock.skip(hours=1)
    veille.tick()
    assert veille.jobs.edit(job.id, name="renamed").state == "completed"
    with pytest.raises(InvalidError, match="--run-now"):
        veille.jobs.resume(job.id)

    veille.jobs.resume(job.id, run_now=True)
    assert len(veille.tick()) == 1


def test_active_hours_skip_slots_and_hold_back_a_catch_up(veille, create, clock):
    job = create("0 * * * *", active_hours="08:00-14:00")
    assert [f"{time:%d %H}" for time in veille.jobs.upcoming(job)] == ["01 13", "02 08", "02 09"]

    clock.set("2030-01-01T23:00Z")
    assert ticked(veille) == []
    assert next_run(veille, job) == "02 08:00"
    clock.set("2030-01-02T08:00Z")
    assert ticked(veille) == [("reported", "01 13:00")]
    assert next_run(veille, job) == "02 09:00"


def test_jitter_spreads_starts_and_never_costs_a_slot(veille, create, clock):
    job = create("*/10 * * * *", jitter="1h")
    starts = veille.jobs.upcoming(job, 8)
    slots = []
    for start in starts:
        clock.set(start.isoformat())
        slots += [run.scheduled_at for run in veille.tick()]

    assert slots == [job.slot + timedelta(minutes=10 * n) for n in range(8)]
    assert len({start - slot for start, slot in zip(starts, slots, strict=True)}) > 4


def test_a_pause_is_not_caught_up_and_an_edit_keeps_an_overdue_slot(veille, create, clock):
    paused, edited = create("daily at 7am", paused=True), create("daily at 7am")
    clock.set("2030-01-04T10:00Z")
    veille.jobs.resume(paused.id)
    veille.jobs.edit(edited.id, name="new", schedule="daily at 7am", timeout="1m")

    assert [run.job_id for run in veille.tick()] == [edited.id]


def test_more_jobs_than_the_limit_all_run(veille, create, clock, monkeypatch):
    monkeypatch.setenv("VEILLE_MAX_RUNS", "2")
    for _ in range(5):
        create("every 1h")
    clock.skip(hours=1)

    runs = veille.tick()

    overlaps = [sum(other.started_at <= run.started_at < other.finished_at for other in runs) for run in runs]
    assert len(runs) == 5
    assert max(overlaps) == 2


@pytest.mark.parametrize("status", [429, 503])
def test_a_site_that_asks_for_a_wait_is_left_alone_until_then(veille, site, clock, status):
    clock.set("2030-01-01T12:00:10Z")
    job = veille.jobs.create("* * * * *", monitor_url=site.url())
    site.serve("Slow down.", status=status, headers={"Retry-After": "600"})
    clock.set("2030-01-01T12:01:10Z")
    assert ticked(veille) == [("failed", "01 12:01")]

    clock.skip(minutes=5)
    assert ticked(veille) == []
    assert len(site.requests) == 1
    assert next_run(veille, job) == "01 12:12"
