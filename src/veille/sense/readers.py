"""Hand a source's bytes to the reader for its kind, and validate --select, --exclude and --ignore."""

import io
from dataclasses import replace

from veille.errors import InvalidError
from veille.jobs.spec import JobSpec
from veille.sense.fetch import Fetched
from veille.sense.formats import check_json_selector, read_other
from veille.sense.items import Item, Reading, cut_long_items
from veille.sense.marks import compile_ignore, is_exact
from veille.sense.page import ParsedPage
from veille.sense.page.selection import is_selector
from veille.text import shorten


def read_source(source: Fetched, spec: JobSpec) -> Reading:
    return finish_reading(open_source(source, spec))


def finish_reading(opened: Reading | ParsedPage) -> Reading:
    return opened.read() if isinstance(opened, ParsedPage) else opened


def open_source(source: Fetched, spec: JobSpec) -> Reading | ParsedPage:
    """Read a source. An HTML page is only parsed, since its fingerprint may save the reading."""
    exact = is_exact(spec)
    is_plain = exact and not (spec.select or spec.exclude)
    if not spec.monitor_url and (is_plain or not source.body.strip()):
        lines = io.StringIO(source.body.decode())
        return Reading("output", cut_long_items(Item(line.removesuffix("\n")) for line in lines))
    found = read_other(source.body, source.content_type, source.url, replace(spec, exact=exact))
    return ParsedPage(found, source.url, spec, exact=exact) if isinstance(found, str) else found


def check_filters(spec: JobSpec) -> None:
    """Raise InvalidError for a selector or a pattern that could work on no source."""
    for flag, selectors in (("--select", spec.select), ("--exclude", spec.exclude)):
        for selector in selectors:
            if not (is_selector(selector) or check_json_selector(selector)):
                raise InvalidError(
                    f"{flag}: {shorten(selector, 80)!r} is not CSS, XPath or JMESPath",
                    "Write it like '#prices', '//table[1]' or 'items[].name'.",
                )
    for pattern in spec.ignore:
        compile_ignore(pattern)
