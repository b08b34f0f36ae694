"""The generated pages are fresh, and the table of settings says what the code does."""

import ast
import re
import runpy
from dataclasses import asdict
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest

from veille.doors.cli import COMMANDS
from veille.jobs.spec import OPTIONS, flag
from veille.memory.draft import DEFAULT_LIMITS
from veille.net import reach
from veille.runtime.context import LIMITS
from veille.store.retention import Policy

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src"
REFERENCE = runpy.run_path(str(ROOT / "scripts/reference.py"))
TABLE = {each.name: each for group in REFERENCE["SETTINGS"].values() for each in group}

# The modules that compute a setting's name, each with those names and any default that is a number.
COMPUTED = {
    "veille.net.reach": {reach.SETTING: None},
    "veille.admin.doctor": {},  # memory's limits again
    "veille.admin.importers.variables": {},  # only to see whether one is set
    "veille.admin.setup.variables": {},  # likewise
    "veille.doors.cli.logs": {"log_level": None, "log_format": None},
    "veille.memory.keeper": {f"{name}_limit": limit for name, limit in DEFAULT_LIMITS.items()},
    "veille.runtime.context": LIMITS,
    "veille.scheduler.pruning": {f"keep_{name}": kept for name, kept in asdict(Policy()).items()},
    "veille.think.providers": {"base_url": None, "api_key": None},
}


@cache
def readings():
    """Each call in the source that reads a setting, with its module."""
    reads = re.compile(r"(settings|settings\(\)|Settings\(.*\))\.(get|number|config\.get)$")
    found = []
    for file in SOURCE.rglob("*.py"):
        module = ".".join(file.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
        if "ettings" in (text := file.read_text()):
            calls = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call))
            found += [(module, call) for call in calls if reads.search(ast.unparse(call.func))]
    return found


def named_readings():
    return [(module, call) for module, call in readings() if isinstance(call.args[0], ast.Constant)]


@pytest.mark.parametrize("page", REFERENCE["PAGES"])
def test_the_page_is_fresh(page):
    assert (ROOT / "docs" / page).read_text() == REFERENCE["fresh"](page), "Run scripts/reference.py."


def test_the_reference_names_every_command_and_job_flag():
    page = REFERENCE["fresh"]("commands.md")
    assert [name for name in [*COMMANDS, *map(flag, OPTIONS)] if not re.search(rf"`{name}\b", page)] == []


def test_the_table_holds_just_the_settings_that_the_code_reads():
    named = {call.args[0].value for _, call in named_readings()}
    assert named.union(*COMPUTED.values()) == set(TABLE)


def test_every_module_that_computes_a_name_is_accounted_for():
    computing = {module for module, call in readings() if not isinstance(call.args[0], ast.Constant)}
    assert computing == set(COMPUTED)


def test_every_variable_that_the_source_names_is_in_the_table():
    text = "".join(file.read_text() for file in SOURCE.rglob("*.py"))
    known = {each.variable for each in TABLE.values()} | {"VEILLE_HOME", "VEILLE_EVENTS"}  # scripts get these
    assert set(re.findall(r"\bVEILLE_[A-Z][A-Z_]+", text)) - known == set()


def test_the_tables_numbers_are_the_codes_defaults():
    defaults = {name: default for names in COMPUTED.values() for name, default in names.items()}
    for module, call in named_readings():
        if call.func.attr == "number":
            defaults[call.args[0].value] = eval(ast.unparse(call.args[1]), vars(import_module(module)))
    numbers = {name: each.default for name, each in TABLE.items() if isinstance(each.default, int)}
    assert {name: default for name, default in defaults.items() if default} == numbers
