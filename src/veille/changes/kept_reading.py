"""Keep the items of a large page in its snapshot, so that the next change reads one page and not two.

On real pages of 550 KB, that saves a third of a change's CPU, and makes the snapshot a fifth larger.

Both sides of a comparison must be read by the same rules. So a kept reading bears a stamp of the code and
the options that made it, and under any other stamp the old page is read again. Noise rules come later.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from veille.changes.result import digest_of
from veille.jobs.source import Source
from veille.readers.items import CardDetails, Ignored, Item, Reading

_READING_CODE = ("util/*.py", "readers/**/*.py", "sources/markup.py")


def keep(reading: Reading, spec: Source) -> dict[str, Any]:
    """The reading as plain JSON. Other kinds than HTML are quick to read, and are not kept."""
    if reading.kind != "html":
        return {}
    return {"stamp": _stamp(spec), "items": reading.items, "ignored": reading.ignored}


def restore(kept: Mapping[str, Any], spec: Source) -> Reading | None:
    """None unless reading the page again would give just this."""
    if not kept or kept["stamp"] != _stamp(spec):
        return None
    items = map(Item._make, kept["items"])
    whole = [item._replace(card=CardDetails._make(item.card)) if item.card else item for item in items]
    return Reading("html", whole, list(map(Ignored._make, kept["ignored"])))


def _stamp(spec: Source) -> str:
    return digest_of(f"{_code_digest()} {spec!r}".encode(errors="replace"))


@cache
def _code_digest() -> str:
    from selectolax import __version__

    package = Path(__file__).parents[1]
    files = sorted(file for pattern in _READING_CODE for file in package.glob(pattern))
    return digest_of(b"".join([__version__.encode(), *(file.read_bytes() for file in files)]))
