"""Five nights of one job, through the installed command, a site, a model server and a webhook."""

import json
import time
from datetime import datetime

import pytest

from tests.support.cli import Installed
from tests.support.model import calls, fails

NIGHTLY = "0 2 * * *"
PROMPT = "What did they ship? Keep the last version seen in your notepad."
FIRST = "They shipped 1.0, which exports to CSV."
SECOND = "Since 1.0: dark mode in 1.1, and single sign-on in 1.2."
MEMORY = "This vendor ships on Tuesdays."
RELEASES = ["1.0: Export to CSV", "1.1: Dark mode", "1.2: Single sign-on"]
MODEL_SDKS = {"pydantic_ai", "openai", "anthropic", "genai_prices"}


@pytest.fixture
def veille(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Installed()


def changelog(count):
    return "<h1>Changelog</h1>" + "".join(f"<p>{release}</p>" for release in reversed(RELEASES[:count]))


def night(veille, job):
    """Bring the job's next slot forward to now, and let the scheduler find it."""
    veille("resume", job, "--run-now")
    [run] = veille.json("tick")
    return run


def test_five_nights_lose_nothing_and_repeat_nothing(veille, site, model, hook, tmp_path):
    news = tmp_path / "news.md"
    created = veille(
        *("cron", "create", "--schedule", NIGHTLY, "--prompt", PROMPT, "--monitor-url", site.url()),
        *("--continuity", "--deliver", f"file:news.md,{hook.url()}"),
    )
    job = created.stdout.splitlines()[0].removeprefix("Created job: ")

    # Night 1 reports, and writes a note and a memory.
    site.serve(changelog(1))
    model.script(
        calls("notepad_set", key="last_version", value="v1.0.0"),
        calls("memory_add", target="memory", text=MEMORY),
        FIRST,
    )
    assert night(veille, job)["report"] == FIRST
    assert RELEASES[0] in model.prompts[0]
    assert veille("notepad", job, "get", "last_version").stdout == "v1.0.0\n"

    # Night 2 finds nothing changed: no download and no model call.
    assert night(veille, job)["status"] == "unchanged"
    assert site.requests[-1].status == 304
    assert len(model.requests) == 3

    # Night 3 passes with the machine off. For that, a night lasts one second.
    site.serve(changelog(2))
    due = datetime.fromisoformat(veille.json("edit", job, "--schedule", "every 1s")["next_run_at"])
    time.sleep(max(0, due.timestamp() + 1.1 - time.time()))
    assert datetime.fromisoformat(veille.json("list")[0]["next_run_at"]) == due

    # Night 4 makes one run for the slots that have passed. The model writes a note, then goes down.
    model.script(calls("notepad_set", key="last_version", value="v1.1.0"))
    model.default = fails(500, "overloaded")
    [failed] = veille.json("tick")
    veille("edit", job, "--schedule", NIGHTLY)
    assert failed["status"] == "failed"
    assert "500" in failed["error"]
    assert veille.json("notepad", job) == {"last_version": "v1.0.0"}

    # Night 5 is shown everything new since night 1, with its note, its report and its memory.
    site.serve(changelog(3))
    asked = len(model.requests)
    model.script(calls("notepad_set", key="last_version", value="v1.2.0"), SECOND)
    last = night(veille, job)
    assert last["report"] == SECOND
    for known in (*RELEASES[1:], "v1.0.0", FIRST, MEMORY):
        assert known in model.prompts[asked]
    added = [line for line in veille.json("log", last["id"])["diff"].splitlines() if line.startswith("+")]
    assert [release for release in RELEASES if release in "".join(added)] == RELEASES[1:]

    assert [run["status"] for run in veille.json("runs", job)] == [
        "reported",
        "failed",
        "unchanged",
        "reported",
    ]
    assert veille.json("notepad", job) == {"last_version": "v1.2.0"}
    assert [post.json["text"] for post in hook.posts if post.json["kind"] == "report"] == [FIRST, SECOND]
    assert news.read_text().count(FIRST) == news.read_text().count(SECOND) == 1


def test_the_request_for_a_one_line_prompt_is_under_4_kb(veille, model):
    veille("run", veille.json("create", "every 1h", "Say hello.")["id"])
    [request] = model.requests
    assert request["tools"]
    assert len(json.dumps(request).encode()) < 4000


def test_list_and_an_unchanged_check_import_no_model_sdk(veille, site, model):
    site.serve(changelog(1))
    job = veille.json("create", NIGHTLY, PROMPT, "--monitor-url", site.url())["id"]
    assert veille.imports("run", job) & MODEL_SDKS
    assert not veille.imports("run", job) & MODEL_SDKS
    assert not veille.imports("list") & MODEL_SDKS
    assert [run["status"] for run in veille.json("runs")] == ["unchanged", "reported"]
