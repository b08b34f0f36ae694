import re
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY
from xml.etree import ElementTree

import pytest

from tests.support.command import wait_until
from veille.records import to_json

ATOM = {"": "http://www.w3.org/2005/Atom"}


@pytest.fixture
def secretive(veille, site):
    return veille.jobs.create(
        "every 1h",
        name="secretive",
        monitor_url=site.url("/?token=hush-1"),
        headers=["Authorization: hush-2"],
        deliver=[site.url("/hook?key=hush-3"), site.url("/hook?key=hush-4")],
        paused_reason="later",
    )


def test_a_saved_job_carries_its_warnings_and_can_be_sent_back(api):
    made = api.post("/api/jobs", json={"schedule": "*/120 * * * *", "prompt": "Say hello"}).json()
    assert "nothing new" in made["warnings"][0]
    assert "once each hour" in made["warnings"][1]
    edited = api.patch(f"/api/jobs/{made['id']}", json=made | {"schedule": "every 2h"}).json()
    assert "warnings" not in edited


def test_a_job_is_made_read_edited_and_removed(api, veille):
    settings = {"schedule": "every 2h", "prompt": "Read https://acme.example/", "name": "Été", "repeat": 3}
    made = api.post("/api/jobs", json=settings)
    assert made.status_code == 201
    assert made.json() == to_json(veille.jobs.get("été")) == api.get(made.headers["location"]).json()
    edited = api.patch("/api/jobs/ÉTÉ", json={"prompt": "Bye", "repeat": None}).json()
    assert edited["prompt"] == "Bye"
    assert edited["repeat"] is None
    assert edited["schedule"] == "every 2h"
    assert api.get("/api/jobs").json() == [edited]
    assert api.delete("/api/jobs/été").json() == edited | {"warnings": [ANY]}
    assert api.get("/api/jobs/été").status_code == 404


def test_sending_back_a_fetched_job_changes_nothing(api, veille, secretive):
    fetched = api.get("/api/jobs/secretive")
    assert "hush" not in fetched.text
    assert api.patch("/api/jobs/secretive", json=fetched.json() | {"id": "x"}).json() == fetched.json()
    assert veille.jobs.get("secretive") == secretive


def test_masked_entries_survive_an_edit_of_their_list(api, veille, secretive):
    record = api.get("/api/jobs/secretive").json()
    record["deliver"].append("local")
    assert api.patch("/api/jobs/secretive", json=record).status_code == 200
    assert veille.jobs.get("secretive").spec.deliver == (*secretive.spec.deliver, "local")


def test_a_mask_is_never_stored(api, veille, secretive):
    record = api.get("/api/jobs/secretive").json()
    answers = [
        api.post("/api/jobs", json=record),
        api.patch("/api/jobs/secretive", json={"deliver": record["deliver"][:1]}),
        api.patch("/api/jobs/secretive", json={"monitor_url": record["monitor_url"] + "&page=2"}),
    ]
    for answer in answers:
        assert answer.status_code == 422
        assert "masked" in answer.json()["cause"]
    assert veille.jobs.list() == [secretive]


def test_a_job_is_paused_and_resumed(api, shell_job):
    shell_job()
    assert api.post("/api/jobs/greet/pause", json={"reason": "away"}).json()["paused_reason"] == "away"
    assert api.patch("/api/jobs/greet", json={"paused_reason": None}).json()["paused_reason"] is None
    resumed = api.post("/api/jobs/greet/resume", json={"at": "2099-01-01T00:00Z"}).json()
    assert resumed["state"] == "scheduled"
    assert resumed["next_run_at"] == "2099-01-01T00:00:00+00:00"
    assert api.patch("/api/jobs/greet", json={"paused": True}).json()["state"] == "paused"


def test_a_bad_body_is_refused_with_a_cause_and_a_fix(api, veille):
    sound = b'{"schedule": "1h", "prompt": "Hi", %b}'
    unreadable = [b"{", b"\xff\x00", b"[" * 100_000, b'"\\' * 100_000, sound % b'"repeat": NaN', b"9" * 5000]
    fields = [
        b'"self": 1',
        b'"\\ud800": 1',
        b'"paused": "no"',
        b'"deliver": [[]]',
        b'"name": {}',
        b'"repeat": 1e999',
    ]
    refused = [b"", b"[]", b'{"schedule": "maybe", "prompt": "Hi"}', *(sound % each for each in fields)]
    for status, bodies in ((400, unreadable), (422, refused)):
        for body in bodies:
            answer = api.post("/api/jobs", content=body)
            assert answer.status_code == status, body[:60]
            assert answer.json()["cause"]
            assert answer.json()["fix"]
    assert veille.jobs.list() == []


def test_a_byte_order_mark_and_brackets_in_text_are_fine(api):
    body = '\ufeff{"schedule": "1h",\r\n"prompt": "\\"[[[[[[[[[[[["}'
    assert api.post("/api/jobs", content=body.encode()).json()["prompt"] == '"[[[[[[[[[[[['


def test_a_run_is_waited_for_and_can_be_read_again(api, model):
    api.post("/api/jobs", json={"schedule": "1h", "prompt": "Any news?", "name": "news"})
    model.script("It shipped.")
    run = api.post("/api/jobs/news/run").json()
    assert run["status"] == "reported"
    assert run["report"] == "It shipped."
    for path in ("/api/jobs/news/runs", "/api/runs"):
        assert api.get(path).json() == [run]
    in_inbox = {"read": False, "starred": False, "top_story": "It shipped", "follow_ups": 0}
    assert api.get("/api/reports").json() == [run | in_inbox]
    assert "Any news?" in api.get(f"/api/runs/{run['id']}").json()["prompt"]
    assert api.get("/api/usage").json()["model_calls"] == 1
    assert "\nveille_model_calls_total 1\n" in api.get("/metrics").text
    assert api.get("/api/runs?limit=0").status_code == 422


def test_a_running_job_is_a_conflict(api, shell_job, tmp_path):
    shell_job(f"until [ -e {tmp_path}/go ]; do sleep 0.02; done; echo done")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(api.post, "/api/jobs/greet/run")
        wait_until(lambda: api.get("/api/status").json()["running"])
        second = api.post("/api/jobs/greet/run")
        (tmp_path / "go").touch()
    assert second.status_code == 409
    assert first.result().json()["report"] == "done"


def test_notes_are_set_read_and_deleted(api, shell_job):
    shell_job()
    path, note = "/api/jobs/greet/notepad/a/b c", {"key": "a/b c", "value": "é\n2"}
    assert api.put(path, json={"value": "é\r\n2"}).json() == api.get(path).json() == note
    assert api.put(path, json={"value": 2}).status_code == 422
    assert api.get("/api/jobs/greet/notepad").json() == {"a/b c": "é\n2"}
    assert api.delete(path).json() == note
    assert api.get(path).status_code == 404


def test_an_incident_is_listed_counted_and_acknowledged(api, shell_job):
    shell_job("exit 3")
    assert api.post("/api/jobs/greet/run").json()["status"] == "failed"
    [incident] = api.get("/api/incidents").json()
    assert 'veille_incidents{state="open"} 1\n' in api.get("/metrics").text
    assert api.post(f"/api/incidents/{incident['id']}/ack").json()["state"] == "acknowledged"
    assert api.get("/api/incidents").json() == []
    assert len(api.get("/api/incidents?state=all").json()) == 1


def test_more_jobs_make_no_more_series(api, shell_job):
    def series():
        lines = [line for line in api.get("/metrics").text.splitlines() if not line.startswith("#")]
        assert all(re.fullmatch(r'veille_[a-z_]+({[a-z]+="[a-z]+"})? [\d.]+', line) for line in lines)
        return dict(line.split() for line in lines)

    shell_job()
    before = series()
    shell_job(name="other")
    assert series().keys() == before.keys()
    assert series()['veille_jobs{state="scheduled"}'] == "2"


def test_the_feed_is_sound_xml_whatever_the_reports_hold(api, veille, shell_job):
    veille.runs.now(shell_job().id)
    veille.runs.now(shell_job("printf '<img src=x> ]]> & \uffff\\nnext'", name="<b>\ufffe").id)
    veille.runs.now(shell_job("true", name="quiet").id)
    newest, oldest = ElementTree.fromstring(api.get("/feed.atom").content).findall("entry", ATOM)
    assert newest.findtext("content", None, ATOM) == "&lt;img src=x&gt; ]]&gt; &amp; \ufffd<br>\nnext"
    assert oldest.findtext("title", None, ATOM) == "greet: hello"
    [only] = ElementTree.fromstring(api.get("/feed.atom?job=greet").content).findall("entry", ATOM)
    assert only.findtext("id", None, ATOM) == oldest.findtext("id", None, ATOM)


def test_a_changed_state_pauses_and_resumes(api, veille):
    job = veille.jobs.create("1h", "Go.")
    for state in ("paused", "scheduled"):
        assert api.patch(f"/api/jobs/{job.id}", json={"state": state}).json()["state"] == state


def test_a_record_with_masked_sources_can_be_sent_back_with_one_more(api, veille, site):
    hidden = {"url": site.url("/b?token=hush-1"), "headers": ["Authorization: hush-2"]}
    made = api.post("/api/jobs", json={"schedule": "every 1h", "sources": [site.url("/a"), hidden]}).json()
    assert "hush" not in str(made)
    api.patch(f"/api/jobs/{made['id']}", json=made | {"sources": [*made["sources"], site.url("/c")]})
    sources = veille.jobs.get(made["id"]).spec.all_sources()
    assert [source.headers for source in sources] == [(), ("Authorization: hush-2",), ()]


def test_sources_and_their_findings(api, veille, site):
    site.serve("<p>One</p>")
    job = f"/api/jobs/{veille.jobs.create('every 1h', 'News?').id}"
    assert api.post(f"{job}/sources", json={"url": site.url()}).status_code == 201
    assert api.patch(f"{job}/sources/1", json={"name": "Site"}).json()["name"] == "Site"
    assert api.post(f"{job}/collect").json() == []
    site.serve("<p>One</p><p>Two</p>")
    assert api.post(f"{job}/collect").json() == api.get(f"{job}/findings").json() != []
    assert api.delete(f"{job}/sources/site").json()["url"] == site.url()
    assert api.get(f"{job}/sources").json() == []


def test_a_jobs_values(api, veille, site):
    site.serve("<p>4.5</p>")
    settings = {"schedule": "1h", "monitor_url": site.url(), "values": ["n=p"], "when": "n > 9"}
    job = f"/api/jobs/{api.post('/api/jobs', json=settings).json()['id']}"
    api.post(f"{job}/collect")
    assert [each["value"] for each in api.get(f"{job}/values").json()] == [4.5]
    assert api.get(f"{job}/values.csv").text.endswith(",n,4.5\n")
