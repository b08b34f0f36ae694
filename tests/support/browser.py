"""A real Chromium, and the keyboard. Any console error, or any request to another origin, fails a test."""

import os
from contextlib import contextmanager

import pytest

from veille.errors import BlockedError
from veille.settings import Settings
from veille.sources.browser import find_browser

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

ARGUMENTS = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings")
PATIENCE_MS = 30_000


def chromium(home):
    try:
        return find_browser(Settings(home, os.environ))
    except BlockedError as error:
        if os.environ.get("VEILLE_TEST_BROWSER"):
            raise
        pytest.skip(str(error))


def _is_harmless(message):
    """Chromium's advice; a source's form that comes back refused; or an address without the base."""
    is_typed_address = "status of 401" in message.text and "/s/" not in message.location["url"]
    is_refused_edit = "status of 400" in message.text and "/sources/" in message.location["url"]
    return message.type == "verbose" or is_typed_address or is_refused_edit


@contextmanager
def new_tab(program, url, *arguments, **options):
    expect.set_options(timeout=PATIENCE_MS)
    faults = []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=[*ARGUMENTS, *arguments])
        tab = browser.new_page(base_url=url, **options)
        tab.on("console", lambda message: _is_harmless(message) or faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda asked: asked.url.startswith(f"{url}/") or faults.append(asked.url))
        yield tab
    assert not faults, faults


def tab_to(page, locator):
    """Reach a control by the keyboard alone. Every stop on the way must show that it has the focus."""
    expect(locator).to_be_visible()
    for _ in range(60):
        page.keyboard.press("Tab")
        assert page.evaluate("() => getComputedStyle(document.activeElement).outlineStyle") != "none"
        if locator.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab does not reach {locator}")


def press(page, role, name):
    tab_to(page, page.get_by_role(role, name=name))
    page.keyboard.press("Enter")


def type_in(page, label, text):
    tab_to(page, page.get_by_label(label, exact=True))
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.insert_text(text)


def unfold(tab, words):
    tab_to(tab, tab.locator("summary", has_text=words).first)
    tab.keyboard.press("Enter")
