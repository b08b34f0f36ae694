"""One declaration is all that a new setting needs: these run a copy of veille that has three more."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

import veille
from tests.doors.test_mcp_server import connected
from tests.support.command import VEILLE
from tests.support.model import calls
from tests.support.web import served
from veille.jobs import spec

DECLARED = """
    tone: str | None = option(None, "Style", "How it sounds.", read.Choice("dry", "warm"), agent="harmless")
    loud: bool = option(False, "Style", "Shout.", read.switch)
    pass_code: str | None = option(None, "Style", "What opens it.", read.line, secret="whole", label="Code")
    # fmt: on
"""
JOB = {"schedule": "every 1h", "prompt": "News?", "name": "news"}
SETTINGS = {"tone": "dry", "loud": True, "pass_code": "open-sesame"}
SHOWN = SETTINGS | {"pass_code": "***"}


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    package, folder = Path(veille.__file__).parent, tmp_path_factory.mktemp("copy")
    file = shutil.copytree(package, folder / "veille") / Path(spec.__file__).relative_to(package)
    file.write_text(file.read_text().replace("    # fmt: on\n", DECLARED))
    return folder


@pytest.fixture(autouse=True)
def _use_copy(copy, home, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(copy))


def run(*arguments, typed=""):
    done = subprocess.run([VEILLE, *arguments], input=typed, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def new_settings(job):
    return {name: job[name] for name in SETTINGS}


def stored():
    return new_settings(json.loads(run("show", "news", "--json")))


def test_it_is_a_flag():
    run("create", "every 1h", "News?", "--name", "news", "--tone", "dry", "--loud", "--pass-code", "sesame")
    assert stored() == SHOWN
    run("edit", "news", "--no-loud")
    assert stored() == SHOWN | {"loud": False}


def test_it_is_a_key_of_job_files_and_its_secret_survives_an_export(tmp_path):
    file = tmp_path / "jobs.yaml"
    file.write_text(json.dumps({"jobs": [JOB | SETTINGS]}))
    run("apply", str(file))
    assert stored() == SHOWN
    file.write_text(run("export"))
    assert "open-sesame" not in file.read_text()
    assert "unchanged" in run("apply", str(file), "--json")


def test_it_is_a_field_of_the_api_and_of_the_form():
    with served() as server, server.client() as client:
        job = client.post("/api/jobs", json=JOB | SETTINGS).json()
        assert new_settings(job) == SHOWN
        form = LexborHTMLParser(client.get(f"/jobs/{job['id']}/edit").text)
    assert [each.attrs["value"] for each in form.css("[name=tone] option")] == ["", "dry", "warm"]
    assert "checked" in form.css_first("[name=loud]").attrs
    assert form.css_first("[name=pass_code]").attrs["value"] == "***"
    assert form.css_first("[for=pass_code]").text() == "Code"


@pytest.mark.slow
async def test_an_agent_over_mcp_may_set_it_only_if_it_says_so():
    async with connected() as agent:
        offered = (await agent.tools())["create_job"].input_schema["properties"]
        assert offered.keys() & SETTINGS == {"tone"}
        assert (await agent("create_job", **JOB, tone="dry"))["tone"] == "dry"
        assert "may not set loud" in await agent.refused("edit_job", job="news", loud=True)
    async with connected("--allow-scripts") as agent:
        assert new_settings(await agent("edit_job", job="news", **SETTINGS)) == SHOWN


def test_the_chat_may_set_it_only_if_it_says_so(model):
    model.script(calls("create_job", **JOB, loud=True), calls("create_job", **JOB, tone="dry"), "Done.")
    run("chat", "Make it", typed="y\n")
    assert "may not set loud" in json.dumps(model.requests[1])
    assert stored() == {"tone": "dry", "loud": False, "pass_code": None}
