"""Decide, item by item, what of a report is sent, and what the ledger has to learn from it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from veille.recall.ledger import outline, sentences, states
from veille.recall.ledger.claims import Claim
from veille.recall.ledger.items import MAX_CANDIDATES, Item, Shelf, identify
from veille.recall.ledger.outline import Node
from veille.records import Suppressed
from veille.records.ledger import Changes, Draft, Entry


@dataclass(frozen=True)
class Sifted:
    report: str | None  # None if nothing is left
    suppressed: tuple[Suppressed, ...] = ()
    changes: Changes = field(default_factory=Changes)


def sift(report: str, shelf: Shelf, now: datetime) -> Sifted:
    tree = outline.parse(report)
    items = identify(tree, shelf)
    _decide(items, shelf)
    by_node: dict[Node, list[Item]] = {}
    for item in items:
        by_node.setdefault(item.node, []).append(item)
    dropped: set[Node] = set()
    anything_left = _prune(tree, by_node, dropped)
    cut = {item for node, parts in by_node.items() if node not in dropped for item in _spare(parts)}
    suppressed = tuple(_suppressed(item, now) for item in items if item.node in dropped or item in cut)
    if not suppressed:
        return Sifted(report, (), _changes(items))
    shortened = {node: _shortened(by_node[node], cut) for node in {item.node for item in cut}}
    left = outline.without(report, dropped, shortened) if anything_left else None
    return Sifted(left, suppressed, _changes(items))


def enter(report: str, shelf: Shelf) -> Changes:
    """What the ledger learns from a report that is sent whole."""
    return _changes(identify(outline.parse(report), shelf))


def _decide(items: Sequence[Item], shelf: Shelf) -> None:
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
            # Beside anything that was reported meanwhile, a state that had lapsed is only history.
            if states.lapsed(entry, recent) and not any(
                other.entry and other.entry.sent > entry.seen for other in items
            ):
                item.send = True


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


def _interrupted(item: Item, before: Sequence[Item]) -> bool:
    """Whether another state stands between an item and its twin: down, up, down."""
    if item.twin not in before:
        return False
    between = before[before.index(item.twin) + 1 :]
    ours = states.trace(item.claim)
    return any(states.contradicts(ours, states.trace(other.claim)) for other in between)


def _spare(parts: Sequence[Item]) -> list[Item]:
    """The old sentences that a paragraph with news can lose: neither they nor the next need another."""
    if len(parts) < 2 or parts[0].node.kind != "line" or not any(part.send for part in parts):
        return []
    if len(sentences.split(parts[0].node.text)) < 2:
        return []  # clauses are not cut out of their sentence
    stories: list[list[Item]] = []
    for part in parts:
        if not stories or sentences.is_complete(part.claim):
            stories.append([])
        stories[-1].append(part)
    return [part for story in stories if not any(each.send for each in story) for part in story]


def _shortened(parts: Sequence[Item], cut: set[Item]) -> str:
    left = sentences.split(parts[0].node.text)[::-1]  # of twins, the later one goes
    for part in cut.intersection(parts):
        left.remove(part.claim.text)
    return sentences.join(left[::-1])


def _prune(nodes: Sequence[Node], items: dict[Node, list[Item]], dropped: set[Node]) -> bool:
    """Add to `dropped` what goes, and say whether any news stays."""
    any_news = False
    for node in nodes:
        parts = items.get(node, [])
        is_news = any(part.send for part in parts)
        if is_news and not parts[0].entry and node.kind == "bullet":
            any_news = True  # a new bullet is sent with all its details
            continue
        below: set[Node] = set()
        stays = _prune(node.children, items, below) or is_news
        if stays:
            dropped |= below
        elif parts or below:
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


def _suppressed(item: Item, now: datetime) -> Suppressed:
    if item.entry:
        first, wording = item.entry.first_reported_at, item.entry.text
    else:
        first, wording = now, (item.twin or item).claim.text
    return Suppressed(text=item.claim.text, first_reported_at=first, reported_as=wording)


def _changes(items: Sequence[Item]) -> Changes:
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
