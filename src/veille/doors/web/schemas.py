"""The JSON schemas of the OpenAPI document, derived from the records and from the job's options."""

from dataclasses import fields, is_dataclass
from datetime import datetime
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from veille.doors.web.bodies import READ_ONLY
from veille.jobs.source_list import SourceEntry
from veille.jobs.source_options import SOURCE_OPTIONS
from veille.jobs.spec import OPTIONS, JobSpec
from veille.records import INLINE, PRIVATE, Job, Message, Overview, Run, Transcript
from veille.records.findings import Finding
from veille.records.following import Following
from veille.records.incidents import Incident
from veille.records.sources import SourceStatus
from veille.records.trash import Trashed
from veille.records.usage import UsageReport
from veille.records.values import RecordedValue

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
_SCALARS: dict[object, Schema] = {
    str: TEXT,
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    NoneType: {"type": "null"},
    datetime: {"type": "string", "format": "date-time"},
}
_KINDS = {"text": str, "integer": int, "number": float, "switch": bool, "list": tuple[str, ...] | str}
_SOURCES: Schema = {"type": "array", "items": {"anyOf": [TEXT, {"type": "object"}]}}
_REFUSALS = {
    400: "The request cannot be read, or names a host that is not served.",
    401: "The token is missing or wrong.",
    403: "The request comes from another site.",
    404: "There is no such job, run, finding, note, incident or message.",
    409: "Not now: the job is running, the message is being sent, or something is in the way.",
    410: "The job has ended.",
    413: "The body is too large.",
    415: "The body is compressed.",
    422: "A value was refused, and nothing was changed.",
    429: "Too many events. Retry-After says when to send again.",
    503: "The store failed, or veille is stopping.",
}


def ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def schema_of(kind: Any) -> Schema:
    """The schema of what `to_json` makes of a type."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return {"anyOf": [schema_of(each) for each in arguments]}
    if origin is Literal:
        return {"type": "string", "enum": list(arguments)}
    if origin is dict:
        return {"type": "object"}
    if kind == tuple[SourceEntry, ...]:
        return dict(_SOURCES)
    if origin is tuple:
        return array(schema_of(arguments[0]))
    return _record(_properties(kind)) if is_dataclass(kind) else dict(_SCALARS[kind])


def optional(**kinds: Any) -> Schema:
    """An object that may hold these fields, and no others."""
    properties = {name: schema_of(kind | None) for name, kind in kinds.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _record(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _properties(record: Any) -> dict[str, Schema]:
    hints = get_type_hints(record)
    found: dict[str, Schema] = {}
    for each in fields(record):
        if each.metadata == INLINE:
            found |= _properties(hints[each.name])
        elif each.metadata != PRIVATE:
            help_text = {"description": OPTIONS[each.name].help} if record is JobSpec else {}
            found[each.name] = schema_of(hints[each.name]) | help_text
    return found


def _job_settings() -> Schema:
    kinds = {name: _KINDS[option.kind] for name, option in OPTIONS.items()}
    schema = optional(**kinds, paused=bool, paused_reason=str, pin=bool)
    schema["properties"]["sources"]["anyOf"].append(_SOURCES)
    for name, option in OPTIONS.items():
        schema["properties"][name]["description"] = option.help
    for name in sorted(READ_ONLY):
        schema["properties"][name] = {"description": "Ignored, so that a fetched job can be sent back."}
    example = {"schedule": "every 1h", "monitor_url": "https://example.com/changelog"}
    return schema | {"description": "Null or an empty string restores a default.", "examples": [example]}


def _source_settings() -> Schema:
    kinds = {name: _KINDS[option.kind] for name, option in SOURCE_OPTIONS.items()}
    description = (
        "A url, a script or a topic. An option that is null follows the job's, and an empty one does not."
    )
    return optional(url=str, script=str, topic=str, via=str, name=str, **kinds) | {"description": description}


def components() -> Schema:
    records = (
        Job,
        Run,
        SourceStatus,
        Following,
        Finding,
        RecordedValue,
        Incident,
        Message,
        Overview,
        UsageReport,
        Trashed,
    )
    return {
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        "schemas": {record.__name__: schema_of(record) for record in records}
        | {
            "SavedJob": schema_of(Job) | {"properties": _properties(Job) | {"warnings": array(TEXT)}},
            "JobSettings": _job_settings(),
            "SourceSettings": _source_settings(),
            "RunLog": _record(_properties(Run) | _properties(Transcript)),
            "Note": _record({"key": TEXT, "value": TEXT}),
            "Problem": _record({"cause": TEXT, "fix": TEXT}),
        },
    }


def described(
    answer: Schema,
    *refusals: int,
    body: Schema | None = None,
    status: int = 200,
    media_type: str = "application/json",
) -> dict[str, Any]:
    """A route's arguments for the document. Beside `refusals`, it may give those that any route can."""
    responses = {status: {"description": "Done.", "content": {media_type: {"schema": answer}}}}
    for each in sorted({400, 401, 403, 413, 422, 503, *refusals}):
        responses[each] = {"description": _REFUSALS[each], "content": _json(ref("Problem"))}
    extra: Schema = {"security": [{"token": []}]}
    if body:
        extra["requestBody"] = {"required": "$ref" in body or "required" in body, "content": _json(body)}
    return {"status_code": status, "responses": responses, "openapi_extra": extra, "response_model": None}


def _json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}
