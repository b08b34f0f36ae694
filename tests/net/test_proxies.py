import json

import pytest

from tests.support.site import Site
from tests.support.socks import socks_proxy
from tests.support.tables import table
from veille import Veille
from veille.errors import OutsideError
from veille.net.proxies import read_proxies


@pytest.fixture
def socks(home, monkeypatch):
    with socks_proxy(monkeypatch) as asked:
        yield asked


@table(
    ("exceptions", "url", "is_direct"),
    {
        "in a range": ("10.0.0.0/8", "http://10.1.2.3/", True),
        "outside a range": ("10.0.0.0/8", "http://11.1.2.3/", False),
        "in an IPv6 range": ("localhost, fd00::/8", "http://[fd12::1]:81/", True),
        "an IPv6 address": ("::1", "http://[::1]/", True),
        "an IPv6 address and its port": ("[::1]:81", "http://[::1]:81/", True),
        "a name is in no range": ("0.0.0.0/0", "http://example.org/", False),
        "a subdomain": ("Example.org", "https://www.example.org/", True),
        "a leading dot or star": ("*.example.org", "https://example.org/", True),
        "the end of another name": ("example.org", "https://myexample.org/", False),
        "another port": ("example.org:8443", "https://example.org/", False),
        "a star among others": ("a.test,*", "https://example.org/", True),
        "an entry that means nothing": ("10.0.0.0/99,,:", "http://10.0.0.1/", False),
    },
)
def test_no_proxy(home, monkeypatch, exceptions, url, is_direct):
    monkeypatch.setenv("ALL_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", exceptions)
    assert read_proxies().choose(url) == (None if is_direct else "http://proxy.test:3128")


def test_a_schemes_own_proxy_comes_before_all_proxy(home, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5h://all.test")
    monkeypatch.setenv("HTTPS_PROXY", "http://secure.test:3128/")
    assert read_proxies().choose("https://example.org/") == "http://secure.test:3128"
    assert read_proxies().choose("http://example.org/") == "socks5://all.test:1080"


@pytest.mark.parametrize("proxy", ["socks4://me:hush@proxy.test", "http://me:hush@proxy.test:port"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(home, monkeypatch, proxy):
    monkeypatch.setenv("ALL_PROXY", proxy)
    with pytest.raises(OutsideError, match="ALL_PROXY is not a proxy") as caught:
        read_proxies().choose("https://example.org/")
    assert "hush" not in str(caught.value)


async def test_a_socks_proxy_looks_the_name_up(http, site, socks):
    site.serve("page")
    assert (await http.request("GET", f"http://hidden.test:{site.port}/")).body == b"page"
    assert socks == [f"hidden.test:{site.port}"]


async def test_a_socks_proxy_that_is_down_is_named(http, site, monkeypatch):
    with Site() as gone:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{gone.port}")
    with pytest.raises(OutsideError, match=r"through the proxy.*ALL_PROXY"):
        await http.request("GET", site.url())
    assert site.requests == []


@table(("exceptions", "count"), {"by the proxy": ("", 4), "in a range of NO_PROXY": ("127.0.0.0/8", 0)})
def test_sources_the_model_and_deliveries_take_the_same_way(
    site, hook, model, socks, monkeypatch, exceptions, count
):
    monkeypatch.setenv("NO_PROXY", exceptions)
    site.serve("<p>Tea costs 4.</p>")
    model.script("Tea is dear.")
    with Site() as apprise, Veille() as veille:
        targets = [hook.url(), f"json://127.0.0.1:{apprise.port}/"]
        job = veille.jobs.create(
            schedule="every 1h", prompt="Tell me.", monitor_url=site.url(), deliver=targets
        )
        veille.runs.now(job.id, force=True)
    assert "Tea is dear." in json.dumps(hook.posts[0].json)
    assert "Tea is dear." in apprise.posts[0].json["message"]
    assert len(set(socks)) == count
