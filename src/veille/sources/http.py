"""Fetch a source's page, unless its server answers 304 Not Modified."""

import asyncio
import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

from veille.errors import BlockedError, OutsideError
from veille.jobs.source import Source
from veille.masking.redact import MASK
from veille.net import Credentials, Response, host_of, parse_date
from veille.net.cookies import Cookies
from veille.net.hosts import MAX_PER_HOST
from veille.net.lookup import SourceReach
from veille.net.rests import rate_of
from veille.settings import Settings
from veille.sources.browser import MAX_BROWSERS, find_browser, render
from veille.sources.fetched import Asking, Fetched
from veille.sources.heavy import limiter
from veille.sources.request import body_of, headers_of, method_of, type_of
from veille.sources.visit import Visit, unpack_visit
from veille.util.language import phrase
from veille.util.text import shorten

FETCH_SECONDS = 60
MAX_UNREAD = 32
RETRY_SECONDS = (0.25, 1.0)
# An API that can also draw itself as HTML should answer with its data, so no type is preferred.
ACCEPT = "*/*"
CLOCK_SKEW = timedelta(minutes=5)
MAX_GRAPHQL_ERROR_BYTES = 100_000

# A failed check stores nothing, so a cookie that the site now refuses would be sent for ever.
_STALE_SESSION = (400, 401, 403, 419, 431, 440)
_GRAPHQL_QUERY = re.compile(r'"(?:query|operationName)"\s*:\s*"|^(?:query\b|\{\s*\w)')


def preflight(spec: Source, settings: Settings) -> None:
    """Raise BlockedError unless the request's variables are set, and a browser is there if one is needed."""
    headers_of(spec, settings)
    body_of(spec, "", settings)
    if spec.render:
        if not spec.is_plain_get:
            raise BlockedError(
                phrase("A browser sends only a GET"), phrase("Drop --render, or --method and --body.")
            )
        find_browser(settings)


def unread_pages_limit() -> asyncio.Semaphore:
    """Held for each page that has been fetched and is not read yet."""
    return limiter("unread pages", MAX_UNREAD)


async def fetch(source: Source, state: str, asking: Asking) -> tuple[Fetched | None, str]:
    """The page, or None if it is unchanged or a stale copy. Where its address fails, the one it moved to."""
    visit = unpack_visit(state, asking.now)
    if asking.new_session:
        visit = Visit(asking.now, moved_to=visit.moved_to)
    if asking.whole:
        visit.etag = visit.last_modified = ""
    try:
        return await _fetch_patiently(source, source.url, asking, visit), visit.pack()
    except OutsideError as error:
        is_same_outage = error.transient and host_of(visit.moved_to) == host_of(source.url)
        if not visit.moved_to or error.retry_after or is_same_outage:
            raise
        with suppress(OutsideError):
            return await _fetch_patiently(source, visit.moved_to, asking, visit), visit.pack()
        raise


async def _fetch_patiently(source: Source, url: str, asking: Asking, visit: Visit) -> Fetched | None:
    # The browser tries again by itself, and a second try would break a host's rate.
    for wait in () if source.render or rate_of(host_of(url))[1] else _waits(asking.settings):
        try:
            return await _fetch_once(source, url, asking, visit)
        except OutsideError as error:
            if not error.transient or error.retry_after:
                raise
        await asyncio.sleep(wait)
    return await _fetch_once(source, url, asking, visit)


def page_in(response: Response, cookies: Cookies) -> Fetched:
    """The page that an answer holds, without the session's cookies if it repeats them."""
    response.raise_for_status()
    body = response.body
    if not body or body.isspace():
        raise OutsideError(
            phrase("{host} answered with an empty page", host=host_of(response.url)), transient=True
        )
    for secret in sorted(cookies.secrets(), key=len, reverse=True):
        body = body.replace(secret.encode(), MASK.encode())
    return Fetched(body, response.headers.get("content-type", ""), url=response.url)


def _waits(settings: Settings) -> tuple[float, ...]:
    return RETRY_SECONDS[: settings.number("fetch_tries", len(RETRY_SECONDS) + 1) - 1]


async def _fetch_once(spec: Source, url: str, asking: Asking, visit: Visit) -> Fetched | None:
    # A rendered page can change while its HTML stays the same, and a condition on a POST means another thing.
    can_validate = spec.is_plain_get and not spec.render
    conditions = visit.conditions() if can_validate else {}
    had_cookies = bool(visit.cookies.saved())
    response = await _ask(spec, url, conditions, visit, asking)
    if had_cookies and response.status in _STALE_SESSION:
        visit.cookies = Cookies()
        response = await _ask(spec, url, conditions, visit, asking)
    page = None if response.status == 304 and conditions else page_in(response, visit.cookies)
    if can_validate and url == spec.url:
        visit.moved_to = response.url if response.has_moved else ""
    if page is None:
        return None
    _refuse_graphql_errors(spec, page)
    etag, last_modified = _validators(response) if can_validate else ("", "")
    if visit.is_stale(parse_date(last_modified) if last_modified else None) and not asking.force:
        return None
    visit.note_validators(etag, last_modified, page.body, were_sent=bool(conditions))
    return page


async def _ask(spec: Source, url: str, conditions: dict[str, str], visit: Visit, asking: Asking) -> Response:
    http, settings = asking.http, asking.settings
    headers = headers_of(spec, settings)
    reach = SourceReach(spec.url, settings, http.proxies, is_owners=asking.is_owners)
    host = host_of(visit.moved_to or url)
    async with http.hosts.turn(host, asking.ticket, settings.number("max_per_host", MAX_PER_HOST)):
        async with unread_pages_limit():
            pass  # pages arrive faster than they are read, and would pile up in memory
        if spec.render:
            async with limiter("the browser", settings.number("max_browsers", MAX_BROWSERS)):
                return await render(url, headers, reach, settings, _waits(settings))
        content_type = headers.setdefault("Content-Type", type_of(spec.body)) if spec.body else ""
        response = await http.request(
            method_of(spec),
            url,
            headers={"Accept": ACCEPT, **conditions},
            credentials=Credentials(spec.url, headers),
            body=body_of(spec, content_type, settings),
            cookies=visit.cookies,
            timeout=FETCH_SECONDS,
            follow_refresh=True,
            locate=reach.locate,
        )
        if response.status == HTTPStatus.TOO_MANY_REQUESTS:
            response.raise_for_status()
        return response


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
            phrase(
                "{host} refused the query: {message}", host=host_of(page.url), message=shorten(message, 300)
            ),
            phrase("Check --body and the headers."),
        )


def _validators(response: Response) -> tuple[str, str]:
    """The ETag and the Last-Modified date, as far as a 304 in answer to them could be believed."""
    if response.refreshed:
        return "", ""  # they would be sent to the page that refreshes, which never changes
    etag, last_modified = _validator(response, "etag"), _validator(response, "last-modified")
    if not (modified := parse_date(last_modified) if last_modified else None):
        return etag, ""
    sent = parse_date(response.headers.get("date", ""))
    if modified > (sent or datetime.now(UTC)) + CLOCK_SKEW:
        return "", ""  # a server that makes up the date often makes its ETag from it
    # The date counts whole seconds. A second edit within the same second would get a 304 for ever.
    return etag, last_modified if sent and modified < sent else ""


def _validator(response: Response, name: str) -> str:
    """A header's value, if it can be stored and sent back as it came."""
    value = response.headers.get(name, "")
    return value if value.isascii() and value.isprintable() else ""
