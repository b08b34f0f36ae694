"""The agent loop: ask the model, carry out its tool calls, and ask again until it answers.

The loop is ours and pydantic-ai only carries each request. So a retry repeats one request and no tool
call, and the banner and release check of its `Agent` class never run.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    NativeToolReturnPart,
    TextPart,
    UserPromptPart,
    WebCitationSource,
)

from veille.addresses.shown import ShownAddresses
from veille.errors import BudgetError, OutsideError
from veille.think.caller import ModelCaller
from veille.think.clients import ModelClient, connect
from veille.think.conversation import History, Meter
from veille.think.providers import ModelChoice
from veille.think.reply import Reply
from veille.think.toolbox import Toolbox
from veille.think.tools.kinds import choose_search, hides_search_results, only_stores
from veille.util.language import phrase, phrase_plural

LAST_TURN = (
    "This is your last turn, and you can call no more tools. "
    "Give your final answer now from what you have, and say what you could not check."
)
CALL_AS_TEXT = (
    "Your tool call arrived as plain text, and was not carried out. "
    "Make it again as a real tool call. If you cannot, give your final answer without it."
)
ASK_FOR_BLOCK = (
    "Nothing that you wrote has been delivered yet. Write the whole report now, between a line <report> "
    "and a line </report>. If there is nothing to report, answer exactly <report></report>."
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
        in_block: bool = False,
        history: History | None = None,
        shown: ShownAddresses | None = None,
        mask: Callable[[str], str] = str,
        seconds_left: Callable[[], float] | None = None,
        without_tools: Callable[[], Awaitable[str]] | None = None,
        check_wanted: Callable[[], None] = lambda: None,
    ) -> str | None:
        """The model's reply, or None if it has nothing to say. Any failure of its is an `OutsideError`.

        `in_block` says that `system` asks for the reply in a `<report>` block.
        The model is shown `history`, which gains this exchange if it succeeds. Tool results pass `mask`.
        `shown` gains the addresses that tools return; the caller checks the reply against it.
        Passing failures are waited out within `seconds_left`; without it, only for a moment.
        If the model can be given no tools, `user` gains the text of `without_tools`.
        `check_wanted` is called before each request and each turn's tool calls, and raises to end the work.
        """
        meter.model = choice.label
        functions, searches = choose_search(tools, choice, meter.warnings)
        shown = shown or ShownAddresses(lambda: False)
        toolbox = Toolbox(functions, meter, shown)
        client = await self._client(choice, searches)
        # Writing to Claude's cache costs extra, which only a later request can earn back.
        goes_on = history is not None or (max_turns > 1 and bool(functions or searches))
        caller = ModelCaller(
            choice, client.model, toolbox, meter, searches, seconds_left, without_tools, caches=goes_on
        )
        reply = Reply([each.name for each in toolbox.definitions], in_block=in_block)
        earlier = history.messages() if history else []
        exchange = _Exchange(
            caller, toolbox, meter, reply, shown, system, earlier, mask, check_wanted, max_turns
        )
        text = await exchange.answer(user)
        shown.has_hidden_results |= searches and hides_search_results(choice.provider)
        if history:
            history.add(exchange.messages)
        return text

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


@dataclass
class _Exchange:
    """One message to the model, and the turns that it takes to answer."""

    caller: ModelCaller
    toolbox: Toolbox
    meter: Meter
    reply: Reply
    shown: ShownAddresses
    system: str
    earlier: Sequence[ModelMessage]
    mask: Callable[[str], str]
    check_wanted: Callable[[], None]
    max_turns: int
    messages: list[ModelMessage] = field(default_factory=list)
    turns: int = 0

    async def answer(self, user: str) -> str | None:
        self._send(UserPromptPart(user))
        await self._work()
        if self._is_botched and self.turns < self.max_turns:
            self._send(UserPromptPart(CALL_AS_TEXT))
            await self._work()
        if self._is_botched:
            raise OutsideError(
                phrase("The model's tool call came as text, so it could not be carried out"),
                phrase(
                    "Turn on the server's parsing of tool calls, or use a model that is better with tools."
                ),
                transient=True,
            )
        if self.reply.ends_with_text_call:
            self.meter.warnings.append("A tool call came as text, and was not carried out.")
        if self.reply.is_in_doubt and self.turns < self.max_turns:
            await self._ask_for_block()
        return self.reply.text()

    @property
    def _is_botched(self) -> bool:
        return self.reply.ends_with_text_call and not self.reply.has_report

    async def _work(self) -> None:
        """Take turns until the model calls no tool."""
        only_stored = False
        while self.turns < self.max_turns:
            try:
                response = await self._turn(with_tools=self.turns + 1 < self.max_turns)
            except BudgetError as error:
                if not (only_stored and self.reply.has_report):
                    raise
                self.meter.warnings.append(f"The model was stopped after its report: {error.cause}")
                return
            if response.state == "suspended":  # the provider paused a long search, and goes on if asked
                continue
            if not (calls := response.tool_calls):
                return
            only_stored = all(only_stores(call.tool_name) for call in calls)
            if self.turns == self.max_turns and not only_stored:
                break
            self.check_wanted()
            results = await self.toolbox.answer(calls)
            results = [replace(each, content=self.mask(str(each.content))) for each in results]
            if self.turns + 1 == self.max_turns:
                # In a tool's result, because some models take no user message after one.
                results[-1] = replace(results[-1], content=f"{results[-1].content}\n\n{LAST_TURN}")
                self.meter.warnings.append(
                    f"The model reached --max-turns {self.max_turns}, and had to answer."
                )
            self._send(*results)
            if self.turns == self.max_turns and self.reply.has_answer:  # all that it had left was to store
                return
        if not self.reply.has_report:
            raise OutsideError(
                phrase_plural(
                    "The model was still calling tools at the turn limit ({count:,} turn)",
                    "The model was still calling tools at the turn limit ({count:,} turns)",
                    self.max_turns,
                ),
                phrase("Raise --max-turns, or ask for less in the prompt."),
            )

    async def _ask_for_block(self) -> None:
        """If this fails, what the model has written so far is still sent."""
        self._send(UserPromptPart(ASK_FOR_BLOCK))
        try:
            await self._turn(with_tools=False)
        except (OutsideError, BudgetError) as error:
            self.meter.warnings.append(
                f"The model could not be asked which text is its report: {error.cause}"
            )

    async def _turn(self, *, with_tools: bool) -> ModelResponse:
        self.check_wanted()
        self.turns += 1
        response = await self.caller.call([*self.earlier, *self.messages], with_tools=with_tools)
        self.shown.begin_turn()
        for address in _search_results(response):
            self.shown.add(address)
        asides, text = _texts(response)
        calls = [call.tool_name for call in response.tool_calls]
        if response.state == "suspended":
            self.reply.add("", ["web_search"], asides=f"{asides}\n{text}")
        else:
            self.reply.add(text, calls, asides=asides, reasoned=bool(response.thinking))
        is_empty = not (text.strip() or calls or response.state == "suspended")
        # Providers refuse a conversation that holds an empty reply.
        self.messages.append(ModelResponse([TextPart("(No text.)")]) if is_empty else response)
        return response

    def _send(self, *parts: ModelRequestPart) -> None:
        self.messages.append(ModelRequest(parts, instructions=self.system))


def _search_results(response: ModelResponse) -> Iterator[str]:
    """The addresses that the provider's own search returned, as far as it tells."""
    for part in response.parts:
        if isinstance(part, NativeToolReturnPart) and isinstance(part.content, list):
            yield from (str(each["url"]) for each in part.content if isinstance(each, dict) and "url" in each)
        elif isinstance(part, TextPart):
            cited = (source for citation in part.citations or () for source in citation.sources)
            yield from (source.url for source in cited if isinstance(source, WebCitationSource))


def _texts(response: ModelResponse) -> tuple[str, str]:
    """Its commentary with all that came before the provider's last search, and the text after that."""
    asides, text = [], ""
    for part in response.parts:
        if isinstance(part, NativeToolReturnPart):
            asides.append(text)
            text = ""
        elif isinstance(part, TextPart) and (part.provider_details or {}).get("phase") == "commentary":
            asides.append(part.content)
        elif isinstance(part, TextPart):
            text += part.content
    before = "\n".join(filter(None, asides))
    return (before, text) if text else ("", before)
