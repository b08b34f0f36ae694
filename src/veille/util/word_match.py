"""Whether a text holds some words, as --match, --skip, `contains` and `lacks` mean it."""

import re
from functools import lru_cache

from veille.util.text import fold

# A longer word also counts at the start of another, as "sponsor" in "Sponsored". "AI" is not in "aid".
MAX_SHORT_WORD = 3

_HYPHENS = str.maketrans(dict.fromkeys("-\u2010\u2011\u2013", " "))
# The letters of scripts that put spaces between their words. In Chinese or Thai, a word may start anywhere.
_LETTER = "[0-9a-z\u00df-\u00f6\u00f8-\u052f]"


def has_phrase(folded: str, phrase: str) -> bool:
    """The text must have been through `fold_words`."""
    return bool(_pattern(phrase).search(folded))


@lru_cache(maxsize=1024)
def _pattern(phrase: str) -> re.Pattern[str]:
    words = fold_words(phrase)
    start = f"(?<!{_LETTER})" if re.match(_LETTER, words) else ""
    is_short = re.search(f"(?<!{_LETTER}){_LETTER}{{1,{MAX_SHORT_WORD}}}$", words)
    end = f"(?=s?(?!{_LETTER}))" if is_short else ""
    return re.compile(f"{start}{re.escape(words)}{end}" if words else "(?!)")


def fold_words(text: str) -> str:
    """Without letter case and accents, and with one space for any run of spaces and hyphens."""
    return " ".join(fold(text).translate(_HYPHENS).split())
