"""Read numbers as people write them: `1.299,00 €`, `$1,299`, `1 299`, `12万`, `1.2k`.

The libraries for this either guess at `1.299` or need to be told the locale, so it is done here.
"""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from veille.util.number_words import SCALE_WORD, powers_of

MAX_DIGITS = 40
POINT, COMMA = ".", ","

_LETTER_POWERS = {"k": 3, "m": 6, "b": 9}
_MYRIADS = {"万": 4, "萬": 4, "만": 4, "億": 8, "亿": 8, "억": 8, "兆": 12, "조": 12}
_BELOW_MYRIAD = {"千": 3, "천": 3, "百": 2, "백": 2}
_EASTERN = "".join([*_MYRIADS, *_BELOW_MYRIAD])
CURRENCY = r"[$€£¥₹₩₪₽₺฿]"
SIGNS = {"EUR": "€", "GBP": "£", "USD": "$"}
_NAMED_DOLLAR = r"(?:[A-Z]{2}D|MXN|ARS|CLP|COP) ?\$"
_MONEY = (
    rf"(?:[A-Z]{{0,2}}\$|{_NAMED_DOLLAR}|{CURRENCY}"
    r"|(?:EUR|USD|GBP|CHF|[SND][EOK]K|PLN|CZK|kr|zł|Kč|(?i:euros?))\b)"
)
_MONEY_AFTER = rf"{_MONEY}(?! ?[0-9])"  # and not that of the next number

DIGITS = r"(?:[0-9]{1,3}(?:[ '][0-9]{3}(?![0-9]))+|[0-9]+|(?<![\w.,])(?=\.[0-9]))(?:[.,][0-9]+)*"
IN_MYRIADS = rf" ?[{_EASTERN}](?:[{_EASTERN}]|[0-9][0-9,]*| (?=[0-9,]+[{_EASTERN}]))*"  # after the digits
_NUMBER = re.compile(
    rf"(?P<minus>(?<![\w-])-(?:{CURRENCY} ?|[A-Z]{{3}} ?)?)?(?P<figures>{DIGITS})"
    rf"(?:(?P<power>[eE][-+]?[0-9]{{1,2}})\b"
    rf"|(?P<eastern>{IN_MYRIADS})"
    rf"|(?P<scale> ?(?:(?i:{SCALE_WORD})|[kKmMB](?![A-Z]{{1,2}}\$))\.?(?= ?{_MONEY_AFTER})"
    rf"|(?:[KB]| ?[kM]| ?(?i:{SCALE_WORD}))\b))?"
)
# A word between an amount and its currency, as in 3 T€, or one that touches an amount, as in $3T.
_ENDING_IN_MONEY = re.compile(rf" ?(?!{_MONEY})[^\W\d]{{1,12}}?\.? ?{_MONEY_AFTER}")
_ENDING_AFTER_MONEY = re.compile(r"[A-Za-z]{1,2}\b")
_EASTERN_PART = re.compile(rf"[0-9][0-9,.]*|[{_EASTERN}]")
# By decimal mark. Groups of two are India's.
_NOTATIONS = {
    POINT: re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{2})*(?:[, '][0-9]{3})+)(?:\.[0-9]+)?"),
    COMMA: re.compile(r"(?:[0-9]+|[1-9][0-9]{0,2}(?:[. '][0-9]{3})+)(?:,[0-9]+)?"),
}
# Where these currencies stand so, a comma parts thousands.
_COMMA_THOUSANDS = re.compile(
    r"(?:(?<!R)\$|[£¥₹₩₪฿]|\b(?:USD|GBP|JPY|INR|Rs\.?)) ?-?[0-9]|[0-9] ?(?:[円元원]|JPY)"
)
# Accounts write a debt as (12.50) or 12.50-. A bare (12) is a count.
_DEBT = re.compile(rf"\((?=.*(?:{CURRENCY}|[.,]))[^()a-z]+\)|[0-9., ]*[0-9]-")
_UNIT = rf"(?:[A-Z]{{0,2}}{CURRENCY}|[A-Z]{{3}}|%|°[CF]?|[円元원]|kr\.?|zł|Kč|[-+() ]|[.,]-+)"
_ONLY_UNITS = re.compile(rf"{_UNIT}{{0,6}}")
# The figures in #DIV/0!, K-200, Error 503 and model5 name something. Those in EUR299 and kr299 do not.
_CODE_BEFORE = re.compile(r"(?:[A-Za-z][-/_]|[a-z]{3}|\b(?i:err|error|http):? ?)$")
# Without a currency, 5m may be metres, 5 K kelvins and 5 B bytes.
_SCALED_MONEY = re.compile(rf"({CURRENCY} ?[0-9][0-9.,]{{0,20}})(?:(m)| ([KB]))\b")
_CENTS_AFTER_SIGN = re.compile(  # 19€90
    rf"(?<![0-9.,])(?<!{CURRENCY})([0-9]{{1,3}}(?:[. ][0-9]{{3}})*|[0-9]+)"
    rf"(?:€| € (?=[0-9]{{2}}$))([0-9]{{2}})"
    rf"(?![\w%]|[.,][0-9]| ?{CURRENCY})"
)
_RAISED_CENTS = re.compile(r"(?<=[0-9])[.,]?(?=[⁰¹²³⁴-⁹]{2})")
_RAISED_ALONE = re.compile(r"(?<![⁰¹²³⁴-⁹])[⁰¹²³⁴-⁹](?![⁰¹²³⁴-⁹])")  # a footnote, or m²
_PLAIN = str.maketrans("\u2212\u2013\u2019\u066b\u066c", "--'.'")


class Amount(NamedTuple):
    """One number in a text. It has two readings if its mark may part thousands or start decimals."""

    written: str
    readings: dict[str, Decimal]  # by decimal mark; empty if it is no number, like 1.2.3

    @property
    def choices(self) -> list[Decimal]:
        return sorted(set(self.readings.values()), reverse=True)


def amounts_in(text: str, decimal_mark: str | None = None) -> list[Amount]:
    """Every number in a text. `decimal_mark` decides only where a number can be read both ways."""
    text = _plain(text)
    has_comma_thousands = _COMMA_THOUSANDS.search(text) and not re.search(r"[0-9]\.[0-9]", text)
    mark = decimal_mark or (POINT if has_comma_thousands else None)
    amounts = []
    for found in _NUMBER.finditer(text):
        readings = _readings(found, is_negative=bool(found["minus"] or _DEBT.fullmatch(text)))
        if _is_no_amount(
            text[max(found.start() - 10, 0) : found.start()], text[found.end() : found.end() + 20]
        ):
            readings = {}
        amounts.append(Amount(found[0], {mark: readings[mark]} if mark and mark in readings else readings))
    return amounts


def is_amount(text: str) -> bool:
    """Whether it is one number, with no more than a currency or a sign. The code 007 is none."""
    found = _only_number(_plain(text))
    return found is not None and not re.match("0[0-9]", found["figures"])


def number_of(text: str) -> Decimal | None:
    """The number that is all of a text, but for a currency or a sign. In doubt, a point starts decimals."""
    if len(text) > 2 * MAX_DIGITS or not _only_number(_plain(text)):
        return None
    return next(iter(amounts_in(text, POINT)[0].readings.values()), None)


def decimal_mark_of(texts: Iterable[str]) -> str | None:
    """The decimal mark of these numbers, if some can be read in one way only and they all agree."""
    amounts = (each for text in texts if is_amount(text) for each in amounts_in(text))
    marks = {mark for each in amounts if len(each.readings) == 1 for mark in each.readings}
    return marks.pop() if len(marks) == 1 else None


def write_number(number: Decimal) -> str:
    """Without an exponent, and without zeros at the end of its decimals."""
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _plain(text: str) -> str:
    text = _RAISED_CENTS.sub(POINT if re.search(r",[0-9]{3}", text) else COMMA, _RAISED_ALONE.sub("", text))
    text = unicodedata.normalize("NFKC", text).translate(_PLAIN)
    text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)
    text = " ".join("".join(each for each in text if unicodedata.category(each) != "Cf").split())
    text = _SCALED_MONEY.sub(lambda found: found[1] + (found[2] or found[3]).upper(), text)
    return _CENTS_AFTER_SIGN.sub(r"\1,\2 €", text)


def _is_no_amount(before: str, after: str) -> bool:
    """Whether the figures between these are part of a code, or money with an ending that may multiply it."""
    if _CODE_BEFORE.search(before):
        return True
    is_after_currency = re.search(f"{CURRENCY} ?$", before)
    return bool((_ENDING_AFTER_MONEY if is_after_currency else _ENDING_IN_MONEY).match(after))


def _only_number(plain: str) -> re.Match[str] | None:
    found = _NUMBER.search(plain)
    if not found or not _readings(found, is_negative=False):
        return None
    return found if _ONLY_UNITS.fullmatch(plain[: found.start()] + plain[found.end() :]) else None


def _readings(found: re.Match[str], *, is_negative: bool) -> dict[str, Decimal]:
    figures, sign = found["figures"], -1 if is_negative else 1
    scale = (found["scale"] or "").strip(" .").lower()
    powers = powers_of(scale) or (_LETTER_POWERS.get(scale, 0),)
    if len(found[0]) > MAX_DIGITS or len(powers) > 1:  # "mil" is a thousand to some, and a million to others
        return {}
    readings = {}
    for mark in (POINT,) if found["eastern"] or found["power"] else (POINT, COMMA):
        if _NOTATIONS[mark].fullmatch(figures):
            number = Decimal(re.sub(f"[^0-9{mark}]", "", figures).replace(COMMA, POINT))
            if found["eastern"]:
                number = _in_myriads(number, found["eastern"])
            power = int(found["power"][1:]) if found["power"] else powers[0]
            readings[mark] = sign * number.scaleb(power)
    return readings


def _in_myriads(first: Decimal, rest: str) -> Decimal:
    """The sum of `1億2千万`, whose first figures are given apart."""
    total, group, figures = Decimal(0), Decimal(0), first
    for part in _EASTERN_PART.findall(rest):
        if part in _MYRIADS:
            total, group, figures = total + (group + figures).scaleb(_MYRIADS[part]), Decimal(0), Decimal(0)
        elif part in _BELOW_MYRIAD:
            group, figures = group + (figures or Decimal(1)).scaleb(_BELOW_MYRIAD[part]), Decimal(0)
        else:
            figures = Decimal(part.replace(COMMA, ""))
    return total + group + figures
