"""The fault harness in its short form, and proof that each of its rules can fail."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.faults import audit, probes, world
from benchmarks.faults.audit import RULES
from benchmarks.stores import Store
from tests.support.postgres import configured_url
from tests.support.tables import table


def harness(*arguments):
    command = [sys.executable, "-m", "benchmarks.faults", "--seed", "1", "--json", *arguments]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=900)
    assert done.stdout, done.stderr
    return done, json.loads(done.stdout)


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    """The harness's arguments for each kind."""
    return ["--postgres", configured_url()] if request.param == "postgres" else []


def test_kills_at_every_stage_boundary_and_at_random_break_no_rule(store):
    done, figures = harness("--kills", "20", *store)

    assert figures["Violations"] == dict.fromkeys(RULES, 0), done.stderr
    assert done.returncode == 0
    assert figures["Kills at exact points"] == dict.fromkeys(probes.POINTS, 1)
    totals = figures["Totals"]
    assert totals["random kills"] == 20
    assert totals["random kills inside a run or a check"] >= 10
    assert totals["runs interrupted"] >= 10
    assert totals["urgent reports"] > 0
    assert totals["entries that left their feed before a run showed them"] > 0
    assert totals["reports received again, under the same key"] > 0


def test_the_harness_fails_when_the_commit_of_a_run_is_split_in_two(store):
    done, figures = harness("--kills", "0", "--split", "run", *store)

    assert done.returncode == 1
    assert figures["Violations"][audit.LOST] > 0
    assert figures["Violations"][audit.NOTE_ASTRAY] > 0
    assert "after the kill inside the commit of a run)" in done.stderr


def test_the_harness_fails_when_the_commit_of_a_check_is_split_in_two(store):
    done, figures = harness("--kills", "0", "--split", "check", *store)

    assert done.returncode == 1
    assert figures["Violations"][audit.LOST] > 0


def test_the_harness_fails_when_restoring_is_split_in_two(store):
    done, figures = harness("--kills", "0", "--split", "trash", *store)

    assert done.returncode == 1
    assert figures["Violations"][audit.TRASH_ASTRAY] > 0
    assert "after the kill inside the restoring of a job)" in done.stderr


def test_a_name_that_is_gone_cannot_be_wrapped():
    with pytest.raises(AttributeError, match="renamed"):
        probes.wrap("veille.run.pipeline:Pipeline.renamed", print)


@pytest.fixture
def posts(veille, model, monkeypatch):
    """What the webhook holds after two real runs, each of which reported one change."""
    with world.running(["ash"], "1") as outside:
        outside.calm()
        monkeypatch.setenv("VEILLE_BASE_URL", f"{outside.url}/v1")
        addresses = {"monitor_url": f"{outside.url}/pages/ash", "deliver": [f"{outside.url}/hook"]}
        veille.jobs.create("every 1h", "Report.", name="ash", memory="write", **addresses)
        veille.runs.now("ash")
        outside.published["ash"] += 1
        veille.runs.now("ash")
        return outside.posts


def broken(home, posts, *, settled=True):
    return {violation.rule for violation in audit.audit(Store(home), {"ash": 2}, posts, settled=settled)}


@table(
    ("damage", "rule"),
    {
        "lost release": ("UPDATE runs SET report = 'Release ash-2 is out.'", audit.LOST),
        "release reported twice": (
            "UPDATE runs SET report = report || ' Release ash-1 is out.'",
            audit.TWO_REPORTS,
        ),
        "wrong note": ("UPDATE notes SET value = 'Release ash-3 is out.'", audit.NOTE_ASTRAY),
        "missing note": ("DELETE FROM notes", audit.NOTE_ASTRAY),
        "missing memory": ("DELETE FROM memory_entries", audit.MEMORY_ASTRAY),
        "missing message": ("DELETE FROM outbox", audit.MESSAGE_ASTRAY),
        "wrong fate": ("UPDATE findings SET fate = 'passed_over'", audit.FATE_ASTRAY),
        "wrong tally": ("UPDATE runs SET tally = NULL", audit.FATE_ASTRAY),
        "slot run twice": ("UPDATE runs SET scheduled_at = 1, attempt = rowid", audit.SLOT_TWICE),
        "job that never runs again": ("UPDATE jobs SET next_run_at = NULL", audit.TRASH_ASTRAY),
        "source gone for good": ("UPDATE jobs SET spec = '{}'", audit.TRASH_ASTRAY),
        "orphaned snapshot": ("UPDATE sources SET job_id = 'gone'", audit.DAMAGED),
        "failed check": ("UPDATE sources SET error = 'Unexpected KeyError'", audit.CRASHED),
        "crashed run": (
            "UPDATE runs SET status = 'failed', error = 'think: Unexpected KeyError'",
            audit.CRASHED,
        ),
    },
)
def test_the_audit_finds_what_is_planted_in_the_store(home, posts, damage, rule):
    assert broken(home, posts) == set()
    with closing(sqlite3.connect(home / "veille.db")) as db, db:
        db.execute(damage)

    assert rule in broken(home, posts)


def test_a_report_may_arrive_twice_but_under_one_key_only(home, posts):
    assert broken(home, [*posts, posts[0]]) == set()
    assert broken(home, [*posts, replace(posts[0], key="another")]) == {audit.TWO_KEYS}


def test_a_report_that_the_webhook_never_accepted_is_lost(home, posts):
    assert broken(home, [posts[0], replace(posts[1], accepted=False)]) == {audit.LOST, audit.MESSAGE_ASTRAY}


def test_the_memory_file_may_lag_for_a_while_but_never_lead(home, posts):
    file = home / "memories" / "MEMORY.md"
    file.write_text(world.change("ash", 1))
    assert broken(home, posts, settled=False) == set()
    assert broken(home, posts) == {audit.MEMORY_ASTRAY}

    file.write_text(world.change("ash", 3))
    assert broken(home, posts, settled=False) == {audit.MEMORY_ASTRAY}
