"""Reading in a real Chromium: the letter, the reader's place, and what a click can take back."""

import threading

import pytest

from tests.deliver.test_mail import smtp as smtp
from tests.support.archive import Author
from tests.support.briefing import Desk, article, writing
from tests.support.browser import expect, new_tab, playwright, press, type_in
from tests.support.model import fails
from tests.support.web import TOKEN, app_client
from veille import InvalidError
from veille.doors.web.access import sign_in_link
from veille.doors.web.pages import inbox

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")


@pytest.fixture
def url(veille):
    """The pages alone, which share the test's clock."""
    with app_client(veille) as client:
        yield str(client.base_url).rstrip("/")


@pytest.fixture
def tab(program, veille, url):
    with new_tab(program, url, viewport={"width": 360, "height": 700}) as opened:
        opened.goto(sign_in_link(veille.home, url, TOKEN))
        yield opened


def click(tab, name, role="link"):
    with tab.expect_event("load"):
        tab.get_by_role(role, name=name).first.click()


def test_a_report_reads_like_a_letter(tab, veille, site, model):
    report = (
        "# Brief, 2027-01-31\n\n- ارتفع سعر الشاي اليوم\n- Tea is up {tea} ![chart](https://acme.example/tea)"
    )
    model.script(writing(report), "It rose with the **monsoon**.")
    desk = Desk(veille, site, name="Brief")
    run = desk.run([article("tea"), article("figs")])
    with pytest.raises(InvalidError):
        veille.delegate("mcp").edit(desk.job, {"deliver": "https://elsewhere.example/hook"})

    tab.goto(f"/runs/{run.id}")
    expect(tab.locator("h1")).to_have_text("ارتفع سعر الشاي اليوم")
    expect(tab.locator("main h2:visible")).to_have_text(
        ["Passed over", "Waiting for your yes", "Ask about this report", "Your feedback"]
    )
    assert run.id not in tab.locator("main").inner_text()
    assert "Tokens" not in tab.locator("main").inner_text()
    items = tab.locator(".report li")
    assert items.evaluate_all("all => all.map(each => getComputedStyle(each).direction)") == ["rtl", "ltr"]
    expect(items.first.get_by_role("link")).to_have_attribute("href", "https://acme.example/tea")
    expect(items.last).not_to_contain_text("!")
    expect(items.last.get_by_role("link", name="chart")).to_be_visible()
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360

    tab.get_by_role("button", name="No", exact=True).click()
    expect(tab.locator(".proposal:focus .outcome")).to_be_visible()
    assert not veille.proposals.list()

    veille.follow_ups.ask(run.id, "Why?")
    tab.goto("/reports")
    expect(tab.locator(".row")).to_contain_text("1 question")
    for word, place in {"monsoon": ".exchange", "figs": "#passed-over", "chart": "#report"}.items():
        tab.goto(f"/search?q={word}")
        click(tab, "Brief")
        expect(tab.locator(f"{place} mark")).to_have_text(word)
        expect(tab.locator(f"{place} mark")).to_be_in_viewport()
    tab.goto("/search?q=tea&kind=finding")
    click(tab, "Brief")
    expect(tab.locator("#findings mark.found").first).to_be_in_viewport()


def test_the_reader_never_loses_their_place(tab, veille, clock, monkeypatch):
    monkeypatch.setattr(inbox, "PAGE_SIZE", 3)
    monkeypatch.setattr(inbox, "HITS", 3)
    news = Author(veille)
    for number in range(7):
        news.reports(f"- Story {number}\n" + "- More of the same, at some length\n" * 80 * (number % 2))
    clock.skip(days=3)
    tab.goto("/")
    expect(tab.locator("h1")).to_contain_text("7 unread reports")

    tab.goto("/reports")
    expect(tab.locator("#by-job li")).to_have_text("news 7")
    click(tab, "Show the oldest first")
    click(tab, "Story 1")
    places = []
    for _ in range(3):
        tab.keyboard.press("End")
        expect(tab.get_by_role("link", name="Next")).to_be_in_viewport()
        places.append(tab.get_by_role("link", name="Next").bounding_box())
        click(tab, "Next")
    assert places[0] == places[1] == places[2]
    with tab.expect_event("load"):
        tab.keyboard.press("s")
    click(tab, "Back to the list")
    expect(tab.locator(".row h3")).to_have_text(["Story 3", "Story 4", "Story 5"])
    expect(tab.locator(".row:focus:has([aria-pressed=true]) h3")).to_have_text("Story 4")

    click(tab, "Mark all read", "button")
    expect(tab.get_by_role("status")).to_contain_text("3 reports marked as read")
    click(tab, "Undo", "button")
    click(tab, "Unread (3)")
    click(tab, "Story 5")
    click(tab, "Back to the list")
    expect(tab.locator(".row:focus h3")).to_have_text("Story 6")

    tab.goto("/search?q=story")
    click(tab, "Older")
    tab.get_by_role("link", name="Read the report").nth(1).click()
    click(tab, "Back to the search")
    expect(tab.locator(".hit:focus")).to_contain_text("Story 2")


def test_a_question_outlives_a_reload_and_the_session(tab, veille, model, url):
    has_begun, may_answer = threading.Event(), threading.Event()
    model.script("- Tea is up", lambda _: has_begun.set() or (may_answer.wait(60) and "The monsoon."))
    path = f"/runs/{veille.runs.now(veille.jobs.create('1d', 'Go.').id).id}"
    tab.goto(path)
    type_in(tab, "Your question", "Why?")
    tab.evaluate("setTimeout(() => ask.requestSubmit())")
    assert has_begun.wait(60)
    tab.context.new_cdp_session(tab).send("Page.reload")  # Playwright's own gives up with the post
    expect(tab.locator(".exchange")).to_contain_text("Waiting for the answer")
    expect(tab.get_by_label("Your question")).to_be_empty()
    may_answer.set()
    expect(tab.locator(".exchange")).to_contain_text("The monsoon.")

    with tab.context.browser.new_context(base_url=url) as context:  # whose refusal is no fault
        first, second = context.new_page(), context.new_page()
        first.goto(sign_in_link(veille.home, url, TOKEN))
        first.goto(path)
        type_in(first, "Your question", "Until when?")
        context.clear_cookies()
        press(first, "button", "Ask")
        expect(first.locator("h1")).to_have_text("Sign in to veille")
        second.goto(sign_in_link(veille.home, url, TOKEN))
        second.goto(path)
        expect(second.get_by_label("Your question")).to_have_value("Until when?")
        expect(second.locator("#unsent")).to_be_visible()
        click(second, "Ask", "button")
        expect(second.locator(".exchange")).to_have_count(2)
        expect(second.get_by_label("Your question")).to_be_empty()


def test_nothing_is_lost_by_a_click(tab, veille, model, hook):
    hook.post_status = 404
    news = Author(veille, deliver=hook.url("/"))
    run, finding = news.reports("Tea is up"), news.finds("Figs are in")
    tab.goto("/incidents")
    click(tab, "Discard", "button")
    click(tab, "Undo", "button")
    click(tab, "Discard", "button")
    tab.goto(f"/runs/{run.id}")
    expect(tab.locator("#deliveries")).to_contain_text("discarded, not sent to")
    click(tab, "Undo", "button")
    hook.post_status = 200
    click(tab, "Try again", "button")
    assert [each.state for each in veille.runs.get(run.id).deliveries] == ["sent"]

    tab.goto(f"/jobs/{news.id}")
    click(tab, "Discard", "button")
    assert not veille.findings.list(news.id)
    click(tab, "Undo", "button")
    assert veille.findings.list(news.id) == [finding]

    model.script("- Version 2.4.0 is out", "- Version 2.4.0 is out", fails(400, "No such model"))
    job = veille.jobs.create("1d", "Go.", continuity=True)
    _, silent, failed = (veille.runs.now(job.id) for _ in range(3))
    tab.goto(f"/runs/{silent.id}")
    expect(tab.locator(".lead")).to_contain_text("1 repeat left out")
    click(tab, "This was news", "button")
    tab.goto("/reports")
    expect(tab.locator(f"#report-{silent.id}")).to_contain_text("Version 2.4.0 is out")
    assert silent.id in [hit.run_id for hit in veille.archive.search("version").hits]

    tab.goto("/incidents")
    click(tab, "See the run")
    assert tab.url.endswith(failed.id)

    veille.memory.add("Ada likes tea")
    veille.memory.replace("Ada likes tea", "Ada likes figs")
    tab.goto("/memory")
    expect(tab.get_by_role("button", name="Undo")).to_have_count(1)
    click(tab, "Undo", "button")
    assert veille.memory.show("memory")[0].entries == ("Ada likes tea",)


def test_the_link_in_a_mail_opens_the_report_from_another_site(program, veille, url, site, smtp, monkeypatch):
    mails = smtp().mails
    monkeypatch.setenv("VEILLE_PUBLIC_URL", url)
    Author(veille, deliver="email").reports("Tea is up")
    site.serve(mails[0].get_body(["html"]).get_content())
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=program).new_page()
        for title in ("Sign in", "news: Tea is up"):
            tab.goto(site.url().replace("127.0.0.1", "localhost"))  # so that the strict cookie is withheld
            tab.get_by_role("link", name="Open in veille").click()
            tab.wait_for_url(f"{url}/**")
            expect(tab).to_have_title(f"{title} · veille")
            tab.goto(sign_in_link(veille.home, url, TOKEN))
