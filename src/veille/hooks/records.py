"""Find the records in an event, such as its alerts or its commits, and write it with only some of them."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

MAX_DEPTH = 5

Path = tuple[str, ...]


class Record(NamedTuple):
    path: Path  # of its list
    number: int
    fields: dict[str, Any]


def take_apart(data: Any) -> tuple[Any, list[Record]]:
    """The envelope, which is the event with its lists of records emptied, and those records.

    Any list of objects at the top holds records. A deeper one does if it is most of the event, so that
    the labels of an issue stay with the issue.
    """
    lists, size = dict(_lists(data, ())), len(as_text(data))
    lists = {path: own for path, own in lists.items() if len(path) < 2 or 2 * len(as_text(own)) > size}
    records = [Record(path, *each) for path, own in lists.items() for each in enumerate(own, start=1)]
    return _replaced(data, (), {path: [] for path in lists}), records


def put_together(envelope: Any, records: Iterable[Record]) -> Any:
    lists: dict[Path, list[Any]] = {}
    for record in records:
        lists.setdefault(record.path, []).append(record.fields)
    return _replaced(envelope, (), lists)


def as_text(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False)


def _lists(value: Any, path: Path) -> Iterator[tuple[Path, list[Any]]]:
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        yield path, value
    elif isinstance(value, dict) and len(path) < MAX_DEPTH:
        for name, child in value.items():
            yield from _lists(child, (*path, name))


def _replaced(value: Any, path: Path, lists: dict[Path, list[Any]]) -> Any:
    if isinstance(value, dict) and len(path) < MAX_DEPTH:
        return {name: _replaced(child, (*path, name), lists) for name, child in value.items()}
    return lists.get(path, value)
