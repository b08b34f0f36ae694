"""Read a source's values, and look for the words that its conditions name. Nothing is guessed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urljoin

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
from veille.masking.redact import address_masker, working_link
from veille.records.values import PriceChoice
from veille.sources.fetched import Fetched
from veille.sources.markup import parse_html
from veille.util.amounts import amounts_in, decimal_mark_of, is_amount, write_number
from veille.util.language import joined, phrase
from veille.util.text import shorten
from veille.util.word_match import fold_words, has_phrase
from veille.values.document import Document, Match
from veille.values.judging import Facts
from veille.values.offers import published_offers
from veille.values.price_choices import advice, price_choices
from veille.values.products import CHOICE
from veille.values.published import Published, UnpublishedError, say_where
from veille.values.shop_page import ShopPage, has_words, stated_addresses
from veille.values.value import Value, distinct, known_stock, listing, number_in

MAX_VALUE_CHARS = 500


def read_facts(fetched: Fetched, source: Source) -> Facts:
    """Raises OutsideError for a value that cannot be read."""
    reader = _Reader(fetched, source)
    phrases = [each.text for each in reader.conditions if each.test in TEXT_TESTS]
    text = fold_words(reader.document.watched_text()) if phrases else ""
    values = {name: reader.value(name) for name in reader.selectors}
    return Facts(values, [phrase for phrase in phrases if has_phrase(text, phrase)], reader.link())


class Survey(NamedTuple):
    """What a page could be watched for."""

    values: Mapping[str, Value]
    doubts: Sequence[str] = ()
    choices: Sequence[PriceChoice] = ()


def survey(fetched: Fetched, source: Source) -> Survey:
    """The price and the stock as far as a page gives them clearly, or else the prices that it shows."""
    values, doubts, choices = {}, [], []
    with suppress(VeilleError):
        reader = _Reader(fetched, source)
        for name in (PRICE, STOCK) if reader.document.page else ():
            try:
                values[name] = reader.published(name)
            except OutsideError as error:
                doubts += [] if isinstance(error, UnpublishedError) else [error.cause]
        choices = [] if PRICE in values else reader.price_choices()
    is_prose = all(has_words(each.text) for each in choices)  # a page that only speaks of money
    return Survey(values, doubts, [] if is_prose else choices)


class _Reader:
    def __init__(self, fetched: Fetched, source: Source) -> None:
        self.document = Document(fetched, source)
        self.selectors: Mapping[str, str] = selectors_of(source.values, source.when)
        self.conditions = [parse_condition(each) for each in source.when]
        self._url = source.url
        self._final_url = fetched.url
        self._mask = address_masker(self._url)

    def value(self, name: str) -> Value:
        try:
            return self._read(name)
        except OutsideError as error:
            if (
                name == PRICE
                and not self.selectors[name].startswith(CHOICE)
                and (choices := self.price_choices())
            ):
                other = "" if error.fix.startswith(say_where(name)) else error.fix
                raise OutsideError(error.cause, joined(" ", filter(None, (other, advice(choices))))) from None
            raise

    def _read(self, name: str) -> Value:
        selector, document = self.selectors[name], self.document
        if selector.startswith(CHOICE) or (not selector and name in (PRICE, STOCK) and document.page):
            return self.published(name)
        if selector:
            matches = document.find(selector, is_price=name == PRICE)
        elif document.page:
            matches = []
        else:
            matches = document.find(f'"{name}"' if document.is_json else name) or document.find("@")
        if not matches:
            raise OutsideError(
                phrase(
                    "The value {name!r} cannot be read: {selector!r} matches nothing",
                    name=name,
                    selector=shorten(selector or name, 80),
                ),
                phrase("Try selectors with `veille check URL --value '{name}=SELECTOR'`.", name=name),
            )
        values = distinct([self._typed(name, each) for each in dict.fromkeys(matches)])
        if len(values) > 1:
            choices = listing([shorten(each.text, 50) for each in values])
            fix = phrase("Narrow its selector to one of them.")
            raise OutsideError(
                phrase(
                    "The selector of {name!r} finds several values: {choices}", name=name, choices=choices
                ),
                fix,
            )
        return values[0]

    def published(self, name: str) -> Value:
        value = self._published.value(name, self._choice(name))
        return value._replace(text=self._mask(value.text)) if self._mask and value.gist else value

    def link(self) -> str:
        """Where a reader can see the page. Empty if that is plain from its address, or is a secret."""
        published: list[str] = []
        if self._mask and self.document.page:
            links = stated_addresses(self.document.page)
            offers = (offer for each in published_offers(self._shop) for offer in each)
            named = {link for offer in offers for link in (offer.url, offer.product_url) if link}
            with suppress(ValueError):
                published += [urljoin(self._url, each) for each in links]
                published += {urljoin(self._url, each) for each in named} & {self._url}
        return working_link(self._url, published) if published else ""

    def price_choices(self) -> list[PriceChoice]:
        return price_choices(self._shop, self._price_mark) if self.document.page else []

    @cached_property
    def _shop(self) -> ShopPage:
        return ShopPage(self.document.page or parse_html(""))

    @cached_property
    def _published(self) -> Published:
        return Published(self._shop, self._final_url or self._url, self._price_mark)

    def _price_mark(self, text: str) -> str | None:
        """For a price that can be read both ways, the page's other prices may tell."""
        mark = self.document.decimal_mark(text)
        if mark or not any(len(each.choices) > 1 for each in amounts_in(text)):
            return mark
        return decimal_mark_of(each.text for each in self._shop.prices)

    def _choice(self, name: str) -> str:
        """The product that was chosen for one of price and stock holds for the other too."""
        selectors = (self.selectors.get(each, "") for each in (name, PRICE, STOCK))
        return next((each.removeprefix(CHOICE).strip() for each in selectors if each.startswith(CHOICE)), "")

    def _typed(self, name: str, match: Match) -> Value:
        """A number if the conditions need one, or if it is nothing else."""
        if isinstance(match, Decimal):
            return Value(write_number(match), match)
        match = self._mask(match) if self._mask else match
        if len(match) > MAX_VALUE_CHARS:
            cause = phrase(
                "The value {name!r} is over the limit of {limit} characters", name=name, limit=MAX_VALUE_CHARS
            )
            raise OutsideError(cause, phrase("Narrow its selector."))
        own = [each for each in self.conditions if each.name == name]
        if any(each.test in STOCK_TESTS for each in own):
            known_stock(match)
        numeric = [each.test for each in own if each.number is not None]
        needs_number = any(test not in EQUALITIES for test in numeric)
        has_number = (numeric or name == PRICE) and [bool(each.readings) for each in amounts_in(match)] == [
            True
        ]
        if needs_number or has_number or is_amount(match):
            mark = self._price_mark(match) if name == PRICE else self.document.decimal_mark(match)
            return Value(match, number_in(match, name, mark))
        return Value(match)
