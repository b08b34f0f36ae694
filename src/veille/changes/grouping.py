"""Group the lines of a page that came or went together: a job opening, a plan, a changelog's entry."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from veille.changes.diff import Edit, heading_path
from veille.readers.items import PATH_SEPARATOR, Item
from veille.readers.vocabulary import is_value

MAX_CARD_CHARS = 4_000  # a longer one is told in several parts


def group_cards(edits: Sequence[Edit]) -> list[list[Edit]]:
    """The edits in their order, with those of one added or removed card in one list, its title first."""
    edits = list(_unpaired(edits))
    under: defaultdict[int, list[int]] = defaultdict(list)
    for kind in ("added", "removed"):
        for at, head in _heads(edits, kind):
            under[head].append(at)
    members = {at for each in under.values() for at in each}
    cards = [card for at in range(len(edits)) if at not in members for card in _cards(at, under, edits)]
    return [part for card in cards for part in _within_limit([edits[at] for at in card])]


def _names_above(item: Item) -> list[str]:
    return heading_path(item).split(PATH_SEPARATOR)


def _unpaired(edits: Sequence[Edit]) -> Iterator[Edit]:
    """When one opening replaces another, the "Remote" of the old one has not moved to the new one."""
    edits = [each for edit in edits for each in (_split(edit) if _is_another_card(edit) else [edit])]
    came, went = ({edit.item.text for edit in edits if edit.kind == kind} for kind in ("added", "removed"))
    left: list[Edit] = []
    for edit in edits:
        old, new = edit.old, edit.new
        if old and new and went.intersection(_names_above(old)) and came.intersection(_names_above(new)):
            left.append(Edit(old, None))
            yield edit._replace(old=None)
        else:
            yield edit
    yield from left


def _is_another_card(edit: Edit) -> bool:
    """Whether a title gave way to one with other words and another link. "v1.2" to "v1.3" is a change."""
    old, new = edit.old, edit.new
    if not (old and new and old.link and new.link and old.link != new.link):
        return False
    was, now = (set(item.text.partition(" | ")[0].split()) for item in (old, new))  # a row's first cell
    return not (is_value(new.text) or was & now)


def _split(edit: Edit) -> list[Edit]:
    return [edit._replace(new=None, after=()), edit._replace(old=None, before=())]


def _heads(edits: Sequence[Edit], kind: str) -> Iterator[tuple[int, int]]:
    """The place of each line that stands under another of its kind, with the place of that other."""
    places: dict[str, int] = {}
    last = None
    for at, edit in enumerate(edits):
        if edit.kind != kind:
            continue
        item, above = edit.item, _names_above(edit.item)
        heads = [
            places[name]
            for name in above
            if name and name in places and {*_names_above(edits[places[name]].item)} <= {"", *above}
        ]
        if last is not None and at < last + edits[last].item.card_lines and _is_whole(edits, last):
            yield at, last
            continue
        if heads:
            yield at, max(heads)
        elif item.link and last is not None and edits[last].item.link == item.link and not edit.before:
            yield at, last  # the lines of a card that is one link
            continue
        places[item.text], last = at, at


def _is_whole(edits: Sequence[Edit], first: int) -> bool:
    """Whether all the lines of a card came or went, and nothing stayed between them."""
    lines = edits[first : first + edits[first].item.card_lines]
    is_unbroken = all(edit.kind == lines[0].kind and not edit.before for edit in lines[1:])
    return is_unbroken and len(lines) == lines[0].item.card_lines


def _cards(head: int, under: dict[int, list[int]], edits: Sequence[Edit]) -> Iterator[list[int]]:
    """A new department holds several openings. A new release, which has a number, is one card."""
    members, item = under.get(head, []), edits[head].item
    holds_cards = len(members) > 1 and all(at in under for at in members)
    if holds_cards and not (item.link or any(map(str.isdigit, item.text))):
        yield [head]
        for at in members:
            yield from _cards(at, under, edits)
        return
    card = [head]
    for at in card:  # which grows as it is read
        card += under.get(at, ())
    yield sorted(card)


def _within_limit(card: list[Edit]) -> Iterator[list[Edit]]:
    start = size = 0
    for at, edit in enumerate(card):
        length = len(edit.item.text) + len(edit.item.link)
        if size and size + length > MAX_CARD_CHARS:
            yield card[start:at]
            start, size = at, 0
        size += length
    yield card[start:]
