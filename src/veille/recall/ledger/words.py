"""Read text into words and links, whatever its markup, case and inflection."""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from veille import tracking
from veille.recall.ledger import vocabulary

MONTHS = vocabulary.MONTHS.split()

# Scripts without spaces are read one character at a time.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u309f\u3400-\u9fff"
_KATAKANA = "\u30a1-\u30fa\u30fc"
_ACCENTS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0980-\u0dff"
_LETTER = rf"(?:(?![{_UNSPACED}{_KATAKANA}])[^\W\d_]|[{_ACCENTS}])"
_TOKEN = re.compile(
    r"(?:(?<![\w%)])[-+](?=[$€£]?\d))?[$€£]?\d+(?:[.,:]\d+)*\+?"
    rf"|[{_UNSPACED}]|[{_KATAKANA}]+|{_LETTER}+(?:\+\+?(?!\w)|#(?!\w))?"
    r"|[$¢-¥₠-₿%°≤≥≠∅]|[<>]=?(?= ?[$€£]?\d)|!=|~~|[.!?:;,|(—–。、]|\s-\s"
)
_BREAKS = frozenset(".!?:;,|(—–。、-")
_IN_LINK = r"[^\s<>()\[\]|\"`\u3000-\u303f\uff00-\uff65]"
_LINK = re.compile(rf"(?:https?://|\bwww\.)(?:{_IN_LINK}|\([^\s()]{{0,200}}\))+", re.IGNORECASE)
_POINTER = re.compile(
    r"\b(?:(?:read|see|learn|find out) more|more(?: info| details)?"
    r"|full story|details|source|link|url|here|see)"
    r"(?: at| here)?[\s:*\]]{0,4}[(<]?\x00",
    re.IGNORECASE,
)
_TRACKING = re.compile(
    rf"(?:{tracking.NAMES})=.*|(?:ref|source|src|via)=(?!main$|master$)[a-z_.-]+", re.IGNORECASE
)
_PLAIN_LABEL = re.compile(
    r"\[(?:(?:web)?site|page|article|post|blog|announcement|[\w.-]+\.(?:com|org|net|io|dev))\]\(\x00",
    re.IGNORECASE,
)
_TAG = re.compile(r"</?(?:a|b|i|u|p|em|strong|code|span|br|li|ul|ol|h\d)(?:\s+\w+=[^<>]{0,500})?/?>", re.I)
_ASIDE = re.compile(
    r"^\W{0,9}(?:update|note|news|breaking|recap|again|previously|earlier|repeat|rappel|hinweis)[*_]{0,2}[:,]",
    re.IGNORECASE,
)
_SPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in {
        r"\bwon['’]t\b": "will not",
        r"\bcan(?:['’]t|not)\b": "can not",
        r"n['’]t\b": " not",
        r"\bv\.?(?=\d)": "",
        r"(?<=\d)(?:st|nd|rd|th)\b": "",
        r"(?<=\d),(?=\d{3}(?!\d))": "",
        r"([$€£]\d[\d.]*) ?m\b|\b(\d[\d.,]*) ?m(?= ?[$€£]| (?:users|downloads|customers))": r"\1\2 million",
        r"([$€£]\d[\d.]*) ?b\b": r"\1 billion",
        r"(?<![\w.,])(\d\d+|(?<=[$€£])\d)(?-i:k)\b": r"\g<1>000",
        r"([$€£])(\d[\d.]*) ?(million|billion|bn|mn)\b": r"\2 \3 \1",
        r"(?<=\d),(?=\d\d?\b(?!,))": ".",
        r"\babout(?= [$€£]?\d)": "approximately",
        r"\b(series [a-h])\b(?: funding| financing)?(?: round)?": r"\1",
        r"\bstellte?\b([^.,]{1,120}) vor\b(?! \w)": r"\1 vorgestellt",
        "ё": "е",
        r"->|=>|→": " to ",
        r"(?<=\w)\(s\)": "",
        "[\u00ad\u200b-\u200f\u2060\ufeff\\\\]": "",
        "−": "-",
    }.items()
]
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)(?!\d)")
_KOREAN_ENDING = re.compile(
    "(?<=..)(?:되었습니다|했습니다|됐습니다|합니다|입니다|되었다|했다|됐다|[은는이가을를])$"
)


class Word(NamedTuple):
    text: str  # as written, in lower case
    meaning: str  # the same for its inflections and synonyms; "" if it says nothing
    is_name: bool
    clause: int


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """Take off an English or Korean ending. It is timid: two words with one stem could lose an item."""
    if not word.isascii():
        return _KOREAN_ENDING.sub("", word)
    if len(word) < 4 or not word.isalpha() or word in ("news", "mars"):
        return word
    if word.endswith(("ies", "ied")) and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    for ending in ("ing", "ed", "e"):
        if word.endswith(ending) and len(word) - len(ending) >= 3 and not word.endswith("eed"):
            word = word.removesuffix(ending)
            break
    if word in ("not", "new", "non"):  # "noted" is no negation
        return word + "e"
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] and word[-1] in "bglmnprt" else word


def _pieces(entry: str) -> list[str]:
    return _TOKEN.findall(entry.casefold()) if not entry.isascii() else entry.split("_")


def _meanings() -> dict[tuple[str, ...], str]:
    """Phrases, as stems, and what each means."""
    phrases = [*vocabulary.WELL.split(), *vocabulary.UNWELL.split(), *vocabulary.NEGATIONS.split()]
    phrases += f"{vocabulary.TITLES} {vocabulary.CHATTER} {vocabulary.CATEGORIES}".split()
    phrases += f"{vocabulary.ANY_SUBJECT} {vocabulary.FIELDS}".split()
    keys = (tuple(map(stem, _pieces(entry))) for entry in phrases if "_" in entry or not entry.isascii())
    table = {key: "_".join(key) for key in keys if key != ("bug", "fix")}
    lines = vocabulary.SYNONYMS.replace("\n+", "").strip().split("\n")
    lines += [f"{digit} {name}" for digit, name in enumerate(vocabulary.NUMBERS.split())]
    lines += [f"{month} {month[:3]}" for month in MONTHS]
    for entries in map(str.split, lines):
        table |= {tuple(map(stem, _pieces(entry))): stem(entries[0]) for entry in entries}
    return table | {tuple(map(stem, key)): "" for key in map(_pieces, vocabulary.EMPTY.split()) if key[1:]}


_EMPTY = frozenset(vocabulary.EMPTY.casefold().split()) | {"includes", "included"}
_MEANINGS = _meanings()
_LONGEST = {key[0]: len(key) for key in sorted(_MEANINGS, key=len)}
_GERMAN_EMPTY, _GERMAN = (frozenset(each.split()) for each in vocabulary.EMPTY_IN_GERMAN)


def meanings(entries: str) -> frozenset[str]:
    """What the entries of a list in `vocabulary` mean."""
    keys = (tuple(map(stem, _pieces(entry))) for entry in entries.split())
    return frozenset(_MEANINGS.get(key, "_".join(key)) for key in keys) - {""}


def read(text: str) -> tuple[list[Word], list[str]]:
    """The words of a text, and where its links lead."""
    text = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)
    links = sorted({_address(link) for link in _LINK.findall(text)})
    text = _TAG.sub(" ", text)
    if links:
        text = _POINTER.sub(" ", _PLAIN_LABEL.sub(" ", _LINK.sub("\x00", text)))
    text = _ASIDE.sub("", unicodedata.normalize("NFKC", text))
    text = _ISO_DATE.sub(lambda date: f"{MONTHS[int(date[2]) - 1]} {int(date[3])} {date[1]}", text)
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)
    return list(_phrases(list(_tokens(text)))), links


def _address(link: str) -> str:
    link, _, fragment = link.rstrip(".,;:!?*_'").partition("#")
    page, _, query = link.partition("?")
    host, _, path = page.split("://", 1)[-1].partition("/")
    pairs = sorted(pair for pair in query.split("&") if pair and not _TRACKING.fullmatch(pair))
    anchor = "" if _TRACKING.fullmatch(fragment) else fragment
    return f"{host.lower().removeprefix('www.')}/{path.rstrip('/')}?{'&'.join(pairs)}#{anchor}"


def _tokens(text: str) -> Iterator[Word]:
    tokens = [token.strip() for token in _TOKEN.findall(text)]
    long = [token for token in tokens if len(token) > 3 and token.isalpha()]
    # In a title or a shout, capitals mark no names.
    titled = len(long) >= 2 and not any(map(str.islower, long))
    clause, opening = 0, True
    for token in tokens:
        if token in _BREAKS:
            clause, opening = clause + (not opening), True
            continue
        if money := re.fullmatch(r"([-+]?)([$€£])(.+)", token):
            yield Word(money[1] + money[3].removesuffix(".00"), "", False, clause)
            token = money[2]
        is_name = token[0].isupper() and not opening and (not titled or len(token) == 1)
        is_name |= token in ("WHO", "IT", "LA", "UN") and not titled
        yield Word(token.casefold(), "", is_name, clause)
        opening = False


def _phrases(tokens: list[Word]) -> Iterator[Word]:
    texts = [token.text for token in tokens]
    stems = [stem(text) for text in texts]
    german = _GERMAN_EMPTY if _GERMAN.intersection(texts) else frozenset()
    at = 0
    while at < len(tokens):
        token = tokens[at]
        size = min(_LONGEST.get(stems[at], 1), len(tokens) - at)
        while size > 1 and not (
            tuple(stems[at : at + size]) in _MEANINGS and tokens[at + size - 1].clause == token.clause
        ):
            size -= 1
        key = tuple(stems[at : at + size])
        empty = size == 1 and (token.text in _EMPTY or token.text in german)
        meaning = "" if empty else _MEANINGS.get(key, key[0])
        yield Word(" ".join(texts[at : at + size]), meaning, token.is_name and size == 1, token.clause)
        at += size
