"""Urgent news on the page and in the HTTP API."""

import pytest

from tests.support.briefing import Desk, article
from tests.support.pages import texts


@pytest.fixture
def desk(veille, site):
    return Desk(veille, site, prompt=None, urgent_match="recall")


def test_the_api_tells_only_what_is_urgent(api, desk):
    path = f"/api/jobs/{desk.job}/run"
    desk.publish([article("tea")])
    assert api.post(path, json={"urgent": True}).json()["report"] is None
    desk.publish([article("recall")])
    run = api.post(f"{path}?urgent=true").json()
    assert (run["urgent"], desk.fates()) == (True, {"tea": "waiting", "recall": "told"})
    assert api.post(path, json={"urgent": True, "force": True}).status_code == 422
    assert "Urgent: " in api.get("/feed.atom").text


def test_the_page_says_that_nothing_is_urgent_or_shows_the_report(web, desk):
    path = f"/jobs/{desk.job}"
    assert "Nothing urgent has come" in web.post(f"{path}/run", data={"urgent": "yes"}).text
    desk.publish([article("recall")])
    told = web.post(f"{path}/run", data={"urgent": "yes"})
    for shown in (told, web.get(path), web.get("/reports"), web.get("/")):
        assert texts(shown, ".badge.urgent")


def test_a_newcomer_asks_for_urgent_news_in_the_form(page, site):
    from tests.support.browser import expect

    site.serve("<p>The team plan costs $10 a month</p>")
    page.get_by_role("link", name="Jobs", exact=True).click()
    page.get_by_role("link", name="New job").first.click()
    page.get_by_role("link", name="every setting").click()
    page.get_by_label("Page to watch").fill(site.url())
    page.get_by_label("What cannot wait").fill("A price rise")
    page.get_by_role("group", name="Send urgent reports to").get_by_label("Only here").check()
    page.get_by_role("button", name="Create job").click()
    page.wait_for_url(lambda url: "/jobs/new" not in url)  # until it has loaded, with its scripts
    page.get_by_role("button", name="Look for urgent news").click()
    expect(page.locator("#progress")).to_contain_text("Nothing")
