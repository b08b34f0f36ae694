"""What a watch sees of a page in a real browser."""

import socket

import pytest

from tests.sources.test_browser import settings  # noqa: F401
from tests.support.fetching import fetch
from veille.changes.compare import ParsedSource
from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.net import Http
from veille.settings import Settings
from veille.sources.fetched import Fetched

SHOP = """<style>.off { display: none } .ghost { visibility: hidden }</style><h1>Shop</h1>
<noscript><p>Turn on JavaScript</p></noscript>
<p class="{a}">In stock</p><p class="{b}">Sold out</p>
<table><tr class="{a}"><td>Ships today</td></tr></table>
<p><input type=submit class="{b}" value="Notify me"></p>
<p class=ghost>Token {n}</p>
<price-tag>Tea</price-tag>
<iframe src="{frame}"></iframe><iframe class=off srcdoc="<p>Tracker {n}</p>"></iframe>
<script>
const root = document.querySelector("price-tag").attachShadow({ mode: "closed" });
root.innerHTML = "<p>Buy <slot></slot> for {n} euros</p>";
</script>"""
PRICE = """<h1>Shop</h1><p id=price>Loading...</p><script>
fetch("/session");
fetch("/price").then(async answer => { if (answer.ok) price.textContent = await answer.text() });
</script>"""


@pytest.fixture
def load(site, settings, monkeypatch):  # noqa: F811
    trying = Settings(settings.home, {**settings.environ, "VEILLE_FETCH_TRIES": "3"})
    monkeypatch.setattr("veille.sources.rendering.QUIET_SECONDS", 0.3)

    async def load():
        source = Source(address=site.url(), render=True)
        return ParsedSource(source, await fetch(source, Http(), trying))

    return load


def serve_shop(site, hook, **values):
    page = SHOP
    for name, value in (values | {"frame": hook.url("/jobs/list")}).items():
        page = page.replace(f"{{{name}}}", str(value))
    site.serve(page)
    hook.serve(f"<p><a href=cook>{values['n']} cooks wanted</a></p>", "/jobs/list")
    return page


def stored(page):
    return page.compare_with(b"").baseline.pack()


def new_texts(comparison):
    return {edit.new.text for edit in comparison.edits if edit.new}


async def test_hidden_parts_shadow_roots_and_frames_are_read_as_they_are_shown(site, hook, load):
    serve_shop(site, hook, a="on", b="off", n=4)
    before = await load()
    assert [item.text for item in before.comparable.items] == [
        "Shop",
        "In stock",
        "Ships today",
        "Buy Tea for 4 euros",
        "4 cooks wanted",
    ]
    assert before.comparable.items[-1].link == hook.url("/jobs/cook")
    serve_shop(site, hook, a="off", b="on", n=5)
    changed = new_texts((await load()).compare_with(stored(before)))
    assert changed == {
        "Sold out",
        "Notify me",
        "(hidden) Ships today",
        "Buy Tea for 5 euros",
        "5 cooks wanted",
    }


async def test_a_snapshot_of_the_markup_alone_wakes_only_for_a_change_in_the_markup(site, hook, load):
    markup = serve_shop(site, hook, a="on", b="off", n=4)
    page = await load()

    def released(html):
        return stored(
            ParsedSource(page.spec, Fetched(html.encode(), "text/html; charset=utf-8", url=site.url()))
        )

    assert not page.compare_with(released(markup)).edits
    assert new_texts(page.compare_with(released(markup.replace("In stock", "Soon")))) == {"In stock"}


async def test_a_failed_data_request_fails_the_check_and_one_that_always_fails_does_not(site, load):
    site.serve(PRICE)
    site.serve("Tea costs $10", "/price")
    snapshot = stored(await load())
    site.serve("", "/price", status=503)
    half = await load()
    with pytest.raises(OutsideError, match=r"only in part.*HTTP 503"):
        half.compare_with(snapshot)
    with pytest.raises(OutsideError, match="only in part"):
        half.compare_with(b"")
    assert new_texts(half.compare_with(snapshot, force=True)) == {"Loading..."}
    site.serve("Tea costs $12", "/price")
    assert new_texts((await load()).compare_with(snapshot)) == {"Tea costs $12"}


@pytest.fixture
def silent():
    """The address of a server that never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}/"


async def test_the_time_limit_is_for_all_tries_together(site, load, silent, monkeypatch):
    monkeypatch.setattr("veille.sources.rendering.RENDER_SECONDS", 5)
    site.serve(f"<script src='{silent}'></script><p>Tea</p>")
    with pytest.raises(OutsideError, match="within 5s"):
        await load()
    assert len([asked for asked in site.requests if asked.path == "/"]) <= 1


async def test_a_frame_that_never_answers_does_not_hold_up_the_page(site, load, silent, monkeypatch):
    monkeypatch.setattr("veille.sources.rendering.SETTLE_SECONDS", 0.5)
    site.serve(f"<p>Tea</p><iframe src='{silent}'></iframe>")
    assert [item.text for item in (await load()).comparable.items] == ["Tea"]


async def test_a_server_error_is_tried_again(site, load):
    site.serve("<p>Later</p>", status=503)
    with pytest.raises(OutsideError, match="503"):
        await load()
    assert len([asked for asked in site.requests if asked.path == "/"]) == 3
