import sys

import pytest

from tests.support.tables import table
from veille.errors import InvalidError
from veille.jobs.spec import JobSpec
from veille.settings import Settings
from veille.think.tools import tool_names
from veille.think.tools.grants import read_grants


@table(
    ("fields", "config", "fix"),
    {
        "unknown tool": ({"tools": ("shel",)}, {}, "The tools are web_search, files, shell"),
        "files without a folder": ({"tools": ("files",)}, {}, "Add --workdir"),
        "missing folder": ({"tools": ("shell",), "workdir": "/no/such/folder"}, {}, "Make it"),
        "search without an engine": ({"tools": ("web",), "model": "ollama:llama3:8b"}, {}, "Set searxng_url"),
        "wrong search address": ({}, {"searxng_url": "localhost"}, "not a web address"),
        "server that is no table": ({"tools": ("a",)}, {"mcp": {"a": "x"}}, "must be a table"),
        "server without a command or address": (
            {"tools": ("a",)},
            {"mcp": {"a": {}}},
            "either a command or a url",
        ),
        "arguments that are no list": (
            {"tools": ("a",)},
            {"mcp": {"a": {"command": "x", "args": "y"}}},
            "cannot use its 'args'",
        ),
        "wrong server address": ({"tools": ("a",)}, {"mcp": {"a": {"url": "x"}}}, "not a web address"),
        "unset variable": ({"tools": ("a",)}, {"mcp": {"a": {"command": "$UNSET"}}}, "the variable UNSET"),
    },
)
def test_a_tool_that_cannot_work_is_refused_with_the_fix(home, fields, config, fix):
    with pytest.raises(InvalidError, match=fix):
        read_grants(JobSpec(**fields), Settings(home, config=config))


def test_an_mcp_server_needs_the_extra(home, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(InvalidError, match=r"\.\[mcp\]"):
        read_grants(JobSpec(tools=("a",)), Settings(home, config={"mcp": {"A": {"command": "x"}}}))


@table("tools", {"the defaults": (), "aliases": ("web", "web_search", "file", "terminal")})
async def test_the_names_are_those_of_the_opened_tools(grant, home, tools):
    names = tool_names(JobSpec(tools=tools, workdir=str(home)), Settings(home))
    assert names == list(await grant(*tools, workdir=str(home)))
    assert len(names) == (7 if tools else 2)
