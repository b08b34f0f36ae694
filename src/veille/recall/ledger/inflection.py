"""Whether two words outside English are forms of one word.

A stemmer would also join the future to the past, and "will launch" then "launched" is news. So only the
endings that are listed together may be exchanged, and no list has a future or an infinitive of its own.
"""

import unicodedata
from dataclasses import replace
from os.path import commonprefix

from veille.recall.ledger.claims import Claim
from veille.recall.ledger.words import Word

MIN_ROOT = 3

_ENDINGS = [
    frozenset(ending.strip("-") for ending in line.split())
    for line in (
        "e es ent é ée és ées",  # French
        "it issent i ie is ies",
        "a an ó aron ado ada ados adas ato ata ati ou",  # Spanish, Italian, Portuguese
        "e en ió ieron ido ida idos idas",
        "- e en er es em n s",  # German nouns and adjectives
        "t te ten",
        "a ają ał ała ało ali ył yła yło yli ił iła iło ili ano ono ony ona one any ana ane",  # Polish
        "uje ują ował owała owało owali owano",
        "- ę ą u ów ach ami em owi",
        "ил ила ило или ен ена ено ены ает ают яет яют ал ала ало али ан ана ано аны",  # Russian
        "ился илась илось ились ается аются яется яются",
        "- а ы и у е я ю ь ой ом ов ей ам ами ах",
        "ый ий ая ое ые ие ой ую ых их ым ом ого ому",
    )
]
_ENGLISH = frozenset(["the", "of", "is", "are", "and", "for", "with", "to", "now", "its", "from", "at"])


def aligned(new: Claim, old: Claim) -> Claim:
    """`new`, with each word that `old` has in another form given the meaning that it has there."""
    if any(word.text in _ENGLISH for word in (*new.words, *old.words)):
        return new
    spare = [word for word in old.words if word.meaning and word.meaning not in new.terms]

    def align(word: Word) -> Word:
        if not word.meaning or word.meaning in old.terms or word.is_name:
            return word
        # A first word has a capital anyway, so it may be a name: Daniel, Daniele.
        opens = word is new.words[0]
        forms = (other for other in spare if not (opens and other is old.words[0] and word.text.isascii()))
        meaning = next((other.meaning for other in forms if _are_forms(word.text, other.text)), word.meaning)
        return word._replace(meaning=meaning)

    return replace(new, words=tuple(map(align, new.words))) if spare else new


def _are_forms(one: str, other: str) -> bool:
    one, other = (
        word.removeprefix("ge") if word.endswith("t") else word  # a German participle
        for word in (unicodedata.normalize("NFC", each).replace("è", "e") for each in (one, other))
    )
    if not (one + other).isalpha() or any(word.endswith(("yda", "oda", "eda")) for word in (one, other)):
        return False  # Polish "wyda" is a future that ends like a present
    shared = len(commonprefix([one, other]))  # noqa: RUF071
    roots = range(MIN_ROOT + (one + other).isascii(), shared + 1)
    return any({one[root:], other[root:]} <= endings for root in roots for endings in _ENDINGS)
