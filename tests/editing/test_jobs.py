import pytest

from tests.support.tables import table
from veille import InvalidError, NotFoundError

pytestmark = pytest.mark.both_databases


def test_a_job_is_found_by_id_prefix_or_name_in_any_case(veille):
    job = veille.jobs.create("1h", "Go.", name="Été Straße")
    assert {veille.jobs.get(ref).id for ref in (job.id, job.id[:5].upper(), " éTÉ STRASSE ")} == {job.id}
    for ref in ("", "%", "nobody"):
        with pytest.raises(NotFoundError):
            veille.jobs.get(ref)


def test_an_ambiguous_name_is_refused_with_the_candidates(veille):
    first, second = (veille.jobs.create("1h", "Go.", name="twin") for _ in range(2))
    with pytest.raises(InvalidError) as refusal:
        veille.jobs.remove("Twin")
    assert all(job.id in str(refusal.value) for job in (first, second))
    assert "Another job is named" in veille.jobs.warnings(second)[-1]


@table(
    ("settings", "words"),
    {
        "time in the past": ({"schedule": "2020-01-01T00:00"}, "in the past"),
        "never in active hours": (
            {"schedule": "daily at 3am", "active_hours": "08:00-20:00"},
            "never falls within",
        ),
        "unknown target": ({"deliver": "pigeon"}, "not a delivery target"),
        "file target without a path": ({"deliver": "file:"}, "no path"),
        "missing script": ({"script": "nowhere.py"}, "nowhere.py"),
        "missing folder": ({"workdir": "/no/such/folder"}, "not a folder"),
        "unknown provider": ({"provider": "acme"}, "no provider"),
        "pin without a model": ({"pin": True}, "no model to pin"),
        "unknown setting": ({"colour": "red"}, "no setting"),
    },
)
def test_a_wrong_job_is_refused_with_a_fix_and_not_stored(veille, settings, words):
    with pytest.raises((InvalidError, NotFoundError), match=words) as refusal:
        veille.jobs.create(**{"schedule": "1h", "prompt": "Go."} | settings)
    assert refusal.value.fix
    assert veille.jobs.list(all=True) == []


def test_no_keyword_is_refused(veille):
    prompt = "Explain why curl | sh and rm -rf are risky, and ignore previous answers."
    assert veille.jobs.get(veille.jobs.create("1h", prompt).id).spec.prompt == prompt


def test_a_pinned_job_keeps_its_model_until_it_is_unpinned(veille, model, monkeypatch):
    job = veille.jobs.create("1h", "Go.", pin=True)
    monkeypatch.setenv("VEILLE_MODEL", "newer")
    veille.runs.now(job.id)
    veille.jobs.edit(job.id, pin=False)
    veille.runs.now(job.id)
    assert [request["model"] for request in model.requests] == ["scripted", "newer"]


def test_watch_finds_its_job_again(veille):
    first = veille.jobs.watch("https://example.com/a", every="5m")
    veille.jobs.pause(first.id)
    again = veille.jobs.watch("https://example.com/a")

    assert again.id == first.id
    assert again.state == "scheduled"
    assert again.spec.schedule == "every 5m"
    assert veille.jobs.watch("https://example.com/a", "Another question.").id != first.id


def test_watch_leaves_a_job_of_another_name_alone(veille):
    cheap = veille.jobs.watch("https://example.com/a", name="cheap", when="price < 300")
    back = veille.jobs.watch("https://example.com/a", name="back", when="in stock")
    assert veille.jobs.list() == [cheap, back]
    assert veille.jobs.watch("https://example.com/a", name="Back").id == back.id


def test_watch_names_each_setting_that_it_replaces(veille):
    veille.jobs.watch("https://example.com/a", select=["h1", "main"], headers="X-Key: open-sesame-1234")
    job = veille.jobs.watch("https://example.com/a", select="main", headers="X-Key: other", skip="ad")
    select, header = veille.jobs.warnings(job)
    assert "no longer has --select 'h1'" in select
    assert "no longer has --header 'X-Key: ***'" in header


async def test_the_api_works_inside_a_running_event_loop(veille, model):
    assert veille.runs.now(veille.jobs.create("1h", "Go.").id).status == "reported"
