"""Fetch a page, unless its server answers 304 Not Modified."""

import asyncio
import re
from dataclasses import dataclass, field

from veille.errors import BlockedError, OutsideError
from veille.jobs.source import Source
from veille.net import Http, Response, host_of, parse_date
from veille.records import Snapshot
from veille.settings import Settings
from veille.sources.browser import MAX_BROWSERS, find_browser, render
from veille.sources.heavy import turn

FETCH_SECONDS = 60
MAX_PER_HOST = 8
MAX_UNREAD = 32
RETRY_SECONDS = (0.25, 1.0)
# An API that can also draw itself as HTML should answer with its data, so no type is preferred.
ACCEPT = "*/*"

_HEADER_VARIABLE = re.compile(r"\$\$|\$\{(\w+)\}|(?:\$|(?<![^\s=])env:)([A-Za-z_]\w*)", re.ASCII)


@dataclass(frozen=True)
class Fetched:
    body: bytes = field(repr=False)
    content_type: str = ""
    etag: str | None = None
    last_modified: str | None = None
    url: str = field(default="", repr=False)  # after redirects


def check_fetch(spec: Source, settings: Settings) -> None:
    """Raise BlockedError unless the headers' variables are set, and a browser is there if one is needed."""
    _headers(spec, settings)
    if spec.render:
        find_browser(settings)


def unread_pages_limit() -> asyncio.Semaphore:
    """Held for each page that has been fetched and is not read yet."""
    return turn("unread pages", MAX_UNREAD)


async def fetch(spec: Source, known: Snapshot | None, http: Http, settings: Settings) -> Fetched | None:
    """The page, or None if it is unchanged since the snapshot `known`. A transient error is retried."""
    for wait in () if spec.render else _waits(settings):  # the browser tries again within its own time
        try:
            return await _fetch_once(spec, known, http, settings)
        except OutsideError as error:
            if not error.transient or error.retry_after:
                raise
        await asyncio.sleep(wait)
    return await _fetch_once(spec, known, http, settings)


def _waits(settings: Settings) -> tuple[float, ...]:
    return RETRY_SECONDS[: settings.number("fetch_tries", len(RETRY_SECONDS) + 1) - 1]


async def _fetch_once(spec: Source, known: Snapshot | None, http: Http, settings: Settings) -> Fetched | None:
    url = spec.monitor_url
    assert url, "the job watches no address"
    headers = _headers(spec, settings)
    # A rendered page can change while its HTML stays the same.
    conditions = _conditional_headers(known) if known and not spec.render else {}
    async with http.turn(host_of(url), settings.number("max_per_host", MAX_PER_HOST)):
        async with unread_pages_limit():
            pass  # pages arrive faster than they are read, and would pile up in memory
        if spec.render:
            async with turn("the browser", settings.number("max_browsers", MAX_BROWSERS)):
                response = await render(url, headers, settings, _waits(settings))
        else:
            response = await http.request(
                "GET",
                url,
                headers={"Accept": ACCEPT, **conditions},
                private_headers=headers,
                timeout=FETCH_SECONDS,
            )
    if response.status == 304 and conditions:
        return None
    response.raise_for_status()
    if not response.body or response.body.isspace():
        raise OutsideError(f"{host_of(url)} answered with an empty page", transient=True)
    content_type = response.headers.get("content-type", "")
    etag, last_modified = _validator(response, "etag"), _last_modified(response)
    return Fetched(response.body, content_type, etag, last_modified, response.url)


def _headers(spec: Source, settings: Settings) -> dict[str, str]:
    """The job's headers with their variables filled in. Lines with the same name are joined."""
    headers: dict[str, str] = {}
    for line in spec.headers:
        name, _, template = line.partition(":")
        name = name.strip().title()
        value = _fill_variables(name, template.strip(), settings)
        separator = "; " if name == "Cookie" else ", "
        headers[name] = headers[name] + separator + value if name in headers else value
    return headers


def _fill_variables(header: str, template: str, settings: Settings) -> str:
    def look_up(match: re.Match[str]) -> str:
        if not (name := match[1] or match[2]):
            return "$"
        value = settings.variable(name) or settings.variable(name.upper())  # .env names are in capitals
        if value is None:
            # In the middle of a word, the "name" may be the end of a password that holds a dollar.
            is_clear = match[1] or name.isupper() or match.start() == 0 or template[match.start() - 1] == " "
            raise BlockedError(
                f"The header {header} needs {f'the variable {name}' if is_clear else 'a variable'}, "
                "which is not set",
                f"Set it in the environment or in {settings.home / '.env'}. Write $$ for a plain dollar.",
            )
        if not value.isprintable():
            raise BlockedError(
                f"The variable {name} holds a line break or a control character",
                f"Make it one line, to send it in the header {header}.",
            )
        return value

    return _HEADER_VARIABLE.sub(look_up, template)


def _conditional_headers(known: Snapshot) -> dict[str, str]:
    conditions = {"If-None-Match": known.etag, "If-Modified-Since": known.last_modified}
    return {name: value for name, value in conditions.items() if value}


def _validator(response: Response, name: str) -> str | None:
    """A header's value, if it can be stored and sent back as it came."""
    value = response.headers.get(name, "")
    return value if value and value.isascii() and value.isprintable() else None


def _last_modified(response: Response) -> str | None:
    """The Last-Modified header, if it is older than the response.

    The header counts whole seconds. A second edit within the same second would get a 304 for ever.
    """
    if value := _validator(response, "last-modified"):
        modified, now = parse_date(value), parse_date(response.headers.get("date", ""))
        if modified and now and modified < now:
            return value
    return None
