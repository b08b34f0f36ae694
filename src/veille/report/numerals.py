"""Find the numerals in prose, each with its currency and scale, and with every way to read it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from veille.addresses.spelling import ADDRESS
from veille.util.amounts import CURRENCY, DIGITS, IN_MYRIADS, MAX_DIGITS, amounts_in
from veille.util.number_words import SCALE_WORD, powers_of, spelled_in

LETTER = "A-Za-z\u00c0-\u024f\u0400-\u04ff"  # Latin and Cyrillic
_CODES = "USD|EUR|GBP|JPY|CNY|RMB|CHF|INR|CAD|AUD|KRW|BRL|SEK|NOK|DKK|PLN|RUB|Rs"
_MONEY = rf"(?:(?<![A-Z])[A-Z]{{1,2}})?{CURRENCY}|(?<![A-Za-z])(?:{_CODES})(?![A-Za-z])"
_SCALE = rf"(?i:{SCALE_WORD})(?![{LETTER}])"
_LETTER_POWERS = {"k": 3, "m": 6, "mm": 6, "b": 9, "t": 12}
_NUMERAL = re.compile(
    rf"(?:(?P<before>{_MONEY}) ?)?(?P<digits>{DIGITS})"
    rf"(?:(?P<exponent>[eE][-+]?[0-9]{{1,2}})\b|[多余餘여]?(?P<eastern>{IN_MYRIADS})"
    rf"|\+?(?P<words>(?:[ -]{{0,3}}{_SCALE}){{1,2}})"
    rf"|(?P<gap> ?)(?P<letter>(?i:mm|[kmbt]))(?![{LETTER}0-9])(?!(?<= .)-))?"
    r"(?: ?(?P<percent>%|(?i:per ?cent|prozent|pour ?cent|por ciento)\b)"
    rf"|(?(words)\.?) ?(?P<after>{_MONEY})(?! ?[0-9]))?"
)
_RANGE = re.compile(r" ?(?:[-~/〜至到]|から|to|and|or|bis|und|oder|[aàeyo]|et|ou|tot|en|до|и) ?")
TABLE_SCALE = re.compile(rf"(?:\b[IiEe]n |\()(?:(?:{_MONEY}) ?)?({_SCALE})")  # "in millions", "(€ bn)"
_MARKUP = re.compile(
    r"(?<!`)`++[^`]*+`++|\[\^?[0-9, ^-]{1,40}\]|\]\([^\s()]*+(?:\([^\s()]*+\)[^\s()]*+)*+\)"
    r"|&#?\w{1,10};|</?[a-z][^<>]*+>"
    r"|^[ \t>#*_+-]*+(?:[0-9]{1,3}(?:[.)](?![0-9])|、)|\([0-9]{1,2}\))|[0-9]\ufe0f?\u20e3",
    re.MULTILINE,
)
_NO_FIGURE = re.compile(
    rf"""
    (?: (?<![{LETTER}0-9])(?!(?:{_CODES}|(?i:{SCALE_WORD})-?)[0-9])
        [{LETTER}]++[-_]?[0-9][A-Za-z0-9._-]*+  # COVID-19, H100, v2.1
    | [#@№][0-9]++
    | (?<![0-9.,])(?:
        [0-9]{{1,4}}-[0-9]{{1,2}}-[0-9]++T? | [0-9]{{1,2}}\.\ ?[0-9]{{1,2}}\.\ ?[0-9]{{4}}  # dates
        | [0-9]{{1,4}}(?:\.[0-9])?(?:/[0-9]++){{1,2}}  # dates, seasons and scores
        | [0-9]{{1,2}}(?:\.[0-9])?\ (?:/|out\ of)\ (?:5|10|100)\b
        | (?:[0-9]{{1,2}}-)?[0-9]{{1,2}}(?:  # times, which may be in any zone, and months
            (?::[0-9]{{2}}){{1,2}} | \ ?h(?:\ ?[0-9]{{2}})?\b
            | (?:\.[0-9]{{2}})?\ ?(?:(?i:[ap]\.?m)|Uhr|uur|heures|o'clock|UTC|GMT|[CE]S?T|CES?T)\b
            | [時时点시](?:\ ?[0-9]{{1,2}}[分분])? | [月월]
        )
    )
    | (?<=(?:19|20)[0-9]{{2}})-[0-9]{{2}}(?![0-9]) | (?<!\w)'[0-9]{{2}}\b  # 2024-25, '25
    | (?<=UTC|GMT)\+[0-9:]++
    ) (?:[.,':]?[0-9][A-Za-z0-9]*+|{IN_MYRIADS.replace(" ", "[ ]")})*+  # and the rest of its last number
    """,
    re.VERBOSE,
)
_ODD_CHAR = re.compile(r"[^\x00-\x7f]")
_SAME = dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-") | {"\u2019": "'", "\u066b": ".", "\u066c": "'"}


@dataclass(frozen=True)
class Numeral:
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


def without_markup(text: str) -> str:
    """Without list numbers, addresses, marks and code. What is left keeps its place."""
    return ADDRESS.sub(_blank, _MARKUP.sub(_blank, text))


def without_names_and_dates(text: str) -> str:
    return _NO_FIGURE.sub(_blank, text)


def _blank(found: re.Match[str]) -> str:
    return "\0" * len(found[0])


def plain_form(text: str) -> str:
    """With plain digits, spaces and dashes, and each character still in its place."""

    def plain(found: re.Match[str]) -> str:
        char = found[0]
        if char.isdecimal():
            return str(int(char))
        same = _SAME.get(char) or unicodedata.normalize("NFKC", char)
        return same if len(same) == 1 and not same.isdigit() else char  # a raised digit is a footnote

    return _ODD_CHAR.sub(plain, text).replace("*", " ")


def numerals_in(text: str) -> list[Numeral]:
    figures: list[Numeral] = []
    for found in _NUMERAL.finditer(text):
        figure = _read(found)
        last = figures[-1] if figures else None
        if last and last.powers == (0,) and _RANGE.fullmatch(text, last.end, figure.start):  # 2-3 billion
            figures[-1] = replace(last, powers=(0, *figure.powers))
        figures.append(figure)
    return figures


def _read(found: re.Match[str]) -> Numeral:
    digits, is_money = found["digits"], bool(found["before"] or found["after"])
    numbers = _numbers(digits + (found["eastern"] or ""))
    powers: tuple[int, ...] = (int(found["exponent"][1:]) if found["exponent"] else 0,)
    if (eastern := found["eastern"]) and eastern[-1].isalpha():  # 1億2000万 is 12,000 of its last unit
        (unit,) = _numbers(f"1{eastern[-1]}")
        numbers, powers = [each / int(unit) for each in numbers], (unit.adjusted(),)
    for word in re.findall(r"\w+", found["words"] or ""):
        powers = tuple(power + own for power in powers for own in powers_of(word))
    if not found["before"] and re.match(r"(?:1 B|1,[0-9]{1,2} [Bb])illion\b", found[0]):
        powers = (9, 12)  # as in German and French
    if letter := found["letter"]:  # 5m may be metres
        power = _LETTER_POWERS[letter.lower()]
        powers = (power,) if is_money and (found["after"] or not found["gap"]) else (0, power)
    return Numeral(found.start(), found.end(), digits, numbers, powers, is_money, bool(found["percent"]))


def _numbers(written: str) -> list[Decimal]:
    if len(written) > MAX_DIGITS:
        return []
    if written.isdecimal():
        return [Decimal(written)]
    choices = [choice for amount in amounts_in(written)[:1] for choice in amount.choices]
    return choices[:1] if written.endswith("000") else choices  # 3,000 is never 3


def pieces_of(figure: Numeral) -> list[Decimal]:
    """The numbers that it may be instead: 17 and 256 in "iPhone 17 256 GB", or 3.13 in "3.13.1"."""
    if figure.numbers and " " not in figure.digits:
        return []
    pieces = re.split("[ ,']", figure.digits)
    pieces += [".".join(each.split(".")[:count]) for each in pieces for count in (1, 2)]
    return [number for piece in pieces for number in _numbers(piece)]


def without(figures: Sequence[Numeral], text: str) -> str:
    """The text with these figures blanked, so that the "billion" of "2 billion" is not read again."""
    pieces: list[str] = []
    at = 0
    for figure in figures:
        pieces += text[at : figure.start], "\0" * (figure.end - figure.start)
        at = figure.end
    return "".join(pieces) + text[at:]


def spelled_with_scale(text: str) -> Iterator[Numeral]:
    """Such as "two billion". A small number in words is too often a count of the writer's own."""
    for start, end, values in spelled_in(text):
        powers = powers_of(re.split("[ -]", text[start:end])[-1])
        is_adjective = text.startswith("-", end)  # two billion-dollar deals
        if len(powers) == 1 and powers[0] >= 3 and values[0] != 1 and values[0] < 100 and not is_adjective:
            yield Numeral(start, end, "", [values[-1].normalize()])
