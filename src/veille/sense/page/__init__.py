"""Read an HTML page as a person sees it."""

from veille.jobs.spec import JobSpec
from veille.sense.items import Item, Reading, cut_long_items
from veille.sense.links import BaseUrl
from veille.sense.page.furniture import without_furniture
from veille.sense.page.markup import visible_markup
from veille.sense.page.selection import parse_html, select
from veille.sense.page.walk import PageWalker
from veille.text import clean


class ParsedPage:
    """An HTML page that is parsed but not yet read. Reading is slow, and an unchanged page skips it."""

    def __init__(self, html: str, url: str, spec: JobSpec, *, exact: bool) -> None:
        self._tree, self._roots, self._strings = select(parse_html(html), spec)
        self._url, self._exact, self._is_whole = url, exact, not spec.select

    def markup(self) -> str:
        """Empty under --select, which can make anything count, even a script."""
        return visible_markup(self._tree) if self._is_whole else ""

    def read(self) -> Reading:
        declared = self._tree.css_first("base[href]")
        page = PageWalker(self._tree, BaseUrl(self._url, (declared and declared.attributes["href"]) or ""))
        for root in self._roots:
            page.read(root)
        items, ignored = page.items(), page.ignored
        if not self._exact:
            items, dropped = without_furniture(items, page.regions, page.linked, page.landmarks)
            ignored += dropped
        items += [Item(text) for string in self._strings if (text := clean(" ".join(string.split())))]
        items = [item for item in items if item.text]
        return Reading("html", cut_long_items(items), ignored)
