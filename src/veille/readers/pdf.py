"""Read the text of a PDF, so that a new export of the same text is no change."""

import io
import logging
import re
from collections.abc import Iterator

import pypdf

from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.readers.items import Ignored, Item, Reading, cut_long_items
from veille.readers.plain import read_binary, refuse_selectors
from veille.readers.records import over_limit, passages
from veille.text import clean, shorten

MAX_PAGES = 500
MAX_STREAM_BYTES = 4_000_000
MAX_CONTENT_BYTES = 20_000_000
MAX_OPERATIONS = 1_000_000
MAX_STRINGS_PER_PAGE = 20_000

_PAGE_NUMBER = re.compile(r"page \d+(?: ?(?:of|/) ?\d+)?", re.I)
_WRAPPED = re.compile(r"\n(?=[a-zà-ÿ])")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\xad": ""})
_STREAM_LIMITS = ("zlib", "lzw", "run_length", "brotli", "ascii85", "array_based_stream")

# pypdf warns about each flaw that it repairs, which would otherwise reach the terminal.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def read_pdf(body: bytes, spec: Source) -> Reading:
    """One item for each sentence or table row."""
    refuse_selectors("a PDF", spec)
    try:
        with pypdf.apply_configuration(
            None, **{f"{name}_maximum_output_length": MAX_STREAM_BYTES for name in _STREAM_LIMITS}
        ):
            pages = list(_pages(body))
    except OutsideError:
        raise
    except pypdf.errors.LimitReachedError as error:
        raise over_limit("what one part of a PDF may unpack to") from error
    except (pypdf.errors.FileNotDecryptedError, pypdf.errors.DependencyError):
        return read_binary(body, spec)
    except Exception as error:  # pypdf meets a damaged file with errors of every type.
        cause = f"The PDF is cut short or damaged ({shorten(clean(str(error)), 100)})"
        raise OutsideError(cause, "Check the address.", transient=True) from error
    lines = [
        " ".join(line.split()) for page in pages for line in (page or "").translate(_LIGATURES).splitlines()
    ]
    ignored = [
        Ignored(line, "page number") for line in lines if _PAGE_NUMBER.fullmatch(line) and not spec.exact
    ]
    text = "\n".join(line for line in lines if line and not _PAGE_NUMBER.fullmatch(line))
    items = [Item(piece) for line in _WRAPPED.sub(" ", text).splitlines() for piece in passages(line)]
    if spec.exact or None in pages or not items:
        items += read_binary(body, spec).items
    return Reading("pdf", cut_long_items(items), ignored, False)


def _pages(body: bytes) -> Iterator[str | None]:
    """Each page's text, or None for a page that is only a picture."""
    reader = pypdf.PdfReader(io.BytesIO(body))
    if len(reader.pages) > MAX_PAGES:
        raise over_limit(f"{MAX_PAGES} pages")
    _check_size(reader)
    operations = 0

    def count(*_: object) -> None:
        nonlocal operations
        operations += 1
        if operations > MAX_OPERATIONS:
            raise over_limit(f"{MAX_OPERATIONS:,} drawing operations")

    for page in reader.pages:
        text = clean(page.extract_text(visitor_operand_before=count))
        yield text if text.strip() or not len(page.images) else None


def _check_size(reader: pypdf.PdfReader) -> None:
    """Unpacking is cheap and extraction is not, so refuse what is plainly too much before it starts."""
    size = 0
    for page in reader.pages:
        data = b"" if (content := page.get_contents()) is None else content.get_data()
        size += len(data)
        if size > MAX_CONTENT_BYTES:
            raise over_limit(f"{MAX_CONTENT_BYTES:,} bytes of page content")
        if data.count(b"Tj") + data.count(b"TJ") > MAX_STRINGS_PER_PAGE:
            raise over_limit(f"{MAX_STRINGS_PER_PAGE:,} pieces of text on a page")
