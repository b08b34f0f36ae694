"""Looking after jobs and their sources, in a real Chromium."""

import pytest

from tests.support.browser import expect, unfold
from tests.support.feeds import feed
from tests.support.shops import shop

RSS = "application/rss+xml"


def click(page, role, name):
    with page.expect_event("load"):
        page.get_by_role(role, name=name).first.click()


@pytest.fixture
def briefing(veille, site):
    """Of three feeds, one is dead."""
    for name in ("a", "b"):
        site.serve(feed(1, word=name), f"/{name}", content_type=RSS)
    site.serve("Gone", "/dead", status=404)
    job = veille.jobs.create("1d", name="News", sources=[site.url(each) for each in ("/a", "/b", "/dead")])
    veille.runs.now(job.id)
    return job


def test_a_briefing_keeps_its_sources_through_a_stale_form(page, veille, site, briefing):
    page.goto("/jobs")
    expect(page.locator(".jobs li")).to_contain_text("3 sources")
    expect(page.get_by_role("link", name="1 of 3 failing")).to_be_visible()
    page.goto(f"/jobs/{briefing.id}/edit")
    expect(page.get_by_label("Page to watch")).to_have_count(0)
    veille.sources.add(briefing.id, site.url("/meanwhile"))
    page.get_by_label("Name", exact=True).fill("Harbour news")
    click(page, "button", "Save changes")
    saved = veille.jobs.get(briefing.id)
    assert (saved.name, len(saved.spec.sources)) == ("Harbour news", 4)


def test_a_job_that_runs_after_a_deleted_one_is_named_and_unlinked(page, veille, briefing):
    follower = veille.jobs.create("never", "Translate", name="French", after=briefing.id)
    page.goto(f"/jobs/{briefing.id}/delete")
    expect(page.locator(".notice")).to_contain_text("French runs after it")
    click(page, "button", "Move to the trash")
    assert veille.jobs.get(follower.id).spec.after is None


def test_a_selector_stays_with_its_source_and_a_wrong_one_is_refused(page, veille, site):
    site.serve("<p id=plans>The team plan costs $10</p>")
    site.serve("<p>The ferry runs again</p>", "/other")
    job = veille.jobs.create("1d", monitor_url=site.url(), select="#plans")
    page.goto(f"/jobs/{job.id}/sources")
    unfold(page, "Add a source")
    page.get_by_label("Address", exact=True).fill(site.url("/other"))
    click(page, "button", "Add source")
    click(page, "button", "Check now")
    expect(page.locator(".source .status")).to_have_text(["healthy", "healthy"])
    click(page, "link", site.url("/other"))
    unfold(page, "More options")
    page.get_by_label("Select", exact=True).fill("#absent")
    click(page, "button", "Save")
    expect(page.get_by_role("alert")).to_contain_text("matches nothing")
    assert veille.jobs.get(job.id).spec.all_sources()[1].select == ()


def test_a_price_has_a_chart_in_its_jobs_zone(page, veille, site):
    job = veille.jobs.create("1d", monitor_url=site.url(), when="price < 300", timezone="America/Lima")
    for price in (349, 279.9):
        site.serve(shop(price))
        veille.runs.now(job.id)
    page.goto(f"/jobs/{job.id}")
    expect(page.locator("#values svg text")).to_have_text(["limit 300 EUR", "349 EUR", "279.90 EUR"])
    assert {each[-3:] for each in page.locator("#runs time, #next time").all_inner_texts()} == {"-05"}


def test_a_card_ends_with_an_item_and_a_price_is_found_with_its_sign(page, veille, shell_job):
    items = "".join(
        f"- **Release 5.0.12, part {n}** has [notes](https://acme.example/{n}).\n" for n in range(60)
    )
    long, short = shell_job(f"cat <<'END'\n{items}END", "long"), shell_job("echo 'Tea costs $12 now'", "tea")
    for job in (long, short):
        veille.runs.now(job.id)
    page.goto(f"/jobs/{long.id}")
    shown = page.locator(".report .prose li").all_inner_texts()
    assert 0 < len(shown) < 60
    assert all(each.endswith("has notes.") for each in shown)
    page.goto("/search?q=%2412")
    expect(page.locator("mark")).to_have_text(["$12"])
