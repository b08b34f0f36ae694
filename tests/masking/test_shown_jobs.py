"""A key in a job's address or prompt is masked at every door, and comes back when its mask does."""

import json

import pytest

from tests.doors.test_mcp_server import connected
from tests.support.model import calls
from tests.support.pages import edit
from tests.support.web import app_client

CALENDAR_KEY = "9f86d081884c7d659a2feaa0c55ad015"
OTHER_KEY = "2c26b46b68ffc68ff99b453c1d304134"
TOKEN = "ghp_" + "Zq7x" * 9
PROMPT = f"Use {TOKEN} on *https://example.org/private-{OTHER_KEY}/a.ics*.\n\n***Be brief.***"


def leaks(text):
    """A name is cut short, so the start of a key counts."""
    return [key for key in (CALENDAR_KEY, OTHER_KEY, TOKEN) if key[:12] in text]


@pytest.fixture
def job(veille, site, model):
    urls = [site.url(f"/ical/private-{key}/basic.ics") for key in (CALENDAR_KEY, OTHER_KEY)]
    site.serve("<p>Dentist at ten</p>", f"/ical/private-{CALENDAR_KEY}/basic.ics")
    return veille.jobs.create("every 1h", PROMPT, sources=urls)


@pytest.fixture
def run(veille, job, model):
    model.script("Mind the dentist.")
    run = veille.runs.now(job.id, force=True)
    assert TOKEN in model.prompts[0]
    return run


@pytest.fixture
def web(veille):
    with app_client(veille) as client:
        client.follow_redirects = True
        yield client


def test_no_command_shows_them(cli, job, run):
    lines = [("list",), ("export",), ("show", job.id), ("source", job.id, "list"), ("runs",), ("incidents",)]
    lines += [("log", run.id), ("run", job.id, "--dry-run", "--force"), ("findings", job.id, "--all")]
    for line in lines:
        for flags in ((), ("--json",)):
            output = cli(*line, *flags)
            assert not leaks(output.stdout + output.stderr), line
    assert "Use *** on *https://example.org/private-***/a.ics*." in cli("show", job.id).stdout


def test_no_route_or_page_shows_them(web, job, run):
    paths = [
        "/",
        "/jobs",
        f"/jobs/{job.id}",
        f"/jobs/{job.id}/edit",
        f"/runs/{run.id}",
        "/reports",
        "/incidents",
    ]
    paths += ["/api/jobs", f"/api/jobs/{job.id}/sources", f"/api/runs/{run.id}", "/metrics", "/feed.atom"]
    for path in paths:
        assert not leaks(web.get(path).raise_for_status().text), path


async def test_an_agent_neither_sees_nor_moves_them(veille, job):
    async with connected() as agent:
        shown = await agent("get_job", job=job.id)
        others = [await agent("list_jobs"), await agent("list_sources", job=job.id)]
        assert not leaks(json.dumps([shown, others]))
        assert "stands for a secret" in await agent.refused(
            "edit_job", job=job.id, prompt=shown["prompt"] + "!"
        )
    assert veille.jobs.get(job.id).spec == job.spec


def test_export_then_apply_keeps_them(cli, veille, job, tmp_path):
    file = tmp_path / "jobs.yaml"
    file.write_text(cli("export").stdout)
    cli("apply", file)
    assert veille.jobs.get(job.id).spec == job.spec
    file.write_text(file.read_text().replace("brief", "short"))
    assert not leaks(cli("apply", file).stdout)
    assert veille.jobs.get(job.id).spec.prompt == PROMPT.replace("brief", "short")
    assert veille.jobs.get(job.id).spec.sources == job.spec.sources


def test_the_owner_edits_around_them_on_the_page_and_by_the_api(web, veille, job):
    path = f"/api/jobs/{job.id}"
    edit(web, job, prompt=web.get(path).json()["prompt"].replace("brief", "short").replace("\n", "\r\n"))
    record = web.get(path).json()
    web.patch(path, json=record | {"prompt": record["prompt"].replace("Use", "Try")}).raise_for_status()
    assert web.patch(path, json={"prompt": "Use *** alone"}).status_code == 422
    spec = veille.jobs.get(job.id).spec
    assert spec.prompt == PROMPT.replace("brief", "short").replace("Use", "Try")
    assert spec.sources == job.spec.sources


def test_stars_in_a_prompt_without_a_key_are_markdown(web, veille, model):
    job = veille.jobs.create("every 1h", "Be ***brief***.")
    web.patch(f"/api/jobs/{job.id}", json={"prompt": "***"}).raise_for_status()
    assert veille.jobs.get(job.id).spec.prompt == "***"


def test_a_name_that_was_cut_from_the_whole_prompt_is_not_exported_and_goes_at_an_edit(cli, veille, model):
    job = veille.jobs.create("every 1h", TOKEN, name=TOKEN)
    assert not leaks(cli("export").stdout)
    assert not leaks(veille.jobs.edit(job.id, max_turns=3).name)


def test_the_log_masks_a_key_of_the_prompt_in_the_models_calls(veille, cli, site, model):
    job = veille.jobs.create("every 1h", f"Read {(url := site.url(f'/private-{OTHER_KEY}/a.ics'))}")
    model.script(calls("fetch_url", url=url), "Nothing is planned.")
    log = cli("log", veille.runs.now(job.id).id, "--json").stdout
    assert "fetch_url" in log
    assert not leaks(log)
