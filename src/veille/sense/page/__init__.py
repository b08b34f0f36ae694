"""Read an HTML page as a person sees it."""

from veille.jobs.spec import JobSpec
from veille.sense.items import Item, Reading, bounded
from veille.sense.links import Base
from veille.sense.page.furniture import without_furniture
from veille.sense.page.selection import parse, select
from veille.sense.page.walk import Page
from veille.text import clean


def read_page(html: str, url: str, spec: JobSpec, *, exact: bool) -> Reading:
    tree, roots, strings = select(parse(html), spec)
    declared = tree.css_first("base[href]")
    page = Page(tree, Base(url, (declared and declared.attributes["href"]) or ""))
    for root in roots:
        page.read(root)
    items, ignored = page.items(), page.ignored
    if not exact:
        items, dropped = without_furniture(items, page.regions, page.linked, page.landmarks)
        ignored += dropped
    items += [Item(text) for string in strings if (text := clean(" ".join(string.split())))]
    items = [item for item in items if item.text]
    return Reading("html", bounded(items), ignored)
