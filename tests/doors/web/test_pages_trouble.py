"""What the pages say when something is broken, refused or gone."""

import pytest

from tests.support.pages import found, submit, texts
from tests.support.tables import table
from veille import Run
from veille.doors.web.pages import advice, formatting
from veille.records.usage import Usage

AS_A_BROWSER = {"Accept": "text/html"}


@pytest.fixture
def undelivered(veille, job, hook):
    """Two reports that a webhook has refused."""
    veille.jobs.edit(job.id, deliver=hook.url())
    hook.post_status = 400
    for _ in range(2):
        veille.runs.now(job.id, force=True)


def test_a_refusing_webhook_stays_on_the_front_page_once_acknowledged(web, veille, undelivered):
    for incident in veille.incidents.list():
        veille.incidents.ack(incident.id)
    assert "could not be delivered" in texts(web.get("/"), "h1")[0]


def test_the_front_page_foresees_a_blocked_run(web, veille):
    job = veille.jobs.create("every 1h", "Hello")  # and there is no model
    assert "1 job would be blocked" in texts(web.get("/"), "h1")[0]
    veille.jobs.pause(job.id)
    assert "Nothing is broken" in texts(web.get("/"), "h1")[0]


def test_an_acknowledged_incident_stays_on_its_job(web, veille, job, site):
    site.serve("Gone", status=404)
    veille.runs.now(job.id)
    response = submit(web, found(web.get(f"/jobs/{job.id}"), ".incident form")[0])
    assert response.url.path == f"/jobs/{job.id}"
    assert texts(response, ".incident .status") == ["acknowledged"]


def test_a_waiting_message_is_read_retried_and_discarded_by_itself(web, veille, hook, undelivered):
    def press(action):
        form = found(web.get("/incidents"), f".message form[action$={action}]")[0]
        return texts(submit(web, form), "#outcome p")[0]

    assert "$10 a month" in texts(web.get("/incidents"), ".message .prose")[0]
    waiting = [message.id for message in veille.outbox.list()]
    assert "1 message still not delivered" in press("retry")
    assert "1 message discarded" in press("discard")
    assert [message.id for message in veille.outbox.list()] == waiting[1:]
    hook.post_status = 200
    assert "1 message sent" in press("retry")


def test_deleting_a_job_names_its_reader_and_unlinks_it(web, veille, job):
    reader = veille.jobs.create("every 1h", "Sum up", name="Weekly", context_from=job.id)
    response = web.get(f"/jobs/{job.id}/delete")
    assert texts(response, ".notice a") == ["Weekly"]
    submit(web, found(response, "main form")[0])
    assert veille.jobs.get(reader.id).spec.context_from == ()


def test_deleting_a_job_names_one_that_runs_after_it_and_a_restore_links_it_again(web, veille, job):
    follower = veille.jobs.create("never", "Translate", name="French", after=job.id)
    response = web.get(f"/jobs/{job.id}/delete")
    assert texts(response, ".notice") == ["French runs after it, and has no schedule of its own."]
    submit(web, found(response, "main form")[0])
    assert (veille.jobs.get(follower.id).spec.after, veille.jobs.get(follower.id).request) == (None, None)
    veille.trash.restore(job.id)
    assert veille.jobs.get(follower.id).spec.after == job.id


def test_the_spend_of_a_month_names_a_deleted_job_and_counts_its_tokens(web, veille, model):
    model.script("Hello")
    run = veille.runs.now(veille.jobs.create("every 1h", "Hi", name="Greeting").id)
    veille.jobs.remove("Greeting")
    this_month = found(web.get("/usage"), ".tabs a[href*=month]")[0].attrs["href"]
    name, _, _, tokens, _ = texts(web.get(this_month), "section > table td")
    assert name == "Greeting (deleted)"
    assert tokens == str(run.input_tokens + run.output_tokens)


def test_a_cost_with_unpriced_calls_is_a_floor():
    assert formatting.spent(Usage(cost_usd=1.5, unpriced_calls=2)) == "at least $1.50"


@table(
    ("path", "status", "words"),
    {
        "an unknown address": ("/nowhere", 404, "no page at this address"),
        "an address that only takes a form": ("/outbox/retry", 405, "no page at this address"),
        "an unknown job": ("/jobs/nope", 404, "See them under Jobs"),
        "an expired link": ("/?token=old", 401, "has expired"),
    },
)
def test_a_browser_is_refused_with_a_page(web, path, status, words):
    response = web.get(path, headers=AS_A_BROWSER)
    assert response.status_code == status
    assert words in texts(response, "[role=alert]")[0]


def test_the_api_answers_a_browser_with_json(web):
    assert web.get("/api/nowhere", headers=AS_A_BROWSER).json()["cause"] == "Not Found"


def test_the_flags_in_a_scripts_own_error_are_left_alone():
    error = "sense: check.sh exited with 2: unknown option --model"
    assert (
        advice.failure_for_page(Run(id="", job_id="", started_at=None, stage="sense", error=error)) == error
    )


def test_the_api_also_unlinks_and_takes_a_month(web, veille, job):
    reader = veille.jobs.create("every 1h", "Sum up", context_from=job.id)
    web.delete(f"/api/jobs/{job.id}?unlink=true")
    assert veille.jobs.get(reader.id).spec.context_from == ()
    assert web.get("/api/usage?month=2028-02").json()["until"] == "2028-02-29"
