"""A run's page accounts for its findings."""

import pytest

from tests.support.briefing import Desk, article, writing
from tests.support.pages import found, texts
from veille.doors.web.pages import passed_over

FIRE = "Warehouse fire closes the port of Varnholm", "Port of Varnholm closed after warehouse fire"


@pytest.fixture
def desk(veille, site, model):
    model.default = "[SILENT]"
    return Desk(veille, site)


@pytest.fixture
def path(desk, model):
    model.script(writing("- Tea is up {tea}"))
    first = [article("tea"), article("figs", "Figs &lt;b id=planted&gt;"), article("one", FIRE[0])]
    return f"/runs/{desk.run(first, [article('two', FIRE[1])]).id}"


def press(web, path, label):
    page = web.get(path)
    (button,) = found(page, f'button[aria-label^="{label}"]')
    ticket = found(page, "#passed-over [name=ticket]")[0].attrs["value"]
    return web.post(button.attrs["formaction"], data={"ticket": ticket, button.attrs["name"]: "yes"})


def test_it_lists_what_was_passed_over_by_story(web, path):
    page = web.get(path)
    assert texts(page, "#tally")[0].startswith("4 findings read: 1 told, 3 passed over.")
    assert [len(story.css(".passed")) for story in found(page, "#passed-over li")] == [2, 1]
    assert sorted(texts(page, ".fate")) == ["Passed over, never told"] * 3 + ["Told in a report"]
    assert not found(page, "#planted")


def test_one_click_calls_a_finding_back(web, veille, desk, path):
    page = press(web, path, "Call back: Warehouse")
    assert FIRE[0] in texts(page, "#passed-over [role=status]")[0]
    assert len(found(page, ".passed")) == 2
    assert FIRE[0] in veille.runs.now(desk.job).report


def test_one_click_asks_for_more_like_it(web, veille, desk, path):
    page = press(web, path, "More like this: Warehouse")
    assert [(each.kind, each.text) for each in veille.feedback.list(desk.job)] == [("more", FIRE[0])]
    assert len(found(page, ".passed [aria-pressed=true]")) == 1


def test_another_site_cannot_call_back(web, veille, desk, path):
    action = found(web.get(path), ".passed button")[0].attrs["formaction"]
    assert (
        web.post(action, data={"again": "yes"}, headers={"Origin": "https://other.test"}).status_code == 403
    )
    assert veille.findings.list(desk.job) == []


def test_a_silent_run_lists_its_own_and_so_does_the_next_report(web, desk, model):
    silent = desk.run([article("figs")])
    model.script(writing("- Tea is up {tea}"))
    report = desk.run([article("tea")])
    for run in (silent, report):
        assert texts(web.get(f"/runs/{run.id}"), ".passed a") == ["Report on figs"]
    assert "silent runs passed over 1 finding" in texts(web.get(f"/runs/{report.id}"), "#tally")[0]


def test_a_long_list_is_whole_over_its_pages(web, desk, monkeypatch):
    monkeypatch.setattr(passed_over, "GROUPED", 150)
    entries = [
        article(f"no{at}x", f"Lot{at // 3}a lot{at // 3}b lot{at // 3}c, part {at}") for at in range(320)
    ]
    pages, path = [], f"/runs/{desk.run(entries).id}"
    while path:
        page = web.get(path)
        pages.append(texts(page, ".passed a"))
        path = next((each.attrs["href"] for each in found(page, "#passed-over [href*='passed=']")), None)
    assert sorted(title for page in pages for title in page) == sorted(each["title"] for each in entries)
    assert max(map(len, pages)) < 150


def test_the_page_leads_to_a_named_source_that_changed(web, veille, site):
    for name in ("plans", "jobs"):
        site.serve("<p>The team plan costs $10.</p>", f"/{name}")
    job = veille.jobs.create("1h", sources=[{"url": site.url(f"/{n}"), "name": n} for n in ("plans", "jobs")])
    veille.findings.collect(job.id)
    site.serve("<p>The team plan costs $12.</p>", "/plans")
    page = web.get(f"/runs/{veille.runs.now(job.id).id}")
    assert [each.attrs["href"] for each in found(page, "#findings a[target]")] == [site.url("/plans")]
