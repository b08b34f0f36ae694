"""Quiet a source by pointing at a line: in a report's findings, and in the preview of the job's form."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from fastapi import APIRouter, Response

from veille.doors.web.pages.page import CurrentPage, Form, PageRoute, redirect
from veille.editing.pointing.changes import filter_changes
from veille.errors import ConflictError, InvalidError, VeilleError
from veille.jobs.spec import JobSpec
from veille.records.inspection import SeenItem
from veille.records.pointing import Filter, FilterOption, PointedLine, Wish

router = APIRouter(route_class=PageRoute)


@router.get("/jobs/{job}/quiet/{finding}")
def offers(page: CurrentPage, job: str, finding: str, wish: Wish) -> Response:
    found = page.veille.jobs.get(job)
    try:
        offered = page.veille.filters.offer_for_finding(found.id, finding, wish)
    except VeilleError as error:
        return page.show("quiet.html", job=found, finding=finding, wish=wish, offered=None, refusal=error)
    return page.show("quiet.html", job=found, finding=finding, wish=wish, offered=offered)


@router.post("/jobs/{job}/quiet")
def save(page: CurrentPage, job: str, form: Form) -> Response:
    option = cast(FilterOption, form.get("option", ""))  # which `add` checks
    saved = page.veille.filters.add(job, Filter(form.get("source_key", ""), option, form.get("value", "")))
    source = next(each for each in saved.spec.all_sources() if each.key == form["source_key"])
    return redirect(f"/jobs/{saved.id}/sources/{source.id}?saved=yes")


def pointable(items: Sequence[SeenItem]) -> Iterator[tuple[str, str]]:
    """Each line's text, and what the form sends when it is chosen."""
    seen: Counter[tuple[str, str]] = Counter()
    for item in items:
        yield item.text, json.dumps([item.text, item.section, seen[item.text, item.section]])
        seen[item.text, item.section] += 1


def pointed_line(form: Mapping[str, str]) -> PointedLine:
    match _json(form.get("line")):
        case [str(text), str(section), int(occurrence)] if occurrence >= 0:
            return PointedLine(text, section, occurrence)
    raise InvalidError("No line is chosen", "Choose one in the list first.")


def chosen_filters(form: Mapping[str, str], spec: JobSpec) -> tuple[dict[str, Any], list[str]]:
    """The changes for the filters that were chosen in a form's preview, and their descriptions.

    They wait in a hidden field until the form is saved. One for a page that the form no longer names is void.
    """
    changes: dict[str, Any] = {}
    descriptions = []
    chosen = _json(form.get("filters"))
    for each in chosen if isinstance(chosen, list) else ():
        match each:
            case [str(source_key), str(option), str(value), str(description)]:
                with suppress(ConflictError):
                    changes |= filter_changes(spec.changed(changes), source_key, option, value)
                    descriptions.append(description)
    return changes, descriptions


def _json(text: str | None) -> object:
    try:
        return json.loads(text or "null")
    except (ValueError, RecursionError):
        raise InvalidError("The form is not well formed", "Reload the page.") from None
