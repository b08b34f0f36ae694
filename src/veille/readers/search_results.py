"""Read a search service's answer as a feed: RSS or Atom as it is, and the JSON of SearXNG and Hacker News."""

import json
import re
from contextlib import suppress
from typing import Any

from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.net import host_of
from veille.readers.feeds import read_json_feed
from veille.readers.items import EntryDetails, Item, Reading
from veille.readers.links import without_tracking
from veille.sources import searxng
from veille.sources.fetched import Fetched
from veille.util.language import phrase

_DISCUSSION = "https://news.ycombinator.com/item?id={}"
_VERSION_OF_A_PAPER = re.compile(r"(/abs/[\w./-]+\d)v\d+$")


def read_json_results(answer: Fetched, source: Source) -> Reading | None:
    """None if the answer has neither form."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return read_json_feed({"items": [_of_hacker_news(hit) for hit in json.loads(answer.body)["hits"]]})
    if source.via != "searxng" and not re.match(rb'\s*\{.*?"results"\s*:', answer.body, re.DOTALL):
        return None
    results = searxng.results_in(answer.body, host_of(answer.url))
    return read_json_feed({"items": [_of_searxng(result) for result in results]})


def known_by_links(reading: Reading | str, answer: Fetched) -> Reading:
    """Each result once, and known by its link: a service may give it another id or excerpt each time."""
    if isinstance(reading, str) or reading.kind != "feed":
        cause = phrase("{host} did not answer with search results", host=host_of(answer.url))
        raise OutsideError(cause, phrase("A service must answer with a feed."))
    first: dict[str, EntryDetails] = {}
    items: list[Item] = []
    for item in reading.items:
        if not (item.entry and item.link):
            items.append(item)
            continue
        link = _VERSION_OF_A_PAPER.sub(r"\1", without_tracking(item.link))
        if first.setdefault(link, item.entry) == item.entry:
            items.append(item._replace(entry=item.entry._replace(id=link)))
    return reading._replace(items=items)


def _of_hacker_news(hit: dict[str, Any]) -> dict[str, Any]:
    discussion = _DISCUSSION.format(hit["objectID"])
    return {
        "url": hit.get("url") or discussion,
        "title": hit.get("title") or "",
        "content_html": hit.get("story_text") or "",
        "discussion": discussion if hit.get("url") else "",
        "date_published": hit.get("created_at") or "",
    }


def _of_searxng(result: dict[str, Any]) -> dict[str, Any]:
    names = {"url": "url", "title": "title", "content_text": "content", "date_published": "publishedDate"}
    return {ours: result.get(theirs) or "" for ours, theirs in names.items()}
