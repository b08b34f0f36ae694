"""What blocks a run, and what goes on all the same."""

import pytest

from tests.support.feeds import feed, numbers_in

pytestmark = pytest.mark.both_databases


def test_a_spent_budget_stops_the_model_and_not_the_checks(veille, model, site, clock):
    site.serve(feed(0))
    job = veille.jobs.create("1h", "Brief me.", monitor_url=site.url(), daily_tokens=1).id
    veille.runs.now(job)
    for number in (1, 2, 3):
        site.serve(feed(number))
        run = veille.runs.now(job)
        assert (run.status, run.stage) == ("blocked", "preflight")
    assert len(model.requests) == 1
    clock.skip(days=1)
    veille.runs.now(job)
    assert set(numbers_in(model.prompts[-1])) == {1, 2, 3}


def test_a_job_without_its_model_keeps_what_its_sources_show(veille, site, clock):
    job = veille.jobs.create("1h", "Brief me.", monitor_url=site.url()).id
    for number in (0, 1, 2):
        site.serve(feed(number))
        clock.skip(hours=1)
        assert [run.status for run in veille.tick()] == ["blocked"]
    assert [numbers_in(each.title) for each in veille.findings.list(job)] == [[1], [2]]


@pytest.fixture
def unwritable(tmp_path):
    """A file's path, and a way to make it one that not even root can write."""
    file = tmp_path / "news.md"
    return f"file:{file}", file.mkdir


def test_one_broken_target_stops_no_other(veille, site, hook, unwritable):
    target, spoil = unwritable
    site.serve(feed(0))
    job = veille.jobs.create("1h", monitor_url=site.url(), deliver=[target, hook.url()]).id
    spoil()
    run = veille.runs.now(job)
    assert run.status == "reported"
    assert "cannot be written" in run.warnings[0]
    assert [post.json["kind"] for post in hook.posts] == ["report"]
    for _ in range(5):
        veille.tick()
    assert [post.json["kind"] for post in hook.posts] == ["report", "alert"]
    assert any("cannot be written" in each.problem for each in veille.doctor())


def test_a_broken_target_for_alerts_stops_no_report(veille, site, hook, unwritable):
    target, spoil = unwritable
    site.serve(feed(0))
    job = veille.jobs.create("1h", monitor_url=site.url(), deliver=hook.url(), failure_deliver=target).id
    spoil()
    assert "cannot be written" in veille.runs.now(job).warnings[0]
    assert [post.json["kind"] for post in hook.posts] == ["report"]


def test_no_model_is_paid_for_a_report_that_could_reach_nobody(veille, model, unwritable):
    target, spoil = unwritable
    job = veille.jobs.create("1h", "Go.", deliver=target).id
    spoil()
    assert veille.runs.now(job).status == "blocked"
    assert model.requests == []
