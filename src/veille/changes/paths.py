"""Turn the path of a record, such as `services[api].status`, into a name that a person can read."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from veille.readers.items import Item
from veille.readers.records import MAX_LABEL_CHARS

_KEY = re.compile(r"\[([^\]]*)\]")
_STEP = re.compile(r"\[([^\]]*)\]|([^.\[\]]+)")
_FIELD = re.compile(r"[^:;\[{]{1,60}: ")
_SHORTENED = re.compile(r"[^…]*…[0-9a-f]{8}")
_ARGUMENTS = re.compile(r"\[[^\]]*\]|\{.*\}|'[^']*'|`[^`]*`|\w+\(")
_NAME = re.compile(r'"([^"]+)"|([^\W\d]\w*)')
_TITLE_FIELD = re.compile(
    r"(?:^|; )(?:\w+\.)?(?:title|name|subject|headline): (.{1,200}?)(?=; \S+: |$)", re.I
)


class RecordLine(NamedTuple):
    """One item of a JSON, XML or CSV source, taken apart."""

    record: str  # the path of the record that it is part of, if that has a key
    name: str  # of that record, or else of the field
    field: str  # which part of the record it is, if not the whole
    text: str  # without the path
    group: str  # the list or the object that it stands in

    @property
    def labelled(self) -> str:
        return f"{self.field}: {self.text}" if self.field else self.text


def take_apart(item: Item, selectors: Sequence[str]) -> RecordLine:
    path = _path_of(item)
    text = item.text.removeprefix(f"{path}: ") if path else item.text
    selected, rest = _without_selector(path, selectors)
    key = _KEY.search(rest)
    if key is None:
        name = " ".join(_steps(rest)) or selected
        if title := title_in(text):
            return RecordLine("", title, "", text, name)
        if not has_fields(text):
            return RecordLine("", name, name, text, "")
        # A row without a key is known by its other fields, and not by the name of its list.
        return RecordLine("", name, "", text, "") if item.key else RecordLine("", "", "", text, name)
    record = path[: len(path) - len(rest) + key.end()]
    name = "" if key[1].startswith("#") else key[1]
    field, group = (" ".join(_steps(part)) for part in (rest[key.end() :], rest[: key.start()]))
    return RecordLine(record, name, field, text, group)


def has_fields(text: str) -> bool:
    """Whether it reads like "name: api; status: up", and not like a bare value."""
    return bool(_FIELD.match(text))


def title_in(text: str) -> str:
    """The value of a record's title or name, which says more than its id."""
    return found[1] if (found := _TITLE_FIELD.search(text)) else ""


def _path_of(item: Item) -> str:
    if item.key:
        return item.key
    if not item.section or not item.text.startswith(item.section):
        return ""
    end = item.text.find(": ", len(item.section))
    return item.text[:end] if end >= 0 else ""


def _without_selector(path: str, selectors: Sequence[str]) -> tuple[str, str]:
    """The field that the path's selector ends in, if any, and what follows the selector."""
    for selector in sorted(selectors, key=len, reverse=True):
        field = "".join(["", *_NAME.findall(_ARGUMENTS.sub(" ", selector))][-1])
        if path.startswith(selector):
            return field, path[len(selector) :]
        if path.startswith(selector[: MAX_LABEL_CHARS - 10]) and (cut := _SHORTENED.match(path)):
            return field, path[cut.end() :]
    return "", path


def _steps(path: str) -> list[str]:
    """The names in a path, but for the digests that stand for records without a key."""
    return [key or name for key, name in _STEP.findall(path) if (key or name) and not key.startswith("#")]
