"""The agent loop: ask the model, carry out its tool calls, and ask again until it answers.

The loop is ours and pydantic-ai only carries each request. So a retry repeats one request and no tool
call, and the banner and release check of its `Agent` class never run.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    NativeToolReturnPart,
    TextPart,
    UserPromptPart,
)

from veille.errors import OutsideError
from veille.think.caller import ModelCaller
from veille.think.clients import ModelClient, connect
from veille.think.conversation import History, Meter
from veille.think.drafts import Drafts
from veille.think.providers import ModelChoice
from veille.think.reply import answer_in, read_reply
from veille.think.toolbox import Toolbox
from veille.think.tools.kinds import choose_search, only_stores
from veille.util.text import counted

LAST_TURN = (
    "This is your last turn, and you can call no more tools. "
    "Give your final answer now from what you have, and say what you could not check."
)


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
        seconds_left: Callable[[], float] | None = None,
    ) -> str | None:
        """The model's report, or None if it has nothing to say. Any failure is an `OutsideError`.

        The model is shown `history`, which gains this exchange if it succeeds. Tool results pass `mask`.
        Passing failures are waited out within `seconds_left`; without it, only for a moment.
        """
        meter.model = choice.label
        functions, searches = choose_search(tools, choice, meter.warnings)
        toolbox = Toolbox(functions, meter)
        client = await self._client(choice, searches)
        caller = ModelCaller(choice, client.model, toolbox, meter, searches, seconds_left)
        earlier = history.messages() if history else []
        messages: list[ModelMessage] = [ModelRequest([UserPromptPart(user)], instructions=system)]
        drafts = Drafts()
        for turn in range(1, max_turns + 1):
            response = await caller.call([*earlier, *messages], with_tools=turn < max_turns)
            text, calls = _final_text(response), response.tool_calls
            if response.state == "suspended":  # the provider paused a long search, and goes on if asked
                messages.append(response)
                continue
            if not calls:
                answer = drafts.final(answer_in(text))
                reply = read_reply(answer or text, reasoned=bool(response.thinking))
                if history:
                    history.add([*messages, response] if text else [*messages, _said(answer)])
                return reply
            if all(only_stores(call.tool_name) for call in calls):
                drafts.add(answer_in(text))
            elif turn == max_turns:
                break
            results = [replace(each, content=mask(str(each.content))) for each in await toolbox.answer(calls)]
            if turn + 1 == max_turns:
                # In a tool's result, because some models take no user message after one.
                results[-1] = replace(results[-1], content=f"{results[-1].content}\n\n{LAST_TURN}")
                meter.warnings.append(f"The model reached --max-turns {max_turns}, and had to answer.")
            messages += [response, ModelRequest(results, instructions=system)]
        if answer := drafts.final(""):
            return read_reply(answer)
        raise OutsideError(
            f"The model was still calling tools at the turn limit ({counted(max_turns, 'turn')})",
            "Raise --max-turns, or ask for less in the prompt.",
        )

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].http.aclose()

    async def _client(self, choice: ModelChoice, searches: bool) -> ModelClient:
        key = replace(choice, retries=None), searches
        async with self._connecting:
            if key not in self._clients:
                # An SDK takes a second to load, which no other job should wait for.
                self._clients[key] = await asyncio.to_thread(connect, choice, searches=searches)
        return self._clients[key]


def _final_text(response: ModelResponse) -> str:
    """The text after the provider's last search, less its commentary. The rest is like "Let me look"."""
    text = ""
    for part in response.parts:
        if isinstance(part, TextPart) and (part.provider_details or {}).get("phase") != "commentary":
            text += part.content
        elif isinstance(part, NativeToolReturnPart):
            text = ""
    return text or "".join(part.content for part in response.parts if isinstance(part, TextPart))


def _said(text: str) -> ModelResponse:
    """Providers refuse a history that holds an empty reply."""
    return ModelResponse([TextPart(text)])
