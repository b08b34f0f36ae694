"""The inbox, the search and feedback in a real Chromium, at two sizes and by the keyboard alone."""

import re

from tests.support.archive import Author
from tests.support.browser import expect, tab_to
from tests.support.tables import table


@table(("width",), {"desktop": (1280,), "phone": (375,)})
def test_reading_searching_and_teaching(page, veille, model, width):
    def press(key):
        """A key that leads to another page."""
        with page.expect_event("load"):
            page.keyboard.press(key)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width

    page.set_viewport_size({"width": width, "height": 800})
    Author(veille).reports("Rain at noon")
    veille.jobs.create("1d", "Go.", name="brief")
    model.script("- Café prices rose\n- Acme hired a chef", "- 東京の家賃", "- A quiet day")
    for _ in range(3):
        veille.runs.now("brief")

    page.goto("/reports")
    press("u")
    page.keyboard.press("j")
    press("m")
    expect(page.locator(".count.unread")).to_have_text("3 unread")
    expect(page.locator("article:focus")).to_contain_text("東京")
    press("o")
    press("j")
    expect(page.locator("#report")).to_contain_text("Café prices rose")

    tab_to(page, page.get_by_role("button", name="Less of this: Acme"))
    press("Enter")
    expect(page.get_by_role("button", name="Less of this: Acme")).to_have_attribute("aria-pressed", "true")
    tab_to(page, page.get_by_label("Feedback for this job"))
    page.keyboard.type("Just the main joke, ok")  # its letters are no shortcuts here
    press("Enter")
    assert [each.kind for each in veille.feedback.list("brief")] == ["less", "wish"]
    tab_to(page, page.get_by_role("button", name="Remove: Acme"))
    press("Enter")
    expect(page.locator("#feedback li")).to_have_text([re.compile("Just the main joke, ok")])

    press("/")
    page.get_by_role("searchbox").fill("cafe")
    press("Enter")
    expect(page.locator(".hit mark")).to_have_text("Café")

    page.goto("/reports")
    page.keyboard.press("f")
    page.keyboard.type("news")
    tab_to(page, page.get_by_role("button", name="Show"))
    press("Enter")
    expect(page.locator("article")).to_have_count(1)
    press("Shift+A")
    assert veille.inbox.unread().count == 0


def test_the_menu_keeps_to_one_line_on_a_phone_with_both_its_counts(page, veille, site):
    for monitor in ({}, {"monitor_url": site.url("/gone")}):
        veille.runs.now(veille.jobs.create("1d", "Greet me", **monitor).id)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/")
    expect(page.locator(".masthead .count")).to_have_count(2)
    assert len({each.bounding_box()["y"] for each in page.locator(".masthead nav a").all()}) == 1
