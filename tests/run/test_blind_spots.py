"""A source that cannot show a change is told of, whoever makes its first check."""

import pytest

from tests.support.tables import table

pytestmark = pytest.mark.both_databases

BINARY = b"PK\x03\x04\0\0\0\0"
JSON = "application/json"
FULL_PAGE = "<html>" + "".join(f"<p>Tea number {n} is in stock.</p>" for n in range(20))


@table(
    ("body", "content_type", "options", "words"),
    {
        "a binary file": (BINARY, "application/octet-stream", {}, "only its digest"),
        "an empty selection": ('{"jobs": []}', JSON, {"select": "jobs[?remote]"}, "finds nothing"),
        "everything is ignored": ("Open today", "text/plain", {"ignore": ".*"}, "leave nothing"),
    },
)
@pytest.mark.parametrize("others", [[], ["/other"]], ids=["one source", "many sources"])
def test_what_collect_noticed_is_told_once(veille, site, hook, body, content_type, options, words, others):
    site.serve(body, content_type=content_type)
    site.serve(FULL_PAGE, "/other")
    sources = [{"url": site.url(), **options}, *map(site.url, others)]
    job = veille.jobs.create("1d", sources=sources, deliver=hook.url()).id
    veille.findings.collect(job)
    first, second = veille.runs.now(job), veille.runs.now(job)
    assert [words in warning for warning in first.warnings] == [True]
    assert [words in post.json["text"] for post in hook.posts] == [True]
    assert second.warnings == ()


def test_among_many_sources_the_blind_one_is_named_and_no_model_is_paid(veille, site, model):
    site.serve(BINARY, "/a", content_type="application/octet-stream")
    site.serve("<p>Fine</p>", "/b")
    sources = [{"url": site.url("/a"), "name": "Prices"}, site.url("/b")]
    run = veille.runs.now(veille.jobs.create("1d", "Brief me.", sources=sources).id)
    assert "Prices: veille cannot read this file" in run.report
    assert model.requests == []


def test_a_warning_outlasts_a_failed_run_and_a_silent_model(veille, site, model):
    site.serve(BINARY, content_type="application/octet-stream")
    job = veille.jobs.create("1d", "Brief me.", monitor_url=site.url()).id
    veille.findings.collect(job)
    site.serve("Oops", status=404)
    assert veille.runs.now(job).status == "failed"
    site.serve(BINARY + b"\0", content_type="application/octet-stream")
    model.script("[SILENT]")
    assert "only its digest" in veille.runs.now(job).report


def test_a_warning_that_no_longer_holds_is_dropped(veille, site):
    site.serve('{"jobs": []}', content_type=JSON)
    job = veille.jobs.create("1d", monitor_url=site.url(), select="jobs[?remote]").id
    veille.findings.collect(job)
    site.serve('{"jobs": [{"title": "Baker", "remote": true}]}', content_type=JSON)
    assert veille.runs.now(job).warnings == ()


def test_a_source_that_an_edit_blinds_is_in_the_next_runs_warnings(veille, site):
    site.serve("Open today", content_type="text/plain")
    job = veille.jobs.create("1d", monitor_url=site.url()).id
    veille.runs.now(job)
    veille.jobs.edit(job, ignore=".*")
    veille.findings.collect(job)
    assert "leave nothing" in veille.runs.now(job).warnings[0]


CHANNEL = "<html><body><a href=/><svg></svg></a><div id=videos></div><script>var videos = [{}]</script>"
VIDEOS = "<html><body><h1>Our videos</h1><p>How to brew tea</p>"


def sent(hook, kind):
    return [post.json["text"] for post in hook.posts if post.json["kind"] == kind]


@table(
    ("good", "blind", "options", "words"),
    {
        "it reads as one picture": (VIDEOS, CHANNEL, {}, "pictures and no text"),
        "it becomes a binary file": ("Open today", BINARY, {}, "only its digest"),
        "all that is left is ignored": ("Open today\nAd", "Ad", {"ignore": "Ad"}, "leave nothing"),
    },
)
@pytest.mark.parametrize("others", [[], ["/other"]], ids=["one source", "many sources"])
def test_a_source_that_goes_blind_alerts_once_and_recovers(
    veille, site, hook, good, blind, options, words, others
):
    site.serve(good)
    site.serve(VIDEOS, "/other")
    sources = [{"url": site.url(), **options}, *map(site.url, others)]
    job = veille.jobs.create("1d", sources=sources, deliver=hook.url()).id
    veille.runs.now(job)
    for body in (blind, blind, blind * 2 if blind == BINARY else f"{blind}\n"):
        site.serve(body)
        assert veille.runs.now(job).error is None
        assert [words in text for text in sent(hook, "alert")] == [True]
        assert words in veille.sources.list(job)[0].error
    assert sent(hook, "recovery") == []
    site.serve(good)
    veille.runs.now(job)
    veille.runs.now(job)
    assert ["can see changes" in text for text in sent(hook, "recovery")] == [True]
    assert (veille.sources.list(job)[0].error, veille.incidents.list()) == (None, [])


def test_a_page_that_is_one_picture_from_the_start_alerts(veille, site, hook):
    site.serve(CHANNEL)
    job = veille.jobs.create("1d", monitor_url=site.url(), deliver=hook.url()).id
    assert "--render" in veille.monitors.check(job).warnings[0]
    veille.findings.collect(job)
    assert ["--render" in text for text in sent(hook, "alert")] == [True]


def test_an_acknowledged_blind_source_still_alerts_when_it_fails(veille, site, hook):
    site.serve(CHANNEL)
    job = veille.jobs.create("1d", monitor_url=site.url(), deliver=hook.url()).id
    veille.runs.now(job)
    veille.incidents.ack(veille.incidents.list()[0].id)
    site.serve("Gone", status=404)
    veille.runs.now(job)
    assert "404" in sent(hook, "alert")[-1]


def test_a_list_that_becomes_empty_is_no_fault(veille, site, hook):
    site.serve('{"jobs": [{"title": "Baker"}]}', content_type=JSON)
    job = veille.jobs.create("1d", monitor_url=site.url(), select="jobs[]", deliver=hook.url()).id
    veille.runs.now(job)
    site.serve('{"jobs": []}', content_type=JSON)
    assert "Removed" in veille.runs.now(job).report
    assert sent(hook, "alert") == []


@pytest.mark.parametrize("body", ["<html><h1>Accès refusé</h1>", "アクセスが拒否されました"])
@pytest.mark.parametrize("others", [[], ["/other"]], ids=["one source", "many sources"])
def test_a_first_check_that_finds_next_to_nothing_warns_and_does_no_more(veille, site, hook, body, others):
    site.serve(body)
    site.serve(FULL_PAGE, "/other")
    job = veille.jobs.create("1d", sources=[site.url(), *map(site.url, others)], deliver=hook.url()).id
    assert "next to nothing" in veille.monitors.check(job).warnings[0]
    first, second = veille.runs.now(job), veille.runs.now(job)
    assert ["next to nothing" in warning for warning in first.warnings] == [True]
    assert first.status == ("unchanged" if others else "reported")
    assert not any("next to nothing" in post.json["text"] for post in hook.posts)
    assert second.warnings == ()
