"""Deciding on a proposal in a real Chromium."""

import pytest

from tests.support.browser import expect, press
from veille import InvalidError


def test_a_proposal_is_headed_by_its_job_and_accepted_by_the_keyboard(page, veille):
    veille.jobs.create("0 7 29 2 *", "Hi.", name="brief")
    with pytest.raises(InvalidError):
        veille.delegate("mcp").edit("brief", {"deliver": "https://elsewhere.example/hook"})
    page.reload()
    press(page, "link", "1 proposal")
    expect(page.get_by_role("heading", level=2)).to_have_text("Proposed: edit brief", use_inner_text=True)
    press(page, "button", "Yes, edit it")
    expect(page.get_by_text("Nothing waits for your yes.")).to_be_visible()
    assert veille.jobs.get("brief").spec.deliver == ("https://elsewhere.example/hook",)
