"""Read plain text and Markdown by the line, and other files by their digest."""

import hashlib
import io
import re
from collections.abc import Iterator

from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.readers.items import Item, Reading, cut_long_items
from veille.readers.records import label
from veille.readers.vocabulary import is_plain_title
from veille.util.language import phrase

_HEADING = re.compile(r"(#{1,6}) +(\S.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_BULLET = re.compile(r"\s|[-*+•] |\d+[.)] ")


def read_text(text: str, spec: Source) -> Reading:
    """One item for each line, under its Markdown headings."""
    refuse_selectors(phrase("plain text"), spec)
    return Reading("text", cut_long_items(_lines(text, exact=bool(spec.exact))), [], False)


def read_binary(body: bytes, spec: Source) -> Reading:
    """One item that changes whenever a byte does."""
    refuse_selectors(phrase("a binary file"), spec)
    text = f"A binary file of {len(body):,} bytes, SHA-256 {hashlib.sha256(body).hexdigest()[:16]}"
    return Reading("binary", [Item(text, "", "", "file")], [], False)


def refuse_selectors(kind: str, spec: Source) -> None:
    """A selector cannot match in a document without parts, which is often an error page."""
    if spec.select:
        raise OutsideError(
            phrase(
                "The selector {selector} matches nothing: the source is {kind}",
                selector=spec.select[0],
                kind=kind,
            ),
            phrase("Remove --select, and narrow the source with --ignore."),
        )


def _lines(text: str, *, exact: bool) -> Iterator[Item]:
    headings: dict[int, str] = {}
    section, previous, in_code = "", "", False
    title = parent = ""  # without markup, a line stands under the last title, and a bullet under its lead-in
    for raw in io.StringIO(text):
        line = raw.rstrip()
        if line.lstrip().startswith(("```", "~~~")):
            in_code = not in_code
        if exact:
            yield Item(raw.removesuffix("\n"), section)
        elif _BULLET.match(line):
            yield Item(line, section, label=" > ".join(filter(None, (title, parent))))
        elif is_plain_title(line):
            title, parent = label(line), ""
            yield Item(line, section)
        elif line:
            parent = label(line)
            yield Item(line, section, label=title)
        if not in_code and (heading := _heading(line, previous)):
            level, words = heading
            headings = {above: name for above, name in headings.items() if above < level} | {
                level: label(words)
            }
            section, title, parent = " > ".join(headings.values()), "", ""
        previous = line


def _heading(line: str, previous: str) -> tuple[int, str] | None:
    if found := _HEADING.match(line):
        return len(found[1]), found[2].rstrip("# ")
    if previous and _UNDERLINE.fullmatch(line):
        return (1 if line[0] == "=" else 2), previous.strip()
    return None
