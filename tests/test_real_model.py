"""The main job against a real model server. The model may write nonsense; veille must still do its part."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.feeds import entry, rss
from tests.support.site import Site
from veille.errors import PromptTooLongError
from veille.think.agent import Agents
from veille.think.conversation import Meter
from veille.think.providers import ModelChoice

MODEL_URL = os.environ.get("VEILLE_TEST_MODEL_URL")

pytestmark = pytest.mark.skipif(
    not MODEL_URL, reason="needs a real model server: set VEILLE_TEST_MODEL_URL, as .ci/model.sh does"
)


@pytest.fixture
def veille(tmp_path):
    settings = {
        "VEILLE_HOME": str(tmp_path / "home"),
        "VEILLE_BASE_URL": MODEL_URL,
        "VEILLE_MODEL": "smol",
    }
    environment = {name: value for name, value in os.environ.items() if not name.startswith("VEILLE_")}

    def command(*args, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "veille", *args, "--json"],
            env=environment | settings,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)

    return command


def test_a_change_is_reported_recorded_and_delivered_and_no_change_is_free(veille):
    with Site() as site, Site() as webhook:
        site.serve("<h1>Changelog</h1><p>Version 2.4 adds a dark theme.</p>")
        job = veille(
            "create",
            "every 1h",
            "In one sentence, what was released?",
            f"--monitor-url={site.url()}",
            f"--deliver={webhook.url('/hook')}",
            "--continuity",
        )
        first = veille("run", job["id"])
        second = veille("run", job["id"])
        site.serve(
            "<h1>Changelog</h1><p>Version 2.5 exports to CSV.</p><p>Version 2.4 adds a dark theme.</p>"
        )
        third = veille("run", job["id"])

    assert first["status"] == "reported"
    assert first["error"] is None
    assert "report>" not in first["report"]
    assert min(first["model_calls"], first["input_tokens"], first["output_tokens"]) > 0
    assert second["status"] == "unchanged"
    assert second["model_calls"] == 0
    # The model may only repeat its first report, and then there is nothing to send.
    assert third["status"] in ("reported", "silent")
    assert third["model_calls"] > 0

    runs = [first, second, third]
    recorded = veille("runs", job["id"])[::-1]
    for field in ("id", "status", "report", "input_tokens", "output_tokens"):
        assert [run[field] for run in recorded] == [run[field] for run in runs]

    delivered = [(post.json["kind"], post.json["run_id"], post.json["text"]) for post in webhook.posts]
    assert delivered == [("report", run["id"], run["report"]) for run in runs if run["status"] == "reported"]


BEYOND_THE_CONTEXT = " ".join(map(str, range(100_000, 102_000)))  # this model makes a token of each digit


async def test_the_servers_refusal_of_a_long_prompt_is_known_for_what_it_is():
    def note(text: str) -> str:
        """Keep a note."""
        return "Kept."

    agents, meter = Agents(), Meter()
    choice = ModelChoice(provider="custom", name="smol", base_url=MODEL_URL)
    try:
        with pytest.raises(PromptTooLongError, match="--ctx-size") as raised:
            await agents.ask(choice, "Be brief.", BEYOND_THE_CONTEXT, [note], max_turns=3, meter=meter)
    finally:
        await agents.close()
    assert raised.value.transient is False
    assert meter.warnings == []


def test_a_change_that_never_fits_the_context_fails_and_is_told_once_the_prompt_is_shorter(veille):
    with Site() as site:
        site.serve("<p>Version 2.4 adds a dark theme.</p>")
        job = veille("create", "every 1h", BEYOND_THE_CONTEXT, f"--monitor-url={site.url()}")
        refused = veille("run", job["id"], status=1)
        veille("edit", job["id"], "--prompt=In one sentence, what was released?")
        told = veille("run", job["id"])

    assert refused["status"] == "failed"
    assert "context size" in refused["error"]
    assert told["status"] == "reported"


def test_a_large_day_is_read_in_batches_by_a_model_that_can_neither_choose_nor_cite(veille):
    with Site() as site:
        site.serve(rss(entry(0)))
        job = veille("create", "every 1h", "In one sentence, what is new?", f"--monitor-url={site.url()}")
        veille("run", job["id"])
        # Long words make many characters of few tokens, which this model reads slowly.
        site.serve(rss(*(entry(number, description="responsibilities " * 900) for number in range(1, 5))))
        run = veille("run", job["id"])

    assert run["status"] == "reported"
    assert "did not choose" in run["warnings"][0]
    assert run["tally"] == {"read": 4, "told": 0, "repeats": 0, "passed_over": 0}
    assert "not found in the sources" not in run["report"]
