"""What a source's request holds: its headers and its body, with their variables filled in."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from itertools import takewhile
from urllib.parse import quote_plus, unquote, urlsplit

from veille.errors import BlockedError
from veille.jobs.source import Source
from veille.masking.job_secrets import BODY_VARIABLE
from veille.net import Credentials, same_origin
from veille.settings import Settings
from veille.util.language import phrase

FORM = "application/x-www-form-urlencoded"

_HEADER_VARIABLE = re.compile(r"\$\$|\$\{(\w+)\}|(?:\$|(?<![^\s=])env:)([A-Za-z_]\w*)", re.ASCII)


def method_of(source: Source) -> str:
    return source.method or ("POST" if source.body else "GET")


def headers_of(source: Source, settings: Settings) -> dict[str, str]:
    """The source's headers. Lines with the same name are joined."""
    headers: dict[str, str] = {}
    for line in source.headers:
        name, _, template = line.partition(":")
        name = name.strip().title()
        value = _fill_header(name, template.strip(), settings)
        separator = "; " if name == "Cookie" else ", "
        headers[name] = headers[name] + separator + value if name in headers else value
    return headers


def body_of(source: Source, content_type: str, settings: Settings) -> bytes | None:
    """The source's body. A variable's value is escaped, so that it stays one value."""
    escape = _escape_for(content_type.lower())

    def look_up(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        if (value := _variable(match[2], settings)) is None:
            raise BlockedError(
                phrase("The body needs the variable {name}, which is not set", name=match[2]),
                phrase(
                    "Set it in the environment or in {path}. Write $${{ for a plain ${{.",
                    path=settings.home / ".env",
                ),
            )
        return escape(value)

    return BODY_VARIABLE.sub(look_up, source.body).encode(errors="replace") if source.body else None


def type_of(body: str) -> str:
    """The content type of a body for which no header names one."""
    return {"{": "application/json", "[": "application/json", "<": "application/xml"}.get(body[:1], FORM)


def credentials_of(source: Source, settings: Settings) -> Credentials | None:
    """What goes with a link to the source's own origin: its headers, and the login in its address."""
    if not source.url:
        return None
    headers, address = headers_of(source, settings), urlsplit(source.url)
    if address.username is not None:
        login = f"{unquote(address.username)}:{unquote(address.password or '')}"
        headers.setdefault("Authorization", f"Basic {b64encode(login.encode()).decode()}")
    headers.pop("Content-Type", None)
    return Credentials(source.url, headers)


def source_for(url: str, sources: Sequence[Source]) -> Source | None:
    """The source that an address belongs to: of those at its origin, the one whose address is most alike."""

    def likeness(source: Source) -> tuple[bool, int]:
        own, asked = _steps(source.url), _steps(url)
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(own, asked, strict=False))
        return own == asked, len(list(shared))

    near = [each for each in sources if each.url and same_origin(each.url, url)]
    return max(near, key=likeness, default=None)


def _steps(url: str) -> list[str]:
    parts = urlsplit(url)
    return [*filter(None, parts.path.split("/")), parts.query]


def _escape_for(content_type: str) -> Callable[[str], str]:
    if "json" in content_type:
        return lambda value: json.dumps(value)[1:-1]
    if "xml" in content_type:
        from html import escape

        return escape
    return quote_plus if content_type.startswith(FORM) else str


def _variable(name: str, settings: Settings) -> str | None:
    return settings.variable(name) or settings.variable(name.upper())  # .env names are in capitals


def _fill_header(header: str, template: str, settings: Settings) -> str:
    def look_up(match: re.Match[str]) -> str:
        if not (name := match[1] or match[2]):
            return "$"
        value = _variable(name, settings)
        if value is None:
            # In the middle of a word, the "name" may be the end of a password that holds a dollar.
            is_clear = match[1] or name.isupper() or match.start() == 0 or template[match.start() - 1] == " "
            raise BlockedError(
                phrase(
                    "The header {header} needs {variable}, which is not set",
                    header=header,
                    variable=phrase("the variable {name}", name=name) if is_clear else phrase("a variable"),
                ),
                phrase(
                    "Set it in the environment or in {path}. Write $$ for a plain dollar.",
                    path=settings.home / ".env",
                ),
            )
        if not value.isprintable():
            raise BlockedError(
                phrase("The variable {name} holds a line break or a control character", name=name),
                phrase("Make it one line, to send it in the header {header}.", header=header),
            )
        return value

    return _HEADER_VARIABLE.sub(look_up, template)
