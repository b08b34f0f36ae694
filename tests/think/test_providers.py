import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.tables import table
from veille.errors import BlockedError, InvalidError
from veille.jobs.spec import JobSpec
from veille.settings import Settings
from veille.think.providers import check_model, choose_model

KEYS = {"OPENAI_API_KEY": "sk-openai", "ANTHROPIC_API_KEY": "sk-ant", "OPENROUTER_API_KEY": "sk-or"}
LOCAL = {"VEILLE_BASE_URL": "http://127.0.0.1:8080/v1"}


def choose(variables, **spec):
    return choose_model(JobSpec(**spec), Settings(Path("home"), KEYS | variables))


@table(
    ("variables", "spec", "label"),
    {
        "provider in any letter case": ({"VEILLE_MODEL": "OpenAI:gpt-5"}, {}, "openai:gpt-5"),
        "colon in the name": ({"VEILLE_MODEL": "ollama:qwen3:8b"}, {}, "ollama:qwen3:8b"),
        "alias of a provider": ({"VEILLE_MODEL": "gemini:flash", "GOOGLE_API_KEY": "g"}, {}, "google:flash"),
        "job's model wins": (
            {"VEILLE_MODEL": "openai:gpt-5"},
            {"model": "anthropic:claude"},
            "anthropic:claude",
        ),
        "name alone": ({"VEILLE_MODEL": "openai:gpt-5"}, {"model": "gpt-5-mini"}, "openai:gpt-5-mini"),
        "provider alone": ({"VEILLE_MODEL": "openai:gpt-5"}, {"provider": "openai"}, "openai:gpt-5"),
        "a tag is not a provider": ({"VEILLE_MODEL": "ollama:a"}, {"model": "qwen3:8b"}, "ollama:qwen3:8b"),
        "provider beats a prefix": ({}, {"provider": "ollama", "model": "mistral:7b"}, "ollama:mistral:7b"),
        "slash in the name": ({}, {"provider": "openrouter", "model": "a/b:free"}, "openrouter:a/b:free"),
        "own server beats a prefix": (LOCAL | {"VEILLE_MODEL": "mistral:7b"}, {}, "custom:mistral:7b"),
        "job repeats the default": (
            LOCAL | {"VEILLE_MODEL": "mistral:7b"},
            {"model": "mistral:7b"},
            "custom:mistral:7b",
        ),
        "job's model on own server": (LOCAL, {"model": "qwen3:8b"}, "custom:qwen3:8b"),
        "job beats own server": (LOCAL | {"VEILLE_MODEL": "tiny"}, {"model": "openai:gpt-5"}, "openai:gpt-5"),
    },
)
def test_the_chosen_model_has_a_label_that_can_be_pinned(variables, spec, label):
    choice = choose(variables, **spec)
    assert choice.label == label
    assert choose(variables | {"VEILLE_MODEL": "anthropic:other"}, **spec | {"model": label}) == choice


@table(
    ("variables", "spec", "named"),
    {
        "no model": ({}, {}, "VEILLE_MODEL"),
        "server without a model": (LOCAL, {}, "VEILLE_MODEL"),
        "model without a provider": ({"VEILLE_MODEL": "gpt-5"}, {}, "provider:name"),
        "missing key": ({"VEILLE_MODEL": "groq:llama"}, {}, "GROQ_API_KEY"),
        "other provider without a model": (
            {"VEILLE_MODEL": "openai:gpt-5"},
            {"provider": "anthropic"},
            "--model",
        ),
        "misspelt provider": ({"VEILLE_MODEL": "openai:gpt-5"}, {"model": "antropic:claude"}, "antropic"),
        "custom model without a server": ({}, {"model": "custom:tiny"}, "VEILLE_BASE_URL"),
        "server without a scheme": (
            {"VEILLE_BASE_URL": "localhost:8080"},
            {"model": "tiny"},
            "VEILLE_BASE_URL",
        ),
        "port that is no number": (
            {"OPENAI_BASE_URL": "http://localhost:port"},
            {"model": "openai:x"},
            "OPENAI_BASE_URL",
        ),
        "key that is not ASCII": ({"OPENAI_API_KEY": "sk-…"}, {"model": "openai:x"}, "OPENAI_API_KEY"),
        "unknown effort": (
            {"VEILLE_REASONING_EFFORT": "huge"},
            {"model": "openai:x"},
            "VEILLE_REASONING_EFFORT",
        ),
        "negative retries": ({"VEILLE_MODEL_RETRIES": "-1"}, {"model": "openai:x"}, "VEILLE_MODEL_RETRIES"),
    },
)
def test_a_model_that_cannot_be_called_blocks_and_names_the_fix(variables, spec, named):
    with pytest.raises(BlockedError, match=named):
        choose(variables, **spec)


@table(
    "spec",
    {
        "unknown provider": {"provider": "nope"},
        "no name": {"model": "openai:"},
        "misspelt provider": {"model": "opnai:gpt-5"},
    },
)
def test_a_wrong_provider_or_name_is_refused(spec):
    with pytest.raises(InvalidError):
        check_model(JobSpec(**spec), Settings(Path("home")))


def test_a_key_and_an_address_stay_with_their_provider():
    assert choose(LOCAL, model="tiny").key is None
    hosted = choose(LOCAL | {"VEILLE_API_KEY": "mine"}, model="openai:gpt-5")
    assert hosted.key == "sk-openai"
    assert hosted.host == "api.openai.com"
    assert "sk-openai" not in repr(hosted)


def test_settings_come_from_dotenv_and_config_too():
    settings = Settings(Path("home"), {}, {"GROQ_API_KEY": "g"}, {"model": "groq:x", "model_retries": 0})
    choice = choose_model(JobSpec(), settings)
    assert choice.label == "groq:x"
    assert choice.key == "g"
    assert choice.retries == 0


def test_the_jobs_effort_beats_the_global_one():
    variables = {"VEILLE_MODEL": "openai:x", "VEILLE_REASONING_EFFORT": "High"}
    assert choose(variables).effort == "high"
    assert choose(variables, reasoning_effort="none").effort == "none"


def test_choosing_a_model_imports_no_sdk():
    code = "import sys, veille.think.providers, veille.think.conversation, veille.think.reply"
    code += "; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"openai", "anthropic", "pydantic_ai", "genai_prices"} & set(loaded.split())
