"""A tool is a plain function, or one of the two kinds here that a signature cannot describe."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from veille.think.providers import ModelChoice

MAX_NATIVE_SEARCHES = 10  # in one request, where the provider takes a limit

Tool = Callable[..., Any]

WORKDIR_TOOLS = ("read_file", "write_file", "list_files", "shell")
NOTE_TOOLS = ("notepad_set", "notepad_delete", "memory_add", "memory_replace", "memory_remove")


class Result(str):
    """A tool's answer, with what code must know of it. A tool may also answer with a plain text."""

    failure: str | None = None
    has_more: bool = False  # another part follows


@dataclass(frozen=True)
class SchemaTool:
    """A tool that comes with its own JSON schema, and checks its own arguments."""

    name: str
    description: str
    schema: dict[str, Any]
    call: Callable[..., Awaitable[str]]

    async def __call__(self, /, **arguments: object) -> str:
        return await self.call(**arguments)


@dataclass(frozen=True)
class NativeSearch:
    """The provider's own search. Each model is asked about it, since a fallback model may have none."""

    otherwise: Tool | None
    on_outside_text: Callable[[], None]

    def __call__(self, choice: ModelChoice) -> bool:
        """Whether this model searches by itself."""
        if not has_native_search(choice.provider, choice.name):
            return False
        # Not every provider says whether it searched, so the offer counts as reading.
        self.on_outside_text()
        return True


def only_stores(tool_name: str) -> bool:
    """Whether the tool tells the model nothing new, so that text beside its call may be the report."""
    return tool_name in (*NOTE_TOOLS, "write_file", "finish_job")


def has_native_search(provider: str, name: str) -> bool:
    return provider in ("anthropic", "openai") or (provider == "openrouter" and "/" in name)


def hides_search_results(provider: str) -> bool:
    """The others name only the pages that the model cites, if any."""
    return provider != "anthropic"


def choose_search(tools: Sequence[Tool], choice: ModelChoice, warnings: list[str]) -> tuple[list[Tool], bool]:
    """The tools that we carry out for this model, and whether its provider searches for it."""
    functions, searches = [], False
    for tool in tools:
        if not isinstance(tool, NativeSearch):
            functions.append(tool)
        elif tool(choice):
            searches = True
        elif tool.otherwise:
            functions.append(tool.otherwise)
        else:
            warnings.append(f"{choice.label} has no web search, and no searxng_url is set; it ran without.")
    return functions, searches
