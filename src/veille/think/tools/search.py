"""Search the job's own past reports, and the web through the user's SearXNG."""

import asyncio
import json
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from veille.errors import InvalidError, OutsideError
from veille.jobs.spec import JobSpec
from veille.net import Http, Response, host_of
from veille.records import Run
from veille.text import shorten
from veille.think.tools.kinds import Tool
from veille.think.tools.outside import OutsideTextGuard

MAX_QUERY_CHARS = 500
MAX_EXCERPT_CHARS = 1_500
MAX_RESULTS = 10
MAX_FIELD_CHARS = 500
MAX_SEARXNG_BYTES = 2 << 20

# When the job reported a link, if it has. It is called in a thread.
FirstTold = Callable[[str], datetime | None]


def reports_tool(
    past_reports: Callable[[Sequence[str]], list[Run]], spec: JobSpec, outside: OutsideTextGuard
) -> Tool:
    async def search_reports(query: str) -> str:
        """Find this job's past reports that hold all these words."""
        words = _bounded(query).replace('"', " ").split()
        runs = await asyncio.to_thread(past_reports, words)
        if not runs:
            return "No report holds all these words."
        zone = ZoneInfo(spec.timezone or "UTC")
        found = (
            f"{run.started_at.astimezone(zone):%Y-%m-%d %H:%M}\n"
            + _excerpt(outside.mask(run.report or ""), words)
            for run in runs[:MAX_RESULTS]
        )
        return outside.show("\n\n".join(found))

    return search_reports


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
        from yarl import URL

        try:
            base = URL(address)
        except ValueError:
            raise InvalidError("The setting 'searxng_url' is not a web address") from None
        path = base.path.rstrip("/").removesuffix("/search") + "/search"
        url = base.with_path(path).with_query(base.query).update_query(q=_bounded(query), format="json")
        # The user chose this address, so it may be private. A query such as "!!g x" redirects elsewhere.
        response = await http.request("GET", str(url), max_bytes=MAX_SEARXNG_BYTES, follow_redirects=False)
        results, failed = _results(response)
        if failed and not results:
            said = shorten(outside.mask("; ".join(failed)), MAX_FIELD_CHARS)
            raise OutsideError(
                f"The search failed: SearXNG's engines did not answer ({said})", transient=True
            )
        found = [await asyncio.to_thread(described, result) for result in results[:MAX_RESULTS]]
        return outside.show("\n\n".join(found)) if found else "No results."

    return web_search


def _bounded(query: str) -> str:
    if len(query) > MAX_QUERY_CHARS:
        raise InvalidError(f"The query is over the limit of {MAX_QUERY_CHARS} characters", "Shorten it.")
    return query


def _excerpt(report: str, words: Sequence[str]) -> str:
    """A short report whole; of a long one, the lines that hold most of the words."""
    if len(report) <= MAX_EXCERPT_CHARS:
        return report
    hits = [(sum(word.casefold() in line.casefold() for word in words), line) for line in report.split("\n")]
    best = max(count for count, _ in hits)
    text = "\n".join(line for count, line in hits if count == best)
    first = text.casefold().find(words[0].casefold()) if words else 0
    start = max(first - MAX_EXCERPT_CHARS // 2, 0)
    return f"…{text[start : start + MAX_EXCERPT_CHARS]}…"


def _results(response: Response) -> tuple[list[dict[str, Any]], list[str]]:
    """The results, and each engine that failed with its reason."""
    if response.status != 403:  # which is how SearXNG refuses a format
        response.raise_for_status()
    try:
        body = json.loads(response.body)
        results = [result for result in body["results"] if isinstance(result, dict)]
        failed = body.get("unresponsive_engines") or ()
        return results, [
            ": ".join(map(str, each)) if isinstance(each, list) else str(each) for each in failed
        ]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise OutsideError(
            f"{host_of(response.url)} did not answer with SearXNG's JSON",
            "Check searxng_url, and add json to search.formats in its settings.yml.",
        ) from None
