"""Readers for the settings that say how a source is fetched and which part of it counts."""

import codecs
import re

from veille.errors import InvalidError
from veille.jobs.options import line

MAX_BODY_CHARS = 100_000
METHODS = ("GET", "POST", "PUT", "QUERY", "REPORT", "PROPFIND")  # those by which APIs are asked for data

_VARIABLE = r"[A-Za-z_]\w*"
_HEADER = r"([A-Za-z0-9!#$%&'*+.^_`|~-]+)\s*:\s*(.*)"


def header(value: object) -> str:
    if (match := re.fullmatch(_HEADER, line(value))) is None:
        # The text is not quoted: it may be a token.
        raise InvalidError("That is not a header", "Write it like 'Authorization: Bearer $MY_TOKEN'.")
    return f"{match[1]}: {match[2]}"


def method(value: object) -> str:
    if (name := line(value).upper()) not in METHODS:
        raise InvalidError(f"{value!r} is not a method that reads", f"Choose from {', '.join(METHODS)}.")
    return name


def variable(value: object) -> str:
    if not re.fullmatch(_VARIABLE, name := line(value), re.ASCII):
        # The text is not quoted: it may be NAME=secret.
        raise InvalidError("That is not a variable's name", "Give the name alone, and put its value in .env.")
    return name


def encoding(value: object) -> str:
    name = line(value).lower()
    try:
        b"a".decode(codecs.lookup(name).name, "replace")
    except (LookupError, ValueError) as error:
        raise InvalidError(
            f"{name!r} is not an encoding", "Give one like utf-8, latin-1 or shift_jis."
        ) from error
    return name


# The grammar of conditions is slow to load, and every command declares these two options.


def condition(value: object) -> str:
    from veille.jobs import conditions

    return conditions.condition(value)


def value_to_follow(value: object) -> str:
    from veille.jobs import conditions

    return conditions.value_to_follow(value)
