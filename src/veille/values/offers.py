"""Find the offers that a shop's page publishes, in JSON-LD, microdata or Open Graph."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from html import unescape
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from veille.util.amounts import amounts_in
from veille.values.elements import text_of
from veille.values.shop_page import ShopPage

MAX_DEPTH = 12
MAX_OFFERS = 5_000
MAX_VISITS = 100_000  # references may lead to the same nodes again and again

# What a page may be about. Other links, such as `isRelatedTo`, lead to other products.
_PARTS = ("@graph", "mainEntity", "mainEntityOfPage", "itemListElement", "item", "object")
_CODES = ("sku", "gtin", "gtin13", "gtin12", "gtin14", "gtin8", "mpn", "productID")
_OLD_PRICES = ("listprice", "strikethroughprice", "msrp", "srp", "minimumadvertisedprice")
_IN_CARD = "@in-card"  # our own mark on an item of microdata
_WRAPPING = re.compile(r"^\s*(?:<!--|(?://|/\*)?\s*<!\[CDATA\[(?:\s*\*/)?)")
_LAST_COMMA = re.compile(r",\s*(?=[}\]])")

Node = dict[str, Any]


@dataclass(frozen=True)
class ShopOffer:
    """One way to buy one product. What is not published is empty."""

    name: str = ""
    product: str = ""  # the name of what it is a variant of, or else its own
    product_url: str = ""
    size: str = ""  # with its colour
    codes: tuple[str, ...] = ()  # the SKU first
    seller: str = ""
    url: str = ""
    price: Decimal | str = ""
    currency: str = ""
    availability: str = ""
    is_in_card: bool = False  # it stands in the card of a product, as under "also viewed"
    is_lowest: bool = False  # its price is the low end of a range
    is_in_range: bool = False  # one of those that an aggregate offer sums up


def published_offers(page: ShopPage) -> list[list[ShopOffer]]:
    """The offers in each of the three formats, the most exact format first."""
    return [
        _Catalogue(list(_json_ld(page.tree))).offers(),
        _Catalogue(_microdata(page)).offers(),
        _open_graph(page.tree),
    ]


class _Catalogue:
    """A page's schema.org nodes, which may refer to each other by `@id`."""

    def __init__(self, roots: list[Any]) -> None:
        self._roots = roots
        self._visits = 0
        self._by_id: dict[str, Node] = {}
        waiting = list(roots)
        while waiting:
            if isinstance(node := waiting.pop(), list):
                waiting += node
            elif isinstance(node, dict):
                waiting += node.values()
                if isinstance(key := node.get("@id"), str) and len(node) > len(self._by_id.get(key, ())):
                    self._by_id[key] = node

    def offers(self) -> list[ShopOffer]:
        things = list(self._things(self._roots, 0))
        found = [offer for thing in things for offer in self._of_product(thing, ShopOffer(), 0)]
        alone = (each for each in things if _term(each.get("@type")).endswith("offer"))
        if not any(each.price != "" or each.availability for each in found):
            found += [offer for each in alone for offer in self._of_offer(each, ShopOffer(), 0)]
        return list(dict.fromkeys(found))[:MAX_OFFERS]

    def _nodes(self, value: Any, depth: int = 0) -> Iterator[Node]:
        for each in value if isinstance(value, list) else [value]:
            self._visits += 1
            if depth > MAX_DEPTH or self._visits > MAX_VISITS:
                return
            if isinstance(each, list):
                yield from self._nodes(each, depth + 1)
            elif isinstance(each, dict):
                yield self._by_id.get(str(each.get("@id")), {}) | each

    def _things(self, value: Any, depth: int) -> Iterator[Node]:
        for node in self._nodes(value, depth):
            yield node
            yield from self._things([node[part] for part in _PARTS if part in node], depth + 1)

    def _of_product(self, node: Node, group: ShopOffer, depth: int) -> Iterator[ShopOffer]:
        product = _named(node, group)
        product = replace(
            product, product=group.product or product.name, product_url=group.product_url or product.url
        )
        for variant in self._nodes(node.get("hasVariant"), depth):
            yield from self._of_product(variant, product, depth + 1)
        for offer in self._nodes(node.get("offers"), depth):
            yield from self._of_offer(offer, product, depth + 1)
        # A product without an offer counts too: it may be the page's own.
        is_product = re.search(r"product(?:group)?\b", str(node.get("@type")), re.IGNORECASE)
        if is_product and not (node.get("offers") or node.get("hasVariant")):
            yield from self._of_offer(node, product, depth + 1)

    def _of_offer(self, node: Node, product: ShopOffer, depth: int) -> Iterator[ShopOffer]:
        seller = next(self._nodes(node.get("seller")), {}).get("name", node.get("seller"))
        offer = replace(
            _named(next(self._nodes(node.get("itemOffered")), {}), _named(node, product)),
            is_in_card=_IN_CARD in node,
            seller=_text(seller),
            currency=_text(node.get("priceCurrency")) or product.currency,
            availability=_text(node.get("availability")) or product.availability,
        )
        is_range = _price(node.get("lowPrice")) != ""
        within = replace(offer, is_in_range=is_range)
        inner = [
            found
            for each in self._nodes(node.get("offers"), depth)
            for found in self._of_offer(each, within, depth + 1)
        ]
        yield from inner
        if inner and not is_range:
            return
        offer = replace(
            offer,
            is_lowest=is_range
            and not _is_same(*(_price(node.get(end)) for end in ("lowPrice", "highPrice"))),
        )
        for price, currency in self._prices(node) or [("", "")]:
            priced = replace(offer, price=price, currency=currency or offer.currency)
            # A range that does not say whether it is in stock is so if its cheapest offer is.
            cheapest = [each for each in inner if _is_same(each.price, price) and not offer.availability]
            yield from (replace(priced, availability=each.availability) for each in cheapest or [offer])

    def _prices(self, offer: Node) -> list[tuple[Decimal | str, str]]:
        """Each with its currency, if it names one."""
        specified = [
            (price, _text(each.get("priceCurrency")), _term(each.get("priceType")) == "saleprice")
            for each in self._nodes(offer.get("priceSpecification"))
            if _is_selling_price(each) and (price := _price(each.get("price"))) != ""
        ]
        reduced = [(price, currency) for price, currency, is_sale in specified if is_sale]
        for field in ("price", "lowPrice"):
            if given := [each for each in map(_price, _listed(offer.get(field))) if each != ""]:
                return [*((each, "") for each in given), *reduced]
        return reduced or [(price, currency) for price, currency, _ in specified]


def _is_selling_price(specification: Node) -> bool:
    is_delivery = _term(specification.get("@type")) == "deliverychargespecification"
    is_other = is_delivery or "validForMemberTier" in specification
    return not is_other and _term(specification.get("priceType")) not in _OLD_PRICES


def _is_same(one: Decimal | str, other: Decimal | str) -> bool:
    """Whether 19.9 and "19.90" are the same."""
    first, second = (re.sub(r"(\.\d*?)0*$", r"\1", str(each)).rstrip(".") for each in (one, other))
    return first == second


def _named(node: Node, outer: ShopOffer) -> ShopOffer:
    codes = [code for field in _CODES if (code := _text(node.get(field)))]
    return replace(
        outer,
        name=_text(node.get("name")) or outer.name,
        size=" ".join(filter(None, (_text(node.get("color")), _text(node.get("size"))))) or outer.size,
        codes=tuple(dict.fromkeys([*codes, *outer.codes])),
        url=_text(node.get("url")) or outer.url,
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(value: Any) -> str:
    value = next(iter(_listed(value)), None)
    if isinstance(value, dict):
        value = value.get("@value", value.get("@id"))
    return " ".join(unescape(str(value)).split()) if isinstance(value, str | Decimal) else ""


def _price(value: Any) -> Decimal | str:
    return value if isinstance(value, Decimal) else _text(value)


def _term(value: Any) -> str:
    """`https://schema.org/ListPrice` as `listprice`."""
    return re.split("[/:]", _text(value))[-1].lower()


def _json_ld(page: LexborHTMLParser) -> Iterator[Any]:
    """A script that is broken beyond a last comma is passed over: it is often about something else."""
    decoder = json.JSONDecoder(strict=False, parse_float=Decimal, parse_int=Decimal)
    for script in page.css('script[type*="ld+json" i]'):
        text = _WRAPPING.sub("", script.text()).strip()
        for attempt in (text, _LAST_COMMA.sub("", text)):
            try:
                yield decoder.raw_decode(attempt)[0]
                break
            except (ValueError, RecursionError, ArithmeticError):
                continue


def _microdata(page: ShopPage) -> list[Any]:
    """The page's items, in the shape that JSON-LD gives them."""
    scopes = page.tree.css("[itemscope]")
    items: dict[int, Node] = {each.mem_id: {"@type": each.attributes.get("itemtype")} for each in scopes}
    loose: Node = {"@type": "Offer"}  # the properties that are in no item
    roots = [items[each.mem_id] for each in scopes if "itemprop" not in each.attributes]
    for element in page.tree.css("[itemprop]"):
        scope = element.parent
        while scope is not None and scope.mem_id not in items:
            scope = scope.parent
        owner = loose if scope is None else items[scope.mem_id]
        for name in (element.attributes["itemprop"] or "").split():
            if name in ("price", "availability") and page.is_elsewhere(element):
                if owner is loose:
                    continue
                owner[_IN_CARD] = True
            if not name.startswith("@"):
                owner.setdefault(name, []).append(items.get(element.mem_id) or _property(element))
    return [*roots, loose]


def _property(element: LexborNode) -> str:
    given = element.attributes.get("content") or element.attributes.get("href") or ""
    if element.attributes["itemprop"] == "price" and len(amounts_in(given)) != 1:
        return text_of(element, is_price=True) or given or text_of(element)
    return given or text_of(element)


def _open_graph(page: LexborHTMLParser) -> list[ShopOffer]:
    tags: dict[str, list[str]] = {}
    for meta in page.css("meta[content]"):
        name = (meta.attributes.get("property") or meta.attributes.get("name") or "").lower()
        if name.startswith(("og:", "product:")) and (content := _text(meta.attributes["content"])):
            tags.setdefault(name.partition(":")[2], []).append(content)
    currencies = tags.get("price:currency", [""])
    offer = ShopOffer(name=_text(tags.get("title")), availability=_text(tags.get("availability")))
    return [
        replace(offer, price=price, currency=currencies[min(at, len(currencies) - 1)])
        for at, price in enumerate(tags.get("sale_price:amount") or tags.get("price:amount") or [""])
    ]
