"""Turn the edits of a comparison into findings. One entry, card or record is one finding."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from itertools import groupby

from veille.changes.cards import group_cards
from veille.changes.diff import Edit, heading_path
from veille.changes.normalise import ComparableSource
from veille.changes.paths import RecordLine, has_fields, take_apart, title_in
from veille.readers.items import PATH_SEPARATOR, EntryDetails, Item
from veille.readers.links import without_tracking
from veille.records.findings import EntryKey, Finding
from veille.redact import redact_url
from veille.text import shorten

MAX_TITLE_CHARS = 200
MAX_LINKS_CHARS = 2_000
MAX_RECORD_CHARS = 20_000  # a longer record is told in several findings
RECORD_KINDS = ("json", "xml", "csv")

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
    selectors: Sequence[str] = (),
) -> list[Finding]:
    """The findings, in the order of the source. `url` is what a heading's anchor is added to."""
    make = partial(Finding, source=source, seen_at=seen_at)
    if new.kind in RECORD_KINDS:
        return list(_of_records(edits, new, selectors, make))
    url = url if redact_url(url) == url else ""  # an address with a secret is no link to hand out
    others = [edit for edit in edits if not edit.item.entry]
    entries = _of_entries(edits, old, new, make) if len(others) < len(edits) else ()
    return [*entries, *(_of_card(card, url, make) for card in group_cards(others))]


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
        entry: EntryKey(
            entry[1].id, hashlib.sha256("\n".join(parts).encode()).hexdigest()[:32], entry[1].date
        )
        for entry, parts in forms.items()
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
            link=without_tracking(link),
            text=entry.body,
            published_at=_date(entry.date),
            entry_id=key.id,
            entry_digest=key.digest,
        )
        paired = next((edit.old for edit in own if edit.old and edit.new), None)
        if first and not paired and first not in (edit.new for edit in own):
            paired = by_key.get((first.key, link))  # only a later part of a long entry differs
        was = by_id.get(entry.id) or (paired if first and paired and _is_same_entry(paired, first) else None)
        if first and was and was.entry:
            finding = _replacing(finding, was.entry.title, without_tracking(was.link), was.entry.body)
        yield finding


def _is_same_entry(old: Item, new: Item) -> bool:
    """Some feeds make up new ids on every request, so a link that one entry alone has counts for more."""
    assert new.entry, "only entries are paired"
    has_own_link = bool(new.key) and new.key == old.key != new.entry.title
    return has_own_link or not (old.entry and old.entry.id and new.entry.id)


def _date(text: str) -> datetime | None:
    """A date as RSS or Atom writes it. One without a zone is taken as UTC."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(text[:100])
            if 1970 <= moment.year < 9000:
                return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _replacing(finding: Finding, title: str, link: str, text: str) -> Finding:
    return replace(
        finding,
        kind="moved" if (title, link, text) == (finding.title, finding.link, finding.text) else "changed",
        old_title=None if title == finding.title else title,
        old_link=None if link == finding.link else link,
        old_text=None if text == finding.text else text,
    )


def _of_card(card: Sequence[Edit], url: str, make: _NewFinding) -> Finding:
    edit, item = card[0], card[0].item
    link = _newest_link(edit) or next((each.item.link.split()[0] for each in card if each.item.link), "")
    if item.anchor and url and edit.new and not item.link:
        link = f"{url.partition('#')[0]}#{item.anchor}"
    title, section, lines = _label(item), item.section, [with_links(each.item, link) for each in card]
    if len(card) > 1 and len(item.text) <= MAX_TITLE_CHARS:
        title, section = item.text, heading_path(item)
    finding = make(
        kind=edit.kind,
        title=title,
        link=link,
        text="\n".join(lines),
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
    return replace(changed, kind="changed")


def _label(item: Item) -> str:
    """What names a line within its section, such as the first line of its card."""
    headings = item.section.split(PATH_SEPARATOR)
    parts = (part.rstrip(":") for part in item.label.split(PATH_SEPARATOR) if part and part not in headings)
    return item.name or ", ".join(parts)


def _newest_link(edit: Edit) -> str:
    links = edit.item.link.split()
    known = edit.old.link.split() if edit.old and edit.new else []
    return next((link for link in links if link not in known), links[0] if links else "")


def _of_records(
    edits: Sequence[Edit], new: ComparableSource, selectors: Sequence[str], make: _NewFinding
) -> Iterator[Finding]:
    lines = [(edit, take_apart(edit.item, selectors)) for edit in edits]
    titles = _record_titles({line.record for _, line in lines if line.record}, new, selectors)

    def together(pair: tuple[Edit, RecordLine]) -> object:
        edit, line = pair
        return (line.record, edit.kind) if line.record and not (edit.old and edit.new) else object()

    for _, group in groupby(lines, together):
        pairs = list(group)
        edit, line = pairs[0]
        texts = list(_rejoined([each for _, each in pairs]))
        title = titles.get(line.record) or next(filter(None, map(title_in, texts)), "") if line.record else ""
        for text in _packed(texts):
            finding = make(
                kind=edit.kind,
                title=title or line.name,
                link=edit.item.link,
                text=text,
                section=line.group,
            )
            if edit.old and edit.new:
                was = take_apart(edit.old, selectors)
                name = finding.title if (was.record or was.name) == (line.record or line.name) else was.name
                finding = _replacing(finding, name, edit.old.link, was.labelled)
                if was.group != line.group:
                    finding = replace(finding, old_section=was.group)
            yield finding


def _record_titles(records: set[str], source: ComparableSource, selectors: Sequence[str]) -> dict[str, str]:
    """The titles of these records, which may stand in a part of them that has not changed."""
    titles: dict[str, str] = {}
    for item in source.items if records else ():
        is_top = item.key in records or (item.key and item.section in records)
        if is_top and (line := take_apart(item, selectors)).record in records and not titles.get(line.record):
            titles[line.record] = title_in(line.labelled)
    return titles


def _rejoined(lines: Sequence[RecordLine]) -> Iterator[str]:
    """The lines of a record. A long field was read sentence by sentence, and is one line again."""
    last, *rest = lines
    for line in rest:
        goes_on = line.field and line.field == last.field and not has_fields(line.text)
        if goes_on and len(last.text) < MAX_RECORD_CHARS:
            last = last._replace(text=f"{last.text} {line.text}")
        else:
            yield last.labelled
            last = line
    yield last.labelled


def _packed(lines: Sequence[str]) -> Iterator[str]:
    """The lines joined, in as few texts as the limit on one allows."""
    text = lines[0]
    for line in lines[1:]:
        if len(text) + len(line) > MAX_RECORD_CHARS:
            yield text
            text = line
        else:
            text += f"\n{line}"
    yield text
