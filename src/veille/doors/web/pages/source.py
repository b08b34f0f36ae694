"""One source: its health, what it has found, what it leaves out, and its options with a preview."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fastapi import APIRouter, Response

from veille.doors.web.pages import fields
from veille.doors.web.pages.advice import label
from veille.doors.web.pages.editing import LOOK_TIMEOUT
from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect
from veille.editing.pointing.changes import source_changes
from veille.errors import BlockedError, InvalidError, OutsideError, VeilleError
from veille.jobs.source import Source
from veille.jobs.source_list import position_of
from veille.jobs.source_options import SOURCE_DEFAULTS, SOURCE_OPTIONS
from veille.jobs.spec import JobSpec
from veille.masking.redact import redact_url, working_link
from veille.masking.restoring import restored
from veille.records import Job
from veille.records.inspection import Inspection

FINDINGS = 20
PREVIEW_LINES = 100
EVERYDAY = ("match", "skip", "when", "only_added", "follow_links", "render")
_PLACES = {"url": "Address", "mailbox": "Address", "topic": "Topic", "script": "Script"}

router = APIRouter(route_class=PageRoute)


@dataclass(frozen=True)
class Subject:
    """A source in its job."""

    job: Job
    at: int
    source: Source

    @classmethod
    def find(cls, page: Page, job: str, source: str) -> "Subject":
        found = page.veille.jobs.get(job)
        at = position_of(found.spec.sources, source)
        return cls(found, at, found.spec.all_sources()[at])

    @property
    def path(self) -> str:
        return f"/jobs/{self.job.id}/sources/{self.source.id}"

    def texts(self) -> dict[str, str]:
        """What each field holds. Secrets are masked."""
        options = {
            name: text for name, text in fields.texts(self._as_job()).items() if name in SOURCE_OPTIONS
        }
        return {"address": redact_url(self.source.address), "name": self.source.name, **options}

    def changes(self, edited: Mapping[str, str]) -> dict[str, Any]:
        """The job's settings that give the source these texts."""
        own = fields.changes({name: edited[name] for name in edited.keys() & SOURCE_OPTIONS}, self._as_job())
        # Left empty, a source's option would follow the job's.
        own = {name: SOURCE_DEFAULTS[name] if value is None else value for name, value in own.items()}
        if "name" in edited:
            own["name"] = edited["name"]
        if "address" in edited:
            shown, stored = [self.texts()["address"]], [self.source.address]
            (own[self.source.kind],) = restored("Address", [edited["address"]], shown, stored)
        return source_changes(self.job.spec, self.at, own)

    def _as_job(self) -> JobSpec:
        return replace(JobSpec(), **{name: getattr(self.source, name) for name in SOURCE_OPTIONS})


@router.get("/jobs/{job}/sources/{source}")
def one_source(page: CurrentPage, job: str, source: str, saved: bool = False) -> Response:
    return _source_page(page, Subject.find(page, job, source), saved=saved)


@router.post("/jobs/{job}/sources/{source}/edit")
def save(page: CurrentPage, job: str, source: str, form: Form) -> Response:
    """An edit is tried first, since a wrong selector would otherwise show only at the next check."""
    subject = Subject.find(page, job, source)
    edited, clashes = fields.edited(form, subject.texts())
    try:
        if clashes:
            raise fields.clash_error(label(each) if each in SOURCE_OPTIONS else each for each in clashes)
        changes = subject.changes(edited)
        if "preview" in form:
            return _source_page(page, subject, edited, seen=_look(page, subject, changes))
        if edited.keys() - {"name", "match", "skip"} and "anyway" not in form:
            _look(page, subject, changes)
        page.veille.jobs.edit(subject.job.id, **changes)
    except VeilleError as error:
        return _source_page(page, subject, edited, error=error)
    return redirect(f"{subject.path}?saved=yes#main")  # or the form's own fragment would stay


@router.post("/jobs/{job}/sources/{source}/password")
def change_password(page: CurrentPage, job: str, source: str, form: Form) -> Response:
    """A mailbox's. It is kept only if the server takes it."""
    subject = Subject.find(page, job, source)
    try:
        with page.veille.setup.mailbox_password(form.get("password", ""), keep=True) as variable:
            changes = source_changes(subject.job.spec, subject.at, {"password_env": variable})
            _look(page, subject, changes)
            page.veille.jobs.edit(subject.job.id, **changes)
    except VeilleError as error:
        return _source_page(page, subject, error=InvalidError(error.cause, "Nothing was changed."))
    return redirect(f"{subject.path}?saved=yes#main")


@router.post("/jobs/{job}/sources/{source}/filters")
def change_filter(page: CurrentPage, job: str, source: str, form: Form) -> Response:
    """Remove a filter, or put it back."""
    subject, option, value = Subject.find(page, job, source), form.get("option", ""), form.get("value", "")
    if option not in ("select", "exclude", "ignore"):
        raise InvalidError("The form is not well formed", "Reload the page.")
    others = [each for each in getattr(subject.source, option) if each != value]
    changed = {option: [*others, value] if "undo" in form else others}
    page.veille.jobs.edit(subject.job.id, **source_changes(subject.job.spec, subject.at, changed))
    if "undo" in form:
        return redirect(subject.path)
    return _source_page(page, Subject.find(page, job, source), removed=form)


def _look(page: Page, subject: Subject, changes: Mapping[str, Any]) -> Inspection:
    return page.veille.monitors.check(
        subject.job.id, source=subject.source.id, **changes, timeout=LOOK_TIMEOUT
    )


def _source_page(
    page: Page,
    subject: Subject,
    edited: Mapping[str, str] | None = None,
    *,
    error: VeilleError | None = None,
    seen: Inspection | None = None,
    saved: bool = False,
    removed: Mapping[str, str] | None = None,
) -> Response:
    veille, job, source, was = page.veille, subject.job, subject.source, subject.texts()
    return page.show(
        "source.html",
        error=error,
        may_insist=isinstance(error, OutsideError | BlockedError),
        job=job,
        here=subject.path,
        source=veille.sources.get(job.id, source.id),
        link=working_link(source.url),
        findings=veille.sources.findings(job.id, source.id, limit=FINDINGS)[::-1],
        filters=veille.filters.list(job.id, source.id),
        place=_PLACES[source.kind],
        everyday=[fields.FIELDS[name] for name in EVERYDAY],
        folded=[fields.FIELDS[name] for name in SOURCE_OPTIONS if name not in EVERYDAY],
        version=fields.version(was),
        edited=edited or {},
        values={**was, **(edited or {})},
        blamed=fields.setting_at_fault(error, edited or {}) if error else None,
        message=error,
        seen=seen,
        limit=PREVIEW_LINES,
        saved=saved,
        removed=removed,
    )
