"""Turn an event into a finding: its whole text for a model, and a summary for a digest. No I/O."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import parse_qsl

from veille.records.findings import Finding
from veille.report.listing import CUT_MARK
from veille.util.text import clean, counted, decode, shorten

MAX_TEXT_CHARS = 50_000  # so that one event fits in one request
MAX_FIELDS = 30
MAX_VALUE_CHARS = 2_000
MAX_SUMMARY_CHARS = 6_000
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


def finding_from(headers: Mapping[str, str], body: bytes, now: datetime, mask: Mask) -> Finding:
    """`mask` takes the secrets out of a text. It is called before any cut, which could leave half of one."""
    header = next((name for name in _FORGES if name in headers), "")
    text, data = _read(decode(body).strip(), headers.get("content-type", ""), mask)
    event = mask(clean(headers.get(header, "")))
    action = data.get("action") if event and isinstance(data, dict) else None
    summary = _summary(data, is_forge=bool(header)) if data else _cut(text, MAX_VALUE_CHARS)
    link = _link(data) if header else ""
    return Finding(
        source=_FORGES.get(header, "Webhook"),
        kind="payload",
        title=shorten(f"{event} {action}" if isinstance(action, str) else event, MAX_LABEL_CHARS),
        link=link,
        text=_cut(text, MAX_TEXT_CHARS) or "(an empty event)",
        summary=f"{link}\n{summary}".strip(),
        seen_at=now,
    )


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
        plain = mask(clean(json.dumps(json.loads(text), ensure_ascii=False)))
    except (ValueError, RecursionError):
        return mask(clean(text)), None
    try:
        data = json.loads(plain)
    except (ValueError, RecursionError):  # a number was a secret, and its mask is no JSON
        return plain, None
    return plain, data if isinstance(data, dict | list) else None


def _summary(data: Any, *, is_forge: bool) -> str:
    lines: list[str] = []
    room, left_out = MAX_SUMMARY_CHARS, 0
    for label, value in _fields(data, is_forge=is_forge):
        if len(lines) == MAX_FIELDS or room <= 0:
            left_out += 1
            continue
        said = value.strip() if isinstance(value, str) else json.dumps(value)
        lines.append(clean(f"{label}: {_cut(said, MAX_VALUE_CHARS)}"))
        room -= len(lines[-1])
    return "\n".join([*lines, f"and {counted(left_out, 'more field')}"] if left_out else lines)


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


def _cut(text: str, room: int) -> str:
    return text if len(text) <= room else text[:room] + CUT_MARK
