"""Jobs with no schedule, and jobs that run after another."""

from io import BytesIO

import pytest

from tests.support.cli import InProcess
from tests.support.command import script
from tests.support.model import fails
from tests.support.tables import table
from tests.support.web import app_client
from veille import InvalidError, NotFoundError

pytestmark = pytest.mark.both_databases


@pytest.fixture
def create(veille, home):
    say = script(home, "say.sh", "echo hello")
    return lambda name, schedule="never", **settings: veille.jobs.create(
        schedule, name=name, script=say, no_agent=True, **settings
    )


def ticked(veille):
    return [veille.jobs.get(run.job_id).name for run in veille.tick()]


def apply(veille, *jobs):
    lines = (f"  - {{prompt: Hi, schedule: never, {each}}}\n" for each in jobs)
    return veille.job_files.apply(BytesIO(f"jobs:\n{''.join(lines)}".encode()))


@pytest.mark.slow
def test_a_job_with_no_schedule_stays_scheduled_with_no_next_time(veille, create, clock):
    create("a", " Never ")
    veille.runs.now("a")
    veille.jobs.pause("a")
    veille.jobs.resume("a", run_now=True)
    assert ticked(veille) == ["a"]
    clock.skip(days=400)

    assert ticked(veille) == []
    assert veille.jobs.get("a").state == "scheduled"
    assert veille.jobs.get("a").next_run_at is None


def test_a_schedule_can_be_taken_away_and_given_back(veille, create):
    create("a", "every 1h")
    assert veille.jobs.edit("a", schedule="never").next_run_at is None
    assert veille.jobs.edit("a", schedule="every 2h").next_run_at is not None


@pytest.mark.slow
def test_one_tick_goes_through_a_chain(veille, create, clock):
    create("a", "every 1h")
    create("b", after="A")
    create("c", "", after="b")
    clock.skip(hours=1)

    assert ticked(veille) == ["a", "b", "c"]
    assert ticked(veille) == []


def test_several_reports_are_one_run_that_sees_them_all(veille, model):
    veille.jobs.create("never", "News?", name="a")
    veille.jobs.create("never", "Translate.", name="b", after="a", context_from="a")
    model.script("Rain at noon.", "Snow at night.")
    veille.runs.now("a")
    veille.runs.now("a")

    assert ticked(veille) == ["b"]
    assert "Rain at noon." in model.prompts[-1]
    assert "Snow at night." in model.prompts[-1]


@table(("answer",), {"it is silent": ("[SILENT]",), "it fails": (fails(400),)})
def test_only_a_report_starts_the_next_job(veille, create, model, answer):
    veille.jobs.create("never", "News?", name="a")
    create("b", after="a")
    model.script(answer)
    veille.runs.now("a")
    assert ticked(veille) == []


@pytest.mark.slow
def test_a_slot_and_a_trigger_that_are_both_due_are_one_run(veille, create, clock):
    create("a")
    create("b", "every 1h", after="a")
    veille.runs.now("a")
    clock.skip(hours=1)
    assert ticked(veille) + ticked(veille) == ["b"]


@pytest.mark.slow
def test_a_paused_job_does_not_catch_up(veille, create):
    create("a")
    create("b", after="a", paused=True)
    veille.runs.now("a")
    veille.jobs.resume("b")
    assert ticked(veille) == []


def test_removing_the_first_job_alerts_of_the_second(veille, create, hook):
    create("a")
    create("b", after="a", deliver=hook.url())
    veille.jobs.remove("a")
    veille.tick()
    assert "of --after was removed" in hook.posts[0].json["text"]


def test_an_unknown_job_is_refused(create):
    with pytest.raises(NotFoundError, match="no job 'nobody'"):
        create("a", after="nobody")


def test_a_job_after_another_needs_something_to_do(veille, create):
    create("a")
    with pytest.raises(InvalidError, match="nothing to do"):
        veille.jobs.create("never", after="a")


@table(
    ("after", "cycle"),
    {"itself": ("a", "'a' after 'a'"), "three": ("c", "'a' after 'c' after 'b' after 'a'")},
)
def test_a_cycle_is_refused_by_every_door(veille, create, after, cycle):
    create("a")
    create("b", after="a")
    create("c", after="b")

    assert cycle in InProcess().execute(["edit", "a", "--after", after])[1].stderr
    with app_client(veille) as client:
        assert cycle in client.patch("/api/jobs/a", json={"after": after}).json()["cause"]
    with pytest.raises(InvalidError, match=f"line 2: .*{cycle}"):
        apply(veille, f"name: a, after: {after}")
    assert veille.jobs.get("a").spec.after is None


def test_a_cycle_among_the_new_jobs_of_a_file_is_refused(veille):
    with pytest.raises(InvalidError, match=r"line 3: .*cycle"):
        apply(veille, "name: c, after: a", "name: a, after: b", "name: b, after: a")
    assert veille.jobs.list() == []


def test_a_file_may_turn_a_chain_round_and_its_export_changes_nothing(veille):
    apply(veille, "name: a, after: b", "name: b")
    apply(veille, "name: b, after: a", "name: a")
    exported = veille.job_files.export()

    assert "after: a\n" in exported
    assert {each.action for each in veille.job_files.apply(BytesIO(exported.encode()))} == {"unchanged"}
