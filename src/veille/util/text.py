"""Turn bytes as people and programs save them into text that is safe to store and show."""

import codecs
import json
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, tzinfo
from urllib.parse import urlsplit

from veille.errors import VeilleError
from veille.util.language import phrase

UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# A guess leans on the country of an address. With this one, a doubtful file is read as Windows-1252.
_WESTERN = "http://example.uk"

# Control characters (but tab and newline) drive terminals, and databases refuse NUL and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff](?:(?<=\x1b)\\[[0-9;?]*[A-Za-z])?")
_SAFE_LATIN_1 = bytes([*b"\t\n", *range(0x20, 0x7F), *range(0xA0, 0x100)])
# The accents of Latin, Greek and Cyrillic; the vowel points of Hebrew and Arabic; invisible marks.
_MARKS = "[\u0300-\u036f\u0591-\u05bd\u064b-\u0652\u00ad\u200b-\u200f\u2060]"
_OVERRIDES = re.compile("[\u202a-\u202e\u2066-\u2069]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i", "\u2019": "'"})


def decode(data: bytes, content_type: str = "", url: str = "", encoding: str | None = None) -> str:
    """Bytes as text, read as a browser would. `encoding` overrules what they are said or guessed to be."""
    from w3lib.encoding import html_encoding, to_unicode  # which `list` does without

    # Outside HTML a <meta> tag is only text. The line end shows that the last byte is no cut character.
    sample = (data if "html" in content_type else re.sub(rb"(?i)<meta", b"", data)) + b"\n"
    text = to_unicode(data, encoding or html_encoding(content_type, sample, url=url or _WESTERN))
    return clean(text.removeprefix("\ufeff"))


def clean(text: str) -> str:
    """Make every line end in LF, and remove terminal escapes and control characters."""
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    return _UNSAFE.sub("", text) if _is_unsafe(text) else text


def _is_unsafe(text: str) -> bool:
    """On a whole page, this is several times quicker than the pattern."""
    try:
        text.encode("utf-16")
    except UnicodeEncodeError:  # a lone surrogate
        return True
    return bool(text.encode("latin-1", "ignore").translate(None, _SAFE_LATIN_1))


def without_overrides(text: str) -> str:
    """Without the marks that turn the direction of what follows, so that it reads as what it is not."""
    return _OVERRIDES.sub("", text)


def shorten(text: str, width: int) -> str:
    """Fit text on one line of at most `width` characters."""
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def fold(text: str) -> str:
    """Text as a search compares it: without letter case or accents, so that "muller" finds "Müller"."""
    if text.isascii():
        return text.lower()
    bare = re.sub(_MARKS, "", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        whole = url.isprintable() and " " not in url
        return whole and parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def is_web(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def counted(number: int, noun: str) -> str:
    """Write "1 job" or "2 jobs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def in_words(error: Exception) -> str:
    """What to tell of any error. One that veille did not raise on purpose is named by its type."""
    if isinstance(error, VeilleError):
        return str(error)
    return phrase("Unexpected {kind}: {error}", kind=type(error).__name__, error=error)


def labelled(label: str, text: str) -> str:
    """Write "Label: text", with the colon as the reader's language has it."""
    return phrase("{label}: {text}", label=label, text=text)


def local_time(moment: datetime, zone: tzinfo) -> str:
    """Write "Monday 2027-01-04 09:00"."""
    return f"{moment.astimezone(zone):%A %Y-%m-%d %H:%M}"


def lines_that_fit(lines: Iterable[str], room: int) -> list[str]:
    """The first lines, as many as take `room` characters at most."""
    kept = []
    for line in lines:
        room -= len(line) + 1
        if room < 0:
            break
        kept.append(line)
    return kept


def spelled_out(text: str) -> str:
    """For a person who is to agree to a text: a model reads characters that a screen does not show."""
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)


def is_json_document(text: str) -> bool:
    """Whether it is one JSON object or list."""
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
