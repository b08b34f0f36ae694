"""Which articles are new on a page, and whether each was told as one finding with its headline and link.

It shares no code with the product and looks for no lists, so it is a yardstick for the finder of cards. An
article is a link that no earlier snapshot had, outside the page's menus, that is or holds a heading, or whose
words are many and stand by themselves. A history may list its new articles instead.
"""

from collections.abc import Iterator, Sequence
from urllib.parse import parse_qsl, urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from benchmarks.histories import Article
from veille.records.findings import Finding

MIN_HEADLINE_BYTES = 30  # in UTF-8, so that ten Chinese characters are enough
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

Address = tuple[str, frozenset[tuple[str, str]]]  # a path and its parameters


class Articles:
    """Is shown each snapshot of one history in turn."""

    def __init__(self) -> None:
        self._known: set[Address] = set()

    def new_in(self, body: bytes) -> dict[Address, set[str]]:
        """The headlines of each new article: it may stand in several lists."""
        page = LexborHTMLParser(body, encoding=True)
        page.strip_tags(["script", "style", "template", "svg"])
        links = [(_address(link.attributes["href"] or ""), link) for link in page.css("a[href]")]
        menus = {link.mem_id for link in page.css("nav a, body > footer a, [role=navigation] a, [hidden] a")}
        found: dict[Address, set[str]] = {}
        for address, link in links:
            if address not in self._known and link.mem_id not in menus and (headline := _headline(link)):
                found.setdefault(address, set()).add(headline)
        self._known.update(address for address, _ in links)
        return found


def as_listed(articles: Sequence[Article]) -> dict[Address, set[str]]:
    return {_address(each.link): {_squeezed(each.title)} for each in articles}


def is_told_once(address: Address, headlines: set[str], findings: Sequence[Finding]) -> bool:
    """The title and the headline may differ by a kicker or a date, but not by half of their letters."""
    own = [each for each in findings if _is_same(_address(each.link), address)]
    title = _squeezed(own[0].title) if len(own) == 1 else ""
    pairs = (sorted((title, each), key=len) for each in headlines)
    return any(short in long and len(short) * 2 >= len(long) for short, long in pairs)


def _address(href: str) -> Address:
    try:
        parts = urlsplit(urljoin("http://host/", href.strip().replace(" ", "%20")))
    except ValueError:
        return href, frozenset()
    return parts.path, frozenset(parse_qsl(parts.query))


def _is_same(told: Address, address: Address) -> bool:
    """A report leaves out tracking parameters."""
    return told[0] == address[0] and told[1] <= address[1]


def _headline(link: LexborNode) -> str:
    headings = sorted(link.css(", ".join(HEADINGS)), key=lambda node: node.tag or "")
    titles = link.css("[class*=title]:not([class*=subtitle])")
    if inside := [_squeezed(node.text()) for node in (*headings[:1], *titles)]:
        return max(inside, key=len)
    text = _squeezed(link.text())
    if any(node.tag in HEADINGS for node in _above(link)):
        return text
    stands_alone = link.parent and len(text) * 2 > len(_squeezed(link.parent.text()))
    return text if stands_alone and len(text.encode()) >= MIN_HEADLINE_BYTES else ""


def _above(node: LexborNode) -> Iterator[LexborNode]:
    while node.parent:
        node = node.parent
        yield node


def _squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, text))
