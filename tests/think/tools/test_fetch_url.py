import pytest

from tests.support.site import Site
from veille.errors import InvalidError
from veille.net.redirects import MAX_REDIRECTS
from veille.think.tools.outside import MAX_RESULT_CHARS

WIKI = {"allow_private_fetch": ["wiki.test"]}


def at(site, host, path="/"):
    return site.url(path).replace("127.0.0.1", host)


@pytest.fixture
async def fetch_url(grant, names):
    names["wiki.test"] = names["other.test"] = ["127.0.0.1"]
    return (await grant(config=WIKI))["fetch_url"]


async def test_a_page_comes_as_fenced_text_with_its_links(fetch_url, site, read_outside):
    site.serve('<h1>News</h1><script>x()</script><p>See <a href="/v2">version 2</a> ```</p>')
    text = await fetch_url(at(site, "wiki.test"))
    assert text.startswith("````data\n")
    assert f"See version 2 ``` <{at(site, 'wiki.test', '/v2')}>" in text
    assert "x()" not in text
    assert site.requests[0].headers["Host"].startswith("wiki.test:")
    assert read_outside


@pytest.mark.parametrize(
    "host",
    ["127.0.0.1", "other.test", "127.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "wiki.test@127.0.0.1"],
)
async def test_a_private_address_is_refused_directly_and_after_a_redirect(fetch_url, site, hook, host):
    site.serve("", status=302, headers={"Location": at(hook, host)})
    assert "not a public address" in await fetch_url(at(hook, host))
    assert "not a public address" in await fetch_url(at(site, "wiki.test"))
    assert len(site.requests) == 1
    assert hook.requests == []


async def test_one_address_that_is_not_allowed_refuses_the_name(grant, names, site):
    names["both.test"] = ["127.0.0.1", "127.0.0.2"]
    tools = await grant(config={"allow_private_fetch": ["127.0.0.1"]})
    assert "not a public address" in await tools["fetch_url"](at(site, "both.test"))
    assert site.requests == []


async def test_a_name_is_looked_up_once_so_it_cannot_move_after_the_check(grant, names, site):
    answers = [["127.0.0.2"], ["127.0.0.1"]]
    names["moves.test"] = answers.pop
    site.serve("<p>Checked.</p>")
    tools = await grant(config={"allow_private_fetch": ["127.0.0.1"]})
    assert "Checked." in await tools["fetch_url"](at(site, "moves.test"))
    assert answers == [["127.0.0.2"]]


async def test_a_proxy_is_asked_for_the_checked_address_only(fetch_url, site, monkeypatch):
    with Site() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url())
        proxy.serve("<p>By proxy.</p>")
        assert "not a public address" in await fetch_url(at(site, "other.test"))
        assert "By proxy." in await fetch_url(at(site, "wiki.test"))
    assert [request.path for request in proxy.requests] == [site.url()]
    assert proxy.requests[0].headers["Host"].startswith("wiki.test:")


@pytest.mark.parametrize(
    "url", ["file:///notes.txt", "ftp://wiki.test/", "wiki.test", "http://", "http://[x", ""]
)
async def test_only_web_addresses_are_taken(fetch_url, url):
    assert "not an http or https address" in await fetch_url(url)


async def test_failures_are_told_to_the_model(fetch_url, site):
    site.serve("", "/loop", status=307, headers={"Location": "/loop"})
    site.serve("", "/file", status=302, headers={"Location": "file:///notes.txt"})
    assert "redirects more than" in await fetch_url(at(site, "wiki.test", "/loop"))
    assert len(site.requests) == MAX_REDIRECTS + 1
    assert "not an http" in await fetch_url(at(site, "wiki.test", "/file"))
    assert "404" in await fetch_url(at(site, "wiki.test", "/gone"))
    assert "Cannot find the host" in await fetch_url(at(site, "nowhere.test"))


async def test_a_long_page_comes_in_parts_from_one_request(fetch_url, site):
    site.serve("".join(f"<p>Line {number} of the page.</p>" for number in range(1000)))
    url = at(site, "wiki.test")
    first, second = await fetch_url(url), await fetch_url(url, 2)
    assert first.endswith("Part 1 of 2. Pass part=2 for the next.")
    assert len(first) < MAX_RESULT_CHARS + 100
    assert all((first + second).count(f"Line {number} of the page.") == 1 for number in range(1000))
    assert len(site.requests) == 1
    with pytest.raises(InvalidError, match="It has 2 parts"):
        await fetch_url(url, 3)


async def test_a_sources_headers_go_to_its_origin_and_secrets_are_masked(grant, site):
    site.serve("<p>one-literal-value, from-a-variable, the-model-key</p>")
    tools = await grant(
        config={"allow_private_fetch": True},
        environ={"WHO": "from-a-variable", "OPENAI_API_KEY": "the-model-key"},
        monitor_url=site.url(),
        headers=("Authorization: Bearer one-literal-value", "X-Who: $WHO"),
        select=("#absent",),
    )
    assert await tools["fetch_url"](site.url()) == "```data\n***, ***, ***\n```"
    assert site.requests[0].headers["X-Who"] == "from-a-variable"


async def test_a_sources_headers_go_to_no_other_origin(grant, site, hook):
    site.serve("", "/out", status=302, headers={"Location": hook.url()})
    hook.serve("<p>Elsewhere.</p>")
    tools = await grant(
        config={"allow_private_fetch": True}, monitor_url=site.url(), headers=("X-Key: hush",)
    )
    await tools["fetch_url"](hook.url())
    await tools["fetch_url"](site.url("/out"))
    assert [request.headers["X-Key"] for request in hook.requests] == [None, None]


async def test_a_refresh_is_checked_like_a_redirect(fetch_url, site, hook):
    site.serve(f'<meta http-equiv="refresh" content="0;url={hook.url()}">')
    assert "not a public address" in await fetch_url(at(site, "wiki.test"))
    assert hook.requests == []


async def test_a_placeholder_is_named_without_advice_for_a_watch(fetch_url, site):
    site.serve("<title>This domain is for sale</title><p>Make an offer.</p>")
    text = await fetch_url(at(site, "wiki.test"))
    assert "a parked domain's page" in text
    assert "--force" not in text
