import re

from tests.support.tables import table
from tests.support.web import BEARER, TOKEN, sign_in
from veille.doors.web.access import derive_key
from veille.doors.web.guard import MAX_BODY_BYTES


def origin(client):
    return str(client.base_url).rstrip("/")


def test_every_route_but_the_health_check_needs_the_token(api, stranger):
    paths = api.get("/openapi.json").json()["paths"] | {"/": ["get"], "/openapi.json": ["get"], "/x": ["put"]}
    for path, methods in paths.items():
        for method in methods:
            answer = stranger.request(method, re.sub(r"{\w+}", "x", path))
            assert answer.status_code == (200 if path == "/healthz" else 401), (method, path)


def test_only_the_whole_token_as_a_bearer_is_taken(stranger):
    def status(value):
        return stranger.get("/api/jobs", headers={"Authorization": value}).status_code

    wrong = ["Bearer", TOKEN, f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", b"Bearer \xe9", f"Basic {TOKEN}"]
    assert {status(value) for value in wrong} == {401}
    assert stranger.get("/api/jobs", params={"token": TOKEN}).status_code == 401
    assert status(f"bearer  {TOKEN}") == 200


def test_the_link_sets_a_strict_cookie_for_a_secret_path_and_leaves_a_clean_address(stranger):
    answer = sign_in(stranger)
    assert answer.status_code == 303
    base, cookie = answer.headers["location"], answer.headers["set-cookie"]
    assert re.fullmatch("/s/[0-9a-f]{24}/", base)
    assert {"httponly", "samesite=strict", f"path={base[:-1]}"} <= set(cookie.lower().split("; "))
    assert TOKEN not in cookie
    assert stranger.get(f"{base}api/jobs").status_code == 200


def test_neither_the_cookie_nor_its_path_opens_anything_alone(stranger):
    headers = sign_in(stranger).headers
    stranger.cookies.clear()
    assert stranger.get(headers["location"]).status_code == 401
    for path in ("/", "/api/jobs", f"/s/{'0' * 24}/"):
        assert stranger.get(path, headers={"Cookie": headers["set-cookie"].split(";")[0]}).status_code == 401


def test_a_link_on_a_page_leads_back_under_that_pages_base(stranger):
    base = sign_in(stranger).headers["location"]
    answer = stranger.post("/jobs/a%2Fb?x=%26", headers={"Referer": f"{origin(stranger)}{base}jobs"})
    assert (answer.status_code, answer.headers["location"]) == (307, f"{base}jobs/a%2Fb?x=%26")
    assert stranger.get("/", headers={"Referer": f"{origin(stranger)}/jobs"}).status_code == 401


def test_the_token_in_an_address_signs_nobody_in(stranger):
    assert stranger.get("/", params={"token": TOKEN}).status_code == 401


def test_a_browser_that_is_not_signed_in_is_told_how(stranger):
    answer = stranger.get("/", params={"token": "stale"}, headers={"Accept": "text/html"})
    assert answer.status_code == 401
    assert "<code>veille link</code>" in answer.text
    assert not stranger.cookies


def test_the_cookie_changes_things_only_from_our_own_origin(stranger, shell_job, veille):
    shell_job()
    pause = f"{sign_in(stranger).headers['location']}api/jobs/greet/pause"
    for other in ({}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "http://other.test"}):
        assert stranger.post(pause, headers=other).status_code == 403
    assert veille.jobs.get("greet").state == "scheduled"
    answer = stranger.post(pause, headers={"Origin": origin(stranger)})
    assert answer.json()["state"] == "paused"


def test_a_foreign_origin_is_refused_even_with_the_token(api):
    assert api.get("/api/jobs", headers={"Origin": "https://other.test"}).status_code == 403


def test_only_known_host_names_are_served(api):
    def status(host):
        return api.get("/healthz", headers={"Host": host}).status_code

    assert {status(host) for host in ("localhost", "LOCALHOST:1", "[::1]:80", "veille.test:443")} == {200}
    assert {status(host) for host in ("other.test", "localhost.other.test", "a@localhost", "[", "")} == {400}


def test_every_answer_carries_the_security_headers(api, stranger):
    answers = [
        api.get("/api/jobs"),
        api.get("/nothing"),
        stranger.get("/"),
        stranger.get("/static/veille.css"),
    ]
    assert [answer.status_code for answer in answers] == [200, 404, 401, 200]
    for answer in answers:
        policy = answer.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert answer.headers["x-content-type-options"] == "nosniff"
        assert answer.headers["referrer-policy"] == "same-origin"
        assert answer.headers["cache-control"] == "no-store"


def test_the_open_folder_opens_nothing_else(stranger):
    for path in ("/static/%2e%2e/app.py", "/static/%2e%2e/api/jobs", "/static/%00"):
        assert stranger.get(path).status_code == 404


@table("chunked", {"declared length": False, "chunked": True})
def test_the_body_limit_holds_with_or_without_a_declared_length(api, chunked):
    def status(size):
        body = b" " * size
        return api.post("/api/jobs", content=iter([body]) if chunked else body).status_code

    assert status(MAX_BODY_BYTES) == 422
    assert status(MAX_BODY_BYTES + 1) == 413


def test_there_is_no_swagger_page(api):
    assert {api.get(path).status_code for path in ("/docs", "/redoc")} == {404}


def test_the_feed_token_reads_the_feed_and_nothing_else(stranger):
    key = derive_key(TOKEN, "feed")
    assert stranger.get("/feed.atom").headers["www-authenticate"].startswith("Basic")
    for way in (
        {"params": {"token": key}},
        {"auth": ("", key)},
        {"auth": ("me", TOKEN)},
        {"headers": BEARER},
    ):
        assert stranger.get("/feed.atom", **way).status_code == 200
    assert stranger.get("/feed.atom", params={"token": TOKEN}).status_code == 401
    assert stranger.get("/feed.atom", headers={"Authorization": "Basic a"}).status_code == 401
    for path in ("/", "/api/jobs", "/metrics"):
        for way in (
            {"params": {"token": key}},
            {"auth": ("", key)},
            {"headers": {"Authorization": f"Bearer {key}"}},
        ):
            assert stranger.get(path, **way).status_code == 401
