"""`list` and an idle `tick` are nearly all imports, so what they load is what they cost.

If a test here fails, import the module that it names inside the function that uses it.
"""

import subprocess
import sys

import pytest

RUN_AND_NAME_MODULES = """
import sys
before = set(sys.modules)
from veille.doors.cli import main
main(sys.argv[1:], standalone_mode=False)
print(*set(sys.modules) - before, file=sys.stderr)
"""
LIGHT_ROOMS = {"api", "doors", "errors", "jobs", "records", "runtime", "settings", "store", "util"}
OWN_ROOMS = {"list": {"editing", "run"}, "tick": {"scheduler"}}
NOT_FOR = {"list": {"veille.records.messages", "veille.records.runs"}, "tick": {"veille.jobs.schedule"}}
SLOW = {
    *("asyncio", "decimal", "email", "hashlib", "logging", "ssl", "subprocess", "tempfile"),
    *("veille.jobs.conditions", "veille.jobs.source", "veille.records.archive", "veille.records.findings"),
    *("signal", "veille.records.inspection", "veille.records.overview", "veille.records.sources"),
}


@pytest.fixture(params=["list", "tick"])
def command(request):
    return request.param


@pytest.fixture
def loaded(command, cli):
    cli("create", "every 1d", "Say hello.")
    cli("tick")  # the first one tidies the store
    done = subprocess.run(
        [sys.executable, "-c", RUN_AND_NAME_MODULES, command], capture_output=True, text=True, check=True
    )
    return set(done.stderr.split())


def test_a_quick_command_loads_only_what_it_needs(command, loaded):
    libraries = {name.partition(".")[0] for name in loaded if name[0] != "_"} - sys.stdlib_module_names
    assert libraries == {"click", "veille"}
    rooms = {name.split(".")[1] for name in loaded if name.startswith("veille.")}
    assert rooms - LIGHT_ROOMS - OWN_ROOMS[command] == set()
    assert loaded & SLOW == set()
    assert loaded & NOT_FOR[command] == set()
