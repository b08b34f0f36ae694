"""Find a page's cards: siblings of one shape, each with a headline and a link of its own."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from statistics import median_low
from typing import NamedTuple

from veille.readers.html.blocks import MAX_CARD_ITEMS, MAX_TITLE_CHARS, TextBlock
from veille.readers.html.outline import HEADINGS
from veille.readers.items import CardDetails
from veille.readers.vocabulary import is_headline, is_title, is_value

MAX_CARD_CHARS = 2_000  # more is a part of the page, and no teaser
MAX_POST_CHARS, MAX_POST_ITEMS = 20_000, 200
MAX_CARD_ROWS = 3  # of a table
MIN_LOOSE_LINES = 3  # so many linked lines make a list even where the markup names none

_NEVER_CARDS = frozenset({"aside", "body", "dl", "footer", "header", "main", "nav", "ol", "table", "ul"})
_LIST_ENTRIES = ("li", "dt", "dd", "tr", "article")
_DATE = re.compile(r"(?<!\d)(20\d\d) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)(?!\d)[日일]?")
_KICKER = re.compile(r"kicker|overline|eyebrow|catchline|categor", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d]{2}")


@dataclass(slots=True)
class Span:
    """The blocks of one element."""

    tag: str
    shape: str
    place: int  # of its parent
    start: int
    end: int
    children: Sequence["Span"] = field(default=(), repr=False)
    has_links: bool = False
    holds_cards: bool = False


class _Headline(NamedTuple):
    block: TextBlock
    text: str
    link: str


class CardFinder:
    """Is shown each element as it closes, and marks the blocks of each card."""

    def __init__(self, blocks: list[TextBlock]) -> None:
        self._blocks = blocks
        self._count = 0
        self.articles: list[int] = []  # where each <article> starts
        self._shapes: set[str] = set()  # of the cards so far, and of their headlines

    def look_among(self, children: Sequence[Span]) -> bool:
        """Whether some of these siblings are cards."""
        count, alike = self._count, defaultdict(list)
        for span in map(_unwrapped, self._with_runs(children)):
            if span.has_links and not (span.holds_cards or span.tag in _NEVER_CARDS):
                alike[span.tag].append(span)
        for spans in alike.values():
            if len(spans) > 1 and not all(map(self._is_plainly_none, spans)):
                self._look_at_list(list(filter(self._may_be_card, spans)))
        return self._count > count

    def adopt_lone_cards(self, spans: Sequence[Span]) -> None:
        """A lead story has no siblings. It is known by its likeness to other cards, or by its tag."""
        found, waiting = [], list(spans)
        headings = [at for at, block in enumerate(self._blocks) if block.level and not block.card]
        headings = sorted(headings + [at for at in self.articles if not self._blocks[at].card])
        while waiting:
            span = waiting.pop()
            if not span.has_links or bisect_left(headings, span.start) == bisect_left(headings, span.end):
                continue
            own = self._blocks[span.start : span.end] if self._may_be_card(span) else []
            headline = _headline(own, Counter) if own and not any(block.card for block in own) else None
            if headline and self._is_lone_card(span, headline):
                found.append((span, headline))
            else:
                waiting += span.children
        for span, headline in found:
            if self._count or len(found) > 1 or headline.block.level > 1:  # or else it is the page itself
                self._mark(span, headline, self._count + 1)

    def _is_lone_card(self, span: Span, headline: _Headline) -> bool:
        """Whether its first heading is its link or is like those of other cards, or it is all a link."""
        own = self._blocks[span.start : span.end]
        if not (first := next((block for block in own if block.level), None)):
            return span.tag == "article" and is_headline(headline.text) and all(each.linked for each in own)
        is_like = headline.block.shape in self._shapes
        if not headline.block.link:
            return is_like and first is headline.block and span.shape in self._shapes
        return first.link == headline.block.link and (is_like or span.tag in ("article", "a", "li"))

    def _is_plainly_none(self, span: Span) -> bool:
        """The quick answer, for a menu's entry, a row of data or a paragraph."""
        block = self._blocks[span.start]
        if span.end == span.start + 1:
            if block.linked or span.tag == "tr":
                return not (block.level or any(map(is_title, block.anchors.values())))
            return not any(_stands_out(block, words) for words in block.anchors.values())
        own = self._blocks[span.start : min(span.end, span.start + 3)]
        return block.link != own[1].link and all(
            each.linked and not (each.level or each.title or is_headline(each.text)) for each in own
        )

    def _may_be_card(self, span: Span) -> bool:
        if span.holds_cards or span.tag in _NEVER_CARDS:
            return False
        if span.tag in ("article", "li") and self._is_whole_post(span):
            return True
        if span.end - span.start > MAX_CARD_ITEMS:
            return False
        if span.end == span.start + 1:
            return len(self._blocks[span.start].text) <= MAX_CARD_CHARS and (
                span.tag not in ("td", "th") or bool(self._blocks[span.start].level)
            )
        own = self._blocks[span.start : span.end]
        if sum(len(block.text) for block in own) > MAX_CARD_CHARS:
            return False
        if sum(block.shape.startswith("tr") for block in own) > MAX_CARD_ROWS:
            return False
        return span.tag not in ("td", "th") or any(block.level for block in own)

    def _is_whole_post(self, span: Span) -> bool:
        """A blog shows its posts whole. Each starts with a heading that leads to its own page."""
        own = self._blocks[span.start : min(span.end, span.start + MAX_POST_ITEMS + 1)]
        is_titled = any(block.level and block.linked and "#" not in block.link for block in own[:3])
        return is_titled and len(own) <= MAX_POST_ITEMS and sum(len(b.text) for b in own) <= MAX_POST_CHARS

    def _with_runs(self, children: Sequence[Span]) -> Iterator[Span]:
        """The siblings, with each head and what follows it as one."""
        heads = self._heads(children)
        if len(heads) < 2:
            yield from children
            return
        tag, starts = heads[0].tag, {each.start for each in heads}
        run: Span | None = None
        members: set[tuple[str, str]] = set()  # the shapes that have followed a head
        for span in children:
            is_heading = span.tag in HEADINGS and (tag not in HEADINGS or span.tag <= tag)
            # After the last head, the page goes on with other things.
            is_other = span.start > heads[-1].start and (span.tag, span.shape) not in members
            if run and not (span.start in starts or is_heading or is_other or span.holds_cards):
                run.end, run.has_links = span.end, run.has_links or span.has_links
                members.add((span.tag, span.shape))
                continue
            yield from [run] if run else ()
            run = replace(span) if span.start in starts else None
            yield from () if run else [span]
        yield from [run] if run else ()

    def _heads(self, children: Sequence[Span]) -> list[Span]:
        """What starts a card that has no element of its own: a term, a linked heading, or a kind of row."""
        if not children or children[0].tag != "tr":
            heads = [
                each for each in children if each.tag == "dt" or (each.has_links and each.tag in HEADINGS)
            ]
            tags = Counter(each.tag for each in heads).most_common(1)
            return [each for each in heads if each.tag == tags[0][0]]
        titled = [each for each in children if self._blocks[each.start].title and each.has_links]
        heads = [each for each in children if titled and each.shape == titled[0].shape]
        return heads if len(titled) <= len(heads) <= (len(children) + 1) // 2 else []

    def _look_at_list(self, spans: Sequence[Span]) -> None:
        if len(spans) < 2:
            return
        owns = [self._blocks[span.start : span.end] for span in spans]
        # What several of them have, such as a category's link or "Read more", names none.
        shared = cache(lambda: Counter(part for own in owns for part in _links_and_words(own)))
        alike = defaultdict(list)
        for span, own in zip(spans, owns, strict=True):
            if headline := _headline(own, shared):
                alike[bool(headline.block.level)].append((span, headline))
        for found in alike.values():
            if len({headline.link for _, headline in found}) > 1 and _is_list_of_cards(found):
                first = self._count + 1
                for span, headline in found:
                    self._mark(span, headline, first)

    def _mark(self, span: Span, headline: _Headline, first: int) -> None:
        own = self._blocks[span.start : span.end]
        date, when = next((block.time for block in own if block.time), None) or _written_date(own)
        title = headline.text
        if when and _WORD.search(bare := title.removeprefix(when).removesuffix(when).strip()):
            title = bare
        self._count += 1
        self._shapes |= {headline.block.shape, span.shape}
        card = CardDetails(self._count, span.place, span.shape, title, headline.link, date, when, first)
        for block in own:
            block.card = card


def _links_and_words(own: Sequence[TextBlock]) -> set[str]:
    return {part for block in own for anchor in block.anchors.items() for part in anchor}


def _unwrapped(span: Span) -> Span:
    """A list or a table of one entry only wraps it."""
    return span.children[0] if span.tag in ("ul", "ol", "table") and len(span.children) == 1 else span


def _written_date(own: Sequence[TextBlock]) -> tuple[str, str]:
    """Only one that starts with its year can be read in any language."""
    for block in own:
        if len(block.text) <= MAX_TITLE_CHARS and (found := _date_at_edge(block.text)):
            return f"{found[1]}-{found[2]:0>2}-{found[3]:0>2}", found[0]
    return "", ""


def _date_at_edge(text: str) -> re.Match[str] | None:
    found = _DATE.search(text) if "20" in text else None
    return found if found and (found.start() < 2 or found.end() > len(text) - len(" 00:00:00]")) else None


def _is_list_of_cards(found: Sequence[tuple[Span, _Headline]]) -> bool:
    """Short links by themselves are a menu or tags, and a row with a short link is a row of data."""

    def most(values: Iterator[object]) -> bool:
        return median_low(map(bool, values))

    tag = found[0][0].tag
    if most(each.block.level and each.block.link for _, each in found):
        return True
    titles = [each.text for _, each in found]
    has_headlines = most(map(is_headline, titles)) or all(map(is_title, titles))
    if most(span.end - span.start > 1 for span, _ in found):
        return tag in _LIST_ENTRIES or len({tuple(span.shape.split()[:2]) for span, _ in found}) < len(found)
    if tag in _LIST_ENTRIES:
        return has_headlines or (tag != "tr" and most(not each.block.linked for _, each in found))
    return has_headlines and len(found) >= MIN_LOOSE_LINES


def _headline(own: Sequence[TextBlock], count_shared: Callable[[], Counter[str]]) -> _Headline | None:
    """What names a card, and where it leads. None if it has no link of its own, or several headlines."""
    links = [
        _Headline(block, words, link)
        for block in own
        for link, words in block.anchors.items()
        if link.startswith("http") and _stands_out(block, words)
    ]
    headings = [each for each in links if each.block.level]
    if len(links) == len(own) == 1 or (len(headings) == 1 and is_headline(headings[0].text)):
        block, words, link = (headings or links)[0]
        return _Headline(block, _title(block, words), link) if block.level or _WORD.search(words) else None
    # A plain heading over several links, or a link over others, is a part of a menu.
    pages = {each.link.partition("#")[0] for each in links if each.text}
    plain = sum(not (block.linked or block.level) for block in own)
    if not links or (len(pages) > 2 + 3 * plain and not headings):
        return None
    if len({each.link for each in headings if is_headline(each.text)}) > 1:
        return None
    named = [_Headline(block, _title(block, words), link) for block, words, link in links if words]
    unlinked = (block for block in own if not (block.link or block.is_picture))
    named += (_Headline(block, _title(block, block.text), "") for block in unlinked)
    named = [each for each in named if each.block.level or _WORD.search(each.text)]
    if not named:
        return None
    shared = count_shared()
    best = max(named, key=lambda each: _weight(each, own, shared)) if named[1:] else named[0]
    if best.link:
        return best
    buttons = [
        each for each in links if shared[each.link] < 2 and (each.block.linked or each.text == best.text)
    ]
    button = min(buttons, key=lambda each: (each.text != best.text, "#" in each.link), default=None)
    return best._replace(link=button.link) if button and len(best.text) <= MAX_TITLE_CHARS else None


def _weight(line: _Headline, own: Sequence[TextBlock], shared: Counter[str]) -> tuple[int, ...]:
    """How much a line is like a headline, and unlike a kicker, a summary, a date or "Read more"."""
    block, text = line.block, line.text
    is_long = is_headline(text) and text[-1] not in ".。…" and not is_value(text) and not block.time
    is_own = shared[text] < 2 and shared[line.link] < 2
    marks = 2 * bool(block.level) + 2 * bool(block.title) - 3 * bool(_KICKER.search(block.shape))
    if line.link and is_own and not marks:
        # An unlinked heading of a word or two is a kicker, unless the long link repeats it.
        kickers = (each for each in own if each.level and not each.link and not is_title(each.text))
        marks = 3 if is_long and any(each.text not in text for each in kickers) else 1
    is_plain = is_value(text) or bool(block.time and block.time[1] in text and not block.level)
    return marks, is_own or not line.link, is_long and not block.level, -block.level, not is_plain


def _stands_out(block: TextBlock, words: str) -> bool:
    """A link inside a sentence is a reference."""
    if block.linked or block.level:
        return True
    if block.shape.startswith("tr") or len(words) * 2 > len(block.text):
        return bool(words)
    is_entry = block.text.startswith(words) or is_headline(words) or block.time or _date_at_edge(block.text)
    return bool(words and is_entry) and block.text[-1] not in ".。:"


def _title(block: TextBlock, words: str) -> str:
    """A heading is a title whole. Of another line, the markup may call a part so."""
    return block.title if block.title and block.title in words and not block.level else words
