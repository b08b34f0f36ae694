"""`fetch_url`: a shown page that the model chose, read as a source would be, from a public address only."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from veille.addresses.shown import OWNER, NotShownError, Shown, ShownAddresses
from veille.addresses.spelling import whole
from veille.errors import VeilleError
from veille.jobs.source import Source
from veille.net import Http, same_origin
from veille.net.reach import Reach
from veille.net.urls import parse_url
from veille.records.proposals import Ask
from veille.settings import Settings
from veille.sources.request import credentials_of, source_for
from veille.think.tools.kinds import Tool
from veille.think.tools.outside import OutsideTextGuard

MAX_HOST_CHARS = 253


def fetch_tool(
    http: Http,
    reach: Reach,
    sources: Sequence[Source],
    settings: Settings,
    outside: OutsideTextGuard,
    shown: ShownAddresses,
    propose: Callable[[Ask], None],
) -> Tool:
    latest: dict[str, str] = {}  # so that the parts of one page fit together

    async def read(page: Shown) -> str:
        from veille.readers.whole_page import page_text
        from veille.sources.public import fetch_public

        url = page.address
        source = source_for(url, [each for each in sources if page.by & {OWNER, each.id}])
        credentials = credentials_of(source, settings) if source else None
        fetched = await fetch_public(url, http, reach, settings, credentials=credentials)
        text = await page_text(url, fetched, links=True)
        # A page that a source led to on its own site speaks for that source.
        by = [source.id] if source and same_origin(source.url, fetched.url) else []
        await asyncio.to_thread(lambda: shown.add_page(page, outside.mask(text), by))
        return text

    async def fetch_url(url: str, part: int = 1) -> str:
        """Read a web page, feed, JSON or PDF as text."""
        if part == 1 or url not in latest:
            try:
                page = await asyncio.to_thread(shown.to_fetch, url.strip())
            except NotShownError:
                if ask := _ask_for(whole(url.strip()), reach):
                    propose(ask)
                raise
            try:
                text = await read(page)
            except VeilleError as error:  # it may quote the page, or a host that the page redirected to
                return outside.show_failure(str(error))
            latest.clear()
            latest[url] = text
        return await asyncio.to_thread(partial(outside.show_part, latest[url], part))

    return fetch_url


def _ask_for(address: str, reach: Reach) -> Ask | None:
    """Only the origin is named, and its name is not looked up: the rest, or the name, may be the leak."""
    with suppress(ValueError):
        url = parse_url(address)
        host, origin = url.raw_host or "", str(url.origin())
        if len(host) <= MAX_HOST_CHARS and not reach.refuses_by_looks(host):
            text = (
                f"Let the job fetch, and link to, any address at {origin}."
                " A page could then make its model send that site what it knows, memory included."
            )
            return Ask("fetch", text, {"origin": origin})
    return None
