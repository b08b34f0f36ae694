import asyncio
import json
import socket

import pytest

from tests.support.model import Says, calls, calls_with, chat_completion, fails, hangs, raw, says
from tests.support.tables import table
from veille.errors import InvalidError, OutsideError
from veille.think.clients import MAX_RESPONSE_BYTES
from veille.think.faults import MAX_WAIT_SECONDS, wait_before_retry
from veille.think.toolbox import MAX_CALLS_PER_TURN, MAX_MALFORMED_TURNS

WIRES = ["custom:tiny", "anthropic:claude-sonnet-4-5", "openai:gpt-5.6", "openrouter:openai/gpt-5"]
NOW = {"Retry-After": "0"}


async def test_silence_is_none(ask, server):
    server.script("<think>Nothing new.</think>\n**[silent]**")
    assert await ask() is None


@table(
    ("reply", "report"),
    {
        "reasoning is dropped": ("<think>Hm.</think>v2", "v2"),
        "reasoning without an opening tag": ("Hm.\n</think>\nv2", "v2"),
        "quoted tags are kept": ("It hides `<think>x</think>` now.",) * 2,
    },
)
async def test_only_the_answer_is_reported(ask, server, reply, report):
    server.script(reply)
    assert await ask() == report


@pytest.mark.parametrize("model", WIRES)
@table(
    ("reply", "cause"),
    {
        "no text": (says(None), "empty"),
        "blank text": (says(" \n"), "empty"),
        "reasoning alone": (says(reasoning="Hm."), "only reasoning"),
        "unclosed reasoning": (says("<think>Hm."), "only reasoning"),
        "cut off": (says("Version 2 is", cut_off=True), "cut off"),
        "marker, cut off": (says("[SILENT]", cut_off=True), "cut off"),
    },
)
async def test_no_whole_answer_fails_with_its_cause_and_is_counted(ask, server, meter, model, reply, cause):
    server.script(reply)
    with pytest.raises(OutsideError, match=cause):
        await ask(model)
    assert meter.model_calls == 1
    assert meter.output_tokens == 20


async def test_a_cut_off_tool_call_is_not_carried_out(ask, server, note, notes):
    server.script(Says(cut_off=True, tool_calls=(("note", '{"key": "a", "value": "b"}'),)))
    with pytest.raises(OutsideError, match="cut off"):
        await ask(tools=[note])
    assert notes == {}


async def test_an_async_tools_error_is_told_to_the_model(ask, server):
    async def full(text: str) -> str:
        """Add to memory."""
        raise InvalidError("Memory is full", "Consolidate it.")

    server.script(*[calls("full", text="x")] * MAX_MALFORMED_TURNS)
    assert await ask(tools=[full]) == "The report."
    assert "Memory is full. Consolidate it." in server.prompts[1]


@table(
    "mistake",
    {
        "JSON cut short": calls_with("note", '{"key": "a", '),
        "not an object": calls_with("note", "[1]"),
        "nested too deep": calls_with("note", "[" * 100_000),
        "lone surrogate": calls_with("note", '{"key": "a", "value": "\\ud800"}'),
        "no arguments": calls_with("note", ""),
        "null for a text": calls("note", key="a", value=None),
        "unknown argument": calls("note", key="a", value="b", colour="red"),
        "unknown tool": calls("shell", command="ls"),
    },
)
async def test_a_malformed_call_is_explained_and_can_be_mended(ask, server, meter, note, notes, mistake):
    server.script(mistake, calls("note", key="k", value="v"))
    assert await ask(tools=[note]) == "The report."
    assert notes == {"k": "v"}
    assert [call.result[:5] for call in meter.tool_calls] == ["Error", "Kept."]
    # Servers refuse a history that holds bad JSON.
    echoed = server.requests[1]["messages"][2]["tool_calls"][0]["function"]["arguments"]
    assert isinstance(json.loads(echoed), dict)


async def test_malformed_calls_are_retried_a_bounded_number_of_times(ask, server, note):
    server.default = calls_with("note", "{oops")
    with pytest.raises(OutsideError, match="not a valid JSON"):
        await ask(tools=[note], max_turns=50)
    assert len(server.requests) == MAX_MALFORMED_TURNS


@table(
    ("value", "text"),
    {
        "an object becomes JSON": ({"é": [1]}, '{"é": [1]}'),
        "a number becomes digits": (2.5, "2.5"),
        "NUL is dropped": ("a\0b", "ab"),
    },
)
async def test_any_value_given_for_text_becomes_text(ask, server, note, notes, value, text):
    server.script(calls("note", key="k", value=value))
    await ask(tools=[note])
    assert notes == {"k": text}


@pytest.mark.parametrize("model", ["custom:tiny", "openrouter:openai/gpt-5"])
async def test_arguments_sent_as_an_object_instead_of_json_text_work(ask, server, note, notes, model):
    server.script(calls_with("note", {"key": "k", "value": "v"}))
    assert await ask(model, tools=[note]) == "The report."
    assert notes == {"k": "v"}


async def test_the_turn_limit_ends_endless_tool_calls(ask, server, meter, note):
    server.default = calls("note", key="k", value="v")
    with pytest.raises(OutsideError, match="--max-turns"):
        await ask(tools=[note], max_turns=4)
    assert len(server.requests) == 4
    assert meter.model_calls == 4
    assert meter.input_tokens == 400


async def test_a_flood_of_calls_in_one_turn_is_refused(ask, server, note, notes):
    server.script(Says(tool_calls=calls("note", key="k", value="v").tool_calls * (MAX_CALLS_PER_TURN + 1)))
    with pytest.raises(OutsideError, match="at once"):
        await ask(tools=[note])
    assert notes == {}


async def test_refused_effort_and_tools_are_left_out_with_a_warning(ask, server, meter, note):
    def picky(body):
        refused = [name for name in ("tools", "reasoning_effort") if name in body]
        return fails(400, f"Unknown field: {refused[0]}") if refused else "Done."

    server.default = picky
    assert await ask(tools=[note], effort="high") == "Done."
    assert "tools" in meter.warnings[0]
    assert "reasoning_effort" in meter.warnings[1]
    assert "tool_choice" not in server.requests[-1]


async def test_a_rare_level_steps_down_and_stays_down(ask, server, note):
    server.script(fails(400, "reasoning_effort: no such level"), calls("note", key="k", value="v"))
    await ask(tools=[note], effort="ultra")
    assert [body["reasoning_effort"] for body in server.requests] == ["max", "high", "high"]


@table(
    "refusal",
    {
        "500 from llama.cpp": fails(500, "tools param requires --jinja flag"),
        "404 from OpenRouter": fails(404, "No endpoints found that support tool use"),
    },
)
async def test_tools_refused_with_another_status_are_left_out(ask, server, note, refusal):
    server.script(refusal)
    assert await ask(tools=[note]) == "The report."
    assert "tools" not in server.requests[1]


async def test_another_400_is_not_retried(ask, server, meter, note):
    server.script(fails(400, "No model 'qwen3-thinking'"))
    with pytest.raises(OutsideError, match="HTTP 400: No model") as caught:
        await ask("custom:qwen3-thinking", tools=[note], effort="high", VEILLE_MODEL_RETRIES="2")
    assert caught.value.transient is False
    assert len(server.requests) == 1
    assert meter.warnings == []


@pytest.mark.parametrize("model", WIRES)
async def test_a_retry_repeats_the_request_but_no_tool_call(ask, server, meter, note, model):
    server.script(calls("note", key="k", value="v"), fails(429, headers=NOW), fails(503, headers=NOW))
    assert await ask(model, tools=[note], VEILLE_MODEL_RETRIES="2") == "The report."
    assert len(server.requests) == 4
    assert len(meter.tool_calls) == 1
    assert meter.model_calls == 2


@pytest.mark.parametrize("model", WIRES)
async def test_retries_are_bounded(ask, server, model):
    server.default = fails(500, "On fire", NOW)
    with pytest.raises(OutsideError, match="HTTP 500: On fire") as caught:
        await ask(model, VEILLE_MODEL_RETRIES="2")
    assert caught.value.transient is True
    assert len(server.requests) == 3


async def test_a_long_retry_after_is_passed_on_and_not_waited_for(ask, server):
    server.script(fails(429, headers={"Retry-After": "3600"}))
    with pytest.raises(OutsideError) as caught:
        await ask(VEILLE_MODEL_RETRIES="2")
    assert caught.value.retry_after == 3600
    assert len(server.requests) == 1


def test_waits_double_unless_the_server_names_one():
    down = OutsideError("down", transient=True)
    assert [wait_before_retry(down, n, 10) for n in (0, 1, 9, 10)] == [0.5, 1, MAX_WAIT_SECONDS, None]
    assert wait_before_retry(OutsideError("busy", transient=True, retry_after=7), 0, 2) == 7


async def test_a_refused_key_is_named_but_not_shown(ask, server):
    server.script(fails(401, "Bad key key-of-groq"))
    with pytest.raises(OutsideError, match="GROQ_API_KEY") as caught:
        await ask("groq:llama")
    assert "key-of-groq" not in str(caught.value)


async def test_a_server_that_is_down_is_named(ask):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unlistening.getsockname()[1]}"
        with pytest.raises(OutsideError, match=f"No answer from custom:tiny at {host}") as caught:
            await ask(VEILLE_BASE_URL=f"http://me:hunter2@{host}/v1")
    assert caught.value.transient
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("model", WIRES)
@table(
    "reply",
    {
        "a web page": raw(b"<h1>Log in</h1>", {"Content-Type": "text/html"}),
        "JSON cut short": raw(b'{"choices": ['),
        "empty body": raw(b""),
        "not UTF-8": raw(b"\xff\xfe{"),
        "empty object": raw({}),
        "a list": raw([]),
        "no choices": raw({"choices": []}),
        "fields of the wrong type": raw({"choices": [{"message": None}], "content": [3], "output": [3]}),
        "an error under status 200": raw({"error": {"message": "Overloaded"}}),
    },
)
async def test_a_reply_that_is_no_completion_fails_cleanly(ask, server, model, reply):
    server.script(reply)
    with pytest.raises(OutsideError):
        await ask(model)


async def test_a_bare_completion_is_enough(ask, server, meter):
    server.script(raw({"choices": [{"message": {"role": "assistant", "content": "Hello."}}]}))
    assert await ask() == "Hello."
    assert meter.cost_usd is None


async def test_a_tool_call_needs_no_id_or_type(ask, server, note, notes):
    call = {"function": {"name": "note", "arguments": {"key": "k", "value": "v"}}}
    server.script(raw({"choices": [{"message": {"tool_calls": [call]}}], "usage": {"prompt_tokens": 5}}))
    await ask(tools=[note])
    asked, answered = server.requests[1]["messages"][2:]
    assert notes == {"k": "v"}
    assert asked["tool_calls"][0]["id"] == answered["tool_call_id"] != ""


@pytest.mark.parametrize("model", WIRES)
async def test_an_oversized_response_is_refused(ask, server, model):
    server.script("x" * MAX_RESPONSE_BYTES)
    with pytest.raises(OutsideError, match="over the limit"):
        await ask(model)


async def test_a_filtered_reply_is_no_report(ask, server):
    body = chat_completion(says("Half"), "tiny", 1)
    body["choices"][0]["finish_reason"] = "content_filter"
    server.script(raw(body))
    with pytest.raises(OutsideError, match="content filter"):
        await ask()


async def test_cancelling_ends_the_request_and_keeps_the_meter(ask, server, meter, note):
    server.script(calls("note", key="k", value="v"), hangs())
    task = asyncio.create_task(ask(tools=[note]))
    assert await asyncio.to_thread(server.hanging.wait, 30)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await asyncio.to_thread(server.hung_up.wait, 30)
    assert meter.model_calls == 2
    assert meter.input_tokens == 100
    assert len(meter.tool_calls) == 1
