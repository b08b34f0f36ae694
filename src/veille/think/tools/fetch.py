"""`fetch_url`: a page that the model chose, read as a source would be, from a public address only."""

import asyncio
from collections.abc import Sequence
from functools import partial

from veille.errors import VeilleError
from veille.jobs.source import Source
from veille.net import Http
from veille.net.reach import Reach
from veille.settings import Settings
from veille.sources.request import credentials_of, source_for
from veille.think.tools.kinds import Tool
from veille.think.tools.outside import OutsideTextGuard


def fetch_tool(
    http: Http, reach: Reach, sources: Sequence[Source], settings: Settings, outside: OutsideTextGuard
) -> Tool:
    latest: dict[str, str] = {}  # so that the parts of one page fit together

    async def read(url: str) -> str:
        from veille.readers.whole_page import page_text
        from veille.sources.public import fetch_public

        source = source_for(url, sources)
        credentials = credentials_of(source, settings) if source else None
        fetched = await fetch_public(url, http, reach, settings, credentials=credentials)
        return await page_text(url, fetched, links=True)

    async def fetch_url(url: str, part: int = 1) -> str:
        """Read a web page, feed, JSON or PDF as text."""
        try:
            if part == 1 or url not in latest:
                text = await read(url.strip())
                latest.clear()
                latest[url] = text
        except VeilleError as error:  # it may quote the page, or a host that the page redirected to
            return outside.show_failure(str(error))
        return await asyncio.to_thread(partial(outside.show_part, latest[url], part))

    return fetch_url
