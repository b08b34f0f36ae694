"""Run JMESPath so that a number written as text counts as a number. In a table, every number is."""

from collections.abc import Iterator
from typing import Any

from jmespath.visitor import TreeInterpreter

from veille.util.amounts import number_of

_ON_NUMBERS = frozenset({"abs", "avg", "ceil", "floor", "max", "min", "sum", "to_number"})
_BY_KEY = frozenset({"max_by", "min_by", "sort_by"})


def search(node: Any, data: Any) -> Any:
    return _Interpreter().visit(node, data)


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


def as_number(value: Any) -> int | float | None:
    """The number in `4`, `"4.50"`, `"$1,299"`, `"4,50 €"` or `"12%"`."""
    if not isinstance(value, str):
        return value if type(value) in (int, float) else None
    if (number := number_of(value)) is None:
        return None
    return float(number) if "." in f"{number:f}" else int(number)


def _node(kind: str, value: Any, children: list[Any]) -> Any:
    return {"type": kind, "value": value, "children": children}


def _with_values(node: Any, values: list[Any]) -> Any:
    """The node, with these values in the place of its operands."""
    return _node(node["type"], node["value"], [_node("literal", value, []) for value in values])


class _Interpreter(TreeInterpreter):
    def visit_comparator(self, node: Any, value: Any) -> Any:
        sides = [self.visit(child, value) for child in node["children"]]
        numbers = [as_number(side) for side in sides]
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
            arguments = list(map(_numbers, arguments))
        elif node["value"] in _BY_KEY and len(arguments) == 2 and self._has_numeric_key(node, arguments[0]):
            key = _node("function_expression", "to_number", node["children"][1]["children"])
            arguments[1] = self.visit(_node("expref", None, [key]), value)
        return super().visit_function_expression(_with_values(node, arguments), value)

    def _has_numeric_key(self, call: Any, records: Any) -> bool:
        key = call["children"][1]
        if key["type"] != "expref" or not isinstance(records, list):
            return False
        return all(as_number(self.visit(key["children"][0], record)) is not None for record in records)


def _numbers(value: Any) -> Any:
    """The value, or each in the list, as a number; or as it is, if one of them is none."""
    numbers = [as_number(part) for part in (value if isinstance(value, list) else [value])]
    if None in numbers:
        return value
    return numbers if isinstance(value, list) else numbers[0]
