"""A source: one page, feed, document, script or mailbox that a job watches, with its options."""

import hashlib
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from veille.jobs.options import Effect
from veille.jobs.source_options import SOURCE_OPTIONS, SourceOptions


@dataclass(frozen=True, kw_only=True)
class Source(SourceOptions):
    """All that is needed to fetch, read and compare one source."""

    id: str = ""
    kind: str = "url"  # one of `source_list.KINDS`
    address: str = ""
    via: str = ""  # of a topic, whose address is its words: the service that is searched
    name: str = ""  # empty unless the user gave one

    @property
    def url(self) -> str:
        """Empty unless it is fetched from the web."""
        return self.address if self.kind == "url" else ""

    @property
    def is_mailbox(self) -> bool:
        return self.kind == "mailbox"

    @property
    def is_plain_get(self) -> bool:
        """Whether it is fetched by a GET without a body, which is sure to change nothing."""
        return self.kind == "topic" or (bool(self.url) and self.method in (None, "GET") and not self.body)

    @cached_property
    def key(self) -> str:
        """What its snapshot and its health are stored under. Only a new address starts them afresh."""
        return f"{self.id}-{hashlib.sha256((self.via + self.address).encode()).hexdigest()[:12]}"

    def pick(self, *effects: Effect) -> dict[str, Any]:
        """The options that have one of these effects."""
        return {name: getattr(self, name) for name in _affecting(effects)}


@cache
def _affecting(effects: tuple[Effect, ...]) -> tuple[str, ...]:
    return tuple(name for name, each in SOURCE_OPTIONS.items() if each.affects in effects)
