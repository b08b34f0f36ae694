"""The pages in a real Chromium."""

import threading

import pytest

from tests.support.browser import expect
from tests.support.model import calls

MARKUP = """"'></textarea></title><script>document.title='ran'</script><img src=/x id=planted>{{7*7}}"""
LONG = "w" * 90


def test_progress_is_live_and_a_run_outlives_its_page(page, veille, model):
    is_asked, may_answer = threading.Event(), threading.Event()
    model.script(lambda _: is_asked.set() or (may_answer.wait(300) and "Good morning"))
    job = veille.jobs.create("every 1h", "Greet me")
    page.goto(f"/jobs/{job.id}")
    page.get_by_role("button", name="Run now").click()
    expect(page.locator("#progress [aria-current]")).to_have_text("write")
    assert is_asked.wait(300)  # the server first loads the model's libraries, which a busy machine drags out
    page.reload()
    page.get_by_role("button", name="Run now").click()
    expect(page.get_by_role("status")).to_contain_text("running")
    page.locator(".runs a").click()
    expect(page.locator(".lead .status")).to_have_text("running")
    may_answer.set()
    expect(page.locator(".prose")).to_have_text("Good morning")


def test_outside_text_stays_text_and_every_page_fits_a_phone(page, veille, site, hook, model):
    text = f"{MARKUP} {LONG}"
    job = veille.jobs.create("every 1h", text, name=text, monitor_url=site.url(f"/?{LONG}"))
    table = f"{'|column' * 20}|\n{'|-:' * 20}|"
    report = f"{text}\n\n![x]({hook.url('/x.png')}) [x](javascript:alert(1))\n\n{table}\n\n```\n{text}\n```"
    model.script("First", calls("notepad_set", key=MARKUP, value=text), report)
    for body in ("Nothing yet", text):
        site.serve(body, content_type="text/plain")
        run = veille.runs.now(job.id)
    veille.memory.add(text)
    veille.jobs.edit(job.id, select=f"#{LONG}")
    site.serve("<p>Moved</p>")
    assert veille.runs.now(job.id).status == "failed"
    veille.jobs.edit(job.id, select=None)
    site.serve(text, content_type="text/plain")

    page.set_viewport_size({"width": 375, "height": 700})
    paths = ["/", "/reports", "/jobs", "/incidents", "/memory", "/usage", f"/runs/{run.id}"]
    for path in [*paths, *(f"/jobs/{job.id}{rest}" for rest in ("", "/delete", "/edit"))]:
        page.goto(path)
        if path.endswith("/edit"):
            page.get_by_role("button", name="Look at the page").click()
            expect(page.locator("#seen")).to_contain_text(MARKUP)
        page.evaluate("() => document.querySelectorAll('details').forEach(each => each.open = true)")
        assert MARKUP in page.locator("main").inner_text(), path
        assert not page.locator("#planted, main img, body script, [href^=javascript]").count(), path
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 375, path
    assert not hook.requests


@pytest.fixture
def no_zone_is_set(home, monkeypatch):
    monkeypatch.delenv("VEILLE_TIMEZONE")


def test_a_form_is_kept_on_going_back_and_acts_once_on_a_double_click(no_zone_is_set, page, veille):
    page.goto("/jobs/new")
    page.get_by_label("Prompt", exact=True).fill("A long prompt")
    page.get_by_role("link", name="Memory").click()
    page.go_back()
    expect(page.get_by_label("Prompt", exact=True)).to_have_value("A long prompt")
    page.get_by_role("button", name="Create job").dblclick()
    expect(page.locator("h1")).to_have_text("A long prompt")
    assert [job.spec.timezone for job in veille.jobs.list()] == ["Asia/Tokyo"]
    page.get_by_role("link", name="New job").click()
    page.get_by_role("link", name="every setting").click()
    expect(page.get_by_label("Prompt", exact=True)).to_be_empty()


def test_a_note_that_is_being_typed_outlives_a_run_and_overwrites_nothing(page, veille, model):
    model.script(calls("notepad_set", key="seen", value="2.0"), "Done")
    job = veille.jobs.create("every 1h", "Look")
    veille.notepads.set(job.id, "seen", "1.0")
    page.goto(f"/jobs/{job.id}")
    page.locator("#notepad summary").first.click()
    note = page.get_by_label("Value of seen")
    note.fill("mine")
    page.get_by_role("button", name="Run now").click()
    page.get_by_role("status").get_by_role("link", name="See the run").click()
    page.go_back()
    expect(note).to_have_value("mine")
    expect(page.locator("[name=was]")).to_have_value("1.0")  # so that saving it is refused


def test_on_a_phone_the_preview_is_under_its_address_and_never_stale(page, site):
    site.serve("<h1>Page A</h1><p>Version 2.4 is out</p>")
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto("/jobs/new")
    address, look = page.get_by_label("Page to watch"), page.get_by_role("button", name="Look at the page")
    address.fill(site.url())
    expect(look).to_be_in_viewport()
    look.click()
    expect(page.locator("#seen")).to_contain_text("Page A")
    address.fill(site.url("/b"))
    expect(page.locator("#seen")).not_to_contain_text("Page A")
    page.route("**/preview/monitor", lambda _: None)  # the answer never comes
    look.click()
    expect(page.locator("#seen")).to_contain_text("Looking at the page")


def test_saving_warns_of_a_missing_page_and_of_selectors_that_match_nothing(page, veille, site):
    site.serve("<h1>Prices</h1><p>Ten dollars</p>")
    for settings, warning in (
        ({"monitor_url": site.url("/gone")}, "404"),
        ({"monitor_url": site.url(), "select": "#plans"}, "matches nothing"),
        ({"monitor_url": site.url(), "exclude": ".ads"}, "leaves out nothing"),
    ):
        page.goto(f"/jobs/{veille.jobs.create('every 1h', **settings).id}/edit")
        page.get_by_role("button", name="Save changes").click()
        expect(page.locator("#first-look")).to_contain_text(warning)


def test_arabic_runs_from_right_to_left(page, veille, site):
    job = veille.jobs.create("every 1h", monitor_url=site.url())
    for price in ("عشرة", "خمسة"):
        site.serve(f"السعر {price} دولارات فقط", content_type="text/plain; charset=utf-8")
        run = veille.runs.now(job.id)
    page.goto(f"/runs/{run.id}")
    expect(page.locator(".diff ins")).to_have_css("direction", "rtl")
