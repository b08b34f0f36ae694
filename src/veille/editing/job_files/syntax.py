"""Read YAML, JSON or TOML into one tree that knows its lines.

Every scalar stays text until its setting reads it, so `no`, `08:00` and `007` mean what was typed.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from veille.errors import InvalidError

MAX_BYTES = 4 << 20  # of the file, and of what its aliases stand for
MAX_DEPTH = 10

QUOTE_IT = "Put the value in single quotes."
_TOML_START = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*(?:\[\[ *\w+ *\]\]|\[\w+\]|[\w-]+ *=)")
_TOML_MARK = re.compile(r"""(?sm)\"{3}.*?\"{3}|'{3}.*?'{3}|^[ \t]*(?:(\[\[)|["']?([\w-]+)["']? *=)""")
_JSON_START = re.compile(r'[\s\[]*\{\s*"')
_HUGE_NUMBER = re.compile(r"\\U(?!000|0010)[0-9A-Fa-f]{8}|%YAML")
_TIGHT_COMMENT = re.compile(r" *#[^\s#]")


class LineError(InvalidError):
    """Something is wrong at one line of a job file."""

    def __init__(self, line: int, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.line = line


@dataclass(frozen=True)
class FileNode:
    line: int
    value: "str | list[FileNode] | Pairs | None"
    size: int = 1  # about as many characters as it has with its aliases written out
    cut: bool = False  # a comment such as `#main` follows, which may have been meant as text


@dataclass(frozen=True)
class Pairs:
    """A mapping, in the file's order and with its duplicates."""

    items: list[tuple[FileNode, FileNode]]


def parse(text: str) -> FileNode:
    if _TOML_START.match(text):
        return _toml(text)
    if _JSON_START.match(text):
        text = _json_as_yaml(text)
    try:
        return _Composer(text).document()
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise LineError(line, "It holds a character that is not text", "Save the file as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except (ValueError, OverflowError):  # PyYAML checks the size of neither an escape nor a version
        number = _HUGE_NUMBER.search(text)
        line = text.count("\n", 0, number.start()) + 1 if number else 1
        raise LineError(line, "This is not valid YAML: a number is out of range", QUOTE_IT) from None


class _Composer:
    """Builds the tree from the parser's events, so that no limit is passed before it is noticed."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._events: Iterator[yaml.Event] = yaml.parse(text, yaml.SafeLoader)
        self._anchors: dict[str | None, FileNode] = {}

    def document(self) -> FileNode:
        root = FileNode(1, None)
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (node := self._node(event, 0)).value is not None:
                if root.value is not None:
                    raise LineError(node.line, "A second document starts", "Put all jobs in one list.")
                root = node
        return root

    def _node(self, event: yaml.Event, depth: int) -> FileNode:
        assert isinstance(event, yaml.NodeEvent)
        assert event.start_mark
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise LineError(line, "YAML reads a value that starts with * as an alias", QUOTE_IT)
            return self._anchors[event.anchor]
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise LineError(line, "YAML reads a value that starts with ! as a tag", QUOTE_IT)
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, line)
        else:
            node = self._collection(event, line, depth)
        self._anchors[event.anchor] = node
        return node

    def _scalar(self, event: yaml.ScalarEvent, line: int) -> FileNode:
        assert event.end_mark
        # JSON escapes an emoji as two halves, which PyYAML leaves apart.
        text = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        plain = not event.style
        cut = plain and bool(_TIGHT_COMMENT.match(self._text, event.end_mark.index))
        return FileNode(line, None if plain and text in ("", "~", "null") else text, len(text) + 1, cut)

    def _collection(self, start: yaml.Event, line: int, depth: int) -> FileNode:
        if depth >= MAX_DEPTH:
            raise _too_deep(line)
        parts, size = [], 1
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            parts.append(self._node(event, depth + 1))
            if (size := size + parts[-1].size) > MAX_BYTES:
                cause = f"The aliases stand for more than the limit of {MAX_BYTES:,} characters"
                raise LineError(line, cause, "Use fewer of them.")
        if isinstance(start, yaml.SequenceStartEvent):
            return FileNode(line, parts, size)
        return FileNode(line, Pairs(list(zip(parts[::2], parts[1::2], strict=True))), size)


def _too_deep(line: int) -> LineError:
    return LineError(line, f"It nests deeper than {MAX_DEPTH} levels", "A setting is a value or a list.")


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> LineError:
    """The parser's own message quotes the line, which may hold a secret."""
    context, problem = error.context or "", error.problem or ""
    unclosed = "simple key" in context or "flow" in context or "quoted" in context
    mark = (unclosed and error.context_mark) or error.problem_mark
    assert mark
    if "alias" in context:
        return LineError(mark.line + 1, "YAML reads a value that starts with * as an alias", QUOTE_IT)
    if odd := re.search(r"(?m)^[ \w-]*:?\xa0", text):
        line = text.count("\n", 0, odd.start()) + 1
        return LineError(
            line, "It holds a no-break space, as text copied from a page may", "Type a plain one."
        )
    if "'`'" in problem:
        fix = "Remove the ``` lines around the file, or put the value in single quotes."
    elif "'\\t'" in problem:
        fix = "Use spaces instead of tabs."
    elif "simple key" in context:
        fix = "Write `key: value`, with a space after the colon."
    elif unclosed or "cannot start" in problem or "escape" in problem:
        fix = "Close each quote and bracket, and put a value with special characters in single quotes."
    else:
        fix = "Line up a job's keys, and put a value that holds ': ' or starts with a sign in single quotes."
    line = min(mark.line, text.rstrip().count("\n")) + 1
    return LineError(line, f"This is not valid YAML: {problem}", fix)


def _json_as_yaml(text: str) -> str:
    """JSON is YAML but for its tabs and a few characters; its own parser explains its errors better."""
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        fix = "Check the commas, brackets and double quotes there."
        raise LineError(error.lineno, f"This is not valid JSON: {error.msg}", fix) from None
    except RecursionError:
        raise _too_deep(1) from None
    return re.sub("[\u2028\u2029\ufffe\uffff]", lambda odd: ascii(odd[0])[1:-1], text.replace("\t", " "))


def _toml(text: str) -> FileNode:
    try:
        table = tomllib.loads(text)
    except ValueError as error:
        at = re.search(r"at line (\d+)", str(error))
        line = int(at[1]) if at else text.rstrip().count("\n") + 1
        fix = 'Start each job with [[jobs]], and write each key once, as key = "value".'
        raise LineError(line, f"This is not valid TOML: {str(error).partition(' (at')[0]}", fix) from None
    except RecursionError:
        raise _too_deep(1) from None
    return _toml_node(table, _toml_lines(text), 0, 1, 0)


def _toml_lines(text: str) -> dict[tuple[int, str], int]:
    """The line of each key by the number of its job, which tomllib does not tell. "" is the job's own."""
    lines: dict[tuple[int, str], int] = {}
    job, line, position = 0, 1, 0
    for found in _TOML_MARK.finditer(text):
        line, position = line + text.count("\n", position, found.start()), found.start()
        job += bool(found[1])
        if found[1] or found[2]:
            lines.setdefault((job, found[2] or ""), line)
    return lines


def _toml_node(value: object, lines: dict[tuple[int, str], int], job: int, line: int, depth: int) -> FileNode:
    if depth >= MAX_DEPTH:
        raise _too_deep(line)
    if isinstance(value, dict):
        keys = [FileNode(lines.get((job, key), line), key) for key in value]
        return FileNode(
            line, Pairs([(k, _toml_node(value[k.value], lines, job, k.line, depth + 1)) for k in keys])
        )
    if isinstance(value, list) and depth == 1:
        jobs = enumerate(value, 1)
        return FileNode(line, [_toml_node(each, lines, n, lines.get((n, ""), line), 2) for n, each in jobs])
    if isinstance(value, list):
        return FileNode(line, [_toml_node(each, lines, job, line, depth + 1) for each in value])
    return FileNode(line, str(value))
