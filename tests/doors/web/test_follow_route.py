from tests.support.feeds import feed


def test_follow_makes_a_job_of_a_pages_feed(api, site):
    site.serve('<link rel="alternate" type="application/rss+xml" href="/feed"><p>A blog</p>')
    site.serve(feed(1), "/feed")
    done = api.post("/api/jobs/brief/follow", json={"addresses": [site.url()], "schedule": "every 1h"}).json()
    assert (done["is_new_job"], done["followed"][0]["source"]["url"]) == (True, site.url("/feed"))
    assert api.post("/api/jobs/brief/follow", json={"topic": ["tea"]}).status_code == 422
