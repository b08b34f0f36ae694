"""Tell a page's main content from what stands around it, and leave out its menus and banners.

An element's tag or class only makes it a candidate. The text inside it decides.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from veille.readers.html.blocks import TextBlock
from veille.readers.items import BOX, MARGIN, MASTHEAD, POPUP
from veille.readers.links import is_download
from veille.readers.vocabulary import has_number_or_status, has_price_or_trouble, is_headline, word_count

LARGE_CHARS = 1_500  # a region of this size that is also most of the page is the content, whatever its name
MAX_MENU_CHARS, MAX_MENU_WORDS = 40, 4
MAX_BANNER_CHARS = 3_000
MAX_TITLES = 2  # where more lines are an <h1>, none is the title of the page

NAVIGATION, FOOTER, COOKIES, RELATED = "navigation", "footer", "cookie banner", "related links"
ADVERT, MAIN, NOTICE = "advertisement", "main", "notice"

ADVERT_LABELS = ("advertisement", "publicité", "werbung", "publicidad", "pubblicità", "広告")

_BY_TAG = {
    "main": MAIN,
    "nav": NAVIGATION,
    "footer": FOOTER,
    "aside": MARGIN,
    "header": MASTHEAD,
    "dialog": POPUP,
    "blockquote": BOX,
}
_BY_ROLE = {
    "main": MAIN,
    "navigation": NAVIGATION,
    "menubar": NAVIGATION,
    "contentinfo": FOOTER,
    "complementary": MARGIN,
    "banner": MASTHEAD,
    "dialog": POPUP,
    "alertdialog": POPUP,
    "status": NOTICE,
    "alert": NOTICE,
}
_ROTATING = re.compile(r"testimonial|quote|carousel|slider|rotat|tagline|slogan|(?<![a-z])tips?\b", re.I)
_BY_NAME = {
    COOKIES: r"cookie|consent|gdpr|onetrust|didomi|usercentrics|\bcc-window",
    RELATED: r"(?<![a-z])related|recommendations|cross[-_]?sell|recently[-_]?viewed"
    r"|(?:recommended|popular|similar)[-_]?(?:post|article|stor|product)"
    r"|most[-_]?(?:read|popular|viewed)|trending|outbrain|taboola|read[-_]?next",
    ADVERT: r"adsbygoogle|advertisement|(?<![a-z])ad[-_](?:slot|banner|unit)|div-gpt-ad",
    FOOTER: r"(?<!\S)(?:(?:site|page|global|main)[-_]?)?footer(?!\S)",
    NAVIGATION: r"(?<!\S)(?:(?:site|main|top|primary)[-_]?)?(?:nav|navbar|navigation|breadcrumbs?)(?!\S)",
    POPUP: r"(?<![a-z])(?:modal|pop-?(?:up|in)|dialog|lightbox)(?:[-_](?!open)\S*)?(?!\S)",
    NOTICE: r"status|alert|notice|warning|stock|availab",
    MASTHEAD: r"(?<!\S)(?:masthead|top-?bar|(?:site|global)[-_]?header)(?!\S)|^header ",
    MARGIN: r"(?<!\S)side-?bar(?!\S)",
    BOX: rf"sidebar|widget|promo|{_ROTATING.pattern}",
}
_NAMED = {rule: re.compile(pattern) for rule, pattern in _BY_NAME.items()}
_COOKIE_TALK = re.compile(r"cookie|consent|privacy|tracking|traceurs|datenschutz", re.IGNORECASE)
_COOKIE_ASK = re.compile(
    r"accept|agree|allow|reject|decline|got it|\bok\b"
    r"|akzept|zustimm|acept"
    r"|accett|aceit|akkoord|akcept",
    re.IGNORECASE,
)
_VERSION = re.compile(r"\bv\d+\.\d|^\d+\.\d+\.\d+$")
_BANNER = re.compile(r"banner|bar\b|popup|modal|dialog|overlay|consent|notice", re.IGNORECASE)
RELATED_TITLE = re.compile(
    r"(?:related(?: (?:articles?|posts?|stories|content|links|products|reading|news|topics))?"
    r"|you (?:may|might) also (?:like|enjoy)|recommended for you|most (?:read|viewed)|read next|trending now"
    r"|popular (?:posts|articles)|customers also (?:bought|viewed)|articles (?:liés|similaires|connexes)"
    r"|[àa] lire aussi|(?:ähnliche|verwandte) (?:artikel|beiträge)|meistgelesen"
    r"|recently viewed(?: \w+)?|kunden kauften auch|最近表示した記事|top posts(?: & pages)?"
    r"|このページを見た人はこんなページも見ています"
    r"|art[ií](?:culos|gos) relacionados|articoli correlati"
    r"|gerelateerde artikelen|関連記事|相关文章)\W*",
    re.IGNORECASE,
)


class FurnitureRegion(NamedTuple):
    """The items of one element that may be furniture."""

    rule: str
    start: int
    end: int
    shape: str = ""


@lru_cache(maxsize=4_096)
def furniture_kind(tag: str, role: str, names: str) -> str | None:
    """What an element may be, by its tag, its role, and its id and classes."""
    names = names.lower()
    named = next((rule for rule, pattern in _NAMED.items() if pattern.search(names)), None)
    declared = _BY_ROLE.get(role) or _BY_TAG.get(tag)
    return named if named in (COOKIES, RELATED, ADVERT) and declared != MAIN else declared or named


class Layout:
    """For each block of a page, the zone that it stands in, and the rule that leaves it out, if one does."""

    def __init__(
        self, blocks: Sequence[TextBlock], regions: Sequence[FurnitureRegion], titles: Sequence[int]
    ) -> None:
        self._blocks = blocks
        self._sizes = [0, *accumulate(len(block.text) for block in blocks)]
        self._links = [0, *accumulate(bool(block.link) for block in blocks)]
        self._footers = Counter(region.shape for region in regions if region.rule == FOOTER)
        self._lists: Counter[int] = Counter()  # the size of each
        for block in blocks:
            if block.card:
                self._lists[block.card.place] += len(block.text)
        self._in_main = [False] * len(blocks)
        mains = [region for region in regions if region.rule == MAIN]
        for _, start, end, _ in mains:
            self._in_main[start:end] = [True] * (end - start)
        self._has_main = bool(mains)
        self._landmarks = sorted(
            [*(each.start for each in mains), *(titles if len(titles) <= MAX_TITLES else ())]
        )
        self.zones = [""] * len(blocks)
        self.rules: dict[int, str] = {}
        self._notices: set[int] = set()
        reached: dict[str, int] = {}
        for region in sorted(regions, key=lambda region: (region.start, -region.end)):
            if region.end > reached.get(region.rule, 0) and self._fits(region):
                reached[region.rule] = region.end
                self._apply(region)
        self._find_margins()
        if len(self.rules) == len(blocks):
            self.rules = {}

    def _fits(self, region: FurnitureRegion) -> bool:
        rule, start, end, shape = region
        size, whole = self._sizes[end] - self._sizes[start], self._sizes[-1]
        links = self._links[end] - self._links[start]
        is_large = size > LARGE_CHARS and size * 2 > whole
        holds_landmark = bisect_left(self._landmarks, start) < bisect_left(self._landmarks, end)
        if rule == MASTHEAD:
            is_first = self._sizes[start] <= LARGE_CHARS and MASTHEAD not in self.zones[:start]
            has_content = self._has_main or self._lists or not (holds_landmark or size * 2 > whole)
            is_apart = not (any(self._in_main[start:end]) or self._blocks[start].card or is_large)
            return bool(is_first and has_content and is_apart)
        if holds_landmark or rule == MAIN:
            return rule == POPUP and self._has_main and not any(self._in_main[start:end])
        if rule == NAVIGATION:
            return not (is_large and shape.partition(" ")[0] != "nav")
        if rule == FOOTER:
            is_last = whole - self._sizes[end] <= max(self._sizes[start], LARGE_CHARS)
            return self._footers[shape] == 1 and is_last and not (is_large and links < 10)
        own = self._blocks[start:end]
        if rule == RELATED:
            # Sentences with a link inside are advice, and no teasers.
            is_prose = any(block.link and not block.linked and block.text.endswith(".") for block in own)
            is_minor = size <= LARGE_CHARS or size * 4 < whole
            return is_minor and links > 0 and links * 4 >= end - start and not is_prose
        if rule == COOKIES:
            return size <= MAX_BANNER_CHARS and _asks_consent(own, shape)
        if rule == BOX and "widget" in shape and not _ROTATING.search(shape) and links * 3 < end - start:
            return False  # a page builder calls everything so. An advert has a link, and a status has none
        if rule in (POPUP, MARGIN, BOX):  # a card may have a "widget" of its own
            beside = [*self._blocks[max(start - 1, 0) : start], *self._blocks[end : end + 1]]
            is_in_card = own[0].card and any(block.card is own[0].card for block in beside)
            return not (is_in_card or (rule == POPUP and (is_large or size == whole or own[0].card)))
        return rule != ADVERT or size <= LARGE_CHARS

    def _apply(self, region: FurnitureRegion) -> None:
        rule, start, end, _ = region
        is_most = (self._sizes[end] - self._sizes[start]) * 2 > self._sizes[-1] and not self._has_main
        for at in (at for at in range(start, end) if at not in self.rules):
            if rule == NOTICE:
                self._notices.add(at)
            elif self._is_left_out(rule, self._blocks[at]):
                self.rules[at] = NAVIGATION if rule == MASTHEAD else rule
            elif rule in (MASTHEAD, POPUP):
                self.zones[at] = rule
            elif self.zones[at] in ("", BOX, MASTHEAD) and not (rule == BOX and self.zones[at]):
                is_inside = rule in (BOX, RELATED, ADVERT) or self._in_main[at] or is_most
                self.zones[at] = BOX if is_inside else MARGIN

    def _is_left_out(self, rule: str, block: TextBlock) -> bool:
        if rule in (COOKIES, BOX, MARGIN, POPUP):
            return rule == COOKIES
        if block.card and self._is_content(rule, block):
            return False
        if rule == ADVERT:
            return True
        if is_download(block.link) or (rule != RELATED and has_price_or_trouble(block.text)):
            return False
        if rule == MASTHEAD:
            is_entry = block.is_picture or (block.shape.startswith("li") and not is_headline(block.text))
            return block.linked and is_entry and not _VERSION.search(block.text)
        if rule == NAVIGATION and not block.linked:
            is_label = len(block.text) <= MAX_MENU_CHARS and word_count(block.text) <= MAX_MENU_WORDS
            return is_label and not has_number_or_status(block.text)
        if rule in (FOOTER, NAVIGATION) and _is_linked_notice(block):
            return False
        if rule == FOOTER:  # the links of a menu, and the bars between them
            beside = len(block.text) - sum(map(len, block.anchors.values()))
            return block.linked or (bool(block.link) and beside <= 3 * len(block.anchors))
        return not (rule == NAVIGATION and _VERSION.search(block.text))

    def _is_content(self, rule: str, block: TextBlock) -> bool:
        """Whether a card counts, though it stands in what is named like furniture."""
        assert block.card
        size, whole = self._lists[block.card.place], self._sizes[-1]
        if rule == RELATED:  # beside an article or a product it is an aside; on a page of lists, one more
            return size * 4 >= whole or self._lists.total() * 3 >= whole
        return size * 2 >= whole or (rule != ADVERT and bool(block.card.date))

    def _find_margins(self) -> None:
        """Mark what nothing names: all that is beside a <main> of some size, and the tags beside cards."""
        blocks, zones = self._blocks, self.zones
        rest = [at for at, zone in enumerate(zones) if zone in ("", BOX) and at not in self.rules]
        size = sum(len(blocks[at].text) for at in rest)
        has_main = sum(len(blocks[at].text) for at in rest if self._in_main[at]) * 2 > size
        is_list = sum(len(blocks[at].text) for at in rest if blocks[at].card) * 2 > size
        for at in rest if has_main or is_list else ():
            block = blocks[at]
            is_tag = is_list and block.linked and not block.card and block.shape.startswith("li")
            if is_tag or (has_main and not self._in_main[at]):
                zones[at] = MARGIN
        for at in self._notices:
            zones[at] = POPUP if zones[at] == POPUP else ""


def _is_linked_notice(block: TextBlock) -> bool:
    is_long = word_count(block.text) > MAX_MENU_WORDS
    return is_long and len(block.anchors) == 1 and not block.shape.startswith("li")


def _asks_consent(blocks: Sequence[TextBlock], names: str) -> bool:
    """A cookie policy talks of cookies too, but it has no button to press and is not called a banner."""
    has_button = any(len(each.text) <= MAX_MENU_CHARS and _COOKIE_ASK.search(each.text) for each in blocks)
    headings = sum(bool(each.level) for each in blocks)
    is_banner = "banner" in names.lower() or (_BANNER.search(names) and not headings)
    text = " ".join(each.text for each in blocks)
    is_document = " | " in text or headings > 1 or has_price_or_trouble(text)
    return bool(_COOKIE_TALK.search(text) and (has_button or is_banner)) and not is_document
