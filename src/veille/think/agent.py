"""The agent loop: ask the model, carry out its tool calls, and ask again until it answers.

The loop is ours and pydantic-ai only carries each request. So a retry repeats one request and no tool
call, and the banner and release check of its `Agent` class never run.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from genai_prices import calc_price
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import AgentRunError, ModelAPIError, UserError
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    NativeToolCallPart,
    NativeToolReturnPart,
    TextPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.tools import ToolDefinition

from veille.errors import OutsideError
from veille.records import ToolCall
from veille.text import clean, counted
from veille.think import faults, overflow
from veille.think.clients import COMMON_EFFORT, ModelClient, connect, request_settings
from veille.think.conversation import History, Meter
from veille.think.providers import PROVIDERS, ModelChoice
from veille.think.reply import read_reply
from veille.think.toolbox import Toolbox
from veille.think.tools.kinds import MAX_NATIVE_SEARCHES, choose_search


class Agents:
    """Runs agents on one event loop, and keeps each model's connections between runs."""

    def __init__(self) -> None:
        self._clients: dict[tuple[ModelChoice, bool], ModelClient] = {}
        self._connecting = asyncio.Lock()

    async def ask(
        self,
        choice: ModelChoice,
        system: str,
        user: str,
        tools: Sequence[Callable[..., Any]],
        *,
        max_turns: int,
        meter: Meter,
        history: History | None = None,
        mask: Callable[[str], str] = str,
    ) -> str | None:
        """The model's report, or None if it has nothing to say. Any failure is an `OutsideError`.

        The model is shown `history`, which gains this exchange if it succeeds. Tool results pass `mask`.
        """
        meter.model = choice.label
        functions, searches = choose_search(tools, choice, meter.warnings)
        toolbox = Toolbox(functions, meter)
        client = await self._client(choice, searches)
        caller = _ModelCaller(choice, client.model, toolbox.definitions, meter, searches)
        earlier = history.messages() if history else []
        messages: list[ModelMessage] = [ModelRequest([UserPromptPart(user)], instructions=system)]
        for turn in range(1, max_turns + 1):
            response = await caller.call([*earlier, *messages], first_turn=turn == 1)
            meter.tool_calls.extend(_provider_searches(response))
            _check_not_cut_off(response)
            if response.state == "suspended":  # the provider paused a long search, and goes on if asked
                messages.append(response)
            elif not response.tool_calls:
                reply = read_reply(_final_text(response), reasoned=response.thinking is not None)
                if history:
                    history.add([*messages, response])
                return reply
            elif turn < max_turns:
                results = await toolbox.answer(response.tool_calls)
                results = [replace(each, content=mask(str(each.content))) for each in results]
                messages += [response, ModelRequest(results, instructions=system)]
        raise OutsideError(
            f"The model was still calling tools at the turn limit ({counted(max_turns, 'turn')})",
            "Raise --max-turns, or ask for less in the prompt.",
        )

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].http.aclose()

    async def _client(self, choice: ModelChoice, searches: bool) -> ModelClient:
        key = replace(choice, effort=None, retries=0), searches
        async with self._connecting:
            if key not in self._clients:
                # An SDK takes a second to load, which no other job should wait for.
                self._clients[key] = await asyncio.to_thread(connect, choice, searches=searches)
        return self._clients[key]


class _ModelCaller:
    """Makes one run's requests. A feature that the server refuses is left out for the rest of the run."""

    def __init__(
        self, choice: ModelChoice, model: Model, tools: list[ToolDefinition], meter: Meter, searches: bool
    ) -> None:
        self._choice = choice
        self._searches = searches
        self._model = model
        self._tools = tools
        self._effort = choice.effort
        self._meter = meter

    async def call(self, messages: list[ModelMessage], *, first_turn: bool) -> ModelResponse:
        await self._meter.begin_call()
        retried = 0
        while True:
            try:
                return await self._request(messages)
            except AgentRunError as error:
                if self._drop_refused_feature(error, first_turn=first_turn):
                    continue
                failure = faults.explain(error, self._choice)
                wait = faults.wait_before_retry(failure, retried, self._choice.retries)
                if wait is None:
                    raise failure from None  # the library's error may quote the key
            await asyncio.sleep(wait)
            retried += 1

    async def _request(self, messages: list[ModelMessage]) -> ModelResponse:
        settings = request_settings(self._choice, self._model, self._effort)
        parameters = ModelRequestParameters(function_tools=self._tools)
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
                f"{self._choice.label} cannot take this request: {error}", "Change --tools or --model."
            ) from error
        except faults.MALFORMED_RESPONSE_ERRORS as error:
            raise ModelAPIError(self._choice.name, f"not in the form of its API ({error})") from error
        usage = response.usage
        await self._meter.charge(usage.input_tokens, usage.output_tokens, _cost(response, self._choice))
        overflow.check_read_whole(self._choice, messages, usage.input_tokens)
        return response

    def _drop_refused_feature(self, error: AgentRunError, *, first_turn: bool) -> bool:
        """Leave out what the server refused, and say so. False if it refused nothing that we can spare."""
        if self._effort and faults.refuses_effort(error):
            refused, self._effort = f"reasoning_effort {self._effort}", COMMON_EFFORT.get(self._effort)
            outcome = f"retried with {self._effort}" if self._effort else "retried without it"
        elif self._tools and first_turn and faults.refuses_tools(error):
            refused, self._tools = "tools", []
            outcome = "retried without them, so it could not write notes or memory"
        else:
            return False
        self._meter.warnings.append(f"{self._choice.label} refused {refused}; {outcome}.")
        return True


def _final_text(response: ModelResponse) -> str:
    """The text after the provider's last search. What comes before it is like "Let me look"."""
    text = ""
    for part in response.parts:
        if isinstance(part, TextPart):
            text += part.content
        elif isinstance(part, NativeToolReturnPart):
            text = ""
    return text or "".join(part.content for part in response.parts if isinstance(part, TextPart))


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


def _check_not_cut_off(response: ModelResponse) -> None:
    """Refuse a reply that was cut off: half a report or half a tool call must not be used."""
    if response.finish_reason == "length":
        raise OutsideError(
            "The model's reply was cut off by its token limit",
            "Ask for a shorter report, lower --reasoning-effort, or give the server a larger context.",
        )
    if response.finish_reason == "content_filter":
        raise OutsideError("The model refused, or a content filter stopped it", "Reword the prompt.")
    if response.finish_reason == "error":
        raise OutsideError("The model's reply was cut off by an error", "Try again later.", transient=True)


def _cost(response: ModelResponse, choice: ModelChoice) -> float | None:
    """What the provider says it charged, else its list price. Unknown is None, never zero."""
    if isinstance(billed := (response.provider_details or {}).get("cost"), int | float):
        return float(billed)
    prices = PROVIDERS[choice.provider].prices
    if prices is None or not response.usage.total_tokens:
        return None
    try:
        return float(calc_price(response.usage, choice.name, provider_id=prices).total_price)
    except (LookupError, ValueError):
        return None
