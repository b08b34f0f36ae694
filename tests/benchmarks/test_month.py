"""The month's replay in its short form, and proof that its audit can fail."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.month.audit import ARCHIVE, EDIT_LOST, LOST, RULES, TWICE, WRONG_FATE, Audit
from tests.support.tables import table


def replay(*arguments):
    small = ["--days", "4", "--feeds", "8", "--pages", "3", "--context", "9000"]
    command = [sys.executable, "-m", "benchmarks.month", *small, "--json", *arguments]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=900)
    assert done.stdout, done.stderr
    return done, json.loads(done.stdout)


def test_every_entry_reaches_the_model_in_exactly_one_committed_run():
    done, figures = replay("--feeds", "24", "--context", "20000")

    assert figures["Violations"] == dict.fromkeys(RULES, 0), done.stderr
    assert done.returncode == 0
    assert figures["Entries"]["new entries that a source offered"] > 100
    assert figures["Wrong answers"].keys() >= {"stale copies", "empty feeds", "hours of the dead source"}
    assert figures["Model requests"]["refused as too long"] > 0
    assert figures["Fates"].keys() == {"told", "passed_over"}
    assert figures["Model requests"]["of those, asked to choose"] > 0
    assert figures["Runs"]["failed"] > 0


@table(
    ("bug", "rule"),
    {
        "entries are forgotten": ("forget-entries", TWICE),
        "too much is taken": ("take-unshown", LOST),
        "all counts as told": ("hide-passed-over", WRONG_FATE),
    },
)
def test_the_replay_fails_when_a_bug_is_planted(bug, rule):
    done, figures = replay("--bug", bug)

    assert done.returncode == 1
    assert figures["Violations"][rule] > 0


NEW = "\n+ Result a-2, revision 1"
EDIT = "\n- Result a-2, revision 1\n+ Result a-2, revision 2"


@table(
    ("prompts", "broken"),
    {
        "an entry and its edit": ([NEW, EDIT], set()),
        "context is not a showing": (["\n  Result a-2, revision 1", EDIT], {LOST}),
        "twice in one prompt": ([NEW + NEW, EDIT], {TWICE}),
        "an edit given as a new entry": ([NEW, "\n+ Result a-2, revision 2"], {TWICE}),
        "no edit": ([NEW], {EDIT_LOST}),
        "the archive": ([NEW, EDIT, "\n+ Result a-1, revision 1"], {ARCHIVE}),
    },
)
def test_the_audit_names_the_rule_that_prompts_break(prompts, broken):
    audit = Audit(prompts, offered={("a-1", 1), ("a-2", 1), ("a-2", 2)}, at_first={("a-1", 1)})

    assert {rule for rule, names in audit.violations().items() if names} == broken
