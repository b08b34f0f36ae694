import asyncio
import os
import subprocess
import sys
import tempfile

import pytest

from tests.support.fetching import fetch, fetch_with_state
from tests.support.tables import table
from veille.errors import BlockedError, OutsideError
from veille.jobs.source import Source
from veille.net import Http
from veille.settings import Settings
from veille.sources import browser
from veille.sources.http import preflight

APP = """<meta charset=latin1><main>Loading</main><script>
setTimeout(async () => {
    document.querySelector("main").textContent = "Price: " + await (await fetch("/price")).text();
}, 200);
</script>"""


@pytest.fixture
def settings(home):
    settings = Settings(home, os.environ)
    try:
        browser.find_browser(settings)
    except BlockedError as error:
        if os.environ.get("VEILLE_TEST_BROWSER"):
            raise
        pytest.skip(str(error))
    return settings


def job(url, *headers):
    return Source(address=url, headers=headers, render=True)


async def test_a_page_built_by_javascript_is_read_and_headers_stay_at_its_origin(site, hook, settings):
    site.serve(f"{APP}<script src='/moved.js'></script><script src='{hook.url('/a.js')}'></script>")
    site.serve("12 €", "/price")
    site.serve("", "/moved.js", status=302, headers={"Location": hook.url("/b.js")})
    fetched, state = await fetch_with_state(job(site.url(), "X-Key: hush"), Http(), settings)
    assert "<main>Price: 12 €</main>" in fetched.body.decode()
    assert fetched.url == site.url()
    assert not state.strip()
    own = [asked for asked in site.requests if asked.path != "/favicon.ico"]
    assert {asked.headers["X-Key"] for asked in own} == {"hush"}
    assert own[0].headers["User-Agent"].startswith("veille/")
    assert {asked.path: asked.headers["X-Key"] for asked in hook.requests} == {"/a.js": None, "/b.js": None}


@table("body", {"with a body": "<p>Later</p>", "without a body": ""})
async def test_an_error_status_fails_as_it_does_without_a_browser(site, settings, body):
    site.serve(body, status=429, headers={"Retry-After": "90"})
    with pytest.raises(OutsideError, match="429") as caught:
        await fetch(job(site.url()), Http(), settings)
    assert caught.value.retry_after == 90


async def test_a_restless_page_is_taken_as_it_stands_through_the_proxy(site, hook, settings, monkeypatch):
    monkeypatch.setattr("veille.sources.rendering.SETTLE_SECONDS", 0.5)
    monkeypatch.setenv("HTTP_PROXY", hook.url())
    hook.serve("<p id=n>0</p><script>setInterval(() => n.textContent++, 10)</script>")
    assert b'<p id="n">' in (await fetch(job(site.url()), Http(), settings)).body
    assert not site.requests


@pytest.fixture
def folder(monkeypatch):
    """Where the browser keeps its profile. `tmp_path` is too long for the socket that it puts there."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        yield folder


async def test_cancelling_closes_a_browser_that_is_stuck(site, settings, folder):
    site.serve("<script>fetch('/started'); setTimeout(() => { for (;;); }, 50)</script>")
    loading = asyncio.create_task(fetch(job(site.url()), Http(), settings))
    while len(site.requests) < 2 and not loading.done():  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    assert folder in processes()
    loading.cancel()
    with pytest.raises(asyncio.CancelledError):
        await loading
    assert folder not in processes()


def processes():
    return subprocess.check_output(["ps", "-Aww", "-o", "args"], text=True)


async def test_a_program_that_is_no_browser_fails_with_the_fix(site, settings):
    broken = Settings(settings.home, os.environ, config={"browser": "false"})
    with pytest.raises(OutsideError, match="Cannot start the browser"):
        await fetch(job(site.url()), Http(), broken)


def test_without_playwright_the_job_is_blocked(site, home, monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)
    with pytest.raises(BlockedError, match=r"\.\[browser\]"):
        preflight(job(site.url()), Settings(home))


@table(
    ("config", "cause"),
    {
        "none installed": ({}, "needs Chromium"),
        "the configured one is missing": ({"browser": "~/none"}, "Cannot find"),
    },
)
def test_without_a_browser_the_job_is_blocked(site, home, monkeypatch, config, cause):
    pytest.importorskip("playwright")
    monkeypatch.setattr(browser, "BROWSER_PROGRAMS", ())
    with pytest.raises(BlockedError, match=cause):
        preflight(job(site.url()), Settings(home, {"PLAYWRIGHT_BROWSERS_PATH": str(home)}, config=config))
