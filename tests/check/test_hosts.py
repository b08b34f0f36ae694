"""Being a good guest: a host's pause and queue, shared by all jobs. The clock is simulated."""

import asyncio
import resource
import threading
from contextlib import AsyncExitStack, closing, suppress
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.command import VEILLE
from tests.support.feeds import entry, feed, numbers_in, rss
from tests.support.site import Site
from tests.support.tables import table
from veille import OutsideError, Veille


class Rationed(Site):
    """Each of its paths is a feed. It answers `allowed` requests in each minute of the clock."""

    def __init__(self, clock):
        super().__init__()
        self.clock, self.allowed, self.refusal = clock, 60, {}
        self.entries, self.never = (1,), set()
        self._minute, self._count, self._lock = None, 0, threading.Lock()

    def answer(self, method, path, asked):
        with self._lock:
            minute = self.clock().replace(second=0, microsecond=0)
            self._count = self._count * (minute == self._minute) + (path not in self.never)
            self._minute = minute
            if self._count > self.allowed or path in self.never:
                return 429, self.refusal, b"Slow down"
        return 200, {"Content-Type": "application/xml"}, feed(*self.entries, word=f"P{path[1:]}").encode()

    def feeds(self, count):
        return [self.url(f"/{n}") for n in range(count)]

    def paths(self, status):
        return [each.path for each in self.requests if each.status == status]


@pytest.fixture
def host(clock):
    clock.set("2030-01-01T06:58:00Z")
    with Rationed(clock) as server:
        yield server


def tick_for(veille, clock, minutes, step=20):
    for _ in range(minutes * 60 // step):
        veille.tick()
        clock.skip(seconds=step)


def one_job(veille, urls, **settings):
    veille.jobs.create("daily at 7am", name="feeds", sources=urls, **settings)


def a_job_each(veille, urls, **settings):
    for url in urls:
        veille.jobs.create("daily at 7am", monitor_url=url, **settings)


@table(
    ("make", "settings", "refusal"),
    {
        "one job": (one_job, {}, {}),
        "checked each minute": (one_job, {"check_every": "1m"}, {"Retry-After": "60"}),
        "a job for each": (a_job_each, {}, {"Retry-After": "1"}),
    },
)
def test_300_feeds_at_60_a_minute_are_all_read_within_ten_minutes(
    veille, host, clock, hook, make, settings, refusal
):
    host.refusal = refusal
    make(veille, host.feeds(300), failure_deliver=[hook.url()], **settings)
    tick_for(veille, clock, 10)
    assert len(set(host.paths(200))) == 300
    assert len(host.paths(429)) <= 40
    assert (veille.incidents.list("all"), hook.posts) == ([], [])


@pytest.mark.both_databases
def test_a_host_that_asks_for_an_hour_gets_it_from_every_job_and_process(veille, host, clock):
    host.allowed, host.refusal = 0, {"Retry-After": "3600"}
    one_job(veille, host.feeds(150), check_every="1m")
    veille.tick()
    assert len(host.requests) <= 8
    host.requests.clear()
    veille.jobs.create("every 5m", monitor_url=host.url("/other"))
    with Veille(clock=clock) as restarted:
        tick_for(restarted, clock, 58, step=120)
        assert host.requests == []
        host.allowed = 1000
        tick_for(restarted, clock, 10, step=120)
    assert len(set(host.paths(200))) == 151


def test_one_routes_503_holds_up_no_other(veille, site, clock):
    site.serve("Later", "/down", status=503, headers={"Retry-After": "3600"})
    site.serve(feed(1), "/up")
    one_job(veille, [site.url("/down"), site.url("/up")], check_every="1m")
    tick_for(veille, clock, 3, step=60)
    assert sorted(each.path for each in site.requests) == ["/down", "/up", "/up", "/up"]


def test_a_route_that_is_always_refused_alerts_in_a_daily_job(veille, host, clock, hook):
    host.never = {"/0"}
    one_job(veille, host.feeds(3), failure_deliver=[hook.url()])
    for day in (1, 2, 3):
        clock.set(f"2030-01-0{day}T07:00:00Z")
        tick_for(veille, clock, 40, step=120)
    assert [(each.json["kind"], host.url("/0") in each.json["text"]) for each in hook.posts] == [
        ("alert", True)
    ]


def test_jobs_that_are_checked_only_at_their_runs_wait_without_an_alert(veille, host, clock):
    host.allowed = 5
    a_job_each(veille, host.feeds(20), check_every="off")
    tick_for(veille, clock, 12)
    assert (len(set(host.paths(200))), veille.incidents.list("all")) == (20, [])


def test_a_jobs_last_run_goes_on_until_every_source_is_read(veille, host, clock):
    job = veille.jobs.create("in 30m", sources=host.feeds(10))
    veille.findings.collect(job.id)
    host.allowed, host.entries = 4, (2, 1)
    clock.skip(minutes=30)
    tick_for(veille, clock, 10)
    assert numbers_in("".join(run.report for run in veille.runs.reports())) == [2] * 10
    assert veille.jobs.get(job.id).state == "completed"


def test_a_run_that_got_no_turn_is_no_recovery(veille, host, clock, hook):
    host.allowed, host.refusal = 0, {"Retry-After": "80000"}
    job = veille.jobs.create("every 1h", monitor_url=host.url("/a"), failure_deliver=[hook.url()])
    veille.runs.now(job.id)
    veille.jobs.edit(job.id, monitor_url=host.url("/b"))
    tick_for(veille, clock, 80, step=1200)
    assert [run.status for run in veille.runs.list(limit=1)] == ["unchanged"]
    assert [each.json["kind"] for each in hook.posts] == ["alert"]


def test_the_time_for_which_a_job_is_paused_is_no_wait(veille, host, clock):
    host.allowed = 4
    one_job(veille, host.feeds(10), check_every="5m")
    veille.tick()
    veille.jobs.pause("feeds")
    clock.skip(days=7)
    veille.jobs.resume("feeds")
    veille.tick()
    assert veille.incidents.list("all") == []


def test_a_refusal_after_a_redirect_pauses_the_host_that_refused(veille, site, host, clock):
    host.allowed, host.refusal = 0, {"Retry-After": "3600"}
    site.serve("", "/away", status=302, headers={"Location": host.url("/1")})
    site.serve(feed(1), "/own")
    one_job(veille, [site.url("/away"), site.url("/own")], check_every="5m")
    veille.tick()
    veille.jobs.create("every 5m", monitor_url=host.url("/2"))
    tick_for(veille, clock, 15, step=300)
    assert (sum(each.path == "/own" for each in site.requests) > 2, len(host.requests)) == (True, 1)


def test_a_followed_link_that_is_refused_does_not_stop_its_feed(veille, site, clock, monkeypatch):
    monkeypatch.setenv("VEILLE_ALLOW_PRIVATE_FETCH", "127.0.0.1")
    site.serve("Later", "/post", status=429, headers={"Retry-After": "80000"})
    one_job(veille, [site.url()], check_every="5m", follow_links=True)
    for newest in (1, 2, 3):
        site.serve(rss(*(entry(n, link=site.url(f"/post?n={n}")) for n in range(newest))))
        tick_for(veille, clock, 5, step=300)
    assert len(veille.findings.list("feeds", all=True)) == 2


def test_a_host_that_allows_no_burst_is_asked_at_its_own_pace(veille, clock, monkeypatch):
    class Steady(Rationed):
        last = datetime.min.replace(tzinfo=UTC)

        def answer(self, *_):
            with self._lock:
                if self.clock() - self.last < timedelta(seconds=1):
                    return 429, {"Retry-After": "1"}, b""
                self.last = self.clock()
            return 200, {}, feed(1).encode()

    sleep = asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: clock.skip(seconds=seconds) or sleep(0))
    with Steady(clock) as steady:
        veille.jobs.create("every 1d", sources=steady.feeds(300))
        began = clock()
        while len(set(steady.paths(200))) < 300 and clock() - began < timedelta(minutes=10):
            tick_for(veille, clock, 1)
    assert (len(set(steady.paths(200))), len(steady.paths(429)) <= 20) == (300, True)


def test_a_route_that_is_always_refused_starves_no_other_and_ends_as_an_incident(veille, host, clock):
    host.allowed, host.never = 1000, {"/0"}
    one_job(veille, host.feeds(30), check_every="5m")
    tick_for(veille, clock, 4)
    assert len(set(host.paths(200))) == 29
    tick_for(veille, clock, 150, step=300)
    assert [each.error.partition(": ")[0] for each in veille.incidents.list()] == [host.url("/0")]


def test_a_429_without_a_header_is_not_asked_again_at_once(veille, host, monkeypatch):
    monkeypatch.delenv("VEILLE_FETCH_TRIES")
    host.allowed = 0
    one_job(veille, host.feeds(1))
    assert ("429" in veille.runs.now("feeds").error, len(host.requests)) == (True, 1)


@table("count", {"some": 70, "as many as come round to the same refusal": 41})
def test_checks_by_hand_go_on_where_the_last_one_was_stopped(cli, veille, host, clock, count):
    host.allowed, host.refusal = 20, {"Retry-After": "600"}
    one_job(veille, host.feeds(count))
    for _ in range(-(-count // 20)):
        veille.findings.collect("feeds")
        clock.skip(minutes=1)
    assert len(set(host.paths(200))) == count
    assert "waits its turn" in cli("source", "feeds", "list").stdout
    assert veille.incidents.list("all") == []


def test_a_check_by_hand_tries_a_pause_with_one_request(veille, host):
    host.allowed, host.refusal = 0, {"Retry-After": "3600"}
    one_job(veille, host.feeds(30))
    for _ in range(2):
        host.requests.clear()
        with pytest.raises(OutsideError, match="429"):
            veille.findings.collect("feeds")
    assert len(host.requests) == 1


def test_the_sources_that_a_slow_host_had_no_time_for_are_first_next_time(veille, monkeypatch):
    class Slow(Site):
        def answer(self, *_):
            threading.Event().wait(0.2)
            return 200, {}, feed(1).encode()

    monkeypatch.setenv("VEILLE_MAX_PER_HOST", "1")
    with Slow() as slow:
        one_job(veille, [slow.url(f"/{n}") for n in range(14)], timeout="4s")
        while len(slow.requests) < 14:
            veille.findings.collect("feeds")
    assert len({each.path for each in slow.requests[:14]}) == 14
    assert veille.incidents.list("all") == []


def test_a_source_that_waits_far_longer_than_its_interval_is_an_incident(veille, host, clock, hook):
    host.allowed, host.refusal = 10, {"Retry-After": "20000"}
    one_job(veille, host.feeds(30), check_every="5m", failure_deliver=[hook.url()])
    tick_for(veille, clock, 55, step=300)
    assert hook.posts == []
    tick_for(veille, clock, 60, step=300)
    (alert,) = hook.posts
    assert "for its turn" in alert.json["text"]


def test_a_run_that_got_no_turn_is_made_up_for(veille, host, clock):
    a_job_each(veille, host.feeds(30))
    tick_for(veille, clock, 3)
    clock.set("2030-01-02T07:00:00Z")
    host.allowed, host.entries = 20, (2, 1)
    tick_for(veille, clock, 8)
    today = [run for run in veille.runs.list(limit=1000) if run.started_at.day == 2]
    assert [numbers_in(run.report) for run in today if run.report] == [[2]] * 30
    assert {run.status for run in today} == {"reported", "unchanged"}


@table("refusal", {"a pause": 429, "its own wait": 503})
def test_a_wait_stays_behind_with_the_old_address(veille, site, hook, clock, refusal):
    site.serve("Later", status=refusal, headers={"Retry-After": "80000"})
    hook.serve("The new page")
    job = veille.jobs.create("every 10m", monitor_url=site.url(), check_every="off")
    clock.skip(minutes=10)
    assert [run.status for run in veille.tick()] == ["failed"]
    veille.jobs.edit(job.id, monitor_url=hook.url())
    clock.skip(minutes=10)
    assert [run.status for run in veille.tick()] == ["reported"]


@table("others", {"its only source": [], "one of several": ["/other"]})
def test_an_address_that_is_mended_during_its_check_brings_no_alert(veille, hook, clock, others):
    class Mended(Site):
        def answer(self, method, path, asked):
            if path == "/old":
                veille.sources.edit("feeds", "1", url=self.url("/new"))
                return 503, {"Retry-After": "80000"}, b""
            return 200, {}, feed(1).encode()

    with Mended() as site:
        one_job(veille, [site.url(each) for each in ("/old", *others)], failure_deliver=[hook.url()])
        veille.runs.now("feeds")
    assert (veille.incidents.list("all"), hook.posts) == ([], [])
    assert veille.jobs.get("feeds").next_run_at - clock() <= timedelta(days=1)


async def test_300_hosts_are_read_with_256_open_files(veille):
    async def answer_and_stay_open(reader, writer):
        with closing(writer), suppress(OSError, EOFError):
            while await reader.readuntil(b"\r\n\r\n"):
                writer.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(feed(1))}\r\n\r\n{feed(1)}".encode())

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 4096)), hard))  # for the servers
    async with AsyncExitStack() as stack:
        servers = [await asyncio.start_server(answer_and_stay_open, "127.0.0.1", 0) for _ in range(300)]
        for each in servers:
            stack.callback(each.close)
        one_job(veille, [f"http://127.0.0.1:{each.sockets[0].getsockname()[1]}/" for each in servers])
        run = await asyncio.create_subprocess_shell(f"ulimit -n 256; exec {VEILLE} run feeds")
        assert await run.wait() == 0
    assert [
        each.error for each in veille.sources.list("feeds") if each.error or not each.last_checked_at
    ] == []


def test_a_feed_that_moved_for_good_is_followed_once_its_old_address_lapses(veille, site, hook):
    site.serve("", status=301, headers={"Location": hook.url("/feed")})
    hook.serve(feed(1), "/feed")
    one_job(veille, [site.url()], headers=["X-Key: for-the-old-host"])
    veille.findings.collect("feeds")
    site.serve("Gone", status=404)
    hook.serve(feed(2, 1), "/feed")
    assert [each.title for each in veille.findings.collect("feeds")] == ["Story no2x"]
    assert not any(each.headers["X-Key"] for each in hook.requests)
    site.serve("<html><body><h1>This domain is for sale</h1></body></html>")
    with pytest.raises(OutsideError):
        veille.findings.collect("feeds")
    assert hook.url("/feed") in veille.sources.list("feeds")[0].error


def test_a_passing_redirect_is_not_remembered(veille, site, hook):
    site.serve("", status=302, headers={"Location": hook.url()})
    hook.serve(feed(1))
    one_job(veille, [site.url()])
    veille.findings.collect("feeds")
    site.serve("Gone", status=404)
    with pytest.raises(OutsideError, match="404"):
        veille.findings.collect("feeds")


@table(
    ("copies", "changes"),
    {
        "two copies take turns": ("ABABAABAB", "B"),
        "a real change back has a later date": ("ABC", "BC"),
        "an old file that is put back stays": ("ABAAAA", "BA"),
    },
)
@table("etag", {"with an ETag": True, "without": False})
def test_a_stale_copy_is_no_change_back(veille, site, copies, changes, etag):
    prices, told = {"A": 10, "B": 12, "C": 10}, ""
    one_job(veille, [site.url()])
    for copy in copies:
        modified = datetime(2026, 1, 1 + "ABC".index(copy), tzinfo=UTC).strftime("%a, %d %b %Y %H:%M:%S GMT")
        page = f"<h1>Prices</h1><p>The team plan costs ${prices[copy]} a month.</p>"
        site.serve(page, headers={"Last-Modified": modified}, etag=etag)
        told += copy * bool(veille.findings.collect("feeds"))
    assert told == changes
