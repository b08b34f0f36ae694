"""Read JSON and JSON lines."""

import json
import math
import re
from typing import Any

from veille.errors import OutsideError
from veille.jobs.spec import JobSpec
from veille.sense.formats.feeds import read_json_feed
from veille.sense.formats.json_paths import narrow
from veille.sense.formats.records import MAX_DEPTH, MAX_VALUES, over_limit, read_records
from veille.sense.formats.stamps import FieldPosition, normalize_field_name, rule_for
from veille.sense.items import Reading
from veille.text import clean, shorten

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


def read_json(text: str, declared: bool, spec: JobSpec) -> Reading | None:
    """Read the text as JSON, or give None if it is something else."""
    start = _START.match(text)
    if not start:
        return None
    try:
        values = _parse_json(text.rstrip("; \n").removesuffix(")") if start["call"] else text, start.end())
    except json.JSONDecodeError as error:
        if spec.exact or start["call"] or not (declared or _SURELY_JSON.match(text, start.end())):
            return None
        raise OutsideError(
            f"The JSON is cut short or broken at line {error.lineno}, column {error.colno}",
            "If it always is, watch it as text with --exact.",
            transient=True,
        ) from error
    except RecursionError as error:
        raise over_limit(f"{MAX_DEPTH} levels of nesting") from error
    data: Any = values[0] if len(values) == 1 else values
    if not (spec.exact or spec.select) and isinstance(data, dict) and _is_error(data):
        said = shorten(clean(json.dumps(data, ensure_ascii=False)), 200)
        fix = "To watch errors too, use --exact."
        raise OutsideError(f"The source answered with an error: {said}", fix, transient=True)
    parts, excluded = narrow(data, spec)
    if not (spec.exact or spec.select) and _is_json_feed(data):
        reading = read_json_feed(data)
    else:
        reading = read_records("json", parts, spec)
    return reading._replace(ignored=[*excluded, *reading.ignored])


def _parse_json(text: str, at: int) -> list[Any]:
    """Every value in the text: one in a JSON document, many in JSON lines."""
    if text.count(",") + text.count("[") + text.count("{") > 2 * MAX_VALUES:
        raise over_limit(f"{MAX_VALUES:,} values")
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
        raise over_limit(f"{MAX_NUMBER_DIGITS} digits in a number")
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
