"""A stored job that this version cannot read is blocked and named. It harms no other, and loses nothing."""

import json

import pytest
from click.testing import CliRunner

from tests.support.command import script
from tests.support.events import bearer
from tests.support.feeds import feed
from tests.support.tables import table
from veille.doors.cli import main

pytestmark = pytest.mark.both_databases

FAULTS = table(
    ("change", "named"),
    {
        "an unknown zone": ({"timezone": "Mars/Olympus"}, "--tz 'Mars/Olympus'"),
        "an unknown schedule": ({"schedule": "at full moon"}, "--schedule 'at full moon'"),
        "an unknown setting": ({"hologram": [1, {"a": 2}]}, "setting 'hologram'"),
        "an unknown choice": ({"catch_up": "twice"}, "--catch-up 'twice'"),
        "a duration in an unknown form": ({"timeout": "PT5M?"}, "--timeout"),
        "a value of another type": ({"repeat": "often"}, "--repeat 'often'"),
        "a list of another type": ({"skills": [{"name": "a"}]}, "--skill"),
        "not JSON": ('{"schedule": "ev', "damaged"),
    },
)


@pytest.fixture
def job(veille, home, hook):
    name = script(home, "s.sh", "echo hi")
    return veille.jobs.create("every 1h", script=name, no_agent=True, repeat=1, deliver=hook.url())


def stored(veille, job):
    return veille._session.db.value("SELECT spec FROM jobs WHERE id = ?", job.id)


def store(veille, job, change):
    text = change if isinstance(change, str) else json.dumps(json.loads(stored(veille, job)) | change)
    with veille._session.db.transaction():
        veille._session.db.execute("UPDATE jobs SET spec = ? WHERE id = ?", text, job.id)
    return text


@FAULTS
def test_it_is_blocked_and_named_and_the_others_run(veille, clock, job, change, named):
    other = veille.jobs.create("every 1h", script="s.sh", no_agent=True)
    store(veille, job, change)
    clock.skip(minutes=61)

    ended = {run.job_id: run for run in veille.tick()}

    assert ended[other.id].status == "reported"
    assert ended[job.id].status == "blocked"
    assert named in ended[job.id].error


@FAULTS
def test_it_can_be_shown_paused_and_resumed_and_keeps_its_settings(veille, job, change, named):
    text = store(veille, job, change)

    for command in (["list"], ["list", "--json"], ["pause", job.id], ["resume", job.id], ["status"]):
        assert CliRunner().invoke(main, command).exit_code == 0, command

    assert named in CliRunner().invoke(main, ["list"]).output
    assert named in CliRunner().invoke(main, ["show", job.id]).output
    assert stored(veille, job) == text or json.loads(stored(veille, job)) == json.loads(text)


def test_doctor_names_it_beside_a_job_that_looks_the_same(veille, job, hook):
    twin = veille.jobs.create("every 1h", script="s.sh", no_agent=True, repeat=1, deliver=hook.url())
    store(veille, twin, {"hologram": True})
    assert [each.job_id for each in veille.doctor() if "hologram" in each.problem] == [twin.id]


def test_an_edit_of_another_setting_keeps_it(veille, job):
    store(veille, job, {"timezone": "Mars/Olympus", "hologram": True})
    veille.jobs.edit(job.id, name="renamed")
    wanted = {"timezone": "Mars/Olympus", "hologram": True, "name": "renamed"}
    assert wanted.items() <= json.loads(stored(veille, job)).items()


def test_it_alerts_once_and_runs_the_slot_that_it_owes_when_it_is_mended(veille, clock, job, hook):
    store(veille, job, {"timezone": "Mars/Olympus"})
    for _ in range(3):
        clock.skip(minutes=61)
        veille.tick()

    veille.jobs.edit(job.id, timezone="UTC")
    clock.skip(minutes=6)

    assert [run.scheduled_at for run in veille.tick()] == [job.slot]
    assert [json.loads(each.body)["kind"] for each in hook.requests] == ["alert", "recovery", "report"]


def test_an_event_waits_without_making_it_run_over_and_over(veille, clock, job):
    secret = veille.hooks.create(job.id).secret
    readable = stored(veille, job)
    store(veille, job, {"hologram": True})
    veille.hooks.receive(job.id, bearer(secret), b"db1 is full")
    for _ in range(4):
        clock.skip(seconds=3)
        veille.tick()
    assert [run.status for run in veille.runs.list(job.id)] == ["blocked"]

    store(veille, job, readable)
    clock.skip(minutes=5)
    assert [run.triggered_by for run in veille.tick()] == ["hook"]


def test_its_checks_go_on_once_it_can_be_read_again(veille, clock, site):
    site.serve(feed(0))
    job = veille.jobs.create("30d", monitor_url=site.url(), check_every="1m")
    veille.tick()
    readable = stored(veille, job)
    store(veille, job, {"hologram": True})
    clock.skip(minutes=2)
    veille.tick()
    assert len(site.requests) == 1

    store(veille, job, readable)
    site.serve(feed(1))
    clock.skip(minutes=5)
    veille.tick()
    assert len(veille.findings.list(job.id)) == 1
