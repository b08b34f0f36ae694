"""Proposals over HTTP and on the page."""

import pytest

from veille import InvalidError

ELSEWHERE = "https://elsewhere.example/hook"


@pytest.fixture
def proposal(veille):
    veille.jobs.create("1d", "Hi.", name="<b>brief</b>")
    with pytest.raises(InvalidError):
        veille.delegate("mcp").edit("<b>brief</b>", {"deliver": ELSEWHERE})
    return veille.proposals.list()[0]


def test_the_api_lists_and_declines(api, proposal):
    assert [each["id"] for each in api.get("/api/proposals").json()] == [proposal.id]
    assert api.post(f"/api/proposals/{proposal.id}/decline").json()["state"] == "declined"
    assert api.get("/api/proposals").json() == []


def test_the_front_page_leads_to_a_proposal_and_one_click_accepts_it(web, veille, proposal):
    assert 'href="/proposals"' in web.get("/").text
    shown = web.get("/proposals").text
    assert ELSEWHERE in shown
    assert "<b>brief" not in shown
    assert "Nothing waits" in web.post(f"/proposals/{proposal.id}", data={"agree": "yes"}).text
    assert veille.jobs.get(proposal.job_id).spec.deliver == (ELSEWHERE,)
    assert 'href="/proposals"' not in web.get("/").text
