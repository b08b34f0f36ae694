"""Each way in which a real provider fails: what is tried again, how long is waited, what the user is told."""

import socket

import pytest

from tests.support.model import Raw, Says, calls, fails, raw
from tests.support.providers import (
    anthropic_error,
    google_error,
    google_quota,
    openai_error,
    openrouter_error,
)
from tests.support.tables import table
from veille.errors import CutOffError, FilteredError, OutsideError, PromptTooLongError
from veille.think.providers import PROVIDERS
from veille.think.tools.kinds import SchemaTool

AS_A_RUN = {"seconds": 600, "VEILLE_MODEL_RETRIES": ""}
CLAUDE, GEMINI, ROUTED = (
    "anthropic:claude-sonnet-4-5",
    "google:gemini-2.5-flash",
    "openrouter:anthropic/claude",
)
OVERLOADED = Raw(*anthropic_error(529, "Overloaded", "overloaded_error"))
LONG_PROMPT = "The harbour office publishes a revised timetable for the ferries. " * 340  # 22 kB


@table(
    ("model", "failure"),
    {
        "an error in mid-reply": (ROUTED, Says("Half", finish="error")),
        "DeepSeek out of capacity": ("deepseek:x", Says("Half", finish="insufficient_system_resource")),
        "vLLM aborts": ("custom:x", Says("Half", finish="abort")),
        "Gemini's botched call": (GEMINI, Says(finish="function_call_filter: MALFORMED_FUNCTION_CALL")),
        "Groq's botched call": (
            "groq:x",
            Raw(
                *openai_error(400, "Failed to call a function.", "tool_use_failed", failed_generation="<tool")
            ),
        ),
        "Groq's call of an unknown tool": (
            "groq:x",
            Raw(*openai_error(400, "tool call validation failed: unknown tool", "tool_use_failed")),
        ),
        "a filter that is down": ("custom:x", fails(503, "The moderation service is unavailable")),
        "Groq without capacity": ("groq:x", fails(498)),
        "an error under status 200": ("custom:x", raw({"error": {"message": "Overloaded"}})),
        "a Go server's timeout": ("ollama:x", fails(500, "context deadline exceeded")),
        "a rate limit that names tokens": ("groq:x", fails(429, "Too many tokens; exceeded the token limit")),
    },
)
async def test_a_passing_failure_is_asked_again_with_the_tools(ask, server, note, waits, model, failure):
    server.script(failure)
    assert await ask(model, tools=[note], **AS_A_RUN) == "The report."
    assert server.requests[1] == server.requests[0]


@table(
    ("model", "failure", "told"),
    {
        "Gemini's recitation": (GEMINI, Says("Half", finish="content_filter: RECITATION"), "RECITATION"),
        "an end that nobody knows": ("custom:x", Says("Half", finish="other"), r"cut off.*\(other\)"),
        "Gemini's bad key": (
            GEMINI,
            Raw(*google_error(400, "API key not valid.", ErrorInfo={"reason": "API_KEY_INVALID"})),
            "not valid. Check GEMINI_API_KEY",
        ),
        "xAI's bad key": ("xai:x", Raw(400, {"error": "Incorrect API key provided"}), "XAI_API_KEY"),
        "Gemini's region": (GEMINI, Raw(*google_error(400, "User location is not supported")), "region"),
        "Gemini's daily quota": (
            GEMINI,
            Raw(*google_quota("GenerateRequestsPerDayPerProject", "9s")),
            "the day",
        ),
        "OpenAI's empty balance": (
            "openai:x",
            Raw(*openai_error(429, "Quota", "insufficient_quota")),
            "credit",
        ),
        "Moonshot's empty balance": (
            "moonshot:x",
            Raw(*openai_error(429, "Suspended", kind="exceeded_current_quota_error")),
            "credit",
        ),
        "a gateway's empty balance": ("custom:x", fails(429, "Insufficient balance"), "credit"),
        "Anthropic's empty balance": (
            CLAUDE,
            Raw(*anthropic_error(400, "Your credit balance is too low")),
            "billing",
        ),
        "the cause behind OpenRouter": (
            ROUTED,
            Raw(*openrouter_error(*anthropic_error(400, "The image is broken"))),
            "Provider returned error: The image is broken",
        ),
        "a flagged account": ("custom:x", fails(403, "Your account was flagged"), "VEILLE_API_KEY"),
        "a redirect": ("custom:x", fails(308), "HTTP 308.*VEILLE_BASE_URL"),
        "a schema that points at no tool": ("custom:x", fails(400, "Unsupported tool schema"), "--tools"),
        "a remark about tools": ("custom:x", fails(400, "The tool message is misplaced"), "misplaced"),
    },
)
async def test_a_lasting_failure_fails_at_once_with_its_cause(ask, server, note, model, failure, told):
    server.script(failure)
    with pytest.raises(OutsideError, match=told) as raised:
        await ask(model, tools=[note], **AS_A_RUN)
    assert raised.value.transient is False
    assert len(server.requests) == 1


def ended(finish, **choice):
    usage = {"prompt_tokens": 100, "completion_tokens": 0, "total_tokens": 100}
    return raw({"choices": [{"finish_reason": finish, **choice}], "usage": usage})


def rejected(message, code=None, status=400):
    return Raw(*openai_error(status, message, code))


@table(
    ("model", "refusal", "tokens"),
    {
        "a filter's finish reason": ("openai:x", Says("Half", finish="content_filter"), 100),
        "OpenAI's refusal": ("openai:x", ended("stop", message={"refusal": "I cannot help."}), 100),
        "Claude's refusal": (CLAUDE, Says("Half", finish="refusal"), 100),
        "Gemini's, with no message": (GEMINI, ended("content_filter: PROHIBITED_CONTENT"), 100),
        "OpenRouter's, with no message": (ROUTED, ended("content_filter", message=None), 100),
        "Zhipu's finish reason": ("custom:x", Says("Half", finish="sensitive"), 100),
        "DeepSeek": ("deepseek:x", rejected("Content Exists Risk"), 0),
        "Azure, by its code alone": ("custom:x", rejected("La réponse a été bloquée", "content_filter"), 0),
        "OpenAI's safety system": ("openai:x", rejected("Rejected", "content_policy_violation"), 0),
        "OpenAI's reasoning models": ("openai:o3", rejected("Your prompt was flagged. See /reasoning"), 0),
        "Anthropic": (CLAUDE, Raw(*anthropic_error(400, "Output blocked by content filtering policy")), 0),
        "Alibaba": ("custom:x", rejected("Rejected", "data_inspection_failed"), 0),
        "xAI": ("xai:x", Raw(403, {"error": "Content violates usage guidelines."}), 0),
        "OpenRouter's moderation": (ROUTED, fails(403, "Your input was flagged"), 0),
        "another's filter behind OpenRouter": (
            ROUTED,
            Raw(*openrouter_error(*openai_error(400, "Content Exists Risk"))),
            0,
        ),
        "under status 500": ("custom:x", rejected("input new_sensitive (1026)", status=500), 0),
        "under status 200": ("custom:x", raw({"error": {"message": "Content Exists Risk"}}), 0),
    },
)
async def test_a_filter_is_asked_once_and_called_a_filter(ask, server, meter, note, model, refusal, tokens):
    server.script(refusal)
    with pytest.raises(FilteredError, match="content filter") as raised:
        await ask(model, tools=[note], effort="low", **AS_A_RUN)
    assert raised.value.transient is False
    assert (len(server.requests), meter.input_tokens) == (1, tokens)


def test_a_blocked_answer_is_booked(veille, model):
    model.script(ended("content_filter: PROHIBITED_CONTENT"))
    run = veille.runs.now(veille.jobs.create("1h", "What is new?").id)
    assert "content filter" in run.error
    assert (run.model_calls, run.input_tokens, len(model.requests)) == (1, 100, 1)
    assert veille.usage().input_tokens == 100


@table(
    ("model", "reply"),
    {
        "the output limit": ("custom:x", Says("Half", finish="length")),
        "Gemini's, with no message": (GEMINI, ended("length")),
        "Claude's output limit": (CLAUDE, Says("Half", finish="max_tokens")),
        "Claude's full context": (CLAUDE, Says("Half", finish="model_context_window_exceeded")),
        "Mistral's full context": ("mistral:x", Says("Half", finish="model_length")),
    },
)
async def test_an_answer_that_reached_a_limit_is_cut_off(ask, server, model, reply):
    server.script(reply)
    with pytest.raises(CutOffError, match="cut off by its token limit") as raised:
        await ask(model, **AS_A_RUN)
    assert raised.value.transient is False
    assert len(server.requests) == 1


@pytest.mark.parametrize("finish", ["eos", "end_turn", "STOP"])
async def test_other_names_for_a_good_end_are_good(ask, server, finish):
    server.script(Says("Whole.", finish=finish))
    assert await ask() == "Whole."


@table(
    ("model", "failures", "waited"),
    {
        "an overload of ten seconds": (CLAUDE, [OVERLOADED] * 5, [0.5, 1, 2, 4, 8]),
        "Retry-After": (CLAUDE, [fails(429, headers={"Retry-After": "45"})], [45]),
        "short waits still grow": (CLAUDE, [fails(429, headers={"Retry-After": "1"})] * 4, [1, 1, 2, 4]),
        "Gemini's RetryInfo": (GEMINI, [Raw(*google_quota("GenerateRequestsPerMinute", "37.5s"))], [37.5]),
        "a wait in the message": ("groq:x", [fails(429, "Please try again in 7.6s.")], [7.6]),
    },
)
async def test_a_busy_provider_is_waited_for(ask, server, meter, waits, model, failures, waited):
    server.script(*failures)
    assert await ask(model, **AS_A_RUN) == "The report."
    assert waits == waited
    assert meter.model_calls == 1


async def test_a_wait_beyond_the_timeout_is_passed_on(ask, server, waits):
    server.script(Raw(*google_quota("GenerateRequestsPerMinute", "45s")))
    with pytest.raises(OutsideError, match="HTTP 429") as raised:
        await ask(GEMINI, seconds=40, VEILLE_MODEL_RETRIES="")
    assert waits == []
    assert raised.value.transient is True
    assert raised.value.retry_after == 45


async def test_billed_replies_are_tried_thrice_and_each_is_counted(ask, server, meter, waits):
    server.default = Says("Half", finish="error")
    with pytest.raises(OutsideError, match="cut off") as raised:
        await ask(**AS_A_RUN)
    assert raised.value.transient is True
    assert meter.model_calls == 3
    assert meter.input_tokens == 300


async def test_a_server_that_is_down_gets_time_to_restart(ask, waits):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        with pytest.raises(OutsideError, match="No answer"):
            await ask(VEILLE_BASE_URL=f"http://127.0.0.1:{unlistening.getsockname()[1]}", **AS_A_RUN)
    assert sum(waits) == 15.5


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_prompt_that_is_too_long_is_known_in_each_providers_words(ask, server, note, provider):
    server.context_tokens = 4096
    with pytest.raises(PromptTooLongError, match="less to read") as raised:
        await ask(f"{provider}:maker/x", prompt=LONG_PROMPT, tools=[note], effort="low", **AS_A_RUN)
    assert raised.value.transient is False
    assert len(server.requests) == 1


@table(
    ("model", "counted"),
    {
        "to the context": ("ollama:x", 4096),
        "to half of it": ("ollama:x", 2050),
        "by whole messages": ("ollama:x", 1337),
        "behind a plain address": ("custom:x", 4096),
    },
)
async def test_a_prompt_that_ollama_cut_is_not_taken_as_read(ask, server, meter, model, counted):
    server.script(Says("[SILENT]", input_tokens=counted))
    with pytest.raises(PromptTooLongError, match="OLLAMA_CONTEXT_LENGTH"):
        await ask(model, prompt=LONG_PROMPT)
    assert meter.input_tokens == counted


@table(
    ("model", "prompt", "counted"),
    {
        "a thrifty tokenizer": ("ollama:x", LONG_PROMPT, 3900),
        "a round count of a short prompt": ("ollama:x", "What is new?", 4096),
        "a hosted model": ("openai:x", LONG_PROMPT, 4096),
    },
)
async def test_a_prompt_that_was_read_whole_is_accepted(ask, server, model, prompt, counted):
    server.script(Says("Whole.", input_tokens=counted))
    assert await ask(model, prompt=prompt) == "Whole."


def mcp_tool(name="shop_find", **schema):
    async def call(**arguments):
        return f"Found by {', '.join(arguments)}."

    return SchemaTool(name, "Find a thing.", {"type": "object", "properties": {}} | schema, call)


@pytest.mark.parametrize("model", ["custom:x", CLAUDE, "openai:gpt-5.6"])
async def test_a_tool_with_alternatives_at_the_top_can_be_called(ask, server, meter, model):
    by_id = {"properties": {"id": {"type": "integer"}}, "required": ["id"]}
    by_name = {"properties": {"title": {"type": "string"}}, "required": ["title"]}
    tool = mcp_tool(anyOf=[by_id, {"$ref": "#/$defs/ByName"}], **{"$defs": {"ByName": by_name}})
    server.script(calls("shop_find", title="tea"))
    await ask(model, tools=[tool])
    offered = server.requests[0]["tools"][0].get("function") or server.requests[0]["tools"][0]
    assert set((offered.get("parameters") or offered["input_schema"])["properties"]) == {"id", "title"}
    assert meter.tool_calls[0].result == "Found by title."


@table(
    "words",
    {
        "by name": "Invalid schema for function 'deep_thinking': array schema missing items.",
        "by place": "tools.1.custom.input_schema: JSON schema is invalid.",
        "by Gemini's place": "tools[0].function_declarations[1].parameters.items: missing field.",
    },
)
async def test_a_refused_schema_costs_only_its_own_tool(ask, server, meter, note, words):
    server.script(fails(400, words))
    await ask(tools=[note, mcp_tool("deep_thinking"), mcp_tool()], effort="low")
    assert [tool["function"]["name"] for tool in server.requests[1]["tools"]] == ["note", "shop_find"]
    assert server.requests[1]["reasoning_effort"] == "low"
    assert "deep_thinking" in meter.warnings[0]


@table(
    "refusal",
    {
        "Ollama": fails(400, "registry.ollama.ai/library/gemma:2b does not support tools"),
        "vLLM": fails(400, '"auto" tool choice requires --enable-auto-tool-choice to be set'),
        "Gemma at Google": Raw(*google_error(400, "Function calling is not enabled for models/gemma-3")),
        "a strict server": Raw(
            422, {"detail": [{"loc": ["body", "tools"], "msg": "Extra inputs are not permitted"}]}
        ),
    },
)
async def test_a_model_that_takes_no_tools_runs_without(ask, server, note, refusal):
    server.script(refusal)
    await ask(tools=[note])
    assert "tools" not in server.requests[1]


async def test_a_gateway_that_takes_tools_only_without_reasoning_keeps_them(ask, server, note):
    server.script(fails(400, "Function tools are not supported here. Set reasoning_effort to 'none'."))
    await ask(tools=[note])
    assert server.requests[1]["reasoning_effort"] == "none"
    assert "tools" in server.requests[1]


@table(
    ("name", "expected"),
    {"a note": ("note", False), "the shell": ("shell", True), "an MCP tool": ("shop_find", True)},
)
async def test_the_meter_knows_of_side_effects_after_a_failure(ask, server, meter, note, name, expected):
    def shell(key: str, value: str) -> str:
        """Run a command."""
        return "Ran."

    server.script(calls(name, key="k", value="v"), fails(503))
    with pytest.raises(OutsideError):
        await ask(tools=[note, shell, mcp_tool()])
    assert meter.may_have_side_effects is expected
