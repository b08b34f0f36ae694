"""Whatever is done to a document, reading it gives items that are fit to store, or a clear refusal."""

import random

import pytest

from tests.support.tables import table
from veille.changes.compare import ParsedSource
from veille.errors import OutsideError, VeilleError
from veille.jobs.source import Source
from veille.readers.items import MAX_ITEM_CHARS
from veille.sources.fetched import Fetched
from veille.sources.markup import parse_html
from veille.util.text import clean

URL = "https://example.org/source"
TRIES = 150
DOCUMENTS = {
    "RSS": """<?xml version="1.0" encoding="utf-8"?><!DOCTYPE rss><rss><channel><title>News</title>
        <item><title>Café &amp; tea</title><guid>https://example.org/1</guid><enclosure url="/a.mp3"/>
        <description><![CDATA[<p>Now $4]]></description></item>
        <item><link>/2</link></item></channel></rss>""",
    "Atom": """<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/a/"><entry><link href="b?c=1"/>
        <title mode="base64">VGVh</title>
        <content type="xhtml"><div>Now <b>$4</b></div></content></entry></feed>""",
    "HTML": """<!doctype html><base href="/a/"><title>Shop</title>
        <nav><a href="/">Home</a></nav><h1 id=t>Tea</h1>
        <a href="b.pdf?x=k3Jx9QpZ"><img src="c.png" alt="Flyer"></a><table><tr><th>Green<td>$4<td></table>
        <dl><dt>Updated<dd>3 May 2026</dl><ul><li><b>3 hours ago</b></ul>
        <pre>a\nb</pre><footer>© 2026</footer>""",
    "JSON": """{"at": "2026-05-03T10:00:00Z",
        "items": [{"id": 1, "url": "https://a.example/", "n": [1.5, null]}]}""",
    "JSON Feed": """{"version": "https://jsonfeed.org/version/1.1",
        "items": [{"id": "1", "url": "https://a.example/", "title": "Tea", "content_html": "<p>$4</p>"}]}""",
}
SPLINTERS = [
    *(bytes([sign]) for sign in b"<>&\"'[]{}:,/\\\0\xff\xc3"),
    *b"<![CDATA[ ]]> <!-- </item> <br> <a> <td> &#0; &#xD800;".split(),
    *b"&#99999999999; \\ud800 \\u0000 1e999 //[".split(),
]


def mangled(document, chance):
    data = bytearray(document)
    for _ in range(chance.randint(1, 4)):
        start, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        patch = chance.choice(
            [b"", chance.choice(SPLINTERS), chance.choice(SPLINTERS), data[other : other + 40]]
        )
        data[start : start + chance.choice([0, 0, 1, 10])] = patch
    return bytes(data[: chance.randrange(len(data))] if chance.random() < 0.1 else data)


@pytest.mark.parametrize("exact", [False, True], ids=["by the rules", "exact"])
@table("document", DOCUMENTS)
def test_a_mangled_document_is_read_or_refused(document, exact):
    source, chance, read = Source(address=URL, exact=exact), random.Random(1), 0
    stored = ParsedSource(source, Fetched(document.encode(), url=URL)).compare_with(b"").baseline.pack()
    for _ in range(TRIES):
        body = mangled(document.encode(), chance)
        parsed = ParsedSource(source, Fetched(body, url=URL))
        try:
            parsed.compare_with(stored)
        except VeilleError:
            continue
        read += 1
        for item in parsed.comparable.items:
            assert len(item.text) <= MAX_ITEM_CHARS, body
            assert clean(item.text + item.link) == item.text + item.link, body
    assert read > TRIES / 10


def test_unclosed_formatting_is_not_copied_into_every_later_row():
    rows = 1_000
    tree = parse_html("".join(f"<p><font color=#{n:06}>Row {n}" for n in range(rows)))
    assert len(tree.css("p")) == rows
    assert len(tree.css("font")) < 5 * rows


def test_a_little_unclosed_formatting_keeps_its_attributes():
    assert parse_html("<p><font color=red>One<p><font color=blue>Two").css("font[color=blue]")


def test_a_tag_with_too_many_attributes_is_refused():
    with pytest.raises(OutsideError, match="attributes"):
        parse_html(f"<p {' '.join(f'a{n}=1' for n in range(2_000))}>")
