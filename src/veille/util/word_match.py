"""Whether a text holds some words, as --match, --skip, `contains` and `lacks` mean it."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from veille.util.text import fold

# A longer word also counts at the start of another, as "sponsor" in "Sponsored". "AI" is not in "aid".
MAX_SHORT_WORD = 3

_HYPHENS = str.maketrans(dict.fromkeys("-\u2010\u2011\u2013", " "))
# The letters of scripts that put spaces between their words. In Chinese or Thai, a word may start anywhere.
_LETTER = "[0-9a-z\u00df-\u00f6\u00f8-\u052f]"
_WRITTEN_WORD = re.compile("[A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u052f]+")
_CAPITALS = "\ue000"  # follows a word that was in capitals, and outlasts folding


def has_any(texts: Iterable[str], phrases: Sequence[str], *, whole: bool = False) -> bool:
    """Whether one of the texts holds one of the phrases. With `whole`, as --whole-words means it."""
    written = [text for text in texts if text] if phrases else []
    folded = list(map(fold_words, written))

    def is_held(phrase: str) -> bool:
        pattern = _pattern(phrase, whole)
        found = (text for text, plain in zip(written, folded, strict=True) if pattern.search(plain))
        return any(not whole or _has_its_capitals(text, phrase) for text in found)

    return any(map(is_held, phrases))


def _has_its_capitals(text: str, phrase: str) -> bool:
    capitals = {fold(word) for word in _WRITTEN_WORD.findall(phrase) if word.isupper()}

    def marked(word: re.Match[str]) -> str:
        return word[0] + _CAPITALS if word[0].isupper() and fold(word[0]) in capitals else word[0]

    pattern = _pattern(_WRITTEN_WORD.sub(marked, phrase), True)
    return not capitals or bool(pattern.search(fold_words(_WRITTEN_WORD.sub(marked, text))))


def has_phrase(folded: str, phrase: str) -> bool:
    """The text must have been through `fold_words`."""
    return bool(_pattern(phrase).search(folded))


@lru_cache(maxsize=1024)
def _pattern(phrase: str, whole: bool = False) -> re.Pattern[str]:
    words = fold_words(phrase)
    start = f"(?<!{_LETTER})" if re.match(_LETTER, words) else ""
    is_short = re.search(f"(?<!{_LETTER}){_LETTER}{{1,{MAX_SHORT_WORD}}}$", words)
    end = f"(?=s?(?!{_LETTER}))" if is_short else ""
    if whole and re.search(f"{_LETTER}{_CAPITALS}?$", words):
        end = f"(?!{_LETTER})"
    return re.compile(f"{start}{re.escape(words)}{end}" if words else "(?!)")


def fold_words(text: str) -> str:
    """Without letter case and accents, and with one space for any run of spaces and hyphens."""
    return " ".join(fold(text).translate(_HYPHENS).split())
