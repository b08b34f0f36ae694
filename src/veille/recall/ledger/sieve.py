"""Decide, item by item, what of a report is sent, and what the ledger has to learn from it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Protocol

from veille.recall.ledger import framing, matching, outline, states
from veille.recall.ledger.claims import STATUS, Claim, claim, is_number
from veille.recall.ledger.outline import Node
from veille.records import Suppressed
from veille.records.ledger import Changes, Draft, Entry

MAX_CANDIDATES = 8  # for each key, the latest


class Shelf(Protocol):
    """One job's ledger, to read."""

    def find(self, keys: Sequence[int], limit: int) -> list[Entry]: ...
    def about(self, topic: str) -> list[Entry]: ...
    def recent(self) -> list[Entry]: ...


@dataclass(frozen=True)
class Sifted:
    report: str | None  # None if nothing is left
    suppressed: tuple[Suppressed, ...] = ()
    changes: Changes = field(default_factory=Changes)


@dataclass(eq=False)
class _Item:
    node: Node
    claim: Claim
    parent: Node | None
    entry: Entry | None = None  # what it restates in the ledger
    twin: "_Item | None" = None  # what it restates in this report
    send: bool = True


def sift(report: str, shelf: Shelf, now: datetime) -> Sifted:
    roots = outline.parse(report)
    items = _identify(roots, shelf)
    _decide(items, shelf)
    by_node = {item.node: item for item in items}
    dropped: set[Node] = set()
    anything_left = _prune(roots, by_node, dropped)
    suppressed = tuple(_suppressed(item, now) for item in items if item.node in dropped)
    if not suppressed:
        return Sifted(report, (), _changes(items))
    return Sifted(outline.without(report, dropped) if anything_left else None, suppressed, _changes(items))


def enter(report: str, shelf: Shelf) -> Changes:
    """What the ledger learns from a report that is sent whole."""
    return _changes(_identify(outline.parse(report), shelf))


def _identify(roots: Sequence[Node], shelf: Shelf) -> list[_Item]:
    """The report's items, each with what it restates."""
    items = list(_items(roots, None, (), framed=True)) or list(_items(roots, None, (), framed=False))
    earlier: dict[int, list[_Item]] = {}
    elsewhere: dict[_Item, Entry] = {}
    for item in items:
        keys = item.claim.keys(stored=False)
        for entry, old in _restated(item.claim, shelf.find(keys, MAX_CANDIDATES)):
            if matching.same_subject(item.claim, old):
                item.entry = entry
                break
            elsewhere.setdefault(item, entry)
        twins = (twin for key in keys for twin in earlier.get(key, ())[-MAX_CANDIDATES:])
        item.twin = next((twin for twin in twins if _are_twins(item, twin)), None)
        for key in () if item.twin else keys:
            earlier.setdefault(key, []).append(item)
    _follow_retitled({item: entry for item, entry in elsewhere.items() if not item.entry}, items)
    return items


def _items(
    nodes: Sequence[Node], parent: Node | None, scope: tuple[str, ...], framed: bool
) -> Iterator[_Item]:
    """With `framed`, headings and chatter are not items: they go or stay with what they surround."""
    for node in nodes:
        if node.kind != "rule" and not (framed and _is_frame(node)):
            yield _Item(node, replace(node.claim, scope=scope), parent)
        if node.children:
            named = () if node.kind == "columns" else framing.subject(node.claim)
            inner = tuple(dict.fromkeys([*scope, *named]))[-framing.MAX_SCOPE_TERMS :]
            yield from _items(node.children, node, inner, framed)


def _is_frame(node: Node) -> bool:
    if not node.children:
        plain = node.kind in ("line", "lead-in", "heading")
        return plain and framing.is_chatter(node.claim) and not STATUS.intersection(node.claim.terms[-1:])
    if node.kind in ("heading", "lead-in") or node.text.rstrip("*_").endswith(":"):
        return not framing.speaks(node.claim)
    return node.kind == "columns" or framing.is_chatter(node.claim) or not framing.subject(node.claim)


def _restated(new: Claim, candidates: Sequence[Entry]) -> Iterator[tuple[Entry, Claim]]:
    terms = set(new.terms)
    for entry in sorted(candidates, key=lambda entry: (entry.scope != new.scope, -entry.sent)):
        if terms.issubset(entry.trace.terms.split()):  # spares reading most of them
            old = claim(entry.text, entry.scope, literal=new.literal)
            if matching.repeats(new, old := replace(old, links=entry.links)):
                yield entry, old


def _are_twins(item: _Item, earlier: _Item) -> bool:
    one, other = item.claim, earlier.claim
    if not (item.parent is earlier.parent or matching.stands_alone(one)) or one.literal != other.literal:
        return False
    adds_link = bool(set(one.links) - set(other.links))
    return not adds_link and matching.same_subject(one, other) and matching.repeats(one, other)


def _follow_retitled(strays: dict[_Item, Entry], items: Sequence[_Item]) -> None:
    """If several items that name their own subjects move together, it is the heading that changed."""
    scopes = {item.claim.scope for item in items}
    moves: dict[tuple[tuple[str, ...], tuple[str, ...]], list[_Item]] = {}
    for item, entry in strays.items():
        differing = set(item.claim.scope) ^ set(entry.scope)
        if (
            entry.scope not in scopes
            and not any(is_number(term) or term in STATUS for term in differing)
            and matching.stands_alone(item.claim)
            and framing.names_its_subject(item.claim)
        ):
            moves.setdefault((entry.scope, item.claim.scope), []).append(item)
    for moved in moves.values():
        for item in moved if len(moved) > 1 else ():
            item.entry = strays[item]


def _decide(items: Sequence[_Item], shelf: Shelf) -> None:
    places = {item.entry.id: at for at, item in enumerate(items) if item.entry}
    mentions = Counter(item.entry.id for item in items if item.entry)
    recent = shelf.recent() if places else []
    for at, item in enumerate(items):
        item.send = not (item.entry or item.twin)
        if item.twin and not item.entry:
            item.send = _interrupted(item, items[max(at - MAX_CANDIDATES, 0) : at])
        elif (entry := item.entry) and places[entry.id] == at:
            others = {other.id: other for other in (*recent, *shelf.about(entry.trace.topic))}
            overtakers = states.overtakers(entry, list(others.values()))
            item.send = any(_returns(entry, other, places, mentions[entry.id]) for other in overtakers) or (
                mentions[entry.id] > entry.times
                and _interrupted(item, items[max(at - MAX_CANDIDATES, 0) : at])
            )


def _returns(entry: Entry, overtaker: Entry, places: dict[int, int], mentions: int) -> bool:
    """Whether an overtaken state is back. Beside what overtook it, it is only history."""
    if overtaker.id not in places:
        return True
    if mentions > entry.times:
        return True
    # A job that did not retell its history then, and now ends on the older state.
    was_left_out = entry.seen < overtaker.sent
    return (
        bool(entry.trace.health)
        and was_left_out
        and places[overtaker.id] < places[entry.id]
        and entry.trace.topic == overtaker.trace.topic
    )


def _interrupted(item: _Item, before: Sequence[_Item]) -> bool:
    """Whether another state stands between an item and its twin: down, up, down."""
    if item.twin not in before:
        return False
    between = before[before.index(item.twin) + 1 :]
    ours = states.trace(item.claim)
    return any(states.contradicts(ours, states.trace(other.claim)) for other in between)


def _prune(nodes: Sequence[Node], items: dict[Node, _Item], dropped: set[Node]) -> bool:
    """Add to `dropped` what goes, and say whether any news stays."""
    any_news = False
    for node in nodes:
        item = items.get(node)
        is_news = bool(item and item.send)
        if is_news and item and not item.entry and node.kind == "bullet":
            any_news = True  # a new bullet is sent with all its details
            continue
        below: set[Node] = set()
        stays = _prune(node.children, items, below) or is_news
        if stays:
            dropped |= below
        elif item or below:
            dropped |= {node, *below, *node.children}
        any_news |= stays
    _drop_idle_rules(nodes, dropped)
    return any_news


def _drop_idle_rules(nodes: Sequence[Node], dropped: set[Node]) -> None:
    left = [node for node in nodes if node not in dropped]
    if len(left) < len(nodes):
        dropped.update(
            node
            for at, node in enumerate(left)
            if node.kind == "rule" and (at in (0, len(left) - 1) or left[at - 1].kind == "rule")
        )


def _suppressed(item: _Item, now: datetime) -> Suppressed:
    if item.entry:
        first, wording = item.entry.first_reported_at, item.entry.text
    else:
        first, wording = now, (item.twin or item).claim.text
    return Suppressed(text=item.claim.text, first_reported_at=first, reported_as=wording)


def _changes(items: Sequence[_Item]) -> Changes:
    known = [(item, item.entry) for item in items if item.entry]
    times = Counter(item.twin or item for item in items if item.send)
    return Changes(
        added=tuple(_draft(item.claim, times[item]) for item in items if not (item.entry or item.twin)),
        sent=tuple(dict.fromkeys(entry.id for item, entry in known if item.send)),
        seen=tuple(dict.fromkeys(entry.id for _, entry in known)),
        linked=tuple(
            (entry.id, item.claim.links) for item, entry in known if item.claim.links and not entry.links
        ),
    )


def _draft(item: Claim, times: int) -> Draft:
    return Draft(
        text=item.text,
        scope=item.scope,
        links=item.links,
        trace=states.trace(item),
        times=times,
        keys=tuple(item.keys(stored=True)),
    )
