"""Decide whether a source whose bytes changed has really changed. The work stays off the event loop.

The cheapest test comes first, and the check ends at the first that holds: the visible markup is the same,
which takes only parsing; the items are the same, which takes reading; they are the same without their noise.
Only if none holds is the new source compared with the old one, by today's rules.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from veille.changes.compare import ParsedSource
from veille.changes.result import CheckResult, SnapshotDigests, digest_of
from veille.errors import VeilleError
from veille.jobs.source import Source
from veille.readers.items import is_exact
from veille.records import Snapshot
from veille.sources.fetched import Fetched
from veille.sources.heavy import is_heavy, limiter, read_in_subprocess, snapshot_is_heavy

# A source that is being read takes many times its size, and more threads would only share the GIL.
MAX_THREADS = 2


@dataclass(frozen=True)
class ChangeDetector:
    """Compares digests first, and reads the old source only if they differ."""

    spec: Source
    fetched: Fetched
    seen: Snapshot  # the next snapshot, still without its digest and content
    last: SnapshotDigests  # from the last check, except that `rules` and `body` are new
    force: bool
    now: datetime
    since: datetime | None = None  # at a first look, later entries are news
    again: Fetched | None = None  # the same source, asked for a moment later

    async def run(self, load_content: Callable[[], bytes]) -> CheckResult:
        if not is_heavy(self.fetched.body):
            async with limiter("a reading thread", MAX_THREADS):
                if found := await self._in_threads(load_content):
                    return found
        stored = load_content()
        return await read_in_subprocess(max(len(self.fetched.body), len(stored)), self._in_subprocess, stored)

    async def _in_threads(self, load_content: Callable[[], bytes]) -> CheckResult | None:
        """None if the old source is too heavy for a thread, so that a subprocess must compare."""
        parsed = ParsedSource(self.spec, self.fetched)
        # Even a small source can take long: it may meet a slow --ignore.
        digests = await asyncio.to_thread(self._updated_digests, parsed)
        if self._means_the_same(digests):
            return CheckResult(digests.stored_in(self.seen))
        stored = load_content()
        return (
            None
            if snapshot_is_heavy(stored)
            else await asyncio.to_thread(self._compare, parsed, digests, stored)
        )

    def _in_subprocess(self, stored: bytes) -> CheckResult:
        parsed = ParsedSource(self.spec, self.fetched)
        digests = self._updated_digests(parsed)
        if self._means_the_same(digests):
            return CheckResult(digests.stored_in(self.seen))
        return self._compare(parsed, digests, stored)

    def _updated_digests(self, parsed: ParsedSource) -> SnapshotDigests:
        """Bring the digests up to date."""
        try:
            markup = digest_of(visible.encode()) if (visible := parsed.markup()) else ""
            if markup and markup == self.last.markup:
                return self.last
            text = digest_of(repr(parsed.reading.items).encode())
        except VeilleError:
            # `ParsedSource.compare_with` raises it again, once it has the old page and can recognise a wall.
            return self.last._replace(markup="", text="", meaning="")
        if text == self.last.text:
            return self.last._replace(markup=markup)
        normalized = [item.for_digest() for item in parsed.comparable.normalized]
        if not (self.spec.keep_order or is_exact(self.spec)):
            # The order of cards is no news, but the snapshot must know which of them is the last.
            ranked = zip(parsed.comparable.items, normalized, strict=True)
            normalized = [*sorted(normalized), *(form for item, form in ranked if item.rank or item.card)]
        return self.last._replace(markup=markup, text=text, meaning=digest_of("".join(normalized).encode()))

    def _means_the_same(self, digests: SnapshotDigests) -> bool:
        # Another mail may say just what the last one said.
        return not self.spec.is_mailbox and bool(digests.meaning) and digests.meaning == self.last.meaning

    def _compare(self, parsed: ParsedSource, digests: SnapshotDigests, stored: bytes) -> CheckResult:
        comparison = parsed.compare_with(stored, force=self.force, now=self.now, again=self.again)
        # Without digests, the next check cannot end early.
        seen = digests.stored_in(self.seen) if comparison.is_settled else self.seen
        result = parsed.result(comparison, self.now, force=self.force, since=self.since)
        return replace(result, snapshot=replace(seen, content=parsed.pack(comparison.baseline)))
