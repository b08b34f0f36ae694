"""Read numbers in words, such as "two billion", "fünfundzwanzig" and "二十億", and scale words."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

# By powers of ten. A word with two of them means different things in different languages.
_SCALES: dict[tuple[int, ...], str] = {
    (2,): "hundreds?|hundert|honderd|cento|cien(?:tos?|tas)?",
    (3,): r"thousands?|tausend|tsd|mille|mila|duizend|tusen|tys|tysi[ąę]c[ey]?|тыс(?:яч\w?)?",
    (3, 6): "mil",
    (5,): "lakhs?",
    (
        6,
    ): r"mn|mio|mln|mill?[ijy]?[oó]e?n(?:s|e[nrs]?|[iy]|ów)?|milh(?:ão|ões)|млн|м[иі]л[ль][иі]?й?он\w{0,2}",
    (7,): "crores?",
    (9,): r"bn|bln|billion|bilh(?:ão|ões)|mrd|mld|mds?|mill?[ijy]?aa?r(?:d(?:s|e[nr]|[aeioy]|os|ów)?)?"
    r"|млрд|м[иі]л[ль][иі]?[ая]рд\w{0,2}",
    (9, 12): r"billions|bio|bili(?:ão|ões)|bilion[eiy]?",
    (12,): r"tn|trn|trillions?|billionen|bill[oó]n(?:es)?|biljoen|biljon(?:er)?|trilh(?:ão|ões)|trilyon"
    r"|трлн|триллион\w{0,2}",
}
SCALE_WORD = "|".join(_SCALES.values())
MAX_WORD_CHARS = 60
MAX_PARTS = 24  # of one number

# Each row counts from its first value, in its step. Spellings of one number are joined by a slash.
_ROWS = {
    (0, 1): (
        "zero one/first/single two/second/twice/both/pair/couple/double/doubled/doubles"
        " three/third/triple/tripled/triples four/fourth/quadrupled five/fifth six/sixth seven/seventh"
        " eight/eighth nine/ninth ten/tenth/decade eleven/eleventh twelve/twelfth thirteen fourteen/fortnight"
        " fifteen sixteen seventeen eighteen nineteen",
        "null ein/eins/eine/einer zwei/zweite/beide drei/dritte vier fünf sechs sieben acht neun zehn elf"
        " zwölf dreizehn vierzehn fünfzehn sechzehn siebzehn",
        "zéro un/une deux/deuxième trois/troisième quatre cinq/cinquième six sept huit neuf dix onze douze"
        " treize quatorze quinze seize",
        "cero uno/una dos/segundo/segunda tres/trés/tercer cuatro cinco seis/séis siete ocho nueve diez/dieci"
        " once doce trece catorce quince",
        "zero um/uma dois/duas/dós três/tre quatro/quattro cinque sei sete/sette oito/otto nove dez undici"
        " doze/dodici",
        "nul een twee drie vier vijf zes zeven acht negen tien elf twaalf",
        "ноль один/одна два/две/двух/двое три/трёх/трое четыре пять шесть семь восемь девять десять",
    ),
    (20, 10): (
        "twenty/twentieth thirty forty fifty sixty seventy eighty ninety",
        "zwanzig dreißig/dreissig vierzig fünfzig sechzig siebzig achtzig neunzig",
        "vingt/vingts trente quarante cinquante soixante septante huitante nonante",
        "veinte/veinti treinta cuarenta cincuenta sesenta setenta ochenta noventa",
        "venti/vinte trenta/trinta quaranta/quarenta cinquanta/cinquenta sessanta/sessenta settanta ottanta",
        "twintig dertig veertig vijftig zestig zeventig tachtig negentig",
    ),
    (500, 200): ("quinientos setecientos novecientos",),
}
_COUNTS = {
    word: Decimal(first + place * step)
    for (first, step), rows in _ROWS.items()
    for row in rows
    for place, spellings in enumerate(row.split())
    for word in spellings.split("/")
}
_COUNTS |= dict.fromkeys(["half", "halb", "halbe", "demi", "medio", "mezzo"], Decimal("0.5"))
_COUNTS |= {"quarter": Decimal("0.25"), "anderthalb": Decimal("1.5")}
_TIMES = dict.fromkeys(["dozen", "dutzend", "douzaine", "docena"], 12)
_TIMES |= dict.fromkeys(["cent", "cents", "century"], 100)
_JOINS = ("and", "a", "und", "et", "y", "e", "en")

_IDEOGRAPHS = {char: Decimal(value) for value, char in enumerate("〇一二三四五六七八九")}
_IDEOGRAPHS |= {"零": Decimal(0), "两": Decimal(2), "兩": Decimal(2)}
_COUNTS |= _IDEOGRAPHS
_TIMES |= {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "億": 10**8, "亿": 10**8, "兆": 10**12}
_EASTERN = "".join(word for word in (*_COUNTS, *_TIMES) if len(word) == 1)

_WORD = re.compile(rf"[{_EASTERN}]|[^\W\d_\u2e80-\ud7ff]++")
_NAMES = "|".join(sorted([*_COUNTS, *_TIMES], key=len, reverse=True))
# German and others write a number as one word, and an ordinal has an ending.
_PART = re.compile(rf"(?<=.)(?:und|en)(?=.)|(?:{SCALE_WORD})$|{_NAMES}|hundert|tausend|honderd|duizend")
_ENDINGS = ("", "th", "te", "ten", "ter", "ste", "sten", "ième", "fold", "mal", "fach")


class Spelled(NamedTuple):
    start: int
    end: int
    values: list[Decimal]  # after each of its words, so the last is that of the whole


@lru_cache(maxsize=1024)
def powers_of(word: str) -> tuple[int, ...]:
    """The powers of ten that a scale word may stand for. Empty for any other word."""
    return next((powers for powers, words in _SCALES.items() if re.fullmatch(words, word, re.IGNORECASE)), ())


def spelled_in(text: str) -> Iterator[Spelled]:
    """Every number that is written in words. A word counts if it is a number in any of the languages."""
    parts: list[str] = []
    start = end = at = 0
    for word in _WORD.finditer(text):
        lower, last = word[0].lower(), parts[-1] if parts else ""
        if lower == "billion" and last in ("eine", "einer", "halbe"):
            lower = "billionen"
        own = _parts(lower) if len(lower) <= MAX_WORD_CHARS else ()
        goes_on = text[at : word.start()] in ("", " ", "-") and len(parts) < MAX_PARTS
        if parts and not (goes_on and (own or lower in _JOINS or (last, lower) == ("quarter", "of"))):
            yield Spelled(start, end, list(_sums(parts)))
            parts = []
        if own:
            start, end = start if parts else word.start(), word.end()
            parts += own
        at = word.end()
    if parts:
        yield Spelled(start, end, list(_sums(parts)))


@lru_cache(maxsize=1 << 14)
def _parts(word: str) -> tuple[str, ...]:
    """The number words that a word is made of, if it holds nothing else."""
    parts, at = [], 0
    while part := _PART.match(word, at):
        parts.append(part[0])
        at = part.end()
    return tuple(each for each in parts if each not in _JOINS) if word[at:] in _ENDINGS else ()


def _sums(parts: list[str]) -> Iterator[Decimal]:
    terms: list[Decimal] = []
    for last, part in zip(["", *parts], parts, strict=False):
        if part in _COUNTS and not (last == "quatre" and part.startswith("vingt")):
            terms.append(_COUNTS[part])
            yield terms[-1]  # "two and three" is no sum
        else:
            factor = Decimal(_COUNTS.get(part) or _TIMES.get(part) or 10 ** powers_of(part)[0])
            count = Decimal(0)
            while terms and terms[-1] < factor:
                count += terms.pop()
            terms.append((count or 1) * factor)
        yield sum(terms, Decimal(0))
