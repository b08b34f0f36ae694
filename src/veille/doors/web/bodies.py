"""Read what a client sends: JSON within bounds, and a job's record as the changes that it asks for."""

import json
import re
from collections.abc import Mapping
from dataclasses import fields
from typing import Annotated, Any, NoReturn

from fastapi import Depends, Request

from veille.errors import InvalidError, VeilleError
from veille.jobs import options
from veille.jobs.source_list import SHORTHAND
from veille.jobs.spec import OPTIONS, SECRETS
from veille.masking.restoring import as_list, restored, restored_prompt
from veille.records import INLINE, PRIVATE, Job, to_json
from veille.util.text import decode, shorten

MAX_DEPTH = 8
# Beside its settings, a job takes these. The rest of its record is its progress, which is read-only.
CONTROLS: Mapping[str, options.Reader] = {
    "paused": options.switch,
    "paused_reason": options.line,
    "pin": options.switch,
}
READ_ONLY = {each.name for each in fields(Job) if each.metadata not in (INLINE, PRIVATE)} - set(CONTROLS)
READ_ONLY.add("warnings")  # beside a job that was just saved
# A string's end is optional, so that an open one is scanned once.
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


async def raw_body(request: Request) -> bytes:
    return await request.body()


def json_object(raw: Annotated[bytes, Depends(raw_body)]) -> dict[str, Any]:
    """The body, whatever type it declares, since `curl -d` declares a form. None at all is `{}`."""
    text = decode(raw).strip() or "{}"
    _check_depth(text)
    try:
        value = json.loads(text, parse_constant=_no_constant)
    except ValueError as error:
        raise VeilleError(f"The body is not JSON: {error}", "Send one JSON object.") from error
    if not isinstance(value, dict):
        raise InvalidError("The body is not a JSON object", 'Send one like {"name": "value"}.')
    return value


Body = Annotated[dict[str, Any], Depends(json_object)]


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


def _check_depth(text: str) -> None:
    depth = 0
    for found in _STRING_OR_BRACKET.finditer(text):
        depth += (found[0] in "[{") - (found[0] in "]}")
        if depth > MAX_DEPTH:
            raise VeilleError("The body is nested too deeply", f"The limit is {MAX_DEPTH} levels.")


def read_fields(body: Mapping[str, Any], **readers: options.Reader) -> dict[str, Any]:
    """The fields that are not null, each checked by the reader of its name."""
    values = {}
    for name, value in body.items():
        if name not in readers:
            raise InvalidError(f"There is no field {shorten(name, 80)!r}", f"Use {', '.join(readers)}.")
        try:
            if value is not None:
                values[name] = readers[name](value)
        except InvalidError as error:
            raise InvalidError(f"{name}: {error.cause}", error.fix) from error
    return values


def job_changes(body: Mapping[str, Any], job: Job | None = None) -> dict[str, Any]:
    """The arguments for `jobs.create`, or for `jobs.edit` of `job`: only what differs from its record."""
    shown = to_json(job) if job else {}
    wanted = {
        name: value
        for name, value in body.items()
        if name not in READ_ONLY and not (name in shown and value == shown[name])
    }
    is_record = body.keys() & READ_ONLY or body.keys() >= SHORTHAND.keys()
    if "sources" in body and not is_record:  # only in a record is the monitor a mere echo of the list
        wanted |= {name: body[name] for name in ("sources", *SHORTHAND) if name in body}
    settings = {name: value for name, value in wanted.items() if name not in CONTROLS}
    if unknown := [name for name in settings if name not in OPTIONS]:
        raise InvalidError(
            f"A job has no setting {shorten(unknown[0], 80)!r}", f"It has {', '.join(OPTIONS)}."
        )
    for name in settings.keys() & SECRETS.keys():
        stored = getattr(job.spec, name) if job else None
        settings[name] = _unmasked(name, settings[name], shown.get(name), stored)
    if job and job.spec.prompt and isinstance(prompt := wanted.get("prompt"), str):
        settings["prompt"] = restored_prompt(prompt, shown["prompt"], job.spec.prompt)
    controls = read_fields({name: wanted[name] for name in wanted.keys() & CONTROLS}, **CONTROLS)
    if body.get("state") in ("paused", "scheduled") and body["state"] != shown.get("state"):
        controls.setdefault("paused", body["state"] == "paused")
    if "paused_reason" in wanted:
        controls.setdefault("paused_reason", "")  # null clears it
    return settings | controls


def _unmasked(name: str, given: object, shown: object, stored: object) -> object:
    whole = restored(name, as_list(given), as_list(shown), as_list(stored))
    return whole if isinstance(given, list) else next(iter(whole), given)
