"""Look at what a person wants to follow, and find the source that does it best: a feed, or else the page."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from veille.changes.compare import ParsedSource
from veille.changes.result import EVER
from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.jobs.source_list import REQUEST_OPTIONS, SourceEntry, feed_options
from veille.jobs.spec import JobSpec
from veille.masking.job_secrets import masker_for
from veille.masking.redact import redact_url
from veille.net import same_origin
from veille.net.hosts import Ticket
from veille.net.lookup import SourceReach
from veille.net.urls import parse_url
from veille.readers.feed_links import declared_feeds, feeds_by_form
from veille.records.findings import Finding
from veille.records.following import Took
from veille.runtime.context import Context
from veille.sources.fetched import Asking, Fetched
from veille.sources.retrievers import RETRIEVERS
from veille.sources.topics import service_named
from veille.util.text import shorten

MAX_FEEDS_TRIED = 4  # of those that a page names
TITLES_SHOWN = 3
TITLE_CHARS = 200

Answer = tuple[Fetched, str]  # with its retriever's state
_TOOK: dict[str, Took] = {"topic": "topic", "mailbox": "mailbox"}


@dataclass(frozen=True, kw_only=True)
class BestSource:
    entry: SourceEntry
    took: Took
    title: str = ""
    newest: Sequence[Finding] = field(default=(), repr=False)  # its entries, with their secrets
    latest: tuple[str, ...] = ()  # the titles of the first of those, fit for display
    terms: str = ""  # of a search service
    warnings: tuple[str, ...] = ()
    answer: Answer | None = field(default=None, repr=False)  # fit for a first snapshot
    is_vouched_for: bool = True  # not if a page named it, on another host. It must then stay public


class Scout:
    """`spec` is the job that the source is for. Only an address that `is_owners` may be private."""

    def __init__(self, context: Context, spec: JobSpec, *, is_owners: bool = True) -> None:
        self._context, self._spec, self._is_owners = context, spec, is_owners
        self._settings = context.home.settings()

    async def best_for(self, typed: SourceEntry) -> BestSource:
        """Raises if nothing there can be read. A search service that is down just now is no reason to."""
        masker = masker_for(replace(self._spec, sources=(*self._spec.sources, typed)), self._settings)
        try:
            best = await (
                self._for_address(typed) if typed.kind == "url" else self._read(as_feed(self._spec, typed))
            )
        except OutsideError as error:
            if not (typed.kind == "topic" and error.transient):
                raise OutsideError(masker.error(error.cause), error.fix) from None
            warning = f"The search was added, but could not be tried: {error}"
            best = BestSource(entry=as_feed(self._spec, typed), took="topic", warnings=(warning,))
        return replace(
            best,
            title=shorten(masker.text(best.title), TITLE_CHARS),
            latest=tuple(
                shorten(masker.text(each.words), TITLE_CHARS) for each in best.newest[:TITLES_SHOWN]
            ),
            terms=service_named(typed.via, self._settings).terms if typed.via else "",
            warnings=tuple(map(masker.error, best.warnings)),
        )

    async def _for_address(self, typed: SourceEntry) -> BestSource:
        warnings: list[str] = []
        known = [each.url for each in feeds_by_form(typed.address)][:1]
        if feed := await self._first_feed(known, typed, warnings):
            return feed
        source = self._source(typed)
        page = await self._fetch(source, self._is_owners)
        named = [each.url for each in await asyncio.to_thread(declared_feeds, page[0], source)]
        best = await self._first_feed([each for each in named if each not in known], typed, warnings)
        if not best:  # the job's selectors may be for this page, and are not for a feed
            best = await self._read(as_feed(self._spec, typed), page)
            best = await self._read(typed, page) if best.took == "page" and best.entry != typed else best
        return replace(best, warnings=(*best.warnings, *warnings))

    async def _first_feed(self, urls: Sequence[str], typed: SourceEntry, why: list[str]) -> BestSource | None:
        """The first that will do. `why` gains the reason against each that will not."""
        proxies = self._context.http.proxies
        reach = SourceReach(typed.address, self._settings, proxies, is_owners=self._is_owners)
        for url in urls[:MAX_FEEDS_TRIED]:
            entry = as_feed(self._spec, typed, _with_login(url, typed.address))
            try:
                is_vouched_for = await reach.vouches_for(parse_url(url))
                feed = await self._read(entry, await self._fetch(self._source(entry), is_vouched_for))
                _refuse_unless_of_posts(feed, typed.address)
                return replace(feed, is_vouched_for=is_vouched_for)
            except OutsideError as error:
                if error.retry_after:  # the feed may be fine, and its host wants no further request
                    raise
                why.append(f"The feed {shorten(redact_url(url), TITLE_CHARS)} was not taken. {error}")
        return None

    def _source(self, entry: SourceEntry) -> Source:
        return replace(self._spec, sources=(*self._spec.sources[:1], entry)).all_sources()[-1]

    async def _fetch(self, source: Source, is_owners: bool) -> Answer:
        context, retriever = self._context, RETRIEVERS[source.kind]
        retriever.preflight(source, self._settings)
        asking = Asking(
            context.http,
            self._settings,
            context.now(),
            whole=True,
            afresh=True,
            ticket=Ticket(is_by_hand=True),
            is_owners=is_owners,
        )
        fetched, state = await retriever.fetch(source, "", asking)
        assert fetched, "a first look has nothing to be unchanged from"
        return fetched, state

    async def _read(self, entry: SourceEntry, answer: Answer | None = None) -> BestSource:
        source, now = self._source(entry), self._context.now()
        answer = answer or await self._fetch(source, self._is_owners)
        parsed = ParsedSource(source, answer[0])
        seen = await asyncio.to_thread(lambda: parsed.result(parsed.compare_with(b""), now, since=EVER))
        return BestSource(
            entry=entry,
            took=_TOOK.get(entry.kind, "feed" if parsed.reading.ages_out else "page"),
            title=seen.title,
            answer=None if source.is_mailbox else answer,  # a mailbox goes by when it was added
            newest=sorted(seen.findings, key=lambda each: each.published_at or EVER, reverse=True),
            warnings=(seen.blind_spot.warning,) if seen.blind_spot else (),
        )


def _refuse_unless_of_posts(feed: BestSource, page: str) -> None:
    """An article often names only the feed of its own comments, which lies under its address."""
    if feed.took != "feed":
        raise OutsideError("It is not a feed")
    if feed.newest and all("#comment" in each.link for each in feed.newest):
        raise OutsideError("It holds only comments")
    article = parse_url(page).path.rstrip("/")
    if article and not feed.newest and parse_url(feed.entry.address).path.startswith(f"{article}/feed"):
        raise OutsideError("It is empty, and may be meant for comments")


def as_feed(spec: JobSpec, typed: SourceEntry, address: str = "") -> SourceEntry:
    """The entry for a feed that was asked for as `typed`. No page can direct a header to another origin."""
    options = {**feed_options(spec), **typed.options}
    if address and not same_origin(address, typed.address):
        sent = (name for name in REQUEST_OPTIONS if name in options or getattr(spec, name))
        options |= {name: [] if name == "headers" else "" for name in sent}
    return replace(typed, address=address or typed.address, options=options)


def _with_login(feed: str, page: str) -> str:
    """A login that was typed in the page's address also opens a feed at the same origin."""
    typed = parse_url(page)
    if not (typed.user and same_origin(feed, page)):
        return feed
    return str(parse_url(feed).with_user(typed.user).with_password(typed.password))
