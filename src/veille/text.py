"""Turn bytes as people and programs save them into text that is safe to store and show."""

import codecs
import re
import unicodedata
from datetime import datetime, tzinfo

UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

# Control characters (but tab and newline) drive terminals, and databases refuse NUL and lone surrogates.
_UNSAFE = re.compile("\x1b\\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# The accents of Latin, Greek and Cyrillic; the vowel points of Hebrew and Arabic; invisible marks.
_MARKS = "[\u0300-\u036f\u0591-\u05bd\u064b-\u0652\u00ad\u200b-\u200f\u2060]"
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i", "\u2019": "'"})


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("veille.cp1252", _as_windows_1252)


def decode(data: bytes) -> str:
    """Read UTF-8, or UTF-16 with its mark. Stray bytes are taken as Windows-1252, so none is dropped."""
    if data.startswith(UTF16_MARKS):
        return clean(data.decode("utf-16", "replace"))
    return clean(data.decode("utf-8-sig", "veille.cp1252"))


def clean(text: str) -> str:
    """Make every line end in LF, and remove terminal escapes and control characters."""
    return _UNSAFE.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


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


def is_web(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def counted(number: int, noun: str) -> str:
    """Write "1 job" or "2 jobs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def local_time(moment: datetime, zone: tzinfo) -> str:
    """Write "Monday 2027-01-04 09:00"."""
    return f"{moment.astimezone(zone):%A %Y-%m-%d %H:%M}"
