"""Tell what kind of document some bytes are, and read it into items."""

import codecs
import hashlib
import io
import re
from contextlib import suppress

from veille.sense.html import read_html
from veille.sense.items import Item, bounded
from veille.text import UTF16_MARKS, clean, decode

SNIFF_BYTES = 2_048

_CHARSET = re.compile(r"charset\s*=\s*[\"']?([\w.:-]+)", re.IGNORECASE)
_DECLARED = re.compile(r"<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*[\"']?([\w.:-]+)", re.IGNORECASE)
_HTML_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body)[\s>]", re.IGNORECASE)
_TAG = re.compile(r"<[a-zA-Z!]")

# Browsers read these labels as the wider encoding that sites really use.
_WIDER = {
    "iso8859-1": "cp1252",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
}
# `decode` is more forgiving with the first two; the others are codecs of Python's, not of the web.
_PASSED_OVER = ("utf-8", "ascii", "idna", "punycode", "unicode-escape", "raw-unicode-escape")


def read_document(body: bytes, content_type: str) -> list[Item]:
    """HTML gives its visible text, other text its lines, and a binary file one line that stands for it."""
    content_type = content_type.lower()
    if _is_binary(body, content_type):
        return [
            Item(f"A binary file of {len(body):,} bytes, SHA-256 {hashlib.sha256(body).hexdigest()[:16]}")
        ]
    text = _decode(body, content_type)
    if _is_html(text, content_type):
        return bounded(read_html(text))
    return bounded(Item(line.rstrip()) for line in io.StringIO(text) if not line.isspace())


def read_output(output: str) -> list[Item]:
    """A script's lines, exactly: spaces and blank lines count."""
    return bounded(Item(line.removesuffix("\n")) for line in io.StringIO(output))


def _is_binary(body: bytes, content_type: str) -> bool:
    is_text = content_type.startswith("text/") or body.startswith(UTF16_MARKS) or "utf-16" in content_type
    return body.startswith(b"%PDF-") or (not is_text and b"\0" in body[:SNIFF_BYTES])


def _is_html(text: str, content_type: str) -> bool:
    if "html" not in content_type:
        return bool(_HTML_START.match(text))
    # Many servers call everything HTML, and parsing JSON or plain text as such would lose its lines.
    return bool(_TAG.search(text)) and not text.lstrip().startswith(('{"', "{\n", "[{", "[\n"))


def _decode(body: bytes, content_type: str) -> str:
    """A byte order mark beats the header, which beats what the document says of itself."""
    if body.startswith((codecs.BOM_UTF8, *UTF16_MARKS)):
        return decode(body)
    in_header = _CHARSET.search(content_type)
    if label := in_header or _DECLARED.search(body[:SNIFF_BYTES].decode("latin-1")):
        with suppress(LookupError, UnicodeError):
            name = codecs.lookup(label[1]).name
            # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
            if name not in _PASSED_OVER and (in_header or not name.startswith("utf-")):
                return clean(body.decode(_WIDER.get(name, name), "replace"))
    return decode(body)
