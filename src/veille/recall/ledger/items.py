"""Find the items of a report, and what each restates in the ledger or earlier in the report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from veille.recall.ledger import framing, matching, sentences
from veille.recall.ledger.claims import STATUS, Claim, claim, is_number, roots
from veille.recall.ledger.outline import Node
from veille.records.ledger import Entry

MAX_CANDIDATES = 8  # for each key, the latest


class Shelf(Protocol):
    """One job's ledger, to read."""

    def find(self, keys: Sequence[int], limit: int) -> list[Entry]: ...
    def about(self, topic: str) -> list[Entry]: ...
    def recent(self) -> list[Entry]: ...


@dataclass(eq=False)
class Item:
    node: Node
    claim: Claim
    parent: Node | None
    entry: Entry | None = None  # what it restates in the ledger
    stray: Entry | None = None  # what it restates, but for the heading
    twin: "Item | None" = None  # what it restates in this report
    send: bool = True


def identify(tree: Sequence[Node], shelf: Shelf) -> list[Item]:
    """The report's items, each with what it restates."""
    wholes = list(_items(tree, (), (), framed=True)) or list(_items(tree, (), (), framed=False))
    items = [part for whole in wholes for part in _parts(whole, shelf)]
    earlier: dict[int, list[Item]] = {}
    for item in items:
        keys = item.claim.keys(stored=False)
        twins = (twin for key in keys for twin in earlier.get(key, ())[-MAX_CANDIDATES:])
        item.twin = next((twin for twin in twins if _are_twins(item, twin)), None)
        for key in () if item.twin else keys:
            earlier.setdefault(key, []).append(item)
    _follow_retitled({item: item.stray for item in items if item.stray and not item.entry}, items)
    return items


def _look_up(item: Item, shelf: Shelf) -> Item:
    for entry, old in _restated(item.claim, shelf.find(item.claim.keys(stored=False), MAX_CANDIDATES)):
        if matching.same_subject(item.claim, old):
            item.entry = entry
            break
        item.stray = item.stray or entry
    return item


def _parts(whole: Item, shelf: Shelf) -> list[Item]:
    """A paragraph is as many items as it has sentences. Anything else is parted only if all of it is old."""
    node, scope = whole.node, whole.claim.scope
    if _look_up(whole, shelf).entry or node.children or node.kind not in ("line", "bullet"):
        return [whole]
    texts = sentences.split(node.text)
    is_paragraph = node.kind == "line" and len(texts) > 1
    texts = texts if texts[1:] else sentences.clauses(node.text)
    parts: list[Item] = []
    context: tuple[str, ...] = ()
    for sentence in map(claim, texts if texts[1:] else ()):
        if not framing.is_idle(sentence):
            # "Delivery is free" is about whatever came before it.
            context = () if sentences.is_complete(sentence) else context
            part = Item(node, replace(sentence, scope=(*scope, *context)), whole.parent)
            parts.append(_look_up(part, shelf))
            context = context or framing.subject(sentence)
    return parts if parts and (is_paragraph or all(part.entry for part in parts)) else [whole]


def _items(
    nodes: Sequence[Node], above: tuple[Node, ...], scope: tuple[str, ...], framed: bool
) -> Iterator[Item]:
    """With `framed`, headings and chatter are not items: they go or stay with what they surround."""
    for node in nodes:
        if node.kind != "rule" and not (framed and _is_frame(node)):
            day = next(filter(None, (framing.day(each.claim, node.claim) for each in reversed(above))), ())
            yield Item(node, replace(node.claim, scope=(*scope, *day)), above[-1] if above else None)
        if node.children:
            named = () if node.kind == "columns" else framing.subject(node.claim)
            inner = tuple(dict.fromkeys([*scope, *named]))[-framing.MAX_SCOPE_TERMS :]
            yield from _items(node.children, (*above, node), inner, framed)


def _is_frame(node: Node) -> bool:
    if not node.children:
        return node.kind in ("line", "lead-in", "heading") and framing.is_idle(node.claim)
    if node.kind in ("heading", "lead-in") or node.text.rstrip("*_").endswith(":"):
        return not framing.speaks(node.claim)
    return node.kind == "columns" or framing.is_chatter(node.claim) or not framing.subject(node.claim)


def _restated(new: Claim, candidates: Sequence[Entry]) -> Iterator[tuple[Entry, Claim]]:
    ours = roots(new.terms)
    for entry in sorted(candidates, key=lambda entry: (entry.scope != new.scope, -entry.sent)):
        if ours <= roots(entry.trace.terms.split()):  # spares reading most of them
            old = claim(entry.text, entry.scope, literal=new.literal)
            if matching.repeats(new, old := replace(old, links=entry.links)):
                yield entry, old


def _are_twins(item: Item, earlier: Item) -> bool:
    one, other = item.claim, earlier.claim
    if not (item.parent is earlier.parent or matching.stands_alone(one)) or one.literal != other.literal:
        return False
    adds_link = bool(set(one.links) - set(other.links))
    return not adds_link and matching.same_subject(one, other) and matching.repeats(one, other)


def _follow_retitled(strays: dict[Item, Entry], items: Sequence[Item]) -> None:
    """If several items that name their own subjects move together, it is the heading that changed."""
    scopes = {item.claim.scope for item in items}
    moves: dict[tuple[tuple[str, ...], tuple[str, ...]], list[Item]] = {}
    for item, entry in strays.items():
        differing = set(item.claim.scope) ^ set(entry.scope)
        if (
            entry.scope not in scopes
            and not item.claim.day
            and not any(is_number(term) or term in STATUS for term in differing)
            and matching.stands_alone(item.claim)
            and framing.names_its_subject(item.claim)
        ):
            moves.setdefault((entry.scope, item.claim.scope), []).append(item)
    for moved in moves.values():
        for item in moved if len(moved) > 1 else ():
            item.entry = strays[item]
