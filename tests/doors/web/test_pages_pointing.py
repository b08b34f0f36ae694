import json

from tests.support.pages import filled, found, texts

PAGE = "<h1>Acme</h1><p>Batch 5</p><p>We make anvils</p>"


def choose(web, form, line=1):
    """The form once a line has been pointed at, and the first offer taken."""
    value = found(web.post("/preview/monitor", data=form), "[name=line]")[line].attrs["value"]
    offers = web.post("/preview/offers?wish=ignore", data=form | {"line": value})
    return form | {
        "filters": json.dumps([json.loads(found(offers, "[data-filter]")[0].attrs["data-filter"])])
    }


def test_the_form_sets_a_filter_on_the_source_that_was_looked_at(web, veille, site):
    site.serve(PAGE, "/b")
    job = veille.jobs.create("every 1h", sources=[site.url("/a"), site.url("/b?token=quite-a-secret")])
    path = f"/jobs/{job.id}/edit"
    web.post(path, data=choose(web, filled(web.get(path)) | {"looked_at": "2"}))
    first, second = veille.jobs.get(job.id).spec.all_sources()
    assert not first.ignore
    assert second.ignore[0].startswith("^Batch ")
    assert second.url.endswith("quite-a-secret")


def test_a_chosen_filter_outlives_a_refused_form(web, veille, site):
    site.serve(PAGE)
    form = choose(web, filled(web.get("/jobs/new")) | {"monitor_url": site.url()})
    refused = web.post("/jobs/new", data=form | {"schedule": "whenever"})
    web.post("/jobs/new", data=filled(refused) | {"schedule": "every 1h"})
    assert veille.jobs.list()[0].spec.ignore


def test_a_chosen_filter_does_not_follow_another_address(web, veille, site):
    site.serve(PAGE)
    form = choose(web, filled(web.get("/jobs/new")) | {"monitor_url": site.url()})
    web.post("/jobs/new", data=form | {"monitor_url": site.url("/other")})
    assert not veille.jobs.list()[0].spec.ignore


def test_a_wish_without_a_line_says_to_choose_one(web, site):
    answer = web.post("/preview/offers?wish=only", data={"monitor_url": site.url()})
    assert "No line is chosen" in texts(answer, "p")[0]
