"""Code puts the findings of one story together, and loses none."""

import re
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.briefing import Desk, article
from tests.support.tables import table
from veille.records.findings import Finding
from veille.report.stories import SIDE_BY_SIDE, stories

WORDS = ["Varnholm", "port", "fire", "closes", "ferry", "strike", "2031", "東京の火事", ""]


@table(
    ("first", "second", "other"),
    {
        "English": (
            "Warehouse fire closes Varnholm port",
            "Varnholm port shut by warehouse fire",
            "Tea is dear",
        ),
        "Japanese": ("北浜港の倉庫で火災、港を閉鎖", "倉庫の火災で北浜港が閉鎖", "緑茶の価格が上昇"),
    },
)
def test_a_digest_puts_one_story_together_with_all_its_titles(veille, site, first, second, other):
    run = Desk(veille, site, prompt=None).run(
        [article("a", first)], [article("c", other), article("b", second)]
    )
    assert run.report == (
        f"## Outlet 0\n\n- [{first}](https://acme.example/a)\n"
        f"  - [{second}](https://acme.example/b) · Outlet 1\n\n"
        f"## Outlet 1\n\n- [{other}](https://acme.example/c)"
    )


def test_a_digest_of_a_backlog_takes_the_oldest_whatever_their_source(veille, site):
    def dated(number):
        date = f"Mon, 01 Jan 2024 {number // 60:02}:{number % 60:02}:00 GMT"
        return article(f"no{number}x", text="word " * 60) | {"pubDate": date}

    run = Desk(veille, site, prompt=None).run(*([dated(n) for n in range(at, 400, 2)] for at in (0, 1)))
    told = sorted(int(number) for number in re.findall(r"/no(\d+)x", run.report))
    assert told == list(range(len(told)))
    assert 100 < len(told) < 400


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join), max_size=60))
def test_each_finding_is_in_exactly_one_story(titles):
    findings = [Finding(source="a", kind="added", title=each, seen_at=datetime.now(UTC)) for each in titles]
    grouped = [each.id for story in stories(findings, SIDE_BY_SIDE) for each in story]
    assert sorted(grouped) == sorted(each.id for each in findings)
