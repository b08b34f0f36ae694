"""Compare successive versions of one source, as checks of it would."""

from veille.changes.compare import ParsedSource
from veille.jobs.source import Source
from veille.sources.fetched import Fetched

URL = "https://example.com/"


def compare(*bodies, top="<h1>Acme</h1>", force=False, **options):
    """The comparison at each body after the first. Each body follows `top`."""
    stored, found = b"", []
    for body in bodies:
        fetched = Fetched(f"{top}{body}".encode(), "text/html", url=URL)
        found.append(ParsedSource(Source(address=URL, **options), fetched).compare_with(stored, force=force))
        stored = found[-1].baseline.pack()
    return found[1:]


def wakes(*bodies, **options):
    return [bool(comparison.edits) for comparison in compare(*bodies, **options)]
