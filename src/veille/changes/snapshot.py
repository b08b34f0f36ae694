"""What a snapshot holds: the raw source, the entries that have left it, and what its places have done."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from veille.sources.fetched import Fetched

BASELINE_FORMAT = 2


@dataclass(frozen=True)
class Places:
    """The history from which noise is learned; see `changes.learning`."""

    moves: Mapping[str, int] = field(default_factory=dict)  # how often each has moved of late
    samples: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of those learned: a rule and a text


@dataclass(frozen=True)
class Baseline:
    """The source is kept raw, so that both sides of a comparison are always read by the same rules."""

    source: Fetched
    controls: Mapping[str, Any]  # the settings under which `source` could be read
    times_seen: Mapping[str, int] = field(default_factory=dict)  # of each edit that awaits --confirm
    places: Places = field(default_factory=Places)
    entries: Sequence[str] = ()  # that a feed or a page showed before; see `changes.entries`
    reading: Mapping[str, Any] = field(default_factory=dict)  # of a large page; see `changes.kept_reading`

    def pack(self) -> bytes:
        head = {
            "format": BASELINE_FORMAT,
            "content_type": self.source.content_type,
            "url": self.source.url,
            "controls": self.controls,
            "sightings": self.times_seen,
            "flaps": self.places.moves,
            "learned": self.places.samples,
            "entries": self.entries,
            "reading": self.reading,
        }
        level = 1 if self.reading else 3  # twice as quick on a large page, for a tenth more room
        return zlib.compress(json.dumps(head).encode() + b"\n" + self.source.body, level)


def unpack_baseline(content: bytes) -> Baseline | None:
    """None for missing or damaged content: a new baseline is better than a job that fails for ever."""
    try:
        line, _, body = zlib.decompress(content).partition(b"\n")
        head = json.loads(line)
    except (zlib.error, ValueError):
        return None
    if head.get("format") != BASELINE_FORMAT:
        return None
    source = Fetched(body, head["content_type"], url=head["url"])
    entries, reading = head.get("entries", ()), head.get("reading", {})
    places = Places(head["flaps"], head.get("learned", {}))
    return Baseline(source, head["controls"], head["sightings"], places, entries, reading)
