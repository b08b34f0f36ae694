"""Read small documents as the monitor would."""

import json
from collections import Counter

from veille.changes.compare import ParsedSource
from veille.jobs.source import Source
from veille.readers.formats import read_other
from veille.sources.fetched import Fetched


def read(body, content_type="", url="https://example.org/source", **options):
    """Bytes and text are served as they are, anything else as JSON."""
    text = body if isinstance(body, str | bytes) else json.dumps(body)
    return read_other(text.encode() if isinstance(text, str) else text, content_type, url, Source(**options))


def texts(*arguments, **options):
    return [item.text for item in read(*arguments, **options).items]


def same(old, new, *arguments, **options):
    return Counter(texts(old, *arguments, **options)) == Counter(texts(new, *arguments, **options))


def edits(old, new, **options):
    """What a watch would report between two versions of a file."""
    source = Source(address="https://example.org/source", **options)
    before, after = (ParsedSource(source, Fetched(body, url=source.url)) for body in (old, new))
    return after.compare_with(before.compare_with(b"").baseline.pack()).edits
