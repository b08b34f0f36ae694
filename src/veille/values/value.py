"""One value as it was read: a number, a text, or a product's stock."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from veille.errors import OutsideError
from veille.util.amounts import COMMA, POINT, amounts_in, write_number
from veille.util.language import joined, phrase
from veille.util.text import fold, shorten

MAX_LISTED = 10
MAX_UNIT_CHARS = 4
IN_STOCK, OUT_OF_STOCK = "in stock", "out of stock"

# Matched against the words run together, so that "InStock", "in_stock" and "In stock!" are the same.
_STOCK_WORDS = (
    ("pre-order", re.compile("preorder|presale")),
    ("on order", re.compile("backorder|madetoorder|availablefororder|^pending$")),
    (
        OUT_OF_STOCK,
        re.compile(
            "outofstock|soldout|discontinued|unavailable|(?:not|nolonger).*(?:instock|available)"
            "|^0(?:left|instock|available)|^(?:oos|reserved|false|no|0)$"
        ),
    ),
    (
        IN_STOCK,
        re.compile(
            r"^(?:(?:only)?\d+(?:left)?)?(?:instock|available)(?:now|online)?(?:\d+(?:left|available)?)?$"
            r"|^(?:only)?\d+(?:left)?$|^(?:limitedavailability|onlineonly|instoreonly|lowstock|true|yes)$"
        ),
    ),
)


_OUR_WORDS = {
    each: each
    for each in (
        phrase("price"),
        phrase("stock"),
        phrase("in stock"),
        phrase("out of stock"),
        phrase("pre-order"),
        phrase("on order"),
        phrase("not on sale"),
    )
}


def word(text: str) -> str:
    """A value's name or text: as a phrase, if it is one that veille gives."""
    return _OUR_WORDS.get(text, text)


class Value(NamedTuple):
    text: str  # for a person, with its currency or unit
    number: Decimal | None = None
    currency: str = ""  # of a published price
    gist: str = ""  # where the text adds a detail that does not count: "in stock", of "in stock (M, L)"

    @property
    def words(self) -> str:
        """What a condition compares."""
        return self.gist or self.text

    @property
    def phrase(self) -> str:
        """Its text, to be translated."""
        return word(self.words) + self.text.removeprefix(self.words)

    @property
    def plain(self) -> int | float | str | None:
        """As JSON holds it."""
        if self.number is None:
            return None if self == NO_PRICE else self.words
        return as_plain(self.number)

    @property
    def unit(self) -> str:
        """The currency or the short unit that a number was shown with."""
        rest = self.text.replace(found[0].written, "").strip() if (found := amounts_in(self.text)) else ""
        is_unit = self.number is not None and len(rest) <= MAX_UNIT_CHARS and not re.search(r"[\d,]", rest)
        return self.currency or (rest if is_unit else "")

    def is_same(self, other: "Value") -> bool:
        """19.9 is 19.90."""
        return (self.plain, self.currency) == (other.plain, other.currency)


NO_PRICE = Value("not on sale")


def as_plain(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() else float(number)


def distinct(values: Sequence[Value]) -> list[Value]:
    return list({(each.plain, each.currency): each for each in values}.values())


def stock_of(text: str) -> str | None:
    """None if the words do not clearly say."""
    if re.fullmatch(r"-\d+", text):
        return OUT_OF_STOCK
    words = re.sub(r"[\W_]", "", fold(re.sub(r".*schema\.org/|^schema:", "", text[:200], flags=re.I)))
    return next((stock for stock, pattern in _STOCK_WORDS if pattern.search(words)), None)


def known_stock(text: str) -> str:
    if stock := stock_of(text):
        return stock
    raise OutsideError(
        phrase(
            "The value 'stock' is {text!r}, which does not clearly say whether it is in stock",
            text=shorten(text, 80),
        ),
        phrase("Compare its words, like --value 'stock=SELECTOR' --when 'stock = Auf Lager'."),
    )


def number_in(text: str, name: str, decimal_mark: str | None) -> Decimal:
    """The one number in a text."""
    amounts, shown = amounts_in(text, decimal_mark), repr(shorten(text, 80))
    if not amounts or not all(each.readings for each in amounts):
        raise OutsideError(
            phrase("The value {name!r} is not a number: {shown}", name=name, shown=shown),
            phrase("Correct its selector."),
        )
    if len({tuple(each.choices) for each in amounts}) > 1:
        choices = listing([each.written for each in amounts])
        raise OutsideError(
            phrase(
                "The value {name!r} has several numbers in {shown}: {choices}",
                name=name,
                shown=shown,
                choices=choices,
            ),
            phrase("Narrow its selector to one of them, or give a pattern after re:."),
        )
    if len(amounts[0].choices) > 1:
        with_comma, with_point = (write_number(amounts[0].readings[mark]) for mark in (COMMA, POINT))
        raise OutsideError(
            phrase(
                "The value {name!r} is ambiguous: {shown} may be {with_comma} or {with_point}",
                name=name,
                shown=shown,
                with_comma=with_comma,
                with_point=with_point,
            ),
            phrase(
                "Add --decimal comma for {with_comma}, or --decimal point for {with_point}.",
                with_comma=with_comma,
                with_point=with_point,
            ),
        )
    return amounts[0].choices[0]


def listing(choices: Sequence[str]) -> str:
    more = (
        [phrase("and {count:,} more", count=len(choices) - MAX_LISTED)] if len(choices) > MAX_LISTED else []
    )
    return joined(phrase("; "), [*choices[:MAX_LISTED], *more])
