import pytest

from tests.support.model import calls, fails
from tests.support.tables import table
from veille import NotFoundError, Veille
from veille.assistant.job_changes import MAX_DEFERRED
from veille.think import conversation

pytestmark = pytest.mark.both_databases


def test_a_chat_about_a_run_starts_with_its_report_and_findings_in_fences(veille, model, site):
    site.serve("<p>The basic plan costs 10 euros.</p>")
    veille.jobs.create("1h", "Prices?", name="Acme", monitor_url=site.url("/"))
    veille.runs.now("Acme")
    site.serve("<p>The basic plan costs 12 euros.</p>")
    model.script("Acme is dearer.")
    veille.chat(run=veille.runs.now("Acme").id[:8]).say("By how much?")
    system, opening, *_ = (each["content"] for each in model.requests[-1]["messages"])
    _, report, findings = opening.split("```data\n")
    assert report.startswith("Acme is dearer.\n```")
    assert "- The basic plan costs 10 euros.\n+ The basic plan costs 12 euros." in findings
    assert "dearer" not in system


def test_a_chat_about_a_run_cannot_remove_what_the_user_wrote_in_memory(veille, model, report):
    veille.memory.add("The shop shuts at six.")
    model.script(calls("memory_remove", target="memory", old="shuts at six"), "Done.")
    turn = veille.chat(run=report().id).say("Go on")
    assert "outside" in turn.tool_calls[0].result
    assert turn.forgotten == ()


def test_the_report_stays_when_the_history_is_cut(veille, model, report, monkeypatch):
    monkeypatch.setattr(conversation, "MAX_EXCHANGES", 1)
    chat = veille.chat(run=report().id)
    for message in ("first", "second", "third"):
        chat.say(message)
    assert "Acme raised its prices." in model.prompts[-1]


def test_the_rest_of_a_long_report_can_be_read(veille, model, report):
    run = report("".join(f"Line {number} of many.\n" for number in range(1_200)))
    model.script(calls("read_more", what="report", part=2), "Read.")
    veille.chat(run=run.id).say("And the end?")
    assert "Line 1199" not in model.prompts[-2]
    assert "Line 1199" in model.prompts[-1]


def test_a_report_goes_to_the_model_that_its_job_uses(veille, model):
    run = veille.runs.now(veille.jobs.create("1h", "News?", model="private").id)
    veille.chat(run=run.id).say("Why?")
    assert model.requests[-1]["model"] == "private"


def test_a_run_that_does_not_exist_is_refused(veille, model):
    with pytest.raises(NotFoundError, match="no run 'ffff'"):
        veille.chat(run="ffff")


def test_a_stored_conversation_goes_on_in_another_process_without_its_failed_turns(veille, model, report):
    run = report()
    model.script("By a fifth.", fails(500), "In May.")
    veille.follow_ups.ask(run.id, "By how much?")
    veille.follow_ups.ask(run.id, "Lost words")
    with Veille() as other:
        other.follow_ups.ask(run.id, "When?")
    assert "By how much?\nBy a fifth.\nWhen?" in model.prompts[-1]
    assert [each.reply for each in veille.follow_ups.list(run.id)] == ["By a fifth.", None, "In May."]


def propose(veille, model, run, call):
    model.script(call, "See below.")
    (proposal,) = veille.follow_ups.ask(run.id, "Change it").proposals
    return proposal


def jobs_of(veille):
    return {job.name: job.paused_reason or job.state for job in veille.jobs.list(all=True)}


@table(
    ("call", "after"),
    {
        "create": (
            calls("create_job", schedule="in 30m", prompt="Call Ada"),
            {"News": "scheduled", "Call Ada": "scheduled"},
        ),
        "edit": (calls("edit_job", job="News", name="Prices"), {"Prices": "scheduled"}),
        "pause": (calls("pause_job", job="News", reason="Too loud"), {"News": "Too loud"}),
        "remove": (calls("remove_job", job="News"), {}),
    },
)
def test_a_proposal_changes_nothing_until_it_is_agreed_to(veille, model, report, clock, call, after):
    proposal = propose(veille, model, report(), call)
    assert jobs_of(veille) == {"News": "scheduled"}
    clock.skip(minutes=10)
    assert veille.follow_ups.decide(proposal.id, agree=True).state == "applied"
    assert jobs_of(veille) == after


def test_the_first_decision_stands_and_the_model_learns_of_it(veille, model, report):
    run = report()
    proposal = propose(veille, model, run, calls("pause_job", job="News"))
    veille.follow_ups.decide(proposal.id, agree=False)
    assert veille.follow_ups.decide(proposal.id, agree=True).state == "declined"
    assert jobs_of(veille) == {"News": "scheduled"}
    veille.follow_ups.ask(run.id, "Well?")
    assert "Did not pause job (News)" in model.prompts[-1]


@table(
    ("meanwhile", "why"),
    {
        "the job was edited": (lambda veille, _: veille.jobs.edit("News", schedule="2h"), "was edited"),
        "a day has passed": (lambda _, clock: clock.skip(hours=25), "more than a day old"),
    },
)
def test_a_stale_proposal_changes_nothing(veille, model, report, clock, meanwhile, why):
    proposal = propose(veille, model, report(), calls("edit_job", job="News", name="Prices"))
    meanwhile(veille, clock)
    assert why in veille.follow_ups.decide(proposal.id, agree=True).outcome
    assert veille.jobs.names() == ["News"]


def test_a_turn_makes_only_so_many_proposals(veille, model, report):
    run = report()
    model.script(*[calls("pause_job", job="News")] * (MAX_DEFERRED + 1), "Done.")
    assert len(veille.follow_ups.ask(run.id, "Pause it").proposals) == MAX_DEFERRED


def test_a_follow_up_saves_nothing_to_memory_unasked(veille, model, report):
    model.script(calls("memory_add", target="user", text="Buys from Acme."), "Noted.")
    veille.follow_ups.ask(report().id, "We buy there")
    assert "waits for the user's yes" in model.prompts[-1]
    assert veille.memory.show("user")[0].entries == ()


@table(
    ("change", "shown"),
    {
        "a monitor beside a list": (
            {"monitor_url": "https://c.example/?key=modelsOwn", "sources": ["https://a.example/"]},
            "key=modelsOwn",
        ),
        "another setting": ({"timeout": "2m"}, "b.example"),
        "a whole list": ({"sources": ["https://c.example/?key=modelsOwn"]}, "key=modelsOwn"),
    },
)
def test_a_proposal_shows_what_the_model_wrote_and_no_secret_of_another_source(
    veille, model, report, change, shown
):
    second = {"url": "https://b.example/?token=hunter2", "headers": ["X-Api-Key: hunter2"]}
    veille.jobs.create("1h", name="shops", sources=["https://a.example/", second])
    run = report()
    model.script(calls("edit_job", job="shops", **change), "Shall I?")
    (proposal,) = veille.follow_ups.ask(run.id, "Change it").proposals

    assert shown in str(proposal.details)
    assert "hunter2" not in str(proposal.details)
