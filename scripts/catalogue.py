"""Bring the catalogues up to date with the source, and compile them.

Run it after changing a message, write the translations that it lists into the `.po` file, and run it again.
The compiled file is committed, so that an install needs neither Babel (36 MB) nor a build tool. It also
gets the few things that veille needs of Babel's locale data: the names of days and months, and two signs.
"""

import io
import sys
from datetime import date
from pathlib import Path

from babel.dates import format_date
from babel.messages import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po
from babel.numbers import get_decimal_symbol, get_group_symbol

from veille.util.language import CLDR, DOMAIN, ENGLISH, LANGUAGES, LOCALE

SOURCE = LOCALE.parents[1]
KEYWORDS = {"say": (1,), "say_plural": (1, 2), "phrase": (1,), "phrase_plural": (1, 2)}
TRANSLATED = [language for language in LANGUAGES if language != ENGLISH]


def path_of(language: str, suffix: str) -> Path:
    return LOCALE / language / "LC_MESSAGES" / f"{DOMAIN}.{suffix}"


def updated(language: str) -> Catalog:
    """The messages of today's source, with the translations that the `.po` file has for them."""
    with path_of(language, "po").open("rb") as stream:
        catalogue = read_po(stream)
    template = Catalog(creation_date=catalogue.creation_date)
    for file, _, message, comments, _ in extract_from_dir(
        SOURCE,
        keywords=KEYWORDS,
        comment_tags=["Translators:"],
        strip_comment_tags=True,
        directory_filter=lambda folder: Path(folder).name != "doors",  # which speak English
    ):
        template.add(message, locations=[(file, 0)], auto_comments=comments)
    catalogue.update(template, no_fuzzy_matching=True)
    return catalogue


def untranslated(catalogue: Catalog) -> list[object]:
    return [
        each.id
        for each in catalogue
        if each.id and (each.fuzzy or not (all(each.string) if each.pluralizable else each.string))
    ]


def as_po(catalogue: Catalog) -> bytes:
    """Sorted, and without line numbers, so that it changes only where a message does."""
    stream = io.BytesIO()
    write_po(stream, catalogue, width=110, sort_by_file=True, ignore_obsolete=True, include_lineno=False)
    return stream.getvalue()


def as_mo(po: bytes) -> bytes:
    catalogue = read_po(io.BytesIO(po))
    locale = catalogue.locale
    catalogue.add(",", get_group_symbol(locale), context=CLDR)
    catalogue.add(".", get_decimal_symbol(locale), context=CLDR)
    days = [date(2024, month, day) for month in range(1, 13) for day in range(1, 8)]
    for code, pattern in {"%A": "EEEE", "%a": "EEE", "%B": "MMMM", "%b": "MMM"}.items():
        for day in days:
            catalogue.add(format(day, code), format_date(day, pattern, locale), context=CLDR + code)
    stream = io.BytesIO()
    write_mo(stream, catalogue)
    return stream.getvalue()


if __name__ == "__main__":
    missing = []
    for language in TRANSLATED:
        catalogue = updated(language)
        path_of(language, "po").write_bytes(po := as_po(catalogue))
        path_of(language, "mo").write_bytes(as_mo(po))
        missing += [f"{language}: {message!r}" for message in untranslated(catalogue)]
    if missing:
        sys.exit("\n".join(["These have no translation yet:", *missing]))
