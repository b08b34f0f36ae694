import pytest

from tests.support.documents import read, same, texts
from veille.errors import OutsideError

LINK = "https://example.org/a"
SITEMAP = """<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><loc>https://example.org/a</loc><lastmod>2027-01-01</lastmod></url>
<url><loc>https://example.org/b</loc><lastmod>2027-01-02</lastmod></url></urlset>"""


def rss(*entries, stamp=1):
    items = "".join(
        f"<item>{entry}<guid>{stamp}</guid><pubDate>{stamp}</pubDate></item>" for entry in entries
    )
    return f"<rss><channel><lastBuildDate>{stamp}</lastBuildDate>{items}</channel></rss>"


@pytest.mark.parametrize(
    "feed",
    [
        rss(f"<title>Tea</title><link>{LINK}</link><description><![CDATA[<p>Now <b>$4</b>]]></description>"),
        """<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>Tea</title><link rel="self" href="/x"/>
        <link href="/a"/><content type="xhtml"><div><p>Now $4</p></div></content></entry></feed>""",
        f"""<r:RDF xmlns:r="urn:r" xmlns="http://purl.org/rss/1.0/"><channel/><item><title>Tea</title>
        <link>{LINK}</link><description>Now&nbsp;$4</description></item></r:RDF>""",
        {
            "version": "https://jsonfeed.org/version/1.1",
            "items": [{"id": "1", "title": "Tea", "url": LINK, "content_text": "Now $4"}],
        },
    ],
    ids=["rss", "atom", "rdf", "json"],
)
def test_every_kind_of_feed_gives_the_same_entry(feed):
    reading = read(feed, "application/xml")
    assert [item[:4] for item in reading.items] == [("Tea — Now $4", "", LINK, LINK)]
    assert reading.ages_out


def test_rotated_ids_new_dates_and_a_new_order_are_no_change_unless_exact():
    old, new = (
        rss("<title>A</title>", "<title>B</title>"),
        rss("<title>B</title>", "<title>A</title>", stamp=2),
    )
    assert same(old, new)
    assert {ignored.rule for ignored in read(old).ignored} == {"about the feed", "entry id", "entry date"}
    assert not same(old, new, exact=True)


@pytest.mark.parametrize(
    "entry",
    [
        "<title>v{}</title>",
        "<title>Concert</title><date>2027-05-0{}</date>",
        "<title>Vec&lt;u{}&gt;</title>",
        "<title>A</title><description>" + "Words. " * 900 + "${}</description>",
        '<title>A</title><g:price xmlns:g="urn:g">{}</g:price>',
        "<title>A</title><unbound:level>{}</unbound:level>",
        '<title>A</title><enclosure url="https://example.org/app-{}.zip"/>',
        "<link>https://example.org/{}</link>",
    ],
    ids=lambda entry: entry[-30:],
)
def test_an_edited_entry_has_new_text(entry):
    assert set(texts(rss(entry.format(2)))) - set(texts(rss(entry.format(1))))


def test_a_sentence_deleted_from_a_long_entry_has_new_text():
    old, new = (rss(f"<description>{'Words. ' * 900}{end}</description>") for end in ("Free.", ""))
    assert set(texts(new)) - set(texts(old))


def test_an_empty_feed_is_a_state():
    assert texts(rss()) == ["The feed has no entries."]


def test_bare_ampersands_lose_no_text():
    assert texts(rss("<title>R&D &eacute; &odd; AT&T</title>")) == ["R&D é &odd; AT&T"]


def test_other_xml_is_records():
    assert [item.link for item in read(SITEMAP).items] == [LINK, "https://example.org/b"]
    assert not same(SITEMAP, SITEMAP.replace("01-02", "01-03"))
    assert not read(SITEMAP).ages_out


def test_xpath_selects_and_excludes_without_naming_the_default_namespace():
    assert same(SITEMAP, SITEMAP.replace("01-02", "01-03"), select=("//loc/text()",))
    assert same(SITEMAP, SITEMAP.replace("01-02", "01-03"), exclude=("lastmod",))
    assert texts(rss("<title>A</title>", "<title>B</title>"), select=("//item[title='B']",)) == ["B"]
    with pytest.raises(OutsideError, match="//price matches nothing"):
        read(SITEMAP, select=("//price",))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY b "x"><!ENTITY c "&b;&b;">]><a>&c;</a>', "entities"),
        ('<!DOCTYPE a [<!ENTITY b SYSTEM "secret.txt">]><a>&b;</a>', "entities"),
        ('<!DOCTYPE a SYSTEM ">" [<!ENTITY b "x">]><a c="&b;"/>', "entities"),
        ("<a>" * 100_000, "nesting"),
        (rss("<title>A</title>", "<title>B</title>")[:-40], "cut short"),
    ],
    ids=lambda value: value[:30],
)
def test_dangerous_or_broken_xml_is_refused(body, cause):
    with pytest.raises(OutsideError, match=cause):
        read(body, "text/xml")
