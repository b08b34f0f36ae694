"""Find what differs between two versions of a document, without a store or a server."""

from datetime import UTC, datetime

from veille.changes.compare import compare_with_baseline, new_baseline
from veille.changes.findings import findings_from
from veille.changes.normalise import Normalizer
from veille.jobs.source import Source
from veille.readers.formats import read_source
from veille.sources.fetched import Fetched

URL = "https://acme.example/page"
SEEN = datetime(2027, 1, 4, 9, tzinfo=UTC)


def read(document, **options):
    source = Source(address=URL, **options)
    content_type = "text/html" if document.startswith("<") else ""
    return Normalizer(source).normalize(
        read_source(Fetched(document.encode(), content_type, url=URL), source)
    )


def found(old, new, source=URL, seen_at=SEEN, **options):
    before, after = read(old, **options), read(new, **options)
    spec, fetched = Source(address=URL, **options), Fetched(b"")
    edits = compare_with_baseline(new_baseline(fetched, spec), before, fetched, after, spec).edits
    return findings_from(edits, before, after, source=source, seen_at=seen_at, url=URL)
