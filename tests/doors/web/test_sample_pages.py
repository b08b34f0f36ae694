"""A sample and a first run, on the page and in the HTTP API."""

import pytest

from tests.support.feeds import feed, numbers_in
from tests.support.pages import filled, found, texts


@pytest.fixture
def brief(veille, site, model):
    for path in ("/a", "/b"):
        site.serve(feed(1, word=path[1:]), path)
    return veille.jobs.create("1d", "Brief me.", name="brief", sources=[site.url("/a"), site.url("/b")]).id


def test_the_api_answers_with_a_run_that_is_not_stored(api, brief, model):
    sample = api.post("/api/jobs/brief/sample").json()
    assert (sample["id"], sample["status"], sample["input_tokens"]) == ("", "reported", 100)
    assert numbers_in(model.prompts[0]) == [1, 1]
    assert api.get("/api/runs").json() == []
    assert api.post("/api/jobs/nobody/sample").status_code == 404


def test_without_javascript_the_jobs_page_shows_the_sample_as_text(web, brief, model):
    model.script("Tea <script>alert()</script> is up.")
    shown = web.post(f"/jobs/{brief}/run", data={"sample": "yes"})
    assert texts(shown, "#sample .report") == ["Tea <script>alert()</script> is up."]
    assert "100 tokens in" in texts(shown, "#sample")[0]


def test_a_first_run_leads_to_a_sample(page, brief, model):
    from tests.support.browser import expect, press

    model.script("Tea is <b>up</b>.")
    page.get_by_role("link", name="Jobs", exact=True).click()
    page.get_by_role("link", name="brief").first.click()
    page.wait_for_url(f"**/jobs/{brief}")
    page.get_by_role("button", name="Run now").click()
    page.wait_for_url("**/runs/*")
    expect(page.get_by_text("first snapshot of 2 sources")).to_contain_text("with “Try a sample”")
    press(page, "button", "Try a sample")
    expect(page.locator("#sample")).to_contain_text("Tea is <b>up</b>.")
    expect(page.locator("#sample")).to_contain_text("100 tokens in")
    expect(page.locator("#progress")).to_be_hidden()


def test_the_form_warns_once_of_a_job_that_will_know_nothing_new(web, veille, model):
    form = filled(web.get("/jobs/new")) | {"schedule": "1d", "prompt": "Any news?"}
    (warning,) = texts(web.post("/jobs/new", data=form), ".notice")
    assert "add a source under Sources" in warning
    assert not found(web.get(f"/jobs/{veille.jobs.list()[0].id}"), ".notice")
