import pytest

from tests.support.archive import Author

pytestmark = pytest.mark.both_databases


@pytest.fixture
def news(veille):
    return Author(veille)


@pytest.mark.parametrize(("path", "key"), [("/api/search", "run_id"), ("/api/reports", "id")])
def test_the_link_header_leads_to_the_next_page(api, news, path, key):
    older, _ = news.reports("東京 one"), news.reports("東京 two")
    first = api.get(path, params={"q": "京", "limit": 1, "since": "1d"})
    second = api.get(first.url.join(first.links["next"]["url"]))
    assert [each[key] for each in second.json()] == [older.id]
    assert "link" not in second.headers


def test_read_state(api, news):
    run = news.reports("One")
    assert api.post(f"/api/runs/{run.id}/read").json() == {"marked": 1}
    assert api.get("/api/reports?unread=true").json() == []
    assert api.delete(f"/api/runs/{run.id}/read").json() == {"marked": 1}
    through = api.get("/api/reports/unread").json()["through"]
    news.reports("Two")
    assert api.post("/api/reports/read", json={"through": through}).status_code == 422
    assert api.post(f"/api/reports/read?through={through}").json() == {"marked": 1}
    assert [each["read"] for each in api.get("/api/reports").json()] == [False, True]


def test_feedback(api, news):
    path = "/api/jobs/news/feedback"
    added = api.post(path, json={"text": "Tea is up", "kind": "more"}).json()
    assert api.get(path).json() == [added]
    assert api.post(path, json={"text": "Tea", "kind": ["more"]}).status_code == 422
    assert api.delete(f"{path}/{added['id']}").json() == added
    assert api.delete(f"{path}/{added['id']}").status_code == 404


def test_stars_counts_and_undoing_mark_all(api, veille):
    job = Author(veille, "starred")
    first, second = job.reports("One"), job.reports("Two")
    assert api.post(f"/api/runs/{second.id}/star").json() == {"marked": 1}
    assert [run["top_story"] for run in api.get("/api/reports?starred=true").json()] == ["Two"]
    assert api.get("/api/reports?oldest_first=true").json()[0]["id"] == first.id
    assert api.delete(f"/api/runs/{second.id}/star").json() == {"marked": 1}
    assert api.post("/api/reports/read").json() == api.delete("/api/reports/read").json() == {"marked": 2}
    assert api.get("/api/reports/unread/jobs").json() == {job.id: 2}
