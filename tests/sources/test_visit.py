from datetime import UTC, datetime, timedelta

import pytest

from veille.jobs.source import Source
from veille.net import Http
from veille.settings import Settings
from veille.sources.fetched import Asking
from veille.sources.http import fetch
from veille.sources.visit import FULL_FETCH_EVERY, Visit, unpack_visit


class Visitor:
    """Fetches one source again and again, and keeps between fetches what the store would."""

    def __init__(self, url, home):
        self.source, self.settings, self.http = Source(address=url), Settings(home), Http()
        self.packed, self.now = "", datetime(2027, 1, 1, tzinfo=UTC)

    async def __call__(self, after=timedelta(minutes=1)):
        self.now += after
        page, self.packed = await fetch(self.source, self.packed, Asking(self.http, self.settings, self.now))
        return page and page.body.decode()


@pytest.fixture
async def visit(site, home):
    visitor = Visitor(site.url(), home)
    yield visitor
    await visitor.http.close()


def behind_a_cookie(site, value):
    def answer(_method, _path, asked):
        if asked["Cookie"] == f"sid={value}":
            return 200, {}, b"the page"
        if asked["Cookie"]:
            return 403, {}, b"stale session"
        return 302, {"Location": "/", "Set-Cookie": f"sid={value}; HttpOnly"}, b""

    site.answer = answer


async def test_a_cookie_that_a_redirect_sets_serves_the_next_hop_and_the_next_check(visit, site):
    behind_a_cookie(site, "one")
    assert [await visit(), await visit()] == ["the page"] * 2
    assert [request.status for request in site.requests] == [302, 200, 200]


async def test_a_session_that_the_site_refuses_is_started_afresh(visit, site):
    behind_a_cookie(site, "one")
    await visit()
    behind_a_cookie(site, "two")
    assert await visit() == "the page"


async def test_a_page_that_repeats_its_session_is_masked(visit, site):
    site.serve("Your session is open-sesame.", headers={"Set-Cookie": "session=open-sesame"})
    assert await visit() == "Your session is ***."


async def test_an_unchanged_source_leaves_nothing_new_to_store(visit, site):
    site.serve("page", headers={"Set-Cookie": "lang=fr"})
    await visit()
    packed = visit.packed
    assert await visit() is None
    assert visit.packed == packed


async def test_validators_that_never_change_are_found_out_and_not_sent_again(visit, site):
    site.serve("one", headers={"ETag": '"same"'})
    await visit()
    site.serve("two", headers={"ETag": '"same"'})
    assert await visit() is None
    assert await visit(after=FULL_FETCH_EVERY) == "two"
    site.serve("three", headers={"ETag": '"same"'})
    assert [await visit(), await visit()] == ["three"] * 2


async def test_honest_validators_are_sent_again_after_a_full_fetch(visit, site):
    site.serve("one")
    assert [await visit(), await visit(after=FULL_FETCH_EVERY), await visit()] == ["one", "one", None]


async def test_a_date_in_the_future_discards_both_validators(visit, site):
    validators = {"ETag": '"same"', "Last-Modified": "Tue, 01 Jan 2041 00:00:00 GMT"}
    site.serve("one", headers=validators)
    await visit()
    site.serve("two", headers=validators)
    assert await visit() == "two"


async def test_the_page_behind_a_refresh_is_watched_and_not_the_stub(visit, site):
    site.serve('<meta http-equiv="refresh" content="0;url=/new">', headers={"ETag": '"same"'})
    site.serve("one", "/new", headers={"ETag": '"same"'})
    await visit()
    site.serve("two", "/new")
    assert await visit() == "two"


@pytest.mark.parametrize("packed", ["{", "[1]", "[[[1]], 0, 0, false]", "null"])
def test_a_damaged_visit_is_forgotten(packed):
    assert unpack_visit(packed, datetime(2027, 1, 1, tzinfo=UTC)).pack() == Visit(None).pack()
