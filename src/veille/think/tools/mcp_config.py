"""The `[mcp.NAME]` tables of `config.toml`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from veille.errors import InvalidError
from veille.masking.job_secrets import secrets_in
from veille.settings import Settings
from veille.util.language import phrase
from veille.util.text import is_web

_KEY_TYPES: dict[str, type] = {"command": str, "args": list, "env": dict, "url": str, "headers": dict}
_VARIABLE = re.compile(r"\$\$|\$\{(\w+)\}|\$([A-Za-z_]\w*)", re.ASCII)
_HOW_TO_CONFIGURE = phrase(
    'Give command = "..." with args = [...] and env = {{...}}, or url = "https://..." with headers = {{...}}.'
)


@dataclass(frozen=True, kw_only=True)
class McpServer:
    """A program to start or an address to call, with its variables filled in."""

    name: str
    command: str = field(repr=False)
    args: tuple[str, ...] = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)

    @property
    def secrets(self) -> frozenset[str]:
        return secrets_in({**self.env, **self.headers})


def server_tables(settings: Settings) -> dict[str, Any]:
    return {name.lower(): table for name, table in settings.table("mcp").items()}


def read_server(name: str, table: object, settings: Settings) -> McpServer:
    fields = _checked_table(name, table)

    def fill(value: object) -> str:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        return _VARIABLE.sub(lambda match: _look_up(match[1] or match[2], name, settings), text)

    server = McpServer(
        name=name,
        command=fill(fields.get("command", "")),
        args=tuple(map(fill, fields.get("args", ()))),
        env={key: fill(value) for key, value in fields.get("env", {}).items()},
        url=fill(fields.get("url", "")),
        headers={key: fill(value) for key, value in fields.get("headers", {}).items()},
    )
    if server.url and not is_web(server.url):
        raise InvalidError(
            phrase("The url of [mcp.{name}] is not a web address", name=name), _HOW_TO_CONFIGURE
        )
    if find_spec("mcp") is None:
        raise InvalidError(
            phrase("The MCP server {name} needs the mcp extra", name=name),
            phrase("In a clone of veille, run: pip install '.[mcp]'"),
        )
    return server


def _checked_table(name: str, table: object) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InvalidError(
            phrase("mcp.{name} in config.toml must be a table", name=name),
            phrase("Put its keys under [mcp.{name}].", name=name),
        )
    fields = {key.lower(): value for key, value in table.items()}
    if bool(fields.get("command")) == bool(fields.get("url")):
        raise InvalidError(
            phrase("[mcp.{name}] needs either a command or a url", name=name), _HOW_TO_CONFIGURE
        )
    fitting = ("command", "args", "env") if fields.get("command") else ("url", "headers")
    for key, value in fields.items():
        if key not in fitting or not isinstance(value, _KEY_TYPES[key]):
            raise InvalidError(
                phrase("[mcp.{name}] cannot use its {key!r}", name=name, key=key), _HOW_TO_CONFIGURE
            )
    return fields


def _look_up(variable: str | None, server: str, settings: Settings) -> str:
    if variable is None:
        return "$"
    value = settings.variable(variable) or settings.variable(variable.upper())  # .env names are in capitals
    if value is None:
        # A "name" in small letters may be the end of a password that holds a dollar.
        which = phrase("the variable {variable}", variable=variable) if variable.isupper() else "a variable"
        raise InvalidError(
            phrase("[mcp.{server}] needs {which}, which is not set", server=server, which=which),
            phrase(
                "Set it in the environment or in {path}. Write $$ for a plain dollar.",
                path=settings.home / ".env",
            ),
        )
    return value
