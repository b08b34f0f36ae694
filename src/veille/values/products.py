"""Choose the offer that a page is about, or list the choices."""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import parse_qsl, urljoin, urlsplit

from veille.errors import OutsideError
from veille.util.text import fold, shorten
from veille.values.offers import ShopOffer
from veille.values.value import listing, stock_of

CHOICE = "product:"  # starts a selector that names one of a page's products


def offers_meant(offers: Sequence[ShopOffer], choice: str, url: str) -> list[ShopOffer]:
    """Those that the user chose, or else those that the page's address points to."""
    if choice:
        chosen = [each for at, each in enumerate(offers, 1) if fold(choice) in map(fold, _labels(each, at))]
        return [each for each in chosen if not each.is_in_range] or chosen
    place, query = _address(url, "")
    addresses = {each: _address(url, each.url) for each in offers if each.url}
    here = [each for each in offers if each in addresses and addresses[each][0] == place]
    asked = {value for _, value in query}
    variant = [each for each in here if addresses[each][1] and addresses[each][1] <= query]
    variant = variant or [each for each in offers if asked.intersection(each.codes)]
    meant = variant or here or [each for each in offers if not each.url] or list(offers)
    return [each for each in meant if not each.is_in_range] or meant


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
    choices = listing([f"{CHOICE}{label} ({_described(each)})" for each, label in unique.items()])
    example = f"{name}={CHOICE}{unique[listed[0]]}"
    return OutsideError(f"{cause}: {choices}", f"Choose one, like --value {example!r}.")


def _labels(offer: ShopOffer, position: int) -> list[str]:
    return [*filter(None, (*offer.codes, offer.name, offer.seller, offer.currency)), f"#{position}"]


def _described(offer: ShopOffer) -> str:
    price = f"{offer.price} {offer.currency}".strip()
    parts = (offer.name, offer.seller, price, stock_of(offer.availability) or "")
    return ", ".join(shorten(part, 50) for part in parts if part)


def _address(page: str, link: str) -> tuple[str, set[tuple[str, str]]]:
    """The path and the query. A shop has many names for its host, so that is left out."""
    try:
        parts = urlsplit(urljoin(page, link))
    except ValueError:
        return link, set()
    return parts.path.rstrip("/"), set(parse_qsl(parts.query))
