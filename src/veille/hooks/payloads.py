"""Turn an event into findings: all its text for a model, and its items for a digest. No I/O."""

import json
import math
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import parse_qsl

from veille.check.matching import wanted
from veille.hooks.records import Record, as_text, put_together, take_apart
from veille.jobs.source import Source
from veille.records import new_id
from veille.records.findings import Finding
from veille.util.text import clean, decode, shorten

PART_CHARS = 8_000  # a longer event waits in parts, so that even a small model can read each one whole
MAX_GROWTH = 4  # if labels make the fields this many times longer than the event, a digest quotes the event
MAX_LABEL_CHARS = 100
MAX_LINK_CHARS = 2_000

_FORGES = {"x-github-event": "GitHub", "x-gitlab-event": "GitLab"}
_FORM = re.compile(r"[\w.%\[\]+-]+=\S*")
# In the events of GitHub and GitLab: what names a person or a project, and the fields that only programs use.
_NAMES = ("full_name", "path_with_namespace", "login", "username")
_PLUMBING = re.compile(r"(?:.*_)?(?:id|url)")

Mask = Callable[[str], str]


def is_ping(headers: Mapping[str, str]) -> bool:
    """GitHub's test of a new webhook."""
    return headers.get("x-github-event") == "ping"


def findings_from(
    headers: Mapping[str, str], body: bytes, now: datetime, mask: Mask, filters: Source
) -> list[Finding]:
    """What `filters` let through of the event, in as many parts as it needs.

    `mask` takes the secrets out of a text. It is called before any cut, which could leave half of one.
    """
    header = next((name for name in _FORGES if name in headers), "")
    text, data = _read(decode(body).strip(), headers.get("content-type", ""), mask)
    name = mask(clean(headers.get(header, "")))
    action = data.get("action") if name and isinstance(data, dict) else None
    event = Finding(
        source=_FORGES.get(header, "Webhook"),
        kind="payload",
        title=shorten(f"{name} {action}" if isinstance(action, str) else name, MAX_LABEL_CHARS),
        link=_link(data) if header else "",
        text=text or "(an empty event)",
        seen_at=now,
    )
    try:
        return _divided(event, data, filters, is_forge=bool(header))
    except RecursionError:  # nested so deep that it could only just be read
        return _divided(event, None, filters, is_forge=False)


def _divided(event: Finding, data: Any, filters: Source, *, is_forge: bool) -> list[Finding]:
    envelope, records = take_apart(data)
    if records:
        records = _wanted_records(replace(event, text=as_text(envelope)), records, filters)
        texts = list(_in_groups(envelope, records))
    else:
        texts = [each.text for each in wanted([event], filters)]
    if not texts:
        return []
    items = _items(envelope, records, is_forge=is_forge) if data else []
    if not any(items) or sum(map(len, items)) > MAX_GROWTH * len(event.text) + PART_CHARS:
        items = texts.copy()
    items[0] = "\n".join(filter(None, (event.title, event.link, items[0])))
    return _in_parts(event, _pieces(texts), _pieces(items))


def _wanted_records(envelope: Finding, records: Sequence[Record], filters: Source) -> list[Record]:
    """A word in the envelope counts for every record."""
    only_skip = replace(filters, match=())
    if not wanted([envelope], only_skip):
        return []
    own = only_skip if wanted([envelope], filters) else filters
    if not (own.match or own.skip):
        return list(records)
    return [each for each in records if wanted([replace(envelope, text=as_text(each.fields))], own)]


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


def _read(text: str, content_type: str, mask: Mask) -> tuple[str, Any]:
    """The masked text, and its fields if it is JSON or a form. `curl -d` calls any text a form."""
    if "x-www-form-urlencoded" in content_type.lower() and _FORM.fullmatch(text):
        form: dict[str, list[str]] = {}
        for name, value in parse_qsl(text, keep_blank_values=True):
            form.setdefault(name, []).append(value)
        fields = {name: ", ".join(values) for name, values in form.items()}
        text = fields["payload"] if list(fields) == ["payload"] else json.dumps(fields)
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


def _link(data: Any) -> str:
    """The page of what the event is about, which comes before the repository and the sender."""
    if not isinstance(data, dict):
        return ""
    parts = [value for value in data.values() if isinstance(value, dict)]
    own = data.get("object_attributes")  # GitLab's
    links = [data.get("compare"), data.get("url"), own.get("url") if isinstance(own, dict) else None]
    links += [part.get("html_url") for part in sorted(parts, key=lambda part: bool(_name_of(part)))]
    found = (each for each in links if isinstance(each, str) and len(each) <= MAX_LINK_CHARS)
    return next((clean(each) for each in found if re.fullmatch(r"https?://\S+", each)), "")
