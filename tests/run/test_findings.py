"""What a check has seen waits until a run has told it, and is told once."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.command import script
from tests.support.feeds import feed, numbers_in
from tests.support.model import fails
from tests.support.tables import table

pytestmark = pytest.mark.both_databases


def watching(veille, site, first, prompt=None, **settings):
    site.serve(first)
    job = veille.jobs.create("1h", prompt, monitor_url=site.url(), **settings)
    veille.runs.now(job.id)
    return job.id


def test_entries_that_roll_off_during_a_model_outage_are_told(veille, site, model):
    job = watching(veille, site, feed(*range(10)), "What is new?")
    site.serve(feed(*range(5, 15)))
    model.script(fails(503))
    assert veille.runs.now(job).status == "failed"
    site.serve(feed(*range(13, 23)))
    veille.runs.now(job)
    assert numbers_in(model.prompts[-1]) == list(range(10, 23))


def test_a_change_back_does_not_hide_what_a_failed_run_saw(veille, site, model, clock):
    clock.set("2031-03-03T09:00:00+00:00")
    job = watching(veille, site, "<h1>Kiln</h1><p>Sold out</p>", "Can I buy it?")
    clock.skip(hours=1)
    site.serve("<h1>Kiln</h1><p>On sale</p>")
    model.script(fails(503))
    veille.runs.now(job)
    clock.skip(hours=1)
    site.serve("<h1>Kiln</h1><p>Sold out</p>")
    veille.runs.now(job)
    assert re.search(r"10:00.*\+ On sale.*11:00.*\+ Sold out", model.prompts[-1], re.DOTALL)


@table(
    "answers",
    {
        "a stale cache": [(3, 2), (2, 1), (3, 2)],
        "a feed that is empty once": [(), (3, 2, 1), (), (3, 2)],
    },
)
def test_an_entry_that_returns_is_not_told_again(veille, site, answers):
    job, reports = watching(veille, site, feed(2, 1)), []
    for numbers in answers:
        site.serve(feed(*numbers))
        reports.append(veille.runs.now(job).report)
    assert [numbers_in(report) for report in reports if report] == [[3]]


def test_a_first_look_waits_for_a_run_that_succeeds(veille, site, model):
    model.script(fails(503))
    job = watching(veille, site, "<p>Kilns</p>", "What is it?")
    veille.runs.now(job)
    assert "first look" in model.prompts[-1]
    assert veille.runs.now(job).status == "unchanged"


def test_a_large_change_is_told_once_although_it_has_left_the_source(veille, site):
    job = watching(veille, site, "<p>Lots</p>", only_added=True)
    site.serve("<p>Lots</p>" + "".join(f"<p>Lot no{n}x {'is for sale ' * 20}</p>" for n in range(400)))
    reports = [veille.runs.now(job).report]
    site.serve("<p>Lots</p>")
    while report := veille.runs.now(job).report:
        reports.append(report)
    assert "the next run has the rest" in reports[0]
    assert numbers_in("".join(reports)) == list(range(400))


@table(
    "edit",
    {
        "the address is edited": lambda site: {"monitor_url": site.url("/other")},
        "a script closes its gate": lambda _: {"monitor_url": "", "monitor_script": "shut.sh"},
        "the source is dead": lambda site: {"monitor_url": site.url("/dead")},
    },
)
def test_what_waits_is_told_whatever_becomes_of_its_source(veille, site, model, home, edit):
    script(home, "shut.sh", """echo '{"wakeAgent": false}'""")
    site.serve("<p>Other</p>", "/other")
    site.serve("Gone", "/dead", status=500)
    job = watching(veille, site, feed(1), "What is new?")
    site.serve(feed(2, 1))
    model.script(fails(503))
    veille.runs.now(job)
    veille.jobs.edit(job, **edit(site))
    assert veille.runs.now(job).status == "reported"
    assert numbers_in(model.prompts[-1]) == [2]


@table(
    ("count", "size", "exists_first"),
    {
        "three reports before the first run": (3, 10, True),
        "three reports before the job is made": (3, 10, False),
        "seven long reports": (7, 8000, True),
    },
)
def test_every_report_of_another_job_arrives_once(veille, model, clock, count, size, exists_first):
    daily = veille.jobs.create("1d", "Write.", name="daily")
    if exists_first:
        veille.jobs.create("7d", "Sum up.", name="weekly", context_from="daily")
    for number in range(count):
        model.script(f"Report no{number}x {'a' * size}")
        veille.runs.now(daily.id)
        clock.skip(days=1)
    if not exists_first:
        veille.jobs.create("7d", "Sum up.", name="weekly", context_from="daily")
    veille.runs.now("weekly")
    assert numbers_in("".join(model.prompts[count:])) == list(range(count))


def test_a_later_report_is_new_and_then_already_seen(veille, model):
    veille.jobs.create("1d", "Write.", name="daily")
    veille.jobs.create("7d", "Sum up.", name="weekly", context_from="daily")
    veille.runs.now("weekly")
    model.script("Report no1x")
    for job in ("daily", "weekly", "weekly"):
        veille.runs.now(job)
    assert numbers_in(model.prompts[-2]) == [1]
    assert "already" not in model.prompts[-2]
    assert "already" in model.prompts[-1]


def test_checks_that_race_find_each_entry_once(veille, site):
    job = watching(veille, site, feed(0))
    for number in range(1, 4):
        site.serve(feed(number, number - 1))
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(veille.findings.collect, [job] * 4))
    assert [numbers_in(each.title) for each in veille.findings.list(job)] == [[1], [2], [3]]


def test_at_the_limit_checks_alert_and_leave_the_change_in_the_source(veille, site, hook, monkeypatch):
    monkeypatch.setenv("VEILLE_MAX_WAITING", "2")
    job = watching(veille, site, feed(0), failure_deliver=hook.url())
    site.serve(feed(2, 1))
    veille.findings.collect(job)
    site.serve(feed(3))
    reports = [veille.runs.now(job).report for _ in range(2)]
    assert [numbers_in(report) for report in reports] == [[1, 2], [3]]
    assert "the limit is 2" in hook.posts[0].json["text"]


def test_only_findings_that_were_taken_are_pruned(veille, site, clock):
    job = watching(veille, site, feed(0))
    site.serve(feed(1))
    veille.runs.now(job)
    site.serve(feed(2))
    veille.findings.collect(job)
    veille.jobs.pause(job)
    assert len(veille.findings.list(job, all=True)) == 2
    clock.skip(days=400)
    veille.tick()
    assert [numbers_in(each.title) for each in veille.findings.list(job, all=True)] == [[2]]


def test_a_secret_that_a_page_repeats_is_not_kept_in_a_finding(veille, site):
    site.serve("<p>Hello</p>")
    job = veille.jobs.create("1h", sources=[{"url": site.url(), "headers": "X-Api-Key: hush-hush-hush"}])
    veille.findings.collect(job.id)
    site.serve("<p>Hello</p><p>Your key is hush-hush-hush</p>")
    assert [each.text for each in veille.findings.collect(job.id)] == ["Your key is ***"]


def test_a_dry_run_shows_what_waits_and_what_is_new_and_keeps_nothing(veille, site, model):
    job = watching(veille, site, feed(0), "What is new?")
    site.serve(feed(1))
    veille.findings.collect(job)
    site.serve(feed(2))
    assert numbers_in(veille.runs.preview(job).prompt) == [1, 2]
    assert len(veille.findings.list(job)) == 1
