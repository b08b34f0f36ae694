"""Open a home that a release wrote, and go on from it. `story.py` tells what is in it.

The clock is set to just after the story, and connections to the port that its site had are led to the site
of the test. So nothing that the release stored is altered, except the home's own name in a dump.
"""

import json
import os
import socket
import tarfile
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.releases import story
from tests.releases.compare import differences
from tests.support.events import bearer
from tests.support.model import fails
from tests.support.pages import texts
from tests.support.shops import shop
from tests.support.web import app_client
from veille import Veille
from veille.store.opening import migrate, postgres
from veille.store.sqlite import SQLite

FRESH = "- A comet will be visible from the coast before dawn."


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.param


@pytest.fixture
def recorded(release, database, home, request):
    """Put the release's home and store in place, and return what was noted about them."""
    unpack(release / f"{database}.tar.gz", home.parent)
    if database == "postgres":
        load_dump(request.getfixturevalue("postgres"), home)
    return json.loads((home.parent / "recorded.json").read_text())


@pytest.fixture
def veille(recorded, clock, site, model, monkeypatch):
    resume_world(recorded, clock, site, monkeypatch)
    model.default = FRESH
    with Veille(clock=clock) as opened:
        yield opened


@pytest.fixture
def many_sources(veille, recorded):
    if "brief" not in recorded["listed"]["jobs"]:
        pytest.skip("That release had no job with several sources, and no values, hooks or feedback")


def unpack(archive, folder):
    with tarfile.open(archive) as opened:
        opened.extractall(folder, filter="data")


def load_dump(url, home):
    import psycopg

    dump = (home.parent / "dump.sql").read_text(encoding="utf-8").replace(story.ANY_HOME, story.name_of(home))
    with psycopg.connect(url) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        connection.execute(dump)


def resume_world(recorded, clock, site, monkeypatch):
    clock.set((datetime.fromisoformat(recorded["ended_at"]) + timedelta(minutes=1)).isoformat())
    for path, page in recorded["pages"].items():
        site.serve(page["body"], path, content_type=page["content_type"])

    connect = socket.socket.connect
    moved = {("127.0.0.1", story.PORT): ("127.0.0.1", site.port)}
    monkeypatch.setattr(socket.socket, "connect", lambda self, to: connect(self, moved.get(to, to)))


def sent(site, job):
    return [post.json for post in site.posts if post.path == f"/to/{job}"]


def run_until_unchanged(veille, job):
    for _ in range(30):
        if veille.runs.now(job).status == "unchanged":
            return
    pytest.fail(f"{job} never comes to rest")


def test_everything_is_listed_as_the_release_listed_it(veille, recorded, home):
    found = differences(recorded["listed"], story.listing(veille, home), "home")
    assert not found, "\n".join(found)


def test_unchanged_sources_stay_unchanged_and_greet_nobody(veille, site, model):
    jobs = ("pricing", "status", "feed", "units")
    assert {job: veille.runs.now(job).status for job in jobs} == dict.fromkeys(jobs, "unchanged")
    assert [message for job in jobs for message in sent(site, job)] == []
    assert model.requests == []


def test_a_page_that_differs_only_in_what_the_job_ignores_stays_unchanged(veille, site):
    site.serve(story.STATUS.format("north") + "<p>ticket 42</p>", "/status")
    assert veille.runs.now("status").status == "unchanged"


def test_a_changed_page_is_reported_against_the_old_snapshot(veille, site):
    site.serve(story.STATUS.format("south"), "/status")
    veille.runs.now("status")
    [message] = sent(site, "status")
    assert "north" in message["text"]
    assert "south" in message["text"]


def test_the_model_is_shown_the_old_and_the_new_of_a_changed_page(veille, site, model):
    site.serve(story.PRICING.format("$15"), "/pricing")
    assert veille.runs.now("pricing").report == FRESH
    assert "$12" in model.prompts[0]
    assert "$15" in model.prompts[0]


def test_a_feed_reports_only_its_new_entry(veille, site):
    entries = story.feed("Cedar gate is repaired", "Birch lane floods", "Alder path reopens")
    site.serve(entries, "/feed", content_type=story.ATOM)
    report = veille.runs.now("feed").report
    assert "Cedar gate" in report
    assert "Birch" not in report
    assert "Alder" not in report


def test_a_script_is_compared_with_its_old_output(veille, home):
    (home / "scripts/units.txt").write_text("mail is stopped\n")
    report = veille.runs.now("units").report
    assert "running" in report
    assert "stopped" in report


def test_edits_that_a_run_had_no_room_for_reach_the_model(veille, recorded, model):
    run_until_unchanged(veille, "auction")
    shown = "\n".join(model.prompts)
    assert [lot for lot in recorded["unshown"] if lot not in shown] == []
    assert story.LOTS[0] not in shown


def test_carried_over_edits_outlast_a_failure_and_a_further_change(veille, recorded, site, model):
    model.script(fails(500))
    assert veille.runs.now("auction").status == "failed"
    site.serve(story.catalogue([*story.LOTS, "lot-late"]), "/auction")
    run_until_unchanged(veille, "auction")
    shown = "\n".join(model.prompts[1:])
    assert [lot for lot in [*recorded["unshown"], "lot-late"] if lot not in shown] == []


def test_what_a_failed_run_saw_reaches_the_model_once(veille, model):
    assert veille.runs.now("recalls").status == "reported"
    assert story.MISSED in model.prompts[0]
    assert veille.runs.now("recalls").status == "unchanged"


def test_an_item_told_before_is_not_told_again(veille, site, model):
    model.script("\n".join([*story.TOLD, FRESH, story.TOLD_LAST]))
    run = veille.runs.now("news")
    assert [message["text"] for message in sent(site, "news")] == [FRESH]
    assert len(run.suppressed) == len(story.TOLD) + 1


def test_an_item_that_is_forgotten_is_told_again(veille, model):
    veille.ledger.forget("news", "harbour bridge")
    model.script("\n".join(story.TOLD))
    assert veille.runs.now("news").report == story.TOLD[1]


def test_the_model_is_shown_its_note_its_memory_and_its_last_report(veille, model):
    veille.runs.now("news")
    known = (story.NOTE, story.MEMORY, story.ABOUT_USER, story.TOLD_LAST.removeprefix("- "))
    assert [each for each in known if each not in model.prompts[0]] == []


def test_a_chained_job_is_shown_only_the_report_that_it_has_not_had(veille, model):
    veille.runs.now("digest")
    assert "Orchard Bank" in model.prompts[0]
    assert "offline maps" not in model.prompts[0]


def test_a_change_to_memory_can_be_undone(veille):
    veille.memory.undo()
    memory = "".join(str(page) for page in veille.memory.show())
    assert story.ABOUT_USER not in memory
    assert story.MEMORY in memory


def test_the_waiting_message_is_delivered_once_under_its_key(veille, recorded, site):
    veille.tick()
    veille.tick()
    [post] = [post for post in site.posts if post.path == "/to/disk"]
    assert post.json["text"] == story.WAITING
    assert post.headers["Idempotency-Key"] == recorded["listed"]["outbox"][0]["id"]
    assert veille.outbox.list() == []


def test_the_incident_resolves_with_one_notice(veille, recorded, site):
    veille.runs.now("recalls")
    [incident] = [each for each in recorded["listed"]["incidents"] if each["kind"] == "run"]
    assert [each.id for each in veille.incidents.list("resolved")] == [incident["id"]]
    assert sorted(message["kind"] for message in sent(site, "recalls")) == ["recovery", "report"]


def test_the_same_failure_is_not_alerted_again(veille, site, model):
    model.default = fails(500, "overloaded")
    veille.runs.now("recalls")
    assert [each.count for each in veille.incidents.list() if each.kind == "run"] == [2]
    assert sent(site, "recalls") == []


def test_a_month_later_each_scheduled_job_runs_once(veille, recorded, clock):
    clock.skip(days=31)
    statuses = [(veille.jobs.get(run.job_id).name, run.status) for run in veille.tick()]
    unchanged = [(job, "unchanged") for job in ("pricing", "status", "feed", "units")]
    reported = [(job, "reported") for job in ("news", "digest", "auction", "recalls", "disk")]
    if "brief" in recorded["listed"]["jobs"]:
        unchanged.append(("kettle", "unchanged"))
        reported += [("brief", "reported"), ("deploys", "reported")]
    assert sorted(statuses) == sorted(unchanged + reported)


def test_a_backup_by_the_release_restores_and_goes_on(release, home, tmp_path, clock, site, monkeypatch):
    unpack(release / "sqlite.tar.gz", tmp_path / "original")
    recorded = json.loads((tmp_path / "original/recorded.json").read_text())
    resume_world(recorded, clock, site, monkeypatch)
    with Veille(clock=clock) as veille:
        veille.backups.restore(release / "backup.tar.gz")
        assert differences(recorded["listed"], story.listing(veille, home), "home") == []
        assert veille.runs.now("status").status == "unchanged"
        assert veille.runs.now("units").status == "unchanged"


def test_carried_over_edits_outlast_an_edit_of_the_address(veille, recorded, site):
    veille.jobs.edit("auction", monitor_url=site.url("/status"))
    waiting = "\n".join(f"{each.title} {each.text}" for each in veille.findings.list("auction"))
    assert [lot for lot in recorded["unshown"] if lot not in waiting] == []


def test_the_page_shows_the_difference_that_a_released_run_kept(veille):
    run = next(
        run for run in veille.runs.reports(limit=500) if "\n+ " in (veille.runs.transcript(run.id).diff or "")
    )
    added = veille.runs.transcript(run.id).diff.split("\n+ ")[1].split("\n")[0]
    with app_client(veille) as web:
        assert added.partition(" <")[0] in texts(web.get(f"/runs/{run.id}"), ".diff")[0]


def test_no_source_of_many_has_lost_its_snapshot(veille, many_sources, site):
    assert veille.findings.collect("brief") == []
    site.serve(story.PLANS.format("$25", "$99").replace("Plans", "Prices"), "/plans")
    found = sorted((each.old_text, each.text) for each in veille.findings.collect("brief"))
    assert found == [
        ("Firm costs $95.", "Firm costs $99."),
        ("Plans", "Prices"),
        ("Team costs $20.", "Team costs $25."),
    ]


def test_the_findings_that_waited_are_told_once(veille, many_sources):
    report = veille.runs.now("brief").report
    assert "Gorse light" in report
    assert "[$90. → $95.]" in report
    assert "Fir dock" not in report
    assert veille.runs.now("brief").status == "unchanged"


def test_what_waited_still_waits_and_the_fate_of_the_rest_is_unknown(veille):
    for job in veille.jobs.list(all=True):
        waiting = {each.id for each in veille.findings.list(job.id)}
        every = veille.findings.list(job.id, all=True)
        assert [each.fate for each in every] == ["waiting" if f.id in waiting else "unknown" for f in every]
    assert {each.fate for each in veille.findings.list("auction")} == {"waiting"}
    assert {run.tally.line for run in veille.runs.list(limit=500)} == {""}


def test_a_finding_that_the_release_took_can_be_called_back(veille, many_sources):
    (hit,) = veille.archive.search("Fir dock", job="brief", kind="finding").hits
    assert hit.fate == "unknown"
    (taken,) = (each for each in veille.findings.list("brief", all=True) if "Fir dock" in each.title)
    veille.findings.again("brief", taken.id)
    assert "Fir dock" in veille.runs.now("brief").report


def test_an_entry_that_had_left_its_feed_is_still_known(veille, many_sources, site):
    site.serve(story.feed("Gorse light fails", "Elm quay closes"), "/harbour", content_type=story.ATOM)
    assert veille.findings.collect("brief") == []


def test_a_source_keeps_its_header_and_its_validator(veille, many_sources, site):
    veille.findings.collect("brief")
    [request] = [each for each in site.requests if each.path == "/harbour"]
    assert f"X-Key: {request.headers['X-Key']}" == story.KEY
    assert request.status == 304


def test_a_dead_source_is_not_alerted_again_and_recovers_once(veille, many_sources, site):
    veille.findings.collect("brief")
    site.serve(story.STATUS.format("east"), "/dead")
    veille.findings.collect("brief")
    assert [message["kind"] for message in sent(site, "brief")] == ["recovery"]


def test_a_condition_that_was_told_is_not_told_again(veille, many_sources, site):
    site.serve(shop(269), "/kettle")
    assert veille.runs.now("kettle").status == "unchanged"
    assert [each.value for each in veille.values.list("kettle", name="price")] == [349, 279, 269]


def test_a_hook_keeps_its_secret_and_tells_its_waiting_event_once(veille, many_sources, recorded):
    headers = bearer(recorded["listed"]["hooks"]["deploys"], delivery="41")
    veille.hooks.receive("deploys", headers, story.EVENT.encode())
    assert veille.runs.now("deploys").report.count(story.EVENT) == 1


def test_the_model_is_shown_the_readers_wish(veille, many_sources, model):
    veille.runs.now("news")
    assert story.WISH in json.dumps(model.requests[0])


@pytest.mark.parametrize("release", [Path(__file__).parent / "pinned/43660cf"], ids=["43660cf"])
def test_edits_that_a_store_of_format_18_still_carries_wait_once(recorded, database, home):
    with closing(
        postgres(os.environ["VEILLE_DATABASE_URL"]) if database == "postgres" else SQLite(home / "veille.db")
    ) as db:
        migrate(db, lambda *_: None, up_to=18)
    with Veille() as veille:
        waiting = " ".join(each.text for each in veille.findings.list("auction"))
    assert {waiting.count(lot) for lot in recorded["unshown"]} == {1}


def test_a_failed_run_has_its_stage(veille):
    assert [run.stage for run in veille.runs.list("recalls")] == ["think", None]
