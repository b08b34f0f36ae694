"""Offer plain functions to a model, and carry out its calls to them."""

import asyncio
import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError
from pydantic_ai.messages import ToolCallPart, ToolReturnPart
from pydantic_ai.tools import Tool, ToolDefinition

from veille.addresses.shown import ShownAddresses
from veille.errors import InvalidError, OutsideError, VeilleError
from veille.records import ToolCall
from veille.think.conversation import Meter
from veille.think.tools.kinds import WORKDIR_TOOLS, Result, SchemaTool
from veille.util.language import phrase, reworded
from veille.util.text import clean, shorten

if TYPE_CHECKING:
    from pydantic_ai._function_schema import FunctionSchema

MAX_CALLS_PER_TURN = 64
MAX_MALFORMED_TURNS = 3  # in a row

_NOT_AT_THE_TOP = ("anyOf", "oneOf", "allOf", "enum", "not")

_schemas: dict[tuple[str, str | None, str], "FunctionSchema"] = {}


class Toolbox:
    """The tools of one run. They are called in order on the event loop, so a slow one must be async."""

    def __init__(self, functions: Sequence[Callable[..., Any]], meter: Meter, shown: ShownAddresses) -> None:
        self._tools = {tool.name: tool for tool in map(_as_sdk_tool, functions)}
        self._from_mcp = {each.name for each in functions if isinstance(each, SchemaTool)}
        self._meter, self._shown = meter, shown
        self._malformed_turns = 0
        self.definitions: list[ToolDefinition] = [tool.tool_def for tool in self._tools.values()]

    def is_from_mcp(self, name: str) -> bool:
        return name in self._from_mcp

    async def answer(self, calls: Sequence[ToolCallPart]) -> list[ToolReturnPart]:
        """Carry out one turn's calls. What went wrong with one is its result, so the model can mend it."""
        if len(calls) > MAX_CALLS_PER_TURN:
            raise OutsideError(
                phrase(
                    "The model made {count} tool calls at once; the limit is {limit}",
                    count=len(calls),
                    limit=MAX_CALLS_PER_TURN,
                ),
                phrase("Ask for less in the prompt, or use another model."),
            )
        returns, mistake = [], None
        for call in calls:
            try:
                arguments = self._read(call)
            except InvalidError as error:
                mistake, result = await self._without_links(error.cause), f"Error: {error}"
                failure = mistake if call.tool_name in self._tools else None  # a made-up tool is not broken
            else:
                if call.tool_name in WORKDIR_TOOLS or self.is_from_mcp(call.tool_name):
                    self._meter.may_have_side_effects = True  # before the call, which a timeout may end
                result, failure = await self._call(call.tool_name, arguments)
                if failure:
                    failure = await self._without_links(failure)
                else:
                    self._note_addresses(call.tool_name, arguments, result)
            name, given = clean(call.tool_name), _as_text(call.args or {})
            self._meter.tool_calls.append(
                ToolCall(name=name, arguments=given, result=result, failure=failure)
            )
            returns.append(ToolReturnPart(call.tool_name, result, call.tool_call_id))
        self._malformed_turns = self._malformed_turns + 1 if mistake else 0
        if self._malformed_turns >= MAX_MALFORMED_TURNS:
            raise OutsideError(
                phrase(
                    "The model's tool calls were malformed {limit} turns in a row. {mistake}",
                    limit=MAX_MALFORMED_TURNS,
                    mistake=mistake,
                ),
                phrase("Use a model that is better with tools."),
            )
        return returns

    async def _without_links(self, error: str) -> str:
        """An error may quote the model, and an alert may quote the error."""
        return await asyncio.to_thread(
            reworded, lambda text: self._shown.checked(text.replace("\n", " ")), error
        )

    def _note_addresses(self, name: str, arguments: dict[str, Any], result: str) -> None:
        """Not those of tools that return a model's texts. `fetch_url` and `search_reports` add their own."""
        if name == "skill_file":
            self._shown.add_instructions(result)
        elif name in (*WORKDIR_TOOLS, "web_search") or self.is_from_mcp(name):
            self._shown.add_result(arguments.values(), result)

    async def _call(self, name: str, arguments: dict[str, Any]) -> tuple[str, str | None]:
        """What the model is told, and why the call failed if it did."""
        function: Callable[..., Any] = self._tools[name].function
        try:
            result = function(**arguments)
            result = await result if inspect.isawaitable(result) else result
        except VeilleError as error:
            # A model whose search is broken tends to say that there is no news.
            if name == "web_search" and isinstance(error, OutsideError):
                self._meter.warnings.append(str(error))
            return f"Error: {error}", str(error)
        return str(result), result.failure if isinstance(result, Result) else None

    def _read(self, call: ToolCallPart) -> dict[str, Any]:
        if (tool := self._tools.get(call.tool_name)) is None:
            raise InvalidError(
                phrase("There is no tool {tool_name!r}", tool_name=shorten(call.tool_name, 60)),
                f"The tools are: {', '.join(self._tools) or 'none'}.",
            )
        try:
            given = call.args_as_dict(raise_if_invalid=True)
        except (ValueError, AssertionError) as error:
            raise InvalidError(
                phrase("The arguments of {name} are not a valid JSON object", name=tool.name),
                phrase("Call it again with valid JSON."),
            ) from error
        # Models like to store an object or a number where text is asked for. Its JSON is that text.
        parameters = tool.function_schema.json_schema.get("properties", {})
        texts = {name for name, schema in parameters.items() if _is_text(schema)}
        given = {k: _as_text(v) if k in texts and v is not None else v for k, v in given.items()}
        try:
            arguments: dict[str, Any] = tool.function_schema.validator.validate_python(given)
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            raise InvalidError(
                phrase(
                    "Wrong arguments for {name} ({faults})",
                    name=tool.name,
                    faults=shorten(clean(faults), 300),
                ),
                phrase("Call it again."),
            ) from error
        return arguments


def _as_sdk_tool(function: Callable[..., Any]) -> Tool[None]:
    if not isinstance(function, SchemaTool):
        return Tool(function, takes_ctx=False, strict=False, function_schema=_schema_of(function))
    schema = _plain_object(function.schema)
    tool: Tool[None] = Tool.from_schema(function.call, function.name, function.description, schema)
    tool.strict = False
    return tool


def _plain_object(schema: dict[str, Any]) -> dict[str, Any]:
    """Providers take no alternatives at the top of a schema. So offer every field; the tool checks them."""
    plain = {key: value for key, value in schema.items() if key not in _NOT_AT_THE_TOP}
    properties: dict[str, Any] = {}
    for key in _NOT_AT_THE_TOP:
        for branch in schema[key] if isinstance(schema.get(key), list) else ():
            for name, field in _properties(branch, schema).items():
                known = properties.get(name, field)
                properties[name] = field if known == field else {"anyOf": [known, field]}
    return plain | {"type": "object", "properties": properties | _properties(plain, schema)}


def _properties(branch: object, root: dict[str, Any]) -> dict[str, Any]:
    if isinstance(branch, dict) and str(branch.get("$ref")).startswith("#/"):
        steps, branch = branch["$ref"].split("/")[1:], root
        for step in steps:
            branch = branch.get(step) if isinstance(branch, dict) else None
    properties = branch.get("properties") if isinstance(branch, dict) else None
    return properties if isinstance(properties, dict) else {}


def _schema_of(function: Callable[..., Any]) -> "FunctionSchema":
    """Each run has its own closures, but of the same functions, and a schema takes milliseconds to build."""
    key = function.__name__, function.__doc__, str(inspect.signature(function))
    if key not in _schemas:
        # Without the function, which would keep its run's data alive.
        _schemas[key] = replace(Tool(function, takes_ctx=False).function_schema, function=object)
    return replace(_schemas[key], function=function)


def _is_text(schema: object) -> bool:
    return isinstance(schema, dict) and schema.get("type") == "string"  # a schema may also be `true`


def _as_text(value: object) -> str:
    return clean(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
