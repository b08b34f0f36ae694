import json

import pytest
from click.testing import CliRunner

from tests.support.tables import table
from veille.doors.cli import main


@pytest.fixture
def memory(tmp_path):
    runner = CliRunner(env={"VEILLE_HOME": str(tmp_path / "home")})
    return lambda *words: runner.invoke(main, ["memory", *words], catch_exceptions=False)


def entries(memory):
    return {page["target"]: page["entries"] for page in json.loads(memory("--json").stdout)}


def test_entries_are_added_shown_replaced_and_removed(memory):
    assert memory("add", "- the host is new").stdout == "Added to MEMORY.md: - the host is new\n"
    assert memory("add", "- the host is new").stdout == "Already in MEMORY.md.\n"
    memory("add", "--user", "Ada")
    memory("--target", "USER", "replace", "ada", "Grace")
    assert entries(memory) == {"memory": ["- the host is new"], "user": ["Grace"]}
    assert memory("show", "--user").stdout.endswith("USER.md (5 of 4,000 characters)\n  Grace\n")
    memory("remove", "host")
    assert entries(memory)["memory"] == []


def test_the_log_gives_the_id_to_undo(memory):
    first = json.loads(memory("add", "one", "--json").stdout)
    memory("add", "two")
    assert memory("undo", str(first["id"])).stdout == "Removed from MEMORY.md: one\n"
    assert f"remove (undoes {first['id']})" in memory("log", "--limit", "1").stdout
    assert entries(memory)["memory"] == ["two"]


@table(
    ("words", "status"),
    {
        "blank entry": (["add", " "], 1),
        "separator in an entry": (["add", "a\n§\nb"], 1),
        "no such entry": (["remove", "absent"], 1),
        "nothing to undo": (["undo"], 1),
        "unknown flag": (["add", "--usr"], 2),
        "two targets": (["add", "x", "--user", "--target", "memory"], 2),
        "a target for undo": (["--user", "undo"], 2),
    },
)
def test_bad_input_is_refused_and_changes_nothing(memory, words, status):
    result = memory(*words)
    assert result.exit_code == status
    assert result.stdout == ""
    assert "Error" in result.stderr
    assert memory("log").stdout == "No changes.\n"
