"""The benchmark of events and kills in its short form, and proof that each of its rules can fail."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

from benchmarks.events import JOB, RULES, audit
from benchmarks.faults.world import Post, change
from tests.support.tables import table
from veille import Run


def test_each_accepted_event_is_told_once_through_kills():
    command = [sys.executable, "-m", "benchmarks.events", "--events", "40", "--kills", "4", "--json"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=900)
    assert done.stdout, done.stderr
    figures = json.loads(done.stdout)

    assert figures["Events that got a 202"] == 40
    assert {rule: figures[rule] for rule in RULES} == dict.fromkeys(RULES, 0)
    assert done.returncode == 0


@table(
    ("statuses", "keys", "broken"),
    {
        "a message may be sent again under its key": (["reported"], "aa", []),
        "an interrupted run has told nothing": (["interrupted"], "a", ["Accepted events in no run"]),
        "two runs": (["reported", "reported"], "a", ["Events in two runs"]),
        "no message": (["reported"], "", ["Events not delivered"]),
        "two keys": (["reported"], "ab", ["Events under two keys"]),
    },
)
def test_the_audit(statuses, keys, broken):
    text, now = change(JOB, 1), datetime.now(UTC)
    runs = [Run(id="run", job_id=JOB, started_at=now, status=status, report=text) for status in statuses]
    world = SimpleNamespace(posts=[Post(key, "run", JOB, text, accepted=True) for key in keys])

    assert [rule for rule, count in audit({1}, runs, world).items() if count] == broken
