"""Tell what new bytes mean, with as little work as the difference allows, and away from the event loop."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

from veille.errors import VeilleError
from veille.jobs.spec import JobSpec
from veille.records import Snapshot
from veille.sense import fingerprint
from veille.sense.fetch import Fetched
from veille.sense.heavy import holds_heavy, is_heavy, read_apart, turn
from veille.sense.look import Look
from veille.sense.marks import is_exact
from veille.sense.observation import Digests, Observation, digest_of

# A source that is being read takes many times its size, and more threads would only share the GIL.
MAX_THREADS = 4


@dataclass(frozen=True)
class Examination:
    spec: JobSpec
    fetched: Fetched
    seen: Snapshot  # the next snapshot, as yet without digest and content
    last: Digests  # the last check's, but for `rules` and `body`
    force: bool

    async def run(self, load_content: Callable[[], bytes]) -> Observation:
        if not is_heavy(self.fetched.body):
            async with turn("a reading thread", MAX_THREADS):
                if found := await self._in_threads(load_content):
                    return found
        stored = load_content()
        return await read_apart(max(len(self.fetched.body), len(stored)), self._at_one_go, stored)

    async def _in_threads(self, load_content: Callable[[], bytes]) -> Observation | None:
        """None if the old source must be read, and is heavy."""
        look = Look(self.spec, self.fetched)
        # Even a small source can take long: it may meet a slow --ignore.
        digests = await asyncio.to_thread(self._skim, look)
        if self._means_the_same(digests):
            return Observation(digests.on(self.seen))
        stored = load_content()
        return None if holds_heavy(stored) else await asyncio.to_thread(self._conclude, look, digests, stored)

    def _at_one_go(self, stored: bytes) -> Observation:
        look = Look(self.spec, self.fetched)
        digests = self._skim(look)
        if self._means_the_same(digests):
            return Observation(digests.on(self.seen))
        return self._conclude(look, digests, stored)

    def _skim(self, look: Look) -> Digests:
        """Bring the digests up to date."""
        try:
            markup = look.markup()
            if fingerprint.matches(self.last.fingerprint, markup):
                return self.last
            text = digest_of(repr(look.reading.items).encode())
        except VeilleError:
            # `Look.weigh` raises it again, once it has the old page to tell a wall by.
            return self.last._replace(fingerprint="", text="", meaning="")
        if text == self.last.text:
            return self.last._replace(fingerprint=fingerprint.take(markup))
        marks = list(map(repr, look.view.marks))
        if not (self.spec.keep_order or is_exact(self.spec)):
            marks.sort()
        # The user's patterns come before the noise rules, and may tell one figure from another.
        taken = fingerprint.take(markup, None if self.spec.ignore else look.view)
        return self.last._replace(fingerprint=taken, text=text, meaning=digest_of("".join(marks).encode()))

    def _means_the_same(self, digests: Digests) -> bool:
        return bool(digests.meaning) and digests.meaning == self.last.meaning

    def _conclude(self, look: Look, digests: Digests, stored: bytes) -> Observation:
        verdict = look.weigh(stored)
        # Without a digest or validators, the next check cannot end early.
        seen = digests.on(self.seen) if verdict.is_settled else Snapshot(source=self.seen.source, digest="")
        change = look.change(verdict, force=self.force)
        return Observation(replace(seen, content=verdict.baseline.pack()), change)
