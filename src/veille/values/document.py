"""Run a value's selector on a source, in the language of the source's format."""

import re
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import regex
from selectolax.lexbor import LexborHTMLParser

from veille.errors import InvalidError, OutsideError
from veille.jobs.source import Source
from veille.readers import csv, json
from veille.readers.formats import document_text, is_declared_table, markup_of, read_source, unpacked
from veille.readers.html.selection import NoMatchError, is_selector, select
from veille.sources.fetched import Fetched
from veille.sources.markup import parse_html
from veille.util.amounts import COMMA, POINT, decimal_mark_of
from veille.util.language import phrase
from veille.util.text import clean, shorten
from veille.values.elements import text_of
from veille.values.products import CHOICE

PATTERN = "re:"
WHOLE = ("@", ".")
PATTERN_SECONDS = 2
MAX_MATCHES = 1_000
SAMPLED_ROWS = 1_000  # for a table's decimal mark

# Languages in which one mark parts thousands everywhere.
_THOUSANDS = {
    COMMA: re.compile(r"(?:en(?!-za)|ja|zh|ko|th|he|hi)\b"),
    POINT: re.compile(r"(?:de|it)\b(?!-(?:ch|li))|(?:nl|pt|da|tr|id|es-es)\b"),
}
_THOUSANDTHS = re.compile(
    r"(?<![A-Z])(?:BHD|JOD|KWD|KD|LYD|OMR|TND)(?![A-Z])"
)  # currencies with three decimals

Match = Decimal | str  # a number where the format has them


def check_selector(selector: str) -> None:
    """Refuse one that could work on no source."""
    if selector.startswith(PATTERN):
        _compiled(selector)
    elif selector and selector not in WHOLE and not selector.startswith(CHOICE):
        is_label = re.fullmatch(r"[\w ]+", selector)
        if not (is_label or is_selector(selector) or json.check_json_selector(selector)):
            raise InvalidError(
                phrase("--value: {selector!r} is not CSS, XPath or JMESPath", selector=shorten(selector, 80)),
                phrase("Write it like 'price=#price', 'price=//td[2]' or 'price=items[0].price'."),
            )


class Document:
    """A source as it came, before --select, --ignore or a noise rule could hide a value."""

    def __init__(self, fetched: Fetched, source: Source) -> None:
        self._fetched, self._source = fetched, source
        self._whole = replace(source, select=(), exclude=(), exact=True)
        body = unpacked(fetched.body)
        is_pdf = body[:1024].lstrip().startswith(b"%PDF-")
        self._text = "" if is_pdf else document_text(replace(fetched, body=body), source) or ""
        is_script = source.kind == "script"
        strict = replace(source, exact=is_script)  # what a script prints may only look like JSON
        self._data = json.parse_json(self._text, "json" in fetched.content_type, strict)
        self._markup = None if self.is_json else markup_of(self._text, fetched.content_type, fetched.url)
        self._table_mark: str | None = None

    @property
    def is_json(self) -> bool:
        return self._data is not None

    @cached_property
    def page(self) -> LexborHTMLParser | None:
        return parse_html(self._text) if self._markup == "html" else None

    def watched_text(self) -> str:
        """What `contains` looks in: the text within --select."""
        return _text_in(self._fetched, replace(self._source, exact=True))

    def decimal_mark(self, text: str) -> str | None:
        """What the user or the source says of a number that may be read both ways."""
        if self._source.decimal:
            return POINT if self._source.decimal == "point" else COMMA
        if _THOUSANDTHS.search(text) and POINT in text:
            return POINT
        root = self.page.css_first("html") if self.page else None
        language = ((root and root.attributes.get("lang")) or "").lower().replace("_", "-")
        # Templates often claim English, so a language is believed only where it explains thousands.
        for mark, other in ((COMMA, POINT), (POINT, COMMA)):
            if _THOUSANDS[mark].match(language) and re.search(rf"\d[{mark}]\d{{3}}", text):
                return other
        return self._table_mark

    def find(self, selector: str, *, is_price: bool = False) -> list[Match]:
        """All that the selector matches. Of a price, what a page strikes out is left out."""
        if selector.startswith(PATTERN):
            found: Any = _search(selector, _text_in(self._fetched, self._whole))
        elif self.is_json:
            found = json.search(self._data, "@" if selector in WHOLE else selector)
        elif selector in WHOLE:
            found = _text_in(self._fetched, self._whole)
        elif self.page:
            found = self._in_page(selector, is_price)
        elif self._markup == "xml":
            from veille.readers.xml import texts_at

            found = texts_at(self._text, selector)
        else:
            found = self._in_lines(selector)
        matches = (_match(each, selector) for each in _flat(found)[:MAX_MATCHES] if each is not None)
        return [each for each in matches if each != ""]

    def _in_page(self, selector: str, is_price: bool) -> list[str]:
        try:  # in a tree of its own, since selecting marks it
            _, elements, strings = select(parse_html(self._text), replace(self._whole, select=(selector,)))
        except NoMatchError:
            return []
        texts = [text_of(each, is_price=is_price) for each in elements[:MAX_MATCHES]]
        if is_price and not any(texts) and any(map(text_of, elements[:MAX_MATCHES])):
            raise OutsideError(
                phrase("The price at {selector!r} is struck out", selector=shorten(selector, 80)),
                phrase("Select the price to pay, or follow this one under another name."),
            )
        return [*texts, *strings]

    def _in_lines(self, selector: str) -> Any:
        """The rest of each line that has this label, or else the cells of a table."""
        text = self._text or _text_in(self._fetched, self._whole)
        if labelled := re.findall(rf"(?im)^[ \t]*{re.escape(selector)}[ \t]*[:=](.*)$", text):
            return labelled
        path = selector if selector.startswith("[") or set(selector) & set("(|") else _column(selector)
        is_table = is_declared_table(self._fetched.content_type, self._fetched.url)
        table = csv.parse_table(text, is_table, json.fields_read([path]))
        if table is None:
            return []
        cells = (cell for row in table.records[:SAMPLED_ROWS] for cell in row.values())
        self._table_mark = decimal_mark_of(cells)
        return json.search(table.records, path)


def _column(name: str) -> str:
    return '[*]."{}"'.format(name.strip('"'))


def _text_in(fetched: Fetched, source: Source) -> str:
    return "\n".join(item.text for item in read_source(fetched, source).items)


def _compiled(selector: str) -> regex.Pattern[str]:
    try:
        return regex.compile(selector.removeprefix(PATTERN), regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError) as error:
        raise InvalidError(
            phrase(
                "--value: {selector!r} is not a regular expression: {error}",
                selector=shorten(selector, 80),
                error=error,
            ),
            phrase("Write it like 'left=re:Only (\\d+) left'."),
        ) from error


def _search(selector: str, text: str) -> list[str]:
    pattern = _compiled(selector)
    try:
        return [each[min(pattern.groups, 1)] for each in pattern.finditer(text, timeout=PATTERN_SECONDS)]
    except TimeoutError:
        cause = phrase(
            "The pattern {selector!r} took more than {seconds} s",
            selector=shorten(selector, 80),
            seconds=PATTERN_SECONDS,
        )
        raise OutsideError(cause, phrase("Make it simpler.")) from None


def _flat(found: Any) -> list[Any]:
    rows = found if isinstance(found, list) else [found]
    return [each for row in rows for each in (row if isinstance(row, list) else [row])]


def _match(found: Any, selector: str) -> Match:
    if isinstance(found, dict | list):
        fix = phrase("Name a field.")
        if isinstance(found, dict):
            fix += " " + phrase("Its fields are: {names}.", names=shorten(", ".join(found), 200))
        raise OutsideError(
            phrase("The selector {selector} gives a record, not a value", selector=selector),
            fix,
        )
    if isinstance(found, bool):
        return str(found).lower()
    if isinstance(found, int | float) and (number := Decimal(str(found))).is_finite():
        return number
    return " ".join(clean(str(found)).split())
