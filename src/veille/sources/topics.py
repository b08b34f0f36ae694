"""A topic is a standing search. This asks its service; `readers/search_results.py` reads the answer."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from veille.errors import BlockedError, InvalidError, OutsideError
from veille.jobs.source import Source
from veille.net import host_of
from veille.settings import Settings
from veille.sources import http, searxng
from veille.sources.fetched import Asking, Fetched
from veille.util.language import phrase
from veille.util.text import is_web_address

TABLE = "topic_services"
QUERY = "{query}"


def _in_arxivs_syntax(words: str) -> str:
    """arXiv takes bare words for alternatives. A query that names a field, like `cat:cs.AI`, stays."""
    if re.search(r"\b(?:ti|au|abs|co|jr|cat|rn|all):", words):
        return words
    terms = " AND ".join(
        f'all:"{phrase or word}"' for phrase, word in re.findall(r'"([^"]+)"|([^\s"]+)', words)
    )
    return re.sub(r' AND all:"(AND|OR|ANDNOT)" AND ', r" \1 ", terms)


class Service(NamedTuple):
    address: str
    terms: str = ""
    query: Callable[[str], str] = str


# `net/rests.py` has the rate of each host.
SERVICES = {
    "news": Service(
        "https://news.google.com/rss/search?q={query}&hl=en-US&gl=US&ceid=US:en",
        "Google News allows this feed for personal, non-commercial use only. Its links lead through Google.",
    ),
    "hn": Service(
        "https://hn.algolia.com/api/v1/search_by_date?query={query}&tags=story&hitsPerPage=100"
        "&typoTolerance=false&advancedSyntax=true",
        "Algolia's search of Hacker News allows 10,000 requests an hour, and veille keeps to that.",
    ),
    "arxiv": Service(
        "https://export.arxiv.org/api/query?search_query={query}&sortBy=submittedDate&sortOrder=descending"
        "&max_results=100",
        "arXiv allows one request in three seconds, and veille keeps to that. Its results change once a day.",
        _in_arxivs_syntax,
    ),
    "reddit": Service(
        "https://www.reddit.com/search.rss?q={query}&sort=new&type=link&limit=100",
        "Reddit allows about one request a minute for all its feeds together, and veille keeps to that.",
    ),
    "searxng": Service("", "Your SearXNG passes each search on to other engines, under their terms."),
}


def service_named(name: str, settings: Settings) -> Service:
    """One of config.toml takes the place of a built-in one of its name."""
    own = {key.lower(): address for key, address in settings.table(TABLE).items()}
    if name not in own | SERVICES:
        fix = phrase(
            "Choose from {names}, or add it to [{table}] in config.toml.",
            names=", ".join(SERVICES | own),
            table=TABLE,
        )
        raise InvalidError(phrase("There is no search service {name!r}", name=name), fix)
    if name not in own:
        return SERVICES[name]
    if not (isinstance(address := own[name], str) and is_web_address(address) and QUERY in address):
        fix = phrase('Write {name} = "https://example.org/search.rss?q={query}".', name=name, query=QUERY)
        raise InvalidError(
            phrase(
                "{name} in [{table}] is not a web address with {query} in it",
                name=name,
                table=TABLE,
                query=QUERY,
            ),
            fix,
        )
    return SERVICES.get(name, Service(""))._replace(address=address)


def search_url(source: Source, settings: Settings) -> str:
    service = service_named(source.via, settings)
    if service.address:
        return service.address.replace(QUERY, quote(service.query(source.address), safe=""))
    if not (address := searxng.configured_address(settings)):
        fix = phrase('Write searxng_url = "http://localhost:8888" in config.toml.')
        raise InvalidError(phrase("No SearXNG is set up"), fix)
    return searxng.search_url(address, source.address)


def host(source: Source, settings: Settings) -> str:
    try:
        return host_of(search_url(source, settings)).lower()
    except InvalidError:
        return ""


def preflight(source: Source, settings: Settings) -> None:
    try:
        search_url(source, settings)
    except InvalidError as error:
        raise BlockedError(error.cause, error.fix) from None


async def fetch(source: Source, state: str, asking: Asking) -> tuple[Fetched | None, str]:
    """The owner chose the service, whoever chose the words. It gets none of the job's headers."""
    search = Source(address=search_url(source, asking.settings))
    try:
        return await http.fetch(search, state, replace(asking, is_owners=True))
    except OutsideError as error:
        if error.transient:
            raise
        fix = phrase(
            "If the service has moved, give its address as {via} in [{table}] in config.toml.",
            via=source.via,
            table=TABLE,
        )
        raise OutsideError(error.cause, searxng.FIX if source.via == "searxng" else fix) from None
