from types import SimpleNamespace

import pytest

from tests.support.model import ScriptedModel
from veille.jobs.spec import JobSpec
from veille.settings import Settings
from veille.think.agent import Agents
from veille.think.conversation import Meter
from veille.think.providers import PROVIDERS, choose_model


@pytest.fixture
def server():
    with ScriptedModel(default="The report.") as model:
        yield model


@pytest.fixture
def meter():
    return Meter()


@pytest.fixture
async def ask(server, meter, tmp_path):
    """Ask any provider's model. Every provider is served by `server`, with the key `key-of-PROVIDER`."""
    agents = Agents()

    async def ask(
        model="custom:tiny",
        *,
        prompt="What is new?",
        tools=(),
        effort=None,
        max_turns=6,
        seconds=None,
        **variables,
    ):
        environ = {"VEILLE_MODEL_RETRIES": "0"}
        for name, provider in PROVIDERS.items():
            environ[f"{provider.prefixes[0]}_BASE_URL"] = server.url
            environ[f"{provider.prefixes[0]}_API_KEY"] = f"key-of-{name}"
        spec = JobSpec(model=model, reasoning_effort=effort)
        choice = choose_model(spec, Settings(tmp_path, environ | variables))
        left = (lambda: seconds) if seconds else None
        return await agents.ask(
            choice, "Be brief.", prompt, tools, max_turns=max_turns, meter=meter, seconds_left=left
        )

    yield ask
    await agents.close()


@pytest.fixture
def notes():
    return {}


@pytest.fixture
def note(notes):
    def note(key: str, value: str) -> str:
        """Keep a note."""
        notes[key] = value
        return "Kept."

    return note


@pytest.fixture
def waits(monkeypatch):
    """The seconds waited before each retry. They pass at once."""
    waited = []

    async def sleep(seconds):
        waited.append(seconds)

    monkeypatch.setattr("veille.think.caller.asyncio", SimpleNamespace(sleep=sleep))
    return waited
