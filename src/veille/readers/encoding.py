"""Find a document's encoding in a browser's order: mark, header, declaration, then the bytes."""

import codecs
import re
from contextlib import suppress

from veille.errors import InvalidError
from veille.text import clean, decode

SNIFF_BYTES = 4_096
GUESS_BYTES = 65_536

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CHARSET = re.compile(r"charset\s*=\s*[\"']?([\w.:-]+)", re.I)
_DECLARED = re.compile(
    r"<!--.*?-->|<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*[\"']?([\w.:-]+)", re.I | re.S
)
_ALIASES = {"sjis": "cp932", "windows-31j": "cp932", "windows-874": "cp874", "iso-8859-8-i": "iso8859-8"}
# Browsers read these labels as the wider encoding that sites really use.
_WIDER = {
    "ascii": "utf-8",
    "utf-8-sig": "utf-8",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "utf-16": "utf-16-le",
}
_WEB_ENCODINGS = ("utf-8", "utf-16", "utf-32", "cp", "iso", "euc", "gb", "big5", "koi8", "mac", "tis")
_ONE_BYTE = ("cp125", "iso8859", "koi8", "mac")
_GUESSES = ["cp932", "euc_jp", "gb18030", "big5", "cp949", "cp1251", "koi8_r", "cp1253", "cp1255", "cp1256"]

_BINARY = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_HIGH = re.compile(rb"[\x80-\xff]")
# Western text has accents in ones and twos, and hardly uses the bytes that lead Shift_JIS characters.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4,}|[\x81-\x83\x88-\x8b\x8d-\x90\x98\x9d].", re.S)
_KANA = re.compile("[ぁ-ヺ]")


def to_text(body: bytes, content_type: str, override: str | None) -> str | None:
    """The document's text, or None if it is not text."""
    if override:
        try:
            return _decode(body, override)
        except (LookupError, UnicodeError) as error:
            raise InvalidError(f"The source cannot be read as {override}", "Change --encoding.") from error
    head = body[:SNIFF_BYTES]
    name = next((name for mark, name in _BYTE_ORDER_MARKS if head.startswith(mark)), None) or _unmarked_utf16(
        head
    )
    if name:
        return _decode(body, name)
    name = _codec(found[1]) if (found := _CHARSET.search(content_type)) else None
    if name and name.startswith(("utf-16", "utf-32")):
        if b"\0" in head or not head.isascii():
            return _decode(body, name)
        name = None
    if _is_binary(head):
        return None
    name = name or _declared(head) or "utf-8"
    # Text in a one-byte encoding is next to never valid UTF-8 by chance, so there the bytes overrule a label.
    if name == "utf-8" or name.startswith(_ONE_BYTE):
        with suppress(UnicodeDecodeError):
            return clean(body.decode())
    return _decode(body, _guess(body) if name == "utf-8" else name)


def _decode(body: bytes, name: str) -> str:
    if name == "utf-8":
        return decode(body)
    return clean(body.decode(name, "replace").removeprefix("\ufeff"))


def _codec(label: str) -> str | None:
    label = label.lower().removeprefix("x-")
    with suppress(LookupError):
        name = codecs.lookup(_ALIASES.get(label, label)).name
        name = _WIDER.get(name, name)
        if name.startswith(_WEB_ENCODINGS):
            return name
    return None


def _declared(head: bytes) -> str | None:
    name = next((_codec(label) for label in _DECLARED.findall(head.decode("latin-1")) if label), None)
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return "utf-8" if name and name.startswith("utf-") else name


def _unmarked_utf16(head: bytes) -> str | None:
    """In UTF-16, markup, digits and spaces put a zero in every other byte."""
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) <= max(len(head) // 16, 4 * min(even, odd)):
        return None
    name = "utf-16-be" if even > odd else "utf-16-le"
    return None if _BINARY.search(head.decode(name, "replace").encode()) else name


def _is_binary(head: bytes) -> bool:
    """A stray control character does not make a page binary; in compressed data one byte in ten is."""
    return len(_BINARY.findall(head)) * 40 > len(head) and not head.lstrip().startswith(b"<")


def _guess(body: bytes) -> str:
    """Name the encoding of bytes that are not clean UTF-8. As "utf-8", stray bytes are Windows-1252."""
    first = _HIGH.search(body)
    start = first.start() if first else 0
    sample = body[start : start + GUESS_BYTES]
    if start + GUESS_BYTES < len(body):
        sample = sample[: max(sample.rfind(b" "), sample.rfind(b"\n"), sample.rfind(b"<"), 0)] or sample
    high = len(_HIGH.findall(sample))
    in_utf8 = len(_HIGH.findall(sample.decode("utf-8", "ignore").encode()))
    if in_utf8 > 0.8 * high or sum(map(len, _NOT_WESTERN.findall(sample))) < 0.3 * high:
        return "utf-8"
    for name in ("cp932", "euc_jp"):
        with suppress(UnicodeDecodeError):
            if len(_KANA.findall(sample.decode(name))) * 10 > high:
                return name

    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_GUESSES).best()
    return best.encoding if best else "utf-8"
