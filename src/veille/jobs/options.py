"""How one setting of a job is declared, and the readers that check its value.

The command line and every other door are derived from these declarations.
"""

import codecs
import re
from collections.abc import Callable
from dataclasses import KW_ONLY, Field, dataclass, field, replace
from functools import cache
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit

from veille.errors import InvalidError
from veille.jobs.durations import format_duration, parse_duration
from veille.util.text import clean

T = TypeVar("T")
Reader = Callable[[Any], Any]
Kind = Literal["text", "integer", "number", "switch", "list"]
Effect = Literal["slots", "fetching", "reading", "comparing"]

MAX_LINE = 4096
MAX_LIST = 100
MAX_BODY_CHARS = 100_000
METHODS = ("GET", "POST", "PUT", "QUERY", "REPORT", "PROPFIND")  # those by which APIs are asked for data
_VARIABLE = r"[A-Za-z_]\w*"
_HEADER = r"([A-Za-z0-9!#$%&'*+.^_`|~-]+)\s*:\s*(.*)"

_WITHOUT_SCHEME = (
    r"(?://)?(?P<host>(?:[\w-]+\.)+[^\W\d_][\w-]+|\d{1,3}(?:\.\d{1,3}){3}|localhost)(?::\d+)?(?:[/?#]|$)"
)
_NEARBY = r"localhost|[\d.]+|.+\.(?:localhost|local|lan|internal)"

_KINDS: dict[Any, Kind] = {
    str: "text",
    int: "integer",
    float: "number",
    bool: "switch",
}


@dataclass(frozen=True)
class Option:
    """One setting. `read` takes what was typed or parsed from JSON, and returns the value to store."""

    group: str  # its section in the help and in the web form
    help: str
    read: Reader
    metavar: str = "TEXT"  # the shell completes FILE, DIR and JOB
    _: KW_ONLY
    # What an agent may set without the user's leave. "timing" is for a setting that does not change what a
    # job does, and so is allowed even on a job that runs scripts. The "safe" ones are tested entry by entry.
    # An agent may not set an "owner" one either, but may still edit the rest of a job that has it.
    agent: Literal[
        "never", "owner", "harmless", "timing", "safe tools", "safe headers", "safe targets", "safe sources"
    ] = "never"
    # How the value is masked wherever it is shown, if it may hold a secret.
    secret: Literal["whole", "url", "header", "body", "target", "source"] | None = None
    # What a new value makes stale: the next slot; or how a source is fetched, read into items, or compared.
    affects: Effect | None = None
    may_hold_hash: bool = False  # a job file then refuses an unquoted # that YAML would take for a comment
    label: str = ""  # in the web form, where the name would not do
    flag: str = ""  # where it is not made from the name; "--on/--off" for a switch
    kind: Kind = "text"  # follows from the field's type

    @property
    def choices(self) -> tuple[str, ...]:
        return self.read.names if isinstance(self.read, Choice) else ()


class Kept(str):
    """A stored value that a door has put back in the place of its mask."""


def option(default: T, *args: Any, is_derived: bool = False, **kwargs: Any) -> T:
    """Declare a field of the spec, with the arguments of `Option`. A derived one is typed, but not stored."""
    return field(default=default, init=not is_derived, metadata={"option": Option(*args, **kwargs)})


@cache
def option_of(declared: Field[Any]) -> Option:
    """A field's option, with the kind and the flag that follow from its type and its name."""
    given: Option = declared.metadata["option"]
    kinds = [kind for each, kind in _KINDS.items() if declared.type in (each, each | None)]
    kind: Kind = kinds[0] if kinds else "list"
    word = declared.name.replace("_", "-")
    usual = f"--{word}/--no-{word}" if kind == "switch" else f"--{word}"
    return replace(given, kind=kind, flag=given.flag or usual)


def text(limit: int) -> Reader:
    def read(value: object) -> str:
        if not isinstance(value, str):
            raise InvalidError(f"{value!r} is not text", "Put it in quotes.")
        if len(value) > limit:
            raise InvalidError(f"It has {len(value):,} characters", f"The limit is {limit:,}.")
        return clean(value).removeprefix("\ufeff").strip()

    return read


def line(value: object) -> str:
    result: str = text(MAX_LINE)(value)
    if "\n" in result:
        raise InvalidError("It holds a line break", "Keep it on one line.")
    return result


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise InvalidError(f"{value!r} is not a yes or no", "Give true or false.")
    return value


def integer(least: int, most: int) -> Reader:
    def read(value: object) -> int:
        digits = str(value).strip()
        if not (digits.isdecimal() and len(digits) < 20 and least <= int(digits) <= most):
            raise InvalidError(f"{value!r} is out of range", f"Give a whole number, {least} to {most:,}.")
        return int(digits)

    return read


def dollars(value: object) -> float:
    typed = str(value).strip().removeprefix("$")
    if not (re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,20}(?:e-[0-9]{1,2})?", typed) and float(typed) > 0):
        raise InvalidError(f"{value!r} is not an amount", "Give US dollars above zero, like 0.50.")
    return float(typed)


class Choice:
    def __init__(self, *names: str) -> None:
        self.names = names

    def __call__(self, value: object) -> str:
        if (name := line(value).lower()) not in self.names:
            raise InvalidError(f"{value!r} is not known", f"Choose from {', '.join(self.names)}.")
        return name


def duration(value: object) -> str:
    """A duration in its shortest form. A bare number is seconds."""
    typed = str(value) if isinstance(value, int) else line(value)
    return format_duration(parse_duration(f"{typed}s" if typed.isdecimal() else typed))


def url(value: object) -> str:
    address = line(value)
    try:
        parts = urlsplit(address)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or " " in parts.netloc:
        raise InvalidError("That is not a web address", "Write it whole, like https://example.com/page.")
    return address


def with_scheme(typed: str) -> str:
    """An address as a browser would take it: `example.com/a` is https, and a machine nearby is http."""
    if not (found := re.match(_WITHOUT_SCHEME, typed, re.IGNORECASE)):
        return typed
    scheme = "http" if re.fullmatch(_NEARBY, found["host"], re.IGNORECASE) else "https"
    return f"{scheme}://{typed.removeprefix('//')}"


def page_url(value: object) -> str:
    """The address of a source, whose scheme may be left out."""
    return url(with_scheme(line(value)))


def at_commas(typed: str) -> list[str]:
    return typed.split(",")


def several(read: Reader, split: Callable[[str], list[str]] = lambda one: [one]) -> Reader:
    """A list without repeats, from a list or from one value. `split` opens comma lists."""

    def read_all(value: object) -> tuple[Any, ...]:
        given = value if isinstance(value, list | tuple) else [value]
        parts = [part for each in given for part in split(line(each)) if part.strip()]
        if len(parts) > MAX_LIST:
            raise InvalidError(f"It has {len(parts):,} entries", f"The limit is {MAX_LIST}.")
        return tuple(dict.fromkeys(read(part) for part in parts))

    return read_all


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
