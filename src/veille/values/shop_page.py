"""What a shop's page shows a buyer: its title, its prices, and whether its product can be bought."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice

import regex
from selectolax.lexbor import LexborHTMLParser, LexborNode

from veille.readers.html.naming import shape
from veille.readers.html.selectors import ancestors
from veille.util.amounts import amounts_in, is_amount
from veille.util.text import clean, fold
from veille.values.elements import is_struck, text_of

MAX_PRICES = 1_000
MAX_FIGURES = 20_000  # texts with a digit that are tried for a price
MAX_PRICE_CHARS = 60
MAX_PRICE_ELEMENTS = 30  # that one price is written in
MAX_LEVELS = 10  # from a price up to its card
NEAR_CHARS = 1_500  # of text, from the title to what still belongs with it

_SIGNS = (
    r"\p{Sc}|[円元원]|(?<!\p{L})(?:USD|EUR|GBP|CHF|[CAN][AUZ]D|JPY|CNY|INR|BRL|MXN|PLN|CZK|HUF|RON|BGN|TRY|RUB|UAH"
    r"|[SND][EOK]K|ZAR|AED|SAR|[HS][KG]D|BHD|IQD|JOD|KWD|LYD|OMR|TND|TL|RM|KD|Ft|Rs|Rp"
    r"|(?i:kr|kn|zł|kč|lei|лв|руб|грн|тг|ден|дин|din|đ|บาท|ريال|درهم|euros?))(?!\p{L})"
)
_CURRENCY = regex.compile(rf"(?:(?<!\p{{L}})[A-Z]{{1,2}}(?=\$))?(?:{_SIGNS})")
_MONEY = regex.compile(rf"(?:{_SIGNS})\.?\s*\d|\d[.,\-–\s⁰¹²³⁴-⁹]*(?:{_SIGNS})")
_DIGIT = re.compile(r"\d")
_UNSEEN = {"script", "style", "template", "noscript", "svg", "select", "textarea"}
_HIDING = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden"
    r"|(?:^|\s)(?:\w+-)?(?:hidden|hide|d-none|screen-reader-text)(?:\s|$)"
)
# The names that programmers give. They order a list or raise a doubt, and never choose a price.
_PRICE_NAME = re.compile("pri[cxjs]|preis|pre[cz]|cena")
_FORMER_NAME = re.compile(
    r"original|regular|previous|before|compare|rrp|msrp|list-?price|(?<![a-z])(?:old|was)"
)
_SIDE_NAME = re.compile(
    r"ship|deliver|saving|instal|month|per-?unit|unit-?price|rrp|msrp|list-?price|compare"
)


@dataclass(frozen=True)
class ShownPrice:
    element: LexborNode
    text: str
    currency: str  # as shown, and empty if none is
    readings: frozenset[Decimal]  # two, for 1.299
    distance: int  # from the title, in characters of text; negative before it
    is_struck: bool
    is_hidden: bool

    @property
    def is_near(self) -> bool:
        return abs(self.distance) <= NEAR_CHARS and not self.is_hidden

    @property
    def is_named(self) -> bool:
        return bool(_PRICE_NAME.search(_names(self.element)))

    @property
    def may_be_former(self) -> bool:
        """A style sheet may strike it out. Without a sale, the price to pay may have such a name too."""
        return bool(_FORMER_NAME.search(_names(self.element, levels=1)))

    @property
    def is_prominent(self) -> bool:
        """It stands by the title, alone in an element that is called a price."""
        is_plain = self.is_named and not has_words(self.text) and not _SIDE_NAME.search(_names(self.element))
        return is_plain and not (self.is_hidden or self.is_struck) and 0 <= self.distance <= NEAR_CHARS // 3


class ShopPage:
    def __init__(self, tree: LexborHTMLParser) -> None:
        self.tree = tree
        self._places: dict[int, int] = {}  # of each node that is seen: how much text comes before it
        self._hidden: set[int] = set()
        self._cards: dict[int, bool] = {}
        self.texts: list[LexborNode] = []
        place = 0
        for node in tree.body.traverse(include_text=True) if tree.body else ():
            parent = node.parent.mem_id if node.parent else 0
            if node.tag in _UNSEEN or (parent not in self._places and node.tag != "body"):
                continue
            self._places[node.mem_id] = place
            if parent in self._hidden or (node.is_element_node and _hides(node)):
                self._hidden.add(node.mem_id)
            if node.is_text_node and (text := (node.text_content or "").strip()):
                self.texts.append(node)
                place += 0 if node.mem_id in self._hidden else len(text)

    @cached_property
    def stated_titles(self) -> list[str]:
        """What the page calls itself, outside its body."""
        return [
            text for each in self.tree.css('head title, meta[property="og:title"]') if (text := text_of(each))
        ]

    @cached_property
    def title(self) -> LexborNode | None:
        """The heading that is most like the page's stated title. A logo or a pop-up may be an h1 too."""
        stated = words_in(" ".join(self.stated_titles))

        def likeness(node: LexborNode) -> float:
            own = words_in(node.text(separator=" ")[:500])
            shared = len(own & stated) ** 2 / len(own) if own else -1
            return (shared + 0.5) * 3 if node.tag == "h1" else shared / (2 if self.is_hidden(node) else 1)

        named = self.tree.css("h1, h2, h3, [itemprop=name], [id*=title i], [class*=title i], [class*=name i]")
        best = max(
            (each for each in named[:MAX_PRICES] if each.mem_id in self._places), key=likeness, default=None
        )
        return best if best and likeness(best) > 0 else None

    @cached_property
    def prices(self) -> list[ShownPrice]:
        """Those that may be the product's own, likeliest first."""
        own = [each for each in self._all_prices if not self.is_elsewhere(each.element)]
        times = Counter(each.readings for each in own if not each.is_struck)
        return sorted(own, key=lambda each: -_likelihood(each, times[each.readings]))

    @property
    def asked(self) -> list[ShownPrice]:
        """Those that a buyer sees by the title, and that still hold."""
        return [each for each in self.prices if each.is_near and not each.is_struck]

    def mentions(self, number: Decimal) -> bool:
        """Whether its figures stand anywhere near the title, even in a way that is not read as a price."""
        near = "".join(
            each.text_content or "" for each in self.texts if abs(self.distance(each)) <= NEAR_CHARS
        )
        whole, _, cents = f"{number:.2f}".partition(".")
        figures = r"\W?".join(whole) + (rf"\D{{0,20}}{cents.rstrip('0')}" if int(cents) else "")
        return bool(re.search(rf"(?<!\d){figures}0?(?!\d)", " ".join(near.split())))

    def distance(self, node: LexborNode) -> int:
        return self._places.get(node.mem_id, 0) - (self._places[self.title.mem_id] if self.title else 0)

    def is_hidden(self, node: LexborNode) -> bool:
        return node.mem_id in self._hidden or node.mem_id not in self._places

    def is_elsewhere(self, node: LexborNode) -> bool:
        """Whether it is in a menu, or in the card of another product."""
        for above in (node, *islice(ancestors(node), MAX_LEVELS)):
            if above.mem_id in self._around_title:
                break
            if above.mem_id not in self._cards:
                self._cards[above.mem_id] = above.tag in ("nav", "footer") or self._is_card(above)
            if self._cards[above.mem_id]:
                return True
        return False

    def _is_card(self, node: LexborNode) -> bool:
        """A card has a price and leads to another page: it is a link, or one of a row with pictures."""
        if node.mem_id not in self._priced:
            return False
        if node.tag == "a" and _leads_away(node) and (node.css_first("img") or has_words(node.text())):
            return True
        beside = (
            self._priced[node.parent.mem_id] if node.parent and node.parent.mem_id in self._priced else {}
        )
        alike = (each for each in beside.values() if shape(each) == shape(node) and _is_teaser(each))
        return _is_teaser(node) and (len(list(islice(alike, 3))) > (1 if node.tag != "div" else 2))

    @cached_property
    def _around_title(self) -> set[int]:
        return {each.mem_id for each in (self.title, *ancestors(self.title))} if self.title else set()

    @cached_property
    def _priced(self) -> dict[int, dict[int, LexborNode]]:
        """The elements that hold a price, each with those of its children that do."""
        found: dict[int, dict[int, LexborNode]] = defaultdict(dict)
        for price in self._all_prices:
            below = price.element
            found.setdefault(below.mem_id, {})
            for above in islice(ancestors(below), MAX_LEVELS + 1):
                found[above.mem_id][below.mem_id], below = below, above
        return found

    @cached_property
    def _all_prices(self) -> list[ShownPrice]:
        figures = (at for at, each in enumerate(self.texts) if _DIGIT.search(each.text_content or ""))
        prices = filter(None, map(self._price_at, islice(figures, MAX_FIGURES)))
        return list(
            {(each.element.mem_id, each.readings): each for each in islice(prices, MAX_PRICES)}.values()
        )

    def _price_at(self, at: int) -> ShownPrice | None:
        """The sign and the cents may stand in elements of their own, so it looks outwards for them."""
        figure, found = self.texts[at], None
        struck = is_struck(figure)
        beside = (each.text_content or "" for each in self.texts[max(at - 1, 0) : at + 2])
        sign = next((each.strip() for each in beside if _CURRENCY.fullmatch(each.strip())), "")
        for element, text in _short_texts(figure, is_price=not struck):
            is_money = bool(_MONEY.search(text))
            if has_words(text) and (found or not is_money):
                continue
            if not (is_money or sign or _PRICE_NAME.search(_names(element, levels=1))):
                continue
            if len(amounts := amounts_in(text)) != 1:
                break
            readings = frozenset(each for each in amounts[0].choices if each > 0)
            is_more = not found or readings != found.readings or (is_money and not _MONEY.search(found.text))
            if readings and is_more and "%" not in text and (is_money or is_amount(text)):
                distance, is_hidden = self.distance(element), self.is_hidden(element)
                currency = own[0] if (own := _CURRENCY.search(text)) else sign
                found = ShownPrice(element, text, currency, readings, distance, struck, is_hidden)
        return found


def stated_addresses(tree: LexborHTMLParser) -> list[str]:
    """Those that a page gives as its own, for search engines and for sharing."""
    stated = (each.attributes for each in tree.css('link[rel=canonical], meta[property="og:url"]'))
    return [link for each in stated if (link := (each.get("href") or each.get("content") or "").strip())]


def words_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", fold(text)))


def has_words(text: str) -> bool:
    """Whether it says more than amounts and their currency."""
    return any(map(str.isalpha, _CURRENCY.sub("", text)))


def _likelihood(price: ShownPrice, times: int) -> float:
    away = price.distance if price.distance >= 0 else 100 - 4 * price.distance
    return (
        2 * price.is_named
        + 2 * bool(price.currency)
        + math.log2(min(times, 4) or 1)
        - 1.5 * has_words(price.text)
        - 2 * bool(_SIDE_NAME.search(_names(price.element)))
        - price.may_be_former
        - 3 * price.is_hidden
        - math.log2(1 + away / 50)
    )


def _short_texts(figure: LexborNode, *, is_price: bool) -> Iterator[tuple[LexborNode, str]]:
    """The text itself, and then that of each small element around it."""
    if figure.parent and len(text := " ".join(clean(figure.text_content or "").split())) <= MAX_PRICE_CHARS:
        yield figure.parent, text
    for element in islice(ancestors(figure), 4):
        if next(islice(element.traverse(), MAX_PRICE_ELEMENTS, None), None):
            return
        if len(text := text_of(element, is_price=is_price)) > MAX_PRICE_CHARS:
            return
        yield element, " ".join(clean(text).split())


def _names(node: LexborNode, levels: int = 2) -> str:
    """What the markup calls it, and the elements around it."""
    around = (each.attributes for each in (node, *islice(ancestors(node), levels)))
    keys = ("id", "class", "itemprop", "data-test", "data-testid")
    return " ".join(each.get(key) or "" for each in around for key in keys).lower()


def _hides(node: LexborNode) -> bool:
    attributes = node.attributes
    is_away = "hidden" in attributes or _HIDING.search(f"{attributes.get('class')} {attributes.get('style')}")
    return bool(is_away) and node.css_first("main, h1") is None  # some pages hide all until scripts have run


def _leads_away(link: LexborNode) -> bool:
    return not (link.attributes.get("href") or "#").startswith(("#", "?", "javascript:"))


def _is_teaser(node: LexborNode) -> bool:
    return any(map(_leads_away, node.css("a[href]"))) and node.css_first("img, h2, h3, h4") is not None
