"""Every way to check a source finds the same, and no edit of a job's sources disturbs what it finds."""

import random
import re
from collections import Counter

import pytest

from tests.support.feeds import feed, numbers_in
from tests.support.shops import shop
from tests.support.tables import table
from veille.jobs import source_list
from veille.masking import job_secrets
from veille.sources.fetched import Fetched
from veille.sources.retrievers import RETRIEVERS, Retriever

pytestmark = pytest.mark.both_databases

DRY_RUN = "It would report:\n"


def page(*numbers):
    return "<h1>Notices</h1>" + "".join(f"<p>Notice no{number}x is out.</p>" for number in numbers)


def would_report(veille, job):
    return "".join(note.partition(DRY_RUN)[2] for note in veille.runs.preview(job).notes) or None


@pytest.mark.parametrize("seed", range(8))
def test_check_a_dry_run_and_a_run_agree(veille, site, seed):
    chance = random.Random(seed)
    words = [{}, {}, {"match": "no1"}, {"skip": "no2"}, {"confirm": 2}, {"only_added": True}]
    shapes = {f"/{at}": chance.choice([feed, feed, page]) for at in range(chance.randint(1, 3))}
    sources = [{"url": site.url(path), **chance.choice(words)} for path in shapes]
    job = veille.jobs.create("1d", sources=sources).id
    for step in range(6):
        for path, shape in shapes.items():
            if not step or chance.random() < 0.7:  # two feeds often carry the same entry
                site.serve(shape(*chance.sample(range(10, 26), 4)), path)
        if chance.random() < 0.3:
            veille.findings.collect(job)
        checked = [veille.monitors.check(job, source=each.id).report for each in veille.sources.list(job)]
        dry, run = would_report(veille, job), veille.runs.now(job)
        assert numbers_in(dry) == numbers_in(run.report)
        if step:  # `check` lists a first look under "Seen", and not as a report
            assert {number for report in checked for number in numbers_in(report)} == set(
                numbers_in(run.report)
            )


@pytest.mark.parametrize("seed", range(8))
def test_no_sequence_of_edits_loses_a_change_or_tells_one_twice(veille, site, seed):
    chance, shown, owed = random.Random(seed), {"/a": [1], "/b": [2], "/c": [3]}, Counter()
    for path, numbers in shown.items():
        site.serve(page(*numbers), path)
    job = veille.jobs.create("1d", sources=[site.url("/a")]).id
    veille.runs.now(job)
    told = Counter()

    def listed():
        return [each.settings() for each in veille.jobs.get(job).spec.sources]

    def add(label):
        veille.sources.add(job, site.url(chance.choice([*shown])), ignore=f"added {label}")
        veille.findings.collect(job)  # a source answers for changes from its first check on

    def remove(_):
        if len(listed()) > 1:
            veille.findings.collect(job)  # and up to its last
            veille.sources.remove(job, chance.choice(veille.sources.list(job)).id)
            veille.findings.collect(job)

    def edit_one(label):
        change = chance.choice([{"name": label}, {"name": ""}, {"skip": label}, {"exclude": f"#{label}"}])
        veille.sources.edit(job, chance.choice(veille.sources.list(job)).id, **change)

    def edit_list(label):
        entries = chance.sample(listed(), len(listed()))  # without ids, as a job file has them
        entries[0] |= chance.choice([{}, {"name": label}, {"exclude": f"#{label}"}])
        veille.jobs.edit(job, sources=entries)

    def run(_):
        told.update(numbers_in(veille.runs.now(job).report))

    for number in range(10, 40):
        shown[path := chance.choice([*shown])].append(number)
        site.serve(page(*shown[path]), path)
        owed[number] = sum(each["url"] == site.url(path) for each in listed())
        chance.choice([add, remove, edit_one, edit_one, edit_list, edit_list, run])(f"step{number}")
    run(None)
    assert told == +owed


@table("change", {"renamed": {"name": "Other"}, "given an option": {"exclude": "nav"}})
def test_the_second_source_at_one_address_keeps_its_change_through_an_edit(veille, site, change):
    site.serve('<p id="a">Tea costs 4</p><p id="b">Cake costs 5</p>')
    sources = [{"url": site.url(), "select": "#a"}, {"url": site.url(), "select": "#b"}]
    job = veille.jobs.create("1d", sources=sources).id
    veille.runs.now(job)
    site.serve('<p id="a">Tea costs 4</p><p id="b">Cake costs 6</p>')
    veille.sources.edit(job, "2", **change)
    [found] = veille.findings.collect(job)
    assert (found.text, found.source_id) == ("Cake costs 6", veille.sources.list(job)[1].id)


def test_a_source_that_is_put_back_before_the_next_check_has_lost_nothing(veille, site):
    site.serve(page(1))
    site.serve(page(5), "/other")
    job = veille.jobs.create("1d", sources=[site.url(), site.url("/other")]).id
    veille.runs.now(job)
    veille.sources.remove(job, site.url())
    site.serve(page(1, 2))
    veille.sources.add(job, site.url())
    assert numbers_in(veille.runs.now(job).report) == [2]


def test_a_value_keeps_its_history_under_a_new_name(veille, site):
    site.serve(shop(349))
    job = veille.jobs.create("1d", monitor_url=site.url(), values="price").id
    veille.runs.now(job)
    veille.sources.edit(job, "1", name="Kettle")
    site.serve(shop(279))
    veille.runs.now(job)
    assert [(each.source, each.value) for each in veille.values.list(job)] == [
        ("Kettle", 349),
        ("Kettle", 279),
    ]


@pytest.mark.parametrize("count", [10, 11])
def test_force_accepts_a_page_that_has_shrunk_however_many_sources_there_are(veille, site, count):
    site.serve(page(*range(40)))
    job = veille.jobs.create("1d", sources=[site.url(f"/?n={at}") for at in range(count)]).id
    veille.runs.now(job)
    site.serve("<h1>Closed</h1>", "/?n=0")
    veille.runs.now(job)
    assert "lost nearly all" in veille.sources.list(job)[0].error
    veille.runs.now(job, force=True)
    veille.runs.now(job)
    assert veille.sources.list(job)[0].error is None


@table("words", {"--match": {"match": "no7x"}, "--skip": {"skip": "no2x"}})
def test_check_shows_no_report_that_the_words_hold_back(veille, site, words):
    site.serve(feed(1))
    job = veille.jobs.create("1d", monitor_url=site.url(), **words).id
    veille.runs.now(job)
    site.serve(feed(2, 1))
    seen = veille.monitors.check(job)
    assert (seen.changed, seen.report) == (False, None)


def test_a_dry_run_shows_an_entry_of_two_feeds_once_and_stores_nothing(veille, site):
    job = veille.jobs.create("1d", sources=[site.url("/?a"), site.url("/?b")]).id
    site.serve(feed(1))
    veille.runs.now(job)
    site.serve(feed(2, 1))
    assert numbers_in(would_report(veille, job)) == [2]
    assert veille.findings.list(job) == []
    assert numbers_in(veille.runs.now(job).report) == [2]


def test_a_first_look_does_not_wait_out_a_time_with_several_sources(veille, site, clock):
    site.serve("<p>The kettle costs 349</p>")
    job = veille.jobs.create("1d", monitor_url=site.url()).id
    veille.findings.collect(job)
    added = veille.sources.add(job, site.url("/?other"))
    site.serve("<p>The kettle costs 279</p>")
    veille.runs.now(job)
    clock.skip(days=90)
    veille.sources.remove(job, added.id)
    assert veille.runs.now(job).status == "unchanged"


def test_the_secrets_of_many_failing_sources_are_looked_for_once(veille, site, monkeypatch):
    sources = [{"url": site.url(f"/{at}"), "headers": f"X-Key: secret-number-{at}"} for at in range(30)]
    job = veille.jobs.create("1d", sources=sources).id
    searches, search = [], job_secrets.header_secrets
    monkeypatch.setattr(job_secrets, "header_secrets", lambda *given: searches.append(1) or search(*given))
    assert veille.runs.now(job).status == "failed"
    assert len(searches) == 1


def test_a_russian_not_found_page_in_windows_1251_is_no_baseline(veille, site):
    body = "<title>Страница не найдена</title><h1>Страница не найдена</h1>".encode("cp1251")
    site.serve(body, content_type="text/html; charset=windows-1251")
    run = veille.runs.now(veille.jobs.create("1d", monitor_url=site.url()).id)
    assert run.stage == "sense"
    assert re.search('a "not found" page', run.error)


def test_a_new_kind_of_source_needs_only_its_retriever(veille, monkeypatch):
    async def fetch(source, state, asking):
        cursor = int(state or 0) + 1
        return Fetched(feed(cursor, word=source.address).encode()), str(cursor)

    monkeypatch.setitem(source_list.KINDS, "counter", str)
    monkeypatch.setitem(RETRIEVERS, "counter", Retriever(fetch, lambda source, settings: None))
    job = veille.jobs.create("1d", sources=[{"counter": "Tally"}]).id
    veille.runs.now(job)
    assert veille.sources.list(job)[0].kind == "counter"
    assert numbers_in(would_report(veille, job)) == [2]
    assert [numbers_in(veille.runs.now(job).report) for _ in range(2)] == [[2], [3]]
