"""Feeds are read by RSS 2.0 and RFC 4287, and as leniently as feed readers do."""

import pytest

from tests.support.documents import read, texts
from tests.support.tables import table
from veille.errors import OutsideError

LINK = "https://example.org/a"
DOCTYPE = '<!DOCTYPE rss PUBLIC "-//Netscape Communications//DTD RSS 0.91//EN" "rss-0.91.dtd">'


def rss(*entries):
    return f"<rss><channel>{''.join(f'<item>{entry}</item>' for entry in entries)}</channel></rss>"


def atom(entry, attributes=""):
    return f'<feed xmlns="http://www.w3.org/2005/Atom" {attributes}><entry>{entry}</entry></feed>'


@table(
    ("feed", "link"),
    {
        "a guid is a permalink": (rss(f"<title>A</title><guid>{LINK}</guid>"), LINK),
        "unless it says not": (rss(f'<title>A</title><guid isPermaLink="false">{LINK}</guid>'), ""),
        "or is no address": (rss("<title>A</title><guid>1234</guid>"), ""),
        "a link comes first": (rss(f"<guid>{LINK}/id</guid><link>{LINK}</link>"), LINK),
        "bases nest": (
            atom('<link xml:base="2026/" href="a"/>', 'xml:base="https://blog.example/posts/"'),
            "https://blog.example/posts/2026/a",
        ),
        "a base may be relative": (atom('<link href="b"/>', 'xml:base="/a/"'), f"{LINK}/b"),
        "a page before a file": (atom('<link type="audio/ogg" href="/b"/><link href="/a"/>'), LINK),
        "content that lies elsewhere": (atom('<title>A</title><content src="/a"/>'), LINK),
        "an address in a query": (atom('<link href="/a?u=http://b"/>'), f"{LINK}?u=http://b"),
        "a space": (rss(f"<link>{LINK} b</link>"), f"{LINK}%20b"),
        "a JSON Feed's id": ({"version": "https://jsonfeed.org/version/1", "items": [{"id": LINK}]}, LINK),
    },
)
def test_an_entry_has_its_link(feed, link):
    assert read(feed).items[0].link == link


@table(
    ("feed", "text"),
    {
        "plain text": (atom('<title type="text">Why &lt;script&gt; blocks</title>'), "Why <script> blocks"),
        "plain text with an end tag": (atom('<title type="text">&lt;/p&gt; ends</title>'), "</p> ends"),
        "a title of no type": (rss("<title>Why &lt;script&gt; blocks</title>"), "Why <script> blocks"),
        "HTML in a title of no type": (rss("<title>&lt;b&gt;Tea&lt;/b&gt;</title>"), "Tea"),
        "XHTML": (atom('<title type="xhtml"><div>Un<b>til</b> &lt;p&gt;</div></title>'), "Until <p>"),
        "base64": (atom('<title mode="base64">VGVhIHRpbWU=</title>'), "Tea time"),
        "an entity under a DOCTYPE": (DOCTYPE + rss("<title>R&eacute;union</title>"), "Réunion"),
        "UTF-8 declared as Latin-1, as a browser shows it": (
            '<?xml version="1.0" encoding="ISO-8859-1"?>' + rss("<title>Fermé</title>"),
            "FermÃ©",
        ),
        "its own title first": (atom("<source><title>B</title></source><title>A</title>"), "A — (title: B)"),
        "a bare sign": (rss("<title>1 < 2</title>"), "1 < 2"),
    },
)
def test_an_entry_has_its_title(feed, text):
    assert texts(feed) == [text]


CLEAN = rss("<description>One&lt;br&gt;two</description>", "<title>B</title>")


@table(
    "feed",
    {
        "a bare <br>": CLEAN.replace("&lt;br&gt;", "<br>"),
        "an attribute without quotes": CLEAN.replace("&lt;br&gt;", "<img src=a.png>"),
        "a stray end tag": CLEAN.replace("&lt;br&gt;", "</p>"),
        "a page after the end": CLEAN + "<p>Served from the cache, <item> by item</p>" * 100,
        "a second copy": CLEAN + CLEAN,
        "a warning before the start": f"<b>Warning</b>: no zone<br />\n<?xml version='1.0'?>{CLEAN}",
        "no last bracket": CLEAN[:-1],
    },
)
def test_a_sloppy_feed_reads_like_a_clean_one(feed):
    assert texts(feed, "text/html") == ["One two", "B"]


def test_a_sloppy_feed_that_is_cut_anywhere_still_fails():
    feed = rss("<description>One<br>two</description>", "<title><![CDATA[</rss>]]></title>")
    for end in range(len("<rss>"), len(feed) - 1):
        with pytest.raises(OutsideError, match="cut short"):
            read(feed[:end])
