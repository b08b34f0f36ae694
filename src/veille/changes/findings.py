"""Turn the edits of a comparison into findings. One entry, card or record is one finding."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import groupby

from veille.changes import entries
from veille.changes.cards import key_of
from veille.changes.diff import Edit, heading_path
from veille.changes.grouping import group_cards
from veille.changes.normalise import ComparableSource
from veille.masking.redact import redact_url
from veille.readers.feeds import date_of
from veille.readers.items import PATH_SEPARATOR, EntryDetails, Item, RecordPart
from veille.readers.links import destination, is_download, without_tracking
from veille.records.findings import EntryKey, Finding
from veille.util.text import shorten

MAX_TITLE_CHARS = 200
MAX_LINKS_CHARS = 2_000
MAX_RECORD_CHARS = 20_000  # a longer record is told in several findings
MAX_SUMMARY_CHARS = 1_000  # of a new entry, whose start is all that a digest shows

_NewFinding = Callable[..., Finding]
_Entry = tuple[str, EntryDetails]  # with its link


def findings_from(
    edits: Sequence[Edit],
    old: ComparableSource | None,
    new: ComparableSource,
    *,
    source: str,
    seen_at: datetime,
    url: str = "",
) -> list[Finding]:
    """The findings, in the order of the source. `url` is what a heading's anchor is added to."""
    make = partial(Finding, source=source, seen_at=seen_at)
    url = url if redact_url(url) == url else ""  # an address with a secret is no link to hand out
    lines = [edit for edit in edits if not (edit.item.entry or edit.item.part or edit.is_card)]
    return [
        *(_of_entries(edits, old, new, make) if any(edit.item.entry for edit in edits) else ()),
        *(_of_card(edit, make) for edit in edits if edit.is_card),
        *(_of_lines(group, url, make) for group in group_cards(lines)),
        *_of_records(edits, make),
    ]


def entry_keys(source: ComparableSource) -> list[EntryKey]:
    """The identity of each entry that a feed shows now. Other sources have none."""
    return list(_keys(source).values())


def with_links(item: Item, known: str = "") -> str:
    """An item's text, followed by those of its links that neither it nor `known` shows."""
    links = [link for link in item.link.split() if link not in item.text and link != known]
    shown = " ".join(f"<{link}>" for link in links)
    return f"{item.text} {shorten(shown, MAX_LINKS_CHARS)}" if links else item.text


def _keys(source: ComparableSource) -> dict[_Entry, EntryKey]:
    forms: defaultdict[_Entry, dict[str, None]] = defaultdict(dict)
    for item, form in zip(source.items, source.normalized, strict=True):
        if item.entry:
            forms[item.link, item.entry][f"{form.link}\0{form.text}"] = None
    return {
        entry: EntryKey(entry[1].id, entries.digest(parts), entry[1].date) for entry, parts in forms.items()
    }


def _of_entries(
    edits: Sequence[Edit], old: ComparableSource | None, new: ComparableSource, make: _NewFinding
) -> Iterator[Finding]:
    keys = _keys(new)
    earlier = [item for item in old.items if item.entry] if old else []
    by_id = {item.entry.id: item for item in earlier if item.entry and item.entry.id}
    by_key = {(item.key, item.link): item for item in earlier if item.key}
    first_items = {(item.link, item.entry): item for item in reversed(new.items)}
    grouped: defaultdict[_Entry, list[Edit]] = defaultdict(list)
    for edit in edits:
        if edit.item.entry:
            grouped[edit.item.link, edit.item.entry].append(edit)
    for (link, entry), own in grouped.items():
        key, first = keys.get((link, entry), EntryKey("", "")), first_items.get((link, entry))
        finding = make(
            kind="added" if first else "removed",
            title=entry.title,
            link=without_tracking(link or entry.file),
            text=entry.body,
            summary=entry.words[:MAX_SUMMARY_CHARS] if entry.details else None,
            published_at=date_of(entry.date),
            entry_id=key.id,
            entry_digest=key.digest,
        )
        paired = next((edit.old for edit in own if edit.old and edit.new), None)
        if first and not paired and first not in (edit.new for edit in own):
            paired = by_key.get((first.key, link))  # only a later part of a long entry differs
        was = by_id.get(entry.id) or (paired if first and paired and _is_same_entry(paired, first) else None)
        if first and was and was.entry:
            old_link = without_tracking(was.link) or finding.link
            finding = _replacing(finding, was.entry.title, old_link, was.entry.body)
            if entry.details and entry.details == was.entry.details:
                finding = replace(finding, summary=entry.words, old_summary=was.entry.words)
            finding = _with_inner_links(finding, was, first)
        yield finding


def _is_same_entry(old: Item, new: Item) -> bool:
    """Some feeds make up new ids on every request, so a link that one entry alone has counts for more."""
    assert new.entry, "only entries are paired"
    has_own_link = bool(new.key) and new.key == old.key != new.entry.title
    return has_own_link or not (old.entry and old.entry.id and new.entry.id)


def _replacing(finding: Finding, title: str, link: str, text: str) -> Finding:
    return replace(
        finding,
        kind="moved" if (title, link, text) == (finding.title, finding.link, finding.text) else "changed",
        old_title=None if title == finding.title else title,
        old_link=None if link == finding.link else link,
        old_text=None if text == finding.text else text,
    )


def _with_inner_links(finding: Finding, old: Item, new: Item) -> Finding:
    """Show the links in its text that are new, and those that they replace."""
    was, now = ({destination(link): link for link in item.inner_links.split()} for item in (old, new))
    gone, come = ([one[name] for name in one if name not in other] for one, other in ((was, now), (now, was)))
    if not (come or (gone and finding.kind == "moved")):
        return finding
    before = Item(finding.text if finding.old_text is None else finding.old_text, link=" ".join(gone))
    texts = with_links(before), with_links(Item(finding.text, link=" ".join(come)))
    return replace(finding, kind="changed", old_text=texts[0], text=texts[1], summary=None, old_summary=None)


def _of_card(edit: Edit, make: _NewFinding) -> Finding:
    item, form = edit.item, edit.forms[1] or edit.forms[0]
    assert item.card
    assert form
    key = key_of(item, form)
    words = _beside_title(item)
    documents = " ".join(filter(is_download, item.inner_links.split())) if not edit.old else ""
    finding = make(
        kind="changed" if edit.has_returned else edit.kind,
        title=item.card.title,
        link=item.link,
        text=with_links(Item(words, link=documents)).strip(),
        summary=words if documents else None,
        section=item.section,
        published_at=date_of(key.date),
        entry_id=key.id,
        entry_digest=key.digest,
    )
    if not (edit.old and edit.new and edit.old.card):
        return finding
    finding = _replacing(finding, edit.old.card.title, edit.old.link, _beside_title(edit.old))
    finding = _with_inner_links(finding, edit.old, item)
    return replace(finding, old_section=edit.old.section if finding.kind == "moved" else None)


def _beside_title(card: Item) -> str:
    assert card.card
    title, lines = card.card.title, card.text.split("\n")
    if title not in lines:
        lines = card.text.replace(title, "", 1).split("\n")
    lines = [line for line in lines if line != title]
    return " · ".join(filter(None, (line.strip(" |·") for line in lines)))


def _of_lines(card: Sequence[Edit], url: str, make: _NewFinding) -> Finding:
    edit, item = card[0], card[0].item
    link = _newest_link(edit) or next((each.item.link.split()[0] for each in card if each.item.link), "")
    if item.anchor and url and edit.new and not item.link:
        link = f"{url.partition('#')[0]}#{item.anchor}"
    title, section, lines = _label(item), item.section, [with_links(each.item, link) for each in card]
    bare = "\n".join(each.item.text for each in card)
    if is_card := len(card) > 1 and len(item.text) <= MAX_TITLE_CHARS:
        title, section = item.text, heading_path(item)
    finding = make(
        kind=edit.kind,
        title=title,
        link=link,
        text="\n".join(lines),
        summary=None if bare == "\n".join(lines) else bare,
        is_card=is_card,
        section=section,
        before="\n".join(edit.before),
        after="\n".join(card[-1].after),
    )
    if not (edit.old and edit.new):
        return finding
    if edit.kind == "moved":
        was = heading_path(edit.old)
        return replace(finding, old_section=None if was == heading_path(item) else was)
    known = edit.old.link.split()
    old_link = link if link in known or edit.old.link == item.link else next(iter(known), "")
    changed = _replacing(finding, title, old_link, with_links(edit.old, old_link))
    old_summary = edit.old.text if edit.old.link or item.link else None
    return replace(changed, kind="changed", old_summary=old_summary, columns=item.columns)


def _label(item: Item) -> str:
    """What names a line within its section, such as the first line of its card."""
    headings = item.section.split(PATH_SEPARATOR)
    parts = (part.rstrip(":") for part in item.label.split(PATH_SEPARATOR) if part and part not in headings)
    return item.name or ", ".join(parts)


def _newest_link(edit: Edit) -> str:
    links = edit.item.link.split()
    known = edit.old.link.split() if edit.old and edit.new else []
    return next((link for link in links if link not in known), links[0] if links else "")


def _of_records(edits: Sequence[Edit], make: _NewFinding) -> Iterator[Finding]:
    lists = {edit.item.section for edit in edits}
    parts = [
        (edit, edit.item.part) for edit in edits if edit.item.part and not _only_shows_lists(edit, lists)
    ]

    def together(pair: tuple[Edit, RecordPart]) -> object:
        edit, part = pair
        return (part.record, edit.kind) if part.record and not (edit.old and edit.new) else object()

    for _, group in groupby(parts, together):
        pairs = list(group)
        edit, first = pairs[0]
        for own in _packed(_rejoined([part for _, part in pairs])):
            finding = make(
                kind=edit.kind,
                title=first.name,
                link=edit.item.link,
                text="\n".join(part.labelled for part in own),
                section=first.group,
                fields=_fields(own) or None,
            )
            if edit.new and edit.old and (was := edit.old.part):
                name = first.name if first.record and was.record == first.record else was.name
                finding = replace(
                    _replacing(finding, name, edit.old.link, was.labelled),
                    old_section=None if was.group == first.group else was.group,
                    old_fields=_fields([was]) or None,
                )
            yield finding


def _only_shows_lists(edit: Edit, lists: set[str]) -> bool:
    """Whether all it says is that a list is empty, or no longer. The records that came or went say that."""
    old, new = (item and item.part for item in (edit.old, edit.new))
    was, now = (set(part.empty_lists if part else ()) for part in (old, new))
    if not (was != now and was ^ now <= lists):
        return False
    values = (part.fields or [("", part.text)] if part else () for part in (old, new))
    before, after = ([each for each in fields if each[1] != "[]"] for fields in values)
    return before == after


def _rejoined(parts: Sequence[RecordPart]) -> Iterator[RecordPart]:
    """The parts of a record. A long field was read sentence by sentence, and is one part again."""
    last, *rest = parts
    for part in rest:
        goes_on = part.field and part.field == last.field and not (part.fields or last.fields)
        if goes_on and len(last.text) < MAX_RECORD_CHARS:
            last = last._replace(text=f"{last.text} {part.text}")
        else:
            yield last
            last = part
    yield last


def _fields(parts: Sequence[RecordPart]) -> dict[str, str]:
    """Each record keeps its own. Beside the record that holds it, an inner one is a single field."""
    fields: dict[str, str] = {}
    for part in parts:
        is_spelled_out = part.fields and (len(parts) == 1 or not part.field)
        own = [(f"{part.field} {name}".strip(), value) for name, value in part.fields]
        for name, value in own if is_spelled_out else [(part.field, part.text)] if part.field else ():
            fields[name] = f"{fields[name]} | {value}" if name in fields else value
    return fields


def _packed(parts: Iterable[RecordPart]) -> Iterator[list[RecordPart]]:
    """The parts in as few findings as the limit on one allows."""
    own: list[RecordPart] = []
    size = 0
    for part in parts:
        if own and size + len(part.labelled) > MAX_RECORD_CHARS:
            yield own
            own, size = [], 0
        own.append(part)
        size += len(part.labelled) + 1
    yield own
