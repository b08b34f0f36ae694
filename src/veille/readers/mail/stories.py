"""Cut a newsletter into its stories. Every line stays in one of them, so a wrong cut loses nothing."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from veille.readers.mail.lines import Line, body_size
from veille.util.text import fold

LARGE = 1.15  # times the body's size
MAX_HEADLINE_CHARS = 200
MIN_HEADLINE_BYTES = 16  # in the letters of a link that only its length makes a headline
MIN_LOOSE = 3  # so many make a list where the type alone does not show one
MAX_STORIES = 100
MIN_LEAD_CHARS = 300  # less above the first story is a masthead or a greeting, and no finding of its own


class Story(NamedTuple):
    title: str
    link: str
    lines: Sequence[Line]


def stories_in(lines: Sequence[Line], subject: str) -> list[Story]:
    """One, named by the subject, unless the mail shows several."""
    body = body_size(lines)
    title = _title(lines, subject, body)
    link = lines[title].opening_look.link if title is not None else ""
    plain = _plain_headlines(lines, body, title)
    linked = _linked_headlines(lines, body, title, sum(not lines[at].is_all_links for at in plain))
    if link and not any(_is_large(lines[at], body) for at in linked):
        linked = {}  # it is one post, with an address of its own
    if not linked and (link or not _are_stories(lines, plain, has_title=title is not None)):
        plain = []
    starts = sorted({*linked, *plain})
    stories: list[Story] = []
    above: list[Line] = []
    for start, end in pairwise([*starts, len(lines)]):
        head, own = lines[start], lines[start + 1 : end]
        if not (own or start in linked or end == len(lines)):
            above.append(head)  # the heading of a section
            continue
        name = head.opening if start in linked else head.text
        rest = head.text.replace(name, "", 1).lstrip(" —–:·|•")
        links = {each for line in (head, *own) for each in line.links}
        to = linked.get(start) or (links.pop() if len(links) == 1 else "")
        stories.append(Story(name, to, [*([head._replace(text=rest)] if rest else ()), *own, *above]))
        above = []
    if not 1 < len(stories) <= MAX_STORIES:
        return [
            Story(
                subject, link, [line for at, line in enumerate(lines) if (at, line.text) != (title, subject)]
            )
        ]
    lead = lines[: starts[0]]
    if sum(len(line.text) for line in lead) >= MIN_LEAD_CHARS:
        return [Story(subject, link, lead), *stories]
    return [stories[0]._replace(lines=[*stories[0].lines, *lead]), *stories[1:]]


def _is_large(line: Line, body: float) -> bool:
    return (line.look.is_heading or line.look.size >= body * LARGE) and len(line.text) <= MAX_HEADLINE_CHARS


def _title(lines: Sequence[Line], subject: str, body: float) -> int | None:
    """The headline of the whole mail: one of the first, which its subject repeats, and which has no peer."""
    large = [at for at, line in enumerate(lines) if _is_large(line, body)]
    for at in large[:MIN_LOOSE]:
        line = lines[at]
        kind = line.look.size, line.is_all_links
        has_peer = any(
            (lines[other].look.size, lines[other].is_all_links) == kind for other in large if other != at
        )
        if fold(line.text) in fold(subject) and len(line.text) * 2 > len(subject) and not has_peer:
            return at
    return None


def _linked_headlines(lines: Sequence[Line], body: float, title: int | None, others: int) -> dict[int, str]:
    """The lines that open with a link of their own. `others` is the number of headlines without one.

    A heading that is a link is sure. A link that only starts a cell counts where the mail is a list of such.
    """
    sure: dict[int, str] = {}
    loose: dict[int, str] = {}
    seen = set[str]()
    for at, line in enumerate(lines):
        look, words = line.opening_look, line.opening
        is_button = look.is_centred and not (look.is_heading or look.size >= body * LARGE)
        is_own = look.link and look.link not in seen and at != title
        if is_button or look.size < body or not (is_own and 0 < len(words) <= MAX_HEADLINE_CHARS):
            continue
        has_text = words != line.text or (at + 1 < len(lines) and not lines[at + 1].is_all_links)
        # In bytes, since a Chinese character says more than a letter.
        is_long = len("".join(filter(str.isalnum, words)).encode()) >= MIN_HEADLINE_BYTES
        stands_out = has_text and is_long and (look.is_bold or _is_large(line, body))
        starts_cell = at > 0 and look.cell != lines[at - 1].look.cell
        if line.is_all_links and (look.is_heading or stands_out):
            sure[at] = look.link
        elif starts_cell and has_text and (is_long or look.size > body):
            loose[at] = look.link
        else:
            continue
        seen.add(look.link)
    if len(sure) + len(loose) >= max(MIN_LOOSE, 2 * others):
        return sure | loose
    return sure if len(sure) > 1 else {}


def _plain_headlines(lines: Sequence[Line], body: float, title: int | None) -> list[int]:
    """Those of the largest size that several have. Smaller ones are a story's subheadings."""
    large = [at for at, line in enumerate(lines) if _is_large(line, body) and at != title]
    sizes = Counter(lines[at].look.size for at in large)
    size = max((size for size, count in sizes.items() if count > 1), default=None)
    first = next((at for at in large if lines[at].look.size == size), len(lines))
    return [at for at in large if size and at >= first and lines[at].look.size >= size]


def _are_stories(lines: Sequence[Line], heads: Sequence[int], *, has_title: bool) -> bool:
    """Or else they are the parts of one text."""
    parts = [lines[start:end] for start, end in pairwise([*heads, len(lines)])]
    onward = [part for part in parts if any(line.is_all_links for line in part)]
    if len(parts) > 1 and len(onward) == len(parts):
        return True
    has_own_cells = len({lines[at].look.cell for at in heads}) == len(heads)
    linking = [part for part in parts if any(line.links for line in part)]
    return len(parts) >= MIN_LOOSE and len(linking) * 2 > len(parts) and (has_own_cells or not has_title)
