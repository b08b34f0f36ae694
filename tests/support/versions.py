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


def reports(veille, site, *bodies, content_type="text/html", **options):
    """What a job without a model reports at each body after the first."""
    site.serve(bodies[0], content_type=content_type)
    job = veille.jobs.create("1d", monitor_url=site.url(), **options).id
    runs = []
    for body in bodies:
        site.serve(body, content_type=content_type)
        runs.append(veille.runs.now(job))
    assert [run.error for run in runs if run.error] == []
    return [run.report for run in runs[1:]]
