"""Choose the offer that a page is about, or list the choices."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from urllib.parse import parse_qsl, urljoin, urlsplit

from veille.errors import OutsideError
from veille.util.amounts import amounts_in
from veille.util.language import joined, phrase, reworded
from veille.util.text import fold, labelled, shorten
from veille.values.offers import ShopOffer
from veille.values.shop_page import ShopPage, stated_addresses, words_in
from veille.values.value import listing, stock_of, word

CHOICE = "product:"  # starts a selector that names one of a page's products
MIN_SHARED = 0.6  # of the words of a product's name, that the page's title has too


def chosen_offers(offers: Sequence[ShopOffer], choice: str) -> list[ShopOffer]:
    chosen = [each for at, each in enumerate(offers, 1) if fold(choice) in map(fold, _labels(each, at))]
    return [each for each in chosen if not each.is_in_range] or chosen


def own_offers(offers: Sequence[ShopOffer], url: str, page: ShopPage) -> list[ShopOffer]:
    """Those of the variant that the address names, or else of the product that the page is about."""
    place, query = _address(url, "")
    asked = {value for _, value in query}
    addresses = {each: _address(url, each.url) for each in offers if each.url}
    named = {each for each, (path, own) in addresses.items() if path == place and own and own <= query}
    variant = [each for each in offers if each in named] or [
        each for each in offers if asked.intersection(each.codes)
    ]
    own = variant if any(map(_says_something, variant)) else _of_own_product(offers, url, page)
    return [each for each in own if not each.is_in_range] or own


def _of_own_product(offers: Sequence[ShopOffer], url: str, page: ShopPage) -> list[ShopOffer]:
    own_addresses = [_address(url, link) for link in ("", *stated_addresses(page.tree))]

    def is_here(link: str) -> bool:
        """In `product.php?id=7`, the query says which product it is."""
        path, query = _address(url, link)
        return any(
            path == own_path and not dict(query - own_query).keys() & dict(own_query)
            for own_path, own_query in own_addresses
        )

    heading = words_in(page.title.text(separator=" ")) if page.title else frozenset()
    title = heading | words_in(" ".join(page.stated_titles))
    offers = [
        each for each in offers if not each.is_in_card or (heading and words_in(each.product) == heading)
    ]
    links_away = (each for each in page.tree.css("a[href]") if not is_here(each.attributes["href"] or ""))
    linked = cache(lambda: {words_in(each.text(separator=" ")) for each in links_away})

    def may_be_own(offer: ShopOffer) -> bool:
        name = words_in(offer.product)
        if not (name and title):
            return not offer.product_url or len({each.product_url for each in offers[:2]}) == 1
        if offer.product_url or offer.url:
            return len(name & title) >= MIN_SHARED * len(name) and (name <= title or name not in linked())
        return name <= title or name not in linked()

    own = (
        [each for each in offers if any(map(is_here, filter(None, (each.url, each.product_url))))]
        or [each for each in offers if heading and words_in(each.product) == heading]
        or list(filter(may_be_own, offers))
        or [
            each
            for each in offers
            if _is_price_by_title(each, page) and words_in(each.product) not in linked()
        ]
    )
    # A product may be described twice, as by a widget for reviews, and only some offers may have an address.
    names, kept = {each.product for each in own}, set(own)
    has_offer = any(map(_says_something, own))
    return [
        each
        for each in offers
        if each in kept
        or (each.product in names and not each.product_url and not (has_offer and each.url))
        or (not (each.product or each.url or has_offer) and own)
    ]


def _is_price_by_title(offer: ShopOffer, page: ShopPage) -> bool:
    """The markup may call the page's product by another name, at another address."""
    shown = next((each.readings for each in page.prices if each.is_prominent), frozenset())
    return any(not shown.isdisjoint(each.choices) for each in amounts_in(str(offer.price)))


def _says_something(offer: ShopOffer) -> bool:
    return offer.price != "" or bool(offer.availability)


def choices_error(
    cause: str, name: str, offers: Sequence[ShopOffer], listed: Sequence[ShopOffer]
) -> OutsideError:
    """List some of a page's offers, each by a label that no other has."""
    labels = {each: _labels(each, at) for at, each in enumerate(offers, 1)}
    counts = Counter(label for own in labels.values() for label in set(map(fold, own)))
    unique = {
        each: next((label for label in labels[each] if counts[fold(label)] == 1), labels[each][-1])
        for each in listed
    }
    choices = listing([f"{CHOICE}{label} (" + _described(each) + ")" for each, label in unique.items()])
    example = f"{name}={CHOICE}{unique[listed[0]]}"
    return OutsideError(
        labelled(cause, choices),
        phrase("Choose one, like --value {example!r}.", example=example),
    )


def _labels(offer: ShopOffer, position: int) -> list[str]:
    return [*filter(None, (*offer.codes, offer.name, offer.seller, offer.currency)), f"#{position}"]


def _described(offer: ShopOffer) -> str:
    price = f"{offer.price} {offer.currency}".strip()
    parts = (offer.name, offer.seller, price, word(stock_of(offer.availability) or ""))
    return joined(", ", (reworded(lambda text: shorten(text, 50), part) for part in parts if part))


def _address(page: str, link: str) -> tuple[str, set[tuple[str, str]]]:
    """The path and the query. A shop has many names for its host, so that is left out."""
    try:
        parts = urlsplit(urljoin(page, link))
    except ValueError:
        return link, set()
    return parts.path.rstrip("/"), set(parse_qsl(parts.query))
