"""One job with several sources: baselines, dead sources, outages and limits."""

import re
import socket

import pytest

from tests.support.briefing import Desk, article
from tests.support.feeds import feed, numbers_in, rss
from tests.support.site import Site
from tests.support.tables import table

pytestmark = pytest.mark.both_databases

PATHS = ("/a", "/b", "/c", "/d")


@pytest.fixture
def job(veille, site, hook, model):
    for path in PATHS:
        site.serve(feed(0, word=path[1:]), path)
    sources = [site.url(path) for path in PATHS]
    made = veille.jobs.create("1d", "Brief me.", sources=sources, deliver=hook.url())
    veille.runs.now(made.id)
    return made.id


def kinds(hook):
    return [post.json["kind"] for post in hook.posts]


def test_new_sources_are_quiet(veille, job, model, hook):
    assert veille.runs.list(job)[0].status == "unchanged"
    assert model.requests == []
    assert hook.posts == []


def test_a_run_counts_the_sources_that_no_run_had_seen(veille, job, site):
    site.serve(feed(0), "/e")
    veille.sources.add(job, site.url("/e"))
    veille.findings.collect(job)
    for _ in range(2):
        veille.runs.now(job)
    assert [each.first_snapshots for each in veille.runs.list(job)] == [0, 1, len(PATHS)]


def test_what_several_sources_found_is_one_report(veille, job, site, model, hook):
    site.serve(feed(1, 0, word="a"), "/a")
    site.serve(feed(2, 0, word="c"), "/c")
    veille.runs.now(job)
    assert [numbers_in(prompt) for prompt in model.prompts] == [[1, 2]]
    assert kinds(hook) == ["report"]


def test_a_feed_without_a_name_is_headed_by_its_own_title_and_its_host(veille, site):
    sources = [site.url("/a"), {"url": site.url("/b"), "name": "Mine"}]
    job = veille.jobs.create("1d", sources=sources).id
    for number in (0, 1):
        for path in ("/a", "/b"):
            site.serve(feed(number, word=path[1:]), path)
        report = veille.runs.now(job).report
    assert sorted(re.findall("^## (.*)", report, re.MULTILINE)) == ["Mine", f"News (127.0.0.1:{site.port})"]


def test_an_entry_that_another_source_brought_is_not_told_again(veille, job, site):
    site.serve(feed(7), "/a")
    veille.runs.now(job)
    site.serve(feed(7), "/b")
    assert veille.runs.now(job).status == "unchanged"


def test_a_dead_source_wakes_no_model_and_alerts_once(veille, job, site, model, hook):
    site.serve("Oops", "/b", status=500)
    runs = [veille.runs.now(job) for _ in range(2)]
    assert model.requests == []
    assert "could not be checked" in runs[1].warnings[0]
    assert kinds(hook) == ["alert"]
    assert [each.kind for each in veille.incidents.list()] == ["source"]


def test_model_and_reader_hear_of_a_dead_source_beside_the_news(veille, job, site, model):
    site.serve("Oops", "/b", status=500)
    site.serve(feed(1, 0, word="a"), "/a")
    run = veille.runs.now(job)
    assert numbers_in(model.prompts[0]) == [1]
    assert site.url("/b") in model.prompts[0]
    assert site.url("/b") in run.report


def test_an_outage_is_one_alert_and_one_recovery(veille, job, site, hook):
    for path in PATHS:
        site.serve("Oops", path, status=503)
    assert veille.runs.now(job).status == "failed"
    assert len(veille.incidents.list()) == len(PATHS)
    for back in (PATHS[:1], PATHS[1:]):
        for path in back:
            site.serve(feed(0, word=path[1:]), path)
        veille.runs.now(job)
    assert kinds(hook) == ["alert", "recovery"]
    assert veille.incidents.list() == []


def test_removing_a_dead_source_ends_its_incident(veille, job, site):
    site.serve("Oops", "/b", status=500)
    veille.runs.now(job)
    veille.jobs.edit(job, sources=[site.url("/a"), site.url("/c")])
    veille.runs.now(job)
    assert veille.incidents.list() == []


def test_a_source_that_never_answers_leaves_time_to_tell_the_rest(veille, site):
    site.serve(feed(0))
    job = veille.jobs.create("1d", monitor_url=site.url(), timeout="4s")
    veille.runs.now(job.id)
    site.serve(feed(1, 0))
    with socket.create_server(("127.0.0.1", 0)) as mute:
        veille.jobs.edit(job.id, sources=[site.url(), f"http://127.0.0.1:{mute.getsockname()[1]}/"])
        assert numbers_in(veille.runs.now(job.id).report) == [1]


def test_a_source_that_lacks_a_variable_blocks_no_other(veille, site):
    site.serve(feed(0))
    job = veille.jobs.create(
        "1d", sources=[{"url": site.url("/x"), "headers": "X-Key: $UNSET_KEY"}, site.url()]
    )
    assert veille.runs.now(job.id).status == "unchanged"
    assert "UNSET_KEY" in veille.incidents.list()[0].error


def test_a_jobs_headers_do_not_reach_another_origin(veille, site):
    with Site() as other:
        job = veille.jobs.create("1d", sources=[site.url(), other.url()], headers="X-Key: hush")
        veille.runs.now(job.id)
        assert site.requests[0].headers["X-Key"] == "hush"
        assert "X-Key" not in other.requests[0].headers


WARNING = {"title": "Flood warning", "link": "https://weather.example/warnings"}
NORTH = {"guid": "n1", "pubDate": "Mon, 07 Jan 2019 08:00:00 GMT", "description": "The Tay is rising."}
SOUTH = {"guid": "s1", "pubDate": "Mon, 07 Jan 2019 09:00:00 GMT", "description": "The Exe is rising."}


@table(
    ("second", "told"),
    {
        "another id, date and text": (SOUTH, 2),
        "another id and text": (SOUTH | {"pubDate": NORTH["pubDate"]}, 2),
        "a text that is part of the other": (SOUTH | {"description": "The Tay"}, 2),
        "the same text": (SOUTH | {"description": NORTH["description"], "category": "Weather"}, 1),
        "no text": (SOUTH | {"description": ""}, 1),
        "the same id and date": (NORTH | {"description": "The Tay rises."}, 1),
    },
)
def test_an_entry_with_the_link_and_title_of_another_feeds_is_told_if_it_adds_something(
    veille, site, hook, second, told
):
    job = veille.jobs.create("1h", sources=[site.url(), hook.url()]).id
    for server, entries in ((site, []), (hook, []), (site, [WARNING | NORTH]), (hook, [WARNING | second])):
        server.serve(rss(*entries))
        veille.findings.collect(job)
    assert len(veille.findings.list(job)) == told


DATE, LATER = "Mon, 01 Jan 2024 09:00:00 GMT", "Mon, 01 Jan 2024 15:00:00 GMT"


def gale(guid, ending="", date=DATE):
    return article("gale", "Gale warning") | {
        "guid": guid,
        "link": f"https://acme.example/gale{ending}",
        "pubDate": date,
    }


@table(
    ("feeds", "count"),
    {
        "two feeds mark its link": ([[gale("a", "#ref=rss-top")], [gale("b", "#ref=rss-world")]], 1),
        "two feeds track its link": ([[gale("a", "?utm_source=top")], [gale("b", "?utm_source=world")]], 1),
        "one feed lists it under two ids": ([[gale("a"), gale("b")]], 1),
        "one feed issues it again": ([[gale("a"), gale("b", date=LATER)]], 2),
        "two places in one page": ([[gale("a", "#north")], [gale("b", "#south")]], 2),
    },
)
def test_how_often_one_entry_is_found(veille, site, feeds, count):
    assert Desk(veille, site, prompt=None).run(*feeds).report.count("Gale warning") == count
