"""A budget binds where a price or a count is not known."""

import pytest

from tests.support.cli import InProcess
from tests.support.model import calls, chat_completion, fails, raw, says
from tests.support.tables import table

NEW = "groq:too-new-for-any-list"
EACH_CALL = (100 * 30 + 20 * 180) / 1e6


@pytest.fixture(autouse=True)
def hosted(model, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "for-the-loopback-server")
    for variable in ("GROQ_BASE_URL", "OLLAMA_BASE_URL"):
        monkeypatch.setenv(variable, model.url)


def uncounted(reply):
    answer = chat_completion(reply, "scripted", 1)
    del answer["usage"]
    return raw(answer)


def statuses(veille, job, count=3):
    return [veille.runs.now(job.id).status for _ in range(count)]


@pytest.mark.both_databases
def test_a_hosted_model_without_a_price_is_stopped_by_a_stated_estimate(veille):
    job = veille.jobs.create("1h", "Go.", model=NEW, daily_cost=0.01)
    first, _, third = (veille.runs.now(job.id) for _ in range(3))

    assert third.status == "blocked"
    for said in (first.warnings[0], third.error, InProcess()("usage").stdout):
        assert "an estimate of $30 for a million tokens in and $180" in said
    assert first.cost_usd is veille.usage().cost_usd is None
    assert veille.usage().estimated_cost_usd == pytest.approx(2 * EACH_CALL)


@pytest.mark.both_databases
def test_a_server_that_counts_no_tokens_is_stopped_by_an_estimate(veille, model):
    model.default = uncounted(calls("notepad_set", key="k", value="v"))
    run = veille.runs.now(veille.jobs.create("1h", "Go.", daily_tokens=3_000).id)
    usage = veille.usage()

    assert "3,000 tokens is spent, counting an estimate" in run.error
    assert [each for each in run.warnings if "one token for every 2 bytes" in each] == [run.warnings[0]]
    assert usage.input_tokens == usage.output_tokens == 0
    assert usage.estimated_tokens >= max(3_000, len("".join(model.prompts)) / 2)


def test_a_listed_model_that_counts_no_tokens_is_stopped_by_its_list_price(veille, model):
    model.default = uncounted(says("Fine."))
    job = veille.jobs.create("1h", "Go.", model="groq:llama-3.3-70b-versatile", daily_cost=0.0001)

    assert statuses(veille, job, 2) == ["reported", "blocked"]
    assert veille.usage().estimated_cost_usd < 0.01
    assert veille.usage().cost_usd is None


@table("name", {"Ollama": "ollama:qwen3", "a server of one's own": "scripted"})
def test_a_model_that_sends_no_bill_has_no_estimate(veille, name):
    job = veille.jobs.create("1h", "Go.", model=name, daily_cost=0.0001)
    assert statuses(veille, job) == ["reported"] * 3
    assert veille.usage().estimated_cost_usd == 0


def test_the_overall_budget_counts_the_estimate_of_a_fallback(veille, model, monkeypatch):
    monkeypatch.setenv("VEILLE_DAILY_COST", "0.005")
    model.script(fails(500))
    assert statuses(veille, veille.jobs.create("1h", "Go.", fallback_model=NEW), 2) == ["reported", "blocked"]


def test_the_judge_is_counted_by_its_estimate(veille, model, monkeypatch):
    monkeypatch.setenv("VEILLE_JUDGE_MODEL", NEW)
    model.script("Acme opened a shop in Oslo", "In Oslo, Acme has a new shop", '{"repeats": []}')
    job = veille.jobs.create("1h", "Go.", continuity=True, daily_cost=0.005)
    assert statuses(veille, job) == ["reported", "reported", "blocked"]


@table(("variable", "limit"), {"cost": ("COST", "0.001"), "tokens": ("TOKENS", "100")})
def test_the_chat_is_stopped_by_the_estimate(veille, model, monkeypatch, variable, limit):
    monkeypatch.setenv(f"VEILLE_DAILY_{variable}", limit)
    model.default = uncounted(says("Hello."))
    first = InProcess()("chat", "--model", NEW, "Hi")
    second = InProcess()("chat", "--model", NEW, "Hi", exits=1)

    assert "estimate" in first.stderr
    assert "is spent" in second.stderr
    assert len(model.requests) == 1
