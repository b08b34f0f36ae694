"""What code decides alone: that an item has the same words as before, and whether they may be news again."""

from collections.abc import Sequence
from functools import lru_cache

from veille.ledger import framing, keys
from veille.ledger.candidates import LedgerReader
from veille.ledger.items import ReportItem
from veille.ledger.wording import is_short, links, pictures, sentences, wording
from veille.records.ledger import LedgerEntry, Shown, Sighting

PER_KEY = 8
MAX_SENTENCES = 30
BRIEF_WORDS = 3
RETOLD_SHARE = 0.25  # of an item's words, which may be new though it only tells an old story again


def told_as(item: ReportItem, ledger: LedgerReader) -> list[LedgerEntry]:
    """The entry with the item's words under the same headings; or the entries that it strings together."""
    if entry := _told(item.text, item, ledger):
        return [entry]
    parts = sentences(item.text)
    if item.blocks[0].kind == "code" or not 1 < len(parts) <= MAX_SENTENCES:
        return []
    found: list[LedgerEntry] = []
    start = 0
    for end in range(1, len(parts) + 1):
        if entry := _told(" ".join(parts[start:end]), item, ledger):
            found.append(entry)
            start = end
    return found if start == len(parts) else []


def says_the_same(text: str, earlier: str) -> bool:
    """A link or a picture may be left out, but not exchanged."""
    if keys.words(text) != keys.words(earlier) or not links(text) <= links(earlier):
        return False
    ours, theirs = pictures(text), pictures(earlier)
    return ours == theirs or not (ours and theirs)


def is_brief(item: ReportItem) -> bool:
    """Whether it says too little to tell one occasion from another, like "Backup failed"."""
    return is_short(item.text, BRIEF_WORDS) and not links(item.text) and not any(map(str.isdigit, item.text))


def is_on_another_day(item: ReportItem, entry: LedgerEntry) -> bool:
    ours, theirs = (
        [date for heading in under for date in framing.dates(heading)] for under in (item.under, entry.under)
    )
    return bool(ours and theirs) and ours != theirs


def replaces(later: str, earlier: str) -> bool:
    """Whether two items open alike and end differently, as two states of one thing do."""
    (our_links, our_label, ours), (their_links, their_label, theirs) = _as_state(later), _as_state(earlier)
    if our_links and their_links and our_links.isdisjoint(their_links):
        return False
    if ours == theirs:
        return False
    opening = next((at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), len(ours))
    return opening >= 0.4 * min(len(ours), len(theirs)) or (our_label == their_label and is_short(earlier, 8))


@lru_cache(512)  # each item is compared with many others
def _as_state(text: str) -> tuple[frozenset[str], str, str]:
    """Its links, and the wording of its label and of all of it."""
    return links(text), wording(text.replace("：", ":").partition(": ")[0]), wording(text)


def may_concern(later: str, item: ReportItem) -> bool:
    """Whether a later item may be about the same thing. Most of what another job tells is not."""
    shared = keys.terms(later).keys() & keys.terms(item.text).keys()
    has_common = links(later) & links(item.text) or not all(map(keys.is_slight, shared))
    return bool(has_common) or is_brief(item) or replaces(later, item.text)


def is_another_page(item: ReportItem, likest: Sequence[LedgerEntry], watched: frozenset[str]) -> bool:
    """Whether its one link is new, and leads to the same site as that of its likest earlier item.

    Two sites may tell one story, but two pages of one site are two things, however alike they sound,
    unless the item has no name or figure of its own and hardly another word: an outlet may retell its story.
    A link to a `watched` page only says where the item was seen.
    """
    terms = keys.terms(item.text)
    own = terms.keys() - keys.terms(likest[0].text).keys()
    if len(own) <= len(terms) * RETOLD_SHARE and not any(terms[each] or each[0].isdigit() for each in own):
        return False
    ours, theirs = links(item.text) - watched, links(likest[0].text)
    if len(ours) != 1 or len(theirs) != 1 or any(ours <= links(entry.text) for entry in likest):
        return False
    shorter, longer = sorted((f".{link.partition('/')[0]}" for link in (*ours, *theirs)), key=len)
    return longer.endswith(shorter)


def shown_again(shown: Shown, since: Sequence[Sighting]) -> set[str]:
    """The lines that the source has lost since an item was told, and now has again."""
    lost = {line for sighting in since for line in sighting.shown.removed}
    return lost.union(shown.removed).intersection(shown.added)


def _told(text: str, item: ReportItem, ledger: LedgerReader) -> LedgerEntry | None:
    ids = {
        each for ids in ledger.holders(keys.of_wording(text, item.under), PER_KEY).values() for each in ids
    }
    for entry in sorted(ledger.entries(ids), key=lambda entry: (-entry.sent, -entry.id)):
        if says_the_same(text, entry.text) and keys.subjects(item.under) == keys.subjects(entry.under):
            return entry
    return None
