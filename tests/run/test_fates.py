"""What the reader can do about a finding's fate, and what each door says of it."""

import pytest

from tests.support.briefing import Desk, article, citing_all, last_message, writing
from tests.support.model import calls, fails
from tests.support.tables import table
from tests.support.web import app_client
from veille import ConflictError, InvalidError, NotFoundError, Veille
from veille.records.runs import Tally

TEA = writing("- Tea is up {tea}")
SILENT = "[SILENT]"


@pytest.fixture
def desk(veille, site, model):
    return Desk(veille, site, name="brief", continuity=True)


@pytest.fixture
def run(desk, model):
    """It has told the tea, and passed over the figs."""
    model.script(TEA)
    return desk.run([article("tea"), article("figs")])


def id_of(veille, name):
    (found,) = (each for each in veille.findings.list("brief", all=True) if each.link.endswith(name))
    return found.id


def names(found):
    return sorted(each.link.rpartition("/")[2] for each in found)


@pytest.mark.both_databases
def test_what_is_called_back_is_told_though_no_source_has_changed(veille, desk, run, model):
    assert veille.findings.again("brief", id_of(veille, "figs")[:6]).fate == "waiting"
    assert veille.findings.list("brief", passed_over=True) == []
    model.script(SILENT)
    assert "https://acme.example/figs" in veille.runs.now("brief").report
    assert desk.fates() == {"tea": "told", "figs": "told"}
    assert veille.runs.now("brief").status == "unchanged"


def test_what_is_called_back_outlasts_a_failed_run_and_the_ledger(veille, desk, run, model):
    veille.findings.again("brief", id_of(veille, "tea"))
    model.script(fails(400), TEA)
    model.default = '{"repeats": [1]}'
    assert veille.runs.now("brief").status == "failed"
    assert "https://acme.example/tea" in veille.runs.now("brief").report


@pytest.mark.both_databases
def test_a_discarded_finding_reaches_no_run_until_it_is_called_back(veille, site):
    desk = Desk(veille, site, None, name="brief")
    desk.publish([article("figs")])
    (figs,) = veille.findings.collect("brief")
    for _ in range(2):
        assert veille.findings.discard("brief", figs.id).fate == "discarded"
    assert veille.runs.now("brief").status == "unchanged"
    assert desk.fates() == {"figs": "discarded"}
    for _ in range(2):
        veille.findings.again("brief", figs.id)
    assert veille.runs.now("brief").report.count("acme.example/figs") == 1


@pytest.mark.both_databases
@table(
    ("actions", "name", "fate", "tally"),
    {
        "called back, and not told": (["again"], "figs", "waiting", Tally(read=1, told=1)),
        "discarded, and not told": (["discard"], "figs", "discarded", Tally(read=1, told=1)),
        "both, and not told": (["discard", "again"], "figs", "waiting", Tally(read=1, told=1)),
        "called back, and told": (["again"], "tea", "told", Tally(read=2, told=1, passed_over=1)),
        "discarded too late": (["discard"], "tea", "told", Tally(read=2, told=1, passed_over=1)),
    },
)
def test_the_reader_answers_while_the_model_writes(veille, desk, model, actions, name, fate, tally):
    def meanwhile(_):
        with Veille() as other:
            for action in actions:
                getattr(other.findings, action)("brief", id_of(other, name))
        return TEA

    model.script(meanwhile)
    run = desk.run([article("tea"), article("figs")])
    assert desk.fates()[name] == fate
    assert run.tally == veille.runs.get(run.id).tally == tally
    assert len(veille.runs.findings(run.id)) == tally.read


@pytest.mark.both_databases
def test_the_next_report_counts_what_silent_runs_passed_over_once(veille, desk, run, model):
    model.script(SILENT, SILENT, citing_all, citing_all)
    first = desk.run([article("tea"), article("oats"), article("rye")])
    desk.run([article("tea"), article("kale")])
    report = desk.run([article("tea"), article("plums", "Plums ripen early")])
    assert report.tally.line == (
        "1 finding read: 1 told. Since the last report, silent runs passed over 3 findings."
    )
    assert names(veille.runs.passed_over(report.id)) == ["kale", "oats", "rye"]
    assert names(veille.runs.passed_over(first.id)) == ["oats", "rye"]
    assert names(veille.findings.list("brief", passed_over=True, run=first.id)) == ["oats", "rye"]
    assert names(veille.findings.list("brief", passed_over=True)) == ["figs", "kale", "oats", "rye"]
    assert desk.run([article("nuts", "Walnut harvest fails")]).tally.line == "1 finding read: 1 told."


def test_a_report_that_cites_nothing_claims_nothing(desk, model):
    model.script("- Something happened.")
    run = desk.run([article("tea"), article("figs")])
    assert run.tally.line == "2 findings read: 2 perhaps told (no source is cited)."


def test_each_refusal_names_its_cause(veille, site, run):
    other, figs = veille.jobs.create("1h", "Go.").id, id_of(veille, "figs")
    for job, typed in (("brief", "nothing"), ("brief", figs[:3]), ("brief", ""), (other, figs)):
        with pytest.raises(NotFoundError, match=r"no finding .*veille findings \w+ --all"):
            veille.findings.again(job, typed)
    with pytest.raises(ConflictError, match="does not wait: it was passed over"):
        veille.findings.discard("brief", figs)
    with pytest.raises(InvalidError, match="another job"):
        veille.findings.list(other, passed_over=True, run=run.id)


def test_the_command_line_lists_calls_back_and_discards(veille, cli, desk, run):
    (figs,) = cli.json("findings", "brief", "--passed-over", "--run", run.id[:6])
    row = cli("findings", "brief", "--passed-over").stdout.splitlines()[1]
    assert "passed over" in row
    assert cli.json("findings", "brief", "--again", row.split()[0]) == figs | {"fate": "waiting"}
    assert "Discarded: Report on figs" in cli("findings", "brief", "--discard", figs["id"]).stdout
    assert "alone" in cli("findings", "brief", "--all", "--again", figs["id"], exits=2).stderr
    veille.jobs.pause("brief")
    assert "paused" in cli("findings", "brief", "--again", figs["id"]).stderr


def test_the_commands_show_the_tally_apart_from_the_report(veille, cli, desk, model):
    model.script(TEA)
    desk.publish([article("tea"), article("figs")])
    report, ending = cli("run", "brief").stdout.split("\n\n")
    (run,) = cli.json("runs", "brief")
    assert report == run["report"]
    assert run["tally"] == {"read": 2, "told": 1, "repeats": 0, "passed_over": 1}
    for printed in (ending, cli("show", "brief").stdout, cli("log", run["id"]).stdout):
        assert "2 findings read: 1 told, 1 passed over." in printed
    assert "Report on figs" in cli(*ending.partition("with: veille ")[2].split()).stdout


def test_the_http_api_lists_calls_back_and_discards(veille, run):
    path = "/api/jobs/brief/findings"
    with app_client(veille) as api:
        (figs,) = api.get(path, params={"passed_over": True, "run": run.id}).json()
        assert api.post(f"{path}/{figs['id']}/discard").status_code == 409
        assert api.post(f"{path}/{figs['id'][:6]}/again").json()["fate"] == "waiting"
        assert api.post(f"{path}/{figs['id']}/discard").json()["fate"] == "discarded"
        assert api.post(f"{path}/nothing/again").status_code == 404


def test_search_says_that_a_finding_was_never_told(veille, cli, run):
    assert [hit["fate"] for hit in cli.json("search", "figs")] == ["passed_over"]
    assert {hit["kind"]: hit["fate"] for hit in cli.json("search", "tea")} == {
        "report": None,
        "finding": "told",
    }
    assert "passed over, never told" in cli("search", "figs").stdout
    with app_client(veille) as web:
        assert "Passed over, never told" in web.get("/search?q=figs").text


def test_a_jobs_own_search_says_so_too(desk, run, model):
    model.script(calls("search_reports", query="figs"), SILENT)
    desk.run([article("oats")])
    assert "passed over, never told\nReport on figs" in last_message(model.requests[-1])


@pytest.mark.parametrize("call", [calls("search_archive", query="figs"), calls("passed_over", job="brief")])
def test_the_chat_finds_what_was_passed_over(veille, run, model, call):
    model.script(call, "See https://acme.example/figs")
    turn = veille.chat().say("What did I miss?")
    assert "Report on figs" in last_message(model.requests[-1])
    assert "https://acme.example/figs" in turn.reply


def test_a_question_about_a_report_knows_the_fates(veille, run, model):
    veille.chat(run=run.id).say("Why no figs?")
    told, passed_over = model.prompts[-1].split("These were told")[1].split("These were passed over")
    assert ("figs" in told, "Report on figs" in passed_over) == (False, True)


@pytest.fixture
def fates(veille, desk, run):
    desk.publish([article("oats"), article("rye")])
    veille.findings.collect("brief")
    veille.findings.discard("brief", id_of(veille, "oats"))
    return {"tea": "told", "figs": "passed_over", "oats": "discarded", "rye": "waiting"}


@pytest.mark.both_databases
def test_fates_come_back_from_the_trash(veille, desk, fates):
    veille.jobs.remove("brief")
    veille.trash.restore(veille.trash.list()[0].id)
    assert desk.fates() == fates


def test_fates_come_back_from_a_backup(veille, desk, fates, tmp_path):
    veille.backups.create(tmp_path / "b.tar.gz")
    veille.findings.again("brief", id_of(veille, "figs"))
    veille.backups.restore(tmp_path / "b.tar.gz")
    assert desk.fates() == fates


def test_fates_are_copied_to_postgres(veille, run, fates, databases, monkeypatch):
    with databases.fresh() as url:
        veille.db.copy(url)
        monkeypatch.setenv("VEILLE_DATABASE_URL", url)
        with Veille() as copy:
            assert copy.findings.list("brief", all=True) == veille.findings.list("brief", all=True)
            assert names(copy.runs.passed_over(run.id)) == ["figs"]


@pytest.mark.both_databases
def test_all_but_what_waits_is_pruned_in_time(veille, desk, fates, clock):
    veille.jobs.pause("brief")
    clock.skip(days=366)
    veille.tick()
    assert desk.fates() == {"rye": "waiting"}
