from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.deliver.services import telegram_tree, units
from tests.support.tables import table
from veille.deliver import dialects
from veille.deliver.markup import spans
from veille.deliver.splitting import MAX_PARTS, parts_of
from veille.records import Message

PIECES = [
    "word",
    " ",
    "\n",
    "\n\n",
    "**",
    "*",
    "`",
    "```",
    "\n- ",
    "\n> ",
    "😀",
    "<",
    "&",
    "[a](http://b.c)",
    "@x",
]


def split(text, limit):
    about = {"id": "m", "kind": "report", "job_id": "j", "job_name": "J", "run_id": "r", "target": "t"}
    message = Message(text=text, created_at=datetime.now(UTC), **about)
    return parts_of(message, lambda part: units(dialects.discord(part)), limit, titled=False)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.lists(st.sampled_from(PIECES), min_size=20, max_size=80).map("".join))
def test_parts_fit_stand_alone_and_lose_nothing(text):
    parts = split(text, 60)

    assert all(units(dialects.discord(part)) <= 60 for part in parts)
    read = "".join("".join(telegram_tree(dialects.telegram(part)).itertext()) for part in parts)
    assert "".join(read.split()) == "".join(dialects.visible(spans(text)).split())
    assert read.count("word") == text.count("word") or "```" in text  # a fence's language is not shown


@table(
    ("markdown", "expected"),
    {
        "headings and lists": (
            "# Title\nText\n\n* a\n  * b\n* c\n\n7. d",
            "Title\n\nText\n\n• a\n  • b\n• c\n\n7. d",
        ),
        "brackets are no link": ("[ERROR]: disk", "[ERROR]: disk"),
        "a diff keeps its signs": ("+ added\n- removed", "+ added\n\n- removed"),
        "links show their address": (
            "See [notes](https://a.example) or <https://b.example>",
            "See notes (https://a.example) or https://b.example",
        ),
        "deep nesting is kept": ("> " * 100 + "deep", "> " * 100 + "deep"),
        "a bare hash is kept": ("#", "#"),
    },
)
def test_markdown_reads_well_as_plain_text(markdown, expected):
    assert dialects.plain(spans(markdown)) == expected


def test_a_report_that_would_flood_the_chat_says_where_the_rest_is():
    parts = split("word " * 5000, 100)
    assert len(parts) == MAX_PARTS + 1
    assert dialects.visible(parts[-1]).endswith("veille log r")
