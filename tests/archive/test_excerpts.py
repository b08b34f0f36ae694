"""What a hit shows, and what an amount or a follow-up is found by."""

import pytest

from tests.support.archive import Author
from veille.archive import search

pytestmark = [pytest.mark.both_databases, pytest.mark.slow]


def excerpts(veille, words, **scope):
    return [hit.excerpt for hit in veille.archive.search(words, **scope).hits]


def test_an_amount_is_found_only_with_its_sign(veille, monkeypatch):
    news = Author(veille)
    for text in ("Tea is $12.", "Figs are 12 $", "Up 12%", "Version 5.0.12", "12 boats at $120 or $12,000"):
        news.finds(text)
    assert excerpts(veille, "$12") == ["Figs are 12 $", "Tea is $12."]
    assert excerpts(veille, "12%") == ["Up 12%"]
    assert len(excerpts(veille, "12")) == 5

    monkeypatch.setattr(search, "MAX_HITS", 3)
    first = veille.archive.search("$12")
    assert not first.hits
    assert len(excerpts(veille, "$12", before=first.next)) == 2


def test_an_excerpt_holds_no_markup(veille):
    news = Author(veille)
    news.reports("| Tea | Price |\n|---|--:|\n| Green | $12 |")
    news.finds("Green | $12", kind="changed", old_text="Green | $10", section="Teas")
    assert excerpts(veille, "green") == [
        "Green · $12 · was: Green · $10 · under: Teas",
        "Tea · Price · Green · $12",
    ]


def test_a_follow_up_is_found_by_a_person_and_never_by_a_jobs_model(veille, model):
    model.script("- Tea is up", "Because of the **monsoon**.")
    job = veille.jobs.create("1d", "Go.")
    run = veille.runs.now(job.id)
    veille.follow_ups.ask(run.id, "Why so dear?")
    (hit,) = veille.archive.search("dear monsoon", kind="follow_up").hits
    assert (hit.run_id, hit.excerpt) == (run.id, "Why so dear? · Because of the monsoon.")
    assert not search.search_own(veille._session.db, job, veille.now(), "monsoon", "", "", None, str).hits
