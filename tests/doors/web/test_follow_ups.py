import pytest

from tests.support.model import calls, fails
from tests.support.pages import found, submit, texts
from tests.support.tables import table

pytestmark = pytest.mark.both_databases


@pytest.fixture
def run(veille, shell_job):
    return veille.runs.now(shell_job().id)


def ask(web, run, message="Why?"):
    return submit(web, found(web.get(f"/runs/{run.id}"), "#ask")[0], message=message)


def test_the_conversation_stays_on_the_reports_page(web, run, model):
    model.script("It is a **greeting**.", fails(500, "overloaded"))
    ask(web, run)
    page = ask(web, run, "<b>And</b>?")
    assert texts(page, ".question") == ["You asked: Why?", "You asked: <b>And</b>?"]
    assert texts(page, ".exchange .prose strong") == ["greeting"]
    assert "overloaded" in texts(page, ".exchange .notice")[0]


def test_a_question_that_is_sent_twice_is_paid_for_once(web, run, model):
    (form,) = found(web.get(f"/runs/{run.id}"), "#ask")
    submit(web, form, message="Why?")
    submit(web, form, message="Why?")
    assert len(model.requests) == 1


@table(
    ("name", "message", "told"),
    {
        "no model is set": ("", "Why?", "No model is set"),
        "it is too long": ("scripted", "w" * 20_001, "20,000 characters"),
    },
)
def test_a_refused_question_comes_back_in_its_form(web, run, model, monkeypatch, name, message, told):
    monkeypatch.setenv("VEILLE_MODEL", name)
    page = ask(web, run, message)
    assert told in texts(page, "#follow-ups [role=alert]")[0]
    assert texts(page, "#ask textarea") == [message]


@table(("agree", "state"), {"yes": ("yes", "paused"), "no": ("no", "scheduled")})
def test_a_proposal_is_decided_on_the_page(web, veille, run, model, agree, state):
    model.script(calls("pause_job", job="greet"), "See below.")
    (form,) = found(ask(web, run), ".proposal form")
    page = submit(web, form, agree=agree)
    assert veille.jobs.get("greet").state == state
    assert found(page, ".proposal form") == []


def test_removing_the_job_itself_leads_to_the_jobs(web, run, model):
    model.script(calls("remove_job", job="greet"), "See below.")
    (form,) = found(ask(web, run), ".proposal form")
    assert submit(web, form, agree="yes").url.path == "/jobs"


@table(("decision", "state"), {"accept": ("accept", "applied"), "decline": ("decline", "declined")})
def test_the_same_conversation_over_http(api, run, model, decision, state):
    model.script(calls("pause_job", job="greet"), "See below.")
    path = f"/api/runs/{run.id}/follow-ups"
    (proposal,) = api.post(path, json={"message": "Pause it"}).json()["proposals"]
    api.post(f"/api/proposals/{proposal['id']}/{decision}")
    assert api.get(path).json()[0]["proposals"][0]["state"] == state


@table("body", {"no message": {}, "not text": {"message": 5}, "another field": {"text": "Why?"}})
def test_a_bad_question_is_refused_over_http(api, run, model, body):
    assert api.post(f"/api/runs/{run.id}/follow-ups", json=body).status_code == 422
