import asyncio
import gzip
import subprocess
import sys
import tracemalloc
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version

import brotli
import pytest

from tests.support.site import Site
from tests.support.tables import table
from veille.errors import OutsideError
from veille.net import same_origin
from veille.net.answers import MAX_RETRY_AFTER, parse_retry_after


@asynccontextmanager
async def raw_server(reply):
    async def handle(reader, writer):
        with suppress(ConnectionError):
            await reader.read(4096)
            await reply(reader, writer)
        writer.close()

    async with await asyncio.start_server(handle, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/hook?token=hush"


def test_aiohttp_is_not_imported_before_the_first_request():
    code = "import sys, veille.net, veille.check.source; veille.net.Http(); print('aiohttp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"False\n"


async def test_a_post_arrives_whole_and_says_who_sent_it(http, site):
    await http.request("POST", site.url(), headers={"Idempotency-Key": "k"}, body=b'{"a": 1}')
    [post] = site.posts
    assert post.json == {"a": 1}
    assert post.headers["Idempotency-Key"] == "k"
    assert post.headers["User-Agent"].startswith(f"veille/{version('veille')} ")


async def test_redirects_are_followed_unless_refused(http, site):
    site.serve("", "/old", status=302, headers={"Location": "/new"})
    site.serve("here", "/new")
    response = await http.request("GET", site.url("/old"))
    assert response.body == b"here"
    assert response.url == site.url("/new")
    unfollowed = await http.request("GET", site.url("/old"), follow_redirects=False)
    assert unfollowed.headers["location"] == "/new"
    with pytest.raises(OutsideError, match="302"):
        unfollowed.raise_for_status()


@table(
    ("location", "cause"),
    {"a loop": ("/", "more than 10 times"), "not a web address": ("about:blank", "not a web address")},
)
async def test_a_redirect_that_leads_nowhere_is_a_lasting_failure(http, site, location, cause):
    site.serve("", status=302, headers={"Location": location})
    with pytest.raises(OutsideError, match=cause) as caught:
        await http.request("GET", site.url())
    assert not caught.value.transient


async def test_cookies_are_not_kept(http, site):
    site.serve("a", headers={"Set-Cookie": "id=1"})
    for _ in range(2):
        await http.request("GET", site.url().replace("127.0.0.1", "localhost"))
    assert "Cookie" not in site.requests[1].headers


@pytest.mark.parametrize(("name", "compress"), [("gzip", gzip.compress), ("br", brotli.compress)])
async def test_the_size_limit_counts_inflated_bytes(http, site, name, compress):
    site.serve(compress(b"a" * 100_000), headers={"Content-Encoding": name})
    assert (await http.request("GET", site.url(), max_bytes=100_000)).body == b"a" * 100_000
    with pytest.raises(OutsideError, match="limit of 99,999 bytes"):
        await http.request("GET", site.url(), max_bytes=99_999)


@pytest.mark.slow
async def test_a_body_that_never_ends_is_refused(http):
    async def flood(_, writer):
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            writer.write(b"a" * 65536)
            await writer.drain()

    async with raw_server(flood) as url:
        with pytest.raises(OutsideError, match="over the limit"):
            await http.request("GET", url, max_bytes=200_000)


@table(
    "answer",
    {
        "no answer": b"",
        "not HTTP": b"not http\r\n\r\n",
        "body cut short": b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nshort",
        "broken gzip": b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 8\r\n\r\nnot gzip",
    },
)
@pytest.mark.slow
async def test_a_broken_answer_is_transient_and_names_only_the_host(http, answer):
    async def reply(_, writer):
        writer.write(answer)

    async with raw_server(reply) as url:
        with pytest.raises(OutsideError, match=r"127\.0\.0\.1") as caught:
            await http.request("GET", url)
    assert caught.value.transient
    assert "hush" not in str(caught.value)


@pytest.mark.slow
async def test_a_silent_server_times_out(http):
    async with raw_server(lambda reader, _: reader.read()) as url:
        with pytest.raises(OutsideError, match=r"did not answer within 0\.05s"):
            await http.request("GET", url, timeout=0.05)


@pytest.mark.slow
async def test_a_server_that_is_down_is_named_with_the_reason(http):
    with Site() as gone:
        url = gone.url()
    with pytest.raises(OutsideError, match=r"Cannot reach 127\.0\.0\.1:\d+: connection refused"):
        await http.request("GET", url)


@pytest.mark.parametrize(
    ("status", "transient"), [(403, False), (404, False), (429, True), (503, True), (599, True)]
)
async def test_an_error_status_says_whether_to_try_again(http, site, status, transient):
    site.serve("no", status=status, headers={"Retry-After": "7"})
    response = await http.request("GET", site.url())
    with pytest.raises(OutsideError, match=str(status)) as caught:
        response.raise_for_status()
    assert caught.value.transient == transient
    assert caught.value.retry_after == 7


@table(
    ("value", "seconds"),
    {
        "a date": ("Fri, 01 Jan 2027 00:01:00 GMT", 60),
        "a huge number is capped": ("9" * 500, MAX_RETRY_AFTER),
        "a word": ("soon", None),
        "empty": ("", None),
        "negative": ("-1", None),
    },
)
def test_retry_after_is_a_bounded_number_or_date(value, seconds):
    assert parse_retry_after(value, datetime(2027, 1, 1, tzinfo=UTC)) == seconds


async def test_the_proxy_is_chosen_anew_at_each_redirect(http, site, monkeypatch):
    with Site() as proxy, Site() as behind:
        monkeypatch.setenv("http_proxy", proxy.url().replace("://", "://me:pw@"))
        monkeypatch.setenv("no_proxy", site.url("").removeprefix("http://"))
        site.serve("", status=302, headers={"Location": behind.url()})
        proxy.serve("by proxy")
        assert (await http.request("GET", site.url())).body == b"by proxy"
    assert [request.path for request in proxy.requests] == [behind.url()]
    assert proxy.requests[0].headers["Proxy-Authorization"] == "Basic bWU6cHc="


@pytest.mark.slow
async def test_a_slow_drip_runs_out_of_time(http):
    async def drip(reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while not reader.at_eof():
            writer.write(b"a")
            await writer.drain()
            await asyncio.sleep(0.01)

    async with raw_server(drip) as url:
        with pytest.raises(OutsideError, match="did not answer within"):
            await http.request("GET", url, timeout=0.2)


@pytest.mark.parametrize("name", ["gzip", "br"])
async def test_a_compression_bomb_is_refused_in_bounded_memory(http, site, name):
    zeros = bytes(100 << 20)
    bomb = gzip.compress(zeros, 1) if name == "gzip" else brotli.compress(zeros, quality=3)
    site.serve(bomb, headers={"Content-Encoding": name})
    await http.request("GET", site.url("/warm-up"))
    tracemalloc.start()
    try:
        with pytest.raises(OutsideError, match="over the limit"):
            await http.request("GET", site.url(), max_bytes=1 << 20)
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.slow
async def test_a_kept_connection_that_was_dropped_is_replaced_at_once(http):
    connections = []

    async def answer_once(reader, writer):
        connections.append(writer)
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
        await reader.read(4096)

    async with raw_server(answer_once) as url:
        bodies = [(await http.request("GET", url)).body for _ in range(2)]
        await http.close()
    assert bodies == [b"ok", b"ok"]
    assert len(connections) == 2


@table(
    ("other", "same"),
    {
        "letter case and default port do not count": ("https://EXAMPLE.org:443/b", True),
        "other scheme": ("http://example.org/", False),
        "other port": ("https://example.org:8443/", False),
        "subdomain": ("https://www.example.org/", False),
        "broken address": ("https://[", False),
    },
)
def test_an_origin_is_a_scheme_a_host_and_a_port(other, same):
    assert same_origin("https://example.org/a", other) is same
