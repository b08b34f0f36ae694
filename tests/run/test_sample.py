"""A sample: a report on the newest entries, of which only the cost is stored."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.briefing import Desk, article, choosing, citing_all, writing
from tests.support.command import script
from tests.support.events import bearer
from tests.support.feeds import feed, numbers_in, rss
from tests.support.model import calls, fails
from tests.support.shops import shop
from tests.support.tables import table
from veille.run.sample import MAX_EACH, MAX_ENTRIES, MAX_PAGES


def stored(home):
    """Every row of the store but those of usage, and the memory files."""
    (file,) = home.glob("*.db")
    with closing(sqlite3.connect(file)) as db:
        rows = [line for line in db.iterdump() if not line.startswith('INSERT INTO "usage"')]
    return rows, {each: each.read_text() for each in home.rglob("*.md")}


def offered(request):
    return {each["function"]["name"] for each in request["tools"]}


@pytest.mark.own_store
@table("has_run", {"before its first run": False, "after a report": True})
def test_a_sample_stores_and_sends_nothing_but_its_cost(veille, home, site, hook, model, has_run):
    for path in ("/a", "/b"):
        site.serve(feed(1, word=path[1:]), path)
    sources = [site.url(path) for path in ("/a", "/b", "/dead")]
    settings = {"continuity": True, "memory": "write", "tools": ["finish"], "stop_after": 2}
    job = veille.jobs.create("1d", "Brief me.", sources=sources, deliver=hook.url(), **settings).id
    veille.jobs.create(prompt="Sum up.", after=job, context_from=[job])
    model.default = citing_all
    if has_run:
        veille.runs.now(job)
        site.serve(feed(2, 1, word="a"), "/a")
        veille.runs.now(job)
    site.serve(feed(3, 2, 1, word="a"), "/a")
    before, posts, paid = stored(home), len(hook.posts), veille.usage(job).model_calls
    model.script(
        calls("notepad_set", key="last", value="3"),
        calls("memory_add", target="memory", text="Tea is dear."),
        calls("fetch_url", url="https://elsewhere.example/"),
        calls("finish_job", reason="All is said."),
        lambda request: citing_all({"messages": request["messages"][:2]}),
    )

    sample = veille.runs.sample(job)

    assert (sample.error, sample.id, numbers_in(sample.report)) == (None, "", [1, 1, 2, 3])
    assert site.url("/dead") in sample.report
    assert (stored(home), len(hook.posts)) == (before, posts)
    assert veille.usage(job).model_calls - paid == sample.model_calls == 5
    assert numbers_in(veille.runs.now(job).report) == ([3] if has_run else [])


@pytest.mark.both_databases
def test_what_was_told_is_not_hidden_but_memory_and_notes_are_shown(veille, site, model):
    desk = Desk(veille, site, continuity=True, ledger="home", urgent_match="recall")
    model.default = writing("- Tea is up {tea}")
    told = desk.run([article("tea")]).report
    veille.notepads.set(desk.job, "mood", "cheerful")
    veille.memory.add("Lives in Lyon.", target="user")
    sample = veille.runs.sample(desk.job)
    assert (sample.report, sample.tally.read, sample.tally.told) == (told, 2, 1)
    assert [each in model.prompts[-1] for each in ("cheerful", "Lyon", "Tea is up")] == [True, True, False]


def test_links_that_the_model_made_up_are_taken_out(veille, site, model):
    model.script(writing("- Old news, [here](https://made-up.example/x) {old0}"))
    assert "made-up.example/x" not in veille.runs.sample(Desk(veille, site).job).report


@pytest.mark.both_databases
def test_a_failed_sample_is_booked_and_a_spent_budget_refuses_the_next(veille, site, model):
    job = Desk(veille, site, daily_tokens=200).job
    note = calls("notepad_set", key="a", value="b")
    model.script(note, fails(400), note)
    samples = [veille.runs.sample(job) for _ in range(3)]
    assert [(each.status, each.input_tokens) for each in samples] == [("failed", 100)] * 2 + [("blocked", 0)]
    assert "--daily-tokens" in samples[2].error
    assert (veille.usage(job).input_tokens, veille.incidents.list(), veille.runs.list()) == (200, [], [])


def test_the_newest_entries_are_taken_and_only_their_links_are_followed(veille, site, model, monkeypatch):
    monkeypatch.setenv("VEILLE_ALLOW_PRIVATE_FETCH", "127.0.0.1")
    days = range(1, 29)  # the oldest stands first
    dated = (
        {"title": f"Story no{n}x", "link": site.url(f"/{n}"), "pubDate": f"{n} Feb 2020 09:00 GMT"}
        for n in days
    )
    site.serve(rss(*dated), "/feed")
    site.serve("<p>The whole story.</p>", "/28")
    veille.runs.sample(veille.jobs.create("1d", "Go.", monitor_url=site.url("/feed"), follow_links=True).id)
    newest = list(days[-MAX_EACH:])
    assert numbers_in(model.prompts[0]) == newest
    assert sorted(int(each.path[1:]) for each in site.requests[1:]) == newest
    assert "The whole story." in model.prompts[0]


def test_many_sources_share_the_limits(veille, site):
    feeds, pages = [f"/feed{n}" for n in range(25)], [f"/page{n}" for n in range(25)]
    for feed_path, page_path in zip(feeds, pages, strict=True):
        site.serve(feed(*range(30), word=feed_path[1:]), feed_path)
        site.serve(f"<p>This is {page_path}.</p>", page_path)
    sample = veille.runs.sample(veille.jobs.create("1d", sources=list(map(site.url, feeds + pages))).id)
    assert numbers_in(sample.report) == sorted([*range(MAX_ENTRIES // 50)] * 25)
    assert sample.report.count("The top of") == MAX_PAGES
    assert f"{MAX_PAGES} of 25 pages" in sample.warnings[0]


def test_a_digest_of_a_paused_job_obeys_its_words_and_tells_an_entry_once(veille, site):
    site.serve(feed(1, 2), "/a")
    site.serve(feed(2, 3), "/b")
    job = veille.jobs.create("1d", sources=[site.url("/a"), site.url("/b")], skip="no3x", paused=True)
    assert numbers_in(veille.runs.sample(job.id).report) == [1, 2]


def test_a_page_without_entries_gives_its_top(veille, site, model):
    site.serve("<h1>Prices</h1><p>The team plan costs $10 a month</p>")
    job = veille.jobs.create("1d", "Go.", monitor_url=site.url())
    veille.runs.now(job.id)
    assert veille.runs.sample(job.id).status == "reported"
    assert "costs $10" in model.prompts[1]


@table(
    ("body", "settings", "status"),
    {
        "an empty feed": (feed(), {"match": "tea"}, "unchanged"),
        "no entry has the word": (feed(1), {"match": "tea"}, "unchanged"),
        "a condition that does not hold": (shop(349), {"when": "price < 300"}, "unchanged"),
        "a dead source": (None, {}, "failed"),
    },
)
def test_no_model_is_paid_to_read_nothing(veille, site, model, body, settings, status):
    site.serve(body or "", status=200 if body else 503)
    job = veille.jobs.create("1d", "Go.", monitor_url=site.url(), **settings)
    assert (veille.runs.sample(job.id).status, model.requests) == (status, [])


def test_a_job_without_sources_gets_the_last_report_and_the_events_that_it_has_read(veille, model):
    model.script("Rain ahead.", "Noted.", "Noted again.")
    other = veille.jobs.create("1d", "Forecast.").id
    job = veille.jobs.create("1d", "Sum up.", context_from=[other]).id
    veille.runs.now(other)
    veille.hooks.receive(job, bearer(veille.hooks.create(job).secret), json.dumps({"tag": "v2.0"}).encode())
    veille.runs.now(job)
    assert veille.runs.sample(job).report == "Noted again."
    assert [each in model.prompts[2] for each in ("Rain", "v2.0", "already seen")] == [True, True, False]


def test_a_broken_target_blocks_no_sample(veille, model):
    job = veille.jobs.create("1d", "Go.", deliver="telegram").id
    assert [each(job).status for each in (veille.runs.now, veille.runs.sample)] == ["blocked", "reported"]


def test_no_script_is_started_and_no_tool_that_can_act_is_offered(veille, home, site, model, tmp_path):
    touch = script(home, "touch.sh", f"touch {tmp_path}/started; echo hello")
    site.serve(feed(1))
    sources = [site.url(), {"script": touch}]
    job = veille.jobs.create(
        "1d", "Go.", sources=sources, script=touch, tools="shell,files", workdir=str(home)
    )
    (warning,) = veille.runs.sample(job.id).warnings
    assert [each in warning for each in ("touch.sh", "shell", "files")] == [True] * 3
    assert offered(model.requests[0]) & {"shell", "write_file", "fetch_url"} == {"fetch_url"}
    assert not (tmp_path / "started").exists()


@table(
    "settings",
    {
        "it writes the report": {"script": "a.sh", "no_agent": True},
        "it is all that the model reads": {"script": "a.sh", "prompt": "Go."},
        "it is the only source": {"monitor_script": "a.sh"},
    },
)
def test_a_job_that_depends_on_a_script_is_refused(veille, home, model, settings):
    script(home, "a.sh", "echo hello")
    sample = veille.runs.sample(veille.jobs.create("1d", **settings).id)
    assert (sample.status, "starts no script" in sample.error, model.requests) == ("blocked", True, [])


@pytest.mark.both_databases
def test_a_sample_does_not_disturb_a_run_of_the_same_job(veille, site, model):
    desk, samples = Desk(veille, site), []

    def sample_meanwhile(request):
        thread = threading.Thread(target=lambda: samples.append(veille.runs.sample(desk.job)))
        thread.start()
        thread.join()
        return citing_all(request)

    model.script(sample_meanwhile, "A sample.")
    run = desk.run([article("tea")])
    assert (samples[0].report, run.status, desk.fates()) == ("A sample.", "reported", {"tea": "told"})


def test_the_model_chooses_if_the_entries_do_not_fit_in_one_request(veille, site, model):
    desk = Desk(veille, site, feeds=5)
    names = [[f"item{at}x{n}" for n in range(MAX_EACH)] for at in range(5)]
    desk.publish(*([article(name) | {"description": f"{name} " * 200} for name in own] for own in names))
    model.script(choosing("item3x4"), citing_all)
    sample = veille.runs.sample(desk.job)
    assert (sample.model_calls, sample.tally.told, sample.tally.passed_over) == (2, 1, 49)
