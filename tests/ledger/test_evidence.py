"""Old words with something new behind them, and what dropping an item leaves: by whole runs."""

import json

import pytest

from tests.support import judge
from tests.support.model import fails
from tests.support.tables import table
from veille.deliver import dialects, markup

TABLE = "1. Arsenal\n2. Chelsea\n3. Everton"
PRICE = "The price went up."


@pytest.fixture
def watch(run, site):
    def watch(lines, *replies):
        site.serve("<h1>Lamp</h1>" + "".join(f"<p>{line}</p>" for line in lines))
        return run(*replies, monitor_url=site.url())

    return watch


def asked_about(model):
    return judge.question(model.requests[-1])["items"][1:]


@table(
    ("second", "left"),
    {
        "third place changes": ("1. Arsenal\n2. Chelsea\n3. Fulham", "3. Fulham"),
        "a new leader pushes the others down": ("1. Fulham\n2. Arsenal\n3. Chelsea", "1. Fulham"),
        "one old item in a new list": ("1. Rain\n2. Everton\n3. Hail", "1. Rain\n3. Hail"),
    },
)
def test_what_is_left_of_a_ranking_keeps_its_numbers(run, second, left):
    run(TABLE)
    latest = run(second)
    assert (latest.report, latest.model_calls) == (left, 1)
    assert run(second).status == "silent"


def test_the_numbers_survive_html_and_the_chats():
    def html(text):
        parser = markup.MarkdownParser()
        return parser.as_html(parser.read(text))

    left = "Today:\n\n1. Fulham\n4. Leeds\n5. Luton"
    assert '<li value="4">Leeds' in html(left)
    assert '<ol start="3">' in html("3. Fulham")
    assert "value" not in html("1. Rain\n1. Hail\n\nThen\n\n1. Fog\n2. Ice")
    assert dialects.telegram(markup.spans(left)) == dialects.plain(markup.spans(left)) == left
    assert dialects.discord(markup.spans(left)) == left.replace(".", "\\.")


@pytest.mark.both_databases
@table(
    ("first", "second"),
    {
        "two swap": (TABLE, "1. Chelsea\n2. Arsenal\n3. Everton"),
        "the leader leaves": (TABLE, "1. Chelsea\n2. Everton"),
        "one climbs past one that leaves": (TABLE, "1. Arsenal\n2. Everton\n3. Fulham"),
        "in Chinese": ("1、北京\n2、上海", "1、上海\n2、北京"),
        "as headings": ("## 1. A\nFast.\n## 2. B\nCheap.", "## 1. B\nCheap.\n## 2. A\nFast."),
        "as rows": ("|Club|\n|-|\n|Ajax|\n|PSV|", "|Club|\n|-|\n|PSV|\n|Ajax|"),
        "told before without numbers": ("- Ajax\n- PSV", "1. PSV\n2. Ajax"),
    },
)
def test_a_ranking_in_a_new_order_is_judged_and_then_known(run, model, first, second):
    run(first)
    assert run(second, judge.careful).report == second
    assert all("place" in each for each in asked_about(model))
    again = run(second)
    assert (again.status, again.model_calls) == ("silent", 1)


def test_a_ranking_may_go_back_to_an_earlier_order(run, monkeypatch):
    monkeypatch.setenv("VEILLE_JUDGE_MODEL", "off")
    reports = [TABLE, "1. Chelsea\n2. Arsenal\n3. Everton", TABLE]
    assert [run(each).report for each in reports] == reports


def test_the_judge_may_say_that_an_order_means_nothing(run):
    run(TABLE)
    assert (
        run("1. Everton\n2. Chelsea\n3. Arsenal", judge.naming("Arsenal", "Chel", "Ever")).status == "silent"
    )


@table(
    ("verdict", "report"),
    {"news": (judge.careful, PRICE), "a repeat": (judge.naming("price"), None), "none": (fails(500), PRICE)},
)
def test_old_words_on_a_new_finding_are_judged(watch, model, verdict, report):
    watch(["Preis: 10 €"], "[SILENT]")
    watch(["Preis: 12 €"], PRICE)
    assert watch(["Preis: 15 €"], PRICE, verdict).report == report
    assert "Preis: 12 € → Preis: 15 €" in asked_about(model)[0]["findings"]


@table(
    ("before", "after", "old"),
    {
        "it shares a word": (["The lamp's price is now $12"], ["The lamp's price is now $15"], PRICE),
        "in another language": (["12 €", "Mo bis Fr"], ["15 €", "Mo bis So"], PRICE),
        "it cites one": (["Tea"], ["Tea", "Mehr unter https://a.example/x"], "See https://a.example/x"),
    },
)
def test_beside_news_it_is_sent_if_no_judge_is_asked(watch, monkeypatch, before, after, old):
    monkeypatch.setenv("VEILLE_JUDGE_MODEL", "off")
    watch(before, f"- {old}")
    assert watch(after, f"- {old}\n- Open on Sundays").report == f"- {old}\n- Open on Sundays"


def test_an_old_item_beside_the_telling_of_the_finding_is_dropped_by_code(watch):
    watch(["Price: $12"], f"- {PRICE}")
    latest = watch(["Price: $12", "Open on Sundays"], f"- {PRICE}\n- The shop opens on Sundays")
    assert (latest.report, latest.model_calls) == ("- The shop opens on Sundays", 1)


def test_code_does_not_help_the_judge_to_silence_a_report(watch):
    watch(["12 €"], f"- {PRICE}\n- Acme opened a shop in Oslo")
    latest = watch(["15 €"], f"- {PRICE}\n- In Oslo, Acme has a new shop", judge.naming("Oslo"))
    assert latest.report == f"- {PRICE}"


def test_what_a_script_prints_is_new_only_if_it_has_changed(veille, run, home):
    veille.home.create()
    reports = []
    for price in (12, 12, 15):
        (home / "scripts" / "s.py").write_text(f"print({price})")
        replies = [PRICE, judge.careful] if price == 15 else [PRICE]
        reports.append(run(*replies, script="s.py").report)
    assert reports == [PRICE, None, PRICE]


def test_a_secret_in_a_finding_does_not_reach_the_judge(watch, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-any-prompt-1234")
    watch(["Price: $12"], PRICE)
    watch(["Price: $15 sk-not-for-any-prompt-1234"], PRICE, judge.careful)
    assert "Price: $15" in model.prompts[-1]
    assert "sk-not" not in model.prompts[-1]


@table("opening", {"alone": "", "after a line": "Status:\n"})
def test_json_is_sent_whole_or_not_at_all(run, opening):
    first, second = (opening + json.dumps({"up": ["a", "b"], "down": n}, indent=2) for n in (1, 2))
    run(first)
    assert run(second, judge.careful).report == second
    assert run(second).status == "silent"
