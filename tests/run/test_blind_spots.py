"""A source that cannot show a change is told of, whoever makes its first check."""

import pytest

from tests.support.tables import table

pytestmark = pytest.mark.both_databases

BINARY = b"PK\x03\x04\0\0\0\0"
JSON = "application/json"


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
    site.serve("<p>Fine</p>", "/other")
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
