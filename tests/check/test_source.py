import asyncio
import pickle
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from tests.support.changes import change_in
from tests.support.feeds import entry, rss
from tests.support.site import Site
from tests.support.tables import table
from veille.check.source import check_for_change
from veille.errors import InvalidError, OutsideError
from veille.jobs.source import Source
from veille.net import Http
from veille.readers.html import ParsedPage
from veille.report.listing import BATCH_CHARS
from veille.settings import Settings
from veille.sources.fetched import Asking
from veille.sources.heavy import MAX_LIGHT_BYTES

PRICES = "<h1>Prices</h1><p>Free is free</p><p>Pro costs ${} a month</p><script>nonce={}</script>"


class Watcher:
    """Keeps the snapshot between looks, as the store does."""

    def __init__(self, spec, home):
        self.spec, self.settings, self.http = spec, Settings(home), Http()
        self.snapshot, self.content, self.loads = None, b"", 0

    def load(self):
        self.loads += 1
        return self.content

    async def look(self, commit=True, force=False):
        asking = Asking(self.http, self.settings, datetime.now(UTC), force=force)
        self.seen = await check_for_change(self.spec, self.snapshot, self.load, asking)
        if commit and self.seen.snapshot:
            self.snapshot = replace(self.seen.snapshot, content=b"")
            self.content = self.seen.snapshot.content or self.content
        return change_in(self.seen)


@pytest.fixture
def site():
    with Site() as site:
        site.serve(PRICES.format(10, 1))
        yield site


@pytest.fixture
async def watcher(site, tmp_path):
    watcher = Watcher(Source(address=site.url()), tmp_path)
    yield watcher
    await watcher.http.close()


async def test_the_first_look_shows_the_source(watcher, site):
    change = await watcher.look()
    assert change.first
    assert change.for_model().endswith("\n\nPrices\nFree is free\nPro costs $10 a month")
    assert change.digest().startswith(f"Now watching {site.url()} (3 lines).\n\n> Prices\n")


async def test_a_later_look_shows_the_difference_in_context(watcher, site):
    await watcher.look()
    site.serve(PRICES.format(12, 2))
    change = await watcher.look()
    assert not change.first
    assert change.for_model().endswith("  Free is free\n- Pro costs $10 a month\n+ Pro costs $12 a month")
    assert (
        change.digest() == f"{site.url()} changed.\n\n**Prices**\n\n- Changed: Pro costs [$10 → $12] a month"
    )


@table(("etag", "status"), {"with an ETag": (True, 304), "without an ETag": (False, 200)})
async def test_the_same_bytes_load_and_write_nothing(watcher, site, etag, status):
    site.serve(PRICES.format(10, 1), etag=etag)
    await watcher.look()
    assert await watcher.look() is None
    assert watcher.seen.snapshot is None
    assert watcher.loads == 0
    assert site.requests[-1].status == status


async def test_new_bytes_with_the_same_text_only_renew_the_validators(watcher, site):
    await watcher.look()
    site.serve(PRICES.format(10, 2))
    assert await watcher.look() is None
    assert watcher.seen.snapshot.content == b""
    await watcher.look()
    assert site.requests[-1].status == 304


async def test_a_change_that_was_not_committed_is_seen_again(watcher, site):
    await watcher.look()
    site.serve(PRICES.format(12, 1))
    failed = await watcher.look(commit=False)
    assert (await watcher.look()).for_model() == failed.for_model()


@table(("second", "is_sent"), {"in the same second": ("00", False), "a second later": ("01", True)})
async def test_last_modified_is_trusted_only_once_its_second_is_over(watcher, site, second, is_sent):
    dates = {"Last-Modified": "Fri, 01 Jan 2027 00:00:00 GMT", "Date": f"Fri, 01 Jan 2027 00:00:{second} GMT"}
    site.serve("text", etag=False, headers=dates)
    await watcher.look()
    await watcher.look()
    assert ("If-Modified-Since" in site.requests[-1].headers) == is_sent


@table(
    ("body", "status", "cause"),
    {
        "server error": ("Oops", 500, "500"),
        "forbidden": ("No", 403, "403"),
        "blank body": (" \n", 200, "empty"),
        "no visible text": ("<div id=app></div>", 200, "no visible"),
    },
)
async def test_an_error_or_an_empty_page_is_a_failure_and_not_a_change(watcher, site, body, status, cause):
    await watcher.look()
    site.serve(body, status=status)
    with pytest.raises(OutsideError, match=cause):
        await watcher.look()


async def test_force_shows_an_unchanged_source(watcher):
    await watcher.look()
    change = await watcher.look(force=True)
    assert not change.first
    assert "Pro costs $10" in change.for_model()
    assert change.digest().startswith("No change")


async def test_a_new_address_starts_a_new_baseline_and_its_token_is_not_shown(watcher, site):
    await watcher.look()
    moved = Source(address=site.url("/?token=hush"))
    assert moved.key != watcher.spec.key
    watcher.spec, watcher.snapshot = moved, None
    change = await watcher.look()
    assert change.first
    assert "hush" not in change.for_model() + change.digest()


async def test_damaged_content_starts_a_new_baseline(watcher, site):
    await watcher.look()
    watcher.content = b"damaged"
    site.serve(PRICES.format(12, 1))
    assert (await watcher.look()).first


async def test_a_large_feed_shows_its_top_and_says_so(watcher, site):
    site.serve(rss(*map(entry, range(2000))))
    shown = (await watcher.look()).for_model()
    assert "Only its top" in shown
    assert len(shown) < BATCH_CHARS + 300
    assert await watcher.look() is None


async def test_a_script_is_compared_exactly_and_may_print_nothing(watcher, tmp_path):
    script = tmp_path / "check.sh"
    watcher.spec = Source(kind="script", address=str(script))

    async def look(output):
        script.write_text(f"printf '{output}'")
        return await watcher.look()

    assert "It is empty" in (await look("")).for_model()
    assert (await look("<b>up</b>")).for_model().endswith("+ <b>up</b>")
    assert await look("<b>up</b>") is None
    assert await look('{"wakeAgent": false}') is None
    assert "spacing only" in (await look("<b>up</b> ")).digest()
    assert "Removed: \\<b>up" in (await look("")).digest()


async def test_an_edited_rule_makes_no_false_report_and_loses_no_change(watcher, site):
    await watcher.look()
    watcher.spec = replace(watcher.spec, select=("p",))
    assert await watcher.look() is None
    site.serve(PRICES.format(12, 1))
    watcher.spec = replace(watcher.spec, ignore=("Free",))
    assert "$12" in (await watcher.look()).for_model()


async def test_a_change_is_confirmed_although_the_server_would_say_304(watcher, site):
    watcher.spec = replace(watcher.spec, confirm=2)
    await watcher.look()
    site.serve(PRICES.format(12, 1))
    assert [bool(await watcher.look()) for _ in range(3)] == [False, True, False]


async def test_a_bot_challenge_is_a_failure(watcher, site):
    await watcher.look()
    site.serve("<title>Just a moment...</title><h1>Checking your browser before accessing the site</h1>")
    with pytest.raises(OutsideError, match="challenge"):
        await watcher.look()


FEED = "<rss><channel><item><title>Outage</title><link>https://example.com/{}</link></item></channel></rss>"
RECORD = '[{{"id": 1, "name": "kiln", "size": 9, "{}": {}}}]'


@table(
    ("old", "new", "wakes"),
    {
        "a long id in a link wakes": (FEED.format("i/" + "a1" * 12), FEED.format("i/" + "b2" * 12), True),
        "a link's query wakes": (FEED.format("show?story=1"), FEED.format("show?story=2"), True),
        "a tracking parameter does not": (FEED.format("a?utm_term=1"), FEED.format("a?utm_term=2"), False),
        "a move between labels wakes": ("Open:\nElm\nOak\nShut:\nAsh", "Open:\nElm\nShut:\nOak\nAsh", True),
        "a move between capital headings wakes": (
            "NORTH\nElm\nOak\nSOUTH\nAsh",
            "NORTH\nElm\nSOUTH\nOak\nAsh",
            True,
        ),
        "a move between lists wakes": (
            "North\n- Elm\n- Oak\nSouth\n- Ash",
            "North\n- Elm\nSouth\n- Oak\n- Ash",
            True,
        ),
        "a new order does not": ("Open:\nElm\nOak", "Open:\nOak\nElm", False),
        "a download counter does not": (
            RECORD.format("download_count", 7),
            RECORD.format("download_count", 8),
            False,
        ),
        "a download allowance wakes": (
            RECORD.format("downloads", 500),
            RECORD.format("downloads", 250),
            True,
        ),
        "a stock count wakes": (RECORD.format("stock_count", 7), RECORD.format("stock_count", 8), True),
        "a record's only figure wakes": (
            '{"name": "kiln", "likes": 7}',
            '{"name": "kiln", "likes": 8}',
            True,
        ),
    },
)
async def test_what_wakes_in_feeds_text_and_records(watcher, site, old, new, wakes):
    site.serve(old)
    await watcher.look()
    site.serve(new)
    assert bool(await watcher.look()) == wakes


@table("source", {"feed": FEED.format("a"), "JSON": RECORD.format("price", 1), "HTML": PRICES})
async def test_a_sign_in_page_is_a_failure_and_the_snapshot_is_kept(watcher, site, source):
    site.serve(source)
    await watcher.look()
    site.serve("<title>Sign in</title><form><input type=password>Password</form>")
    with pytest.raises(OutsideError, match="sign-in"):
        await watcher.look()
    site.serve(source)
    assert await watcher.look() is None


@table("source", {"feed": FEED.format("a"), "JSON": RECORD.format("price", 1)})
async def test_data_that_turns_into_a_web_page_is_a_failure(watcher, site, source):
    site.serve(source)
    await watcher.look()
    site.serve("<html><h1>Well, this is awkward</h1></html>")
    with pytest.raises(OutsideError, match="web page instead"):
        await watcher.look()


async def test_a_pathological_pattern_leaves_the_event_loop_free(watcher, site):
    watcher.spec = replace(watcher.spec, ignore=("(a|aa)+$",))
    site.serve(f"<p>{'a' * 200}!</p>")
    looking, turns = asyncio.create_task(watcher.look()), 0
    while not looking.done():
        await asyncio.sleep(0.01)
        turns += 1
    assert isinstance(looking.exception(), InvalidError)
    assert turns > 20


@pytest.mark.parametrize(
    ("body", "cause"),
    [("<div>" * 100_000, "nests tags"), ("<div>Redesigned</div>", "'p' matches nothing")],
    ids=["nesting", "selector"],
)
async def test_a_change_made_while_the_page_was_unreadable_is_seen(watcher, site, body, cause):
    watcher.spec = replace(watcher.spec, select=("p",))
    await watcher.look()
    site.serve(body)
    with pytest.raises(OutsideError, match=cause):
        await watcher.look()
    site.serve(PRICES.format(12, 1))
    assert "- Pro costs $10" in (await watcher.look()).for_model()


async def test_a_heavy_page_is_compared_like_any_other_even_once_it_has_shrunk(watcher, site):
    padding = f"<!--{'x' * MAX_LIGHT_BYTES}-->"
    site.serve(PRICES.format(10, 1) + padding)
    assert (await watcher.look()).first
    site.serve(PRICES.format(10, 2) + padding)
    assert await watcher.look() is None
    site.serve(PRICES.format(12, 3) + padding)
    assert "[$10 → $12]" in (await watcher.look()).digest()
    site.serve(PRICES.format(14, 4))
    assert "[$12 → $14]" in (await watcher.look()).digest()


@table(
    "unseen",
    {
        "script": "<script nonce={0}>key = {0}</script>",
        "meta tag and comment": "<meta name=csrf content={0}><!-- served in {0} ms -->",
        "form action and hidden input": "<form action=/go/{0}><input type=hidden value={0}></form>",
        "attributes": "<p data-request={0} onclick=go({0})>Hello</p>",
    },
)
def test_the_markup_leaves_out_what_nobody_sees(unseen):
    one, other = (ParsedPage(unseen.format(n), "", Source(), exact=False).markup() for n in (1, 2))
    assert one == other != ""


@table(
    ("page", "select"),
    {
        "attribute quoted as code": ('<p>Write <code>&lt;p data-size="{}"&gt;</code></p>', ()),
        "comment quoted as text": ("<p>Write &lt;!-- {} --&gt;</p>", ()),
        "markup inside xmp": ('<xmp><p data-size="{}"></xmp>', ()),
        "label of a button": ("<p>Go</p><input type=submit value={}>", ()),
        "target of a fold": ("<p data-target=a{}>Open</p><p id=a1 hidden>Folded away</p>", ()),
        "selected script": ("<p>Go</p><script>price = {}</script>", ("script",)),
        "selected meta tag": ("<p>Go</p><meta name=price content={}>", ("meta",)),
    },
)
async def test_what_only_looks_unseen_still_counts(watcher, site, page, select):
    watcher.spec = replace(watcher.spec, select=select)
    site.serve(page.format(1))
    await watcher.look()
    site.serve(page.format(2))
    assert (await watcher.look()).edits


async def test_the_same_bytes_load_no_reader(watcher):
    await watcher.look()
    script = (
        "import asyncio, datetime, pickle, sys\n"
        "from veille.sources.fetched import Asking\n"
        "from veille.net import Http\n"
        "from veille.check.source import check_for_change\n"
        "async def look(spec, snapshot, settings):\n"
        "    asking = Asking(http := Http(), settings, datetime.datetime.now(datetime.UTC))\n"
        "    seen = await check_for_change(spec, snapshot, bytes, asking)\n"
        "    await http.close()\n"
        "    print(seen.snapshot, {'selectolax', 'veille.readers.formats'} & set(sys.modules))\n"
        "asyncio.run(look(*pickle.load(sys.stdin.buffer)))\n"
    )
    given = pickle.dumps((watcher.spec, watcher.snapshot, Settings(watcher.settings.home, {})))
    ran = await asyncio.to_thread(
        subprocess.run, [sys.executable, "-c", script], input=given, capture_output=True
    )
    assert ran.stdout == b"None set()\n", ran.stderr


@table("noise", {"time stamp": "Updated: <time>10:0{}:59</time>", "request id": "Request ID: f3a{}9c"})
async def test_a_page_whose_noise_moved_on_keeps_its_snapshot(watcher, site, noise):
    def serve(price, tick):
        site.serve(f"{PRICES.format(price, tick)}<p>{noise.format(tick)}</p>")

    serve(10, 1)
    await watcher.look()
    before = watcher.snapshot.content
    serve(10, 2)
    assert await watcher.look() is None
    assert watcher.snapshot.content == before
    serve(12, 3)
    assert "[$10 → $12]" in (await watcher.look()).digest()


@table(
    "page",
    {
        "same time as the stamp": "<p>Doors open at 10:0{}</p><p>Updated: 10:01</p>",
        "stamp with a zero-width space": "<p>Doors open at 10:0{}</p><p>Updated: 10:&#8203;01</p>",
        "stamp's words in a heading": "<h2>Next > updated 10:0{}</h2><p>Fares</p>",
        "second date after a stamp": "<p>Last updated 3 May 2026, 1{} June 2026</p>",
        "stamp split by a tag": "<p>Doors open at 10:0{}</p><p>Updated: 10:<b>01</b></p>",
        "time in a link": "<p><a href='/files/10:0{}.pdf'>Plan</a></p><p>Updated: 10:<b>01</b></p>",
    },
)
async def test_a_figure_that_is_noise_in_one_place_still_counts_in_another(watcher, site, page):
    site.serve(page.format(1))
    await watcher.look()
    site.serve(page.format(2))
    assert (await watcher.look()).edits


async def test_a_build_number_is_not_taken_for_the_hash_whose_place_it_takes(watcher, site):
    site.serve("<p>Fares</p><p>Build ID: 8f3a</p>")
    await watcher.look()
    site.serve("<p>Fares</p><p>Build ID: 4512</p>")
    assert (await watcher.look()).edits
