"""Whether a page, by its buttons and by the words beside them, lets its product be bought."""

import re
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from veille.readers.html.selectors import ancestors
from veille.readers.vocabulary import has_trouble
from veille.values.elements import text_of
from veille.values.shop_page import NEAR_CHARS, ShopPage
from veille.values.value import IN_STOCK, OUT_OF_STOCK, stock_of

MAX_LABEL_CHARS = 40

_BUTTONS = "button, input[type=submit], input[type=button], a[class*=btn], a[class*=button], [role=button]"
_VARIANTS = (
    "label:has(input[type=radio]), input[type=radio] + label, [role=radio], [role=option],"
    " [class*=swatch]:not(:has([type=submit], [class*=cart]))"
)
_BUYING = re.compile(r"cart|basket|to.?bag|buy|purchase|warenkorb|panier|carrito|^add$", re.IGNORECASE)


class ShownStock(NamedTuple):
    can_buy: bool  # a button to buy it works
    denies: bool  # it says so in words, and that button, or one with those words, is disabled
    speaks_against: bool  # there is one of those two signs
    speaks_for: bool  # a button works, and it says so in words or lets a size be chosen


def shown_stock(page: ShopPage) -> ShownStock:
    def is_near(node: LexborNode) -> bool:
        is_after_title = 0 <= page.distance(node) <= NEAR_CHARS
        return is_after_title and not page.is_hidden(node) and not page.is_elsewhere(node)

    of_variants = {each.mem_id for each in page.tree.css(_VARIANTS)}

    def is_said(node: LexborNode) -> bool:
        """Of the product, and not of one size: "M, sold out"."""
        around = (node, *islice(ancestors(node), 3))
        return is_near(node) and of_variants.isdisjoint(each.mem_id for each in around)

    buttons = [each for each in page.tree.css(_BUTTONS) if is_said(each) and _is_wording(text_of(each))]
    disabled = [each for each in buttons if _is_disabled(each)]
    buying = [each for each in buttons if _is_for_buying(each)]
    can_buy = not all(map(_is_disabled, buying))
    options = page.tree.css(
        "select:not([name*=q i]), input[type=radio], [role=radio], [role=listbox], [class*=swatch]"
    )
    must_choose = any(each.parent and is_near(each.parent) for each in options)
    texts = (" ".join((each.text_content or "").split()) for each in page.texts if is_said(each))
    labels = [each for each in texts if _is_wording(each) and len(each) > len("false")]
    said = set(map(stock_of, labels))
    says_out = OUT_OF_STOCK in said or any(has_trouble(text_of(each)) for each in disabled)
    # A button may be disabled only until a size is chosen, or with all others until scripts have run.
    is_blocked = bool(buying) and not must_choose and len(set(map(text_of, disabled))) == 1
    is_refused = not can_buy and IN_STOCK not in said
    is_offered = can_buy and not says_out and not any(map(has_trouble, labels))
    # Another button may buy it, in words that are not known here, while only a store's pickup is unavailable.
    may_buy = any(
        each.tag != "a" and not _is_disabled(each) and each.attributes.get("type") != "button"
        for each in buttons
    )
    is_shut = any(_is_for_buying(each) or (has_trouble(text_of(each)) and not may_buy) for each in disabled)
    return ShownStock(
        can_buy=can_buy,
        denies=is_refused and says_out and is_shut,
        speaks_against=is_refused and (says_out or is_blocked),
        speaks_for=is_offered and (IN_STOCK in said or must_choose),  # the markup may tell of one size only
    )


def _is_wording(text: str) -> bool:
    return len(text) <= MAX_LABEL_CHARS and any(map(str.isalpha, text))


def _is_disabled(button: LexborNode) -> bool:
    attributes = button.attributes
    is_marked = (
        attributes.get("aria-disabled") == "true" or "disabled" in (attributes.get("class") or "").split()
    )
    return is_marked or "disabled" in attributes


def _is_for_buying(button: LexborNode) -> bool:
    return any(_BUYING.search(each or "") for each in (text_of(button), *button.attributes.values()))
