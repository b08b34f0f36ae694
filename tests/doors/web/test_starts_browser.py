"""The three starts and the pickers, in a real Chromium."""

import pytest

from tests.support.browser import chromium, expect, new_tab, press, type_in
from tests.support.feeds import feed, numbers_in
from tests.support.shops import shop
from tests.support.web import served

RSS = "application/rss+xml"
PLANS = (
    "<h1>Acme</h1><div id=plans><div class=plan><h2>Free</h2><p>$0 a month</p></div>"
    "<div class=plan><h2>Pro</h2><p>$10 a month</p></div></div><h2>About us</h2><p>We make anvils</p>"
)


def finish(page, button):
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
    press(page, "button", button)
    expect(page.get_by_text("It is set up")).to_be_visible()


def delivered(page, hook):
    press(page, "button", "Run now")
    page.wait_for_url("**/runs/*")
    return hook.posts.pop().json["text"]


def point_at_the_plans(page):
    press(page, "button", "Look at the page")
    expect(page.get_by_role("radio")).to_have_count(7)
    for key in ["Shift+Tab"] * 3 + ["ArrowUp"] * 2:
        page.keyboard.press(key)
    press(page, "button", "Watch only this part")
    expect(page.locator(".offer[open]")).to_be_visible()


@pytest.mark.parametrize("width", [1280, 360])
def test_each_start_leads_from_an_empty_home_to_a_delivered_report(home, veille, site, hook, width):
    site.serve('<link rel=alternate type="application/rss+xml" href="/feed"><p>A blog</p>', "/blog")
    site.serve(feed(1), "/feed", content_type=RSS)
    site.serve(PLANS, "/plans")
    site.serve(shop(279), "/kettle")
    program = chromium(home)
    with served() as server, new_tab(program, server.url, viewport={"width": width, "height": 800}) as page:

        def start(name):
            for job in veille.jobs.list():
                veille.jobs.remove(job.id)
            page.goto(server.link)
            press(page, "link", name)
            expect(page.locator("#times li").first).to_be_visible()

        start("Get a briefing")
        type_in(page, "Sites", f"{site.url('/blog')}\n{site.url('/plans')}")
        type_in(page, "A webhook’s address", hook.url())
        press(page, "button", "Write a sample")
        expect(page.locator("#tried")).to_contain_text("Story no1x")
        assert not veille.jobs.list(all=True)
        finish(page, "Create the briefing")
        site.serve(feed(2, 1), "/feed", content_type=RSS)
        assert numbers_in(delivered(page, hook)) == [2]

        start("Watch a page")
        type_in(page, "Page to watch", site.url("/plans"))
        point_at_the_plans(page)
        type_in(page, "A webhook’s address", hook.url())
        finish(page, "Start watching")  # with the offer still open
        assert veille.jobs.list()[0].spec.select == ("#plans",)
        assert "$10 a month" in delivered(page, hook)

        start("Set a price alert")
        type_in(page, "The product’s address", site.url("/kettle"))
        press(page, "button", "Read the price")
        expect(page.locator(".price")).to_contain_text("279")
        type_in(page, "Tell me when it is under", "299,90 €")
        page.keyboard.press("Tab")
        page.keyboard.press("Space")
        type_in(page, "A webhook’s address", hook.url())
        finish(page, "Create the alert")
        assert veille.jobs.list()[0].spec.when == ("price < 299,90 €", "in stock")
        assert "279" in delivered(page, hook)


def test_a_half_filled_start_outlives_the_settings_with_its_file(page, veille, site):
    page.goto("/start/briefing")
    page.get_by_label("What do you care about?").fill("Trains")
    page.get_by_text("Bring the feeds").click()
    opml = f'<opml><outline text="Été" xmlUrl="{site.url("/feed")}"/></opml>'.encode()
    page.locator("#opml_file").set_input_files({"name": "my.opml", "mimeType": "text/xml", "buffer": opml})
    expect(page.locator("#opml-kept")).to_contain_text("my.opml")
    page.get_by_label("How often").select_option("On chosen days")
    page.get_by_label("Thu").check()
    page.get_by_text("Read newsletters").click()
    page.get_by_label("Password").fill("hunter2-hunter2")
    assert "hunter2" not in page.evaluate("() => JSON.stringify(sessionStorage)")
    page.get_by_role("link", name="the settings").click()
    page.get_by_label("Time zone").select_option("Europe/Paris")
    page.get_by_role("button", name="Save the zone").click()
    expect(page.get_by_role("status")).to_contain_text("Saved")
    page.get_by_role("link", name="Back to your form").click()
    expect(page.get_by_label("Thu")).to_be_checked()
    page.get_by_role("button", name="Create the briefing").click()
    expect(page.get_by_text("It is set up")).to_be_visible()
    spec = veille.jobs.list()[0].spec
    assert (spec.prompt, spec.schedule, spec.sources[0].name) == ("Trains", "mon, thu at 08:00", "Été")


def test_the_full_form_picks_and_has_one_value_for_the_part_to_watch(page, veille, site):
    site.serve(PLANS)
    job = veille.jobs.create("0 7 29 2 *", monitor_url=site.url(), deliver="file:out.md")
    page.goto(f"/jobs/{job.id}/edit")
    expect(page.locator("#schedule")).to_be_visible()
    page.get_by_label("How often").select_option("Twice a day")
    expect(page.locator("#schedule")).to_be_hidden()
    page.get_by_label("An e-mail address").first.fill("ada@example.com")
    page.get_by_role("button", name="Look at the page").click()
    page.get_by_label("$10 a month").check()
    page.get_by_role("button", name="Save changes").click()
    expect(page.locator("#undecided")).to_be_visible()
    page.get_by_role("button", name="Watch only this part").click()
    page.get_by_role("button", name="Use this").first.click()
    expect(page.locator("#select")).to_have_value("#plans")
    page.evaluate("() => document.querySelectorAll('#job > div > details').forEach(each => each.open = true)")
    page.locator("#select").fill("h1")
    models = page.get_by_role("group", name="Model", exact=True)
    models.get_by_role("combobox").first.select_option("anthropic")
    known = page.locator("#model-known option").first.get_attribute("value")
    models.get_by_label("Pick a model").first.fill(known)
    page.get_by_role("button", name="Save changes").click()
    expect(page.get_by_role("button", name="Run now")).to_be_visible()
    spec = veille.jobs.get(job.id).spec
    assert (spec.select, spec.model) == (("h1",), f"anthropic:{known}")
    assert spec.schedule == "every day at 08:00 and 18:00"
    assert spec.deliver == (*job.spec.deliver, "email:ada@example.com")
