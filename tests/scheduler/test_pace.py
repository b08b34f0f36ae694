"""A feed sets its own pace, so that nothing rolls through it between runs."""

import subprocess
from datetime import timedelta
from email.utils import format_datetime
from itertools import pairwise

import pytest

from tests.support.command import started, wait_until
from tests.support.feeds import feed, numbers_in, rss

pytestmark = pytest.mark.both_databases

HOUR = timedelta(hours=1)
MISSING = "Entries may be missing"


def dated(number, at):
    story = {"title": f"Story no{number}x", "link": f"https://news.example/{number}", "guid": f"id-{number}"}
    return story | ({"pubDate": format_datetime(at)} if at else {})


class Publisher:
    """A feed of five entries that gains one at each interval. Entry 0 is the newest at the start."""

    def __init__(self, site, clock, every=HOUR, *, path="/", has_dates=True, pinned=(), ahead=0):
        self.site, self.clock, self.every, self.path = site, clock, every, path
        self.has_dates, self.pinned, self.start = has_dates, pinned, clock() - timedelta(seconds=2)
        self.url, self.first_date = site.url(path), self.start + ahead * HOUR
        self.publish()

    @property
    def newest(self):
        return (self.clock() - self.start) // self.every

    def publish(self):
        numbers = range(self.newest, self.newest - 5 + len(self.pinned), -1)
        entries = (dated(n % 1000, self.has_dates and self.first_date + n * self.every) for n in numbers)
        self.site.serve(rss(*self.pinned, *entries), self.path)


def live(veille, clock, *publishers, hours, step=15):
    """Tick for that long. Returns when each request was made."""
    site, times = publishers[0].site, []
    for _ in range(hours * 60 // step):
        clock.skip(minutes=step)
        for each in publishers:
            each.publish()
        before = len(site.requests)
        veille.tick()
        times += [clock()] * (len(site.requests) - before)
    return times


def found(veille, job):
    return numbers_in(" ".join(each.title for each in veille.findings.list(job, all=True)))


def daily(veille, publisher, **settings):
    job = veille.jobs.create("every 1d", monitor_url=publisher.url, **settings).id
    veille.tick()
    return job


def test_a_daily_job_is_told_every_entry_of_an_hourly_feed(veille, site, clock):
    news = Publisher(site, clock)
    job = daily(veille, news)
    live(veille, clock, news, hours=24)
    [run] = veille.runs.list(job)
    assert set(numbers_in(run.report)) >= set(range(1, 25))
    assert found(veille, job) == list(range(1, 25))
    assert MISSING not in run.report
    assert len(site.requests) < 24


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_a_daemon_and_a_worker_keep_the_pace(command, veille, site, clock, store_kind):
    if command == "worker" and store_kind != "postgres":
        pytest.skip("A worker needs PostgreSQL")
    clock.skip(hours=-3)
    news = Publisher(site, clock)
    job = daily(veille, news)
    clock.skip(hours=3)
    news.publish()
    with started(command, stderr=subprocess.DEVNULL):
        wait_until(lambda: veille.findings.list(job))
    assert found(veille, job) == [1, 2, 3]
    assert veille.runs.list(job) == []


def test_a_monthly_job_is_told_every_entry_of_a_slow_feed(veille, site, clock):
    news = Publisher(site, clock, timedelta(days=3))
    job = veille.jobs.create("every 30d", monitor_url=news.url).id
    veille.tick()
    live(veille, clock, news, hours=30 * 24, step=24 * 60)
    assert found(veille, job) == list(range(1, 11))
    assert len(site.requests) < 10


def test_a_feed_that_calls_its_local_time_utc_is_paced(veille, site, clock):
    news = Publisher(site, clock, ahead=8)
    job = daily(veille, news)
    live(veille, clock, news, hours=24, step=30)
    assert found(veille, job) == list(range(1, 25))


def test_a_pinned_entry_does_not_hide_the_pace(veille, site, clock):
    news = Publisher(site, clock, pinned=[dated(777, clock() - timedelta(days=400))])
    job = daily(veille, news)
    live(veille, clock, news, hours=24, step=30)
    assert found(veille, job) == list(range(1, 25))


def test_a_feed_without_dates_is_paced_once_it_has_rolled_over(veille, site, clock):
    news = Publisher(site, clock, has_dates=False)
    job = daily(veille, news)
    live(veille, clock, news, hours=48, step=30)
    second, first = veille.runs.list(job)
    assert MISSING in first.report
    assert MISSING not in second.report
    assert numbers_in(second.report) == list(range(25, 49))


def test_a_daily_edition_is_not_taken_for_a_gap_each_day(veille, site, clock):
    job = veille.jobs.create("every 1d", monitor_url=site.url()).id
    for day in range(4):
        site.serve(feed(*range(day * 5, day * 5 + 5)))
        for _ in range(12):
            veille.tick()
            clock.skip(hours=2)
    assert [MISSING in run.report for run in veille.runs.list(job)] == [False, False, True]


def test_a_daily_edition_with_the_dates_of_its_stories_is_no_gap(veille, site, clock):
    job = veille.jobs.create("every 1d", monitor_url=site.url()).id
    for day in range(4):
        site.serve(rss(*(dated(day * 10 + n, clock() - (2 * n + 1) * HOUR) for n in range(10))))
        for _ in range(12):
            veille.tick()
            clock.skip(hours=2)
    assert [MISSING in run.report for run in veille.runs.list(job)] == [False, False, False]


def test_a_burst_between_two_checks_is_a_gap(veille, site, clock):
    job = daily(veille, Publisher(site, clock))
    clock.skip(hours=1)
    site.serve(rss(*(dated(100 + n, clock() - timedelta(minutes=n)) for n in range(5))))
    assert MISSING in veille.runs.now(job).report


@pytest.mark.parametrize(
    "every",
    [timedelta(days=7), timedelta(days=1), None],
    ids=["an entry a week", "an entry a day", "a burst last month"],
)
def test_a_quiet_feed_is_checked_only_by_runs(veille, site, clock, every):
    news = Publisher(site, clock, every or timedelta(minutes=5))
    if not every:
        clock.skip(days=30)
        news.publish = lambda: None
    job = daily(veille, news)
    assert len(live(veille, clock, news, hours=72, step=120)) == 3
    assert veille.sources.list(job)[0].pace is None


def test_a_feed_that_falls_silent_is_left_alone_again(veille, site, clock):
    news = Publisher(site, clock)
    daily(veille, news)
    news.publish = lambda: None
    clock.skip(days=5)
    veille.tick()
    assert len(live(veille, clock, news, hours=48, step=120)) == 2


def test_no_source_is_checked_more_often_than_every_15_minutes(veille, site, clock):
    news = Publisher(site, clock, timedelta(minutes=1))
    veille.jobs.create("every 50m", monitor_url=news.url)
    times = live(veille, clock, news, hours=2, step=2)
    assert len(times) > 5
    assert min(later - earlier for earlier, later in pairwise(times)) >= timedelta(minutes=15)


def test_retry_after_holds_for_the_pace_and_for_the_run(veille, site, clock):
    news = Publisher(site, clock)
    job = veille.jobs.create("every 4h", monitor_url=news.url).id
    veille.tick()
    news.publish = lambda: None
    site.serve("Slow down", status=429, headers={"Retry-After": str(4 * 3600)})
    assert len(live(veille, clock, news, hours=5)) == 1
    site.serve(feed(1))
    live(veille, clock, news, hours=2)
    assert veille.runs.list(job)[0].status == "reported"


@pytest.mark.parametrize(
    "settings",
    [{"check_every": "off"}, {"confirm": 2}, {"body": "{}"}, {"schedule": "never"}],
    ids=["off", "confirm", "post", "no schedule"],
)
def test_only_a_plain_get_of_a_scheduled_job_is_paced(veille, site, clock, settings):
    news = Publisher(site, clock)
    job = daily(veille, news)
    veille.jobs.edit(job, **settings)
    assert live(veille, clock, news, hours=6, step=60) == []
    assert veille.sources.list(job)[0].pace is None


def test_off_makes_no_first_check_and_auto_undoes_it(veille, site, clock):
    news = Publisher(site, clock)
    job = daily(veille, news, check_every="OFF")
    assert site.requests == []
    assert veille.jobs.edit(job, check_every="auto").spec.check_every is None
    assert len(live(veille, clock, news, hours=3)) > 1


def test_the_feeds_of_one_host_are_not_checked_all_at_once(veille, site, clock):
    feeds = [Publisher(site, clock, path=f"/{number}") for number in range(12)]
    veille.jobs.create("every 1d", sources=[each.url for each in feeds])
    veille.tick()
    clock.skip(hours=1)
    times = live(veille, clock, *feeds, hours=1, step=2)
    assert len(times) == 12
    assert len(set(times)) > 2


def test_a_first_check_that_fails_is_tried_again(veille, site, clock):
    news = Publisher(site, clock)
    site.serve("Oops", status=503)
    job = daily(veille, news)
    live(veille, clock, news, hours=12)
    assert found(veille, job)[:10] == list(range(1, 11))


def test_source_list_shows_the_pace(veille, cli, site, clock):
    news = Publisher(site, clock)
    site.serve("<p>Open</p>", "/page")
    job = veille.jobs.create("every 1d", sources=[news.url, site.url("/page")]).id
    veille.tick()
    _, busy, page = cli("source", job, "list").stdout.splitlines()
    assert "every 1h" in busy
    assert "at each run" in page


def test_a_feed_that_rolled_over_while_veille_was_off_is_named_once(veille, site, clock, model):
    news = Publisher(site, clock)
    job = daily(veille, news, prompt="Brief me.")
    clock.skip(hours=9)
    live(veille, clock, news, hours=3)
    assert len(veille.findings.list(job)) == len(found(veille, job))
    model.script("The news.")
    assert MISSING in veille.runs.now(job).report
    assert MISSING not in model.prompts[0]
    live(veille, clock, news, hours=3)
    model.script("More news.")
    assert veille.runs.now(job).report == "More news."


def test_no_entry_is_missing_while_one_of_the_last_check_is_left(veille, site, clock):
    news = Publisher(site, clock)
    job = daily(veille, news)
    clock.skip(hours=4)
    news.publish()
    report = veille.runs.now(job).report
    assert found(veille, job) == [1, 2, 3, 4]
    assert MISSING not in report


def test_a_json_report_stays_json_after_a_rollover(veille, site, clock, model):
    news = Publisher(site, clock)
    job = daily(veille, news, prompt="Answer in JSON.")
    clock.skip(hours=9)
    news.publish()
    model.script('{"stories": 5}')
    run = veille.runs.now(job)
    assert run.report == '{"stories": 5}'
    assert MISSING in run.warnings[0]


def test_an_entry_since_create_is_news_at_the_first_look(veille, site, clock):
    site.serve("<p>Open</p>", "/page")
    job = veille.jobs.create("every 1d", sources=[site.url(), site.url("/page")]).id
    clock.skip(hours=2)
    site.serve(rss(*(dated(n, clock() + hours * HOUR) for n, hours in enumerate([48, -1, -3]))))
    assert numbers_in(veille.runs.now(job).report) == [1]


def test_a_source_that_is_added_later_counts_from_then(veille, site, clock):
    site.serve("<p>Open</p>", "/page")
    job = veille.jobs.create("every 30d", monitor_url=site.url("/page")).id
    clock.skip(hours=5)
    veille.sources.add(job, site.url())
    clock.skip(hours=2)
    veille.jobs.edit(job, name="renamed")
    site.serve(rss(dated(1, clock() - HOUR), dated(2, clock() - 3 * HOUR)))
    assert numbers_in(veille.runs.now(job).report) == [1]


def test_an_edition_since_create_is_news_at_the_first_look(veille, site, clock):
    site.serve("<p>Open</p>", "/page")
    job = veille.jobs.create("every 1d", sources=[site.url(), site.url("/page")]).id
    published = clock() + HOUR
    clock.skip(hours=2)
    site.serve(rss(*(dated(n, published) for n in range(5))))
    assert numbers_in(veille.runs.now(job).report) == [0, 1, 2, 3, 4]


def test_a_feed_that_dates_everything_now_is_quiet_at_the_first_look(veille, site, clock):
    site.serve("<p>Open</p>", "/page")
    job = veille.jobs.create("every 1d", sources=[site.url(), site.url("/page")]).id
    clock.skip(hours=2)
    site.serve(rss(*(dated(n, clock().replace(second=0)) for n in range(5))))
    assert veille.runs.now(job).status == "unchanged"
