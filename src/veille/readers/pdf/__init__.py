"""Read a PDF, so that a new export of the same content is no change, whatever its margins."""

import io
import logging
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

import pypdf
from pypdf.generic import DictionaryObject, StreamObject

from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.readers.items import Item, Reading, cut_long_items
from veille.readers.pdf.drawing import Allowance, DrawnPage, PageReader, lookup
from veille.readers.pdf.flow import paragraphs, rows_joined
from veille.readers.pdf.margins import without_margins
from veille.readers.plain import read_binary, refuse_selectors
from veille.readers.records import MAX_DEPTH, label, over_limit, passages
from veille.util.language import phrase
from veille.util.text import clean, decode, shorten

MAX_PAGES = 500
MAX_STREAM_BYTES = 4_000_000
MIN_PICTURE_SHARE = 0.1  # of a page; smaller pictures are logos and bar codes
SPARSE_CHARS = 200  # a page with less text may be a scan under a watermark

_STREAM_LIMITS = ("zlib", "lzw", "run_length", "brotli", "ascii85", "array_based_stream")

# pypdf warns about each flaw that it repairs, which would otherwise reach the terminal.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def read_pdf(body: bytes, spec: Source) -> Reading:
    """One item for each sentence, table row, form field, link, note and large picture."""
    refuse_selectors("a PDF", spec)
    try:
        with pypdf.apply_configuration(
            None, **{f"{name}_maximum_output_length": MAX_STREAM_BYTES for name in _STREAM_LIMITS}
        ):
            pages, annotations = _open(body)
    except OutsideError:
        raise
    except pypdf.errors.LimitReachedError as error:
        raise over_limit(phrase("what one part of a PDF may unpack to")) from error
    except (pypdf.errors.FileNotDecryptedError, pypdf.errors.DependencyError):
        return read_binary(body, spec)
    except Exception as error:  # pypdf meets a damaged file with errors of every type.
        cause = phrase("The PDF is cut short or damaged ({error})", error=shorten(clean(str(error)), 100))
        raise OutsideError(cause, phrase("Check the address."), transient=True) from error
    text, repeated, ignored = without_margins([rows_joined(page.lines) for page in pages])
    items = [Item(piece) for block in (*repeated, *paragraphs(text)) for piece in passages(block)]
    items += dict.fromkeys([*annotations, *_pictures(pages)])
    if spec.exact or not items:
        items += read_binary(body, spec).items
    return Reading("pdf", cut_long_items(items), () if spec.exact else ignored)


def _open(body: bytes) -> tuple[list[DrawnPage], list[Item]]:
    pages = pypdf.PdfReader(io.BytesIO(body)).pages
    if len(pages) > MAX_PAGES:
        raise over_limit(phrase("{limit} pages", limit=MAX_PAGES))
    allowance = Allowance()
    # Unpacking is cheap and extraction is not, so refuse what is plainly too much before it starts.
    for page in pages:
        allowance.spend_content(b"" if (content := page.get_contents()) is None else content.get_data())
    drawn = [PageReader(page, allowance).read() for page in pages]
    return drawn, [item for page in pages for item in _annotations(page)]


def _pictures(pages: Sequence[DrawnPage]) -> Iterator[Item]:
    sparse = [sum(len(line.text) for line in page.lines) < SPARSE_CHARS for page in pages]
    is_all_sparse = all(sparse)
    for number, page in enumerate(pages):
        digests = list(page.unread)
        if page.picture_share >= MIN_PICTURE_SHARE or is_all_sparse or not page.lines:
            digests += page.pictures
        if page.outlines and sparse[number]:
            digests.append(page.outlines)
        for at, digest in enumerate(digests):
            yield Item(f"A picture, SHA-256 {digest}", key=f"picture {number} {at}", stands_alone=True)


def _annotations(page: pypdf.PageObject) -> Iterator[Item]:
    """What lies over a page: form fields, links and notes."""
    listed = lookup(page, "/Annots")
    for reference in listed if isinstance(listed, list) else ():
        annotation = reference.get_object()
        if not isinstance(annotation, DictionaryObject):
            continue
        if annotation.get("/Subtype") == "/Widget":
            yield from _field(annotation)
        elif address := _text(lookup(annotation, "/A", "/URI")):
            yield _link(address)
        elif note := _text(annotation.get("/Contents")):
            yield Item(f"Note: {note}", stands_alone=True)


def _field(widget: DictionaryObject) -> Iterator[Item]:
    """A field takes its value, and the start of its name, from the fields above it."""
    chain = [widget]
    while len(chain) < MAX_DEPTH and isinstance(parent := lookup(chain[-1], "/Parent"), DictionaryObject):
        chain.append(parent)
    name = label(".".join(filter(None, (_text(field.get("/T")) for field in reversed(chain)))))
    value = next((_text(field["/V"]) for field in chain if "/V" in field), "")
    if value not in ("", "Off"):
        yield Item(f"{name or 'Field'}: {value}", key=name, stands_alone=True)


def _link(address: str) -> Item:
    """The address is the item's link, so that the rules for links decide whether it has changed."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return Item(f"Link: {address}", stands_alone=True)
    if parts.scheme not in ("http", "https"):
        return Item(f"Link: {address}", stands_alone=True)
    return Item(f"A link to {parts.hostname}", link=address.replace(" ", "%20"), stands_alone=True)


def _text(value: object) -> str:
    value = value.get_object() if isinstance(value, pypdf.generic.PdfObject) else value
    if isinstance(value, StreamObject):
        value = value.get_data()
    if isinstance(value, list):
        return ", ".join(_text(part) for part in value if not isinstance(part.get_object(), list))
    if isinstance(value, pypdf.generic.NameObject):
        value = value[1:]
    if isinstance(value, bytes):
        value = decode(value)
    return " ".join(clean(str(value)).split()) if isinstance(value, str | int | float) else ""
