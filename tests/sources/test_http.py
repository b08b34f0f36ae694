import asyncio

import pytest

from tests.support.fetching import fetch
from tests.support.tables import table
from veille.errors import BlockedError, OutsideError
from veille.jobs.source import Source
from veille.net import Http, host_of
from veille.net.hosts import Ticket
from veille.settings import Settings
from veille.sources import http as fetching
from veille.sources.http import preflight


@pytest.fixture
async def http(home):
    http = Http()
    yield http
    await http.close()


@pytest.fixture
def settings(home):
    return Settings(home, {"TOKEN": "hush", "TWO_LINES": "hush\nmore"}, {"KEY": "a$TOKEN"})


def job(url, *headers):
    return Source(address=url, headers=headers)


@table(
    ("written", "sent"),
    {
        "dollar": ("Bearer $TOKEN", "Bearer hush"),
        "braces": ("a${TOKEN}b", "ahushb"),
        "env prefix": ("env:TOKEN", "hush"),
        "env prefix inside a value": ("id=env:TOKEN; x=1", "id=hush; x=1"),
        "dollars that name nothing": ("$$TOKEN costs $5 or 5$", "$TOKEN costs $5 or 5$"),
        "env at the end of a word": ("dotenv:TOKEN", "dotenv:TOKEN"),
        "a value is not filled in again": ("$key", "a$TOKEN"),
    },
)
async def test_variables_in_a_header_are_filled_in_once(http, site, settings, written, sent):
    site.serve("page")
    await fetch(job(site.url(), f"X-Key: {written}"), http, settings)
    assert site.requests[0].headers["X-Key"] == sent


async def test_a_header_replaces_the_default_and_repeats_are_joined(http, site, settings):
    site.serve("page")
    spec = job(site.url(), "user-agent: mine", "accept: text/csv", "Cookie: a=1", "cookie: b=2")
    await fetch(spec, http, settings)
    sent = [site.requests[0].headers.get_all(name) for name in ("User-Agent", "Accept", "Cookie")]
    assert sent == [["mine"], ["text/csv"], ["a=1; b=2"]]


@table(
    ("value", "cause"),
    {
        "unset variable": ("hush $MISSING", "variable MISSING"),
        "value of two lines": ("$TWO_LINES", "line break"),
        "dollar in a password": ("pa$hush", "needs a variable"),
    },
)
def test_a_header_that_cannot_be_filled_blocks_without_being_quoted(site, settings, value, cause):
    with pytest.raises(BlockedError, match=cause) as caught:
        preflight(job(site.url(), f"X-Key: {value}"), settings)
    assert "hush" not in str(caught.value)


async def test_headers_follow_a_redirect_only_within_their_origin(http, site, hook, settings):
    site.serve("", status=302, headers={"Location": "/next"})
    site.serve("", "/next", status=302, headers={"Location": hook.url("/end")})
    hook.serve("page", "/end")
    fetched = await fetch(job(site.url(), "X-Key: $TOKEN"), http, settings)
    assert [asked.headers["X-Key"] for asked in site.requests + hook.requests] == ["hush", "hush", None]
    assert fetched.url == hook.url("/end")


@table(
    ("status", "body", "cause", "wait"),
    {
        "forbidden": (403, "No", "403", 120),
        "rate limit": (429, "Later", "429", 120),
        "server error": (500, "Oops", "500", 120),
        "unavailable": (503, "Later", "503", 120),
        "not modified, unasked": (304, "", "304", 120),
        "empty body": (200, "", "empty page", None),
        "blank body": (200, " \r\n", "empty page", None),
    },
)
async def test_an_error_or_an_empty_answer_is_a_failure(http, site, settings, status, body, cause, wait):
    site.serve(body, status=status, headers={"Retry-After": "120"})
    with pytest.raises(OutsideError, match=cause) as caught:
        await fetch(job(site.url()), http, settings)
    assert caught.value.retry_after == wait


async def test_a_busy_host_makes_only_its_own_jobs_wait_and_costs_no_timeout(
    http, site, hook, home, monkeypatch
):
    settings = Settings(home, config={"max_per_host": 1})
    site.serve("page")
    hook.serve("other")
    async with http.hosts.turn(host_of(site.url()), Ticket(), 1):
        assert (await fetch(job(hook.url()), http, settings)).body == b"other"
        monkeypatch.setattr(fetching, "FETCH_SECONDS", 1)
        waiting = asyncio.create_task(fetch(job(site.url()), http, settings))
        await asyncio.sleep(1.1)
        assert not site.requests
    assert (await waiting).body == b"page"
