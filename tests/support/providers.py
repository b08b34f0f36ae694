"""What real model providers refuse, and the bodies in which they say so.

The limits are from the request types of OpenAI's and Anthropic's SDKs. The codes are those that pydantic-ai
sorts errors by, and the wordings are as users quote them in bug reports.
"""

import json
import re

MAX_TOOLS = 128
MAX_CACHE_MARKERS = 4
MIN_THINKING_BUDGET = 1024
TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def openai_error(status, message, code=None, kind="invalid_request_error", **more):
    return status, {"error": {"message": message, "type": kind, "param": None, "code": code} | more}


def anthropic_error(status, message, kind="invalid_request_error"):
    return status, {"type": "error", "error": {"type": kind, "message": message}}


def google_error(status, message, name="INVALID_ARGUMENT", **details):
    """Gemini's chat completions wrap the error in a list."""
    typed = [{"@type": f"type.googleapis.com/google.rpc.{kind}"} | each for kind, each in details.items()]
    return status, [{"error": {"code": status, "message": message, "status": name, "details": typed}}]


def google_quota(quota_id, delay):
    return google_error(
        429,
        "You exceeded your current quota, please check your plan and billing details.",
        "RESOURCE_EXHAUSTED",
        QuotaFailure={"violations": [{"quotaId": quota_id}]},
        RetryInfo={"retryDelay": delay},
    )


def openrouter_error(status, upstream):
    """Another provider's error, as OpenRouter passes it on."""
    metadata = {"raw": json.dumps(upstream), "provider_name": "Anthropic"}
    return status, {"error": {"message": "Provider returned error", "code": status, "metadata": metadata}}


def too_long(provider, sent, limit):
    claude = anthropic_error(400, f"prompt is too long: {sent} tokens > {limit} maximum")
    bodies = {
        "anthropic": claude,
        "openrouter": openrouter_error(*claude),
        "google": google_error(
            400, f"The input token count ({sent}) exceeds the maximum number of tokens allowed ({limit})."
        ),
        "groq": openai_error(
            413, f"Request too large for model: Limit {limit}, Requested {sent}", "rate_limit_exceeded"
        ),
        "mistral": (
            400,
            {
                "object": "error",
                "message": f"Prompt contains {sent} tokens, too large for model with {limit} "
                "maximum context length",
                "code": "3059",
            },
        ),
        "moonshot": openai_error(400, f"Invalid request: Your request exceeded model token limit: {limit}"),
        "xai": (
            400,
            {
                "error": f"This model's maximum prompt length is {limit} "
                f"but the request contains {sent} tokens."
            },
        ),
        "custom": openai_error(  # llama.cpp
            400,
            f"request ({sent} tokens) exceeds the available context size ({limit} tokens), try increasing it",
            400,
            "exceed_context_size_error",
        ),
    }
    usual = f"This model's maximum context length is {limit} tokens. However, you requested {sent} tokens."
    return bodies.get(provider) or openai_error(400, usual, "context_length_exceeded")


def refusal(provider, api, body):
    """The status and body with which the provider refuses this request, or None."""
    if api == "messages":
        message = next(_anthropic_faults(body), None)
        return message and anthropic_error(400, message)
    message = next(_openai_faults(provider, api, body), None)
    return message and openai_error(400, message)


def _anthropic_faults(body):
    tools = body.get("tools", [])
    for number, tool in enumerate(tools):
        if not TOOL_NAME.fullmatch(tool["name"]):
            yield f"tools.{number}.custom.name: String should match pattern '{TOOL_NAME.pattern}'"
        if {"oneOf", "allOf", "anyOf"} & set(tool.get("input_schema", ())):
            yield (
                f"tools.{number}.custom.input_schema: "
                "input_schema does not support oneOf, allOf, or anyOf at the top level"
            )
    if json.dumps(body).count('"cache_control": {') > MAX_CACHE_MARKERS:
        yield f"A maximum of {MAX_CACHE_MARKERS} blocks with cache_control may be provided."
    budget = body.get("thinking", {}).get("budget_tokens")
    if budget is not None and not MIN_THINKING_BUDGET <= budget < body["max_tokens"]:
        yield "`max_tokens` must be greater than `thinking.budget_tokens`"
    if not all(message["content"] for message in body["messages"]):
        yield "messages: all messages must have non-empty content"
    blocks = [block for each in body["messages"] for block in each["content"] if isinstance(block, dict)]
    called = {block["id"] for block in blocks if block["type"] == "tool_use"}
    if called != {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"}:
        yield "messages: `tool_use` ids were found without `tool_result` blocks immediately after"
    if called and not tools:
        yield "Requests which include `tool_use` or `tool_result` blocks must define `tools`."


def _openai_faults(provider, api, body):
    tools = body.get("tools", [])
    if len(tools) > MAX_TOOLS:
        yield f"Invalid 'tools': array too long. Expected an array with maximum length {MAX_TOOLS}."
    if "tool_choice" in body and not tools:
        yield "Invalid value for 'tool_choice': 'tool_choice' is only allowed when 'tools' are specified."
    for function in (tool.get("function", tool) for tool in tools if tool["type"] == "function"):
        if not TOOL_NAME.fullmatch(function["name"]):
            yield f"Invalid 'function.name': string does not match pattern '{TOOL_NAME.pattern}'."
        if {"oneOf", "anyOf", "allOf", "enum", "not"} & set(function.get("parameters", ())):
            yield (
                f"Invalid schema for function '{function['name']}': schema must have type 'object' and "
                "not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level."
            )
    if api == "completions":
        yield from _chat_faults(provider, body)


def _chat_faults(provider, body):
    messages, model = body["messages"], body["model"]
    calling = [message for message in messages if message.get("tool_calls")]
    called = {call["id"] for message in calling for call in message["tool_calls"]}
    if called != {message["tool_call_id"] for message in messages if message["role"] == "tool"}:
        yield "An assistant message with 'tool_calls' must be followed by tool messages responding to each."
    reasons = body.get("reasoning_effort") not in (None, "none")
    if provider == "openai" and re.match(r"gpt-(5\.[4-9]|6)", model) and body.get("tools") and reasons:
        yield (
            f"Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. "
            "Please use /v1/responses instead."
        )
    thinks = re.search(r"deepseek-(reasoner|v4)", model)
    if thinks and not all("reasoning_content" in message for message in calling):
        yield "The `reasoning_content` in the thinking mode must be passed back to the API."
    if provider == "mistral" and "tool user" in " ".join(message["role"] for message in messages):
        yield "Unexpected role 'user' after role 'tool'"
