"""What an item claims: its terms, whose they are, and the keys that find it again."""

import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

from veille.recall.ledger import vocabulary
from veille.recall.ledger.words import Word, meanings, read

MAX_ITEM_CHARS = 4_000  # a longer item is matched only as it is written
MIN_LEAD_TERMS = 3
MIN_TERMS_TO_OMIT = 5

(RELEASE,) = meanings("release")
WELL, UNWELL = meanings(vocabulary.WELL) - {RELEASE}, meanings(vocabulary.UNWELL)
NEGATIONS, EVENTS = meanings(vocabulary.NEGATIONS), meanings(vocabulary.EVENTS)
STATUS = WELL | UNWELL | NEGATIONS

(ADD,), (SUPPORT,) = meanings("add"), meanings("support")
ARRIVALS = frozenset([ADD, RELEASE])
DAY = "@"  # marks the term of a scope that is a heading's date

_TELLING = frozenset(["reports", "reported", "says", "said"])
_CURRENCIES, _PRICE = meanings("$ € £"), meanings("price")
_MARKS = {
    "well": "✅✔✓☑🟢🟩💚👍",
    "unwell": "❌✖✗✘🔴🟥⛔🚫🛑👎",
    "doubtful": "⚠🟡🟠🟨🟧⏳",
    "open": "☐⬜⚪",
    "rising": "↑⬆▲🔺📈↗",
    "falling": "↓⬇▼🔻📉↘",
}
_MARK_OF = {sign: mark for mark, signs in _MARKS.items() for sign in signs}
_MARK = re.compile(f"[{''.join(_MARK_OF)}★⭐]")
_BOX = re.compile(r"^\[([ xX])\](?!\()")


@dataclass(frozen=True)
class Claim:
    text: str
    scope: tuple[str, ...]  # the terms of the subjects that it stands under
    words: tuple[Word, ...]
    links: tuple[str, ...]
    marks: tuple[str, ...]  # the ticks, lights and arrows that may be all it says of a state
    literal: bool

    @cached_property
    def terms(self) -> tuple[str, ...]:
        return terms_of(self.words)

    @cached_property
    def lead(self) -> tuple[str, ...]:
        """The terms of the opening clauses, as few as can stand alone."""
        ends = [at for at in range(1, len(self.words)) if self.words[at].clause != self.words[at - 1].clause]
        leads = (terms_of(self.words[:end]) for end in ends)
        return next((lead for lead in leads if len(lead) >= MIN_LEAD_TERMS), self.terms)

    @cached_property
    def wording(self) -> str:
        """The item as written, less its style."""
        if self.literal:
            return "\n".join(line.rstrip() for line in self.text.strip().split("\n"))
        return " ".join(word.text for word in self.words)

    @property
    def subjects(self) -> tuple[str, ...]:
        return tuple(term for term in self.scope if not term.startswith(DAY))

    @property
    def day(self) -> str:
        return next((term for term in self.scope if term.startswith(DAY)), "")

    @property
    def is_event(self) -> bool:
        current = vocabulary.CURRENT.split()
        return any(word.meaning in EVENTS for word in self.words) and not any(
            word.text in current for word in self.words
        )

    def keys(self, *, stored: bool) -> list[int]:
        """Two claims that match share one of these, so a lookup costs the same in a ledger of any size."""
        groups: list[Iterable[str]] = [[f"={self.wording}", *self.scope, *self.links, *self.marks]]
        if not self.literal:
            groups += [[*self.terms, *self.scope, *self.links], [*self.terms, *self.scope], self.terms]
            groups += [self.lead] if stored else []
            groups.append(["~", *roots(self.terms)])
            groups += [self.links] if self.links else []
        if len(self.terms) >= MIN_TERMS_TO_OMIT:
            # A word that is left out spoils only one of the two halves.
            groups += [
                [f"/{half}", *(t for t in self.terms if is_number(t) or zlib.crc32(t.encode()) % 2 == half)]
                for half in (0, 1)
            ]
        return list(dict.fromkeys(map(_digest, groups)))


def claim(text: str, scope: Sequence[str] = (), *, literal: bool = False) -> Claim:
    if literal or len(text) > MAX_ITEM_CHARS:
        return Claim(text, tuple(scope), (), (), (), literal=True)
    plain = _BOX.sub(lambda box: "☐" if box[1] == " " else "☑", text)
    words, links = read(plain)
    marks = tuple(_MARK_OF.get(sign, "star") for sign in _MARK.findall(plain))
    return Claim(text, tuple(scope), tuple(words), tuple(links), marks, literal=not (words or links))


def terms_of(words: Sequence[Word]) -> tuple[str, ...]:
    """The meanings, in order. "Released and now available" says one thing once, as does "costs $5"."""
    terms: list[str] = []
    for at, word in enumerate(words):
        if word.meaning and not (word.meaning == RELEASE and RELEASE in terms) and not _only_tells(words, at):
            terms.append(word.meaning)
    if ADD in terms and SUPPORT in terms[terms.index(ADD) :] and not NEGATIONS.intersection(terms):
        terms.remove(ADD)  # "adds support for" is "supports"
    if _CURRENCIES.intersection(terms):
        return tuple(term for term in terms if term not in _PRICE)
    return tuple(terms)


def _only_tells(words: Sequence[Word], at: int) -> bool:
    """The verb of "Acme reports delays", but not the noun of "Sales reports are delayed"."""
    if at != 1 or words[at].text not in _TELLING or len(words) < MIN_TERMS_TO_OMIT:
        return False
    before, after = words[0], words[2]
    opens_clause = bool(after.meaning) or after.text in ("a", "an", "the", "that", "its")
    is_verb = any(word.text.endswith("ed") or word.meaning in EVENTS for word in (before, after))
    return bool(before.meaning) and opens_clause and not is_verb


def roots(terms: Iterable[str]) -> set[str]:
    """What is left of the terms in any inflection. Claims that match have the same, or fewer."""
    return {
        term if is_number(term) else term.removeprefix("ge").replace("è", "e")[:3]
        for term in terms
        if term not in ARRIVALS
    }


def is_number(term: str) -> bool:
    return term.lstrip("+-")[:1].isdigit()


def _digest(terms: Iterable[str]) -> int:
    joined = "\n".join(sorted(set(terms))).encode(errors="replace")
    return int.from_bytes(blake2b(joined, digest_size=8).digest(), signed=True)
