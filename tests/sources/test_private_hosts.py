"""Where a source may lead. `site` is the source, and `hook`, under another name, is a private host."""

import os
import socket
from base64 import b64encode

import pytest

from tests.sources.test_browser import settings  # noqa: F401
from tests.support.command import script
from tests.support.site import Site
from tests.support.socks import socks_proxy
from tests.support.tables import table
from veille.net import lookup, reach

SETTING = "allow_private_fetch"
PAYROLL = "<p>The payroll</p>"
WAYS = {
    "a redirect": lambda url: {"body": "", "status": 302, "headers": {"Location": url}},
    "a refresh": lambda url: {"body": f'<meta http-equiv=refresh content="0;url={url}">'},
    "a Refresh header": lambda url: {"body": "<p>Moved</p>", "headers": {"Refresh": f"0;url={url}"}},
}
# Each way in which a page asks for something, with a path of its own. The page ends once all have ended.
GREEDY = """<h1>Shop</h1><p id=n>0</p>
<iframe src="THERE/frame"></iframe><iframe src="/to-frame"></iframe>
<link rel=stylesheet href="THERE/style"><script src="THERE/script"></script><script>
const worker = (Kind, code) => new Kind(URL.createObjectURL(new Blob([code])));
const ask = (path) => `fetch("THERE/${path}", { mode: "no-cors" }).catch(() => {})`;
const message = (port) => new Promise((done) => (port.onmessage = done));
const busy = setInterval(() => n.textContent++, 50);
navigator.sendBeacon("THERE/beacon");
open("THERE/window");
Promise.allSettled([
    eval(ask("fetch")),
    fetch("/to-fetch", { mode: "no-cors" }),
    new Promise((done) => (new WebSocket("THERE/socket".replace("http", "ws")).onclose = done)),
    message(worker(Worker, `${ask("worker")}.then(() => postMessage(1))`)),
    message(worker(SharedWorker, `onconnect = async (event) => {
        await ${ask("shared")};
        event.ports[0].postMessage(1);
    }`).port),
]).then(() => { clearInterval(busy); n.textContent = "Done" });
</script>"""
ASKED = "frame moved-frame style script beacon window fetch moved-fetch socket worker shared"


def at(server, host, path="/"):
    return f"http://{host}:{server.port}{path}"


@pytest.fixture
def watch(veille):
    """Run a new job once, and return the run."""

    def watch(url, **options):
        return veille.runs.now(veille.jobs.create("every 1h", monitor_url=url, **options).id, force=True)

    return watch


@pytest.fixture
def render(watch, settings):  # noqa: F811
    return lambda url: watch(url, render=True)


@table("way", WAYS)
@pytest.mark.parametrize("host", ["localhost", "wiki.localhost"])
def test_a_watched_page_cannot_lead_to_a_private_host(watch, site, hook, way, host):
    site.serve(**way(at(hook, host)))
    run = watch(site.url())
    assert f"{host} is not a public address" in run.error
    assert SETTING in run.error
    assert hook.requests == []


@table(
    ("source", "target", "allowed"),
    {
        "its own host, on another port": ("127.0.0.1", "127.0.0.1", ""),
        "a host under its parent domain": ("wiki.corp.localhost", "docs.corp.localhost", ""),
        "an allowed name": ("127.0.0.1", "localhost", "localhost"),
        "an allowed network": ("localhost", "127.0.0.1", "127.0.0.0/8"),
    },
)
def test_a_private_source_may_lead_to(watch, site, hook, monkeypatch, source, target, allowed):
    monkeypatch.setenv("VEILLE_ALLOW_PRIVATE_FETCH", allowed)
    # The resolvers of some systems do not know the names under localhost.
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: look_up("127.0.0.1", *rest, **more))
    site.serve(**WAYS["a redirect"](at(hook, target)))
    hook.serve(PAYROLL)
    assert "The payroll" in watch(at(site, source)).report


def test_a_public_host_is_reached_at_the_address_that_was_checked(watch, site, hook, monkeypatch):
    answers = [["127.0.0.1"]]
    monkeypatch.setattr(lookup, "resolve", lambda _: answers.pop())
    monkeypatch.setattr(reach, "is_public", lambda _: True)
    site.serve(**WAYS["a redirect"](at(hook, "news.test")))
    hook.serve("<p>The news</p>")
    assert "The news" in watch(site.url()).report


@table(
    ("host", "is_sent"),
    {
        "a name that only the proxy knows": ("news.test", True),
        "a name that is private here": ("wiki.test", False),
        "a name that cannot be public": ("wiki.lan", False),
        "an address": ("127.0.0.1", False),
    },
)
def test_behind_a_proxy_names_are_sent_unless_known_to_be_private(watch, site, monkeypatch, host, is_sent):
    monkeypatch.setattr(lookup, "resolve", lambda name: ["127.0.0.1"] if name == "wiki.test" else [])
    monkeypatch.setenv("HTTP_PROXY", site.url())
    site.serve(**WAYS["a redirect"](at(site, host, "/next")))
    site.serve("<p>The news</p>", "/next")
    run = watch("http://source.test/")
    assert [each.path for each in site.requests] == ["http://source.test/", at(site, host, "/next")][
        : 1 + is_sent
    ]
    assert (SETTING in (run.error or "")) != is_sent


@table("options", {"plain": {}, "rendered": {"render": True}})
def test_behind_a_socks_proxy_no_name_is_looked_up(watch, site, monkeypatch, request, options):
    if options:
        request.getfixturevalue("settings")
    looked_up = []
    monkeypatch.setattr(lookup, "resolve", looked_up.append)
    site.serve(**WAYS["a redirect"](at(site, "news.test", "/next")))
    site.serve("<p>The news</p>", "/next")
    with socks_proxy(monkeypatch) as asked:
        assert "The news" in watch(at(site, "source.test"), **options).report
    assert {f"source.test:{site.port}", f"news.test:{site.port}"} <= set(asked)
    assert looked_up == []


@table(("allowed", "asked"), {"by default": ("", ""), "once it is allowed": ("localhost", ASKED)})
def test_what_a_rendered_page_may_ask_of_a_private_host(render, site, hook, monkeypatch, allowed, asked):
    monkeypatch.setenv("VEILLE_ALLOW_PRIVATE_FETCH", allowed)
    site.serve(GREEDY.replace("THERE", at(hook, "localhost", "")))
    for kind in ("frame", "fetch"):
        site.serve(path=f"/to-{kind}", **WAYS["a redirect"](at(hook, "localhost", f"/moved-{kind}")))
    hook.serve(PAYROLL, "/frame")
    report = render(site.url()).report
    assert "Done" in report
    assert ("The payroll" in report) == bool(allowed)
    assert {each.path[1:] for each in hook.requests} - {"favicon.ico"} == set(asked.split())


@table("way", WAYS | {"a script": lambda url: {"body": f"<p>Wait</p><script>location = '{url}'</script>"}})
def test_a_rendered_page_cannot_move_to_a_private_host(render, site, hook, way):
    site.serve(**way(at(hook, "localhost")))
    error = render(site.url()).error
    assert "localhost is not a public address" in error
    assert SETTING in error
    assert hook.requests == []


def test_a_page_that_is_empty_for_want_of_a_private_host_names_it(render, site, hook):
    site.serve(f"<main></main><script src='{at(hook, 'localhost')}'></script>")
    error = render(site.url()).error
    assert "localhost is not a public address" in error
    assert SETTING in error


def test_a_rendered_page_sends_no_packet_by_webrtc(render, site):
    with socket.socket(type=socket.SOCK_DGRAM) as private:
        private.bind(("127.0.0.1", 0))
        site.serve(f"""<p>Call us</p><script>
            const urls = "stun:127.0.0.1:{private.getsockname()[1]}";
            const call = new RTCPeerConnection({{ iceServers: [{{ urls }}] }});
            call.createDataChannel(""); call.setLocalDescription();
        </script>""")
        assert "Call us" in render(at(site, "localhost")).report
        with pytest.raises(BlockingIOError):
            private.recv(1, socket.MSG_DONTWAIT)


def test_a_rendered_pages_own_name_cannot_move_while_it_loads(render, site, hook, monkeypatch):
    looked_up = []
    monkeypatch.setattr(lookup, "resolve", lambda name: looked_up.append(name) or ["127.0.0.1"])
    site.serve(f"<p>Shop</p><iframe src='{at(hook, 'shop.test')}'></iframe>")
    hook.serve("<p>Prices</p>")
    assert "Prices" in render(at(site, "shop.test")).report
    assert looked_up.count("shop.test") == 1


def test_a_connection_that_is_kept_alive_carries_no_request_for_another_host(render, site, monkeypatch):
    """Were it passed on unseen, the owner's proxy would send it wherever it asks."""
    monkeypatch.setattr(lookup, "resolve", lambda _: [])
    monkeypatch.setattr("tests.support.site.Handler.protocol_version", "HTTP/1.1")
    monkeypatch.setenv("HTTP_PROXY", at(site, "me:hush@127.0.0.1"))
    page = f"""<p id=p>Shop</p><script>(async () => {{
        await fetch("{at(site, "localhost", "/private")}").catch(() => {{}});
        await fetch("/order", {{method: "POST", body: "x".repeat(200000)}});
        p.textContent = await (await fetch("/price")).text();
    }})()</script>"""
    site.serve(page, headers={"Connection": "keep-alive"})
    site.serve("Tea costs 4", "/price")
    assert "Tea costs 4" in render("http://shop.test/").report
    assert all(each.path.startswith("http://shop.test/") for each in site.requests)
    assert [len(each.body) for each in site.posts] == [200_000]
    assert {each.headers["Proxy-Authorization"] for each in site.requests} == {
        f"Basic {b64encode(b'me:hush').decode()}"
    }


def test_a_rendered_source_that_is_down_says_so(render):
    with Site() as gone:
        url = gone.url()
    assert "connection refused" in render(url).error


@table(
    ("complaint", "unsandboxed"),
    {
        "a missing library": ("error while loading shared libraries: libnss3.so", [False]),
        "root": (
            "Running as root without --no-sandbox is not supported. See https://crbug.com/638180.",
            [False, True],
        ),
        "a container": ("No usable sandbox! Update your kernel.", [False, True]),
    },
)
def test_the_sandbox_is_dropped_only_where_there_can_be_none(
    render, site, home, monkeypatch, complaint, unsandboxed
):
    starts = home / "starts"
    program = (
        home
        / "scripts"
        / script(home, "browser", f"#!/bin/sh\necho \"$*\" >>{starts}\necho '{complaint}' >&2\nexit 1\n")
    )
    program.chmod(0o700)
    monkeypatch.setenv("VEILLE_BROWSER", os.fspath(program))
    assert "Cannot start the browser" in render(site.url()).error
    assert ["--no-sandbox" in line for line in starts.read_text().splitlines()] == unsandboxed


def test_a_name_that_an_agent_gave_must_be_public_at_every_check(veille, site, monkeypatch):
    monkeypatch.setattr(lookup, "resolve", lambda _: ["127.0.0.1"])
    site.serve(PAYROLL)
    job = veille.delegate("mcp").create({"schedule": "1h", "monitor_url": at(site, "news.test")}).id
    assert SETTING in veille.runs.now(job).error
    assert site.requests == []
    monkeypatch.setenv("VEILLE_ALLOW_PRIVATE_FETCH", "news.test")
    assert "payroll" in veille.runs.now(job).report
