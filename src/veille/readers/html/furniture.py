"""Tell a page's furniture (menus, footers, cookie banners) from its content.

An element's tag or class only makes it a candidate. The text inside it decides.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from veille.readers.items import Ignored, Item
from veille.readers.links import is_download
from veille.readers.vocabulary import has_number_or_status, has_price_or_trouble

LARGE_CHARS = 1_500  # a region of this size that is also most of the page is the content, whatever its name
MAX_MENU_CHARS = 40
MAX_BANNER_CHARS = 3_000

NAVIGATION, FOOTER, COOKIES, RELATED = "navigation", "footer", "cookie banner", "related links"
ADVERT, MARGIN, NOTICE = "advertisement", "margin", "notice"

ADVERT_LABELS = ("advertisement", "publicité", "werbung", "publicidad", "pubblicità", "広告")

# A header is where a site puts its notices, so nothing in it is taken to rotate unless it is named so.
_BY_TAG = {"nav": NAVIGATION, "footer": FOOTER, "aside": MARGIN, "header": NOTICE, "blockquote": MARGIN}
_BY_ROLE = {
    "navigation": NAVIGATION,
    "menubar": NAVIGATION,
    "contentinfo": FOOTER,
    "complementary": MARGIN,
    "status": NOTICE,
    "alert": NOTICE,
}
_BY_NAME = {
    COOKIES: r"cookie|consent|gdpr|onetrust|didomi|usercentrics|\bcc-window",
    RELATED: r"(?<![a-z])related|recommendations|cross[-_]?sell|recently[-_]?viewed"
    r"|(?:recommended|popular|similar)[-_]?(?:post|article|stor|product)"
    r"|most[-_]?(?:read|popular|viewed)|trending|outbrain|taboola|read[-_]?next",
    ADVERT: r"adsbygoogle|advertisement|(?<![a-z])ad[-_](?:slot|banner|unit)|div-gpt-ad",
    FOOTER: r"(?<!\S)(?:(?:site|page|global|main)[-_]?)?footer(?!\S)",
    NAVIGATION: r"(?<!\S)(?:(?:site|main|top|primary)[-_]?)?(?:nav|navbar|navigation|breadcrumbs?)(?!\S)",
    NOTICE: r"status|alert|notice|warning|stock|availab",
    MARGIN: r"sidebar|widget|promo|testimonial|quote|carousel|slider|rotat|tagline|slogan|(?<![a-z])tips?\b",
}
_NAMED = {rule: re.compile(pattern) for rule, pattern in _BY_NAME.items()}
_COOKIE_TALK = re.compile(r"cookie|consent|privacy|tracking|traceurs|datenschutz", re.IGNORECASE)
_COOKIE_ASK = re.compile(
    r"accept|agree|allow|reject|decline|got it|\bok\b"
    r"|akzept|zustimm|acept"
    r"|accett|aceit|akkoord|akcept",
    re.IGNORECASE,
)
_VERSION = re.compile(r"\bv\d+\.\d|^\d+\.\d+\.\d+$")
_BANNER = re.compile(r"banner|bar\b|popup|modal|dialog|overlay|consent|notice", re.IGNORECASE)
RELATED_TITLE = re.compile(
    r"(?:related(?: (?:articles?|posts?|stories|content|links|products|reading|news|topics))?"
    r"|you (?:may|might) also (?:like|enjoy)|recommended for you|most (?:read|viewed)|read next|trending now"
    r"|popular (?:posts|articles)|customers also (?:bought|viewed)|articles (?:liés|similaires|connexes)"
    r"|[àa] lire aussi|(?:ähnliche|verwandte) (?:artikel|beiträge)|meistgelesen"
    r"|recently viewed(?: \w+)?|kunden kauften auch|最近表示した記事|top posts(?: & pages)?"
    r"|このページを見た人はこんなページも見ています"
    r"|art[ií](?:culos|gos) relacionados|articoli correlati"
    r"|gerelateerde artikelen|関連記事|相关文章)\W*",
    re.IGNORECASE,
)


class FurnitureRegion(NamedTuple):
    """The items of one element that may be furniture."""

    rule: str
    start: int
    end: int
    shape: str = ""


@lru_cache(maxsize=4_096)
def furniture_kind(tag: str, role: str, names: str) -> str | None:
    """What an element may be, by its tag, its role, and its id and classes."""
    names = names.lower()
    named = next((rule for rule, pattern in _NAMED.items() if pattern.search(names)), None)
    declared = _BY_ROLE.get(role) or _BY_TAG.get(tag)
    return named if named in (COOKIES, RELATED, ADVERT) else declared or named


def without_furniture(
    items: list[Item], regions: Sequence[FurnitureRegion], linked: Sequence[bool], landmarks: Sequence[int]
) -> tuple[list[Item], list[Ignored]]:
    """`linked` tells the items that are all link; `landmarks` are where a title or the main part starts."""
    sizes = [0, *accumulate(len(item.text) for item in items)]
    links = [0, *accumulate(bool(item.link) for item in items)]
    footers = Counter(region.shape for region in regions if region.rule == FOOTER)
    rules: dict[int, str] = {}
    reached: dict[str, int] = {}
    for rule, start, end, shape in sorted(regions, key=lambda region: (region.start, -region.end)):
        size = sizes[end] - sizes[start]
        holds_landmark = bisect_left(landmarks, start) < bisect_left(landmarks, end)
        is_large = size > LARGE_CHARS and size * 2 > sizes[-1]
        if end <= reached.get(rule, 0) or holds_landmark:
            continue
        if rule == NAVIGATION:
            fits = not (is_large and shape.partition(" ")[0] != "nav")
        elif rule == FOOTER:
            is_last = sizes[-1] - sizes[end] <= max(sizes[start], LARGE_CHARS)
            fits = footers[shape] == 1 and is_last and not (is_large and links[end] - links[start] < 10)
        elif rule == RELATED:
            count = links[end] - links[start]
            is_minor = size <= LARGE_CHARS or size * 4 < sizes[-1]
            # Sentences with a link inside are advice, and no teasers.
            is_prose = is_minor and any(
                items[at].link and not linked[at] and items[at].text.endswith(".") for at in range(start, end)
            )
            fits = is_minor and count > 0 and count * 4 >= end - start and not is_prose
        elif rule == COOKIES:
            fits = size <= MAX_BANNER_CHARS and _asks_consent(items[start:end], shape)
        else:
            fits = rule == ADVERT and size <= LARGE_CHARS
        if fits:
            reached[rule] = end
            rules |= {at: rule for at in range(start, end) if not _stays(rule, items[at], linked[at])}
    if len(rules) == len(items):
        return items, []
    kept = [item for at, item in enumerate(items) if at not in rules]
    return kept, [Ignored(items[at].text, rule) for at, rule in sorted(rules.items())]


def _asks_consent(items: Sequence[Item], names: str) -> bool:
    """A cookie policy talks of cookies too, but it has no button to press and is not called a banner."""
    has_button = any(len(item.text) <= MAX_MENU_CHARS and _COOKIE_ASK.search(item.text) for item in items)
    is_banner = "banner" in names.lower() or (
        _BANNER.search(names) and len({item.section for item in items}) == 1
    )
    text = " ".join(item.text for item in items)
    is_document = " | " in text or len({item.section for item in items}) > 2 or has_price_or_trouble(text)
    return bool(_COOKIE_TALK.search(text) and (has_button or is_banner)) and not is_document


def _stays(rule: str, item: Item, linked: bool) -> bool:
    if rule in (COOKIES, ADVERT):
        return False
    if is_download(item.link) or (rule == NAVIGATION and _VERSION.search(item.text)):
        return True
    if rule == NAVIGATION and not linked:
        return (
            len(item.text) > MAX_MENU_CHARS
            or has_number_or_status(item.text)
            or has_price_or_trouble(item.text)
        )
    return rule in (NAVIGATION, FOOTER) and has_price_or_trouble(item.text)
