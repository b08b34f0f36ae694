import json
from dataclasses import replace

import pytest

from tests.support.model import ScriptedModel, calls, chat_completion, fails, raw, says
from tests.support.tables import table
from veille.errors import OutsideError
from veille.think.providers import PROVIDERS

CHAT = "/v1/chat/completions"


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("openai:gpt-5", CHAT),
        ("openai:gpt-5.6", "/v1/responses"),
        ("openai:gpt-5-pro", "/v1/responses"),
        ("anthropic:claude-sonnet-4-5", "/v1/messages"),
        ("openrouter:anthropic/claude-sonnet-4.5", CHAT),
        ("custom:gpt-5.6", CHAT),
        *[(f"{name}:some:8b", CHAT) for name in PROVIDERS if name != "anthropic"],
    ],
)
async def test_each_provider_completes_a_tool_loop(ask, server, meter, note, notes, model, path):
    server.script(calls("note", key="seen", value="v2"))
    assert await ask(model, tools=[note]) == "The report."

    provider, _, name = model.partition(":")
    assert notes == {"seen": "v2"}
    assert server.paths == [path, path]
    assert server.requests[0]["model"] == name
    assert server.prompts == ["Be brief.\nWhat is new?", "Be brief.\nWhat is new?\nKept."]
    sent = server.headers[0]
    assert (sent.get("x-api-key") or sent["authorization"].removeprefix("Bearer ")) == f"key-of-{provider}"
    assert not {"reasoning_effort", "thinking", "output_config"} & set(server.requests[0])
    assert "effort" not in server.requests[0].get("reasoning", {})
    assert meter.model == model
    assert meter.model_calls == 2
    assert meter.input_tokens == 200
    assert meter.output_tokens == 40
    assert json.loads(meter.tool_calls[0].arguments) == {"key": "seen", "value": "v2"}


@table(
    ("model", "effort", "path", "sent"),
    {
        "own server gets low": ("custom:tiny", "low", "reasoning_effort", "low"),
        "own server gets none": ("custom:tiny", "none", "reasoning_effort", "none"),
        "own server is not clamped by name": ("custom:gpt-5", "xhigh", "reasoning_effort", "xhigh"),
        "Ollama stops at high": ("ollama:qwen3:8b", "ultra", "reasoning_effort", "high"),
        "Google stops at high": ("google:gemini-2.5-flash", "max", "reasoning_effort", "high"),
        "unknown model gets it as given": ("openai:not-yet-known", "medium", "reasoning_effort", "medium"),
        "GPT-5 stops at high": ("openai:gpt-5", "ultra", "reasoning_effort", "high"),
        "o3 starts at low": ("openai:o3", "none", "reasoning_effort", "low"),
        "Responses API nests it": ("openai:gpt-5.6", "high", "reasoning.effort", "high"),
        "OpenRouter nests it": ("openrouter:qwen/qwen3", "low", "reasoning.effort", "low"),
        "older Claude gets a budget": ("anthropic:claude-sonnet-4-5", "low", "thinking.budget_tokens", 2048),
        "newer Claude stops at max": ("anthropic:claude-opus-4-6", "ultra", "output_config.effort", "max"),
    },
)
async def test_effort_arrives_clamped_to_the_model(ask, server, note, model, effort, path, sent):
    await ask(model, effort=effort, tools=[note])
    value = server.requests[0]
    for step in path.split("."):
        value = value[step]
    assert value == sent


async def test_anthropics_thinking_budget_leaves_room_for_the_answer(ask, server):
    await ask("anthropic:claude-sonnet-4-5", effort="ultra")
    assert server.requests[0]["thinking"]["budget_tokens"] < server.requests[0]["max_tokens"]


@pytest.mark.parametrize("model", ["anthropic:claude-sonnet-4-5", "openrouter:anthropic/claude-sonnet-4.5"])
async def test_claude_is_asked_to_cache_the_system_prompt(ask, server, note, model):
    await ask(model, tools=[note])
    body = server.requests[0]
    system = body.get("system") or body["messages"][0]["content"]
    assert system[-1]["cache_control"]["type"] == "ephemeral"


@pytest.mark.parametrize("model", ["anthropic:claude-sonnet-4-5", "openrouter:anthropic/claude-sonnet-4.5"])
async def test_a_request_that_none_follows_writes_no_cache(ask, server, note, model):
    await ask(model)
    await ask(model, tools=[note], max_turns=1)
    assert len(server.requests) == 2
    assert "cache_control" not in json.dumps(server.requests)


def test_of_a_runs_requests_to_claude_the_merge_writes_no_cache(veille, model, site, monkeypatch):
    def publish(count):
        items = (
            f"<item><title>Story {n}</title><description>{n} {'tea ' * 200}</description></item>"
            for n in range(count)
        )
        site.serve(f"<rss><channel>{''.join(items)}</channel></rss>", content_type="application/rss+xml")

    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    model.default = lambda _: f"- Tea is up, says request {len(model.requests)}."
    publish(1)
    job = veille.jobs.create("1h", "Sum up.", monitor_url=site.url(), model="anthropic:claude-sonnet-4-5")
    veille.runs.now(job.id)
    publish(100)
    veille.runs.now(job.id)
    offered_and_cached = {("tools" in each, "cache_control" in json.dumps(each)) for each in model.requests}
    assert offered_and_cached == {(True, True), (False, False)}


async def test_googles_thought_signature_is_sent_back(ask, server, note):
    signature = {"google": {"thought_signature": "c2ln"}}
    body = chat_completion(calls("note", key="k", value="v"), "gemini-3-pro", 1)
    body["choices"][0]["message"]["tool_calls"][0]["extra_content"] = signature
    server.script(raw(body))
    await ask("google:gemini-3-pro", tools=[note])
    assert server.requests[1]["messages"][2]["tool_calls"][0]["extra_content"] == signature


async def test_openais_account_never_reaches_another_server(ask, server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: private\nAuthorization: Bearer private")
    await ask(VEILLE_API_KEY="")
    await ask(VEILLE_API_KEY="", VEILLE_BASE_URL=server.url.replace("//", "//me:pw@"))
    assert "private" not in json.dumps(server.headers)
    assert [each.get("authorization") for each in server.headers] == [None, "Basic bWU6cHc="]


async def test_a_redirect_does_not_take_the_key_elsewhere(ask, server):
    with ScriptedModel() as elsewhere:
        server.script(fails(307, headers={"Location": f"{elsewhere.url}/messages"}))
        with pytest.raises(OutsideError, match="ANTHROPIC_BASE_URL"):
            await ask("anthropic:claude-sonnet-4-5")
    assert elsewhere.requests == []


async def test_a_changed_key_is_used_at_once(ask, server):
    await ask(VEILLE_API_KEY="old")
    await ask(VEILLE_API_KEY="new")
    assert [each["authorization"] for each in server.headers] == ["Bearer old", "Bearer new"]


async def test_cost_is_the_list_price(ask, meter):
    await ask("anthropic:claude-sonnet-4-5")
    assert meter.cost_usd == pytest.approx((100 * 3 + 20 * 15) / 1e6)


async def test_cost_is_what_openrouter_billed(ask, server, meter):
    body = chat_completion(says("Hello."), "qwen/qwen3", 1)
    body["usage"]["cost"] = 0.25
    server.script(raw(body))
    await ask("openrouter:qwen/qwen3")
    assert meter.cost_usd == 0.25


@pytest.mark.parametrize("model", ["custom:gpt-5", "openai:not-yet-known"])
async def test_an_unknown_price_is_not_zero(ask, meter, model):
    await ask(model)
    assert meter.cost_usd is None


@pytest.mark.parametrize("model", ["custom:tiny", "anthropic:claude-sonnet-4-6", "openai:gpt-5.6"])
async def test_little_is_added_to_the_prompt_and_tools(ask, server, note, model):
    await ask(model, tools=[note])
    assert int(server.headers[0]["content-length"]) < 800


@table(
    ("model", "reasoning"),
    {
        "empty": ("deepseek:deepseek-reasoner", ""),
        "missing": ("deepseek:deepseek-v4-pro", None),
        "given": ("deepseek:deepseek-reasoner", "Hm."),
        "empty, behind a gateway": ("custom:deepseek-reasoner", ""),
    },
)
async def test_deepseek_gets_its_reasoning_field_back(ask, server, note, model, reasoning):
    server.script(replace(calls("note", key="k", value="v"), reasoning=reasoning))
    assert await ask(model, tools=[note]) == "The report."
    assert server.requests[1]["messages"][2]["reasoning_content"] == (reasoning or "")


async def test_a_model_that_takes_an_effort_with_tools_only_as_a_response_gets_both(ask, server, note):
    await ask("openai:gpt-5.5", tools=[note], effort="high")
    assert server.refused == []
    assert server.requests[0]["reasoning"]["effort"] == "high"


@table(
    ("model", "variable", "tail", "path"),
    {
        "own server": ("custom:x", "VEILLE_BASE_URL", "", CHAT),
        "the whole address": ("custom:x", "VEILLE_BASE_URL", "/chat/completions", CHAT),
        "Responses API": ("openai:gpt-5.6", "OPENAI_BASE_URL", "/", "/v1/responses"),
        "Anthropic": ("anthropic:claude-sonnet-4-5", "ANTHROPIC_BASE_URL", "", "/v1/messages"),
    },
)
async def test_a_query_in_the_address_stays_a_query(ask, server, model, variable, tail, path):
    await ask(model, **{variable: f"{server.url}{tail}?api-version=2024-10-21"})
    assert server.paths == [path]
    assert "api-version=2024-10-21" in server.queries[0].split("&")
