"""A form that is sent twice, or after the thing that it shows has changed, destroys nothing."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.pages import filled, found, submit, texts
from tests.support.tables import table


@table("changes", {"forget": {"delete": "yes"}, "save": {"text": "Likes Rust"}})
def test_a_stale_memory_form_touches_no_other_entry(web, veille, changes):
    veille.memory.add("Likes Go")
    veille.memory.add("Dislikes Google Meet")
    form = found(web.get("/memory"), "#memory form")[0]
    veille.memory.remove("Likes Go")
    assert submit(web, form, **changes).status_code == 409
    assert veille.memory.show("memory")[0].entries == ("Dislikes Google Meet",)


def test_a_stale_note_shows_the_newer_value_and_can_then_be_saved(web, veille, job):
    veille.notepads.set(job.id, "version", "\n1.0\n")
    form = found(web.get(f"/jobs/{job.id}"), "#notepad form")[0]
    veille.notepads.set(job.id, "version", "\n2.0\n")
    response = submit(web, form, value="mine")
    assert response.status_code == 409
    assert texts(response, "details[open] pre") == ["2.0"]
    submit(web, found(response, "details[open] form")[0])
    assert veille.notepads.list(job.id) == {"version": "mine"}


def test_adding_a_note_does_not_replace_one(web, veille, job):
    veille.notepads.set(job.id, "version", "1.0")
    form = found(web.get(f"/jobs/{job.id}"), "#notepad .new form")[0]
    response = submit(web, form, key=" version ", value="mine")
    assert texts(response, "details[open] textarea") == ["mine"]
    assert veille.notepads.list(job.id) == {"version": "1.0"}


def test_a_form_sent_several_times_at_once_makes_one_job(web, veille):
    form = filled(web.get("/jobs/new")) | {"prompt": "Hello"}
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: web.post("/jobs/new", data=form), range(3)))
    (job,) = veille.jobs.list()
    assert {answer.url.path for answer in answers} == {f"/jobs/{job.id}"}


def test_a_fresh_form_with_the_same_text_makes_another_job(web, veille):
    for _ in range(2):
        web.post("/jobs/new", data=filled(web.get("/jobs/new")) | {"prompt": "Hello"})
    assert len(veille.jobs.list()) == 2


@table(("page", "changes"), {"save": ("edit", {"name": "costs"}), "delete": ("delete", {})})
def test_the_second_of_two_clicks_is_no_error(web, job, page, changes):
    path = f"/jobs/{job.id}/{page}"
    shown = web.get(path)
    form = filled(shown) | {"ticket": found(shown, "[name=ticket]")[0].attrs["value"]} | changes
    assert [web.post(path, data=form).status_code for _ in range(2)] == [200, 200]
