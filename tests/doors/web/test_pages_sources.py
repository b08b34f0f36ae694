"""A job's sources on its pages, and in its form."""

import re

import pytest

from tests.support.briefing import last_message
from tests.support.feeds import feed
from tests.support.pages import edit, filled, found, submit, texts
from tests.support.tables import table
from veille.doors.web.pages.sources import MAX_UPLOAD_BYTES

pytestmark = pytest.mark.both_databases

RSS = "application/rss+xml"
OPML = b"""<opml><body><outline text="Acme" xmlUrl="https://acme.example/feed"/>
<outline text="&lt;b&gt;Bare" htmlUrl="https://bare.example/"/></body></opml>"""
OWN = [
    {"url": "https://a.example/?token=s3cr3t-s3cr3t-1", "name": "Café  “A”", "select": ["main #news"]},
    {"url": "https://b.example/", "headers": ["Authorization: Bearer s3cr3t-s3cr3t-2"], "select": []},
    {"url": "https://c.example/", "body": '{\n"password": "s3cr3t-s3cr3t-3"\n}', "when": ["price < 3"]},
]


@pytest.fixture
def briefing(veille, site):
    site.serve(feed(1), "/good", content_type=RSS)
    site.serve("Gone", "/bad", status=404)
    sources = [{"url": site.url("/good"), "name": "Good"}, {"url": site.url("/bad"), "name": "Bad"}]
    return veille.jobs.create("1d", name="news", sources=sources)


def names(veille, job):
    return [each.name for each in veille.sources.list(job.id)]


def removal(web, job):
    """The form that removes the job's first source."""
    first = found(web.get(f"/jobs/{job.id}"), ".source a")[0].attrs["href"]
    return found(web.get(first), ".lead form")[0]


def upload(web, job, data):
    return web.post(f"/jobs/{job.id}/sources/import", files={"file": ("feeds.opml", data)})


def test_a_failing_source_comes_first_with_its_error(web, briefing):
    page = web.post(f"/jobs/{briefing.id}/sources/check")
    assert texts(page, ".source .status") == ["failing", "healthy"]
    assert "404" in texts(page, ".source .about")[0]


def test_what_a_check_finds_waits_on_the_page_until_a_run(web, veille, site, briefing):
    veille.runs.now(briefing.id)
    site.serve(feed(*range(1, 24)), "/good", content_type=RSS)
    page = web.post(f"/jobs/{briefing.id}/sources/check")
    assert texts(page, "#sources [role=status]") == ["The check made 22 new findings."]
    assert len(found(page, "#waiting .finding")) == 20
    assert len(found(web.get(found(page, "#waiting .pager a")[0].attrs["href"]), "#waiting .finding")) == 22
    veille.runs.now(briefing.id)
    assert not found(web.get(f"/jobs/{briefing.id}"), "#waiting")


def test_a_check_in_which_every_source_fails_says_why(web, site, job):
    site.serve("Gone", status=404)
    assert "404" in texts(web.post(f"/jobs/{job.id}/sources/check"), "[role=alert]")[0]


def test_many_failing_sources_do_not_bury_the_page_in_incidents(web, veille, site):
    job = veille.jobs.create("1d", sources=[site.url(f"/gone{n}") for n in range(5)] + [site.url()])
    site.serve("<p>All is well here</p>")
    page = web.post(f"/jobs/{job.id}/sources/check")
    assert len(found(page, ".incident")) == 3
    assert len(found(web.get(found(page, ".incident .quiet a")[0].attrs["href"]), ".source")) == 5
    assert "2 more incidents" in texts(page, "#more-incidents")[0]


def test_a_thousand_sources_are_paged_and_searched(web, veille):
    job = veille.jobs.create("1d", sources=[f"https://site{n}.example/" for n in range(1000)])
    assert len(found(web.get(f"/jobs/{job.id}"), ".source")) == 8
    assert texts(web.get(f"/jobs/{job.id}/sources?p=99"), ".source .about")[0] == "https://site950.example/"
    assert texts(web.get(f"/jobs/{job.id}/sources?q=SITE777"), ".source .about") == [
        "https://site777.example/"
    ]


def test_a_source_is_added_once(web, veille, site, briefing):
    site.serve(feed(1), "/acme", content_type=RSS)
    for name in ("Acme", ""):
        form = found(web.get(f"/jobs/{briefing.id}"), "#add-source")[0]
        submit(web, form, url=site.url("/acme"), name=name)
    assert names(veille, briefing) == ["Good", "Bad", "Acme"]


def test_a_refused_address_comes_back_as_typed(web, briefing):
    page = web.post(f"/jobs/{briefing.id}/sources/add", data={"url": "ftp://acme.example"})
    assert found(page, "[role=alert]")
    assert found(page, "#add-source [name=url]")[0].attrs["value"] == "ftp://acme.example"


def test_the_source_that_was_chosen_is_removed_though_another_is_named_like_its_number(web, veille):
    sources = ["https://a.example/", {"url": "https://b.example/", "name": "1"}]
    job = veille.jobs.create("1d", sources=sources)
    submit(web, removal(web, job))
    assert names(veille, job) == ["1"]


def test_a_stale_page_removes_nothing(web, veille, briefing):
    form = removal(web, briefing)
    veille.sources.remove(briefing.id, "Good")
    assert submit(web, form).status_code == 409
    assert names(veille, briefing) == ["Bad"]


def test_an_upload_tells_what_was_added_and_skipped(web, veille, briefing):
    page = upload(web, briefing, OPML)
    assert texts(page, "#imported [role=status]") == ["1 feed added, 0 already there, 1 skipped."]
    assert texts(page, "#imported [open] li") == ["<b>Bare It has no feed address"]
    assert names(veille, briefing) == ["Good", "Bad", "Acme"]


def test_the_largest_file_passes_the_guard(web, briefing):
    assert found(upload(web, briefing, OPML.ljust(MAX_UPLOAD_BYTES)), "#imported")


@table(
    ("size", "start", "words"),
    {
        "empty": (0, b"", "No file came"),
        "not OPML": (0, b"\x89PNG\r\n", "not OPML"),
        "over the limit": (MAX_UPLOAD_BYTES + 1, OPML, "2,000,000 bytes"),
    },
)
def test_a_bad_upload_is_refused(web, briefing, size, start, words):
    assert words in texts(upload(web, briefing, start.ljust(size)), "[role=alert]")[0]


def test_a_malformed_upload_is_refused(web, briefing):
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    page = web.post(f"/jobs/{briefing.id}/sources/import", content=b"nonsense", headers=headers)
    assert "No file came" in texts(page, "[role=alert]")[0]


@table(("path",), {"the job": ("",), "its sources": ("/sources",)})
def test_no_page_shows_the_secrets_of_a_source(web, veille, path):
    job = veille.jobs.create("1d", sources=OWN)
    page = web.get(f"/jobs/{job.id}{path}")
    assert "b.example" in page.text
    assert "s3cr3t" not in page.text


def test_the_form_of_a_briefing_leaves_its_sources_to_their_own_page(web, veille):
    job = veille.jobs.create("1d", sources=OWN)
    page = web.get(f"/jobs/{job.id}/edit")
    assert not filled(page).keys() & {"sources", "monitor_url", "monitor_script"}
    assert found(page, "#sources a")[0].attrs["href"] == f"/jobs/{job.id}/sources"
    edit(web, job, name="renamed", monitor_url="d.example", sources="e.example")
    assert veille.jobs.get(job.id).spec == job.spec.changed({"name": "renamed"})


def test_a_sole_page_with_options_of_its_own_is_edited_in_the_form(web, veille):
    job = veille.jobs.create("1d", sources=[{"url": "https://a.example/old", "name": "A", "select": "h1"}])
    edit(web, job, monitor_url="https://a.example/new")
    (source,) = veille.jobs.get(job.id).spec.all_sources()
    assert (source.url, source.name, source.select) == ("https://a.example/new", "A", ("h1",))


def test_a_briefing_from_many_sources_is_set_up_by_the_page_alone(web, veille, site, model):
    for word in ("North", "South"):
        site.serve(feed(1, word=word), f"/{word}", content_type=RSS)
    web.post("/jobs/new", data=filled(web.get("/jobs/new")) | {"prompt": "What matters?"})
    (job,) = veille.jobs.list()
    upload(web, job, f'<opml><outline xmlUrl="{site.url("/North")}"/></opml>'.encode())
    web.post(f"/jobs/{job.id}/sources/add", data={"url": site.url("/South")})
    assert texts(web.post(f"/jobs/{job.id}/sources/check"), ".source .status") == ["healthy", "healthy"]
    site.serve(feed(2, 1, word="South"), "/South", content_type=RSS)
    model.script("- The south has news")
    page = web.post(f"/jobs/{job.id}/run")
    assert "The south has news" in texts(page, ".report")[0]
    assert "South no2x" in texts(page, "#findings")[0]


def test_a_file_over_the_guards_limit_is_refused_with_a_page(web, briefing):
    web.headers["Accept"] = "text/html"
    assert "The body is too large" in texts(upload(web, briefing, bytes(3 << 20)), "main")[0]


def test_a_mailbox_is_taken_by_the_forms_and_a_password_in_it_is_not_shown_again(web, veille):
    box, new = "imaps://me@home.example@mail.example/News", filled(web.get("/jobs/new")) | {"schedule": "1d"}
    with_password = box.replace("@mail", ":hunter2@mail")

    refusals = [web.post("/jobs/new", data=new | {"monitor_url": with_password})]
    web.post("/jobs/new", data=filled(refusals[0]) | {"monitor_url": box})
    (job,) = veille.jobs.list()
    refusals.append(web.post(f"/jobs/{job.id}/sources/add", data={"url": with_password}))

    assert [each.url for each in veille.sources.list(job.id)] == [box]
    assert box in [each.url for each in veille.sources.list(job.id)]
    for page in refusals:
        assert "may not hold a password" in page.text
        assert "hunter2" not in page.text


def test_a_pasted_address_leads_to_its_feed_unless_the_page_itself_is_wanted(web, veille, site, briefing):
    site.serve(f'<link rel=alternate type="{RSS}" href="/news"><p>Our prices</p>', "/blog")
    site.serve(feed(1), "/news", content_type=RSS)
    page = web.post(f"/jobs/{briefing.id}/sources/add", data={"url": site.url("/blog")})
    assert texts(page, "#followed p")[0].startswith("Added the feed")
    web.post(f"/jobs/{briefing.id}/sources/add", data={"url": site.url("/blog"), "exact": "yes"})
    assert [each.url for each in veille.sources.list("news")[2:]] == [site.url("/news"), site.url("/blog")]


@table("more", {"followed": {}, "as it is": {"exact": "yes"}})
def test_a_new_source_does_not_inherit_the_selector_of_another(web, veille, site, more):
    site.serve("<p id=plans>The team plan costs $10</p>")
    site.serve("<p>The ferry runs again</p>", "/other")
    job = veille.jobs.create("1d", monitor_url=site.url(), select="#plans")
    web.post(f"/jobs/{job.id}/sources/add", data={"url": site.url("/other")} | more)
    assert texts(web.post(f"/jobs/{job.id}/sources/check"), ".source .status") == ["healthy", "healthy"]


def test_the_list_shows_which_are_dead_noisy_or_never_told(web, veille, site, model):
    names = ("Told", "Chatty", "Dull", "Dead", "New")
    for name in names:
        site.serve(feed(0, word=name), f"/{name}", content_type=RSS)
    job = veille.jobs.create(
        "1d", "Brief me.", sources=[{"url": site.url(f"/{n}"), "name": n} for n in names]
    )
    veille.runs.now(job.id)
    for name, count in (("Told", 2), ("Chatty", 21), ("Dull", 2)):
        site.serve(feed(*range(count), word=name), f"/{name}", content_type=RSS)
    site.serve("Gone", "/Dead", status=404)
    model.script(
        lambda asked: "- There is news. " + re.search(r"Told no1x.*(\[\^\d+\])", last_message(asked))[1]
    )
    assert veille.runs.now(job.id).tally.told == 1

    def listed(trait):
        return texts(web.get(f"/jobs/{job.id}/sources", params={"show": trait}), ".source a")

    assert [listed(each) for each in ("dead", "noisy", "never told")] == [
        ["Dead"],
        ["Chatty"],
        ["Chatty", "Dull"],
    ]
    row = texts(web.get("/jobs?state=failing"), ".jobs li")[0]
    assert "5 sources" in row
    assert "1 of 5 failing" in row


def test_a_page_that_is_edited_at_every_check_is_noisy_for_a_month(veille, site, job, clock):
    for count in range(16):
        clock.set(f"2031-01-{count + 1:02}T08:00:00Z")
        site.serve(f"<h1>Prices</h1><p>The team plan costs ${count} a month</p>")
        veille.findings.collect(job.id)
    assert "noisy" in veille.sources.get(job.id, "1").traits
    clock.set("2031-02-10T08:00:00Z")
    assert "noisy" not in veille.sources.get(job.id, "1").traits
