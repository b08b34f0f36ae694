"""Make one run's requests: wait out what passes, and leave out what the server refuses."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import AgentRunError, ModelAPIError, ModelHTTPError, UserError
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    NativeToolCallPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.tools import ToolDefinition

from veille.errors import OutsideError
from veille.records import ToolCall
from veille.think import faults, overflow
from veille.think.clients import COMMON_EFFORT, request_settings
from veille.think.conversation import Meter
from veille.think.prices import usage_of
from veille.think.providers import ModelChoice
from veille.think.toolbox import Toolbox
from veille.think.tools.kinds import MAX_NATIVE_SEARCHES
from veille.util.language import phrase
from veille.util.text import clean

RETRIES_WITHOUT_DEADLINE = 2  # a person is waiting
# A wait may take this much of the time that is left. The rest is for the answer.
WAIT_SHARE = 0.9

_EFFORT = re.compile(r"reasoning(?!_content)|thinking|effort|\bthink\b", re.IGNORECASE)
_TOOLS = re.compile(r"\btools?\b|tool_choice|function[ _]call", re.IGNORECASE)
_UNSUPPORTED = re.compile(
    r"unsupported|n[o']t (currently |be )?(support|enabled|allowed|permitted|available)|that support"
    r"|unknown|unrecognized|unexpected|requires --",
    re.IGNORECASE,
)
_SCHEMA = re.compile(r"schema|\b(any|one|all)_?of\b|function\.(parameters|name)", re.IGNORECASE)
_TOOL_NUMBER = re.compile(r"(?:tools|function_declarations)[.\[](\d{1,4})")


class ModelCaller:
    """A feature that the server refuses is left out for the rest of the run."""

    def __init__(
        self,
        choice: ModelChoice,
        model: Model,
        toolbox: Toolbox,
        meter: Meter,
        searches: bool,
        seconds_left: Callable[[], float] | None,
        without_tools: Callable[[], Awaitable[str]] | None,
        *,
        caches: bool,
    ) -> None:
        self._caches = caches
        self._without_tools = without_tools
        self._choice = choice
        self._model = model
        self._toolbox = toolbox
        self._meter = meter
        self._searches = searches
        self._seconds_left = seconds_left
        self._tools = list(toolbox.definitions)
        self._effort = choice.effort
        self._effort_turned_off = False
        self._answered = False

    async def call(self, messages: list[ModelMessage], *, with_tools: bool) -> ModelResponse:
        """One whole reply. A retry repeats this request, and so never a tool call."""
        await self._meter.begin_call()
        retried = 0
        while True:
            billed = False
            if not (self._answered or (with_tools and self._tools)):
                await self._make_up_for_tools(messages[-1])
            try:
                response = await self._request(messages, with_tools)
                billed = True
                faults.check_finished(response)
            except AgentRunError as error:
                if self._leave_out_refused(error):
                    continue
                failure = faults.explain(error, self._choice)
            except OutsideError as error:
                failure = error
            else:
                self._answered = True
                return response
            wait = self._wait_after(failure, retried)
            if wait is None:
                raise failure from None  # the library's error may quote the key
            await asyncio.sleep(wait)
            retried += 1
            if billed:  # so a budget may refuse the next one
                await self._meter.begin_call()

    async def _make_up_for_tools(self, request: ModelMessage) -> None:
        """Add to the first message, once. Some chat templates take no second one in a row."""
        without_tools, self._without_tools = self._without_tools, None
        if without_tools and (text := await without_tools()):
            (prompt,) = request.parts
            assert isinstance(prompt, UserPromptPart)
            prompt.content = f"{prompt.content}\n\n{text}"

    def _wait_after(self, failure: OutsideError, retried: int) -> float | None:
        retries, longest = RETRIES_WITHOUT_DEADLINE, float(faults.MAX_WAIT_SECONDS)
        if self._seconds_left:
            retries, longest = faults.retries_for(failure), self._seconds_left() * WAIT_SHARE
        if self._choice.retries is not None:
            retries = self._choice.retries
        return faults.wait_before_retry(failure, retried, retries, longest)

    async def _request(self, messages: list[ModelMessage], with_tools: bool) -> ModelResponse:
        settings = request_settings(self._choice, self._model, self._effort, caches=self._caches)
        parameters = ModelRequestParameters(function_tools=self._tools if with_tools else [])
        if not with_tools and self._answered and self._tools and self._choice.provider == "anthropic":
            # Anthropic wants the tools that the conversation has used, and has a switch to forbid them.
            parameters.function_tools, settings["tool_choice"] = self._tools, "none"
        if self._searches:
            limit = None if self._choice.provider == "openai" else MAX_NATIVE_SEARCHES
            parameters.native_tools.append(WebSearchTool(max_uses=limit))
        try:
            response = await model_request(
                self._model,
                messages,
                model_settings=settings,
                model_request_parameters=parameters,
                instrument=False,
            )
        except UserError as error:
            raise OutsideError(
                phrase("{label} cannot take this request: {error}", label=self._choice.label, error=error),
                phrase("Change --tools or --model."),
            ) from error
        except faults.MALFORMED_RESPONSE_ERRORS as error:
            raise ModelAPIError(
                self._choice.name, phrase("not in the form of its API ({error})", error=error)
            ) from error
        usage = response.usage
        await self._meter.charge(usage_of(response, self._choice, messages, parameters.function_tools))
        self._meter.tool_calls += (searches := _provider_searches(response))
        self._meter.has_unseen_results |= bool(searches)
        overflow.check_read_whole(self._choice, messages, usage.input_tokens)
        return replace(response, parts=list(map(_sendable, response.parts)))

    def _leave_out_refused(self, error: AgentRunError) -> bool:
        """Leave out what the server refused, and say so. False if it refused nothing that we can spare."""
        said = _refusal(error)
        if _SCHEMA.search(said) or _TOOL_NUMBER.search(said):
            if (tool := self._tool_named_in(said)) is None:
                return False
            self._tools.remove(tool)
            refused, outcome = f"the schema of the tool {tool.name}", "retried without that tool"
        elif _TOOLS.search(said) and "reasoning_effort to 'none'" in said and not self._effort_turned_off:
            self._effort, self._effort_turned_off = "none", True
            refused, outcome = "reasoning together with tools", "retried with reasoning_effort none"
        elif self._effort and _EFFORT.search(said):
            refused, self._effort = f"reasoning_effort {self._effort}", COMMON_EFFORT.get(self._effort)
            outcome = f"retried with {self._effort}" if self._effort else "retried without it"
        elif self._tools and not self._answered and _TOOLS.search(said) and _UNSUPPORTED.search(said):
            refused, self._tools = "tools", []
            outcome = "retried without them, so it could not write notes or memory"
        else:
            return False
        self._meter.warnings.append(f"{self._choice.label} refused {refused}; {outcome}.")
        return True

    def _tool_named_in(self, said: str) -> ToolDefinition | None:
        """The MCP tool that an error points at, by its name or by its place in the list."""
        words = set(re.findall(r"[\w-]+", said))
        places = _TOOL_NUMBER.findall(said)  # Gemini writes tools[0].function_declarations[3]
        place = int(places[1] if "function_declarations" in said and places[1:] else (places or [-1])[0])
        for number, tool in enumerate(self._tools):
            if (tool.name in words or number == place) and self._toolbox.is_from_mcp(tool.name):
                return tool
        return None


def _refusal(error: AgentRunError) -> str:
    """The server's words, if they may refuse a part of the request."""
    if not isinstance(error, ModelHTTPError):
        return ""
    if faults.is_botched_call(error) or faults.is_too_long(error) or faults.is_filtered(error):
        return ""
    param = error.body.get("param") if isinstance(error.body, dict) else None
    # A model's own name may hold the word, as in `qwen3-thinking`.
    said = re.sub(rf"(?<!\w){re.escape(error.model_name)}(?!\w)", "", f"{faults.said(error)} {param or ''}")
    # OpenRouter refuses with 404, and llama.cpp with 500.
    if error.status_code in (400, 422) or (error.status_code in (404, 500) and _UNSUPPORTED.search(said)):
        return said
    return ""


def _sendable(value: Any) -> Any:
    """A part of a reply without half an emoji, which could not be encoded in the next request."""
    if isinstance(value, TextPart | ThinkingPart):
        return replace(value, content=_sendable(value.content))
    if isinstance(value, ToolCallPart):
        return replace(value, tool_name=_sendable(value.tool_name), args=_sendable(value.args))
    if isinstance(value, dict):
        return json.loads(_sendable(json.dumps(value, ensure_ascii=False)))
    return value.encode(errors="ignore").decode() if isinstance(value, str) else value


def _provider_searches(response: ModelResponse) -> list[ToolCall]:
    return [
        ToolCall(
            name=clean(part.tool_name),
            arguments=clean(part.args_as_json_str()),
            result="Run by the provider.",
        )
        for part in response.parts
        if isinstance(part, NativeToolCallPart)
    ]
