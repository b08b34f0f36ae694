"""Find the feed behind an address: by the address's form, or by what its page declares."""

import re
from urllib.parse import urlsplit

from veille.jobs.source import Source
from veille.masking.redact import redact_url
from veille.net.urls import parse_url
from veille.readers.formats import document_text, markup_of
from veille.records.sources import FeedLink
from veille.sources.fetched import Fetched
from veille.sources.markup import parse_html
from veille.util.text import clean, shorten

MAX_FEEDS = 20
TITLE_CHARS = 100

# A pattern for a page's host, path and query; its feed; and what that holds. A page's feeds stand best first.
# Only the rest of a query may follow a pattern. NAME is one step of a path.
FORMS = (
    (r"github\.com/(NAME)", r"https://github.com/\1.atom", "Activity"),
    (r"github\.com/(NAME/NAME?)(?:\.git|/releases)?", r"https://github.com/\1/releases.atom", "Releases"),
    (r"github\.com/(NAME/NAME?)(?:\.git|/tags)?", r"https://github.com/\1/tags.atom", "Tags"),
    (r"github\.com/(NAME/NAME?)(?:\.git|/commits)?", r"https://github.com/\1/commits.atom", "Commits"),
    (r"gitlab\.com/(NAME)", r"https://gitlab.com/\1.atom", "Activity"),
    (r"gitlab\.com/(NAME/NAME?)(?:\.git|/-/releases)?", r"https://gitlab.com/\1/-/releases.atom", "Releases"),
    (
        r"youtube\.com/channel/(NAME)(?:/videos)?",
        r"https://www.youtube.com/feeds/videos.xml?channel_id=\1",
        "Videos",
    ),
    (
        r"youtube\.com/playlist\?(?:.*&)?list=([\w-]+)",
        r"https://www.youtube.com/feeds/videos.xml?playlist_id=\1",
        "Videos",
    ),
    (r"(?:old\.)?reddit\.com/r/(NAME)", r"https://www.reddit.com/r/\1/.rss", "Posts"),
    (r"(?:old\.)?reddit\.com/u(?:ser)?/(NAME)", r"https://www.reddit.com/user/\1/.rss", "Posts"),
    (r"bsky\.app/profile/(NAME)", r"https://bsky.app/profile/\1/rss", "Posts"),
    (r"([\w-]+)\.substack\.com(?:/archive)?", r"https://\1.substack.com/feed", "Posts"),
    (r"medium\.com/(@NAME)", r"https://medium.com/feed/\1", "Stories"),
    (r"pypi\.org/project/(NAME)", r"https://pypi.org/rss/project/\1/releases.xml", "Releases"),
    (r"arxiv\.org/(?:list|archive)/(NAME)(?:/recent|/new)?", r"https://rss.arxiv.org/rss/\1", "Papers"),
)

_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json", "application/rdf+xml")
_FEED_SCHEME = re.compile(r"^feed:(?=https?:)|^feed:(//)", re.I)
# This only orders a page's feeds. It takes a feed's own entries to show that it is one of comments.
_OF_COMMENTS = re.compile(r"\b(?:comments|commentaires|comentarios|commenti|kommentar)|comments\b", re.I)


def feeds_by_form(address: str) -> list[FeedLink]:
    """Those that a well-known site has for such an address. Nothing is requested."""
    parts = urlsplit(address)
    if parts.path.endswith((".atom", ".rss", ".xml")):
        return []
    place = re.sub(r"^(?:www|m)\.", "", parts.netloc.lower()) + f"{parts.path.rstrip('/')}?{parts.query}"
    return [
        FeedLink(found.expand(feed), title)
        for page, feed, title in FORMS
        if (found := re.fullmatch(page.replace("NAME", r"[^/?]+") + "(?:[?&].*)?", place))
    ]


def feed_hint(feed: FeedLink) -> str:
    return f"This address has a feed, {redact_url(feed.url)}. `veille follow` would take that."


def declared_feeds(page: Fetched, source: Source) -> list[FeedLink]:
    """Those that a page names, in its order, but those of comments last. Some stand outside its head."""
    text = document_text(page, source) or ""
    if markup_of(text, page.content_type, page.url) != "html":
        return []
    tree, found = parse_html(text), dict[str, FeedLink]()
    base = tag.attributes["href"] if (tag := tree.css_first("base[href]")) else None
    for link in tree.css("link[rel][type][href]"):
        rel, kind, href, title = (
            link.attributes.get(name) or "" for name in ("rel", "type", "href", "title")
        )
        if (
            href.strip()
            and "alternate" in rel.lower().split()
            and kind.lower().lstrip().startswith(_FEED_TYPES)
        ):
            try:
                url = str(
                    parse_url(_FEED_SCHEME.sub(r"\1", href.strip()), str(parse_url(base or "", page.url)))
                )
            except ValueError:
                continue
            found.setdefault(url, FeedLink(url, shorten(clean(title), TITLE_CHARS)))
    feeds = sorted(found.values(), key=lambda feed: bool(_OF_COMMENTS.search(f"{feed.url} {feed.title}")))
    return feeds[:MAX_FEEDS]
