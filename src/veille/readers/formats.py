"""Tell what kind of document some bytes are, and hand them to the reader for that kind."""

import io
import re
import zlib
from dataclasses import replace
from urllib.parse import urlsplit

from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.readers.calendar import read_calendar, unfolded
from veille.readers.csv import read_table
from veille.readers.html import ParsedPage
from veille.readers.items import Item, Reading, cut_long_items, is_exact
from veille.readers.json import read_json
from veille.readers.plain import read_binary, read_text
from veille.sources.fetched import Fetched
from veille.util.language import phrase
from veille.util.text import UTF16_MARKS, decode

# The kinds of `Reading` that are treated in their own way.
PROSE = ("html", "text", "pdf", "output")  # an item's meaning depends on its neighbours
# A web page in the place of one of these is a failure, not a change.
DATA = ("feed", "json", "xml", "csv", "pdf", "calendar")

MAX_UNPACKED_BYTES = 20_000_000
SNIFF_CHARS = 16_384
SNIFF_BYTES = 4_096

_ROOT = re.compile(
    r"(?:\s|<\?.*?\?>|<!--.*?-->|<!doctype[^>\[]*(?:\[.*?\]\s*)?>)*+<([\w:.-]+)[\s/>]", re.I | re.S
)
_HTML_DOCTYPE = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<!doctype html", re.I)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_TAG = re.compile(r"<[a-zA-Z!]")
_FEED_ROOTS = frozenset({"rss", "feed", "atom:feed", "rdf:rdf", "urlset", "sitemapindex"})
# PHP prints its warnings before the feed, and then calls it all HTML.
_FEED_AFTER_WARNING = re.compile(
    r"(?:<br ?/?>|<b>|\s)*+(?:Warning|Notice|Deprecated)\b.*?<\?xml[^<>]*>\s*<(?:rss|feed|rdf:RDF)\b", re.S
)
_PAGE_ROOTS = frozenset({"html", "head", "body"})
_FRAGMENT_ROOTS = frozenset({"div", "p", "h1", "h2", "h3", "table", "ul", "script", "meta", "title", "main"})


def read_source(source: Fetched, spec: Source) -> Reading:
    return finish_reading(open_source(source, spec))


def finish_reading(opened: Reading | ParsedPage) -> Reading:
    return opened.read() if isinstance(opened, ParsedPage) else opened


def open_source(source: Fetched, spec: Source) -> Reading | ParsedPage:
    """Read a source. An HTML page is only parsed, since its markup may save the reading."""
    exact = is_exact(spec)
    if spec.is_mailbox:
        from veille.readers.mail import read_mails

        return read_mails(source.body, exact=exact)
    is_plain = exact and not (spec.select or spec.exclude)
    if spec.kind == "script" and (is_plain or not source.body.strip()):
        lines = io.StringIO(source.body.decode())
        return Reading("output", cut_long_items(Item(line.removesuffix("\n")) for line in lines))
    if spec.kind == "topic":
        from veille.readers.search_results import known_by_links, read_json_results

        found = read_json_results(source, spec) or read_other(
            source.body, source.content_type, source.url, Source()
        )
        return known_by_links(found, source)
    found = read_other(source.body, source.content_type, source.url, replace(spec, exact=exact))
    return ParsedPage(found, source.url, spec, exact=exact) if isinstance(found, str) else found


def read_other(body: bytes, content_type: str, url: str, spec: Source) -> Reading | str:
    """Read a document, or return its decoded text if it is HTML. The bytes decide, over Content-Type."""
    body = unpacked(body)
    if body[:1024].lstrip().startswith(b"%PDF-"):
        from veille.readers.pdf import read_pdf

        return read_pdf(body, spec)
    text = document_text(Fetched(body if spec.exact else unfolded(body), content_type, url), spec)
    if text is None:
        return read_binary(body, spec)
    if not text or text.isspace():
        raise OutsideError(phrase("The source is empty"), phrase("Check the address."), transient=True)
    if (reading := read_json(text, "json" in _media_type(content_type), spec)) is not None:
        return reading
    if (reading := read_calendar(text, spec)) is not None:
        return reading
    markup = markup_of(text, content_type, url)
    if markup == "html":
        return text
    if markup == "xml":
        from veille.readers.xml import read_xml

        return read_xml(text, url, spec)
    return read_table(text, is_declared_table(content_type, url), spec) or read_text(text, spec)


def document_text(fetched: Fetched, spec: Source) -> str | None:
    """The document's text, or None if it is a binary file."""
    head = fetched.body[:SNIFF_BYTES]
    # A stray control character does not make a page binary; in compressed data one byte in ten is.
    is_binary = len(_CONTROL.findall(head)) * 40 > len(head) and not head.lstrip().startswith(
        (b"<", *UTF16_MARKS)
    )
    if is_binary and not spec.encoding and "utf-16" not in fetched.content_type.lower():
        return None
    # JSON is UTF-8 unless it says otherwise. A table was saved by a spreadsheet, wherever it is served from.
    content_type = fetched.content_type.lower() + (
        "; charset=utf-8" if "json" in fetched.content_type else ""
    )
    url = "" if is_declared_table(content_type, fetched.url) else fetched.url
    # A script's output was decoded when it was printed.
    return decode(fetched.body, content_type, url, "utf-8" if spec.kind == "script" else spec.encoding)


def is_declared_table(content_type: str, url: str) -> bool:
    by_type = _media_type(content_type).endswith(("csv", "separated-values"))
    return by_type or _file_name(url).endswith((".csv", ".tsv"))


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _file_name(url: str) -> str:
    return urlsplit(url).path.lower().removesuffix(".gz")


def markup_of(text: str, content_type: str, url: str) -> str | None:
    """Either "html" or "xml", or None if it is neither."""
    media_type, name = _media_type(content_type), _file_name(url)
    head = text[:SNIFF_CHARS].lstrip()
    root = found[1].lower() if (found := _ROOT.match(head)) else ""
    if root in _PAGE_ROOTS or _HTML_DOCTYPE.match(head):
        return "html"
    if root in _FEED_ROOTS or _FEED_AFTER_WARNING.match(head):
        return "xml"
    if "html" in media_type and root in _FRAGMENT_ROOTS:
        return "html"
    if head.startswith("<?xml") or (head.startswith("<") and media_type.endswith(("/xml", "+xml"))):
        return "xml"
    if "html" in media_type:
        # Many servers call everything HTML, and parsing plain text as such would lose its lines.
        return "html" if _TAG.search(text) else None
    if root and name.endswith(".xml"):
        return "xml"
    return "html" if root in _FRAGMENT_ROOTS and not media_type.startswith("text/") else None


def unpacked(body: bytes) -> bytes:
    """Open a gzip file, such as sitemap.xml.gz. One that is large or unusual stays a binary file."""
    if not body.startswith(b"\x1f\x8b\x08"):
        return body
    stream = zlib.decompressobj(wbits=31)
    try:
        content = stream.decompress(body, MAX_UNPACKED_BYTES)
    except zlib.error:
        return body
    return content if stream.eof and not stream.unused_data else body
