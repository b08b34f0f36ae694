"""What veille itself writes to a reader, in the reader's language.

    with speaking("fr"):
        say("Seen on {when:%A}.", when=now)
        say_plural("{count:,} new entry", "{count:,} new entries", 1200)

A message is a whole sentence, with named placeholders as in `str.format`. Its numbers and dates are written
in the manner of the language. `scripts/catalogue.py` gathers the messages into `locale/`.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date
from functools import cache
from pathlib import Path
from string import Formatter
from typing import TYPE_CHECKING

from veille.errors import InvalidError

if TYPE_CHECKING:
    from gettext import NullTranslations

ENGLISH = "en"
LANGUAGES = {ENGLISH: "English", "fr": "French"}
LOCALE = Path(__file__).with_name("locale")
DOMAIN = "veille"
CLDR = "CLDR"  # the context of the names of days and months, and of the signs in a number

_spoken: ContextVar[str] = ContextVar("language", default=ENGLISH)


def read_language(typed: object) -> str:
    """The code of a language, from `fr`, `FR`, `fr-FR` or `fr_CA.UTF-8`."""
    code = re.split("[-_.]", str(typed).strip().lower())[0]
    if code not in LANGUAGES:
        known = ", ".join(f"{each} ({name})" for each, name in LANGUAGES.items())
        raise InvalidError(f"veille does not write in {typed!r}", f"Choose from {known}.")
    return code


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Set the language of this task, and of those that it starts. Outside, it is English."""
    token = _spoken.set(language)
    try:
        yield
    finally:
        _spoken.reset(token)


def spoken() -> str:
    return _spoken.get()


def say(message: str, /, **values: object) -> str:
    """The message in the language that is being spoken."""
    if spoken() == ENGLISH:
        return message.format(**values)
    return _Local().format(_catalogue(spoken()).gettext(message), **values)


def say_plural(one: str, many: str, count: int, /, **values: object) -> str:
    """The form that the language has for this number, which the message may hold as `{count}`."""
    if spoken() == ENGLISH:
        return (one if count == 1 else many).format(count=count, **values)
    return _Local().format(_catalogue(spoken()).ngettext(one, many, count), count=count, **values)


@cache
def _catalogue(language: str) -> "NullTranslations":
    import gettext

    return gettext.translation(DOMAIN, LOCALE, [language])


class _Local(Formatter):
    """Fills in a translation. A number with no format, such as a port or a status, stays as it is."""

    def format_field(self, value: object, format_spec: str) -> str:
        if isinstance(value, date):
            named = re.sub("%[AaBb]", lambda code: _in_cldr(format(value, code[0]), code[0]), format_spec)
            return format(value, named)
        if isinstance(value, int | float) and format_spec:
            return re.sub("[,.]", lambda sign: _in_cldr(sign[0]), format(value, format_spec))
        return format(value, format_spec)


def _in_cldr(english: str, code: str = "") -> str:
    return _catalogue(spoken()).pgettext(CLDR + code, english)
