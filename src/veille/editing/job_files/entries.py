"""The jobs that a file describes: which keys there are, and what shape their values have."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeGuard

from veille.editing.job_files.syntax import QUOTE_IT, FileNode, LineError, Pairs, parse
from veille.errors import InvalidError, VeilleError
from veille.jobs import source_list
from veille.jobs.spec import OPTIONS, flag
from veille.util.text import shorten

MAX_JOBS = 10_000
FOLLOW = "follow"  # in a source, in the place of its url; see `followed.py`

_SHAPE = "Write `jobs:`, and under it each job as `- name: ...` followed by its settings."
_KINDS = {"id": "text", "paused": "switch", "paused_reason": "text", "completed": "switch"}
_KINDS |= {name: option.kind for name, option in OPTIONS.items()}
_FLAGS = {flag(name): name for name in OPTIONS}
_KEYS = {name: name for name in _KINDS} | {key[2:].replace("-", "_"): name for key, name in _FLAGS.items()}
_SWITCH = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


@dataclass(frozen=True)
class JobEntry:
    """One job of a file. A key that was left empty is not among its `values`."""

    line: int
    values: dict[str, Any]
    lines: dict[str, int]

    @property
    def id(self) -> str | None:
        return self.values.get("id")

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.values.items() if name in OPTIONS}

    @contextmanager
    def about(self, key: str = "") -> Iterator[None]:
        """Give an error the line of `key`, else the job's, and the file's words for the flags it names."""
        try:
            yield
        except LineError:
            raise
        except VeilleError as error:
            raise LineError(self.lines.get(key, self.line), _keyed(error.cause), _keyed(error.fix)) from error


def read_entries(text: str) -> list[JobEntry]:
    jobs = _job_list(parse(text))
    if len(jobs) > MAX_JOBS:
        raise LineError(jobs[MAX_JOBS].line, f"There are over {MAX_JOBS:,} jobs", "Split the file.")
    return [_entry(job) for job in jobs]


def _job_list(root: FileNode) -> list[FileNode]:
    if isinstance(root.value, Pairs):
        lists = []
        for key, value in root.value.items:
            if _spelling(key) == "jobs":
                lists.append(FileNode(key.line, value.value))
            elif not _spelling(key).startswith("x_"):  # a place for anchors, as in Compose files
                raise LineError(key.line, f"The file cannot start a section {_quoted(key)}", _SHAPE)
        if len(lists) > 1:
            raise LineError(lists[1].line, "'jobs' is given twice", "Put all jobs in one list.")
        root = lists[0] if lists else root
    if not isinstance(root.value, list):  # an empty file is no empty list: with --prune it would remove all
        raise LineError(root.line, "There is no list of jobs", _SHAPE)
    return root.value


def _entry(job: FileNode) -> JobEntry:
    values, lines = {}, {}
    for name, (line, node) in _keys(job).items():
        lines[name] = line
        with JobEntry(line, {}, {}).about():
            if (value := _value(name, node)) not in (None, "", []):
                values[name] = value
    return JobEntry(job.line, values, lines)


def _keys(job: FileNode, *, merged: bool = False) -> dict[str, tuple[int, FileNode]]:
    """A job's keys, over those that it merges in with `<<`."""
    if not isinstance(job.value, Pairs):
        raise LineError(job.line, "This is not a job", _SHAPE)
    own: dict[str, tuple[int, FileNode]] = {}
    shared: dict[str, tuple[int, FileNode]] = {}
    for key, node in job.value.items:
        if key.value == "<<":
            if merged:
                raise LineError(key.line, "Merged settings cannot merge others", "Use `<<: [*one, *two]`.")
            for each in node.value if isinstance(node.value, list) else [node]:
                shared = _keys(each, merged=True) | shared
        elif (name := _setting(key)) in own:
            raise LineError(
                key.line,
                f"{name!r} is already given at line {own[name][0]}",
                "Remove one, or start a new job with '- '.",
            )
        else:
            own[name] = key.line, node
    return shared | own


def _spelling(key: FileNode) -> str:
    return re.sub("[- ]", "_", key.value.strip().lstrip("-").lower()) if isinstance(key.value, str) else ""


def _quoted(key: FileNode) -> str:
    return repr(shorten(key.value, 40) if isinstance(key.value, str) else "")


def _setting(key: FileNode) -> str:
    if name := _KEYS.get(_spelling(key)):
        return name
    typed = _spelling(key)[:40]
    close = get_close_matches(typed, _KEYS, n=1) or [name for name in _KINDS if typed in name.split("_")]
    fix = f"Did you mean {_KEYS[close[0]]!r}?" if close else f"It has {', '.join(_KINDS)}."
    raise LineError(key.line, f"A job has no setting {_quoted(key)}", fix)


def _value(name: str, node: FileNode) -> object:
    if _KINDS[name] == "list":
        parts = node.value if isinstance(node.value, list) else [node]
        return [text for part in parts for text in _texts(name, part) if text]
    text = _text(name, node)
    if text and _KINDS[name] == "switch":
        if text.lower() not in _SWITCH:
            raise InvalidError(f"{name}: {shorten(text, 40)!r} is not a yes or no", "Give true or false.")
        return _SWITCH[text.lower()]
    if text and name == "id":
        if not re.fullmatch("[0-9a-f]{12}", text.lower()):
            raise InvalidError("id: An id is 12 hexadecimal digits", "Leave it out, and give a name.")
        return text.lower()
    return text


def _source(pairs: Pairs) -> dict[str, object]:
    """A source with settings of its own."""
    values: dict[str, object] = {}
    for key, node in pairs.items:
        with JobEntry(key.line, {}, {}).about():
            name = FOLLOW if _spelling(key) == FOLLOW else source_list.key_named(_spelling(key))
            if name in values:
                raise InvalidError(f"{name!r} is given twice", "Start each source with '- '.")
            value = _value(name, node) if name in _KINDS else _text(name, node)
        values[name] = int(value) if _KINDS.get(name) == "integer" and _is_count(value) else value
    return values


def _is_count(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and bool(re.fullmatch("[0-9]{1,18}", value))


def _texts(name: str, node: FileNode) -> list[object]:
    if name == "sources" and isinstance(node.value, Pairs):
        return [_source(node.value)]
    if name == "headers" and isinstance(node.value, Pairs):  # what YAML makes of `Accept: text/html`
        return [f"{_text(name, key)}: {_text(name, value)}" for key, value in node.value.items]
    return [_text(name, node)]


def _text(name: str, node: FileNode) -> str:
    if node.cut and name in OPTIONS and OPTIONS[name].may_hold_hash:
        fix = "Put the value in single quotes, or a space after the # of a comment."
        raise LineError(node.line, f"{name}: YAML drops what follows the #", fix)
    if isinstance(node.value, list | Pairs):
        raise LineError(node.line, f"{name}: This is a list or a mapping, where text belongs", QUOTE_IT)
    return (node.value or "").strip()


def _keyed(message: str) -> str:
    return re.sub(r"(?<![\w'-])--[a-z-]+", lambda found: _FLAGS.get(found[0], found[0]), message)
