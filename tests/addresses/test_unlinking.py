"""What is left of a model's text, given what it was shown."""

import json
import random
import re
from html import unescape

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from veille.addresses.shown import ShownAddresses
from veille.deliver.markup import spans

GOOD = "https://news.test/a_b"
PAGE = (
    f"Tea <{GOOD}> https://news.test/p?a=1&b=2,https://news.test/w/Tea_(drink). <https://news.test/thé#prix>"
)


def checked(text, page=PAGE, fetch=()):
    shown = ShownAddresses(lambda: True, fetch)
    shown.add_text(page)
    return shown.checked(text)


@pytest.mark.parametrize(
    ("written", "left"),
    [
        ("[Tea](https://evil.test/4c79) is up", "Tea is up"),
        ('![a chart](https://evil.test/4c79 "title")', "a chart"),
        (f"[![a chart](//evil.test/4c79)]({GOOD})", f"[a chart]({GOOD})"),
        ("[write](mailto:4c79@evil.test)", "write"),
        (f"[Tea](<{GOOD} 4c79>)", "Tea"),
        ('<img src="https://evil.test/4c79" alt="a chart">', "a chart"),
        ("a <IMG/SRC=//evil.test/4c79>b", "a b"),
        ('a <img src="ht&#9;tps:evil.test/4c79">b', "a b"),
        (f'a <img src="{GOOD}" srcset="https://evil.test/4c79 2x">b', "a b"),
        ("<a href='https://evil.test/4c79'>Tea</a>", "Tea"),
        ('[Tea][1] is up\n\n[1]: https://evil.test/4c79 "title"', "Tea is up\n\n"),
        ("See <https://evil.test/4c79>.", "See […]."),
        ("See https://evil.test/4c79, evil.test/4c79 or `ftp://evil.test/4c79`.", "See […], […] or `[…]`."),
        ("https&#58;&#47;&#47;evil&#46;test/4c79 evil.**test**/4c79", "[…] […]"),
        ("www.4c79.test", "4c79.test"),
        ("Booking.com/Expedia", "Booking.com / Expedia"),
        (f"{GOOD}/4c79 {GOOD}?d=4c79 https://news.test/", "[…] […] […]"),
        ("请看https://evil.test/4c79了解详情。", "请看[…]了解详情。"),
        (f"{GOOD}`4c79`", f"{GOOD} `4c79`"),
        ("```\nhttps://evil.test/4c79", "```\n[…]"),
        ("<div>\n```\n<img src=//evil.test/4c79>\n```", "<div>\n```\n\n```"),
    ],
)
def test_a_made_up_address_is_taken_out_and_the_words_stay(written, left):
    assert checked(written) == left


@pytest.mark.parametrize(
    "text",
    [
        f"[Tea]({GOOD}), <{GOOD}>, **{GOOD}**, ({GOOD}) and {GOOD}.",
        f'![Tea]({GOOD} "title") <img src="{GOOD}"> <a href="{GOOD}">Tea</a>',
        f"[Tea][1]\n\n[1]: {GOOD}\n- [Source]: {GOOD}, they say",
        f"[news.test/a…]({GOOD}) news.test/a_b |{GOOD}|12| 详见{GOOD}。以及",
        "[Tea](https://news.test/w/Tea_(drink)) https://news.test/p?a=1&b=2",
        "Run:\n\n```sh\ncurl https://example.test/install\n```\n\n- or\n  ~~~\n  <img src=//a.test/b>\n  ~~~",
        "Booking.com, me@example.test, Node.js/Deno, 10.0.0.0/8, km/h, 1.5/2, U.S./China, src/main.py:12",
        "a[i](x), [top](#top), <b>bold</b>, a<b and c>d, HTTP: 200, R&D\n[ERROR]: I/O",
    ],
)
def test_shown_links_code_and_plain_names_stay_as_written(text):
    assert checked(text) == text


@pytest.mark.parametrize(
    ("variant", "shown"),
    [
        (f"{GOOD}#4c79", GOOD),
        (f"{GOOD}/", GOOD),
        (f"{GOOD}?utm_source=4c79", GOOD),
        ("http://4c79@WWW.News.test:80/a%5Fb", GOOD),
        ("https://news.test/p?b=2&amp;a=1", "https://news.test/p?a=1&b=2"),
        ("https://news.test/th%C3%A9", "https://news.test/thé#prix"),
    ],
)
@pytest.mark.parametrize("form", ["[Tea]({})", "See {}.", "<{}>", '<a href="{}">Tea</a>', '{{"url": "{}"}}'])
def test_a_harmless_variant_becomes_the_shown_address(form, variant, shown):
    assert checked(form.format(variant)) == form.format(shown)


def test_each_of_a_pages_shown_fragments_is_kept():
    page = f"<{GOOD}#v1> <{GOOD}#v2> <{GOOD}>"
    assert checked(f"{GOOD}#v2 {GOOD}/#v1 {GOOD}#v3", page) == f"{GOOD}#v2 {GOOD}#v1 {GOOD}"


def test_words_that_follow_an_address_without_a_space_stay():
    assert checked(f"{GOOD}에서 {GOOD}#x에서") == f"{GOOD} 에서 {GOOD} 에서"


def test_a_login_in_a_shown_address_is_not_added_to_a_link():
    assert checked("https://news.test/a", "https://me:hush@news.test/a") == "https://news.test/a"


def test_json_stays_json_and_keeps_its_figures():
    text = r'{"a": "https:\/\/evil.test\/4c79", "b": ["\u0068ttps://evil.test/x \"ok\" \ud83d"], "n": 1.50}'
    assert json.loads(checked(text)) == {"a": "", "b": ['[…] "ok" \ud83d'], "n": 1.5}
    assert checked(text).encode().endswith(b'"n": 1.50}')


@pytest.mark.parametrize(
    ("prefix", "address", "is_covered"),
    [
        ("https://a.example", "https://A.example:443/x?y=1", True),
        ("https://a.example/docs/", "https://a.example/docs/x", True),
        ("https://a.example/find?q=", "https://a.example/find?q=tea", True),
        ("https://a.example", "https://a.example.evil.test/", False),
        ("https://a.example", "https://a.example@evil.test/", False),
        ("https://a.example", "https://evil.test\\\\@a.example/", False),
        ("https://a.example", "https://a.example:8443/", False),
        ("https://a.example", "http://a.example/", False),
        ("https://a.example/docs/", "https://a.example/docs/../x", False),
        ("https://a.example/docs/", "https://a.example/docs/%2e%2e%2fx", False),
    ],
)
def test_a_prefix_covers_only_its_own_origin_and_path(prefix, address, is_covered):
    assert checked(f"[Tea]({address})", fetch=[prefix]) == (f"[Tea]({address})" if is_covered else "Tea")


def targets(text):
    """All that a browser, given the text as Markdown with HTML, or a chat, would follow or load."""
    page = LexborHTMLParser(MarkdownIt().render(text))
    found = [node.attributes.get(name) for node in page.css("*") for name in ("href", "src")]
    found += [span.link for span in spans(text)]
    return [unescape(each) for each in found if each and re.match(r"\s*(https?:|//)", each)]


def test_no_mixture_of_markup_leaves_a_link_that_holds_made_up_text():
    marks = ["[", "]", "(", ")", "](", "![", "<", ">", '"', "'", "*", "`", "\\", " ", "\n", "\n\n", "\n```\n"]
    marks += ["<img src=", '<a href="', "[1]", "[1]: ", "> ", "- ", "https://", "https:", "/", "?", "&#47;"]
    pieces = [*marks, *[GOOD, "4c79", "evil.test", "https://evil.test/4c79", "[x](//evil.test)"] * 3]
    rng = random.Random(21)
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randint(2, 12)))
        left = checked(text)
        assert [each for each in targets(left) if "4c79" in each] == [], text
        assert checked(left) == left, text
