"""The user's SearXNG: where to ask it, and what it answers."""

import json
from collections.abc import Callable
from typing import Any

from veille.errors import InvalidError, OutsideError
from veille.settings import Settings
from veille.util.language import phrase
from veille.util.text import is_web_address, shorten

FIX = phrase("Check searxng_url, and add json to search.formats in its settings.yml.")
MAX_REASON_CHARS = 500


def configured_address(settings: Settings) -> str | None:
    if (url := settings.get("searxng_url")) is not None and not is_web_address(url):
        raise InvalidError(
            phrase("The setting 'searxng_url' is not a web address"),
            phrase('Write searxng_url = "http://localhost:8888".'),
        )
    return url


def search_url(address: str, query: str) -> str:
    from yarl import URL

    try:
        base = URL(address)
    except ValueError:
        raise InvalidError(phrase("The setting 'searxng_url' is not a web address")) from None
    path = base.path.rstrip("/").removesuffix("/search") + "/search"
    return str(base.with_path(path).with_query(base.query).update_query(q=query, format="json"))


def results_in(answer: bytes, host: str, mask: Callable[[str], str] = str) -> list[dict[str, Any]]:
    """Raises if there are none because its engines failed."""
    try:
        body = json.loads(answer)
        results = [result for result in body["results"] if isinstance(result, dict)]
        failed = [
            ": ".join(map(str, each)) if isinstance(each, list) else str(each)
            for each in body.get("unresponsive_engines") or ()
        ]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise OutsideError(phrase("{host} did not answer with SearXNG's JSON", host=host), FIX) from None
    if failed and not results:
        said = shorten(mask("; ".join(failed)), MAX_REASON_CHARS)
        raise OutsideError(
            phrase("The search failed: SearXNG's engines did not answer ({said})", said=said), transient=True
        )
    return results
