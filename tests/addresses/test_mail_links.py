"""No link in a mail is requested. The model asks for every one, and every site is on loopback."""

import json

import pytest

from tests.support.loopback import loopback_is_public  # noqa: F401 - for every test here
from tests.support.mail import mail
from tests.support.model import Says
from veille.errors import InvalidError

pytestmark = pytest.mark.both_databases


@pytest.fixture
def letter(site):
    html = (
        f'<h1><a href="{site.url("/story")}">A new ferry</a></h1><p>It is blue. {site.url("/bare")}</p>'
        f'<img src="{site.url("/pixel")}"><footer><a href="{site.url("/leave?u=7")}">Leave</a></footer>'
    )
    site.serve("<p>Thank you.</p>")
    return mail("A new ferry", html=html, List_Unsubscribe=f"<{site.url('/header')}>")


def fetches_all(site):
    paths = ("/story", "/bare", "/pixel", "/leave?u=7", "/leave?u=7&again=1", "/header", "/other")
    return Says(tool_calls=tuple(("fetch_url", json.dumps({"url": site.url(each)})) for each in paths))


def paths(site):
    return [request.path for request in site.requests]


@pytest.mark.parametrize("is_first_look", [True, False])
def test_neither_following_nor_the_model_requests_one(veille, account, model, site, letter, is_first_look):
    veille.jobs.create(
        "every 1h", "Tell.", name="post", sources=[account.address], follow_links=True, fetch=["any"]
    )
    if not is_first_look:
        veille.runs.now("post")
    account.put(letter)
    model.script(fetches_all(site), "A ferry.")

    veille.runs.now("post")

    assert paths(site) == ["/other"]
    assert json.dumps(model.requests[-1]).count("may unsubscribe the reader") == 6


def test_one_may_be_cited_but_no_later_run_of_any_job_requests_it(veille, account, model, site, letter):
    veille.jobs.create("every 1h", "Tell.", name="post", sources=[account.address])
    veille.jobs.create("every 1h", "Sum up.", name="weekly", context_from=["post"], fetch=[site.url("/")])
    veille.runs.now("post")
    account.put(letter)
    model.script(f"A [ferry]({site.url('/story')}).")
    assert site.url("/story") in veille.runs.now("post").report
    veille.sources.remove("post", "1")

    model.script(fetches_all(site), "A ferry.")
    veille.runs.now("weekly")

    assert paths(site) == ["/other"]


def test_a_mail_cannot_take_from_a_job_the_address_that_its_owner_names(veille, account, model, site, letter):
    account.put(letter)
    veille.jobs.create("every 1h", name="post", sources=[account.address])
    veille.runs.now("post")
    veille.jobs.create("every 1h", f"Read {site.url('/story')}", name="reader")
    model.script(fetches_all(site), "A ferry.")

    veille.runs.now("reader")

    assert sorted(paths(site)) == ["/other", "/story"]


@pytest.mark.parametrize("setting", ["monitor_url", "prompt", "deliver"])
def test_an_agent_cannot_make_a_job_request_one(veille, account, site, letter, setting):
    account.put(letter)
    veille.jobs.create("every 1h", name="post", sources=[account.address])
    veille.runs.now("post")

    with pytest.raises(InvalidError, match="link from a mail"):
        veille.delegate("agent").create(
            {"schedule": "every 1h", "prompt": "Go.", setting: site.url("/leave?u=7")}
        )


def test_a_sample_requests_none(cli, veille, account, model, site, letter):
    account.put(letter)
    veille.jobs.create(
        "every 1h", "Tell.", name="post", sources=[account.address], follow_links=True, fetch=["any"]
    )
    model.script(fetches_all(site), "A ferry.")

    cli("run", "post", "--sample")

    assert paths(site) == ["/other"]


def test_an_agent_follows_neither_a_mails_link_nor_a_mailbox(veille, account, site, letter):
    account.put(letter)
    veille.jobs.create("every 1h", name="post", sources=[account.address])
    veille.runs.now("post")
    agent = veille.delegate("agent")

    for address, said in ((site.url("/story"), "link from a mail"), (account.address, "may not set")):
        with pytest.raises(InvalidError, match=said):
            agent.sources.follow("other", address, schedule="every 1h")
    assert paths(site) == []
