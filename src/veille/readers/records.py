"""Turn nested data, from JSON, XML or a table, into items.

Items are compared without their order, so each one's text says whose it is:
`alerts[a7].entries[#3f2a]: message: Fixed`. A value that moves to another record is then a change.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.readers import stamps
from veille.readers.items import MAX_ITEM_CHARS, Ignored, Item, Reading, RecordPart, cut_long_items
from veille.readers.stamps import FieldPosition
from veille.util.language import phrase
from veille.util.text import clean, shorten

MAX_DEPTH = 100
MAX_VALUES = 2_000_000
MAX_TEXT_CHARS = 80_000_000
MAX_LABEL_CHARS = 160
MAX_TITLE_CHARS = 200
MAX_RECORD_CHARS = MAX_ITEM_CHARS - 3 * MAX_LABEL_CHARS
MAX_KEY_CANDIDATES = 30
MIN_FIELDS_BESIDE_COUNTERS = 3  # with fewer, the counters are what the record is for

_IDS = ("id", "uuid", "guid", "key", "slug", "sku", "code", "symbol", "name", "title", "loc", "url")
_ID_ENDING = re.compile(r"(?:[_. -](?i:id|name|code|number)|I[dD]|Name)$")
_LINKS = ("html_url", "absolute_url", "web_url", "permalink", "link", "url", "loc", "href")
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=。)")

_TITLES = ("title", "name", "subject", "headline")
_DOCUMENT_NAMES = frozenset({*_TITLES, "id", "uuid", "slug"})  # an object with one is no mere answer
_SELECTOR_ARGUMENTS = re.compile(r"\[[^\]]*\]|\{.*\}|'[^']*'|`[^`]*`|\w+\(")
_SELECTOR_NAME = re.compile(r'"([^"]+)"|([^\W\d]\w*)')

Fields = dict[str, Any]


class _Place(NamedTuple):
    """Where a value stands: its path, which is compared, and the same in a person's words."""

    path: str
    selected: str = ""  # the field that its selector ends in
    steps: str = ""  # the names that lead to it, from its record or else from the top
    record: tuple[str, str, str] | None = None  # the path, name and group of the outermost one with a key

    def under(self, name: str) -> "_Place":
        return self._replace(path=_join(self.path, name), steps=_words(self.steps, name.replace(".", " ")))

    def keyed(self, path: str, name: str) -> "_Place":
        """The place of one record of the list that stands here."""
        if self.record:
            return self._replace(path=path, steps=_words(self.steps, name))
        return _Place(path, record=(path, name, self.steps))


def read_records(kind: str, parts: Iterable[tuple[str, Any]], spec: Source) -> Reading:
    """Read each (path, value). A whole document has the path ""."""
    walk = _RecordWalker(spec)
    items = cut_long_items(
        within_text_limit(item for path, value in parts for item in walk.document(path, value))
    )
    return Reading(kind, items, walk.ignored, False)


def within_text_limit(items: Iterable[Item]) -> Iterator[Item]:
    """Labels are repeated on every record, so a small document can stand for a great deal of text."""
    total = 0
    for item in items:
        total += len(item.text)
        if total > MAX_TEXT_CHARS:
            raise over_limit(phrase("{limit:,} characters of text", limit=MAX_TEXT_CHARS))
        yield item


def over_limit(limit: str) -> OutsideError:
    """The refusal of a document that is too large or too deep."""
    return OutsideError(
        phrase("The source is over the limit of {limit}", limit=limit), phrase("Watch a smaller document.")
    )


def label(text: str, width: int = MAX_LABEL_CHARS) -> str:
    """Shorten a name, keeping different names different."""
    return text if len(text) <= width else f"{text[: width - 10]}…{digest(text)}"


def digest(text: str) -> str:
    """A short stand-in for text that is too long to show."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def passages(text: str) -> Iterator[str]:
    """Cut text at its sentences, into pieces that leave room for a label."""
    for sentence in _SENTENCE_END.split(text):
        yield from (sentence[at : at + MAX_RECORD_CHARS] for at in range(0, len(sentence), MAX_RECORD_CHARS))


class _RecordWalker:
    def __init__(self, spec: Source) -> None:
        self.exact = bool(spec.exact)
        self.ordered = self.exact or spec.keep_order
        # A field that the user asks for by name is never noise.
        self.wanted = set(re.findall(r"\w+", " ".join(spec.select)))
        self.keeps_counters = self.exact or bool(spec.select)
        self.ignored: list[Ignored] = []
        self.values = 0

    def document(self, path: str, value: Any) -> Iterator[Item]:
        wraps = isinstance(value, dict) and any(isinstance(part, dict | list) for part in value.values())
        place = FieldPosition.RECORD if path else FieldPosition.WRAPPER if wraps else FieldPosition.TOP
        known = len(self.ignored)
        kept = self._without_noise(value, path, place, 0)
        if value and not kept:  # A document that holds only a time is watched for that time.
            del self.ignored[known:]
            kept = value
        names = _SELECTOR_NAME.findall(_SELECTOR_ARGUMENTS.sub(" ", path))
        top = _Place(path, selected="".join(names[-1]) if names else "")
        if isinstance(kept, dict) and kept:
            for name in kept if self.ordered else sorted(kept):
                yield from self._items(kept[name], top.under(name))
        else:
            yield from self._items(kept, top._replace(path=label(path)))

    def _without_noise(self, value: Any, path: str, place: FieldPosition, depth: int) -> Any:
        """Copy the value without its noise, and check its size on the way."""
        if not isinstance(value, dict | list):
            return value
        self.values += len(value)
        if depth > MAX_DEPTH:
            raise over_limit(phrase("{limit} levels of nesting", limit=MAX_DEPTH))
        if self.values > MAX_VALUES:
            raise over_limit(phrase("{limit:,} values", limit=MAX_VALUES))
        if isinstance(value, list):
            return [
                self._without_noise(part, path, FieldPosition.DOCUMENT, depth + 1)
                for part in self._without_shared_times(value, path)
            ]
        if (
            place in (FieldPosition.RECORD, FieldPosition.DOCUMENT)
            and len(value) == 2
            and any(map(_id_rank, value))
        ):
            place = FieldPosition.PAIR
        is_document = place is not FieldPosition.ABOUT and not value.keys().isdisjoint(_DOCUMENT_NAMES)
        kept = {}
        for name, part in self._without_counters(value, path).items():
            if isinstance(part, dict | list):
                kept[name] = self._without_noise(
                    part, _join(path, name), _place_under(name, place), depth + 1
                )
            elif is_document and stamps.is_update_time(name) and not any(map(_is_records, value.values())):
                kept[name] = part
            elif not self.exact and name not in self.wanted and (rule := stamps.rule_for(name, part, place)):
                self.ignored.append(Ignored(f"{_join(path, name)}: {_show(part)}", rule))
            else:
                kept[name] = part
        return kept

    def _without_counters(self, record: Fields, path: str) -> Fields:
        names = (
            [] if self.keeps_counters else [name for name in record if stamps.is_counter(name, record[name])]
        )
        if not names or len(record) - len(names) < MIN_FIELDS_BESIDE_COUNTERS:
            return record
        self.ignored += (Ignored(f"{_join(path, name)}: {_show(record[name])}", "counter") for name in names)
        return {name: part for name, part in record.items() if name not in names}

    def _without_shared_times(self, records: list[Any], path: str) -> list[Any]:
        """A time that is the same on every record is when the list was made."""
        if self.exact or len(records) < 3 or not all(isinstance(record, dict) for record in records):
            return records
        shared = {
            name: value
            for name, value in records[0].items()
            if stamps.may_be_generation_time(name) and name not in self.wanted and stamps.is_time(value)
            if all(record.get(name) == value for record in records)
        }
        if not shared:
            return records
        for name, value in shared.items():
            self.ignored.append(Ignored(f"{_join(path, name)}: {_show(value)}", "same time on every record"))
        return [{name: value for name, value in record.items() if name not in shared} for record in records]

    def _items(self, value: Any, place: _Place) -> Iterator[Item]:
        if isinstance(value, dict) and value:
            yield from self._record(value, place, _parent(place.path), named=True)
        elif _is_records(value):
            yield from self._list(value, place)
        else:
            yield from self._field(value, place)

    def _list(self, values: list[Any], place: _Place) -> Iterator[Item]:
        records = [_flat(value) if isinstance(value, dict) and value else {"": value} for value in values]
        key, shared = _key_field(records)
        titles = Counter(map(_title, records)) if place.record else Counter[str]()
        for record in records:
            if key is not None and not (shared and _show(record[key]) in shared):
                name, title = label(_show(record[key]), 80), _title(record)
                own = place.keyed(
                    label(f"{place.path}[{name}]"), title if title and titles[title] < 2 else name
                )
                yield from self._record(record, own, place.path, named=True)
            else:
                yield from self._record(record, place, place.path, named=False)

    def _record(self, record: Fields, place: _Place, section: str, *, named: bool) -> Iterator[Item]:
        """One item if the record is short; else one for each field, so that an edit shows alone."""
        names = list(record) if self.ordered else sorted(record)
        link, path = _link(record), place.path
        nested = [name for name in names if isinstance(record[name], dict) or _is_records(record[name])]
        apart = set(nested) if named else set()
        fields = tuple(
            (_printable(name), self._inline(record[name], name)) for name in names if name not in apart
        )
        text = "; ".join(_labelled(name, value) for name, value in fields)
        if len(text) > MAX_RECORD_CHARS:
            place = place if named else place.keyed(label(f"{path}[#{digest(text)}]"), _title(record))
            nested = names
        else:
            nested = nested if named else []
            if text:
                part = _part(place, text, fields, _title(record), named=named)
                empty = tuple(_join(path, name) for name in names if record[name] == [])
                key = path if named else ""
                yield Item(_labelled(path, text), section, link, key, part=part._replace(empty_lists=empty))
        for name in nested:
            for item in self._items(record[name], place.under(name)):
                yield item if item.link or not link else item._replace(link=link)

    def _field(self, value: Any, place: _Place) -> Iterator[Item]:
        path = place.path
        text, section = self._inline(value, path), _parent(path)
        if len(text) <= MAX_RECORD_CHARS:
            part = _part(place, text)._replace(empty_lists=(path,) if value == [] else ())
            yield Item(_labelled(path, text), section, "", path, part=part)
            return
        texts = map(_show, value) if isinstance(value, list) and _is_set(value) else [text]
        for piece in (piece for each in texts for piece in passages(each)):
            yield Item(_labelled(path, piece), section, part=_part(place, piece))

    def _inline(self, value: Any, name: str = "") -> str:
        if isinstance(value, dict):
            names = list(value) if self.ordered else sorted(value)
            return "{" + "; ".join(_labelled(name, self._inline(value[name], name)) for name in names) + "}"
        if isinstance(value, list):
            parts = [self._inline(part) for part in value]
            unordered = (name and _is_set(value)) or all(isinstance(part, dict) for part in value)
            return "[" + ", ".join(sorted(parts) if unordered and not self.ordered else parts) + "]"
        return (
            clean(value).replace("\n", "\\n") or '""'
            if self.exact and isinstance(value, str)
            else _show(value)
        )


def _part(
    place: _Place, text: str, fields: tuple[tuple[str, str], ...] = (), title: str = "", *, named: bool = True
) -> RecordPart:
    fields = tuple(each for each in fields if each[0])  # a row that is a list has no names
    if place.record:
        return RecordPart(*place.record, place.steps, text, fields)
    name = place.steps or place.selected
    if not fields:
        return RecordPart("", name, "", name, text)
    # A row without a key is known by its title or its other fields, and not by the name of its list.
    own, group = (title, name) if title or not named else (name, "")
    return RecordPart("", own, group, "", text, fields)


def _title(record: Fields) -> str:
    """A record's title or name, which says more than its key. Its own comes before an inner object's."""
    names = (name for name in record if name.rpartition(".")[2].lower() in _TITLES and name.count(".") < 2)
    named = sorted(
        (name for name in names if isinstance(record[name], str)), key=lambda name: ("." in name, name)
    )
    return next((shorten(clean(record[name]), MAX_TITLE_CHARS) for name in named if record[name].strip()), "")


def _words(steps: str, name: str) -> str:
    return label(f"{steps} {_printable(name)}".strip())


def _place_under(name: str, place: FieldPosition) -> FieldPosition:
    if place in (FieldPosition.RECORD, FieldPosition.DOCUMENT, FieldPosition.PAIR):
        return FieldPosition.RECORD
    if stamps.is_about_response(name):
        return FieldPosition.ABOUT
    return (
        FieldPosition.TOP
        if stamps.normalize_field_name(name) in ("data", "result", "response", "status")
        else FieldPosition.RECORD
    )


def _is_records(value: Any) -> bool:
    """A list of objects or of rows. Lists of numbers alone are a shape or a series, and keep their order."""
    return isinstance(value, list) and any(
        isinstance(part, dict)
        or (isinstance(part, list) and any(isinstance(cell, str | dict) for cell in part))
        for part in value
    )


def _is_set(values: list[Any]) -> bool:
    """Distinct names, such as tags. In a list with numbers or repeats, the position means something."""
    named = all(isinstance(value, str) and not re.fullmatch(r"[-+\d.,: ]*", value) for value in values)
    return named and len(set(values)) == len(values)


def _flat(record: Fields) -> Fields:
    """Bring the fields of inner objects up, so that a record reads as one line."""
    flat: Fields = {}
    for name, value in record.items():
        inner = (
            {_join(name, key): part for key, part in _flat(value).items()} if isinstance(value, dict) else {}
        )
        if inner and not any(key in record or key in flat for key in inner):
            flat.update(inner)
        else:
            flat[name] = value
    return flat


def _key_field(records: list[Fields]) -> tuple[str | None, set[str]]:
    """The id-like field that tells the most records apart, and those of its values that several share."""
    ranked = sorted((rank, name) for name in records[0] if (rank := _id_rank(name)) is not None)
    best: tuple[str | None, set[str]] = None, set()
    most_alone = len(records) // 2
    for _, name in ranked[:MAX_KEY_CANDIDATES]:
        values = [record.get(name) for record in records]
        if not all(isinstance(value, str | int | float) for value in values):
            continue
        counts = Counter(map(_show, values))
        shared = {value for value, times in counts.items() if times > 1}
        if not shared:
            return name, shared
        if (alone := len(counts) - len(shared)) > most_alone:
            best, most_alone = (name, shared), alone
    return best


def _id_rank(name: str) -> tuple[int, int] | None:
    word = stamps.normalize_field_name(name.rpartition(".")[2])
    if word in _IDS:
        return name.count("."), _IDS.index(word)
    return (name.count("."), len(_IDS)) if _ID_ENDING.search(name) else None


def _link(record: Fields) -> str:
    links = (record.get(name) for name in _LINKS)
    return next((_show(link) for link in links if isinstance(link, str) and re.match(r"https?://", link)), "")


def _show(value: Any) -> str:
    if isinstance(value, str):
        return " ".join((value if value.isprintable() else clean(value)).split()) or '""'
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return repr(value).removesuffix(".0")


def _join(path: str, name: str) -> str:
    name = _printable(name)
    return label(f"{path}.{name}" if path and name else path or name)


def _parent(path: str) -> str:
    return path[: path.rfind("]") + 1] or path.rpartition(".")[0]


def _labelled(name: str, text: str) -> str:
    return f"{_printable(name)}: {text}" if name else text


def _printable(name: str) -> str:
    return name if name.isprintable() else _show(name)
