"""Run JMESPath so that a number written as text counts as a number. In a table, every number is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from jmespath.visitor import TreeInterpreter

from veille.util.amounts import amounts_in, decimal_mark_of, number_of

_ON_NUMBERS = frozenset({"abs", "avg", "ceil", "floor", "max", "min", "sum", "to_number"})
_BY_KEY = frozenset({"max_by", "min_by", "sort_by"})
_MARKED = re.compile(r"\d[.,]\d")
_SAME_DIGITS = str.maketrans("23456789", "11111111")


def search(node: Any, data: Any) -> Any:
    return _Interpreter().visit(node, data)


def with_decimal_marks(root: Any, data: Any, given: str | None, default: str | None) -> Any:
    """A copy of an expression, whose comparisons and functions read `1,459` as the rest of its column."""
    columns: defaultdict[str, list[str]] = defaultdict(list)
    names = set(_fields_in(root))
    if not given and any(each["type"] in ("comparator", "function_expression") for each in _nodes(root)):
        for name, text in _texts_in(data):
            if name in names:
                columns[name].append(text)
    shown = {name: mark for name, texts in columns.items() if (mark := mark_shown_by(texts))}

    def marked(node: Any) -> Any:
        if not isinstance(node, dict):  # the bounds of a slice
            return node
        own = set(_fields_in(node)) & columns.keys() or names  # as in `[].price | [?@ > 4]`
        marks = {shown[name] for name in own if name in shown}
        mark = given or (marks.pop() if len(marks) == 1 else default)
        return {**node, "children": list(map(marked, node["children"])), "mark": mark}

    return marked(root)


def mark_shown_by(texts: Iterable[str]) -> str | None:
    """Numbers of one shape tell the same, so a long column has few to read."""
    return decimal_mark_of({text.translate(_SAME_DIGITS) for text in texts if _MARKED.search(text)})


def _texts_in(data: Any) -> Iterator[tuple[str, str]]:
    """Every text, with the name of its field."""
    waiting = [("", data)]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, str):
            yield name, value
        elif isinstance(value, dict):
            waiting += value.items()
        elif isinstance(value, list):
            waiting += ((name, each) for each in value)


def field_names(node: Any) -> set[str]:
    """The fields that an expression reads, without those that it makes itself."""
    nodes = list(_nodes(node))
    read, made = (
        {each["value"] for each in nodes if each["type"] == kind} for kind in ("field", "key_val_pair")
    )
    copied = {name for each in nodes if each["type"] == "key_val_pair" for name in _fields_in(each)}
    return read - (made - copied)


def _fields_in(node: Any) -> Iterator[str]:
    return (each["value"] for each in _nodes(node) if each["type"] == "field")


def _nodes(root: Any) -> Iterator[Any]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += (child for child in node["children"] if isinstance(child, dict))


def as_number(value: Any, mark: str | None) -> int | float | None:
    """The number in `4`, `"4.50"`, `"$1,299"`, `"4,50 €"` or `"12%"`."""
    if not isinstance(value, str):
        return value if type(value) in (int, float) else None
    if (number := number_of(value)) is None:
        return None
    if mark:
        number = amounts_in(value, mark)[0].readings.get(mark, number)
    return float(number) if "." in f"{number:f}" else int(number)


def _node(kind: str, value: Any, children: list[Any]) -> Any:
    return {"type": kind, "value": value, "children": children}


def _with_values(node: Any, values: list[Any]) -> Any:
    """The node, with these values in the place of its operands."""
    return _node(node["type"], node["value"], [_node("literal", value, []) for value in values])


class _Interpreter(TreeInterpreter):
    def visit_comparator(self, node: Any, value: Any) -> Any:
        sides = [self.visit(child, value) for child in node["children"]]
        numbers = [as_number(side, node.get("mark")) for side in sides]
        are_text = [isinstance(side, str) for side in sides]
        is_equality = node["value"] in ("eq", "ne")
        if None not in numbers and not (is_equality and all(are_text)):  # the code '007' is not '7'
            sides = numbers
        elif not is_equality and are_text[0] != are_text[1]:  # 'n/a' is neither over 4 nor under it
            return None
        return super().visit_comparator(_with_values(node, sides), value)

    def visit_function_expression(self, node: Any, value: Any) -> Any:
        arguments = [self.visit(child, value) for child in node["children"]]
        if node["value"] in _ON_NUMBERS:
            arguments = [_numbers(each, node.get("mark")) for each in arguments]
        elif node["value"] in _BY_KEY and len(arguments) == 2 and self._has_numeric_key(node, arguments[0]):
            key = {**node["children"][1], "type": "function_expression", "value": "to_number"}
            arguments[1] = self.visit(_node("expref", None, [key]), value)
        return super().visit_function_expression(_with_values(node, arguments), value)

    def _has_numeric_key(self, call: Any, records: Any) -> bool:
        key = call["children"][1]
        if key["type"] != "expref" or not isinstance(records, list):
            return False
        return all(as_number(self.visit(key["children"][0], record), None) is not None for record in records)


def _numbers(value: Any, mark: str | None) -> Any:
    """The value, or each in the list, as a number; or as it is, if one of them is none."""
    numbers = [as_number(part, mark) for part in (value if isinstance(value, list) else [value])]
    if None in numbers:
        return value
    return numbers if isinstance(value, list) else numbers[0]
