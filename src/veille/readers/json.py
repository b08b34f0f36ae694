"""Read JSON and JSON lines, and apply --select and --exclude, written in JMESPath, to them and to tables."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from veille.errors import InvalidError, OutsideError
from veille.jobs.source import Source
from veille.readers.feeds import read_json_feed
from veille.readers.items import Ignored, Reading
from veille.readers.records import MAX_DEPTH, MAX_VALUES, over_limit, read_records
from veille.readers.stamps import FieldPosition, normalize_field_name, rule_for
from veille.util.amounts import COMMA, POINT
from veille.util.language import phrase
from veille.util.text import clean, shorten

MAX_NUMBER_DIGITS = 300

# JSON may come behind a guard against being run as a script, or inside a JSONP call.
_START = re.compile(r"\s*+(?:\)\]\}',?|while\(1\);|for ?\(;;\);|(?P<call>[\w$.]{1,80}\())?\s*+(?=[{\[])")
_SURELY_JSON = re.compile(r'(?:\[\s*+)*+\{\s*+"|\[\s*+["\[]\s*+["\[\d]|[{\[]\s*+$')
_SPACE = re.compile(r"\s*")
_MESSAGES = frozenset({"message", "msg", "detail", "title", "description", "reason"})
_ERRORS = frozenset({"error", "errors", "errormessage", "errordescription", "exception", "fault"})
_CODES = frozenset({"code", "status", "statuscode", "errorcode"})
_ERROR_FIELDS = (
    _MESSAGES
    | _ERRORS
    | _CODES
    | {"success", "ok", "type", "path", "instance", "documentationurl", "retryafter", "meta"}
)
_REFUSAL = re.compile(
    r"rate limit|too many requests|unauthori[sz]ed|forbidden|not found|internal server error", re.I
)

Location = tuple[Any, Any]  # a list or an object, and an index or a name in it
_GONE = object()


def read_json(text: str, declared: bool, spec: Source) -> Reading | None:
    """Read the text as JSON, or give None if it is something else."""
    if (data := parse_json(text, declared, spec)) is None:
        return None
    if not (spec.exact or spec.select) and isinstance(data, dict) and _is_error(data):
        said = shorten(clean(json.dumps(data, ensure_ascii=False)), 200)
        fix = phrase("To watch errors too, use --exact.")
        raise OutsideError(
            phrase("The source answered with an error: {said}", said=said), fix, transient=True
        )
    parts, excluded = narrow(data, spec)
    if not (spec.exact or spec.select) and _is_json_feed(data):
        reading = read_json_feed(data)
    else:
        reading = read_records("json", parts, spec)
    return reading._replace(ignored=[*excluded, *reading.ignored])


def parse_json(text: str, declared: bool, spec: Source) -> Any:
    """The object or the list that the text holds, or None if it is not JSON."""
    start = _START.match(text)
    if not start:
        return None
    try:
        values = _values_in(text.rstrip("; \n").removesuffix(")") if start["call"] else text, start.end())
    except json.JSONDecodeError as error:
        if spec.exact or start["call"] or not (declared or _SURELY_JSON.match(text, start.end())):
            return None
        raise OutsideError(
            phrase(
                "The JSON is cut short or broken at line {lineno}, column {colno}",
                lineno=error.lineno,
                colno=error.colno,
            ),
            phrase("If it always is, watch it as text with --exact."),
            transient=True,
        ) from error
    except RecursionError as error:
        raise over_limit(phrase("{limit} levels of nesting", limit=MAX_DEPTH)) from error
    return values[0] if len(values) == 1 else values


def _values_in(text: str, at: int) -> list[Any]:
    """Every value in the text: one in a JSON document, many in JSON lines."""
    if text.count(",") + text.count("[") + text.count("{") > 2 * MAX_VALUES:
        raise over_limit(phrase("{limit:,} values", limit=MAX_VALUES))
    decoder = json.JSONDecoder(strict=False, parse_int=_number, parse_float=_number)
    values = []
    while at < len(text):
        if text[at] not in "{[":
            raise json.JSONDecodeError("Extra data", text, at)
        value, at = decoder.raw_decode(text, at)
        values.append(value)
        at = space.end() if (space := _SPACE.match(text, at)) else at
    return values


def _number(text: str) -> int | float:
    if len(text) > MAX_NUMBER_DIGITS or math.isinf(number := float(text)):
        raise over_limit(phrase("{limit} digits in a number", limit=MAX_NUMBER_DIGITS))
    return int(text) if text.lstrip("-").isdigit() else number


def _is_json_feed(data: Any) -> bool:
    if not isinstance(data, dict) or "jsonfeed.org" not in str(data.get("version")):
        return False
    return isinstance(data.get("items"), list) and all(isinstance(entry, dict) for entry in data["items"])


def _is_error(data: dict[str, Any]) -> bool:
    """Whether it is an error with no data. A bare `"status": "error"` is not: health checks say that."""
    fields = {
        normalize_field_name(name): value
        for name, value in data.items()
        if value and not rule_for(name, value, FieldPosition.TOP)
    }
    if not fields.keys() <= _ERROR_FIELDS:
        return False
    if any(not isinstance(fields.get(name, 0), int | float) for name in _ERRORS):
        return True
    messages = [str(fields[name]) for name in _MESSAGES & fields.keys()]
    return bool(messages) and (
        data.get("success") is False
        or fields.get("error") is True
        or any(re.fullmatch(r"[45]\d\d", str(fields.get(name))) for name in _CODES)
        or ("status" not in fields and any(map(_REFUSAL.search, messages)))
    )


def check_json_selector(text: str) -> bool:
    """Whether the text is valid JMESPath."""
    try:
        _compile(text)
    except InvalidError:
        return False
    return True


def narrow(
    data: Any, spec: Source, decimal_mark: str | None = None
) -> tuple[list[tuple[str, Any]], list[Ignored]]:
    """Remove what is excluded from the data, in place, and give each selector with its value."""
    marks = {"point": POINT, "comma": COMMA}.get(spec.decimal or ""), decimal_mark
    ignored = [gone for each in spec.exclude for gone in _exclude(_query(each, data, *marks), data, each)]
    parts = [(each, _select(_query(each, data, *marks), data, each)) for each in spec.select]
    return parts or [("", data)], ignored


def selected_fields(spec: Source) -> set[str]:
    """The fields that --select reads, as far as it is JMESPath."""
    return fields_read(spec.select) if spec.select else set()


def fields_read(selectors: Sequence[str]) -> set[str]:
    from veille.readers.queries import field_names

    return {name for each in filter(check_json_selector, selectors) for name in field_names(_compile(each))}


def search(data: Any, selector: str) -> Any:
    return _search(_query(selector, data), data, selector)


def _query(selector: str, data: Any, given_mark: str | None = None, default_mark: str | None = None) -> Any:
    from veille.readers.queries import with_decimal_marks

    return with_decimal_marks(_compile(selector), data, given_mark, default_mark)


def _compile(selector: str) -> Any:
    import jmespath

    try:
        return jmespath.compile(selector).parsed
    except (ValueError, RecursionError) as error:
        raise InvalidError(
            phrase("The selector {selector} is not JMESPath, which this source needs", selector=selector),
            phrase("Write it like items[*].price."),
        ) from error


def _search(node: Any, data: Any, selector: str) -> Any:
    from veille.readers.queries import search

    try:
        return search(node, data)
    except (ValueError, TypeError, OverflowError) as error:
        cause = phrase(
            "The selector {selector} does not fit the data: {error}",
            selector=selector,
            error=shorten(clean(str(error)), 200),
        )
        raise OutsideError(cause, phrase("Correct the selector.")) from error


def _select(node: Any, data: Any, selector: str) -> Any:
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
        raise OutsideError(
            phrase("The selector {selector} matches nothing", selector=selector),
            phrase("See the source with `veille check`."),
        )
    return value


def _projects_over_any(node: Any, data: Any, selector: str) -> bool:
    source, _, *condition = node["children"]
    bare = {**node, "children": [source, {"type": "identity", "children": []}, *condition]}
    return bool(_search(bare, data, selector))


def _exclude(node: Any, data: Any, selector: str) -> list[Ignored]:
    locations = _locations(node, [([data], 0)], selector)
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
    raise InvalidError(
        phrase("--exclude {selector} does not name a place", selector=selector),
        phrase("Use fields, indexes, [*] and filters."),
    )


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
