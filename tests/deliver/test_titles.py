"""A title from outside reads in every target as it did at its source."""

import random
import re

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.deliver.services import shown
from veille.deliver import dialects, markup
from veille.report.bullets import linked

PIECES = [*"~*_`[]()<>#|\\!&-+=. ", "~~", "**", "__", "||", "와", "a", "1", "&amp;", "<b>", "-# "]
TURNED = "Invoice \u202efdp.exe \u2067and\u2069 more"


def as_html(text):
    parser = markup.MarkdownParser("table")
    return parser.as_html(parser.read_for_html(text))


@pytest.mark.parametrize("link", ["", "https://example.com/a"])
def test_a_title_stays_text_in_every_dialect(link):
    chance = random.Random(1)
    made = ("".join(chance.choices(PIECES, k=chance.randint(1, 9))) for _ in range(1500))
    for title in (
        "~~대박~~ 세일",
        "__init__ is slow",
        *filter(None, (" ".join(each.split()) for each in made)),
    ):
        report = f"- {linked(title, link)} end"
        spans = markup.spans(report)
        assert dialects.visible(spans) == f"- {title} end"
        assert not any(span.styles or span.block is not None for span in spans), title
        assert LexborHTMLParser(as_html(report)).css_first("li").text() == f"{title} end"
        assert not re.search(r"[*_~`|]", re.sub(r"\\.", "", dialects.discord(spans))), title


def test_tildes_that_a_model_copies_stay_and_its_own_strike_out():
    assert markup.spans("와~~대박~~ 세일") == [markup.Span("와~~대박~~ 세일")]
    assert markup.Span("$10", frozenset({"strike"})) in markup.spans("Now ~~$10~~ $8")


@pytest.mark.parametrize("target", ["telegram", "discord", "slack", "ntfy"])
def test_no_chat_gets_a_mark_that_turns_the_text(say, services, target):
    say(target)(f"{TURNED} &#x202e;again")
    assert shown(services.taken[0]).endswith("Invoice fdp.exe and more again")


def test_no_file_webhook_or_page_gets_one(say, hook, tmp_path):
    say(hook.url(), f"file:{tmp_path}/news.md")(TURNED)
    texts = (
        hook.posts[0].json["text"],
        (tmp_path / "news.md").read_text(),
        as_html(TURNED),
        linked(TURNED, ""),
    )
    assert all("Invoice fdp.exe and more" in text for text in texts)
