"""Search the job's own past reports, and the web through the user's SearXNG."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from veille.addresses.shown import ShownAddresses
from veille.errors import InvalidError
from veille.jobs.spec import JobSpec
from veille.net import Http, host_of
from veille.records.archive import Hit, Results
from veille.records.findings import FATE_WORDS
from veille.sources import searxng
from veille.think.tools.kinds import Tool
from veille.think.tools.outside import OutsideTextGuard
from veille.util.language import phrase
from veille.util.text import shorten

MAX_QUERY_CHARS = 500
MAX_LINK_CHARS = 300
MAX_RESULTS = 10
MAX_FIELD_CHARS = 500
MAX_SEARXNG_BYTES = 2 << 20

NO_HITS = "No report or finding holds all these words."

# Searches a job's own archive: by words, since, until and before, with a mask. It is called in a thread.
PastReports = Callable[[str, str, str, int | None, Callable[[str], str]], Results]
# When the job reported a link, if it has. It is called in a thread.
FirstTold = Callable[[str], datetime | None]


def reports_tool(
    past_reports: PastReports, spec: JobSpec, outside: OutsideTextGuard, shown: ShownAddresses
) -> Tool:
    async def search_reports(query: str, since: str = "", until: str = "", before: int = 0) -> str:
        """Find this job's past reports and findings that hold all these words. Dates are YYYY-MM-DD."""
        results = await asyncio.to_thread(past_reports, query, since, until, before or None, outside.mask)
        if not results.hits:
            return NO_HITS
        shown.add_hits(results.hits)
        zone = ZoneInfo(spec.timezone or "UTC")
        return outside.show("\n\n".join(described_hit(hit, zone) for hit in results.hits)) + paging(results)

    return search_reports


def described_hit(hit: Hit, zone: ZoneInfo) -> str:
    """A finding says what became of it, or the model would take it for something that the reader was told."""
    when = f"{hit.at.astimezone(zone):%Y-%m-%d %H:%M}"
    if hit.fate is None:
        return f"{when}\n{hit.excerpt}"
    link = shorten(hit.link or "", MAX_LINK_CHARS)
    return f"{when}, seen in a source and {FATE_WORDS[hit.fate]}\n{hit.excerpt} {link}".rstrip()


def paging(results: Results) -> str:
    return f"\nOlder ones match too. Pass before={results.next} for them." if results.next else ""


def searxng_tool(
    address: str, http: Http, outside: OutsideTextGuard, first_told: FirstTold | None = None
) -> Tool:
    def described(result: dict[str, Any]) -> str:
        fields = (result.get(name) for name in ("title", "url", "publishedDate", "content"))
        lines = [shorten(outside.mask(str(field)), MAX_FIELD_CHARS) for field in fields if field]
        if first_told and (told := first_told(str(result.get("url")))):
            lines.append(f"[Already reported on {told:%Y-%m-%d}. Mention it only if it has news.]")
        return "\n".join(lines)

    async def web_search(query: str) -> str:
        """Search the web."""
        if len(query) > MAX_QUERY_CHARS:
            raise InvalidError(
                phrase("The query is over the limit of {limit} characters", limit=MAX_QUERY_CHARS),
                phrase("Shorten it."),
            )
        url = searxng.search_url(address, query)
        # The user chose this address, so it may be private. A query such as "!!g x" redirects elsewhere.
        response = await http.request("GET", url, max_bytes=MAX_SEARXNG_BYTES, follow_redirects=False)
        if response.status != 403:  # which is how SearXNG refuses a format
            response.raise_for_status()
        results = searxng.results_in(response.body, host_of(url), outside.mask)
        found = [await asyncio.to_thread(described, result) for result in results[:MAX_RESULTS]]
        return outside.show("\n\n".join(found)) if found else "No results."

    return web_search
