"""Learn noise by its place: from what a place on a page has done before, in whatever language.

Each edit is asked what it would be if it were noise, and the answer names its places. The first two moves
of a place are told, and later ones are not. A place that stands still is forgotten, so that a notice, a
status or this week's menu stays news.
"""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from veille.changes.diff import MIN_LIKENESS, Edit
from veille.changes.moving_numbers import (
    ATTENTION,
    byline_nouns,
    clock_offset,
    counts_in,
    is_dated,
    may_have_aged,
    without_age,
    without_figures,
)
from veille.changes.result import digest_of
from veille.changes.snapshot import Places
from veille.readers.html.pictures import is_picture
from veille.readers.items import BOX, MASTHEAD, OUTSIDE, POPUP, Ignored, Item
from veille.readers.links import NewToken, is_download, new_tokens, without_tokens
from veille.readers.vocabulary import (
    has_number_or_status,
    has_price,
    has_price_or_trouble,
    has_trouble,
    is_headline,
    is_title,
    is_value,
    word_count,
)
from veille.util.text import shorten

MOVES_TO_LEARN = 2  # so many are told, and the next is not
MAX_MOVES = 5  # a place that is learned loses one at each check that it stands still
MAX_PLACES = 1_000
MANY_CARDS = 3  # a count that rises in so many at once needs no other evidence
RISES_PER_FALL = 5  # among so many, one may be a correction
MANY_LINKS = 3  # so many links that swap the same token at once carry a session's or a build's
MAX_LABEL_WORDS = 4
SAMPLE_CHARS = 80

TURNS, FIGURES, CLOCK = "takes turns", "only its figures move", "follows the clock"
COUNT, TOKEN = "a count that rises", "token in a link"

# The starts of names that a check without a move leaves as they are. A count rises by fits and starts.
_COUNT, _LEVEL, _WENT_BACK, _PER_REQUEST = "count ", "level ", "back ", "request "
_LASTING = (_COUNT, _LEVEL, _WENT_BACK, _PER_REQUEST)
_LINK, _PLACE = "link ", "place "
_PASSING = (_LINK, _PLACE)  # any other name is a text that has come or gone
_DIGIT = re.compile(r"\d")

_Count = tuple[str, list[int], list[int]]  # its noun, and its old and new figures


class Sign(NamedTuple):
    """What one part of an edit would be if it were noise. It is, if one of its places is learned."""

    rule: str
    places: Sequence[str] = ()  # none if it needs no history
    is_enough: bool = True  # not if it only adds to the history, as words that the page never had do
    is_proven: bool = False  # this check alone is evidence enough


@dataclass
class Lesson:
    places: Places
    edits: list[Edit] = field(default_factory=list)  # those that count
    ignored: list[Ignored] = field(default_factory=list)
    # For each edit that counts: the places that it waits for, or None if no history would make it noise.
    on_trial: list[list[Sequence[str]] | None] = field(default_factory=list)
    asks_again: bool = False  # a second copy of the page would show whether a document's link has a token

    @property
    def is_learning(self) -> bool:
        """Whether the next check must compare in full, to see what stands still."""
        return any(name.startswith(_PASSING) for name in self.places.moves)


def learned(places: Places) -> list[Ignored]:
    """What has been learned, each with a text that stood there."""
    return [Ignored(text, rule) for rule, text in places.samples.values()]


class Learner:
    """Tells the news from the noise among one check's edits. Nothing is learned of what the user selected.

    `items` are the page's. `again` has the links of a copy that was asked for a moment later, if one was.
    """

    def __init__(
        self,
        edits: Sequence[Edit],
        items: Sequence[Item],
        places: Places,
        now: datetime | None,
        *,
        is_selected: bool,
        again: Collection[str] | None = None,
    ) -> None:
        self._edits, self._items, self._before, self._now = edits, items, places.moves, now
        self._samples, self._is_selected, self._again = dict(places.samples), is_selected, again
        self._noted: dict[str, int] = {}

    def learn(self) -> Lesson:
        result = self._result = Lesson(Places())
        for edit in self._edits:
            signs = self._signs(edit)
            if self._is_selected and any(not sign or sign.places for sign in signs):
                signs = [None]
            found = [sign for sign in signs if sign]
            for sign in found:
                self._note_move(sign, edit.item)
            is_possible = len(found) == len(signs) and all(sign.is_enough for sign in found)
            waiting = [sign.places for sign in found if not self._is_learned(sign)]
            if is_possible and not waiting:
                sign = found[0]
                result.ignored.append(Ignored(_shown(edit.item), "learned: " * bool(sign.places) + sign.rule))
            else:
                result.edits.append(edit)
                result.on_trial.append(waiting if len(found) == len(signs) else None)
        result.places = self._places_after()
        return result

    def _moves(self, sign: Sign) -> int:
        return max(self._before.get(name, 0) for name in sign.places)

    def _is_learned(self, sign: Sign) -> bool:
        return sign.is_proven or not sign.places or self._moves(sign) >= MOVES_TO_LEARN

    def _note_move(self, sign: Sign, item: Item) -> None:
        for name in sign.places:
            if name.startswith((_COUNT, *_PASSING)):
                moves = max(self._before.get(name, 0) + 1, MOVES_TO_LEARN * sign.is_proven)
                self._noted[name] = min(moves, MAX_MOVES)
        if sign.places and sign.is_enough and self._noted[sign.places[0]] >= MOVES_TO_LEARN:
            self._samples[sign.places[0]] = sign.rule, shorten(_shown(item), SAMPLE_CHARS)

    def _places_after(self) -> Places:
        moves = {}
        for name, count in self._before.items():
            if name in self._noted:
                continue
            if not name.startswith(_PASSING):
                moves[name] = count if name.startswith(_LASTING) else 1
            elif count > MOVES_TO_LEARN and not name.startswith(_LINK):
                moves[name] = count - 1
        moves = dict([*moves.items(), *self._noted.items()][-MAX_PLACES:])
        is_kept = {name for name in self._samples if name in moves and _LEVEL + name not in moves}
        return Places(moves, {name: each for name, each in self._samples.items() if name in is_kept})

    def _signs(self, edit: Edit) -> list[Sign | None]:
        """A sign for each part of the edit, and None for a part that is news in any case."""
        old, new = edit.forms
        if edit.excuse:
            if turn := self._turn(edit):
                self._note_move(turn._replace(is_enough=False), edit.item)
            return [Sign(edit.excuse)]
        if edit.old and not edit.new and edit.old.zone == POPUP and not has_trouble(edit.old.text):
            return [Sign("pop-up that goes")]
        if not (edit.old and edit.new and old and new) or old == new:
            return [self._turn(edit)]
        if not edit.is_card and old.section != new.section:
            return [None]
        signs = []
        if (old.link, old.inner_links) != (new.link, new.inner_links):
            signs += self._token_signs(edit)
        if old.text != new.text:
            signs += self._text_signs(edit, old.text, new.text)
        return signs if signs and all(signs) else [self._turn(edit), *filter(None, signs)]

    def _text_signs(self, edit: Edit, old: str, new: str) -> list[Sign | None]:
        item = edit.item
        if (counts := self._counts.get(id(edit))) is not None:
            return [self._count_sign(edit, *each) for each in counts] or [Sign("age of a card")]
        if without_figures(old) == without_figures(new):
            name = f"{item.place} {item.key} {without_figures(new)}"
            if item.zone in OUTSIDE and not (has_price_or_trouble(new) or is_download(item.link)):
                return [Sign(FIGURES, [_PLACE + _hash(name)])]
            offset = None if edit.is_card or not self._now else clock_offset(old, new, self._now)
            if offset is not None:
                return [Sign(CLOCK, [_PLACE + _hash(f"{name} {offset}")])]
        return [None]

    @cached_property
    def _counts(self) -> dict[int, list[_Count]]:
        """For each card or entry in which only counts and ages have moved, by `id`: those counts."""
        found = {id(edit): _moved_counts(edit, self._now) for edit in self._edits}
        return {name: counts for name, counts in found.items() if counts is not None}

    @cached_property
    def _rises(self) -> Counter[str]:
        """In how many cards each count rose. Those that turn out to be a stock or a level are noted."""
        rises, falls, named = Counter[str](), Counter[str](), Counter[str]()
        for edit in self._edits:
            for noun, old, new in self._counts.get(id(edit), ()):
                if len(old) == len(new):
                    name, is_inside = _count_place(edit, noun), edit.item.zone not in OUTSIDE
                    (falls if is_inside and any(map(operator.gt, old, new)) else rises)[name] += 1
                    named[name] += is_inside and not _is_article(edit.item)
        for name in named:
            is_named = named[name] * 2 >= rises[name] and not self._is_count(name)
            if is_named or falls[name] * RISES_PER_FALL > rises[name]:
                self._noted[_LEVEL + name] = 1
        return rises

    def _is_count(self, name: str) -> bool:
        return self._before.get(name, 0) >= MOVES_TO_LEARN

    def _count_sign(self, edit: Edit, noun: str, old: list[int], new: list[int]) -> Sign | None:
        item, name = edit.item, _count_place(edit, noun)
        is_in_many = self._rises[name] >= MANY_CARDS
        if noun == ATTENTION and (_is_article(item) or not has_price(item.text)):
            return Sign(COUNT, [name], is_proven=True)
        if _LEVEL + name in self._before or _LEVEL + name in self._noted or _is_dated_anew(edit):
            return None
        if len(old) != len(new):  # the first comment, or an age in another unit
            others = self._counts[id(edit)]
            has_gone = any(not now and self._is_count(_count_place(edit, each)) for each, _, now in others)
            is_age = has_gone and any(not was for _, was, _ in others)
            return Sign(COUNT, [name], is_proven=is_age) if is_age or (self._is_count(name) and new) else None
        if self._is_count(name) or (not is_in_many and self._is_in_byline(item, noun)):
            return Sign(COUNT, [name])
        if is_in_many and (noun or _is_post(item)):
            return Sign(COUNT, [name], is_proven=bool(noun) and _is_post(item))
        return None

    def _is_in_byline(self, item: Item, noun: str) -> bool:
        """Whether a figure that rises in one card alone is one that several cards have beside their time."""
        return item.card is not None and not has_price(item.text) and self._bylines[noun] > 1

    @cached_property
    def _bylines(self) -> Counter[str]:
        lines = (item.text for item in self._items if item.card and _DIGIT.search(item.text))
        return Counter(noun for line in lines for noun in byline_nouns(line))

    @cached_property
    def _tokens(self) -> dict[int, list[NewToken]]:
        pairs = ((edit, edit.old, edit.new) for edit in self._edits)
        return {id(edit): new_tokens(old.links, new.links) for edit, old, new in pairs if old and new}

    @cached_property
    def _shared_tokens(self) -> set[tuple[str, str]]:
        links = defaultdict(set)
        for token in (token for tokens in self._tokens.values() for token in tokens):
            links[token.old, token.new].add(token.link)
        return {swap for swap, each in links.items() if len(each) >= MANY_LINKS}

    def _token_signs(self, edit: Edit) -> list[Sign | None]:
        return [self._token_sign(token, edit.item) for token in self._tokens[id(edit)]] or [None]

    def _token_sign(self, token: NewToken, item: Item) -> Sign:
        name, proof = _LINK + _hash(token.link), _PER_REQUEST + _hash(token.link)
        if not token.names_document and (token.old, token.new) in self._shared_tokens:
            return Sign(TOKEN)
        if not (token.names_document or token.is_in_file):
            return Sign(TOKEN, [_LINK + _hash(f"{item.place} {token.new.partition('=')[0]}"), name])
        # A weekly job sees a weekly menu change every time, so this needs more evidence.
        is_proven = proof in self._before or any(self._is_per_request(each, token) for each in item.links)
        if is_proven:
            self._noted[proof] = 1
        self._result.asks_again |= not (is_proven or self._is_selected) and self._again is None
        return Sign(TOKEN, [name], is_enough=is_proven, is_proven=is_proven)

    def _is_per_request(self, link: str, token: NewToken) -> bool:
        """Whether the second copy of the page has this link with yet another token."""
        has_token = self._again and token.new[1:] in link and link not in self._again
        return bool(has_token) and without_tokens(link) in self._again_without_tokens

    @cached_property
    def _again_without_tokens(self) -> set[str]:
        return set(map(without_tokens, self._again or ()))

    @cached_property
    def _turns(self) -> set[int]:
        """The edits, by `id`, that may be a rotation. Text that only comes or only goes is a notice."""
        found = [edit for edit in self._edits if _may_take_turns(edit)]
        sides = [item for edit in found for item in (edit.old, edit.new) if item]
        has_both = any(edit.old for edit in found) and any(edit.new for edit in found)
        # A word or two that give way to others, and nothing else, are a status.
        is_more = self._has_readings or any(item.link or is_headline(item.text) for item in sides)
        return set(map(id, found)) if has_both and is_more else set()

    @cached_property
    def _has_readings(self) -> bool:
        """Whether a short line with a figure has moved outside the main content, as the weather does."""
        items = (edit.item for edit in self._edits if edit.item.zone in OUTSIDE)
        return any(_is_label(item) and _DIGIT.search(item.text) for item in items)

    def _turn(self, edit: Edit) -> Sign | None:
        if id(edit) not in self._turns:
            return None
        place = _PLACE + _hash(str(edit.item.place))
        texts = [_hash(item.text + item.link * is_picture(item)) for item in (edit.old, edit.new) if item]
        self._noted |= dict.fromkeys(texts, 1)
        is_known = texts[-1] in self._before and not edit.is_card
        if is_known and edit.new:
            self._noted[_WENT_BACK + place] = 1
        has_gone_back = _WENT_BACK + place in self._before or _WENT_BACK + place in self._noted
        is_like = (
            not edit.is_card
            and _is_label(edit.item)
            and (has_gone_back if edit.item.link else self._has_readings)
        )
        return Sign(TURNS, [place, texts[-1]], is_enough=is_known or is_like)


def _hash(text: str) -> str:
    return digest_of(text.encode())[:16]


def _shown(item: Item) -> str:
    return item.text.replace("\n", " · ")


def _count_place(edit: Edit, noun: str) -> str:
    """A post's points say nothing of those in the league table beside it."""
    return _COUNT + _hash(noun if _is_post(edit.item) else f"{edit.item.place} {noun}")


def _is_post(item: Item) -> bool:
    """A card of the main content that has no date may be an offer or a row of data."""
    return not item.card or item.zone in OUTSIDE or is_dated(item)


def _is_dated_anew(edit: Edit) -> bool:
    """A publisher gives an entry a new date for a new reading, and not for a new reader."""
    was, now = (item and item.entry and item.entry.date for item in (edit.old, edit.new))
    return was != now


def _is_label(item: Item) -> bool:
    return (
        item.zone in OUTSIDE and word_count(without_figures(item.text).replace(" #", "")) <= MAX_LABEL_WORDS
    )


def _may_take_turns(edit: Edit) -> bool:
    from rapidfuzz.fuzz import ratio

    old, new = edit.old, edit.new
    if edit.is_card:
        return edit.item.zone in OUTSIDE and not (old and new)
    if not all(map(_may_be_decoration, filter(None, (old, new)))):
        return False
    if not (old and new):
        return True
    if old.text == new.text:
        return old.link != new.link and is_picture(new)
    # An advert is replaced whole. If only a word or two of a sentence go back and forth, it is a status.
    return ratio(old.text, new.text) < MIN_LIKENESS or (_is_label(new) and not has_price(new.text))


def _may_be_decoration(item: Item) -> bool:
    text = item.text
    if not item.zone or is_download(item.link) or has_trouble(text):
        return False
    if item.zone == BOX:
        return is_picture(item) or (is_headline(text) and not has_number_or_status(text))
    if is_value(text) and (has_price(text) or not _DIGIT.search(text)):
        return False
    return item.zone != MASTHEAD or bool(item.link) or _is_label(item)  # a header is where notices stand


def _differing_lines(old: str, new: str, old_form: str, new_form: str) -> tuple[str, str]:
    """The lines of two cards as they are written, without those that are the same once normalized."""
    was, now = (
        list(zip(text.split("\n"), form.split("\n"), strict=True))
        for text, form in ((old, old_form), (new, new_form))
    )
    same = {form for _, form in was if not is_value(form)} & {form for _, form in now}
    same |= {a[1] for a, b in zip(was, now, strict=False) if a[1] == b[1]}
    before, after = ("\n".join(text for text, form in side if form not in same) for side in (was, now))
    return before, after


def _moved_counts(edit: Edit, moment: datetime | None) -> list[_Count] | None:
    """The counts that differ, by their noun. None if more than counts and ages differ in an article."""
    old, new = edit.old, edit.new
    if not (old and new and edit.forms[0] and edit.forms[1]):
        return None
    was, now = (each.card if edit.is_card else each.entry for each in (old, new))
    if not (was and now and was.title == now.title):
        return None
    texts = edit.forms[0].text, edit.forms[1].text
    if old.card and new.card:
        texts = _differing_lines(old.text, new.text, *texts)
        if was.date and was.date == now.date and may_have_aged(old.card.when, new.card.when):
            texts = texts[0].replace(old.card.when, ""), texts[1].replace(new.card.when, "")
        texts = without_age(*texts, moment)
    (rest, before), (same, after) = (counts_in(text.replace(now.title, "", 1)) for text in texts)
    moved = [(noun, before[noun], after[noun]) for noun in {**before, **after} if before[noun] != after[noun]]
    return moved if rest == same else None


def _is_article(item: Item) -> bool:
    """A team's points and a station's level rise too, but they stand under a name and not a headline."""
    return not item.card or is_title(item.card.title) or is_dated(item)
