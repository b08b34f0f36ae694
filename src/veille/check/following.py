"""--follow-links: read the page behind each new finding. A page that fails loses no finding."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urldefrag

from veille.errors import VeilleError
from veille.jobs.source import Source
from veille.jobs.spec import JobSpec
from veille.masking.job_secrets import without_secrets
from veille.masking.redact import address_masker, redact
from veille.net import Http
from veille.net.cookies import Cookies
from veille.net.reach import read_reach
from veille.records.findings import Finding
from veille.settings import Settings
from veille.sources.request import credentials_of
from veille.util.text import is_web

MAX_LINKS = 20  # in one check of one source
MAX_AT_ONCE = 4
MAX_PAGE_BYTES = 5 << 20
MAX_PAGE_CHARS = 4_000
PAGE_SECONDS = 15
ALL_SECONDS = 45


async def follow_links(
    findings: Sequence[Finding],
    source: Source,
    http: Http,
    settings: Settings,
    *,
    cookies: Cookies | None = None,
    seconds: float = ALL_SECONDS,
) -> list[Finding]:
    """The same findings, each new one with its `page` or its `page_error`."""
    if not source.follow_links or source.is_mailbox:  # a mail's link may unsubscribe its reader
        return list(findings)
    links = list(dict.fromkeys(filter(None, (_link_to_follow(each, source) for each in findings))))
    pages: dict[str, str] = {}
    errors = dict.fromkeys(links[MAX_LINKS:], f"Only {MAX_LINKS} links are followed in one check")
    places = asyncio.Semaphore(MAX_AT_ONCE)

    async def follow(link: str) -> None:
        errors[link] = "The time for following links ran out"
        try:
            async with places:
                pages[link] = await _read(link, source, http, settings, cookies)
            del errors[link]
        except VeilleError as error:
            errors[link] = redact(error.cause, settings)
        except Exception:  # noqa: BLE001 - or one odd page would fail every check until it left the feed
            errors[link] = "The page could not be read"

    with suppress(TimeoutError):
        async with asyncio.timeout(min(seconds, ALL_SECONDS)):
            await asyncio.gather(*map(follow, links[:MAX_LINKS]))
    return [
        replace(each, page=pages.get(link, ""), page_error=errors.get(link, ""))
        if (link := _link_to_follow(each, source))
        else each
        for each in findings
    ]


def _link_to_follow(finding: Finding, source: Source) -> str:
    """The link of what is new, unless it leads back to the source itself."""
    is_new = finding.kind == "added" or (finding.kind == "changed" and finding.old_link is not None)
    link = finding.link.partition("#")[0]
    return link if is_new and is_web(link) and link != urldefrag(source.url).url else ""


async def _read(link: str, source: Source, http: Http, settings: Settings, cookies: Cookies | None) -> str:
    from veille.readers.whole_page import page_text
    from veille.sources.public import fetch_public

    fetched = await fetch_public(
        link,
        http,
        read_reach(settings),
        settings,
        credentials=credentials_of(source, settings),
        cookies=Cookies(cookies.saved() if cookies else ()),  # a copy: what links set is not kept
        seconds=PAGE_SECONDS,
        max_bytes=MAX_PAGE_BYTES,
    )
    text = without_secrets(
        await page_text(link, fetched, links=False),
        JobSpec(headers=source.headers, body=source.body),
        settings,
    )
    if mask := address_masker(source.url):
        text = mask(text)
    return text if len(text) <= MAX_PAGE_CHARS else text[: MAX_PAGE_CHARS - 1] + "…"
