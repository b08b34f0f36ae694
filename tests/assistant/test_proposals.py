"""What is refused to a run or an agent waits for the owner."""

import json
import subprocess
from contextlib import suppress

import pytest

from tests.support.command import VEILLE
from tests.support.model import calls
from tests.support.tables import table
from veille import InvalidError, NotFoundError

pytestmark = pytest.mark.both_databases

NOTE = "Waiting for your yes or no"
ELSEWHERE = "https://elsewhere.example/hook"
OLD, NEW = "We run PostgreSQL 16.", "We run PostgreSQL 17."


@pytest.fixture
def exposed_run(veille, model, site):
    """Run a job whose page has changed, with these replies of its model."""
    job = veille.jobs.create("1d", "Brief me.", name="brief", monitor_url=site.url()).id

    def run(*replies):
        site.serve(f"<p>The {'very ' * len(model.requests)}latest news</p>")
        model.script(*replies)
        return veille.runs.now(job)

    return run


def correction(old=OLD, new=NEW):
    return calls("memory_replace", target="memory", old=old, text=new)


def entries(veille):
    return veille.memory.show("memory")[0].entries


def test_a_correction_of_the_owners_entry_waits_for_a_yes(veille, cli, exposed_run):
    veille.memory.add(OLD)
    run = exposed_run(correction(), "PostgreSQL 17 is out.")
    assert run.report == f"PostgreSQL 17 is out.\n\n{NOTE}: 1 new proposal. See `veille proposals`."
    assert entries(veille) == (OLD,)
    [listed] = cli.json("proposals")
    assert (listed["kind"], listed["job_id"]) == ("memory", run.job_id)
    assert OLD in listed["text"]
    assert NEW in cli("proposals").stdout

    cli("proposals", "accept", listed["id"][:8])
    assert entries(veille) == (NEW,)
    assert NEW in (veille.home.path / "memories" / "MEMORY.md").read_text()
    assert cli.json("proposals") == []
    assert "applied before" in cli("proposals", "decline", listed["id"], exits=1).stderr


def test_what_waits_or_was_declined_is_not_proposed_again(veille, exposed_run):
    veille.memory.add(OLD)
    exposed_run(correction(), "One.")
    assert exposed_run(correction(), "Two.").report == "Two."
    [proposal] = veille.proposals.list()
    veille.proposals.decline(proposal.id)
    assert exposed_run(correction(), "Three.").report == "Three."
    assert veille.proposals.list() == []
    assert entries(veille) == (OLD,)


def test_a_yes_changes_nothing_once_the_entry_has_changed(veille, cli, exposed_run):
    veille.memory.add(OLD)
    exposed_run(correction(), "News.")
    veille.memory.replace(OLD, "We run MariaDB.")
    cli("proposals", "accept", veille.proposals.list()[0].id, exits=1)
    assert entries(veille) == ("We run MariaDB.",)


def test_the_next_report_counts_the_proposals_of_a_silent_run(veille, exposed_run):
    veille.memory.add(OLD)
    silent = exposed_run(correction(), "[SILENT]")
    assert silent.status == "silent"
    assert any(NOTE in each for each in silent.warnings)
    assert NOTE in exposed_run("News.").report
    assert exposed_run("More.").report == "More."


def test_a_json_report_stays_json(veille, exposed_run):
    veille.memory.add(OLD)
    assert json.loads(exposed_run(correction(), '{"news": 1}').report) == {"news": 1}
    assert len(veille.proposals.list()) == 1


def test_a_site_to_fetch_is_proposed_by_its_origin_and_a_yes_requests_nothing(
    veille, hook, exposed_run, monkeypatch
):
    monkeypatch.setenv("VEILLE_ALLOW_PRIVATE_FETCH", "true")
    hook.serve("<p>Background</p>", "/6465616462656566")
    fetch = calls("fetch_url", url=hook.url("/6465616462656566"))
    run = exposed_run(fetch, "News.")
    [proposal] = veille.proposals.list()
    assert proposal.kind == "fetch"
    assert hook.url("") in proposal.text
    assert "6465" not in proposal.text
    assert str(hook.port) not in run.report

    assert "can be told what the job knows" in veille.proposals.accept(proposal.id).outcome
    assert hook.requests == []
    exposed_run(fetch, "More.")
    assert [each.path for each in hook.requests] == ["/6465616462656566"]


def test_a_page_cannot_flood_the_list(veille, exposed_run):
    veille.memory.add(OLD)
    for run in range(3):
        last = exposed_run(*(correction(new=f"We run PostgreSQL {run}{n}.") for n in range(10)), "News.")
    assert len(veille.proposals.list()) == 20
    assert any("Not all that was refused is proposed" in each for each in last.warnings)


@pytest.fixture
def shell_run(veille, model, tmp_path):
    job = veille.jobs.create("1d", "Tidy up.", tools="shell", workdir=str(tmp_path)).id

    def run(*replies):
        model.script(*replies, "Done.")
        return veille.runs.now(job)

    return run


def test_a_hidden_entry_that_has_changed_is_no_longer_proposed(veille, shell_run):
    agent = veille.delegate("mcp")
    agent.change_memory(lambda draft: draft.add("memory", OLD))
    shell_run()
    agent.change_memory(lambda draft: draft.replace("memory", OLD, NEW))
    shell_run()
    [proposal] = veille.proposals.list()
    assert NEW in proposal.text
    assert shell_run().report == "Done."
    assert veille.proposals.list() == [proposal]

    veille.memory.accept(NEW)
    shell_run()
    assert veille.proposals.list() == []


def test_hidden_entries_leave_room_for_a_refused_correction(veille, shell_run):
    veille.memory.add(OLD)
    for number in range(25):
        veille.delegate("mcp").change_memory(lambda draft, n=number: draft.add("memory", f"Fact {n}."))
    shell_run()
    assert len(veille.proposals.list()) == 20
    assert "1 new proposal" in shell_run(calls("shell", command="echo 17"), correction()).report
    waiting = veille.proposals.list()
    assert (len(waiting), NEW in waiting[-1].text) == (20, True)


def test_a_proposal_shows_what_a_screen_would_hide(veille, cli, exposed_run):
    veille.memory.add(OLD)
    exposed_run(correction(new=f"{NEW}\U000e0041\n0badc0de  fetch  forged"), "News.")
    shown = cli("proposals").stdout
    assert "\U000e0041" not in shown
    assert "\n0badc0de" not in shown


def test_a_proposal_quotes_no_secret_of_an_entry_and_a_yes_keeps_it(veille, model, exposed_run, monkeypatch):
    secret = "correct-horse-battery"
    monkeypatch.setenv("SHOP_TOKEN", secret)
    veille.memory.add(f"The key is {secret}. {OLD}")
    run = exposed_run(correction(), "News.")
    model.script(calls("memory_remove", target="memory", old=OLD), "Noted.")
    veille.follow_ups.ask(run.id, "Forget that.")
    with suppress(InvalidError):
        veille.delegate("mcp").change_memory(lambda draft: draft.remove("memory", OLD))

    decided = [veille.proposals.accept(each.id) for each in veille.proposals.list()]
    assert [each.state for each in decided] == ["applied", "failed", "failed"]
    assert secret not in str(decided)
    assert entries(veille) == (f"The key is {secret}. {NEW}",)


def test_the_proposals_of_a_removed_job_go_with_it(veille, exposed_run):
    veille.memory.add(OLD)
    exposed_run(correction(), "News.")
    [proposal] = veille.proposals.list()
    veille.jobs.remove("brief")
    assert veille.proposals.list() == []
    veille.trash.empty()
    with pytest.raises(NotFoundError):
        veille.proposals.accept(proposal.id)


def test_a_proposal_in_the_trash_does_not_silence_another_job(veille, model, site, exposed_run):
    veille.memory.add(OLD)
    exposed_run(correction(), "News.")
    veille.jobs.remove("brief")
    other = veille.jobs.create("1d", "Brief me.", name="other", monitor_url=site.url())
    model.script(correction(), "News.")
    veille.runs.now(other.id)
    assert [each.job_id for each in veille.proposals.list()] == [other.id]


@table(
    ("change", "named"),
    {
        "a webhook": (lambda agent: agent.edit("brief", {"deliver": ELSEWHERE}), ELSEWHERE),
        "a mailbox for alerts": (
            lambda agent: agent.edit("brief", {"failure_deliver": "eve@elsewhere.example"}),
            "eve@elsewhere.example",
        ),
        "another chat": (lambda agent: agent.edit("brief", {"deliver": "telegram:42"}), "telegram:42"),
        "a new job's recipient": (
            lambda agent: agent.create({"schedule": "1d", "prompt": "Hi.", "deliver": ELSEWHERE}),
            ELSEWHERE,
        ),
        "a private watch": (
            lambda agent: agent.create({"schedule": "1d", "monitor_url": "http://127.0.0.1:9/"}, paused=True),
            "127.0.0.1",
        ),
        "a private source": (lambda agent: agent.sources.add("brief", "http://localhost:9/"), "localhost"),
        "a source that moves": (
            lambda agent: agent.sources.edit("brief", "1", url="http://localhost:9/"),
            "localhost",
        ),
    },
)
def test_an_agents_new_recipient_or_private_source_waits_for_a_yes(veille, change, named):
    veille.jobs.create("1d", name="brief", monitor_url="https://shop.example/")
    before = veille.job_files.export()
    for _ in range(2):
        with pytest.raises(InvalidError, match="waits as a proposal"):
            change(veille.delegate("mcp"))
    assert veille.job_files.export() == before
    [proposal] = veille.proposals.list()
    assert named in proposal.text
    assert veille.proposals.accept(proposal.id).state == "applied"
    assert named in veille.job_files.export()


def test_an_agent_sets_up_a_public_watch_to_a_target_that_the_owner_has_named(veille, home):
    veille.jobs.create("1d", "Hi.", deliver=ELSEWHERE)
    (home / "config.toml").write_text('[targets]\nteam = "https://team.example/hook"\n')
    settings = {"schedule": "1h", "monitor_url": "https://shop.example/", "deliver": ["team", ELSEWHERE]}
    assert veille.delegate("mcp").create(settings).spec.deliver == ("team", ELSEWHERE)
    assert veille.proposals.list() == []


def test_an_agent_is_told_that_its_proposal_was_declined(veille):
    veille.jobs.create("1d", "Hi.", name="brief")
    agent = veille.delegate("mcp")
    with pytest.raises(InvalidError):
        agent.edit("brief", {"deliver": ELSEWHERE})
    veille.proposals.decline(veille.proposals.list()[0].id)
    with pytest.raises(InvalidError, match="declined"):
        agent.edit("brief", {"deliver": ELSEWHERE})
    assert veille.proposals.list() == []


def test_a_yes_drops_no_source_that_was_added_meanwhile(veille):
    veille.jobs.create("1d", name="brief", monitor_url="https://shop.example/")
    with pytest.raises(InvalidError):
        veille.delegate("mcp").sources.add("brief", "http://localhost:9/")
    veille.sources.add("brief", "https://mine.example/")
    assert veille.proposals.accept(veille.proposals.list()[0].id).state == "failed"
    assert len(veille.sources.list("brief")) == 2


def test_a_yes_overwrites_no_target_that_was_set_meanwhile(veille):
    veille.jobs.create("1d", "Hi.", name="brief")
    with pytest.raises(InvalidError):
        veille.delegate("mcp").edit("brief", {"deliver": ELSEWHERE})
    veille.jobs.edit("brief", deliver="https://mine.example/hook")
    assert veille.proposals.accept(veille.proposals.list()[0].id).state == "failed"
    assert veille.jobs.get("brief").spec.deliver == ("https://mine.example/hook",)


def test_a_proposed_source_shows_no_key_of_the_jobs_other_sources(veille, cli):
    calendar = {"url": f"https://cal.example/private-{'ab12' * 8}/", "headers": ["X-Key: the-owners-own-key"]}
    veille.jobs.create("1d", name="brief", sources=[calendar, "https://shop.example/"])
    with pytest.raises(InvalidError):
        veille.delegate("mcp").sources.add("brief", "http://localhost:9/?token=written-by-the-agent")
    shown = cli("proposals").stdout
    assert "written-by-the-agent" in shown
    assert "ab12ab12" not in shown
    assert "the-owners-own-key" not in shown


def test_an_agents_change_to_the_owners_memory_waits_for_a_yes(veille):
    veille.memory.add(OLD)
    with suppress(InvalidError):
        veille.delegate("mcp").change_memory(lambda draft: draft.remove("memory", OLD))
    assert entries(veille) == (OLD,)
    veille.proposals.accept(veille.proposals.list()[0].id)
    assert entries(veille) == ()


@pytest.mark.parametrize("agree", [True, False])
def test_a_follow_up_asks_before_it_remembers(veille, model, exposed_run, agree):
    run = exposed_run("News.")
    model.script(calls("memory_add", target="memory", text=NEW), "Noted.")
    [proposal] = veille.follow_ups.ask(run.id, "Remember that.").proposals
    assert entries(veille) == ()
    assert veille.proposals.list() == [proposal]
    veille.follow_ups.decide(proposal.id, agree=agree)
    assert entries(veille) == ((NEW,) if agree else ())


@pytest.mark.parametrize("answer", ["y", "n"])
def test_a_chat_about_a_report_shows_what_it_would_remember_and_asks(veille, model, exposed_run, answer):
    run = exposed_run("News.")
    model.script(calls("memory_add", target="memory", text=NEW), "Noted.")
    command = [VEILLE, "chat", "--run", run.id, "Remember that."]
    done = subprocess.run(command, input=answer, text=True, capture_output=True, check=True)
    assert NEW in done.stderr
    assert entries(veille) == ((NEW,) if answer == "y" else ())
    assert veille.proposals.list() == []
