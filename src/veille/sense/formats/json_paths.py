"""--select and --exclude for JSON and tables, written in JMESPath."""

from typing import Any

from veille.errors import InvalidError, OutsideError
from veille.jobs.spec import JobSpec
from veille.sense.items import Ignored
from veille.text import clean, shorten

Location = tuple[Any, Any]  # a list or an object, and an index or a name in it
_GONE = object()


def check_json_selector(text: str) -> bool:
    """Whether the text is valid JMESPath."""
    try:
        _compile(text)
    except InvalidError:
        return False
    return True


def narrow(data: Any, spec: JobSpec) -> tuple[list[tuple[str, Any]], list[Ignored]]:
    """Remove what is excluded from the data, in place, and give each selector with its value."""
    ignored = [gone for selector in spec.exclude for gone in _exclude(data, selector)]
    return [(selector, _select(data, selector)) for selector in spec.select] or [("", data)], ignored


def _compile(selector: str) -> Any:
    import jmespath

    try:
        return jmespath.compile(selector).parsed
    except (ValueError, RecursionError) as error:
        raise InvalidError(
            f"The selector {selector} is not JMESPath, which this source needs",
            "Write it like items[*].price.",
        ) from error


def _search(node: Any, data: Any, selector: str) -> Any:
    from jmespath.parser import ParsedResult

    try:
        return ParsedResult(selector, node).search(data)
    except (ValueError, TypeError, OverflowError) as error:
        cause = f"The selector {selector} does not fit the data: {shorten(clean(str(error)), 200)}"
        raise OutsideError(cause, "Correct the selector.") from error


def _select(data: Any, selector: str) -> Any:
    node = _compile(selector)
    value = _search(node, data, selector)
    # An empty list, or a filter that no record passes, is a state. A field that no record has is a mistake.
    misses = value == [] and node["type"].endswith("projection") and _projects_over_any(node, data, selector)
    if (
        value is None
        or misses
        or (
            isinstance(value, dict)
            and value
            and node["type"] == "multi_select_dict"
            and all(part is None for part in value.values())
        )
    ):
        raise OutsideError(f"The selector {selector} matches nothing", "See the source with `veille check`.")
    return value


def _projects_over_any(node: Any, data: Any, selector: str) -> bool:
    source, _, *condition = node["children"]
    bare = {**node, "children": [source, {"type": "identity", "children": []}, *condition]}
    return bool(_search(bare, data, selector))


def _exclude(data: Any, selector: str) -> list[Ignored]:
    locations = _locations(_compile(selector), [([data], 0)], selector)
    ignored = [
        Ignored(shorten(clean(str(holder[at])), 200), f"--exclude {selector}") for holder, at in locations
    ]
    for holder, at in locations:
        if isinstance(holder, dict):
            holder.pop(at, None)
        else:
            holder[at] = _GONE
    for holder in {id(holder): holder for holder, _ in locations if isinstance(holder, list)}.values():
        holder[:] = [value for value in holder if value is not _GONE]
    return ignored


def _locations(node: Any, locations: list[Location], selector: str) -> list[Location]:
    """Follow an expression to the places that it names: JMESPath itself gives only their values."""
    children, values = node["children"], [holder[at] for holder, at in locations]
    match node["type"]:
        case "field":
            return [
                (value, node["value"])
                for value in values
                if isinstance(value, dict) and node["value"] in value
            ]
        case "index":
            at = node["value"]
            return [
                (value, at) for value in values if isinstance(value, list) and -len(value) <= at < len(value)
            ]
        case "identity" | "current" | "subexpression" | "index_expression" | "flatten" | "key_val_pair":
            for child in children:
                locations = _locations(child, locations, selector)
            return locations
        case "multi_select_list" | "multi_select_dict":
            return [location for child in children for location in _locations(child, locations, selector)]
        case "projection" | "value_projection" | "filter_projection":
            return _locations(children[1], _projected(node, locations, selector), selector)
    raise InvalidError(f"--exclude {selector} does not name a place", "Use fields, indexes, [*] and filters.")


def _projected(node: Any, locations: list[Location], selector: str) -> list[Location]:
    source, _, *condition = node["children"]
    values = [holder[at] for holder, at in _locations(source, locations, selector)]
    if node["type"] == "value_projection":
        return [(value, name) for value in values if isinstance(value, dict) for name in value]
    members = [(value, at) for value in values if isinstance(value, list) for at in range(len(value))]
    if not condition:
        return members
    fails = {"type": "not_expression", "children": condition}
    return [(holder, at) for holder, at in members if not _search(fails, holder[at], selector)]
