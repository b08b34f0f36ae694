"""A program written against a release still works. To mend a failure, change the code and not the pin."""

import json

import pytest

from tests.releases import names, tour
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
    assert_kept(released, names.python_names(released))


def test_commands_and_flags_are_kept(release):
    released = pinned(release, "commands")
    assert_kept(released, names.commands(released))


def test_http_routes_are_kept(release, home):
    with http_client() as client:
        assert_kept(pinned(release, "routes"), names.routes(client.get("/openapi.json").json()))


def test_mcp_tools_are_kept(release, home):
    with mcp_client() as ask:
        assert_kept(pinned(release, "tools"), names.tools(ask("tools/list")["tools"]))


@pytest.mark.parametrize("door", tour.TOURS)
def test_the_fields_of_answers_are_kept(release, door, site, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_kept(pinned(release, f"{door}-answers"), tour.TOURS[door](site, model))


def test_the_fields_of_a_copy_to_postgres_are_kept(release, postgres, monkeypatch):
    monkeypatch.delenv("VEILLE_DATABASE_URL")
    assert_kept(pinned(release, "copy-answers"), tour.copy_answers(postgres))
