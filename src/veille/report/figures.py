"""Find the figures of a report that its sources do not hold. This is no fact check: it compares numbers.

A false alarm puts a note in a right report. So a source is read in every way that it can be, and a report's
figure passes if any of its readings is a source's number, or that number rounded.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property

from veille.addresses.spelling import ADDRESS
from veille.util.amounts import CURRENCY, DIGITS, IN_MYRIADS, MAX_DIGITS, amounts_in
from veille.util.number_words import SCALE_WORD, Spelled, powers_of, spelled_in

ROUND_SHARE = Decimal("0.05")  # by which a round figure may be off: 300 for 287, but not for 260
HEDGED_SHARE = Decimal("0.25")  # by which "nearly 100" may be too high
DAYS_AROUND = 7  # "on Friday" in a source may be a date in the report
SMALL = 10  # up to this, a bare number may be the writer's own count, as in "the top 5"
YEARS = range(1900, 2101)

_LETTER = (
    "A-Za-z\u00c0-\u024f\u0400-\u04ff"  # of the scripts whose scale words are known, and that set spaces
)
_CODES = "USD|EUR|GBP|JPY|CNY|RMB|CHF|INR|CAD|AUD|KRW|BRL|SEK|NOK|DKK|PLN|RUB|Rs"
_MONEY = rf"(?:(?<![A-Z])[A-Z]{{1,2}})?{CURRENCY}|(?<![A-Za-z])(?:{_CODES})(?![A-Za-z])"
_SCALE = rf"(?i:{SCALE_WORD})(?![{_LETTER}])"
_LETTER_POWERS = {"k": 3, "m": 6, "mm": 6, "b": 9, "t": 12}
_FIGURE = re.compile(
    rf"(?:(?P<before>{_MONEY}) ?)?(?P<digits>{DIGITS})"
    rf"(?:(?P<exponent>[eE][-+]?[0-9]{{1,2}})\b|[多余餘여]?(?P<eastern>{IN_MYRIADS})"
    rf"|\+?(?P<words>(?:[ -]{{0,3}}{_SCALE}){{1,2}})"
    rf"|(?P<gap> ?)(?P<letter>(?i:mm|[kmbt]))(?![{_LETTER}0-9-]))?"
    rf"(?: ?(?P<percent>%|(?i:per ?cent|prozent|pour ?cent|por ciento)\b)| ?(?P<after>{_MONEY})(?! ?[0-9]))?"
)
_RANGE = re.compile(r" ?(?:[-~/〜至到]|から|to|and|or|bis|und|oder|[aàeyo]|et|ou|tot|en|до|и) ?")
_UNKNOWN_WORD = re.compile(r" ?[\u0370-\u03ff\u0530-\u1fff]")  # it may be a scale word
_TABLE_SCALE = re.compile(rf"(?:\b[IiEe]n |\()(?:(?:{_MONEY}) ?)?({_SCALE})")  # "in millions", "(€ bn)"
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

# What a reader does not read, or reads as no figure.
_MARKUP = re.compile(
    r"(?<!`)`++[^`]*+`++|\[\^?[0-9, ^-]{1,40}\]|\]\([^\s()]*+(?:\([^\s()]*+\)[^\s()]*+)*+\)"
    r"|&#?\w{1,10};|</?[a-z][^<>]*+>"
    r"|^[ \t>#*_+-]*+(?:[0-9]{1,3}(?:[.)](?![0-9])|、)|\([0-9]{1,2}\))|[0-9]\ufe0f?\u20e3",
    re.MULTILINE,
)
_NO_FIGURE = re.compile(
    rf"""
    (?<![{_LETTER}0-9])(?!(?:{_CODES})[0-9])[{_LETTER}]++[-_]?[0-9](?:[A-Za-z0-9._-]|[,'][0-9])*+  # COVID-19
      (?:{IN_MYRIADS.replace(" ", "[ ]")})?
    | [#@№][0-9]++
    | (?<![0-9.,])(?:
        [0-9]{{1,4}}-[0-9]{{1,2}}-[0-9]{{1,4}}T? | [0-9]{{1,2}}\.\ ?[0-9]{{1,2}}\.\ ?[0-9]{{4}}  # dates
        | [0-9]{{1,4}}(?:\.[0-9])?(?:/[0-9][0-9.,]*+){{1,2}}  # dates, seasons and scores
        | [0-9]{{1,2}}(?:\.[0-9])?\ (?:/|out\ of)\ (?:5|10|100)\b
        | (?:[0-9]{{1,2}}-)?[0-9]{{1,2}}(?:  # times, which may be in any zone, and months
            (?::[0-9]{{2}}){{1,2}} | \ ?h(?:\ ?[0-9]{{2}})?\b
            | (?:\.[0-9]{{2}})?\ ?(?:(?i:[ap]\.?m)|Uhr|uur|heures|o'clock|UTC|GMT|[CE]S?T|CES?T)\b
            | [時时点시](?:\ ?[0-9]{{1,2}}[分분])? | [月월]
        )
    )
    | (?<=(?:19|20)[0-9]{{2}})-[0-9]{{2}}(?![0-9]) | (?<!\w)'[0-9]{{2}}\b  # 2024-25, '25
    | (?<=UTC|GMT)\+[0-9:]++
    """,
    re.VERBOSE,
)
_NUMBERED_NAME = re.compile(
    r"(?<![A-Za-z0-9])([A-Z][A-Za-z]++)-([0-9]++(?:\.[0-9]++)?+)(?![-.,' ]?[0-9]|[^\0-~])"
)
_NEXT_WORD = re.compile(r"[ -]?([\u2e80-\ud7ff]|[^\W\d_]{3,20})")
_LAST_WORD = re.compile(r"([^\W\d_]{4,20}) $")
_ORDINAL = re.compile(r"(?:st|nd|rd|th)\b")
_ENDING = re.compile(rf"[{_LETTER}][{_LETTER}0-9]*+")
_ODD_CHAR = re.compile(r"[^\x00-\x7f]")
_SAME = dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-") | {"\u2019": "'", "\u066b": ".", "\u066c": "'"}


@dataclass(frozen=True)
class _Figure:
    start: int
    end: int
    digits: str
    numbers: Sequence[Decimal]  # the readings of its digits, each with the places that were written
    powers: Sequence[int] = (0,)  # the readings of its scale
    is_money: bool = False
    is_percent: bool = False

    @property
    def is_bare(self) -> bool:
        return 0 in self.powers and not (self.is_money or self.is_percent)

    def values(self) -> list[Decimal]:
        return [number.scaleb(power) for number in self.numbers for power in self.powers]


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
        numbers: list[_Figure | Spelled] = [*self._figures, *self._spelled]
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
        return _plain("\n".join(self._texts))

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
    def _figures(self) -> list[_Figure]:
        return _figures_in(self._text)

    @cached_property
    def _spelled(self) -> list[Spelled]:
        return list(spelled_in(_without(self._figures, self._text)))

    @cached_property
    def _values(self) -> list[Decimal]:
        values = {value for each in self._spelled for value in each.values}
        table_powers = {power for word in _TABLE_SCALE.findall(self._text) for power in powers_of(word)}
        for figure in self._figures:
            values.update(figure.values(), _pieces(figure))
            if figure.powers == (0,) and len(figure.digits) > 2:
                values.update(replace(figure, powers=tuple(table_powers)).values())
        for each in self._dates:  # in a form or a language that is not known as a date, such as "4.1."
            forms = str(each.day), str(each.year), f"{each.day}.{each.month}", f"{each.day}.{each.month:02}"
            values.update(map(Decimal, forms))
        return sorted(values)


def unsupported(text: str, sources: Iterable[Figures]) -> list[str]:
    """Each figure of one Markdown item that none of the sources holds, as it is written there."""
    sources, plain = list(sources), _plain(text)
    plain = ADDRESS.sub(_blank, _MARKUP.sub(_blank, plain))
    missing = [name.span() for name in _NUMBERED_NAME.finditer(plain) if _is_renumbered(name, sources)]
    plain = _NO_FIGURE.sub(_blank, plain)
    figures = _figures_in(plain)
    figures += _spelled_with_scale(_without(figures, plain))
    checked = (each for each in figures if _is_checked(each, plain, sources))
    missing += [(each.start, each.end) for each in checked if not _is_held(each, plain, sources)]
    return list(dict.fromkeys(text[start:end].replace("*", "") for start, end in sorted(missing)))


def _blank(found: re.Match[str]) -> str:
    return "\0" * len(found[0])


def _is_renumbered(name: re.Match[str], sources: Sequence[Figures]) -> bool:
    """GPT-6, where the sources have a GPT-5 and no 6. A name that they do not have is the writer's own."""
    is_known = any(name[1] in each.numbered_names for each in sources)
    return is_known and not any(Decimal(name[2]) in each.unscaled for each in sources)


def _plain(text: str) -> str:
    """With plain digits, spaces and dashes, and each character still in its place."""

    def plain(found: re.Match[str]) -> str:
        char = found[0]
        if char.isdecimal():
            return str(int(char))
        same = _SAME.get(char) or unicodedata.normalize("NFKC", char)
        return same if len(same) == 1 and not same.isdigit() else char  # a raised digit is a footnote

    return _ODD_CHAR.sub(plain, text).replace("*", " ")


def _figures_in(text: str) -> list[_Figure]:
    figures: list[_Figure] = []
    for found in _FIGURE.finditer(text):
        figure = _read(found)
        last = figures[-1] if figures else None
        if last and last.powers == (0,) and _RANGE.fullmatch(text, last.end, figure.start):  # 2-3 billion
            figures[-1] = replace(last, powers=(0, *figure.powers))
        figures.append(figure)
    return figures


def _read(found: re.Match[str]) -> _Figure:
    digits, is_money = found["digits"], bool(found["before"] or found["after"])
    numbers = _numbers(digits + (found["eastern"] or ""))
    powers: tuple[int, ...] = (int(found["exponent"][1:]) if found["exponent"] else 0,)
    if (eastern := found["eastern"]) and eastern[-1].isalpha():  # 1億2000万 is 12,000 of its last unit
        (unit,) = _numbers(f"1{eastern[-1]}")
        numbers, powers = [each / int(unit) for each in numbers], (unit.adjusted(),)
    for word in re.findall(r"\w+", found["words"] or ""):
        powers = tuple(power + own for power in powers for own in powers_of(word))
    if (
        powers == (9,)
        and not found["before"]
        and re.fullmatch(r"1 Billion|1,[0-9]{1,2} [Bb]illion", found[0])
    ):
        powers = (9, 12)  # as in German and French
    if letter := found["letter"]:  # 5m may be metres
        power = _LETTER_POWERS[letter.lower()]
        powers = (power,) if is_money and (found["after"] or not found["gap"]) else (0, power)
    return _Figure(found.start(), found.end(), digits, numbers, powers, is_money, bool(found["percent"]))


def _numbers(written: str) -> list[Decimal]:
    if len(written) > MAX_DIGITS:
        return []
    if written.isdecimal():
        return [Decimal(written)]
    choices = [choice for amount in amounts_in(written)[:1] for choice in amount.choices]
    return choices[:1] if written.endswith("000") else choices  # 3,000 is never 3


def _pieces(figure: _Figure) -> list[Decimal]:
    """The numbers that it may be instead: 17 and 256 in "iPhone 17 256 GB", or 3.13 in "3.13.1"."""
    if figure.numbers and " " not in figure.digits:
        return []
    pieces = re.split("[ ,']", figure.digits)
    pieces += [".".join(each.split(".")[:count]) for each in pieces for count in (1, 2)]
    return [number for piece in pieces for number in _numbers(piece)]


def _without(figures: Sequence[_Figure], text: str) -> str:
    """The text with these figures blanked, so that the "billion" of "2 billion" is not read again."""
    pieces: list[str] = []
    at = 0
    for figure in figures:
        pieces += text[at : figure.start], "\0" * (figure.end - figure.start)
        at = figure.end
    return "".join(pieces) + text[at:]


def _spelled_with_scale(text: str) -> Iterator[_Figure]:
    """Such as "two billion". A small number in words is too often a count of the writer's own."""
    for start, end, values in spelled_in(text):
        powers = powers_of(re.split("[ -]", text[start:end])[-1])
        is_adjective = text.startswith("-", end)  # two billion-dollar deals
        if len(powers) == 1 and powers[0] >= 3 and values[0] != 1 and values[0] < 100 and not is_adjective:
            yield _Figure(start, end, "", [values[-1].normalize()])


def _words_beside(number: _Figure | Spelled, text: str) -> set[str]:
    last = _LAST_WORD.search(text[max(number.start - 21, 0) : number.start])
    return {each[1].lower() for each in (last, _NEXT_WORD.match(text, number.end)) if each}


def _is_checked(figure: _Figure, text: str, sources: Sequence[Figures]) -> bool:
    """Not a version, a name such as 5G or 23andMe, a decade, or a small count that may be the writer's."""
    if not (figure.numbers and figure.is_bare):
        return bool(figure.numbers)
    if (ending := _ENDING.match(text, figure.end)) and figure.digits and not _ORDINAL.match(ending[0]):
        return len(figure.digits) > 1 and len(ending[0]) <= 3 and ending[0] != "s"  # a unit, as in 512GB
    if figure.digits.isdecimal() and max(figure.values()) <= SMALL and figure.digits[0] != "0":
        words = _words_beside(figure, text)  # a source counts the same thing, and may write 1 as "a"
        return figure.digits != "1" and any(words & each.counted_words for each in sources)
    return figure.digits != "0"


def _is_held(figure: _Figure, text: str, sources: Sequence[Figures]) -> bool:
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
    pieces = _pieces(figure)
    return bool(pieces) and all(any(each in source.unscaled for source in sources) for each in pieces)


def _is_year(value: Decimal) -> bool:
    return YEARS.start < value < YEARS.stop and value % 100 != 0


def _span(value: Decimal, is_hedged: bool) -> tuple[Decimal, Decimal]:
    """The numbers that may be rounded to this one. "Over 2 million" and "nearly 100" allow more."""
    written, round_place = (
        Decimal(1).scaleb(int(each.as_tuple().exponent)) for each in (value, value.normalize())
    )
    off = min(written / 2, value)
    if written >= 1 and not _is_year(value):
        off = max(off, min(round_place / 2, value * ROUND_SHARE))
    if not is_hedged or _is_year(value):
        return value - off, value + off
    whole = round_place * Decimal("0.999")
    return value - max(off, min(whole, value * HEDGED_SHARE)), value + whole
