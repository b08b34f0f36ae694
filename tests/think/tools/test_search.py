import json

import pytest

from tests.support.model import calls, raw
from tests.support.tables import table
from veille.errors import OutsideError

RESULTS = {"results": [{"title": "Tea", "url": "https://tea.test/", "content": "Now $3."}, "junk"]}


def message(*content, stop="end_turn"):
    usage = {"input_tokens": 1, "output_tokens": 1}
    body = {"id": "m", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "usage": usage}
    return raw(body | {"content": content, "stop_reason": stop})


async def test_searxng_is_there_by_default_and_may_be_private(grant, site, read_outside):
    site.serve(json.dumps(RESULTS), "/x/search")
    tools = await grant(config={"searxng_url": site.url("/x/")})
    assert await tools["web_search"]("a&b") == "```data\nTea\nhttps://tea.test/\nNow $3.\n```"
    assert site.requests[0].path == "/x/search?q=a%26b&format=json"
    assert read_outside


async def test_a_search_whose_engines_all_failed_is_an_error_and_a_warning(grant, ask, server, site, meter):
    site.serve(json.dumps({"results": [], "unresponsive_engines": [["brave", "CAPTCHA"]]}), "/search")
    server.script(calls("web_search", query="tea"))
    await ask(tools=list((await grant(config={"searxng_url": site.url()})).values()))
    assert meter.tool_calls[0].result.startswith("Error: The search failed")
    assert "brave: CAPTCHA" in meter.warnings[0]


@table(
    ("body", "answer"),
    {
        "nothing found": ({"results": [], "unresponsive_engines": []}, "No results."),
        "one engine failed": (RESULTS | {"unresponsive_engines": [["brave", "timeout"]]}, "Now $3."),
    },
)
async def test_a_search_that_worked_is_no_error(grant, site, body, answer):
    site.serve(json.dumps(body), "/search")
    tools = await grant(config={"searxng_url": site.url()})
    assert answer in await tools["web_search"]("tea")


@pytest.mark.parametrize("status", [200, 403])
async def test_a_searxng_without_json_names_the_fix(grant, site, status):
    site.serve("<p>No.</p>", "/search", status=status)
    tools = await grant(config={"searxng_url": site.url()})
    with pytest.raises(OutsideError, match=r"search\.formats"):
        await tools["web_search"]("tea")


@pytest.mark.parametrize("name", ["anthropic:claude-sonnet-4-5", "openai:gpt-4.1", "openrouter:openai/gpt-5"])
async def test_the_providers_own_search_counts_as_outside_text(grant, ask, server, read_outside, name):
    tools = await grant("web", model=name)
    assert await ask(name, tools=list(tools.values())) == "The report."
    assert any("web_search" in tool.get("type", "") for tool in server.requests[0]["tools"])
    assert read_outside


async def test_a_paused_search_goes_on_and_only_the_answer_is_reported(grant, ask, server, meter):
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "tea"}}
    result = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
    look, answer = ({"type": "text", "text": text} for text in ("Let me look.", "Tea is $3."))
    server.script(message(look, search, result, stop="pause_turn"), message(look, search, result, answer))
    tools = await grant("web_search")
    assert await ask("anthropic:claude-sonnet-4-5", tools=list(tools.values())) == "Tea is $3."
    assert server.requests[1]["messages"][-1]["role"] == "assistant"
    assert "tea" in meter.tool_calls[0].arguments


async def test_a_model_with_no_search_uses_searxng_or_says_so(grant, ask, server, site, meter):
    site.serve(json.dumps(RESULTS), "/search")
    server.script(calls("web_search", query="tea"))
    await ask(tools=list((await grant("web", config={"searxng_url": site.url()})).values()))
    assert "Now $3." in server.prompts[1]
    await ask(tools=list((await grant("web", model="openai:gpt-5")).values()))
    assert "has no web search" in meter.warnings[0]
