"""The page of one source."""

import os

import pytest

from tests.support.pages import found, submit, texts
from tests.support.tables import table

pytestmark = pytest.mark.both_databases

PAGE = """<div id=plans>
<p>Solo costs ${} a month</p><p>Anvils shipped: 5</p><p>Team costs $25 a month</p></div>
<div id=news><p>We have moved to the harbour</p></div>"""


@pytest.fixture(params=["alone", "among others"])
def path(request, veille, site):
    """The page of a source that has been checked once."""
    site.serve(PAGE.format(10))
    site.serve("<p>The ferry runs again</p>", "/other")
    others = [site.url("/other")] if request.param == "among others" else []
    job = veille.jobs.create("1d", name="acme", sources=[site.url(), *others], timezone="Asia/Tokyo")
    veille.runs.now(job.id)
    return f"/jobs/{job.id}/sources/{job.spec.sources[0].id}"


def options(veille):
    first, *others = veille.jobs.get("acme").spec.all_sources()
    assert all(not (each.select or each.ignore or each.match) for each in others)
    return first


def form_of(web, path):
    return found(web.get(path), "#source")[0]


def test_it_shows_its_own_findings_with_their_fates(web, veille, site, path):
    site.serve(PAGE.format(12))
    site.serve("<p>The ferry is cancelled</p>", "/other")
    veille.runs.now("acme")
    page = web.get(path)
    assert texts(page, "#health .status") == ["healthy"]
    assert texts(page, "#findings ins") == ["Solo costs $12 a month"]
    assert texts(page, "#findings dd") == ["1", "1", "0"]


def test_a_jobs_pages_are_in_its_zone_alone(web, path):
    for page in map(web.get, (path, path.partition("/sources")[0])):
        assert "JST" in page.text
        assert "UTC" not in page.text


def test_a_preview_shows_what_would_be_read_and_saves_nothing(web, veille, path):
    page = submit(web, form_of(web, path), select="#news", preview="yes")
    assert texts(page, "#source-preview li") == ["We have moved to the harbour"]
    assert options(veille).select == ()
    submit(web, found(page, "#source")[0])
    assert options(veille).select == ("#news",)


@table(("selector", "may_insist"), {"finds nothing": ("#absent", True), "is none": ("p[[", False)})
def test_a_wrong_selector_is_refused_as_typed(web, veille, path, selector, may_insist):
    page = submit(web, form_of(web, path), select=selector)
    assert selector in texts(page, "[role=alert]")[0]
    assert texts(page, "#select") == [selector]
    assert bool(found(page, "[name=anyway]")) is may_insist
    assert options(veille).select == ()


def test_an_edit_can_be_saved_while_the_site_is_down(web, veille, site, path):
    site.serve("Gone", status=404)
    page = submit(web, form_of(web, path), select="#news")
    submit(web, found(page, "#source")[0], anyway="yes")
    assert options(veille).select == ("#news",)


def test_a_stale_form_saves_only_what_was_changed_in_it(web, veille, path):
    form = form_of(web, path)
    veille.sources.edit("acme", "1", select="#plans")
    submit(web, form, name="Acme", match="team")
    saved = options(veille)
    assert (saved.name, saved.match, saved.select) == ("Acme", ("team",), ("#plans",))


def test_what_was_pointed_at_is_shown_in_words_and_removed_by_a_click(web, veille, path):
    for line, wish in (("Solo costs $10 a month", "only"), ("Anvils shipped: 5", "ignore")):
        offers = veille.filters.offer("acme", line, wish).offers
        veille.filters.add("acme", offers[0].filter)
    page = web.get(path)
    assert texts(page, "#filters li > span") == [
        "Only the part from “Solo costs $10 a month” to “Team costs $25 a month”",
        "Not lines like “Anvils shipped: 5”",
    ]
    page = submit(web, found(page, "#filters form")[0])
    assert (options(veille).select, len(options(veille).ignore)) == ((), 1)
    submit(web, found(page, "[role=status] form")[0], undo="yes")
    assert options(veille).select == ("#plans",)


def test_secrets_are_not_shown_and_outlast_an_edit(web, veille):
    own = {
        "url": "https://a.example/?token=s3cr3t-s3cr3t-1",
        "headers": ["Authorization: Bearer s3cr3t-s3cr3t-2"],
    }
    job = veille.jobs.create("1d", sources=["https://b.example/", own])
    page = web.get(f"/jobs/{job.id}/sources/2")
    assert "s3cr3t" not in page.text
    submit(web, found(page, "#source")[0], name="A")
    assert veille.jobs.get(job.id).spec.sources[1].settings() == own | {"name": "A"}
    moved = submit(web, found(page, "#source")[0], address="https://c.example/?token=***", anyway="yes")
    assert found(moved, "[role=alert]")


def test_a_field_that_was_also_changed_elsewhere_is_named_before_it_is_overwritten(web, veille, path):
    form = form_of(web, path)
    veille.sources.edit("acme", "1", select="#plans")
    page = submit(web, form, select="#news")
    assert "“Select” changed elsewhere" in texts(page, "[role=alert]")[0]
    assert options(veille).select == ("#plans",)
    submit(web, found(page, "#source")[0])
    assert options(veille).select == ("#news",)


def test_a_mailbox_takes_a_new_password_only_if_its_server_does(web, veille, home, account, monkeypatch):
    password = os.environ["VEILLE_IMAP_PASSWORD"]
    monkeypatch.delenv("VEILLE_IMAP_PASSWORD")
    job = veille.jobs.create("1d", sources=[account.address])
    path = f"/jobs/{job.id}/sources/1"
    refused = submit(web, found(web.get(path), "#password")[0], password="not-the-password")
    assert found(refused, "[role=alert]")
    assert "not-the-password" not in refused.text + (home / ".env").read_text()
    submit(web, found(refused, "#password")[0], password=password)
    assert veille.runs.now(job.id).error is None
