"""What is derived from an item's text to find it again: its wording, its links and its terms."""

import re
import zlib
from collections.abc import Sequence
from hashlib import blake2b
from itertools import combinations

from veille.ledger import framing
from veille.ledger.wording import in_the_active, links, without_links, wording

# Raise it with any change to what `stored` returns, here or in `wording` and `framing`.
# Each job's keys are then rebuilt from its texts, before they are next used.
VERSION = 2

STORED_TERMS, STORED_PAIRED = 14, 6
STORED_LINKS = 40
MAX_READ = 4_000  # the characters of an item that give its terms
STEM = 5
MIN_HEADLINE = 25

# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean do not part their stems with spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
_TERM = re.compile(rf"([{_UNSPACED}]+)|(\d+(?:[.,]\d+)*)|((?:[^\W\d_{_UNSPACED}]|[{_MARKS}])+)")


def words(text: str) -> str:
    """What two tellings must share to be the same. Code has no style to ignore."""
    if text.startswith(("```", "~~~")):
        return "\n".join(line for line in text.split("\n") if not line.startswith(("```", "~~~")))
    return in_the_active(wording(text)) or " ".join(sorted(links(text))) or text


def subjects(under: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(framing.subject, under)))


def with_headline(text: str, under: Sequence[str]) -> str:
    """A long heading is likely to name the story, where a short one names a section."""
    if under and len(under[-1]) >= MIN_HEADLINE and "|" not in under[-1] and not framing.dates(under[-1]):
        return f"{under[-1]}\n{text}"
    return text


def terms(text: str) -> dict[str, bool]:
    """The stems, numbers and pairs of unspaced characters, and whether each looks like a name or a number."""
    found: dict[str, bool] = {}
    for run, number, word in _TERM.findall(without_links(text[:MAX_READ])):
        if word:
            found[word[:STEM].casefold()] = word[0].isupper()
        elif number:
            found[number.replace(",", "")] = len(number) > 2
        else:
            found.update((run[at : at + 2], False) for at in range(max(len(run) - 1, 1)))
    return found


def of_wording(text: str, under: Sequence[str]) -> list[int]:
    """The first finds these words anywhere, the second among any number of like items elsewhere."""
    said = words(text)
    return [key("=", said), key("==", said, *subjects(under), *sorted(links(text)))]


def of_link(address: str) -> int:
    return key("link", address)


def of_terms(found: dict[str, bool], singles: int, paired: int) -> list[int]:
    """Keys for some terms, and for each pair of the first few: in a long history only pairs are rare.

    Names and numbers come first. The rest go by a hash, so that two tellings tend to choose the same.
    """
    chosen = sorted(found, key=lambda term: (not found[term], is_slight(term), zlib.crc32(term.encode())))
    groups = [*combinations(chosen[:singles], 1), *combinations(chosen[:paired], 2)]
    return [key("terms", *sorted(group)) for group in groups]


def stored(text: str, under: Sequence[str]) -> tuple[int, ...]:
    whole = with_headline(text, under)
    by_link = map(of_link, sorted(links(whole))[:STORED_LINKS])
    return tuple({*of_wording(text, under), *by_link, *of_terms(terms(whole), STORED_TERMS, STORED_PAIRED)})


def key(*parts: str) -> int:
    joined = "\n".join(parts).encode(errors="replace")
    return int.from_bytes(blake2b(joined, digest_size=8).digest(), signed=True)


def is_slight(term: str) -> bool:
    return term.isascii() and len(term) < 4
