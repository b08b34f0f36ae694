"""What veille itself writes to a reader, in the reader's language.

    with speaking("fr"):
        say("Seen on {when:%A}.", when=now)
        say_plural("{count:,} new entry", "{count:,} new entries", 1200)

A message is a whole sentence, with named placeholders as in `str.format`. Its numbers and dates are written
in the manner of the language. `scripts/catalogue.py` gathers the messages into `locale/`.

An error is marked with `phrase` instead. Where it is raised, nobody knows who will read it: a model, the log,
or jobs of two languages that share a fetch. So it stays English until it is put in a report or an alert.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date
from functools import cache, partial
from pathlib import Path
from string import Formatter
from typing import TYPE_CHECKING, Self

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


class Phrase(str):
    """English text that can still be `translated`. So can its sum with other text, but not an f-string."""

    in_spoken_language: Callable[[], str]

    def __new__(cls, english: str, in_spoken_language: Callable[[], str]) -> Self:
        self = super().__new__(cls, english)
        self.in_spoken_language = in_spoken_language
        return self

    def __str__(self) -> str:
        return self

    def __add__(self, other: str) -> str:
        return joined("", [self, other])

    def __radd__(self, other: str) -> str:
        return joined("", [other, self])

    def rstrip(self, chars: str | None = None, /) -> str:
        return reworded(lambda text: str.rstrip(text, chars), self)

    def removeprefix(self, prefix: str, /) -> str:
        return reworded(lambda text: str.removeprefix(text, prefix), self)

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        """It leaves a child process in every language, since its values may not be able to."""
        versions = {}
        for language in LANGUAGES:
            with speaking(language):
                versions[language] = translated(self)
        return Phrase, (versions[ENGLISH], partial(_spoken_version, versions))


def phrase(message: str, /, **values: object) -> str:
    """The message in English, to be translated if it reaches a reader. So are the phrases among `values`."""
    values = {name: str(each) if isinstance(each, Exception) else each for name, each in values.items()}
    return Phrase(message.format(**values), partial(say, message, **values))


def phrase_plural(one: str, many: str, count: int, /, **values: object) -> str:
    english = (one if count == 1 else many).format(count=count, **values)
    return Phrase(english, partial(say_plural, one, many, count, **values))


def translated(text: str) -> str:
    """A phrase in the language that is being spoken. Other text, such as a server's, stays as it is."""
    if not isinstance(text, Phrase):
        return text
    return str.__str__(text) if spoken() == ENGLISH else translated(text.in_spoken_language())


def reworded(change: Callable[[str], str], text: str) -> str:
    """Mask or shorten a text, and keep it a phrase if it is one."""
    if not isinstance(text, Phrase):
        return change(text)
    return Phrase(change(str.__str__(text)), lambda: change(translated(text)))


def joined(separator: str, texts: Iterable[str]) -> str:
    """As `str.join`, but phrases stay phrases."""
    parts = list(texts)
    return Phrase(separator.join(parts), lambda: translated(separator).join(map(translated, parts)))


def _spoken_version(versions: dict[str, str]) -> str:
    return versions[spoken()]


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
        return format(translated(value) if isinstance(value, str) else value, format_spec)


def _in_cldr(english: str, code: str = "") -> str:
    return _catalogue(spoken()).pgettext(CLDR + code, english)
