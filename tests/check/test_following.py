import asyncio
from datetime import UTC, datetime

import pytest

from tests.support.tables import table
from veille.check import following
from veille.check.following import MAX_LINKS, MAX_PAGE_BYTES, MAX_PAGE_CHARS, follow_links
from veille.jobs.source import Source
from veille.net import Http
from veille.records.findings import Finding
from veille.settings import Settings


def finding(link, kind="added"):
    return Finding(source="News", kind=kind, link=link, seen_at=datetime(2027, 1, 1, tzinfo=UTC))


@pytest.fixture
async def follow(home, site):
    http = Http()

    def follow(*findings, allow="127.0.0.1", path="/feed", **options):
        source = Source(address=site.url(path), follow_links=True, **options)
        settings = Settings(home, {"WHO": "from-a-variable"}, config={"allow_private_fetch": allow})
        return follow_links(findings, source, http, settings)

    yield follow
    await http.close()


async def test_the_page_behind_a_link_is_read_once(follow, site):
    site.serve("<p>The whole story.</p><script>x()</script>", "/a")
    found = await follow(finding(site.url("/a")), finding(site.url("/a#part")))
    assert [each.page for each in found] == ["The whole story."] * 2
    assert len(site.requests) == 1


async def test_what_is_not_new_or_leads_back_to_the_source_is_not_followed(follow, site):
    given = [
        finding(site.url("/a"), "removed"),
        finding(site.url("/feed#v2")),
        finding("mailto:a@example.org"),
    ]
    assert await follow(*given) == given
    assert site.requests == []


@table(
    ("answer", "error"),
    {
        "an error status": ({"body": "No", "status": 500}, "answered 500"),
        "an empty page": ({"body": ""}, "empty page"),
        "a page over the limit": ({"body": "x" * (MAX_PAGE_BYTES + 1)}, "over the limit"),
    },
)
async def test_a_page_that_fails_loses_no_finding(follow, site, answer, error):
    site.serve(path="/bad", **answer)
    site.serve("<p>Fine.</p>", "/good")
    bad, good = await follow(finding(site.url("/bad")), finding(site.url("/good")))
    assert error in bad.page_error
    assert good.page == "Fine."


async def test_a_private_address_is_not_followed(follow, site):
    [found] = await follow(finding(site.url("/a")), allow=False)
    assert "not a public address" in found.page_error
    assert site.requests == []


async def test_the_sources_headers_go_to_its_own_origin_only(follow, site, hook):
    site.serve("<p>Hello, from-a-variable.</p>", "/own")
    site.serve("", "/out", status=302, headers={"Location": hook.url()})
    links = [site.url("/own"), site.url("/out"), hook.url("/other")]
    own, *_ = await follow(*map(finding, links), headers=("X-Who: $WHO",))
    assert [request.headers["X-Who"] for request in site.requests] == ["from-a-variable"] * 2
    assert [request.headers["X-Who"] for request in hook.requests] == [None] * 2
    assert own.page == "Hello, ***."


async def test_links_and_text_are_limited(follow, site):
    site.serve("<p>" + "word " * 2_000)
    found = await follow(*(finding(site.url(f"/?n={number}")) for number in range(MAX_LINKS + 2)))
    assert [len(each.page) for each in found] == [MAX_PAGE_CHARS] * MAX_LINKS + [0, 0]
    assert f"Only {MAX_LINKS} links" in found[-1].page_error


async def test_a_site_that_hangs_takes_a_limited_time(follow, monkeypatch):
    async def hang(reader, writer):
        await reader.read()
        writer.close()

    monkeypatch.setattr(following, "ALL_SECONDS", 0.2)
    async with await asyncio.start_server(hang, "127.0.0.1", 0) as server:
        [found] = await follow(finding(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"))
    assert "ran out" in found.page_error


async def test_a_page_does_not_show_the_secret_of_the_sources_address(follow, site):
    site.serve("<p>Your own feed is at /feed?token=readers0wnT0ken</p>", "/a")
    (found,) = await follow(finding(site.url("/a")), path="/feed?token=readers0wnT0ken")
    assert found.page == "Your own feed is at /feed?token=***"
