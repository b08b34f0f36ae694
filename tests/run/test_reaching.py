"""Filters, followed links, cookies and POST, from the job's settings to the model's prompt."""

import json
import socket

import pytest

from tests.support.feeds import feed, numbers_in
from tests.support.model import fails
from tests.support.tables import table
from veille import to_json
from veille.errors import InvalidError
from veille.sources.visit import FULL_FETCH_EVERY

pytestmark = pytest.mark.both_databases

RSS = "application/rss+xml"


@pytest.fixture
def watch(veille, site, model):
    """Make a job, let it take its first look, and return a function that runs it again."""

    def watch(**settings):
        veille.jobs.create("every 1h", "Brief me.", name="brief", **{"monitor_url": site.url()} | settings)
        veille.runs.now("brief")
        model.requests.clear()
        return lambda: veille.runs.now("brief")

    return watch


def linking_to(url, *numbers):
    return feed(*numbers).replace("https://news.example/", url)


def test_what_a_filter_holds_back_costs_nothing_and_does_not_wait(veille, watch, site, model):
    site.serve(feed(1), content_type=RSS)
    run = watch(match=["no3x", "no4x"], skip="no4x")
    site.serve(feed(2, 1), content_type=RSS)
    assert run().status == "unchanged"
    assert model.requests == []
    site.serve(feed(4, 3, 2, 1), content_type=RSS)
    run()
    assert numbers_in(model.prompts[0]) == [3]
    veille.jobs.edit("brief", match=None, skip=None)
    assert run().status == "unchanged"


def test_a_first_look_shows_nothing_that_is_skipped(veille, site, model):
    site.serve(feed(2, 1), content_type=RSS)
    veille.jobs.create("every 1h", "Brief me.", name="brief", monitor_url=site.url(), skip="no2x")
    veille.runs.now("brief")
    assert numbers_in(model.prompts[0]) == [1]


def test_a_followed_page_waits_with_its_finding(watch, site, model, monkeypatch):
    monkeypatch.setenv("VEILLE_ALLOW_PRIVATE_FETCH", "127.0.0.1")
    site.serve(linking_to(site.url(), 1), content_type=RSS)
    run = watch(follow_links=True, skip="no4x")
    site.serve(linking_to(site.url(), 4, 3, 2, 1), content_type=RSS)
    site.serve("<p>The cell holds 500 Wh/kg.</p>", "/Story/2")
    model.script(fails(503))
    assert run().status == "failed"
    run()
    assert "The cell holds 500 Wh/kg." in model.prompts[-1]
    assert numbers_in(model.prompts[-1]) == [2, 3]
    assert sorted(each.path for each in site.requests if each.path != "/") == ["/Story/2", "/Story/3"]


def test_a_link_that_hangs_leaves_time_to_tell(veille, watch, site, model, monkeypatch):
    monkeypatch.setenv("VEILLE_ALLOW_PRIVATE_FETCH", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"http://127.0.0.1:{mute.getsockname()[1]}/"
        site.serve(linking_to(url, 1), content_type=RSS)
        run = watch(follow_links=True)
        veille.jobs.edit("brief", timeout="8s")
        site.serve(linking_to(url, 2, 1), content_type=RSS)
        run()
    assert numbers_in(model.prompts[0]) == [2]


def test_each_source_keeps_its_own_cookies_and_shows_them_to_nobody(veille, watch, site, model):
    site.serve("<p>Tea costs 4.</p>", "/a", headers={"Set-Cookie": "session=open-sesame; Path=/"})
    site.serve("<p>Jam costs 3.</p>", "/b")
    run = watch(monitor_url=None, sources=[site.url("/a"), site.url("/b")])
    site.requests.clear()
    site.serve("<p>Tea costs 5 for open-sesame.</p>", "/a")
    done = run()
    assert {each.path: each.headers["Cookie"] for each in site.requests} == {
        "/a": "session=open-sesame",
        "/b": None,
    }
    shown = json.dumps(
        [model.prompts, to_json(done), to_json(veille.jobs.get("brief")), veille.job_files.export()]
    )
    assert "Tea costs 5" in shown
    assert "open-sesame" not in shown


def test_a_cookie_that_comes_with_a_304_is_kept(watch, site):
    site.serve("<p>Tea costs 4.</p>")
    run = watch()
    site.answer = lambda *_: (304, {"Set-Cookie": "turn=2"}, b"")
    run()
    run()
    assert site.requests[-1].headers["Cookie"] == "turn=2"


def test_cookies_go_when_the_headers_change(veille, watch, site):
    site.serve("<p>Tea costs 4.</p>", headers={"Set-Cookie": "user=ann"})
    run = watch(headers="X-User: ann")
    veille.jobs.edit("brief", headers="X-User: bob")
    run()
    assert site.requests[-1].headers["Cookie"] is None


def test_cookies_go_when_checks_keep_failing(watch, site):
    site.serve("<p>Tea costs 4.</p>", headers={"Set-Cookie": "user=ann"})
    run = watch()
    site.answer = lambda _method, _path, asked: (500 if asked["Cookie"] else 200, {}, b"<p>Tea costs 4.</p>")
    assert [run().status == "failed" for _ in range(5)] == [True, True, True, False, False]


def test_a_server_that_always_answers_304_is_found_out(watch, site, model, clock):
    site.serve("<p>Tea costs 4.</p>", headers={"ETag": '"same"'})
    run = watch()
    site.serve("<p>Tea costs 5.</p>", headers={"ETag": '"same"'})
    assert run().status == "unchanged"
    clock.ahead += FULL_FETCH_EVERY
    run()
    assert "Tea costs 5." in model.prompts[0]


def test_a_posted_secret_reaches_no_prompt(watch, site, model, monkeypatch):
    monkeypatch.setenv("SHOP_LOGIN", "open-sesame")
    site.answer = lambda *_: (200, {}, b'{"price": 4}')
    run = watch(body='{"login": "${SHOP_LOGIN}"}')
    site.answer = lambda *_: (200, {}, b'{"price": 5, "for": "open-sesame"}')
    run()
    assert site.posts[0].json == {"login": "open-sesame"}
    assert "open-sesame" not in model.prompts[0]


@table(
    "setting",
    {"a variable": {"env": ["SHOP_TOKEN"]}, "a body": {"body": "${KEY}"}, "a method": {"method": "PUT"}},
)
def test_an_agent_may_set_no_variable_and_no_request(veille, site, setting):
    for settings in ({"monitor_url": site.url(), **setting}, {"sources": [{"url": site.url(), **setting}]}):
        with pytest.raises(InvalidError, match="An agent may not"):
            veille.delegate("agent").create({"schedule": "every 1h", **settings})
