"""Parse --value and --when. A condition is matched against a few forms, and never evaluated as code."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from veille.errors import InvalidError
from veille.jobs.options import line
from veille.util.amounts import POINT, amounts_in, is_amount, write_number
from veille.util.text import shorten

PRICE, STOCK = "price", "stock"  # shops publish them, so they need no selector
EQUALITIES, TRENDS = ("=", "!="), ("drops", "rises")
STOCK_TESTS, TEXT_TESTS = ("in stock", "out of stock"), ("contains", "lacks")

_EXAMPLES = "Write it like 'price < 300', 'price drops 10%', 'status = ok', 'in stock' or 'contains Sale'."
_NAME = r"[^\W\d][\w-]{0,59}"
_VALUE = re.compile(rf"({_NAME})\s*(?:=\s*(.+))?")
_COMPARISON = re.compile(rf"({_NAME})\s*(<=|>=|!=|==?|<|>)\s*([^\s<>=].*)")
_TREND = re.compile(rf"({_NAME})\s+(drops|rises)\s+(?:by\s+)?([0-9]{{1,6}}(?:[.,][0-9]{{1,2}})?)\s*%", re.I)
_TEXT = re.compile(r"(contains|lacks)\s+(.+)", re.I)
_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!="})
_SIGN_WORDS = {
    **dict.fromkeys(("under", "below", "less than"), "<"),
    **dict.fromkeys(("over", "above", "more than"), ">"),
    "at most": "<=",
    "at least": ">=",
}
_IN_WORDS = re.compile(rf"({_NAME})\s+(?:is\s+)?({'|'.join(_SIGN_WORDS)})\s+(.+)", re.I)
_START = (
    rf"{_NAME}\s*(?:[<>=≤≥≠]|!=)|(?:in|out of) stock\b(?!\s+(?!and\b|or\b)\w)|(?:contains|lacks)\s"
    rf"|{_NAME}\s+(?:is\s+)?(?:drops|rises|{'|'.join(_SIGN_WORDS)})\s+(?:by\s+)?[^\s0-9]{{0,3}} ?[0-9]"
)
# A joining word counts outside quotes, and only before what starts like a condition.
_JOINT = re.compile(
    rf"""(?<=[\s=])(?:"[^"]*"|'[^']*'|“[^”]*”)|(?:(\sand\s|&&)|(\sor\s|\|\|))\s*(?={_START})""", re.I
)


class Condition(NamedTuple):
    written: str
    test: str  # one of the operators and words above
    name: str = ""  # of the value that it tests
    text: str = ""
    number: Decimal | None = None


def parse_condition(written: str) -> Condition:
    if (words := " ".join(written.lower().split())) in STOCK_TESTS:
        return Condition(written, words, STOCK)
    signed = written.translate(_SIGNS)
    if not _TEXT.match(written) and (found := _IN_WORDS.fullmatch(written)):
        signed = f"{found[1]} {_SIGN_WORDS[found[2].lower()]} {found[3]}"
    if found := _COMPARISON.fullmatch(signed):
        test, operand = found[2].replace("==", "="), found[3]
        number = _threshold(operand) if is_amount(operand) else None
        if number is not None or test in EQUALITIES:
            return Condition(written, test, found[1].lower(), _unquoted(operand), number)
    elif found := _TREND.fullmatch(written):
        if share := Decimal(found[3].replace(",", ".")):
            return Condition(written, found[2].lower(), found[1].lower(), number=share)
    elif (found := _TEXT.fullmatch(written)) and (text := _unquoted(found[2]).strip()):
        return Condition(written, found[1].lower(), text=text)
    raise InvalidError(f"{shorten(written, 80)!r} is not a condition", _EXAMPLES)


def parse_value(written: str) -> tuple[str, str]:
    """The name, and the selector, which may be empty."""
    if not (found := _VALUE.fullmatch(written)):
        raise InvalidError(
            f"{shorten(written, 80)!r} is not NAME=SELECTOR",
            "Write it like 'seats=#seats-left' or 'temp=current.temperature'.",
        )
    return found[1].lower(), found[2] or ""


def split_conditions(written: str) -> list[str]:
    """Those of `price < 300 and in stock`."""
    parts, start = [], 0
    for joint in _JOINT.finditer(written):
        if joint[2]:
            raise InvalidError(
                f"{shorten(written, 80)!r} offers a choice, but all of a source's conditions must hold",
                "Make a job for each of them.",
            )
        if joint[1]:
            parts.append(written[start : joint.start()])
            start = joint.end()
    return [*parts, written[start:]]


def condition(value: object) -> str:
    return parse_condition(line(value)).written


def value_to_follow(value: object) -> str:
    return "=".join(filter(None, parse_value(line(value))))


def selectors_of(values: Sequence[str], when: Sequence[str]) -> dict[str, str]:
    """Each value that is followed, by name. A condition that names an unknown one is refused."""
    selectors: dict[str, str] = {}
    for name, selector in map(parse_value, values):
        if selectors.setdefault(name, selector) != selector:
            raise InvalidError(f"--value: two values are named {name!r}", "Give each its own name.")
    for each in map(parse_condition, when):
        if each.name in (PRICE, STOCK):
            selectors.setdefault(each.name, "")
        elif each.name and each.name not in selectors:
            raise InvalidError(
                f"--when {shorten(each.written, 80)!r}: there is no value named {each.name!r}",
                f"Say where it is, like --value '{each.name}=SELECTOR'. Only price and stock need none.",
            )
    return selectors


def _threshold(operand: str) -> Decimal:
    """A point starts decimals, as in 1.085, but not where it looks like the thousands of 1.500 or 1.299 €."""
    is_decimal = re.fullmatch(r"[-+]?[0-9]+\.[0-9]*[1-9] ?%?", operand)
    choices = amounts_in(operand, POINT if is_decimal else None)[0].choices
    if len(choices) > 1:
        whole, fraction = map(write_number, sorted(choices, key=abs, reverse=True))
        raise InvalidError(f"{operand!r} may be {whole} or {fraction}", "Write the one that you mean.")
    return choices[0]


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] + text[-1] in ('""', "''", "“”") else text
