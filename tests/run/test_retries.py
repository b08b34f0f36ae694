"""--retry, through `tick` and a clock that the test moves."""

import pytest

from tests.support.command import script
from tests.support.model import calls, fails, hangs
from tests.support.tables import table
from veille import InvalidError, Veille

pytestmark = pytest.mark.both_databases

OVERLOADED = fails(529, "Overloaded")


@pytest.fixture
def create(veille, model, clock, hook):
    clock.set("2030-01-01T06:00Z")
    model.default = OVERLOADED

    def make(schedule="daily at 7am", **settings):
        return veille.jobs.create(schedule, "Brief me.", deliver=hook.url(), **settings).id

    return make


@pytest.fixture
def tick_at(veille, clock):
    def tick(*times, day=1):
        statuses = []
        for time in times:
            clock.set(f"2030-01-{day:02}T{time}Z")
            statuses += [run.status for run in veille.tick()]
        return statuses

    return tick


def next_run(veille, job):
    return f"{veille.jobs.get(job).next_run_at:%d %H:%M}"


def kinds(hook):
    return [post.json["kind"] for post in hook.posts]


def test_a_daily_job_is_tried_after_each_wait_and_then_left_for_its_next_slot(veille, create, tick_at):
    job, planned = create(), []
    for time in ("07:00", "07:05:20", "07:20:40", "07:51"):
        assert tick_at(time) == ["failed"]
        planned.append(next_run(veille, job))

    assert planned == ["01 07:05", "01 07:20", "01 07:50", "02 07:00"]


def test_a_try_waits_for_its_time(create, tick_at):
    create()
    assert tick_at("07:00", "07:04") == ["failed"]


def test_an_episode_has_one_alert_and_one_recovery(create, tick_at, model, hook):
    create()
    model.script(OVERLOADED, fails(429, "Slow down"), fails(502, "Bad gateway"), "The news.")

    assert tick_at("07:00", "07:06", "07:22", "07:53") == ["failed", "failed", "failed", "reported"]
    assert sorted(kinds(hook)) == ["alert", "recovery", "report"]
    assert "The next try is at 2030-01-01 07:05" in hook.posts[0].json["text"]


def test_an_outage_that_moves_from_the_source_to_the_model_is_one_alert(create, tick_at, site, hook):
    site.serve("down", status=503)
    create(monitor_url=site.url())
    tick_at("07:00")
    site.serve("<p>Open on Monday</p>")

    assert tick_at("07:06") == ["failed"]
    assert kinds(hook) == ["alert"]


def test_a_job_whose_sources_are_all_down_is_tried_again(veille, create, tick_at, site):
    site.serve("down", "/a", status=503)
    site.serve("down", "/b", status=503)
    job = create(sources=[site.url("/a"), site.url("/b")])
    tick_at("07:00")
    assert next_run(veille, job) == "01 07:05"


def test_all_tries_are_one_slot(veille, create, tick_at):
    job = create(repeat=2, catch_up="skip")

    assert tick_at("07:00", "07:15", "07:40", "08:30") == ["failed"] * 4
    assert {f"{run.scheduled_at:%H:%M}" for run in veille.runs.list(job)} == {"07:00"}
    assert [run.triggered_by for run in veille.runs.list(job)] == ["retry", "retry", "retry", None]
    assert veille.jobs.get(job).completed_runs == 1
    assert veille.jobs.get(job).failures == 1


@table(("last_answer", "status"), {"it works": ("Call Ada.", "reported"), "it fails": (OVERLOADED, "failed")})
def test_a_reminder_is_completed_only_by_its_last_try(veille, create, tick_at, model, last_answer, status):
    job = create("2030-01-01T07:00", retry="10m")
    model.script(OVERLOADED, last_answer)
    tick_at("07:00")
    assert veille.jobs.get(job).state == "scheduled"

    assert tick_at("07:11") == [status]
    assert veille.jobs.get(job).state == "completed"


@table(
    ("settings", "answers", "expected"),
    {
        "retry is off": ({"retry": "off"}, [], "02 07:00"),
        "the failure will not pass": ({}, [fails(401, "Bad key")], "02 07:00"),
        "the shell was used": ({"tools": "shell"}, [calls("shell", command="true")], "02 07:00"),
        "the shell was only offered": ({"tools": "shell"}, [], "01 07:05"),
        "a note is only a draft": ({}, [calls("notepad_set", key="a", value="b")], "01 07:05"),
        "the next slot comes first": ({"schedule": "daily at 7:00 and 7:04"}, [], "01 07:04"),
        "the active hours are over": ({"active_hours": "07:00-07:03"}, [], "02 07:00"),
        "Retry-After is longer": ({}, [fails(429, "Later", {"Retry-After": "1200"})], "01 07:20"),
        "the provider never answers": ({"timeout": "1s"}, [hangs()], "01 07:05"),
    },
)
def test_what_follows_a_failure(veille, create, tick_at, model, settings, answers, expected):
    job = create(**settings)
    model.script(*answers)

    assert tick_at("07:00") == ["failed"]
    assert next_run(veille, job) == expected


def test_a_failing_script_is_not_run_again(veille, create, tick_at, home):
    job = create(script=script(home, "fail.sh", "exit 3"))
    tick_at("07:00")
    assert next_run(veille, job) == "02 07:00"


def test_a_run_by_hand_is_not_tried_again(veille, create):
    job = create()
    veille.runs.now(job)
    assert next_run(veille, job) == "01 07:00"


def test_a_run_by_hand_that_works_ends_the_episode(veille, create, tick_at, model):
    job = create("2030-01-01T07:00")
    tick_at("07:00")
    model.script("Call Ada.")
    veille.runs.now(job)

    assert tick_at("07:06") == []
    assert veille.jobs.get(job).state == "completed"


def test_a_pause_cancels_the_tries(veille, create, tick_at):
    job = create()
    tick_at("07:00")
    veille.jobs.pause(job)
    veille.jobs.resume(job)
    assert next_run(veille, job) == "02 07:00"


def test_turning_retry_off_cancels_the_tries(veille, create, tick_at):
    job = create()
    tick_at("07:00")
    veille.jobs.edit(job, retry="off")
    assert next_run(veille, job) == "02 07:00"


def test_another_process_makes_the_try(create, tick_at, clock, model):
    create()
    tick_at("07:00")
    model.script("The news.")
    clock.skip(minutes=6)
    with Veille(clock=clock) as restarted:
        assert [run.report for run in restarted.tick()] == ["The news."]


def test_a_try_that_downtime_has_overtaken_gives_way_to_the_next_slot(veille, create, tick_at, model):
    job = create()
    tick_at("07:00")
    model.script("The news.")

    assert tick_at("07:00", day=2) == ["reported"]
    assert next_run(veille, job) == "03 07:00"


@table(
    ("typed", "stored"),
    {
        "spaces and case": (" 60S, 2m ", "1m,2m"),
        "a list, with a repeat": (["5m", "5m"], "5m,5m"),
        "off as YAML reads it": (False, "off"),
    },
)
def test_retry_is_stored_in_one_form(veille, create, typed, stored):
    assert veille.jobs.get(create(retry=typed)).spec.retry == stored


@table(
    ("typed", "cause"),
    {
        "a count": ("3", "has no unit"),
        "a word": ("soon", "like 5m,15m,30m"),
        "too many": ("1m," * 21, "limit is 20"),
    },
)
def test_a_bad_retry_is_refused(create, typed, cause):
    with pytest.raises(InvalidError, match=cause):
        create(retry=typed)
