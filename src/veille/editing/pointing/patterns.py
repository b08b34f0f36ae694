"""Write the --ignore pattern for the lines that are like a given one. Each matches whole lines only."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from veille.masking.redact import MASK
from veille.util.text import shorten

MAX_CHARS = 200  # of a longer line, the start is enough
MAX_LABEL_WORDS = 6
MIN_FIXED_LETTERS = 6  # with fewer, the start of a line says too little about it

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t(?:ember)?)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
_WEEKDAY = r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?"
_NUMBER = r"[-+−]?\d+(?:[.,:\s]\d+)*(?:st|nd|rd|th|[kKM])?"
_PERIOD = r"(?:second|minute|hour|day|week|month|year)s?"
# What may vary in a line, and the pattern for all that it may become.
_VARYING = {
    re.escape(MASK): r"\S+",
    r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}\b": "[0-9a-f]{7,}",
    r"(?<![\w.,:])[-+−]?\d+(?:[.,:\s]\d+)*(?:(?:st|nd|rd|th|[kKM])\b)?|\d+(?:[.,:]\d+)*": _NUMBER,
    rf"\b{_MONTH}\b(?=\.?,? \d)|(?<=\d ){_MONTH}\b": _MONTH,
    rf"\b{_WEEKDAY}\b": _WEEKDAY,
    rf"(?<=\d ){_PERIOD}\b": _PERIOD,
    r"(?<=\d )(?:[AP]M|[ap]m)\b": "[AaPp][Mm]",
    r"(?<=\d )(?:people|person)\b": "(?:people|person)",
}
_COUNTED = r"(?<=\d )[a-z]{3,}\b"
_TOKEN = re.compile("|".join(f"({each})" for each in (*_VARYING, _COUNTED)))
_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")
_LABEL = re.compile(r".+?(?:: |：| [-–—|] )(?=.)")


class LinePattern(NamedTuple):
    pattern: str
    description: str


def patterns_like(line: str, earlier: str = "") -> Iterator[LinePattern]:
    """The narrowest first. Given what the line said `earlier`, one that misses that comes last."""
    whole = _generalised(line[:MAX_CHARS].rpartition(" ")[0] or line[:MAX_CHARS]) + ".*"
    whole = whole if len(line) > MAX_CHARS else _generalised(line)
    words = f"Lines that say “{shorten(line, 60)}”"
    words += "" if whole == _escaped(line) else ", whatever their numbers and dates"
    found = [LinePattern(f"^{whole}$", words)]
    label = _LABEL.match(line[:MAX_CHARS])
    starts = [label[0]] if label and len(label[0].split()) <= MAX_LABEL_WORDS else []
    for start in [*starts, _common_start(line[:MAX_CHARS], earlier)]:
        if sum(map(str.isalpha, start)) >= MIN_FIXED_LETTERS:
            words = f"Lines that begin with “{shorten(start, 60)}”"
            found.append(LinePattern(f"^{_generalised(start)}.*$", words))
    yield from sorted(dict.fromkeys(found), key=lambda each: not re.search(each.pattern, earlier or line))


def _generalised(text: str) -> str:
    parts, end = [], 0
    for found in _TOKEN.finditer(text):
        assert found.lastindex, "every alternative is a group"
        varying = [*_VARYING.values(), _singular_or_plural(found[0])][found.lastindex - 1]
        parts += [_escaped(text[end : found.start()]), varying]
        end = found.end()
    return "".join(parts) + _escaped(text[end:])


def _singular_or_plural(word: str) -> str:
    """After a number: "1 reply" becomes "2 replies"."""
    if stem := re.fullmatch(r"(.*[^aeiou])(?:y|ies)", word):
        return f"{stem[1]}(?:y|ies)"
    return f"{word.removesuffix('s')}s?"


def _escaped(text: str) -> str:
    """Unlike `re.escape` it leaves spaces and dashes alone, so that a person can read the pattern."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def _common_start(line: str, earlier: str) -> str:
    pairs = zip(line.split(" ")[:-1], earlier.split(" "), strict=False)
    words = [f"{word} " for word, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
    return "".join(words) if len(words) > 1 else ""  # one word in common may be chance
