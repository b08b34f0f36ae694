"""Find a mail's footer, by its markup, its type and the mail's own headers. No word decides."""

from collections.abc import Sequence
from itertools import takewhile

from veille.readers.links import without_tracking
from veille.readers.mail.lines import Line, body_size

SMALL = 0.86  # of the body's size, as 12 pixels are of 14
MAX_SIZE = 14
MAX_FOOTER_CHARS = 1_200  # more may be footnotes, or a list in small type
SHORT_CHARS = 300  # so much may be a footer even under a shorter text


def footer_lines(lines: Sequence[Line], list_links: Sequence[str]) -> set[int]:
    """Their numbers. A mail that would be left with nothing has none."""
    marked = [at for at, line in enumerate(lines) if line.look.is_footer]
    found = set(marked if _chars([lines[at] for at in marked]) <= MAX_FOOTER_CHARS else ())
    found.update(range(_small_print(lines), len(lines)))
    for at, line in enumerate(lines):
        leaves = (each in line.text or without_tracking(each) in line.links for each in list_links)
        if len(line.text) <= SHORT_CHARS and any(leaves):
            found.add(at)
    return found if len(found) < len(lines) else set()


def _small_print(lines: Sequence[Line]) -> int:
    """Where the last lines start that are smaller than the body, and have a link among them."""
    # In a short mail the footer may be most of the text.
    upper = [line for line in lines[: (len(lines) + 1) // 2] if not line.look.is_bold]
    body = max(body_size(lines), body_size(upper) if upper else 0)

    def is_small(line: Line) -> bool:
        size = line.look.size
        return size <= MAX_SIZE and (size <= body * SMALL or (size < body and line.look.is_centred))

    start = len(lines) - len(list(takewhile(is_small, reversed(lines))))
    while 0 < start < len(lines) and not _is_set_apart(lines[start], lines[start - 1]):
        start += 1
    footer = lines[start:]
    room = min(max(_chars(lines[:start]), SHORT_CHARS), MAX_FOOTER_CHARS)
    return start if _chars(footer) <= room and any(line.links for line in footer) else len(lines)


def _is_set_apart(line: Line, above: Line) -> bool:
    """A small line without a link, in the cell of the text above it, is that text's byline or note."""
    return line.look.is_centred or bool(line.links) or line.look.cell != above.look.cell


def _chars(lines: Sequence[Line]) -> int:
    return sum(len(line.text) for line in lines)
