"""Warn about a watch that cannot see a change, or cannot say what it was."""

import re
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from veille.jobs.source import Source
from veille.records.sources import BlindSpot
from veille.util.language import phrase
from veille.util.text import shorten

if TYPE_CHECKING:
    from veille.changes.normalise import ComparableSource

MIN_CHARS, MIN_LINES = 200, 4  # a page with less of both says next to nothing
QUOTED_CHARS = 60

_SCRIPT = re.compile(rb"<script", re.IGNORECASE)
# At the end of the path, or of a value in the query: `/prices.xlsx`, `/export?format=xlsx`.
_OFFICE_FILE = re.compile(r"[.=](xls[xmb]?|doc[xm]?|ppt[xm]?|od[tsp]|epub|zip)(?=$|[?&#])", re.IGNORECASE)

_ONLY_PICTURES = phrase(
    "The page has pictures and no text, so its changes may go unseen. If JavaScript builds it,"
    " add --render, or watch its feed."
)


def address_warnings(source: Source) -> list[str]:
    """What the address alone tells, before anything is fetched."""
    after_host = unquote(source.url).partition("://")[2].partition("/")[2]
    found = _OFFICE_FILE.search(after_host.partition("#")[0])
    if found and (found[0][0] == "." or found[1].lower() != "doc"):  # `?type=doc` is often a web page
        return [_only_a_digest(phrase(".{extension} files", extension=found[1].lower()))]
    return []


def _only_a_digest(what: str) -> str:
    return phrase(
        "veille cannot read {what}, so only its digest is watched: a report says that the file changed,"
        " and not how, and saving it again counts as a change. Watch an export as CSV, text or PDF,"
        " or convert it with --monitor-script.",
        what=what,
    )


def reading_warnings(read: "ComparableSource", source: Source, body: bytes) -> list[str]:
    """What a reading tells."""
    warning = _blindness(read, source, body) or _idleness(read, source)
    return [warning] if warning else []


def blind_spot_in(
    read: "ComparableSource", old: "ComparableSource | None", source: Source, body: bytes, *, has_edits: bool
) -> BlindSpot | None:
    """What a check has to warn of. `old` is None at a first check."""
    blindness = _blindness(read, source, body)
    if blindness == _ONLY_PICTURES or (blindness and old and not read.kind == old.kind == "binary"):
        return BlindSpot(blindness, is_first=False, is_lasting=True)
    if warning := blindness or _idleness(read, source):
        return None if has_edits else BlindSpot(warning, is_first=old is None)
    # Many a page is short, so this is never put in a report.
    short = [] if old else shortness_warnings(read, source)
    return BlindSpot(short[0], is_first=False) if short else None


def _blindness(read: "ComparableSource", source: Source, body: bytes) -> str:
    if read.kind == "binary":
        return next(iter(address_warnings(source)), _only_a_digest(phrase("this file")))
    if _is_narrowed(source):
        return ""
    if (source.ignore or source.exclude) and read.ignored and not read.items:
        return phrase(
            "--ignore and --exclude leave nothing of this source. Narrow them, or no change is seen."
        )
    return _ONLY_PICTURES if _shows_only_pictures(read, source) and _SCRIPT.search(body) else ""


def _shows_only_pictures(read: "ComparableSource", source: Source) -> bool:
    """A few words in its margins, such as a copyright, are no content. Under --exact a picture is."""
    words = [item for item in read.items if not item.text.startswith("(picture")]
    if read.kind != "html" or source.exact or len(words) == len(read.items):
        return False
    return all(item.zone for item in words) and sum(len(item.text) for item in words) < MIN_CHARS


def _idleness(read: "ComparableSource", source: Source) -> str:
    """A list may be empty for a time, so this is no fault."""
    if source.select and all(item.text.endswith(": []") for item in read.items):
        return phrase(
            "The selector {selector} finds nothing at present. If it should, correct it: until it does, no"
            " change is seen.",
            selector=source.select[0],
        )
    return ""


def shortness_warnings(read: "ComparableSource", source: Source) -> list[str]:
    """A refusal may be in any language, but it is always short."""
    is_page = read.kind == "html" or (
        read.kind == "text" and not urlsplit(source.url).path.endswith((".txt", ".md"))
    )
    texts = [item.text for item in read.items[:MIN_LINES]]
    is_short = 0 < sum(map(len, texts)) < MIN_CHARS and len(texts) < MIN_LINES
    if not (is_page and source.url and is_short) or _is_narrowed(source):
        return []
    return [
        f"The page holds next to nothing: “{shorten(' '.join(texts), QUOTED_CHARS)}”. If you expected more,"
        " the site may have refused veille, or the page may need --render."
    ]


def _is_narrowed(source: Source) -> bool:
    """Whether only a part or some values are watched, so that little or no text is as it should be."""
    return bool(source.select or source.values or source.when)
