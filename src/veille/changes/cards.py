"""Compare a page's cards as the entries of a feed: each is known by its link, wherever it stands."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, starmap

from veille.changes import entries
from veille.changes.diff import MIN_LIKENESS, Edit, compare, edit_identity, reordered
from veille.changes.moments import MOMENT
from veille.changes.moving_numbers import counts_in, has_age, is_dated
from veille.changes.normalise import ComparableSource, NormalizedItem
from veille.readers.html.furniture import FOOTER, NAVIGATION
from veille.readers.html.pictures import is_picture
from veille.readers.items import MARGIN, OUTSIDE, PATH_SEPARATOR, CardDetails, Item
from veille.readers.links import destination, is_download, new_tokens
from veille.readers.vocabulary import has_price, has_price_or_trouble, is_headline, is_value
from veille.records.findings import EntryKey

MIN_PACED_CARDS = 3
MIN_ROLLING_CARDS = 10  # a list without dates that is so long, and is wholly new, has rolled over
MAX_COPIES = 20  # of one card, that are compared

_RANK = re.compile(r"(\d{1,4})(?:\.?$|\.? \| |\. )")
_FIGURES = re.compile(r"\d+")


@dataclass(eq=False)
class Card:
    """One copy of a card. `lines` are its places among the items of its source."""

    details: CardDetails
    source: ComparableSource
    lines: slice
    rank: int  # in its list
    link: str  # what it is known by
    number: str = ""  # with which its text starts, in a ranking

    @property
    def first(self) -> Item:
        return self.source.items[self.lines][0]

    @property
    def forms(self) -> Sequence[NormalizedItem]:
        return self.source.normalized[self.lines]

    @cached_property
    def worded(self) -> list[tuple[Item, NormalizedItem]]:
        """Its lines, without its pictures and the number that a ranking gives it."""
        lines = list(zip(self.source.items[self.lines], self.forms, strict=True))
        lines = [each for each in lines if is_download(each[0].link) or not is_picture(each[0])] or lines
        item, form = lines[0]
        if self.number:
            texts = item.text.removeprefix(self.number), form.text.removeprefix(self.number)
            lines[:1] = [(item._replace(text=texts[0]), form._replace(text=texts[1]))] if texts[0] else []
        return lines or [(item, form)]

    @cached_property
    def item(self) -> Item:
        """The card as one item."""
        items = [item for item, _ in self.worded]
        first, link = self.first, self.details.link
        links = dict.fromkeys(each for item in items for each in item.link.split() if each != link)
        return first._replace(
            text="\n".join(item.text for item in items),
            link=link,
            label="",
            rank=self.rank if self.number else first.rank,
            zone=first.zone if all(item.zone for item in items) else "",
            inner_links=" ".join(links),
            place=self.details.place,
        )

    @cached_property
    def form(self) -> NormalizedItem:
        forms = [form for _, form in self.worded]
        links = sorted({form.link for form in forms} - {""})
        return NormalizedItem("\n".join(form.text for form in forms), "\n".join(links), (), ())

    @cached_property
    def says(self) -> Counter[tuple[str, str]]:
        """Its lines in any order, except that a bare value belongs to the line above it."""
        texts = [form.text for _, form in self.worded]
        return Counter(
            (text, texts[at - 1] if at and is_value(text) else "") for at, text in enumerate(texts)
        )

    @cached_property
    def key(self) -> EntryKey:
        return key_of(self.item, self.form)

    @property
    def is_aside(self) -> bool:
        return all(item.zone in OUTSIDE for item in self.source.items[self.lines])


def key_of(card: Item, form: NormalizedItem) -> EntryKey:
    """Its digest leaves out what may have moved on while it was away: its age and a post's counts."""
    assert card.card, "it is a card as one item"
    link, details = destination(card.link), card.card
    lines = form.text.replace(details.when, "").split("\n")
    if is_dated(card):
        lines = [counts_in(line)[0] for line in lines]
    lines += filter(is_download, form.link.split())
    return EntryKey(link, entries.digest([link, details.title, details.date, *sorted(lines)]), details.date)


def cards_of(source: ComparableSource) -> list[Card]:
    cards, sizes = [], Counter[int]()
    for details, lines in groupby(range(len(source.items)), lambda at: source.items[at].card):
        if details:
            sizes[details.place] += 1
            start, *rest = lines
            span = slice(start, start + 1 + len(rest))
            cards.append(Card(details, source, span, sizes[details.place], destination(details.link)))
    for own in _grouped(cards, _list_of).values():
        numbers = [_RANK.match(card.first.text) for card in own]
        is_ranking = all(number and int(number[1]) == rank for rank, number in enumerate(numbers, 1))
        for card, number in zip(own, numbers, strict=True):
            card.number = number[0] if number and is_ranking else ""
        _tell_apart(own, lambda card: card.details.title)  # notices may all lead to one page
    # The dates of a show have one title too. Unlike a teaser's copies, they are siblings and look alike.
    for alike in _grouped(cards, lambda card: (card.details.siblings, len(card.forms))).values():
        _tell_apart(alike, lambda card: card.form.text)
    return cards


def _tell_apart(cards: Sequence[Card], name: Callable[[Card], str]) -> None:
    for namesakes in _grouped(cards, lambda card: card.link).values():
        if len(namesakes) > 1 and len(set(map(name, namesakes))) > 1:
            for card in namesakes:
                card.link += f" {name(card)}"


def main_list(source: ComparableSource) -> list[EntryKey]:
    """The cards of a page's longest list, which sets its pace. Only their links and dates count for that."""
    lists = _grouped([card for card in cards_of(source) if not card.is_aside], _list_of)
    longest = max(lists.values(), key=len, default=[])
    keys = [EntryKey(destination(card.details.link), card.link, card.details.date) for card in longest]
    return keys if len(keys) >= MIN_PACED_CARDS else []


def as_new(source: ComparableSource) -> list[Edit]:
    """Each card of the main content, once."""
    cards = [card for card in cards_of(source) if not card.is_aside]
    return [_edit(None, copies[0]) for copies in _grouped(cards, lambda card: card.link).values()]


class CardComparison:
    """The edits between two pages: first those of their cards, and then those of their other lines.

    `known` are the cards that have left before; see `changes.entries`.
    """

    def __init__(self, old: ComparableSource, new: ComparableSource, known: Sequence[str]) -> None:
        was, now = cards_of(old), cards_of(new)
        self._was, self._now = _cards_in_both(was, now, new), _cards_in_both(now, was, old)
        self._known = entries.Known(known)
        self._partners = _partners(self._was, self._now)  # each copy's copies on the other side
        self._old_lists, self._new_lists = (
            {list_of: _grouped(side, list_of) for list_of in (_list_of, _list_under_heading)}
            for side in (self._was, self._now)
        )
        self.left: list[EntryKey] = []  # those to remember
        self._passed: set[str] = set()  # the headings over cards that came or went
        edits = [*self._arrivals(), *self._departures()]
        lines = compare(_without(old, self._was), _without(new, self._now))
        # The heading of a day comes and goes with its cards.
        stayed = {_heading(card) for card, others in self._partners.items() if others}
        passed = set(filter(_is_moment, self._passed - stayed))
        edits += (e for e in lines if not {item.text for item in (e.old, e.new) if item} <= passed)
        # A line of a footer that gains a link becomes a part of its menu, and has not gone.
        in_menus = {
            each.text for side in (old, new) for each in side.ignored if each.rule in (NAVIGATION, FOOTER)
        }
        self.edits = [e for e in edits if (e.old and e.new) or not (e.item.zone and e.item.text in in_menus)]

    def _arrivals(self) -> Iterator[Edit]:
        ranked = []
        for copies in _grouped(self._now, lambda card: (*self._partners[card], card.link)[0]).values():
            if self._is_untouched(copies):
                continue
            copies.sort(key=lambda card: (card.is_aside, bool(card.item.zone), -len(card.form.text)))
            card = copies[0]
            if not (earlier := self._partners[card]):
                self._passed.add(_heading(card))
                is_known = any(self._known.has(each.key.digest) for each in copies)
                edit = _edit(None, card, "card that returns" * is_known)
                yield edit._replace(has_returned=self._known.has(card.key.id))
            elif differing := [pair for pair in _versions(earlier, copies) if self._differs(*pair)]:
                told_once = {_difference(*pair): pair for pair in reversed(differing)}
                yield from starmap(_edit, told_once.values())
            elif retitled := next((each for each in copies if _has_new_headline(each, earlier)), None):
                yield _edit(None, retitled)
            elif self._has_changed_sides(earlier, copies):
                yield _edit(earlier[0], card)
            elif len(copies) == len(earlier) == 1 and card.item.rank and not card.details.date:
                ranked.append((earlier[0].item, card.item))
        yield from reordered(ranked)

    def _is_untouched(self, copies: Sequence[Card]) -> bool:
        """The quick answer, for most cards at most checks."""
        earlier = self._partners[copies[0]]
        is_same = [card.forms for card in earlier] == [card.forms for card in copies]
        return is_same and not (copies[0].first.rank or copies[0].number)

    def _differs(self, old: Card, new: Card) -> bool:
        """A card that has moved may be drawn in another way: as the lead story, or without its summary."""
        if old.form == new.form:
            return False
        is_same_list = _list_of(old) == _list_of(new)
        # If its list is no longer there, it has not moved: the page's markup has changed.
        has_moved = old.rank != new.rank if is_same_list else _list_of(old) in self._new_lists[_list_of]
        if old.says == new.says:
            return _has_other_links(old, new, has_moved=has_moved)
        was, now = ({text for text, _ in card.says} for card in (old, new))
        gone, come = was - now, now - was
        if not has_moved or was == now or any(map(has_price_or_trouble, filter(is_value, gone | come))):
            return True
        if is_same_list and (old.details.shape == new.details.shape or old.rank > 1):
            return bool(come) or not (all(map(is_headline, gone)) and self._is_short_for_its_place(new))
        is_marked = is_same_list and come and not gone  # as by a badge
        return bool(is_marked) or _has_edited_line(old, new, gone, come)

    def _is_short_for_its_place(self, card: Card) -> bool:
        """Whether the card that stood there before had no more lines, as where only the top has summaries."""
        before = self._old_lists[_list_of][_list_of(card)][: card.rank][-1]
        return len(before.worded) <= len(card.worded)

    def _has_changed_sides(self, earlier: Sequence[Card], copies: Sequence[Card]) -> bool:
        """Whether it went from under one heading to under another, as from "Open" to "Filled"."""
        old, new = earlier[0], copies[0]
        names = _heading(old), _heading(new)
        if {*map(_heading, earlier)} & {*map(_heading, copies)} or old.is_aside or new.is_aside:
            return False
        if any(map(_is_moment, names)) or not all(names):
            return False
        if names[0] in new.item.section or names[1] in old.item.section or names[1] not in self._old_lines:
            return False
        # Cards that trade places have only moved, and so has one that pushes another off in its turn.
        is_traded = (names[1], names[0]) in self._moves
        is_passed_on = old in self._pushed_off and names[1] in self._overflowing
        return any(map(is_value, names)) or not (is_traded or is_passed_on)

    @cached_property
    def _overflowing(self) -> set[str]:
        return set(map(_heading, self._pushed_off))

    @cached_property
    def _old_lines(self) -> set[str]:
        return {item.text for item in self._was[0].source.items}

    @cached_property
    def _moves(self) -> set[tuple[str, str]]:
        return {(_heading(old), _heading(new)) for new in self._now for old in self._partners[new][:1]}

    def _departures(self) -> Iterator[Edit]:
        has_arrivals = any(not self._stayed(card, _list_of) and card.is_aside for card in self._now)
        gone = [card for card in self._was if not self._partners[card]]
        for copies in _grouped(gone, lambda card: card.link).values():
            card = min(copies, key=lambda card: card.is_aside)
            self._passed.add(_heading(card))
            excuse = ""
            if card.is_aside and (has_arrivals or card.item.zone != MARGIN):
                excuse = "card that leaves the margin"
            elif not card.is_aside and all(each in self._pushed_off or each.is_aside for each in copies):
                excuse = "card that falls off its list"
            elif self._known.has(card.key.digest):  # its return was not told
                excuse = "card that leaves again"
            # An offer or a warning that is back is news.
            if excuse or not has_price_or_trouble(card.item.text):
                self.left += (each.key for each in copies)
            yield _edit(card, None, excuse)

    def _stayed(self, card: Card, list_of: Callable[[Card], Hashable]) -> bool:
        return any(list_of(other) == list_of(card) for other in self._partners[card])

    @cached_property
    def _pushed_off(self) -> set[Card]:
        """The last cards of each list, as many as have come in above those that stayed."""
        found: set[Card] = set()
        for list_of, lists in self._old_lists.items():
            for name, old in lists.items():
                new = self._new_lists[list_of].get(name, [])
                old_end, new_end = (
                    max((at + 1 for at, card in enumerate(side) if self._stayed(card, list_of)), default=0)
                    for side in (old, new)
                )
                came = [card for card in new[: new_end or None] if not self._stayed(card, list_of)]
                gone = [card for card in old if not self._stayed(card, list_of)]
                # If few stayed, articles have rolled over, but offers have given way to others.
                if came and len(gone) * 4 >= len(old) * 3 and _are_articles(old):
                    found.update(gone[-len(came) :])
                elif came and new_end:
                    found.update(old[old_end:][-len(came) :])
        return found


def _is_moment(heading: str) -> bool:
    return bool(re.search(rf"{MOMENT}|\b20\d\d\b", heading, re.IGNORECASE))


def _are_articles(cards: Sequence[Card]) -> bool:
    dated = sum(bool(card.details.date) or has_age(card.item) for card in cards)
    priced = sum(has_price(card.item.text) for card in cards)  # a headline may name a sum
    return (len(cards) >= MIN_ROLLING_CARDS or dated * 2 > len(cards)) and priced * 4 < len(cards)


def _list_of(card: Card) -> Hashable:
    return card.details.place


def _list_under_heading(card: Card) -> Hashable:
    return card.details.place, card.first.section


def _heading(card: Card) -> str:
    return card.first.section.rpartition(PATH_SEPARATOR)[2]


def _grouped(cards: Sequence[Card], name: Callable[[Card], Hashable]) -> dict[Hashable, list[Card]]:
    groups = defaultdict(list)
    for card in cards:
        groups[name(card)].append(card)
    return groups


def _without(source: ComparableSource, cards: Sequence[Card]) -> ComparableSource:
    if not cards:
        return source
    taken = {at for card in cards for at in range(card.lines.start, card.lines.stop)}
    kept = [at for at in range(len(source.items)) if at not in taken]
    items, forms = [source.items[at] for at in kept], [source.normalized[at] for at in kept]
    return replace(source, items=items, normalized=forms)


def _cards_in_both(cards: Sequence[Card], others: Sequence[Card], other: ComparableSource) -> list[Card]:
    """Without those that the other page has as plain lines: a list of one has no cards."""
    links = {card.link for card in others}
    if all(card.link in links for card in cards):
        return list(cards)
    loose = {item.text for item in other.items if not item.card}
    loose_links = {link for item in other.items if not item.card for link in item.link.split()}

    def is_loose(card: Card) -> bool:
        texts = [item.text for item, _ in card.worded]
        is_there = sum(text in loose for text in texts) * 2 >= len(texts)
        return card.details.link in loose_links and is_there

    return [card for card in cards if card.link in links or not is_loose(card)]


def _partners(old: Sequence[Card], new: Sequence[Card]) -> dict[Card, list[Card]]:
    """A card whose link has changed is known by all its words, or by its title and the rest of its link."""
    partners: dict[Card, list[Card]] = {card: [] for card in (*old, *new)}

    def pair(name: Callable[[Card], Hashable], agree: Callable[[Card, Card], object] | None = None) -> None:
        waiting = _grouped([card for card in old if not partners[card]], name)
        for key, copies in _grouped([card for card in new if not partners[card]], name).items():
            if (earlier := waiting.get(key)) and (not agree or agree(earlier[0], copies[0])):
                for card in copies:
                    partners[card] = earlier
                for card in earlier:
                    partners[card] = copies

    def is_only_one(cards: Collection[Card]) -> Callable[[Card], bool]:
        pages = Counter(page for page, _ in {(_path(card), card.details.title) for card in cards})
        return lambda card: pages[_path(card)] == 1

    pair(lambda card: card.link)
    if all(partners[card] for card in old):
        return partners
    pair(lambda card: card.form.text)
    has_own_page = is_only_one(new)
    pair(
        lambda card: card.details.title,
        lambda was, now: (
            (_path(was) == _path(now) and has_own_page(now)) or new_tokens([was.item.link], [now.item.link])
        ),
    )
    return partners


def _path(card: Card) -> str:
    """Its whole address, if it leads to the front page of a site."""
    address = card.details.link.partition("?")[0]
    return "".join(address.split("/", 3)[3:]) or address


def _versions(earlier: Sequence[Card], copies: Sequence[Card]) -> list[tuple[Card, Card]]:
    """Each copy of a card with what stood in the same list. If none did, the likest."""
    if len(earlier) == len(copies) == 1:
        return [(earlier[0], copies[0])]

    def likest(cards: Sequence[Card], new: Card) -> tuple[Card, Card]:
        return min(cards, key=lambda old: (old.says != new.says, old.is_aside, old.form != new.form)), new

    lists = _grouped(earlier[:MAX_COPIES], _list_of)
    pairs = [likest(lists[_list_of(new)], new) for new in copies if _list_of(new) in lists]
    return pairs or [likest(earlier, copies[0])]


def _difference(old: Card, new: Card) -> frozenset[str]:
    return frozenset(old.form.text.split()).symmetric_difference(new.form.text.split())


def _has_new_headline(card: Card, earlier: Sequence[Card]) -> bool:
    """Whether it has come into a list of the main content under a title that its link did not have."""
    title = card.details.title
    return not card.is_aside and not any(
        _list_of(old) == _list_of(card) or old.details.title in title or title in old.item.text
        for old in earlier
    )


def _has_other_links(old: Card, new: Card, *, has_moved: bool) -> bool:
    """A card's link may name its position in the list, or its site by another name."""
    links = {*old.item.links} ^ {*new.item.links}
    queries = [card.details.link.partition("?")[2] for card in (old, new)]
    queries = [_FIGURES.sub("", query) if has_moved else query for query in queries]
    is_same = _path(old) == _path(new) and (queries[0] == queries[1] or _list_of(old) != _list_of(new))
    is_own = links <= {old.item.link, new.item.link}
    is_plain = is_same and (has_moved or is_own) and not any(map(is_download, links))
    return old.form.link != new.form.link and not is_plain


def _has_edited_line(old: Card, new: Card, gone: set[str], come: set[str]) -> bool:
    from rapidfuzz.fuzz import ratio

    places = {item.place for item, form in old.worded if form.text in gone}
    if any(item.place in places for item, form in new.worded if form.text in come):
        return True
    return any(ratio(was, now) >= MIN_LIKENESS for was in gone for now in come)


def _edit(old: Card | None, new: Card | None, excuse: str = "") -> Edit:
    either = old or new
    assert either, "an edit has a side"
    return Edit(
        old.item if old else None,
        new.item if new else None,
        identity=edit_identity("-" if old else "+", NormalizedItem(either.key.digest, "", (), ())),
        forms=(old.form if old else None, new.form if new else None),
        is_card=True,
        excuse=excuse,
    )
