"""Read a source's values, and look for the words that its conditions name. Nothing is guessed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property

from veille.errors import OutsideError, VeilleError
from veille.jobs.conditions import (
    EQUALITIES,
    PRICE,
    STOCK,
    STOCK_TESTS,
    TEXT_TESTS,
    parse_condition,
    selectors_of,
)
from veille.jobs.source import Source
from veille.masking.redact import address_masker
from veille.sources.fetched import Fetched
from veille.util.amounts import MAX_DIGITS, amounts_in, is_amount, write_number
from veille.util.text import clean, shorten
from veille.util.word_match import fold_words, has_phrase
from veille.values.document import Document, Match
from veille.values.judging import Facts
from veille.values.offers import ShopOffer, published_offers
from veille.values.products import CHOICE, choices_error, offers_meant
from veille.values.value import IN_STOCK, NO_PRICE, Value, listing, number_in, stock_of

MAX_VALUE_CHARS = 500


def read_facts(fetched: Fetched, source: Source) -> Facts:
    """Raises OutsideError for a value that cannot be read."""
    reader = _Reader(fetched, source)
    phrases = [each.text for each in reader.conditions if each.test in TEXT_TESTS]
    text = fold_words(reader.document.watched_text()) if phrases else ""
    values = {name: reader.value(name) for name in reader.selectors}
    return Facts(values, [phrase for phrase in phrases if has_phrase(text, phrase)])


def published_values(fetched: Fetched, source: Source) -> dict[str, Value]:
    """The price and the stock that a page could be watched for, as far as it gives them clearly."""
    found = {}
    with suppress(VeilleError):
        reader = _Reader(fetched, source)
        for name in (PRICE, STOCK):
            with suppress(VeilleError):
                found[name] = reader.published(name)
    return found


class _Reader:
    def __init__(self, fetched: Fetched, source: Source) -> None:
        self.document = Document(fetched, source)
        self.selectors: Mapping[str, str] = selectors_of(source.values, source.when)
        self.conditions = [parse_condition(each) for each in source.when]
        self._url = source.url
        self._final_url = fetched.url
        self._mask = address_masker(self._url)

    def value(self, name: str) -> Value:
        selector, document = self.selectors[name], self.document
        if selector.startswith(CHOICE) or (not selector and name in (PRICE, STOCK) and document.page):
            return self.published(name)
        if selector:
            matches = document.find(selector)
        elif document.page:
            matches = []
        else:
            matches = document.find(f'"{name}"' if document.is_json else name) or document.find("@")
        if not matches:
            raise OutsideError(
                f"The value {name!r} cannot be read: {shorten(selector or name, 80)!r} matches nothing",
                f"Try selectors with `veille check URL --value '{name}=SELECTOR'`.",
            )
        values = _distinct([self._typed(name, each) for each in dict.fromkeys(matches)])
        if len(values) > 1:
            choices = listing([shorten(each.text, 50) for each in values])
            fix = "Narrow its selector to one of them."
            raise OutsideError(f"The selector of {name!r} finds several values: {choices}", fix)
        return values[0]

    def published(self, name: str) -> Value:
        """From the first format that has it."""
        choice = self._choice(name)
        is_unavailable = False
        for offers in self._offers:
            meant = offers_meant(offers, choice, self._final_url or self._url)
            if given := [each for each in meant if self._has(each, name)]:
                values = _distinct([self._of_offer(name, each) for each in given])
                if len(values) > 1:
                    raise choices_error("The page has several products or offers", name, offers, given)
                return values[0]
            is_unavailable |= bool(meant) and all(map(_is_unavailable, meant))
            if choice and meant:
                break  # in another format, the same words may mean another product
        if is_unavailable:
            return NO_PRICE
        listed = next(
            (offers for offers in self._offers if any(self._has(each, name) for each in offers)), []
        )
        if choice and listed:
            raise choices_error(f"The page gives no {name} for {choice!r}. It has", name, listed, listed)
        raise OutsideError(
            f"The value {name!r} cannot be read: the page does not publish it",
            f"Say where it stands, like --value '{name}=.{name}'. If JavaScript adds it, use --render.",
        )

    @cached_property
    def _offers(self) -> list[list[ShopOffer]]:
        return published_offers(self.document.page) if self.document.page else []

    def _choice(self, name: str) -> str:
        """The product that was chosen for one of price and stock holds for the other too."""
        selectors = (self.selectors.get(each, "") for each in (name, PRICE, STOCK))
        return next((each.removeprefix(CHOICE).strip() for each in selectors if each.startswith(CHOICE)), "")

    def _has(self, offer: ShopOffer, name: str) -> bool:
        if name == STOCK:
            return bool(offer.availability)
        # Shops put 0 for the price of what they do not sell.
        return offer.price != "" and not (_is_unavailable(offer) and not str(offer.price).strip("0.,"))

    def _of_offer(self, name: str, offer: ShopOffer) -> Value:
        if name == STOCK:
            return Value(_known_stock(clean(offer.availability)))
        currency = shorten(clean(offer.currency), 10).upper()
        number = offer.price
        if isinstance(number, str):
            text = clean(f"{currency} {number}".strip())
            number = number_in(text, name, self.document.decimal_mark(text))
        if abs(number.adjusted()) > MAX_DIGITS:
            raise OutsideError(f"The value {name!r} is over the limit of {MAX_DIGITS} digits")
        has_cents = number != number.to_integral_value() and number.as_tuple().exponent in (-1, -2)
        return Value(
            f"{f'{number:.2f}' if has_cents else write_number(number)} {currency}".strip(), number, currency
        )

    def _typed(self, name: str, match: Match) -> Value:
        """A number if the conditions need one, or if it is nothing else."""
        if isinstance(match, Decimal):
            return Value(write_number(match), match)
        match = self._mask(match) if self._mask else match
        if len(match) > MAX_VALUE_CHARS:
            cause = f"The value {name!r} is over the limit of {MAX_VALUE_CHARS} characters"
            raise OutsideError(cause, "Narrow its selector.")
        own = [each for each in self.conditions if each.name == name]
        if any(each.test in STOCK_TESTS for each in own):
            _known_stock(match)
        numeric = [each.test for each in own if each.number is not None]
        needs_number = any(test not in EQUALITIES for test in numeric)
        has_number = (numeric or name == PRICE) and [bool(each.readings) for each in amounts_in(match)] == [
            True
        ]
        if needs_number or has_number or is_amount(match):
            return Value(match, number_in(match, name, self.document.decimal_mark(match)))
        return Value(match)


def _is_unavailable(offer: ShopOffer) -> bool:
    return stock_of(offer.availability) not in (IN_STOCK, None)


def _known_stock(text: str) -> str:
    if stock := stock_of(text):
        return stock
    raise OutsideError(
        f"The value 'stock' is {shorten(text, 80)!r}, which does not clearly say whether it is in stock",
        "Compare its words, like --value 'stock=SELECTOR' --when 'stock = Auf Lager'.",
    )


def _distinct(values: Sequence[Value]) -> list[Value]:
    return list({(each.plain, each.currency): each for each in values}.values())
