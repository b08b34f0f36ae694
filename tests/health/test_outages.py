"""An outage is one alert and one recovery for each target, however many jobs it touches."""

from collections import Counter

import pytest

from tests.support.feeds import feed
from tests.support.model import fails
from tests.support.tables import table


def serve(site, count, status=200):
    for n in range(count):
        site.serve(feed(1), f"/{n}", status=status)


def watch(veille, site, hook, n, *paths, others=()):
    alerts = [hook.url(each) for each in paths or ["/all"]]
    return veille.jobs.create("every 1h", sources=[site.url(f"/{n}"), *others], failure_deliver=alerts).id


def hours_pass(veille, clock, count=1):
    for _ in range(count):
        clock.skip(hours=1)
        veille.tick()


def heard(hook):
    return Counter((each.path, each.json["kind"]) for each in hook.posts)


@pytest.mark.both_databases
@table("has_others", {"each has one source": False, "each has another source too": True})
def test_twenty_jobs_on_a_dead_host(veille, site, hook, clock, has_others):
    hook.serve(feed(1), "/fine")
    serve(site, 20)
    for n in range(20):
        watch(veille, site, hook, n, "/all", f"/team{n % 2}", others=[hook.url("/fine")] * has_others)
    hours_pass(veille, clock)
    targets = ("/all", "/team0", "/team1")
    for outage in (1, 2):
        serve(site, 20, 503)
        hours_pass(veille, clock, 3)
        assert len(veille.incidents.list()) == 20
        serve(site, 20)
        hours_pass(veille, clock, 2)
        assert heard(hook) == {(path, kind): outage for path in targets for kind in ("alert", "recovery")}
    assert "Other jobs" in hook.posts[0].json["text"]
    assert f"127.0.0.1:{site.port} answers again" in hook.posts[-1].json["text"]


def test_a_host_that_refuses_everything_is_one_outage(veille, site, hook, clock):
    serve(site, 12, 429)
    for n in range(12):
        watch(veille, site, hook, n)
    hours_pass(veille, clock, 5)
    serve(site, 12)
    hours_pass(veille, clock, 3)
    assert heard(hook) == {("/all", "alert"): 1, ("/all", "recovery"): 1}


def test_the_end_is_told_even_if_the_job_that_alerted_is_paused(veille, site, hook, clock):
    serve(site, 2, 503)
    jobs = [watch(veille, site, hook, n) for n in range(2)]
    hours_pass(veille, clock)
    veille.jobs.pause(hook.posts[0].json["job_id"])
    serve(site, 2)
    hours_pass(veille, clock)
    assert [each.json["kind"] for each in hook.posts] == ["alert", "recovery"]
    assert sorted(each.json["job_id"] for each in hook.posts) == sorted(jobs)


def test_a_job_that_goes_on_failing_after_the_outage_alerts_by_itself(veille, site, hook, clock):
    serve(site, 2, 503)
    jobs = [watch(veille, site, hook, n) for n in range(2)]
    hours_pass(veille, clock)
    first = jobs.index(hook.posts[0].json["job_id"])
    site.serve(feed(1), f"/{first}")
    hours_pass(veille, clock, 4)
    assert [(each.json["kind"], jobs.index(each.json["job_id"])) for each in hook.posts] == [
        ("alert", first),
        ("recovery", first),
        ("alert", 1 - first),
    ]


@table("is_removed", {"it is moved to another host": False, "it is removed": True})
def test_an_alert_stands_for_no_other_job_once_its_own_has_left(veille, site, hook, clock, is_removed):
    serve(site, 2, 503)
    hook.serve(feed(1), "/fine")
    jobs = [watch(veille, site, hook, n) for n in range(2)]
    hours_pass(veille, clock)
    jobs.remove(first := hook.posts[0].json["job_id"])
    if is_removed:
        veille.jobs.remove(first)
    else:
        veille.jobs.edit(first, monitor_url=hook.url("/fine"))
    hours_pass(veille, clock, 3)
    assert [each.json["job_id"] for each in hook.posts if each.json["kind"] == "alert"] == [first, *jobs]
    assert not any("answers again" in each.json["text"] for each in hook.posts)


def test_pages_that_are_gone_are_faults_of_their_own(veille, site, hook, clock):
    for n in range(3):
        watch(veille, site, hook, n)
    hours_pass(veille, clock, 2)
    assert heard(hook) == {("/all", "alert"): 3}


def test_one_reminder_stands_for_all(veille, site, hook, clock):
    serve(site, 3, 503)
    for n in range(3):
        watch(veille, site, hook, n)
    hours_pass(veille, clock)
    clock.skip(days=3)
    hours_pass(veille, clock, 2)
    assert ["Reminder" in each.json["text"] for each in hook.posts] == [False, True]


def test_a_model_that_is_down_is_one_outage(veille, model, hook, clock):
    for n in range(3):
        veille.jobs.create("every 1h", f"News {n}?", failure_deliver=[hook.url("/all")], retry="off")
    model.default = fails(503, "Overloaded")
    hours_pass(veille, clock, 2)
    model.default = "All is well."
    hours_pass(veille, clock)
    assert heard(hook) == {("/all", "alert"): 1, ("/all", "recovery"): 1}
