from tests.support.tables import table
from veille.jobs.source import Source
from veille.readers.feed_links import MAX_FEEDS, declared_feeds, feeds_by_form
from veille.sources.fetched import Fetched

YOUTUBE = "https://www.youtube.com/feeds/videos.xml"


@table(
    ("page", "feed"),
    {
        "a person on GitHub": ("github.com/ada", "https://github.com/ada.atom"),
        "a repository": ("github.com/o/r", "https://github.com/o/r/releases.atom"),
        "its clone address": ("github.com/o/r.js.git", "https://github.com/o/r.js/releases.atom"),
        "as a browser shows it": (
            "WWW.GitHub.com/o/r/?tab=readme#use",
            "https://github.com/o/r/releases.atom",
        ),
        "its tags": ("github.com/o/r/tags", "https://github.com/o/r/tags.atom"),
        "its commits": ("github.com/o/r/commits", "https://github.com/o/r/commits.atom"),
        "a person on GitLab": ("gitlab.com/ada", "https://gitlab.com/ada.atom"),
        "a project": ("gitlab.com/u/r/-/releases", "https://gitlab.com/u/r/-/releases.atom"),
        "a channel": ("m.youtube.com/channel/UC1-a/videos", f"{YOUTUBE}?channel_id=UC1-a"),
        "a playlist": ("www.youtube.com/playlist?si=x&list=PL1&index=2", f"{YOUTUBE}?playlist_id=PL1"),
        "a subreddit": ("old.reddit.com/r/tea/", "https://www.reddit.com/r/tea/.rss"),
        "a person on Reddit": ("reddit.com/u/ada", "https://www.reddit.com/user/ada/.rss"),
        "Bluesky": ("bsky.app/profile/ada.example", "https://bsky.app/profile/ada.example/rss"),
        "Substack": ("tea-time.substack.com/", "https://tea-time.substack.com/feed"),
        "Medium": ("medium.com/@ada", "https://medium.com/feed/@ada"),
        "a package": ("pypi.org/project/rich/", "https://pypi.org/rss/project/rich/releases.xml"),
        "a category of papers": ("arxiv.org/list/cs.AI/recent", "https://rss.arxiv.org/rss/cs.AI"),
        "one issue has none": ("github.com/o/r/issues/7", None),
        "nor has a feed": ("github.com/ada.atom", None),
        "a handle is left to its page": ("www.youtube.com/@ada", None),
        "a look-alike host": ("github.com.evil.example/o/r", None),
        "a login is no host": ("github.com@evil.example/o/r", None),
    },
)
def test_the_feed_of_a_known_form(page, feed):
    assert [each.url for each in feeds_by_form(f"https://{page}")[:1]] == ([feed] if feed else [])


def link(href, title="", kind="application/rss+xml", rel="alternate"):
    return f'<link rel="{rel}" type="{kind}" href="{href}" title="{title}">'


@table(
    ("markup", "paths"),
    {
        "in the page's order": (link("/a") + link("b", kind="application/atom+xml"), ["/a", "/blog/b"]),
        "comments last": (
            link("/comments/feed") + link("/p", "Flux des commentaires") + link("/f"),
            ["/f", "/comments/feed", "/p"],
        ),
        "commentary is not comments": (link("/commentary") + link("/f"), ["/commentary", "/f"]),
        "outside the head": ("</head><body><p>Hi</p>" + link("/a"), ["/a"]),
        "under a base": ('<base href="/x/">' + link("a"), ["/x/a"]),
        "in capitals": (link("/a", kind="Application/RSS+XML; charset=utf-8", rel="ALTERNATE home"), ["/a"]),
        "in the scheme of feed readers": (
            link("feed://a.example/a") + link("feed:https://a.example/b"),
            ["/a", "/b"],
        ),
        "once": (link("/a") + link("/a"), ["/a"]),
        "an API or a translation is no feed": (
            link("/j", kind="application/json") + link("/fr", kind="text/html"),
            [],
        ),
        "only on the web": (
            link("file:///etc/hostname") + link("javascript:x") + link("http://[") + link(""),
            [],
        ),
        "up to a limit": ("".join(link(f"/{n}") for n in range(99)), [f"/{n}" for n in range(MAX_FEEDS)]),
    },
)
def test_the_feeds_that_a_page_declares(markup, paths):
    page = Fetched(f"<html><head>{markup}</html>".encode(), "text/html", "https://a.example/blog/")
    assert [each.url for each in declared_feeds(page, Source())] == [
        f"https://a.example{each}" for each in paths
    ]
