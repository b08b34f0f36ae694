"""Read the price and the stock that a shop publishes, and hold them against what its page shows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice

from veille.errors import OutsideError
from veille.jobs.conditions import PRICE, STOCK
from veille.readers.html.selectors import ancestors
from veille.util.amounts import MAX_DIGITS, SIGNS, amounts_in, write_number
from veille.util.language import phrase
from veille.util.text import clean, shorten
from veille.values.elements import text_of
from veille.values.offers import ShopOffer, published_offers
from veille.values.products import choices_error, chosen_offers, own_offers
from veille.values.shop_page import MAX_PRICE_CHARS, ShopPage, ShownPrice, has_words
from veille.values.shown_stock import shown_stock
from veille.values.value import (
    IN_STOCK,
    MAX_LISTED,
    NO_PRICE,
    OUT_OF_STOCK,
    Value,
    distinct,
    known_stock,
    listing,
    number_in,
    stock_of,
    word,
)

_SEVERAL = phrase("The page has several products or offers")


class UnpublishedError(OutsideError):
    """The page says nothing to machines about this value."""


class Published:
    def __init__(self, page: ShopPage, url: str, decimal_mark: Callable[[str], str | None]) -> None:
        self._page, self._url, self._decimal_mark = page, url, decimal_mark
        self._formats = published_offers(page)

    def value(self, name: str, choice: str) -> Value:
        """`choice` names one of the page's products or variants. Without it, the page's own is meant."""
        meant = self._meant(choice)
        given = [
            (offers, having)
            for offers, own in meant
            if (having := [each for each in own if _has(each, name)])
        ]
        if not given:
            return self._missing(name, choice, [each for _, own in meant for each in own])
        (offers, first), others = given[0], [having for _, having in given[1:]]
        # Of one variant among several, the other formats and the page may well show another.
        rest = (each for each in set(offers) - set(first) if _has(each, name) and not each.is_in_range)
        is_variant = any(choice or each.product == first[0].product for each in rest)
        values = distinct([self._of_offer(name, each) for each in first])
        if len(values) > 1 and len({each.product for each in first}) > 1:
            raise choices_error(_SEVERAL, name, offers, first)
        if name == STOCK:
            return _stock_of(first) if is_variant else self._checked_stock(_stock_of(first), others)
        if len(values) > 1:
            values = [] if is_variant else self._shown_among(values)
            # The page may show the price of a size that is gone, while the stock is that of another.
            on_sale = [each for each in first if not _is_unavailable(each)] or first
            if len(values) != 1 or not any(self._of_offer(name, each).is_same(values[0]) for each in on_sale):
                raise choices_error(_SEVERAL, name, offers, first)
            return values[0]
        return values[0] if is_variant or first[0].is_lowest else self._checked_price(values[0], others)

    def _meant(self, choice: str) -> list[tuple[list[ShopOffer], list[ShopOffer]]]:
        """Each format's offers, and those of them that count."""
        if not choice:
            return [(each, own_offers(each, self._url, self._page)) for each in self._formats]
        # In another format, the same words may mean another product.
        return [(each, chosen) for each in self._formats if (chosen := chosen_offers(each, choice))][:1]

    def _missing(self, name: str, choice: str, own: Sequence[ShopOffer]) -> Value:
        stocks = [_is_unavailable(each) for each in own if each.availability]
        is_zero = any(each.price != "" for each in own)
        if name == PRICE and stocks and all(stocks):
            return NO_PRICE
        if name == PRICE and is_zero and (choice or not any(each.is_prominent for each in self._page.prices)):
            return NO_PRICE
        listed = next((offers for offers in self._formats if any(_has(each, name) for each in offers)), [])
        if listed:
            cause = (
                phrase("The page gives no {name} for {choice!r}. It has", name=word(name), choice=choice)
                if choice
                else phrase("The page gives no {name} for its own product. It has", name=word(name))
            )
            raise choices_error(cause, name, listed, [each for each in listed if _has(each, name)])
        raise UnpublishedError(
            phrase("The value {name!r} cannot be read: the page does not publish it", name=name),
            say_where(name) + " " + phrase("If JavaScript adds it, use --render."),
        )

    def _checked_price(self, price: Value, others: Sequence[Sequence[ShopOffer]]) -> Value:
        claims = [price]
        for offers in others:
            with suppress(OutsideError):  # what cannot be read contradicts nothing
                values = [self._of_offer(PRICE, each) for each in offers]
                rivals = [each for each in values if len({each.currency, price.currency} - {""}) <= 1]
                if {each.number for each in rivals}.isdisjoint(each.number for each in claims):
                    claims += rivals
        if len(claims) > 1:
            if len(shown := distinct(self._shown_among(claims))) != 1:
                raise _doubt(
                    PRICE,
                    phrase(
                        "the page's data gives {text}",
                        text=listing([each.text for each in distinct(claims)]),
                    ),
                )
            price = shown[0]
        near = [each for each in self._page.prices if price.number in each.readings and each.is_near]
        if near and all(each.is_struck for each in near):
            return self._beside(near[0], price)
        rival = next((each for each in self._page.prices if each.is_prominent), None)
        if rival and near and all(each.may_be_former for each in near) and not rival.may_be_former:
            is_beside = any(abs(each.distance - rival.distance) <= MAX_PRICE_CHARS for each in near)
            if is_beside and max(rival.readings) < max(near[0].readings):
                raise _doubt(
                    PRICE,
                    phrase(
                        "the page's data gives {text}, but it shows {shown} too",
                        text=price.text,
                        shown=rival.text,
                    ),
                )
        is_converted = rival and price.currency and not _is_in(rival.currency, price.currency)
        if rival and not (near or is_converted or self._page.mentions(price.number or Decimal())):
            raise _doubt(
                PRICE,
                phrase(
                    "the page's data gives {text}, but it shows {shown}",
                    text=price.text,
                    shown=rival.text,
                ),
            )
        return price

    def _shown_among(self, prices: Sequence[Value]) -> list[Value]:
        shown = {number for each in self._page.asked for number in each.readings}
        return [each for each in prices if each.number in shown]

    def _beside(self, struck: ShownPrice, old: Value) -> Value:
        """The price that has replaced one that is struck out, if nothing else can be meant."""
        shown = self._page.asked
        for above in islice(ancestors(struck.element), 3):
            inside = {each.mem_id for each in above.traverse()}
            if beside := [each for each in shown if each.element.mem_id in inside]:
                number = number_in(beside[0].text, PRICE, self._decimal_mark(beside[0].text))
                # Among words, a small amount may be what is saved, or an instalment.
                least = max(struck.readings) / 2 if has_words(text_of(above)) else 0
                is_alone = {each.readings for each in beside} == {shown[0].readings}
                if is_alone and least < number < (old.number or 0):
                    return _price(number, old.currency)
                break
        raise _doubt(PRICE, phrase("the page's data gives {text}, which the page strikes out", text=old.text))

    def _checked_stock(self, stock: Value, others: Sequence[Sequence[ShopOffer]]) -> Value:
        shown, is_in = shown_stock(self._page), stock.words == IN_STOCK
        if is_in and shown.denies:
            return Value(OUT_OF_STOCK)
        if is_in and shown.speaks_against:
            raise _doubt(
                STOCK, phrase("the page's data says in stock, but the page does not let it be bought")
            )
        if stock.words == OUT_OF_STOCK and shown.speaks_for:
            raise _doubt(STOCK, phrase("the page's data says out of stock, but the page offers it"))
        is_borne_out = shown.can_buy if is_in else shown.speaks_against
        for offers in others:
            said = {stock_of(each.availability) for each in offers} - {None}
            if (
                said
                and (IN_STOCK in said) != is_in
                and not is_borne_out
                and stock.words in (IN_STOCK, OUT_OF_STOCK)
            ):
                raise _doubt(
                    STOCK, phrase("the page's data says both that it is in stock and that it is not")
                )
        return stock

    def _of_offer(self, name: str, offer: ShopOffer) -> Value:
        if name == STOCK:
            return Value(known_stock(clean(offer.availability)))
        currency = shorten(clean(offer.currency), 10).upper()
        number = offer.price
        if isinstance(number, str):
            text = clean(f"{currency} {number}".strip())
            number = number_in(text, name, self._decimal_mark(text))
        if abs(number.adjusted()) > MAX_DIGITS:
            raise OutsideError(
                phrase("The value {name!r} is over the limit of {limit} digits", name=name, limit=MAX_DIGITS)
            )
        return _price(number, currency)


def _price(number: Decimal, currency: str) -> Value:
    has_cents = number != number.to_integral_value() and number.as_tuple().exponent in (-1, -2)
    return Value(
        f"{f'{number:.2f}' if has_cents else write_number(number)} {currency}".strip(), number, currency
    )


def _stock_of(variants: Sequence[ShopOffer]) -> Value:
    """The best that any variant offers. If only some are in stock, its text names them."""
    stocks = [known_stock(clean(each.availability)) for each in variants]
    if IN_STOCK not in stocks or set(stocks) == {IN_STOCK}:
        return Value(next((each for each in stocks if each != OUT_OF_STOCK), OUT_OF_STOCK))
    which = phrase("{count} of {total} variants", count=stocks.count(IN_STOCK), total=len(stocks))
    names = ([each.size, each.name, "".join(each.codes[:1]), each.seller] for each in variants)
    for labels in zip(*names, strict=True):
        here = dict.fromkeys(label for label, stock in zip(labels, stocks, strict=True) if stock == IN_STOCK)
        if all(here) and set(labels) - set(here) and len(here) <= MAX_LISTED:
            which = ", ".join(shorten(clean(label), 40) for label in here)
            break
    return Value(IN_STOCK + " (" + which + ")", gist=IN_STOCK)


def _has(offer: ShopOffer, name: str) -> bool:
    if name == STOCK:
        return bool(offer.availability)
    # Shops put 0 for the price of what they do not sell, or sell on request.
    if isinstance(offer.price, Decimal):
        return offer.price != 0
    return offer.price != "" and [each.choices for each in amounts_in(offer.price)] != [[0]]


def _is_unavailable(offer: ShopOffer) -> bool:
    return stock_of(offer.availability) not in (IN_STOCK, None)


def _is_in(sign: str, currency: str) -> bool:
    """False where the page may show the same price in the visitor's currency."""
    return (
        not sign
        or sign == currency
        or sign == SIGNS.get(currency)
        or not (sign.isupper() or sign in SIGNS.values())
    )


def say_where(name: str) -> str:
    return phrase("Say where it stands, like --value '{name}=.{name}'.", name=name)


def _doubt(name: str, why: str) -> OutsideError:
    return OutsideError(phrase("The value {name!r} is in doubt: {why}", name=name, why=why), say_where(name))
