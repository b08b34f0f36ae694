"""A signed-in Chromium, and a server on another port of the same host."""

import pytest

from tests.support.browser import expect, new_tab, press
from tests.support.web import served


@pytest.fixture
def server(home):
    with served() as server:
        yield server


@pytest.fixture
def tab(program, server):
    """A tab that may meet refusals and other origins."""
    with new_tab(program, server.url) as strict, strict.context.browser.new_page(base_url=server.url) as tab:
        yield tab


def test_another_port_is_sent_nothing(tab, server, site, veille):
    tab.goto(server.link)
    press(tab, "link", "Jobs")
    expect(tab.locator("h1")).to_have_text("Jobs")
    base = tab.url.removeprefix(server.url).removesuffix("/jobs")
    site.serve("<script>fetch('/s/').then(() => document.write(localStorage.length))</script>")
    tab.evaluate("url => { location = url }", site.url())
    expect(tab.locator("body")).to_have_text("0")
    assert {"/", "/s/"} <= {each.path for each in site.requests}
    assert not any(each.headers["Cookie"] or base in str(each.headers) for each in site.requests)


def test_a_bookmark_a_used_link_and_a_link_on_another_site_all_lead_in(tab, server, site):
    link = server.link
    tab.goto(link)
    tab.goto("/jobs?x=1#main")
    expect(tab.locator("h1")).to_have_text("Jobs")
    assert tab.url.endswith("/jobs?x=1#main")
    tab.goto(link)
    expect(tab.get_by_role("navigation", name="Main")).to_be_visible()
    assert "token" not in tab.url
    site.serve(f"<a href='{server.url}/jobs'>Go</a>")
    tab.goto(site.url().replace("127.0.0.1", "localhost"))
    tab.get_by_role("link").click()
    expect(tab.locator("h1")).to_have_text("Jobs")


def test_a_browser_that_signed_out_stays_at_the_sign_in_page(tab, server):
    tab.goto(server.link)
    tab.goto("/settings")
    tab.get_by_role("button", name="Sign out", exact=True).click()
    expect(tab.locator("h1")).to_have_text("You are signed out")
    tab.goto("/jobs")
    expect(tab.locator("h1")).to_have_text("Sign in to veille")


def test_links_and_forms_work_without_scripts(program, server, veille, site):
    veille.jobs.create("every 1h", name="prices", monitor_url=site.url())
    with new_tab(program, server.url, java_script_enabled=False) as tab:
        tab.goto(server.link)
        tab.get_by_role("link", name="Jobs", exact=True).click()
        tab.get_by_role("link", name="prices").click()
        tab.get_by_role("button", name="Pause").click()
        expect(tab.get_by_role("button", name="Resume")).to_be_visible()
    assert veille.jobs.get("prices").state == "paused"
