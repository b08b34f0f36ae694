"""Learn what changes at every check: a rotating tip in a page's margin, or a random token in a link.

The evidence is an unbroken run of changes. What stands still for one check is a state, such as a notice
or the address of this week's menu, and is forgotten.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from veille.changes import noise
from veille.changes.diff import MIN_LIKENESS, Edit
from veille.readers.items import Ignored, Item
from veille.readers.links import NewToken, is_download, new_tokens
from veille.readers.vocabulary import has_number_or_status

FLAPS_TO_LEARN = 2  # so many changes are told, and the next is not
MAX_LEARNED = 200
MIN_WORDS = 4  # anything shorter may be a status in words that we do not know
MIN_LINKS_WITH_TOKEN = 3  # so many links that swap the same token at once carry a session's or a build's

_LINK = "link "  # starts the name under which a link is counted


class Flapping(NamedTuple):
    edits: list[Edit]  # those that count
    ignored: list[Ignored]
    flaps: dict[str, int]  # how often each text or link has now changed
    is_learning: bool  # the next check must compare in full, to see what stands still


def drop_flapping(edits: Sequence[Edit], items: Sequence[Item], flaps: Mapping[str, int]) -> Flapping:
    """`items` are all of the new source, and `flaps` is what the last comparison counted."""
    tokens = {at: found for at, edit in enumerate(edits) if (found := _new_tokens(edit))}
    texts = _rotating_texts(edits)
    links = {at: [_LINK + _hash(token.link) for token in found] for at, found in tokens.items()}
    changed = {name for names in (*texts.values(), *links.values()) for name in names}
    still = {_hash(item.text) for item in items if item.marginal} if flaps else set()

    remembered = [name for name in flaps if not (name in changed or name in still or name.startswith(_LINK))]
    counts = {name: flaps[name] for name in remembered[-MAX_LEARNED:]}
    counts |= {name: min(flaps.get(name, 0) + 1, FLAPS_TO_LEARN) for name in sorted(changed)}

    def learned(names: Mapping[int, list[str]]) -> list[int]:
        return [at for at in names if all(flaps.get(name, 0) >= FLAPS_TO_LEARN for name in names[at])]

    rules = dict.fromkeys(learned(texts), "flapping")
    for at in (*learned(links), *_sharing_a_token(tokens)):
        if _says_the_same(edits[at]):
            rules[at] = "token in a link"
    return Flapping(
        [edit for at, edit in enumerate(edits) if at not in rules],
        [Ignored(edits[at].item.text, rule) for at, rule in rules.items()],
        counts,
        is_learning=bool(changed),
    )


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _rotating_texts(edits: Sequence[Edit]) -> dict[int, list[str]]:
    """The hashes of each edit that may be a rotation. Text that only comes or only goes is a notice."""
    found = {at: edit for at, edit in enumerate(edits) if _may_rotate(edit)}
    if not (any(edit.old for edit in found.values()) and any(edit.new for edit in found.values())):
        return {}
    return {at: [_hash(item.text) for item in (edit.old, edit.new) if item] for at, edit in found.items()}


def _may_rotate(edit: Edit) -> bool:
    from rapidfuzz.fuzz import ratio

    for item in filter(None, (edit.old, edit.new)):
        if not item.marginal or len(item.text.split()) < MIN_WORDS:
            return False
        if has_number_or_status(item.text) or is_download(item.link):
            return False
    # A rotating tip is replaced whole. If only a word or two go back and forth, it is a status.
    return not (edit.old and edit.new and ratio(edit.old.text, edit.new.text) >= MIN_LIKENESS)


def _new_tokens(edit: Edit) -> list[NewToken]:
    if not (edit.old and edit.new) or edit.old.link == edit.new.link:
        return []
    return new_tokens(edit.old.link.split(), edit.new.link.split())


def _sharing_a_token(tokens: Mapping[int, list[NewToken]]) -> list[int]:
    links: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for found in tokens.values():
        for token in found:
            links[token.old, token.new].add(token.link)
    return [
        at
        for at, found in tokens.items()
        if all(len(links[token.old, token.new]) >= MIN_LINKS_WITH_TOKEN for token in found)
    ]


def _says_the_same(edit: Edit) -> bool:
    """Whether nothing but its links changed."""
    old, new = (
        [noise.mask(text, []) for text in (item.text, item.section, item.label)]
        for item in (edit.old or edit.item, edit.item)
    )
    return old == new
