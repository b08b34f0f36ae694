"""Find the figures of a report that its sources do not hold. This is no fact check: it compares numbers.

A false alarm puts a note in a right report. So a source is read in every way that it can be, and a report's
figure passes if any of its readings is a source's number, or that number rounded.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property

from veille.report.numerals import (
    LETTER,
    TABLE_SCALE,
    Numeral,
    numerals_in,
    pieces_of,
    plain_form,
    spelled_with_scale,
    without,
    without_markup,
    without_names_and_dates,
)
from veille.util.number_words import Spelled, powers_of, spelled_in

ROUND_SHARE = Decimal("0.05")  # by which a round figure may be off: 300 for 287, but not for 260
HEDGED_SHARE = Decimal("0.25")  # by which "nearly 100" may be too high
DAYS_AROUND = 7  # "on Friday" in a source may be a date in the report
SMALL = 10  # up to this, a bare number may be the writer's own count, as in "the top 5"
YEARS = range(1900, 2101)

_UNKNOWN_WORD = re.compile(r" ?[\u0370-\u03ff\u0530-\u1fff]")  # it may be a scale word
_HEDGE_BEFORE = re.compile(
    r"(?:[~≈<>約约近超過过逾약]|\b(?:about|around|roughly|some|nearly|almost|approx\w*|over|above|under|than|least"
    r"|up to|close to|rund|etwa|fast|knapp|gut|über|als|ca|environ|près de|plus de|presque|unos|casi|más de"
    r"|cerca de|circa|oltre|quasi|mais de|ruim|bijna|около|более|почти)\.?) ?$",
    re.IGNORECASE,
)
_HEDGE_AFTER = re.compile(r"[%kKMB]?\+|-plus|-odd|[^ ]{0,4} ?(?:以上|超|余|多|近く|前後|左右|여|이상)")

_MONTH = (
    r"(?:jan|f[eé][bv]|m[aä]r|a[pbv]r|ma[iyg]|mei|ju[nil]|giu|lug|a[uo][gû]|ago|se[pt]|o[ckut]t|nov|d[eéi][czs]"
    r"|ene|gen)(?:[a-zé]{0,4}(?:ry|ar|er|re|ro|ri|io)|ch|[zsyeion]|il|ile|ust|ustus|t|let|osto|gno|ço|ho)?\b"
)
_MONTH_BEFORE = re.compile(rf"\b{_MONTH}\.? (?:[0-9]{{1,2}} ?[-&] ?)?$", re.IGNORECASE)
_MONTH_AFTER = re.compile(
    rf"[日일号]|(?:st|nd|rd|th|er|\.)?(?: ?- ?[0-9]{{1,2}}\.?)? (?:of |de )?{_MONTH}", re.IGNORECASE
)
_STAMP = re.compile(r"(?<![0-9])([0-9]{4})[-/]([0-9]{2})[-/]([0-9]{2})(?:[ T][0-9:]{5,8})?")
_SHORT_YEAR = re.compile(r"(?:(?:19|20)[0-9]{2}[-/]|FY ?|')([0-9]{2})(?![0-9])")

_NUMBERED_NAME = re.compile(
    r"(?<![A-Za-z0-9])([A-Z][A-Za-z]++)-([0-9]++(?:\.[0-9]++)?+)(?![-.,' ]?[0-9]|[^\0-~])"
)
_NEXT_WORD = re.compile(r"[ -]?([\u2e80-\ud7ff]|[^\W\d_]{3,20})")
_LAST_WORD = re.compile(r"([^\W\d_]{4,20}) $")
_ORDINAL = re.compile(r"(?:st|nd|rd|th)\b")
_ENDING = re.compile(rf"[{LETTER}][{LETTER}0-9]*+")


class Figures:
    """The figures that some sources hold. They are read when first asked for."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = tuple(texts)

    def has_between(self, low: Decimal, high: Decimal) -> bool:
        at = bisect_left(self._values, low)
        return at < len(self._values) and (self._values[at] < high or self._values[at] == low)

    @cached_property
    def unscaled(self) -> set[Decimal]:
        """The 2 of "2 billion"."""
        return {number for each in self._figures for number in each.numbers}

    @cached_property
    def of_unknown_scale(self) -> set[Decimal]:
        """Those before a word of a language that is not known here."""
        unknown = (each for each in self._figures if _UNKNOWN_WORD.match(self._text, each.end))
        return {number for each in unknown for number in each.numbers}

    @cached_property
    def numbered_names(self) -> set[str]:
        """The GPT of GPT-5."""
        return {name for name, _ in _NUMBERED_NAME.findall(self._text)}

    @cached_property
    def counted_words(self) -> set[str]:
        """The words beside its numbers."""
        numbers: list[Numeral | Spelled] = [*self._figures, *self._spelled]
        return {word for each in numbers for word in _words_beside(each, self._text)}

    @cached_property
    def days_and_years(self) -> set[int]:
        """Of the dates that a report may work out from a stamp, as for "yesterday" or "next year"."""
        around = range(-DAYS_AROUND, DAYS_AROUND + 1)
        days = {(each + timedelta(days=off)).day for each in self._dates for off in around}
        years = {each.year + off for each in self._dates for off in (-1, 0, 1)}
        short = {century + int(year) for year in _SHORT_YEAR.findall(self._text) for century in (1900, 2000)}
        return days | years | short

    @cached_property
    def _stamped(self) -> str:
        return plain_form("\n".join(self._texts))

    @cached_property
    def _text(self) -> str:
        """Without the digits of addresses, marks and stamps, which would vouch for any small number."""
        return _STAMP.sub(" ", re.sub(r"https?://[!-~]++|\[\^[0-9]++\]", " ", self._stamped))

    @cached_property
    def _dates(self) -> set[date]:
        dates = set()
        for year, month, day in set(_STAMP.findall(self._stamped)):
            with suppress(ValueError):
                dates |= {date(int(year), int(month), int(day))} if int(year) in YEARS else set()
        return dates

    @cached_property
    def _figures(self) -> list[Numeral]:
        return numerals_in(self._text)

    @cached_property
    def _spelled(self) -> list[Spelled]:
        return list(spelled_in(without(self._figures, self._text)))

    @cached_property
    def _values(self) -> list[Decimal]:
        values = {value for each in self._spelled for value in each.values}
        table_powers = {power for word in TABLE_SCALE.findall(self._text) for power in powers_of(word)}
        for figure in self._figures:
            values.update(figure.values(), pieces_of(figure))
            if figure.powers == (0,) and len(figure.digits) > 2:
                values.update(replace(figure, powers=tuple(table_powers)).values())
        for each in self._dates:  # in a form or a language that is not known as a date, such as "4.1."
            forms = str(each.day), str(each.year), f"{each.day}.{each.month}", f"{each.day}.{each.month:02}"
            values.update(map(Decimal, forms))
        return sorted(values)


def unsupported(text: str, sources: Iterable[Figures]) -> list[str]:
    """Each figure of one Markdown item that none of the sources holds, as it is written there."""
    sources, plain = list(sources), without_markup(plain_form(text))
    missing = [name.span() for name in _NUMBERED_NAME.finditer(plain) if _is_renumbered(name, sources)]
    plain = without_names_and_dates(plain)
    figures = numerals_in(plain)
    figures += spelled_with_scale(without(figures, plain))
    checked = (each for each in figures if _is_checked(each, plain, sources))
    missing += [(each.start, each.end) for each in checked if not _is_held(each, plain, sources)]
    return list(dict.fromkeys(text[start:end].replace("*", "") for start, end in sorted(missing)))


def _is_renumbered(name: re.Match[str], sources: Sequence[Figures]) -> bool:
    """GPT-6, where the sources have a GPT-5 and no 6. A name that they do not have is the writer's own."""
    is_known = any(name[1] in each.numbered_names for each in sources)
    return is_known and not any(Decimal(name[2]) in each.unscaled for each in sources)


def _words_beside(number: Numeral | Spelled, text: str) -> set[str]:
    last = _LAST_WORD.search(text[max(number.start - 21, 0) : number.start])
    return {each[1].lower() for each in (last, _NEXT_WORD.match(text, number.end)) if each}


def _is_checked(figure: Numeral, text: str, sources: Sequence[Figures]) -> bool:
    """Not a version, a name such as 5G or 23andMe, a decade, or a small count that may be the writer's."""
    if not (figure.numbers and figure.is_bare):
        return bool(figure.numbers)
    if (ending := _ENDING.match(text, figure.end)) and figure.digits and not _ORDINAL.match(ending[0]):
        return len(figure.digits) > 1 and len(ending[0]) <= 3 and ending[0] != "s"  # a unit, as in 512GB
    if figure.digits.isdecimal() and max(figure.values()) <= SMALL and figure.digits[0] != "0":
        words = _words_beside(figure, text)  # a source counts the same thing, and may write 1 as "a"
        return figure.digits != "1" and any(words & each.counted_words for each in sources)
    return figure.digits != "0"


def _is_held(figure: Numeral, text: str, sources: Sequence[Figures]) -> bool:
    before = text[max(figure.start - 24, 0) : figure.start]
    after_digits = text.find(figure.digits, figure.start) + len(figure.digits)
    is_hedged = bool(_HEDGE_BEFORE.search(before) or _HEDGE_AFTER.match(text, after_digits))
    spans = [_span(value, is_hedged) for value in figure.values()]
    if figure.is_percent:  # a source may give the share as 0.25, or as "half"
        spans += [(low / 100, high / 100) for low, high in spans if high < 100]
    if figure.is_bare and figure.digits.isdecimal() and figure.end == after_digits:
        number = int(figure.digits)
        is_day = number <= 31 and (_MONTH_BEFORE.search(before) or _MONTH_AFTER.match(text, figure.end))
        if (is_day or number in YEARS) and any(number in each.days_and_years for each in sources):
            return True
    if any(each.has_between(*span) for span in spans for each in sources):
        return True
    may_have_scale = figure.is_bare or _UNKNOWN_WORD.match(text, figure.end)
    held = [each.unscaled if may_have_scale else each.of_unknown_scale for each in sources]
    if any(number in numbers for numbers in held for number in figure.numbers):
        return True
    pieces = pieces_of(figure)
    return bool(pieces) and all(any(each in source.unscaled for source in sources) for each in pieces)


def _is_year(value: Decimal) -> bool:
    return YEARS.start < value < YEARS.stop and value % 100 != 0


def _last_place(value: Decimal) -> Decimal:
    return Decimal(1).scaleb(int(value.as_tuple().exponent))


def _span(value: Decimal, is_hedged: bool) -> tuple[Decimal, Decimal]:
    """The numbers that may be rounded to this one. "Over 2 million" and "nearly 100" allow more."""
    written, round_place = _last_place(value), _last_place(value.normalize())
    off = min(written / 2, value)
    if written >= 1 and not _is_year(value):
        off = max(off, min(round_place / 2, value * ROUND_SHARE))
    if not is_hedged or _is_year(value):
        return value - off, value + off
    whole = round_place * Decimal("0.999")
    return value - max(off, min(whole, value * HEDGED_SHARE)), value + whole
