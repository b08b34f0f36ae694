"""Asking about a report in a real Chromium, by the keyboard alone."""

from tests.doors.web.test_pages_browser import LONG, MARKUP
from tests.support.browser import expect, press, type_in
from tests.support.model import calls
from tests.support.tables import table


@table("width", {"desktop": 1280, "phone": 360})
def test_a_follow_up_is_answered_and_its_proposal_accepted(page, veille, model, tmp_path, width):
    model.script(
        "- Acme's team plan went from $10 to **$12** a month.",
        "A rise of a fifth, the first since **March**.",
        calls("edit_job", job="Acme", prompt=f"Only rises. {MARKUP} {LONG}"),
        f"See below. {MARKUP} ![](http://127.0.0.1:1/image)",
    )
    run = veille.runs.now(veille.jobs.create("0 7 29 2 *", "Prices?", name="Acme").id)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"/runs/{run.id}")
    type_in(page, "Your question", "Is that a lot?")
    # While a form is on its way the browser answers no question about the page, so the page notes it down.
    page.evaluate("addEventListener('submit', () => { sessionStorage.shown = ask.innerText })")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".exchange")).to_be_focused()
    assert "Waiting for the answer" in page.evaluate("sessionStorage.shown")
    expect(page.get_by_label("Your question")).to_be_empty()
    type_in(page, "Your question", "Tell me only of rises")
    press(page, "button", "Ask")
    expect(page.locator(".proposal")).to_contain_text(MARKUP)
    expect(page.locator("#planted")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert veille.jobs.get("Acme").spec.prompt == "Prices?"
    page.screenshot(path=tmp_path / "proposal.png", full_page=True)
    press(page, "button", "Yes, edit it")
    expect(page.locator(".proposal:focus .outcome")).to_contain_text("Updated job")
    assert veille.jobs.get("Acme").spec.prompt.startswith("Only rises.")
