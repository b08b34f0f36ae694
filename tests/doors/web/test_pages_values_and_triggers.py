"""On a job's page: its conditions and values, its hook, what starts it, and its likely cost."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.pages import filled, found, texts
from tests.support.shops import shop
from tests.support.tables import table
from veille.doors.web.pages import charts, formatting
from veille.jobs.source import Source
from veille.records import Run
from veille.records.values import RecordedValue

pytestmark = pytest.mark.both_databases

START = datetime(2027, 1, 1, tzinfo=UTC)
SHOP = Source(address="https://shop.example/")


@pytest.fixture
def alert(web, veille, site):
    """A price alert, set up by the form."""
    site.serve(shop(349))
    web.post(
        "/jobs/new", data=filled(web.get("/jobs/new")) | {"monitor_url": site.url(), "when": "price < 300"}
    )
    return f"/jobs/{veille.jobs.list()[0].id}"


def test_a_condition_follows_the_price(web, site, alert):
    assert texts(web.get(alert), "#conditions .status") == ["not checked yet"]
    assert texts(web.post(f"{alert}/sources/check"), "#conditions .status") == ["does not hold"]
    site.serve(shop(279))
    assert texts(web.post(f"{alert}/sources/check"), "#conditions .status") == ["holds"]


def test_an_edited_condition_is_not_judged_by_the_old_check(web, veille, alert):
    web.post(f"{alert}/sources/check")
    veille.jobs.edit(veille.jobs.list()[0].id, when=["contains sale"])
    assert texts(web.get(alert), "#conditions .status") == ["not checked yet"]


def test_a_value_has_a_chart_a_table_and_a_file(web, site, alert):
    web.post(f"{alert}/sources/check")
    site.serve(shop(279.9))
    page = web.post(f"{alert}/sources/check")
    assert texts(page, "#values h3")[0].startswith("price 279.90 EUR was 349 EUR until today")
    assert texts(page, "#values svg text") == ["limit 300 EUR", "349 EUR", "279.90 EUR"]
    assert texts(page, "#values td.right") == ["279.90 EUR", "349 EUR"]
    assert web.get(found(page, "#values a[download]")[0].attrs["href"]).text.endswith("price,279.9\n")


def test_the_charts_of_two_addresses_are_named(web, veille, site, alert):
    web.post(f"{alert}/sources/check")
    site.serve(shop(99), "/other")
    veille.jobs.edit(veille.jobs.list()[0].id, monitor_url=site.url("/other"))
    page = web.post(f"{alert}/sources/check")
    assert texts(page, "#values .whose") == [site.url("/other"), f"{site.url()}, no longer watched"]


def test_the_preview_shows_the_price_and_the_condition(web, site):
    site.serve(shop(349))
    page = web.post("/preview/monitor", data={"monitor_url": site.url(), "when": "price < 300"})
    assert "349" in texts(page, ".read-values dd")[0]
    assert texts(page, ".read-values dd")[-1] == "does not hold"


@table(
    ("values", "path"),
    {
        "one value is level": ([5], "M0 50H1000"),
        "a change is a step": ([10, -2.5], "M0 8H492.5V92H1000"),
        "no price is a gap": ([1, None, 1], "M0 50H328.3M656.7 50H1000"),
        "a text has no line": (["in stock"], None),
    },
)
def test_the_line_of_a_value(values, path):
    recorded = [
        RecordedValue(
            at=START + timedelta(days=day), source="shop", source_key=SHOP.key, name="price", value=value
        )
        for day, value in enumerate(values)
    ]
    (history,) = charts.histories(recorded, [SHOP], START + timedelta(days=len(values)))
    assert (history.line and history.line.path) == path


def test_a_hooks_secret_is_shown_only_on_request(web, veille, job):
    page = web.post(f"/jobs/{job.id}/hook")
    hook = veille.hooks.get(job.id)
    assert hook.url in page.text
    assert hook.secret not in page.text
    assert texts(web.get(found(page, "#hook a")[0].attrs["href"]), ".secret") == [hook.secret]


def test_a_hook_is_rotated_and_removed(web, veille, job):
    old = veille.hooks.create(job.id).secret
    web.post(f"/jobs/{job.id}/hook", data={"rotate": "yes"})
    assert veille.hooks.get(job.id).secret != old
    web.post(f"/jobs/{job.id}/hook", data={"remove": "yes"})
    assert veille.hooks.get(job.id) is None


def test_a_wrong_public_address_leaves_the_page_whole(web, veille, job, monkeypatch):
    veille.hooks.create(job.id)
    monkeypatch.setenv("VEILLE_PUBLIC_URL", "ftp://veille.example")
    assert "public_url" in texts(web.get(f"/jobs/{job.id}"), "#hook [role=alert]")[0]


def test_a_job_with_no_schedule_says_what_starts_it(web, veille, job):
    follower = veille.jobs.create("never", "Sum it up.", name="relay", after="prices")
    page = web.get(f"/jobs/{follower.id}")
    assert texts(page, "#next li") == ["When prices has reported", "When you press Run now"]
    assert texts(web.get("/jobs?q=relay"), ".next .quiet")[-1] == "no schedule"


def test_a_run_that_a_hook_started_says_so(web, veille):
    job = veille.jobs.create("never", name="alarms")
    secret = veille.hooks.create(job.id).secret
    veille.hooks.receive(job.id, {"Authorization": f"Bearer {secret}"}, b'{"disk": "97%"}')
    assert "97%" in texts(web.get(f"/jobs/{job.id}"), "#waiting")[0]
    veille.tick()
    assert texts(web.get(f"/jobs/{job.id}"), "#runs .badge") == ["by its hook"]


@table(
    ("facts", "words"),
    {
        "a slot": ({"scheduled_at": START}, "on schedule"),
        "nothing": ({}, "by hand"),
        "a retry of a slot": ({"scheduled_at": START, "triggered_by": "retry", "retries": 1}, "as a retry"),
        "another job": ({"triggered_by": "after"}, "by another job's report"),
        "a retry of an event": ({"triggered_by": "hook", "retries": 1}, "by its hook, as a retry"),
    },
)
def test_what_started_a_run(facts, words):
    run = Run(**{"id": "r", "job_id": "j", "started_at": START, "scheduled_at": None} | facts)
    assert formatting.started(run) == words


def test_a_job_that_calls_a_model_shows_its_likely_cost(web, veille):
    job = veille.jobs.create("1d", "Go.", model="openai:gpt-4o")
    assert "a month for" in texts(web.get(f"/jobs/{job.id}"), "#forecast")[0]
