"""Split text into the words that are indexed and searched for, in any script.

The databases are handed finished words, so that SQLite and PostgreSQL find the same things. What is
stored follows these rules and `fold`: a change needs a migration that empties the `archive` table.
"""

import re
from typing import NamedTuple

from veille.util.text import fold

MAX_WORD_CHARS = 64  # a longer word is known by its start
MIN_PREFIX_CHARS = 4  # "sponsor" also finds "sponsored", but "AI" does not find "aid"

# Scripts in which a word may start anywhere: Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean.
_UNSPACED = (
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\u1100-\u11ff"
    "\u3005-\u3007\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff"
    "\U00020000-\U000323af"
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are no letters to `re`
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_INDIC}])"
_WORD = re.compile(rf"([{_UNSPACED}]+)|({LETTER}+(?:\+\+|#(?!\w))?|[{_EMOJI}])")
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:\+\+|#(?!\w))?")
_QUOTED_OR_BARE = re.compile(r'["“”«»„]([^"“”«»„]*)["“”«»]|(\S+)')
_AMOUNT = re.compile(r"([$€£¥₹₩])\d[\d.,]*|\d[\d.,]* ?([$€£¥₹₩%])")
_CLAUSE_MARKS = re.compile("[\u3001\u3002\uff0c\uff1b\uff1f\uff01]")  # typed where others type a space


class Phrase(NamedTuple):
    """Words that must follow each other."""

    words: tuple[str, ...]
    is_prefix: bool = False  # the last word may go on
    sign: str = ""  # of an amount such as $12 or 5%. The index does not hold it


# One thing that a search asks for: any of these phrases.
Term = tuple[Phrase, ...]


def words_of(text: str) -> list[str]:
    """In an unspaced script each character is a word, and so is each pair: 東, 東京, 京, 京都, 都.

    Any part of such a text is then a phrase of it, and the pairs make that phrase quick to find.
    """
    if text.isascii():  # the same words, sooner
        return [word[:MAX_WORD_CHARS] for word in _ASCII_WORD.findall(text.lower())]
    words = []
    for unspaced, word in _WORD.findall(fold(text)):
        if word:
            words.append(word[:MAX_WORD_CHARS])
        for index, character in enumerate(unspaced):
            words += [unspaced[index - 1 : index + 1], character] if index else [character]
    return words


def is_pair(word: str) -> bool:
    """Whether `words_of` made this word from the two beside it."""
    return len(word) == 2 and bool(re.match(f"[{_UNSPACED}]", word))


def terms_of(query: str) -> list[Term]:
    """What a typed text asks for. Only quotes have a meaning: they ask for exactly these words in a row."""
    terms: list[Term] = []
    for quoted, bare in _QUOTED_OR_BARE.findall(query):
        if amount := _AMOUNT.fullmatch(quoted or bare):
            terms.append((Phrase(tuple(words_of(amount[0])), sign=amount[1] or amount[2]),))
            continue
        if words := words_of(quoted):
            terms.append((Phrase(tuple(words)),))
        parts = (tuple(words_of(part)) for part in _CLAUSE_MARKS.split(bare))
        terms += map(_with_endings, filter(None, parts))
    return list(dict.fromkeys(terms))


def _with_endings(words: tuple[str, ...]) -> Term:
    last = words[-1]
    if len(last) >= MIN_PREFIX_CHARS and not last[-1].isdigit():
        return (Phrase(words, is_prefix=True),)
    if re.fullmatch("[a-z]{3}", last):
        return Phrase(words), Phrase((*words[:-1], f"{last}s"))
    return (Phrase(words),)
