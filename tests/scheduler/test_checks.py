"""Checks between runs: in `tick`, in the daemon and on workers."""

import subprocess

import pytest

from tests.support.command import started, wait_until
from tests.support.feeds import feed, numbers_in

pytestmark = pytest.mark.both_databases


@pytest.fixture
def job(veille, site, hook):
    site.serve(feed(0))
    made = veille.jobs.create("30d", monitor_url=site.url(), check_every="1m", deliver=hook.url())
    veille.tick()
    return made.id


def tick_each_minute(veille, clock, times):
    for _ in range(times):
        clock.skip(minutes=1)
        veille.tick()


def test_tick_keeps_what_rolls_through_a_feed_and_makes_no_run(veille, job, site, clock):
    for number in (1, 2, 3):
        site.serve(feed(number))
        tick_each_minute(veille, clock, 1)
    assert veille.runs.list(job) == []
    assert [numbers_in(each.title) for each in veille.findings.list(job)] == [[1], [2], [3]]


def test_no_check_is_made_before_it_is_due(veille, job, site, clock):
    clock.skip(seconds=40)
    veille.tick()
    assert len(site.requests) == 1


def test_a_paused_job_is_not_checked_until_it_is_resumed(veille, job, site, clock):
    veille.jobs.pause(job)
    tick_each_minute(veille, clock, 2)
    assert len(site.requests) == 1
    veille.jobs.resume(job)
    veille.tick()
    assert len(site.requests) == 2


def test_a_source_that_keeps_failing_is_asked_less_often(veille, job, site, clock):
    site.serve("Oops", status=500)
    tick_each_minute(veille, clock, 12)
    assert len(site.requests) == 1 + 5  # after 1, 2, 3, 5 and 9 minutes


def test_a_server_that_asks_for_a_wait_gets_it(veille, job, site, clock):
    site.serve("Slow down", status=429, headers={"Retry-After": "600"})
    tick_each_minute(veille, clock, 5)
    assert len(site.requests) == 2


def test_checks_and_runs_share_one_alert_for_a_dead_source(veille, job, site, hook, clock):
    site.serve("Oops", status=500)
    tick_each_minute(veille, clock, 2)
    assert veille.runs.now(job).status == "failed"
    site.serve(feed(0))
    tick_each_minute(veille, clock, 3)
    assert [post.json["kind"] for post in hook.posts] == ["alert", "recovery"]


def test_doctor_names_a_dead_source(veille, job, site, clock):
    site.serve("Oops", status=500)
    tick_each_minute(veille, clock, 1)
    assert any("cannot be checked" in each.problem for each in veille.doctor())


def test_the_daemon_takes_a_new_jobs_first_snapshot_at_once(veille, site):
    site.serve(feed(0))
    with started("serve", stderr=subprocess.DEVNULL):
        job = veille.jobs.create("30d", monitor_url=site.url()).id
        wait_until(lambda: veille.sources.list(job)[0].last_checked_at)
    site.serve(feed(1))
    assert [numbers_in(each.title) for each in veille.findings.collect(job)] == [[1]]


def test_two_workers_check_through_the_queue_and_find_each_entry_once(postgres, veille, site):
    site.serve(feed(0))
    job = veille.jobs.create("30d", monitor_url=site.url(), check_every="1s").id
    with started("worker", stderr=subprocess.DEVNULL), started("worker", stderr=subprocess.DEVNULL):
        wait_until(lambda: veille.sources.list(job)[0].last_checked_at)
        for number in (1, 2):
            site.serve(feed(number))
            wait_until(lambda count=number: len(veille.findings.list(job)) >= count)
    assert [numbers_in(each.title) for each in veille.findings.list(job)] == [[1], [2]]
    assert veille.runs.list(job) == []
