"""How far each heading reaches. A card's heading ends with its card; a plain one runs to the next."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from veille.readers.items import PATH_SEPARATOR

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})


@dataclass(slots=True)
class Heading:
    text: str
    level: int
    at: int  # the index of its item
    end: int  # the index of the first item that is not under it


def extend_headings(headings: Sequence[Heading], end: int, *, seals: bool) -> list[Heading]:
    """Stretch the headings of an element that closes at `end`, and return those that may reach further."""
    peers = Counter(heading.level for heading in headings) if len(headings) > 1 else None
    reaching = []
    for heading in headings:
        is_alone = peers is None or peers[heading.level] == 1
        if is_alone or heading.end == heading.at + 1:
            heading.end = end
        if is_alone and not (seals and heading.end > heading.at + 1):
            reaching.append(heading)
    return reaching


def sections(headings: Sequence[Heading], cards: Sequence[object]) -> Iterator[str]:
    """The heading path of each item. `cards` has the card of each, if any.

    A heading's own path is that of the headings above it. One in a card neither ends any outside it, nor
    reaches beyond it.
    """
    starting, count = {heading.at: heading for heading in headings}, len(cards)
    above: list[Heading] = []
    around: list[Heading] = []  # what is above the present card
    path, until, card = "", count, None
    for at in range(count):
        if cards[at] is not card:
            outer = around if card else above
            card, until = cards[at], at
            around, above = ([each for each in outer if each.end > at], []) if card else ([], outer)
        heading = starting.get(at)
        if heading or at >= until:
            above = [
                each for each in above if each.end > at and not (heading and each.level >= heading.level)
            ]
            path = PATH_SEPARATOR.join(each.text for each in (*around, *above))
            until = min((each.end for each in above), default=count)
        yield path
        if heading:
            above.append(heading)
            until = at + 1
