"""A program written against a release still works. To mend a failure, change the code and not the pin."""

import json

from tests.releases import names
from tests.releases.compare import breaks
from tests.releases.servers import http_client, mcp_client


def pinned(release, name):
    return json.loads((release / f"{name}.json").read_text())


def assert_kept(released, current):
    assert released
    found = breaks(released, current)
    assert not found, "\n".join(found)


def test_python_names_and_signatures_are_kept(release, model):
    released = pinned(release, "python")
    assert_kept(released, names.python_names(name for name in released if name.startswith("Veille.")))


def test_commands_and_flags_are_kept(release):
    released = pinned(release, "commands")
    assert_kept(released, names.commands(released))


def test_http_routes_are_kept(release, home):
    with http_client() as client:
        assert_kept(pinned(release, "routes"), names.routes(client.get("/openapi.json").json()))


def test_mcp_tools_are_kept(release, home):
    with mcp_client() as ask:
        assert_kept(pinned(release, "tools"), names.tools(ask("tools/list")["tools"]))
