"""A source: one page, feed, document or script that a job watches, with the options for reading it."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from veille.jobs.options import Effect
from veille.jobs.source_options import SOURCE_OPTIONS, SourceOptions


@dataclass(frozen=True, kw_only=True)
class Source(SourceOptions):
    """All that is needed to fetch, read and compare one source. It has an address or a script."""

    monitor_url: str | None = None
    monitor_script: str | None = None
    name: str = ""  # empty unless the user gave one
    variant: str = ""  # tells it from an earlier source of the job with the same address

    @cached_property
    def key(self) -> str:
        """Identifies it within its job, whatever its options. Stored snapshots are found by this."""
        import hashlib  # it loads OpenSSL, which `list` and an idle `tick` do without

        place = [self.monitor_url, self.monitor_script, *filter(None, [self.variant])]
        return hashlib.sha256(json.dumps(place).encode()).hexdigest()

    def pick(self, *effects: Effect) -> dict[str, Any]:
        """The options that have one of these effects."""
        return {name: getattr(self, name) for name in _affecting(effects)}


@cache
def _affecting(effects: tuple[Effect, ...]) -> tuple[str, ...]:
    return tuple(name for name, each in SOURCE_OPTIONS.items() if each.affects in effects)
