"""Turn an event into findings: all its text for a model, and its items for a digest. No I/O."""

import json
import math
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from veille.hooks.forms import body_as_text
from veille.hooks.records import Record, as_text, put_together, take_apart
from veille.jobs.source_options import SourceOptions
from veille.records import new_id
from veille.records.findings import Finding
from veille.util.text import clean, shorten
from veille.util.word_match import has_any

PART_CHARS = 8_000  # a longer event waits in parts, so that even a small model can read each one whole
MAX_GROWTH = 4  # if labels make the fields this many times longer than the event, a digest quotes the event
MAX_LABEL_CHARS = 100
MAX_LINK_CHARS = 2_000

_FORGES = {"x-github-event": "GitHub", "x-gitlab-event": "GitLab"}
# In the events of GitHub and GitLab: what names a person or a project, and the fields that only programs use.
_NAMES = ("full_name", "path_with_namespace", "login", "username")
_PLUMBING = re.compile(r"(?:.*_)?(?:id|url)")

Mask = Callable[[str], str]


def is_ping(headers: Mapping[str, str]) -> bool:
    """GitHub's test of a new webhook."""
    return headers.get("x-github-event") == "ping"


def findings_from(
    headers: Mapping[str, str], body: bytes, now: datetime, mask: Mask, filters: SourceOptions
) -> list[Finding]:
    """What `filters` let through of the event, in as many parts as it needs.

    `mask` takes the secrets out of a text. It is called before any cut, which could leave half of one.
    """
    header = next((name for name in _FORGES if name in headers), "")
    text, data = _read(body_as_text(body, headers.get("content-type", "")), mask)
    name = mask(clean(headers.get(header, "")))
    action = data.get("action") if name and isinstance(data, dict) else None
    event = Finding(
        source=_FORGES.get(header, "Webhook"),
        kind="payload",
        title=shorten(f"{name} {action}" if isinstance(action, str) else name, MAX_LABEL_CHARS),
        link=_link(data, name) if header else "",
        text=text or "(an empty event)",
        seen_at=now,
        is_json=data is not None,
    )
    try:
        return _divided(event, data, filters, is_forge=bool(header))
    except RecursionError:  # nested so deep that it could only just be read
        return _divided(event, None, filters, is_forge=False)


def _divided(event: Finding, data: Any, filters: SourceOptions, *, is_forge: bool) -> list[Finding]:
    envelope, records = take_apart(data)
    around = [event.title, event.text if data is None else envelope]
    if records:
        records = _wanted(around, records, filters)
        texts = list(_in_groups(envelope, records))
    else:
        texts = [event.text] if _wanted(around, [Record((), 1, {})], filters) else []
    if not texts:
        return []
    items = _items(envelope, records, is_forge=is_forge) if data else []
    if not any(items) or sum(map(len, items)) > MAX_GROWTH * len(event.text) + PART_CHARS:
        items = texts.copy()
    items[0] = "\n".join(filter(None, (event.title, event.link, items[0])))
    return _in_parts(event, _pieces(texts), _pieces(items))


def _wanted(envelope: Any, records: Sequence[Record], filters: SourceOptions) -> list[Record]:
    """A word in the envelope counts for every record."""

    def holds(data: Any, words: Sequence[str]) -> bool:
        if has_any(_said(data) if words else (), words, whole=filters.whole_words):
            return True
        pairs = [each.replace('"', "") for each in words if ":" in each]  # such as `draft: false`
        return bool(pairs) and has_any([as_text(data).replace('"', "")], pairs, whole=filters.whole_words)

    if holds(envelope, filters.skip):
        return []
    is_matched = not filters.match or holds(envelope, filters.match)
    named = ((each, [each.path, each.fields]) for each in records)
    return [
        each
        for each, own in named
        if not holds(own, filters.skip) and (is_matched or holds(own, filters.match))
    ]


def _said(data: Any) -> Iterator[str]:
    """The names and values in JSON, without its escapes. A field that is false or empty says nothing."""
    if isinstance(data, dict):
        for name, value in data.items():
            if said := list(_said(value)):
                yield from (name, *said)
    elif isinstance(data, list | tuple):
        for each in data:
            yield from _said(each)
    elif (text := data if isinstance(data, str) else as_text(data)).lower() not in ("", "false", "null"):
        yield text


def _in_groups(envelope: Any, records: Sequence[Record]) -> Iterator[str]:
    """The event as JSON, once for each share of its records. A large envelope is not repeated."""
    room = PART_CHARS - len(as_text(envelope))
    group: list[Record] = []
    size = 0
    for record in records:
        own = len(as_text(record.fields)) + 2
        if group and size + own > room > PART_CHARS // 4:
            yield as_text(put_together(envelope, group))
            group, size = [], 0
        group.append(record)
        size += own
    if group:
        yield as_text(put_together(envelope, group))


def _pieces(texts: Sequence[str]) -> list[str]:
    """Each text, cut where it is too long for a part: after a line, or else a field or a word."""
    pieces = []
    for text in texts:
        start = 0
        while len(text) - start > PART_CHARS:
            limit = start + PART_CHARS
            gaps = ((text.rfind(gap, limit - PART_CHARS // 2, limit), gap) for gap in ("\n", '", ', " "))
            end = next((at + len(gap) for at, gap in gaps if at >= 0), limit)
            pieces.append(text[start:end])
            start = end
        pieces.append(text[start:])
    return list(filter(None, pieces))


def _in_parts(event: Finding, texts: Sequence[str], items: Sequence[str]) -> list[Finding]:
    """The last part has the event's id, and holds all of it for a script."""
    count, each = len(texts), math.ceil(len(items) / len(texts))
    parts = [
        replace(
            event,
            id=new_id(),
            title=f"{event.title} (part {at + 1} of {count})".lstrip() if count > 1 else event.title,
            text=text,
            items=list(items[at * each : (at + 1) * each]),
            event={},
        )
        for at, text in enumerate(texts)
    ]
    whole = None if texts == [event.text] else {"title": event.title, "text": event.text}
    return [*parts[:-1], replace(parts[-1], id=event.id, event=whole)]


def _read(text: str, mask: Mask) -> tuple[str, Any]:
    """The masked text, and its fields if it is JSON."""
    try:
        # Written again without its escapes, behind which a secret would not be found.
        plain = mask(clean(as_text(json.loads(text))))
    except (ValueError, RecursionError):
        return mask(clean(text)), None
    try:
        data = json.loads(plain)
    except (ValueError, RecursionError):  # a number was a secret, and its mask is no JSON
        return plain, None
    return plain, data if isinstance(data, dict | list) else None


def _items(envelope: Any, records: Sequence[Record], *, is_forge: bool) -> list[str]:
    """The envelope with a line for each field, and then each record on a line of its own."""

    def said(data: Any) -> list[str]:
        fields = _fields(data, is_forge=is_forge)
        return [
            f"{label}: {value.strip() if isinstance(value, str) else as_text(value)}"
            for label, value in fields
        ]

    def label(record: Record) -> str:
        return shorten(".".join([*record.path, str(record.number)]), MAX_LABEL_CHARS)

    lines = ["\n".join(said(envelope)), *(" · ".join([label(each), *said(each.fields)]) for each in records)]
    return list(map(clean, lines))


def _fields(data: Any, *, is_forge: bool) -> Iterator[tuple[str, object]]:
    """Each value that says something, under a label like `release.tag_name`. The shallowest come first."""
    queue: deque[tuple[str, Any]] = deque([("", data)])
    while queue:
        path, parent = queue.popleft()
        for key, value in parent.items() if isinstance(parent, dict) else enumerate(parent, start=1):
            label = shorten(f"{path}.{key}" if path else str(key), MAX_LABEL_CHARS)
            if is_forge and path and (value is False or _PLUMBING.fullmatch(str(key))):
                continue
            if is_forge and (name := _name_of(value)):
                yield label, name
            elif isinstance(value, dict | list):
                queue.append((label, value))
            elif value not in (None, ""):
                yield label, value


def _name_of(value: object) -> str | None:
    names = (value.get(key) for key in _NAMES) if isinstance(value, dict) else ()
    return next((name for name in names if isinstance(name, str)), None)


def _link(data: Any, event: str) -> str:
    """The page of what the event is about, which comes before the repository and the sender."""
    if not isinstance(data, dict):
        return ""

    def rank(name: str) -> tuple[bool, ...]:
        """`workflow_run` is about its field of that name, and `issue_comment` about its `comment`."""
        return name != event, not event.endswith(f"_{name}"), bool(_name_of(data[name]))

    names = sorted((name for name, value in data.items() if isinstance(value, dict)), key=rank)
    own = data.get("object_attributes")  # GitLab's
    links = [data.get("compare"), data.get("url"), own.get("url") if isinstance(own, dict) else None]
    links += [data[name].get("html_url") for name in names]
    found = (each for each in links if isinstance(each, str) and len(each) <= MAX_LINK_CHARS)
    return next((clean(each) for each in found if re.fullmatch(r"https?://\S+", each)), "")
