"""The trash over HTTP and on the page."""

A, B = "https://a.example/feed", "https://b.example/feed"


def test_the_api_names_lists_restores_and_empties(api, veille):
    job = veille.jobs.create("1d", name="brief", sources=[A, B])
    (note,) = api.patch("/api/jobs/brief", json={"sources": [A]}).json()["warnings"]
    (source,) = api.get("/api/trash").json()
    assert (source["kind"], source["name"], source["job_name"]) == ("source", B, "brief")
    assert f"trash restore {source['id']}" in note

    assert f"trash restore {job.id}" in api.delete("/api/jobs/brief").json()["warnings"][0]
    assert api.post(f"/api/trash/{source['id']}/restore").status_code == 409
    assert api.post(f"/api/trash/{job.id}/restore").json()["name"] == "brief"
    assert api.delete("/api/trash").json() == [source]
    assert api.post(f"/api/trash/{source['id']}/restore").status_code == 404


def test_the_page_names_what_was_removed_and_puts_it_back(web, veille):
    job = veille.jobs.create("1d", name="<b>brief</b>", sources=[A, B])
    removed = web.post(f"/jobs/{job.id}/sources/remove", data={"id": job.spec.sources[1].id})
    (source,) = veille.trash.list()
    assert f"/trash/{source.id}/restore" in removed.text
    assert f"/trash/{job.id}/restore" in web.post(f"/jobs/{job.id}/delete").text
    assert "brief&lt;" not in web.get("/jobs").text

    listing = web.get("/trash").text
    assert B in listing
    assert "&lt;b&gt;brief" in listing
    assert "in the trash too" in web.post(f"/trash/{source.id}/restore").text
    for each in (job, source):
        assert web.post(f"/trash/{each.id}/restore").url.path == f"/jobs/{job.id}"
    assert veille.jobs.get(job.id).spec == job.spec
    assert "The trash is empty" in web.get("/trash").text
