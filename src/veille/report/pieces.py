"""Cut a finding or a page that is too long for one request into pieces, so that a model reads it all."""

from dataclasses import replace
from typing import NamedTuple

from veille.records.findings import Excerpt, Finding
from veille.report.listing import differing, size_of
from veille.util.text import lines_that_fit, shorten

MAX_TITLE_CHARS = 200  # each piece repeats the title, so a longer one is read with the text
BEGAN_EARLIER = "[continued from the last part] "
GOES_ON = " [continued in the next part]"


class Piece(NamedTuple):
    finding: Finding  # as the model is shown it
    rest: Finding | None  # as it goes on waiting, unless this is its end


def next_piece(finding: Finding, room: int) -> Piece:
    """About `room` characters, from where it was last read. Its old and new texts are read side by side."""
    start = finding.read_chars
    if not start and size_of([finding]) <= room:
        return Piece(finding, None)
    old, new = differing(finding)
    if len(finding.title) > MAX_TITLE_CHARS:
        new = f"{finding.title}\n{new}"
    texts = [text for text in (new, old, finding.page) if text and len(text) > start] or [new]
    longest = max(texts, key=len)
    width = max(room - MAX_TITLE_CHARS - len(finding.link) - len(finding.source), room // 4) // len(texts)
    end = start + width
    if end < len(longest):  # after a line or a word, if one ends near
        end = next((at + 1 for gap in "\n " if (at := longest.rfind(gap, start + width // 2, end)) > 0), end)

    def cut(text: str) -> str:
        piece = text[start:end]
        return piece and (BEGAN_EARLIER if start else "") + piece + (GOES_ON if end < len(text) else "")

    shown = replace(
        finding,
        title=shorten(finding.title, MAX_TITLE_CHARS),
        old_title=finding.old_title and shorten(finding.old_title, MAX_TITLE_CHARS),
        text=cut(new),
        old_text=old and cut(old),
        page=cut(finding.page),
        before="",
        after="",
    )
    return Piece(shown, replace(finding, read_chars=end) if end < len(longest) else None)


def next_lines(look: Excerpt, room: int) -> tuple[Excerpt, Excerpt | None]:
    """The lines that fit in `room`, and the others if there are any. Only a line that is longer is cut."""
    lines = lines_that_fit(look.lines, room)
    rest, start = list(look.lines[len(lines) :]), look.start + len(lines)
    if rest and not lines:
        lines, rest[0] = [rest[0][:room] + GOES_ON], BEGAN_EARLIER + rest[0][room:]
    return replace(look, lines=lines), replace(look, lines=rest, start=start) if rest else None
