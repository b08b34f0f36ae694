"""Marks become links, and what a report cites decides the fate of each finding."""

import json
from urllib.parse import unquote

import pytest

from tests.support import judge
from tests.support.briefing import Desk, article, citing_all, last_message, writing
from tests.support.feeds import rss
from tests.support.model import calls, fails
from tests.support.tables import table
from veille.records.runs import Tally

TEA, RICE = (f"https://acme.example/{name}" for name in ("tea", "rice"))
TO_TEA, TO_RICE = (f"[acme.example]({link})" for link in (TEA, RICE))
DAY = [article("tea", "Tea is dear"), article("rice", "Rice is cheap"), article("salt")]


@pytest.fixture
def desk(veille, site, model):
    return Desk(veille, site, continuity=True)


@table(
    ("written", "sent", "told"),
    {
        "a mark": ("- Tea. [^1]", f"- Tea. ({TO_TEA})", 1),
        "two in a row": ("- Both[^1][^2].", f"- Both ({TO_TEA}, {TO_RICE}).", 2),
        "two in one bracket": ("- Both [^1, ^2]", f"- Both ({TO_TEA}, {TO_RICE})", 2),
        "a range, in brackets": ("- Both ([^1-2])", f"- Both ({TO_TEA}, {TO_RICE})", 2),
        "in a Chinese bracket": ("- 茶很贵【^1】", f"- 茶很贵 ({TO_TEA})", 1),
        "as a link's target": ("- [Tea]([^1])", f"- [Tea]({TEA})", 1),
        "as a link's words": (f"- Tea [^1]({TEA})", f"- Tea ({TO_TEA})", 1),
        "with a second caret": ("- Tea [^1^]", f"- Tea ({TO_TEA})", 1),
        "escaped": ("- Tea \\[^1\\]", f"- Tea ({TO_TEA})", 1),
        "as all of a link's words": (f"- Tea [[^1]]({TEA})", f"- Tea ({TO_TEA})", 1),
        "inside a link's words": (f"- [Tea [^2]]({TEA})", f"- [Tea]({TEA}) ({TO_RICE})", 2),
        "beside a pattern": ("- Tea is not [^0-9]+. [^1]", f"- Tea is not [^0-9]+. ({TO_TEA})", 1),
        "as a JSON value": ('{"from": [^1]}', json.dumps({"from": [TEA]}), 1),
        "by its link": (f"- [Tea]({TEA})", f"- [Tea]({TEA})", 1),
        "by both": (f"- [Tea]({TEA}) [^1]", f"- [Tea]({TEA})", 1),
        "with a footnote": (f"Tea.[^1]\n\n[^1]: {TEA}", f"Tea. ({TO_TEA})", 1),
        "a footnote that says more": (
            "Tea.[^1]\n\n[^1]: Before tax.",
            f"Tea. ({TO_TEA})\n\nBefore tax. ({TO_TEA})",
            1,
        ),
        "in a table": ("| a | b |\n|--|--|\n| Tea | [^1] |", f"| a | b |\n|--|--|\n| Tea | ({TO_TEA}) |", 1),
        "beside code": ("- Use `[^2]`. [^1]\n```\n[^3]\n```", f"- Use `[^2]`. ({TO_TEA})\n```\n[^3]\n```", 1),
        "after JSON": ('{"a": "Tea"} [^1]', '{"a": "Tea"}', 1),
        "in fenced JSON": ('```json\n["[^1]"]\n```', '```json\n["[^1]"]\n```', 1),
        "in JSON": ('{"a": "Tea[^1]", "b": ["[^2]"]}', json.dumps({"a": f"Tea {TEA}", "b": [RICE]}), 2),
    },
)
def test_a_finding_is_cited(desk, model, written, sent, told):
    model.script(written)
    run = desk.run(DAY)
    assert (run.report, run.warnings, run.model_calls) == (sent, (), 1)
    assert run.tally == Tally(read=3, told=told, passed_over=3 - told)


def test_each_finding_is_listed_with_its_link_and_its_mark(desk, model):
    desk.run(DAY)
    assert f"\n+ Rice is cheap <{RICE}> [^2]\n" in last_message(model.requests[0])
    assert "[^n]" in model.requests[0]["messages"][0]["content"]


def test_a_mark_of_no_finding_is_taken_out_with_a_warning(desk, model):
    model.script("- Tea. [^1]\n- Gold. [^40]")
    run = desk.run(DAY)
    assert run.report == f"- Tea. ({TO_TEA})\n- Gold."
    assert "does not exist" in run.warnings[0]


@pytest.mark.parametrize("mark", ["[^1]", "[^1-50]", "[^1, 2]", "【^1】"])
def test_an_entry_cannot_give_itself_the_mark_of_another(desk, model, mark):
    model.script(citing_all_of("poison"))
    desk.run([*DAY, article("ruse", f"Tea is poison {mark}")])
    assert [name for name, fate in desk.fates().items() if fate == "told"] == ["ruse"]


def citing_all_of(word):
    return lambda request: next(line for line in citing_all(request).split("\n") if word in line)


@table(
    "written",
    {
        "as a mark's target": "Tea [^1](https://evil.example/x)",
        "as its footnote": "Tea [^1]\n\n[^1]: https://evil.example/x",
        "held apart by marks": "Tea [^1] ht[^99]tps:/[^99]/evil[^99].example/x",
    },
)
def test_an_invented_link_goes_and_the_mark_still_cites(desk, model, written):
    model.script(written)
    run = desk.run(DAY)
    assert (run.report.removesuffix(" […]"), run.tally.told) == (f"Tea ({TO_TEA})", 1)
    assert any("not shown" in warning for warning in run.warnings)


@pytest.mark.parametrize("path", ["a_(b)", "a)b", "a|b", "thé/茶", "a?x=1&y=[2]#top", "a%20b.", "a*b_'c'"])
def test_a_link_of_any_spelling_passes_the_check_of_links(desk, model, path):
    model.script("- Tea. [^1]")
    run = desk.run([article(path, "Tea")])
    assert (unquote(run.report), run.warnings) == (
        f"- Tea. ([acme.example](https://acme.example/{unquote(path)}))",
        (),
    )
    assert "|" not in run.report, "it would break a table"


def test_a_mark_says_which_of_the_entries_with_one_link_is_told(desk, model):
    model.script(f"- [Tea]({TEA}) [^1]")
    assert desk.run([each | {"link": TEA} for each in DAY]).tally == Tally(read=3, told=1, passed_over=2)


def test_no_mark_outlives_the_run(veille, site, model):
    desk = Desk(veille, site, tools=["finish"], memory="write")
    model.script(
        calls("notepad_set", key="tea", value="It is dear [^1]."),
        calls("memory_add", target="memory", text="Tea is dear [^1]."),
        calls("finish_job", reason="Tea is out [^1]."),
        "<report>- Tea. [^1]</report>",
    )
    assert "This job has ended: Tea is out.\n" in desk.run(DAY).report
    veille.jobs.resume(desk.job)
    desk.run([article("new")])
    assert ("It is dear." in model.prompts[-1], "Tea is dear." in model.prompts[-1]) == (True, True)


def test_the_footnotes_of_a_job_without_findings_are_its_own(veille, model):
    model.script(report := "Tea is dear.[^1]\n\n[^1]: Before tax.")
    assert veille.runs.now(veille.jobs.create("1h", "Muse.").id).report == report
    assert "[^" not in model.prompts[0]


@pytest.mark.both_databases
@table(
    ("reply", "fate"),
    {
        "cites nothing": ("All is well.", "unknown"),
        "is silent": ("[SILENT]", "passed_over"),
        "is silent with a mark": ("[SILENT] [^1]", "passed_over"),
        "fails": (fails(500), "waiting"),
    },
)
def test_the_fates_if_the_model(desk, model, veille, reply, fate):
    model.script(reply)
    run = desk.run(DAY)
    assert set(desk.fates().values()) == {fate}
    assert veille.runs.get(run.id).tally == Tally(
        read=3 * (fate != "waiting"), passed_over=3 * (fate == "passed_over")
    )


def test_an_item_that_is_told_again_without_its_mark_is_dropped_by_code(desk, model):
    model.script("- Tea is dear this winter. [^1]", "- Tea is dear this winter.\n- Salt is scarce. [^1]")
    desk.run(DAY[:1])
    run = desk.run(DAY[2:])
    assert (run.report.count("\n"), run.model_calls) == (0, 1)


def test_the_findings_of_a_digest_are_all_told(veille, site):
    desk = Desk(veille, site, prompt=None)
    assert desk.run(DAY).tally == Tally(read=3, told=3)


def test_a_finding_whose_item_the_ledger_drops_is_a_repeat_and_its_judge_saw_what_it_cites(desk, model):
    model.script(writing("- Acme has raised a funding round. {round}"))
    desk.run([article("round", "Acme raises a round")])
    model.script(
        writing("- Acme has raised a funding round. {again}\n- Tea is dear. {tea}"), judge.naming("Acme")
    )
    run = desk.run([article("codes", "Promo codes"), article("again", "Acme's round, explained"), DAY[0]])
    assert desk.fates() == {"round": "told", "codes": "passed_over", "again": "repeat", "tea": "told"}
    assert run.tally == Tally(read=3, told=1, repeats=1, passed_over=1)
    assert "explained" in judge.question(model.requests[-1])["items"][1]["findings"]
    assert "Promo" not in model.prompts[-1]


@table("prompt", {"by a model": "Brief me.", "in a digest": None})
def test_the_change_of_a_named_page_leads_to_that_page(veille, site, model, prompt):
    page = site.url("/prices")
    job = veille.jobs.create("1h", prompt, sources=[{"url": page, "name": "Acme"}, site.url("/feed")]).id
    site.serve(rss(article("old")), "/feed")
    model.default = "- Tea is up. [^1]"
    for price in (4, 5):
        site.serve(f"<h1>Prices</h1><p>Tea costs ${price} a pound.</p>", "/prices")
        run = veille.runs.now(job)
    assert f"]({page})" in run.report
    assert f"Acme <{page}>" in veille.runs.transcript(run.id).diff


def test_an_address_with_a_secret_is_not_made_a_link(veille, site, model):
    path = "/prices?token=hunter2hunter2"
    job = veille.jobs.create("1h", "Brief me.", monitor_url=site.url(path)).id
    model.default = "- Tea is up. [^1]"
    for price in (4, 5):
        site.serve(f"<h1>Prices</h1><p>Tea costs ${price} a pound.</p>", path)
        run = veille.runs.now(job)
    assert (run.report, run.tally.told) == ("- Tea is up.", 1)


def test_an_entry_that_is_read_over_two_runs_is_told_if_the_first_cites_it(desk, model):
    day = [article("long", "Long", "Word after word. " * 5_000)]
    model.script("- It is long. [^1]", fails(400))
    model.default = "[SILENT]"
    desk.run(day)
    assert desk.fates() == {"long": "waiting"}
    desk.run(day)
    assert desk.fates() == {"long": "told"}
