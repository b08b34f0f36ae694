"""A job of --after or --context-from is removed: that is told, and stops nothing else."""

import pytest

pytestmark = pytest.mark.both_databases


def kinds(hook):
    return [post.json["kind"] for post in hook.posts]


@pytest.fixture
def brief(veille, model, hook):
    model.default = "Words."
    for name in ("tech", "town"):
        veille.jobs.create("never", "Go.", name=name)
    job = veille.jobs.create("1d", "Sum up.", context_from=["tech", "town"], failure_deliver=hook.url())
    veille.runs.now(job.id)
    return job.id


def report(veille, model, job, text):
    model.script(text)
    veille.runs.now(job)


def test_one_missing_input_alerts_once_and_stops_no_other(veille, model, hook, brief):
    tech = veille.jobs.remove("tech")
    assert f"trash restore {tech.id}" in veille.jobs.warnings(veille.jobs.get(brief))[0]
    for text in ("The bridge is open.", "The market has moved."):
        report(veille, model, "town", text)
        assert veille.runs.now(brief).status == "reported"
        assert text in model.prompts[-1]
    assert kinds(hook) == ["alert"]
    assert "'tech' of --context-from was removed" in hook.posts[0].json["text"]

    veille.trash.restore("tech")
    report(veille, model, "tech", "A new chip.")
    veille.runs.now(brief)
    assert "A new chip." in model.prompts[-1]
    assert kinds(hook) == ["alert", "recovery"]


def test_with_no_input_left_it_tells_what_waits_and_then_spends_nothing(veille, model, brief):
    report(veille, model, "town", "The bridge is open.")
    veille.jobs.remove("tech"), veille.jobs.remove("town")
    assert veille.runs.now(brief).status == "reported"
    assert "The bridge is open." in model.prompts[-1]
    assert veille.runs.now(brief).status == "blocked"


def test_a_restored_reader_gets_each_report_once(veille, model, brief):
    report(veille, model, "town", "Before.")
    veille.jobs.remove(brief)
    report(veille, model, "town", "Meanwhile.")
    veille.trash.restore(brief)
    assert [each.text for each in veille.findings.list(brief)] == ["Before.", "Meanwhile."]


def test_a_restored_job_is_read_again_by_those_that_were_unlinked(veille, brief):
    before = veille.jobs.get(brief).spec.context_from
    veille.jobs.remove("town", unlink=True)
    veille.trash.restore("town")
    assert veille.jobs.get(brief).spec.context_from == before


def test_a_job_with_a_schedule_of_its_own_outlives_the_one_that_it_runs_after(veille, model, hook, clock):
    model.default = "Words."
    veille.jobs.create("never", "Go.", name="first")
    veille.jobs.create("1d", "Go on.", after="first", deliver=hook.url())
    veille.jobs.remove("first")
    assert veille.tick() == []
    clock.skip(days=1)
    assert [run.status for run in veille.tick()] == ["reported"]
    assert sorted(kinds(hook)) == ["alert", "report"]


def test_a_job_that_is_put_back_at_once_starts_nothing(veille, model):
    veille.jobs.create("never", "Go.", name="first")
    veille.jobs.create(prompt="Go on.", after="first")
    veille.jobs.remove("first")
    veille.trash.restore("first")
    assert veille.tick() == []
