"""An entry that a provider's filter refuses stops no briefing."""

import pytest

from tests.support.briefing import Desk, article, citing_all, large_day
from tests.support.feeds import numbers_in, rss
from tests.support.model import Says, fails
from tests.support.tables import table
from veille.report.batches import MAX_REFUSALS

FILTERED = Says(finish="content_filter")
NAMED = "The model's provider refused to read these:\n\n- [Taboo](https://acme.example/bad)"
BAD = article("bad", "Taboo")


def filtering(refusal=FILTERED, word="Taboo"):
    def answer(request):
        is_merge = "## Your reports on the parts" in str(request)
        return refusal if word in str(request) else "[SILENT]" if is_merge else citing_all

    return answer


def day(count, start=0):
    return [article(f"n{number}", f"Item no{number}x") for number in range(start, start + count)]


@pytest.fixture
def desk(veille, site, model, monkeypatch):
    monkeypatch.setenv("VEILLE_JUDGE_MODEL", "off")
    return Desk(veille, site, continuity=True)


@table("refusal", {"a filter": FILTERED, "an error": fails(400, "Content Exists Risk")})
@pytest.mark.parametrize("place", [0, 13, 30])
def test_the_rest_is_reported_and_that_entry_is_told_by_its_title(desk, model, refusal, place):
    model.default = filtering(refusal)
    entries = day(30)
    run = desk.run([*entries[:place], BAD, *entries[place:]])
    assert numbers_in(run.report) == list(range(30))
    assert run.report.endswith(NAMED)
    assert run.tally.told == 31


def test_its_title_does_not_stop_the_next_run(desk, model):
    model.default = filtering()
    desk.run([BAD, *day(3)])
    run = desk.run(day(3, start=3))
    assert (numbers_in(run.report), run.model_calls) == ([3, 4, 5], 1)


def test_nor_does_an_earlier_report_that_the_filter_now_refuses(desk, model):
    model.script("- Taboo is back.")
    desk.run(day(1))
    model.default = filtering()
    run = desk.run(day(4, start=1))
    assert numbers_in(run.report) == [1, 2, 3, 4]
    assert "refused" not in run.report


def test_on_a_large_day_the_question_is_refused_too(desk, model):
    model.default = filtering()
    run = desk.run([*large_day(), BAD])
    assert (run.tally.told, run.report.endswith(NAMED)) == (71, True)


def test_a_filter_that_refuses_everything_costs_a_bounded_number_of_requests(desk, model):
    model.default = FILTERED
    run = desk.run(day(100))
    assert numbers_in(run.report) == list(range(100))
    assert run.model_calls <= MAX_REFUSALS + 3


def test_a_first_look_that_is_refused_is_not_shown_again(veille, site, model):
    model.default = filtering()
    job = veille.jobs.create("1h", "Brief me.", monitor_url=site.url()).id
    site.serve(rss(BAD))
    assert "filter" in veille.runs.now(job).warnings[0]
    site.serve(rss(*day(1), BAD))
    assert numbers_in(veille.runs.now(job).report) == [0]


@table(
    ("fallback", "is_named"),
    {"reads it": (citing_all, False), "refuses it too": (filtering(), True), "is broken": (fails(404), True)},
)
def test_the_rest_is_reported_if_a_fallback_model(veille, site, model, fallback, is_named):
    model.default = lambda request: fallback if request["model"] == "other" else filtering()
    run = Desk(veille, site, fallback_model="other").run([BAD, *day(3)])
    assert (run.tally.told, run.report.endswith(NAMED)) == (4, is_named)


def test_an_entry_of_which_only_a_later_piece_is_refused_is_cited_and_named(desk, model):
    model.default = lambda request: FILTERED if "Taboo" in str(request) else "- It is long. [^1]"
    run = desk.run([article("long", "Long", "Word after word. " * 5_000 + "Taboo")])
    assert run.report.startswith("- It is long. ([acme.example](https://acme.example/long))\n")
    assert run.report.endswith("- [Long](https://acme.example/long)")
