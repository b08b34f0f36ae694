"""Recognise a tool call that came as text, because the server could not parse it."""

import re
from collections.abc import Collection
from typing import NamedTuple

from veille.think.blocks import unfenced, without_code

_FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL
# The tokens with which the chat templates of open models begin a call.
_TOKEN = (
    r"(?:<[|｜]?(?:\w+:)?(?:tool|function)[_▁]?(?:call|use|code)[\w▁]*[|｜]?>|\[TOOL_(?:CALLS?|REQUEST)\]"
    r"|<\|(?:python_tag|START_ACTION|action_start)\|>|<function=|<invoke name=|functools(?=\[)"
    r"|(?:<\|start\|>assistant ?)?(?:<\|channel\|>\w+ |assistant\w* |commentary )?to=functions\.)"
)
# At the start of a line, and not the first word of a sentence.
_OPENS_LINE = re.compile(rf"^[ \t]*+{_TOKEN}(?=[ \t]*+(?:[\[{{<\n]|\Z)|[\"a-z])", _FLAGS)
# Inside a line, with any name, if it is the last thing written.
_ENDS_TEXT = re.compile(rf'(?<!`){_TOKEN}\s*+\[?\{{\s*+"name"\s*+:(?=.*\}}\]?\s*+(?:<[^<>\s]++>)?\Z)', _FLAGS)
_FENCE = r"(?:```\w*+\s*+)?"
_ARGUMENTS = r'"(?:arguments|parameters|args|input|action_input)"\s*+:'
_NAME = r'"(?:name|tool|tool_name|function|action)"\s*+:\s*+'
_ANY_JSON_CALL = re.compile(r'\[?\s*+\{\s*+"name"\s*+:\s*+"\w+"\s*+,\s*+"arguments"\s*+:\s*+(?:\{|"\{)')


class TextCall(NamedTuple):
    before: str  # what the model wrote ahead of it
    tools: list[str]  # those that it names


def call_in(text: str, tools: Collection[str]) -> TextCall | None:
    """The call in this text, if it has a template's token for one, or ends with a call of one of `tools`."""
    names = "|".join(map(re.escape, tools)) or "(?!)"
    outside = without_code(text)
    found = [
        _OPENS_LINE.search(outside),
        _ENDS_TEXT.search(outside),
        re.search(rf"(?<!`){_TOKEN}.{{0,80}}?\b(?:{names})\b\s*+[\"(\[{{<>]", outside, _FLAGS),
        _ANY_JSON_CALL.match(unfenced(text)),
    ]
    if text.endswith(("}", "]", ")", "```")):
        as_json = rf'[\[{{](?=.{{0,500}}?{_ARGUMENTS}).{{0,500}}?{_NAME}"(?:{names})"'
        as_code = rf"(?:\[|print\()?(?:\w+\.)?(?:{names})\((?:\w+ ?=|[\"'{{])"
        found.append(re.search(rf"^[ \t]*+{_FENCE}(?:{_TOKEN}\s*+)?(?:{as_json}|{as_code})", text, _FLAGS))
    if (start := min((each.start() for each in found if each), default=None)) is None:
        return None
    return TextCall(text[:start].strip(), [name for name in tools if name in text[start:]])
