"""Fetch a source's page, unless its server answers 304 Not Modified."""

import asyncio
import json
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from veille.errors import BlockedError, OutsideError
from veille.jobs.source import Source
from veille.net import Credentials, Http, Response, host_of, parse_date
from veille.net.cookies import Cookies
from veille.records import Snapshot
from veille.redact import MASK
from veille.settings import Settings
from veille.sources.browser import MAX_BROWSERS, find_browser, render
from veille.sources.heavy import turn
from veille.sources.request import body_of, headers_of, method_of, type_of
from veille.sources.visit import Visit
from veille.text import shorten

FETCH_SECONDS = 60
MAX_PER_HOST = 8
MAX_UNREAD = 32
RETRY_SECONDS = (0.25, 1.0)
# An API that can also draw itself as HTML should answer with its data, so no type is preferred.
ACCEPT = "*/*"
CLOCK_SKEW = timedelta(minutes=5)
MAX_GRAPHQL_ERROR_BYTES = 100_000

# A failed check stores nothing, so a cookie that the site now refuses would be sent for ever.
_STALE_SESSION = (400, 401, 403, 419, 431, 440)
_GRAPHQL_QUERY = re.compile(r'"(?:query|operationName)"\s*:\s*"|^(?:query\b|\{\s*\w)')


@dataclass(frozen=True)
class Fetched:
    body: bytes = field(repr=False)
    content_type: str = ""
    etag: str | None = None
    last_modified: str | None = None
    url: str = field(default="", repr=False)  # after redirects


def check_fetch(spec: Source, settings: Settings) -> None:
    """Raise BlockedError unless the request's variables are set, and a browser is there if one is needed."""
    headers_of(spec, settings)
    body_of(spec, "", settings)
    if spec.render:
        if spec.body or method_of(spec) != "GET":
            raise BlockedError("A browser sends only a GET", "Drop --render, or --method and --body.")
        find_browser(settings)


def unread_pages_limit() -> asyncio.Semaphore:
    """Held for each page that has been fetched and is not read yet."""
    return turn("unread pages", MAX_UNREAD)


async def fetch(
    spec: Source, known: Snapshot | None, http: Http, settings: Settings, visit: Visit | None = None
) -> Fetched | None:
    """The page, or None if it is unchanged since the snapshot `known`. A transient error is retried."""
    visit = visit or Visit(now := datetime.now(UTC), full_at=now.timestamp())
    for wait in () if spec.render else _waits(settings):  # the browser tries again within its own time
        try:
            return await _fetch_once(spec, known, http, settings, visit)
        except OutsideError as error:
            if not error.transient or error.retry_after:
                raise
        await asyncio.sleep(wait)
    return await _fetch_once(spec, known, http, settings, visit)


def page_in(response: Response, cookies: Cookies) -> Fetched:
    """The page that an answer holds, without the session's cookies if it repeats them."""
    response.raise_for_status()
    body = response.body
    if not body or body.isspace():
        raise OutsideError(f"{host_of(response.url)} answered with an empty page", transient=True)
    for secret in sorted(cookies.secrets(), key=len, reverse=True):
        body = body.replace(secret.encode(), MASK.encode())
    return Fetched(body, response.headers.get("content-type", ""), url=response.url)


def _waits(settings: Settings) -> tuple[float, ...]:
    return RETRY_SECONDS[: settings.number("fetch_tries", len(RETRY_SECONDS) + 1) - 1]


async def _fetch_once(
    spec: Source, known: Snapshot | None, http: Http, settings: Settings, visit: Visit
) -> Fetched | None:
    # A rendered page can change while its HTML stays the same, and a condition on a POST means another thing.
    can_validate = not (spec.render or spec.body) and method_of(spec) == "GET"
    conditions = _conditions(known) if known and can_validate and visit.may_send_validators else {}
    had_cookies = bool(visit.cookies.saved())
    response = await _ask(spec, conditions, visit.cookies, http, settings)
    if had_cookies and response.status in _STALE_SESSION:
        visit.cookies = Cookies()
        response = await _ask(spec, conditions, visit.cookies, http, settings)
    if response.status == 304 and conditions:
        return None
    page = page_in(response, visit.cookies)
    _refuse_graphql_errors(spec, page)
    validators = _validators(response) if can_validate else (None, None)
    are_same = known is not None and validators == (known.etag, known.last_modified)
    if any(validators) and visit.trusts_validators(page.body, were_sent=bool(conditions), are_same=are_same):
        return replace(page, etag=validators[0], last_modified=validators[1])
    return page


async def _ask(
    spec: Source, conditions: dict[str, str], cookies: Cookies, http: Http, settings: Settings
) -> Response:
    url = spec.monitor_url
    assert url, "the source has no address"
    headers = headers_of(spec, settings)
    async with http.turn(host_of(url), settings.number("max_per_host", MAX_PER_HOST)):
        async with unread_pages_limit():
            pass  # pages arrive faster than they are read, and would pile up in memory
        if spec.render:
            async with turn("the browser", settings.number("max_browsers", MAX_BROWSERS)):
                return await render(url, headers, settings, _waits(settings))
        content_type = headers.setdefault("Content-Type", type_of(spec.body)) if spec.body else ""
        return await http.request(
            method_of(spec),
            url,
            headers={"Accept": ACCEPT, **conditions},
            credentials=Credentials(url, headers),
            body=body_of(spec, content_type, settings),
            cookies=cookies,
            timeout=FETCH_SECONDS,
            follow_refresh=True,
        )


def _refuse_graphql_errors(spec: Source, page: Fetched) -> None:
    """GraphQL reports a failure with status 200. Errors beside data are part of the data."""
    if not (spec.body and _GRAPHQL_QUERY.search(spec.body)) or len(page.body) > MAX_GRAPHQL_ERROR_BYTES:
        return
    try:
        answer = json.loads(page.body)
        message, data = str(answer["errors"][0]["message"]), answer.get("data") or {}
        has_data = any(value is not None for value in data.values())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return
    if not has_data:
        raise OutsideError(
            f"{host_of(page.url)} refused the query: {shorten(message, 300)}", "Check --body and the headers."
        )


def _conditions(known: Snapshot) -> dict[str, str]:
    conditions = {"If-None-Match": known.etag, "If-Modified-Since": known.last_modified}
    return {name: value for name, value in conditions.items() if value}


def _validators(response: Response) -> tuple[str | None, str | None]:
    """The ETag and the Last-Modified date, as far as a 304 in answer to them could be believed."""
    if response.refreshed:
        return None, None  # they would be sent to the page that refreshes, which never changes
    etag, last_modified = _validator(response, "etag"), _validator(response, "last-modified")
    if not (modified := parse_date(last_modified) if last_modified else None):
        return etag, None
    sent = parse_date(response.headers.get("date", ""))
    if modified > (sent or datetime.now(UTC)) + CLOCK_SKEW:
        return None, None  # a server that makes up the date often makes its ETag from it
    # The date counts whole seconds. A second edit within the same second would get a 304 for ever.
    return etag, last_modified if sent and modified < sent else None


def _validator(response: Response, name: str) -> str | None:
    """A header's value, if it can be stored and sent back as it came."""
    value = response.headers.get(name, "")
    return value if value and value.isascii() and value.isprintable() else None
