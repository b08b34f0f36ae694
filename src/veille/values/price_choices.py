"""List the prices that a page shows, each with a --value that would follow it."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice, takewhile

from selectolax.lexbor import LexborNode

from veille.jobs.conditions import PRICE
from veille.readers.html.selectors import MAX_LEVELS, ancestors, lasting_names
from veille.records.values import PriceChoice
from veille.util.amounts import amounts_in
from veille.util.language import joined, phrase
from veille.values.elements import text_of
from veille.values.shop_page import ShopPage, ShownPrice
from veille.values.value import as_plain

MAX_CHOICES = 5
MAX_PLACES = 3  # of one price, for which a selector is sought
MAX_TRIES = 60  # each costs a search of the page
MAX_SIBLINGS = 2_000  # a search by position takes time by the square of their number

_HASHED_CLASS = re.compile(r"[A-Za-z_-]*price[A-Za-z_-]*?(?=_{2}|-+\w*\d)", re.IGNORECASE)  # price___2QlEj


def price_choices(page: ShopPage, decimal_mark: Callable[[str], str | None]) -> list[PriceChoice]:
    """Likeliest first. What is struck out, or is another product's, is left out."""
    by_amount: dict[frozenset[Decimal], list[ShownPrice]] = defaultdict(list)
    for price in page.prices:
        if not price.is_struck:
            by_amount[price.readings].append(price)
    is_crowded = page.tree.css_first(f":nth-child({MAX_SIBLINGS + 1})") is not None
    choices = []
    for places in islice(by_amount.values(), 2 * MAX_CHOICES):
        by_name = ((each, selector) for each in places[:MAX_PLACES] for selector in _by_name(each))
        by_position = [] if is_crowded else [(places[0], _by_position(page, places[0].element))]
        for price, selector in chain(islice(by_name, MAX_TRIES), by_position):
            if _reads(page, selector, price):
                numbers = amounts_in(price.text, decimal_mark(price.text))[0].choices
                amount = as_plain(numbers[0]) if len(numbers) == 1 else None
                choices.append(PriceChoice(amount, price.currency, price.text, f"{PRICE}={selector}"))
                break
    return choices[:MAX_CHOICES]


def advice(choices: Sequence[PriceChoice]) -> str:
    listed = joined(
        phrase("; "),
        (
            phrase("{price} with --value {option}", price=each.text, option=shlex.quote(each.option))
            for each in choices
        ),
    )
    return phrase("Pick a price that the page shows: {listed}.", listed=listed)


def _reads(page: ShopPage, selector: str, price: ShownPrice) -> bool:
    """Whether it finds this price and no other."""
    found = page.tree.css(selector)
    texts = filter(None, (text_of(each, is_price=True) for each in found))
    return len(found) <= MAX_PLACES and set(map(_readings, texts)) == {(price.readings,)}


def _readings(text: str) -> tuple[frozenset[Decimal], ...]:
    return tuple(frozenset(each.choices) for each in amounts_in(text))


def _by_name(price: ShownPrice) -> Iterator[str]:
    """A name for it or for what wraps it, and then the same within a named part of the page."""
    around = [price.element, *islice(ancestors(price.element), MAX_LEVELS)]
    wrappers = list(
        takewhile(lambda each: text_of(each, is_price=True) == text_of(around[0], is_price=True), around[:4])
    )
    own = [name for each in wrappers for name in _names(each)]
    own.sort(key=lambda name: (not name.startswith("#"), PRICE not in name.lower()))
    # A name that is only about looks may be alone on the page by chance.
    yield from (name for name in own if name.startswith("#") or PRICE in name.lower())
    for above in around[1:]:
        for scope in _names(above)[:2]:
            yield from (f"{scope} {name}" for name in own[:2] or [_tag(price.element)] if name != scope)


def _by_position(page: ShopPage, element: LexborNode) -> str:
    steps = []
    for node in (element, *ancestors(element)):
        if name := next((each for each in _names(node) if len(page.tree.css(each)) == 1), None):
            break
        siblings = [each.mem_id for each in node.parent.iter() if each.is_element_node] if node.parent else []
        steps.append(f"{_tag(node)}:nth-child({siblings.index(node.mem_id) + 1})")
    return " > ".join([name or "body", *reversed(steps)])


def _names(node: LexborNode) -> list[str]:
    stems = _HASHED_CLASS.findall((node.attributes.get("class") or "")[:200])
    return [*lasting_names(node), *(f'[class*="{stem}"]' for stem in stems[:1])]


def _tag(node: LexborNode) -> str:
    return node.tag if node.tag and re.fullmatch(r"[a-z][a-z0-9-]*", node.tag) else "*"
