"""--stop-after, and a model that ends its own job."""

import json
from io import BytesIO

import pytest

from tests.support.command import started, wait_until
from tests.support.model import beside, calls, fails
from tests.support.tables import table

pytestmark = pytest.mark.both_databases

FINISH = calls("finish_job", reason="The parcel has arrived.")


@pytest.fixture
def tick(veille, clock):
    def next_hour():
        clock.skip(hours=1)
        return next(iter(veille.tick()), None)

    return next_hour


@pytest.fixture
def create(veille, model):
    return lambda **settings: veille.jobs.create("every 1h", "Any news?", name="job", **settings)


def state(veille):
    return veille.jobs.get("job").state


@table(("prompt",), {"a digest": (None,), "a model": ("What is new?",)})
def test_a_first_look_is_not_a_report(veille, tick, site, model, hook, prompt):
    site.serve("<p>Sold out</p>")
    veille.jobs.create(
        "every 1h", prompt, name="job", monitor_url=site.url(), stop_after=1, deliver=hook.url()
    )
    assert [tick().status, tick().status] == ["reported", "unchanged"]
    assert veille.runs.now("job", force=True).status == "reported"
    assert state(veille) == "scheduled"

    site.serve("<p>Back on the shelves</p>")
    tick()
    assert state(veille) == "completed"
    assert "This job has ended: it was to stop after 1 report." in hook.posts[-1].json["text"]
    assert tick() is None


def test_only_reports_count(veille, create, tick, model, monkeypatch):
    monkeypatch.setenv("VEILLE_JUDGE_MODEL", "off")
    create(stop_after=2, continuity=True)
    model.script("- Rain at noon.", "[SILENT]", fails(400), "- Rain at noon.", "- The bridge is closed.")
    runs = [tick() for _ in range(5)]

    assert [run.status for run in runs] == ["reported", "silent", "failed", "silent", "reported"]
    assert "ended" not in runs[0].report
    assert runs[-1].report.startswith("- The bridge is closed.\n\nThis job has ended")
    assert veille.runs.get(runs[-1].id).report == runs[-1].report


def test_reports_from_before_the_limit_do_not_count(veille, create, tick):
    create()
    tick()
    veille.jobs.edit("job", stop_after=2)
    tick()
    assert state(veille) == "scheduled"


@table(
    ("change", "expected"),
    {
        "a higher limit": ({"stop_after": 2}, "scheduled"),
        "no limit": ({"stop_after": ""}, "scheduled"),
        "a new schedule": ({"schedule": "every 2h"}, "scheduled"),
        "a new prompt": ({"prompt": "And now?"}, "completed"),
        "a new zone": ({"timezone": "Europe/Paris"}, "completed"),
    },
)
def test_which_edits_start_an_ended_job_again(veille, create, tick, change, expected):
    create(stop_after=1)
    tick()
    assert veille.jobs.edit("job", **change).state == expected


def test_a_resumed_job_counts_afresh(veille, create, tick):
    create(stop_after=2)
    tick(), tick()
    veille.jobs.resume("job")

    assert ["has ended" in tick().report for _ in range(2)] == [False, True]


def test_a_job_with_no_schedule_ends_too_and_stays_so_in_a_job_file(veille, model):
    veille.jobs.create("never", "Hi", name="job", stop_after=1)
    veille.runs.now("job")
    exported = veille.job_files.export().encode()
    veille.jobs.remove("job")
    veille.job_files.apply(BytesIO(exported))
    assert state(veille) == "completed"


@table(
    ("answers", "report"),
    {
        "after a report": ([FINISH, "It is at the door."], "It is at the door.\n\nThis job has ended"),
        "beside a report": (
            [beside("<report>It is at the door.</report>", FINISH), "Done."],
            "It is at the door.\n\nThis job",
        ),
        "a silent model": ([FINISH, "[SILENT]"], "This job has ended: The parcel has arrived."),
        "a report that the ledger drops": ([FINISH, "It is on its way."], "This job has ended"),
        "no reason": ([calls("finish_job", reason=" "), "[SILENT]"], "This job has ended: its model"),
    },
)
def test_finish_job_is_always_told(veille, create, tick, model, hook, monkeypatch, answers, report):
    monkeypatch.setenv("VEILLE_JUDGE_MODEL", "off")
    create(tools="finish", continuity=True, deliver=hook.url())
    model.script("It is on its way.", *answers)
    tick()

    assert tick().status == "reported"
    assert hook.posts[-1].json["text"].startswith(report)
    assert state(veille) == "completed"


def test_a_run_that_fails_ends_nothing(veille, create, tick, model):
    create(tools="finish")
    model.script(FINISH, fails(400))

    assert tick().status == "failed"
    assert state(veille) == "scheduled"


def test_a_model_that_was_not_granted_the_tool_cannot_end_its_job(veille, create, tick, model):
    create()
    model.script(FINISH, "Still here.")
    tick()

    assert "finish_job" not in json.dumps(model.requests[0])
    assert state(veille) == "scheduled"


def test_watch_exits_once_its_job_has_ended(veille, site, hook):
    site.serve("<p>Sold out</p>")
    with started("watch", site.url(), "--every", "1s", "--stop-after", "1", "--deliver", hook.url()) as watch:
        wait_until(lambda: hook.posts)
        site.serve("<p>Back on the shelves</p>")
        assert watch.wait(60) == 0
    assert "has ended" in hook.posts[-1].json["text"]


def test_a_crossing_ends_the_job_although_the_model_is_silent(veille, tick, site, model):
    site.serve("<p>Back on the shelves</p>")
    veille.jobs.create(
        "every 1h", "Tell me.", name="job", monitor_url=site.url(), when="contains shelves", stop_after=1
    )
    model.default = "[SILENT]"

    assert "This job has ended" in tick().report
    assert state(veille) == "completed"
