"""What every page shares: the templates, the posted form, and how a refusal is shown."""

import secrets
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl
from zoneinfo import ZoneInfo

from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from veille import Veille
from veille.cost.wording import usage_notes
from veille.doors.outcomes import sample_ending
from veille.doors.web.pages import advice, diffs, formatting, tickets
from veille.errors import ConflictError, InvalidError, NotFoundError, StoreError, VeilleError
from veille.jobs.mailbox_address import without_passwords
from veille.masking.redact import redact_setting, redact_spec
from veille.records import Job
from veille.records.findings import FATE_WORDS
from veille.records.trash import TRASH_DAYS, Trashed
from veille.util.text import clean, counted, is_web, shorten

TEMPLATES = Path(__file__).parent.parent / "templates"
MAX_FIELDS = 200
MAX_JUST_REMOVED = 10

_ADDRESS_FIELDS = {"url", "monitor_url", "sources", "address", "addresses"}
_STATUS_CODES = {NotFoundError: 404, ConflictError: 409, StoreError: 503}


@dataclass(frozen=True)
class JobLabel:
    """How a job is named beside what it made. A deleted one has no id, and may have no name."""

    name: str
    id: str | None = None
    watched: str | None = None  # the address of its one page, unless that holds a secret

    @classmethod
    def of(cls, job: Job) -> Self:
        url = job.spec.monitor_url if len(job.spec.sources) == 1 else None
        return cls(job.name, job.id, url if url and url == redact_setting("monitor_url", url) else None)


class Page:
    """One request's way to the API and to the templates."""

    def __init__(self, request: Request) -> None:
        self.veille: Veille = request.app.state.veille
        self._request = request

    def show(self, template: str, *, error: VeilleError | None = None, **values: object) -> Response:
        """A whole page. With `error`, it refuses what was just sent. A `job` gives it its time zone."""
        job, now = values.get("job"), self.veille.now()
        html = render(
            template,
            now=now.astimezone(ZoneInfo(job.spec.timezone)) if isinstance(job, Job) else now,
            open_incidents=len(self.veille.incidents.list()),
            unread=self.veille.inbox.unread().count,
            just_removed=self._just_removed(),
            just_discarded=self._request.query_params.get("discarded"),
            error=error,
            ticket=self._ticket(),
            **values,
        )
        return HTMLResponse(html, _status_code(error) if error else 200)

    def part(self, template: str, **values: object) -> Response:
        """A piece for the script to put in a page."""
        return HTMLResponse(render(template, now=self.veille.now(), **values))

    def job_labels(self, job_ids: Iterable[str | None]) -> dict[str, JobLabel]:
        return {job_id: self._job_label(job_id) for job_id in filter(None, set(job_ids))}

    def _job_label(self, job_id: str) -> JobLabel:
        try:
            return JobLabel.of(self.veille.jobs.get(job_id))
        except NotFoundError:
            return JobLabel(self.veille.jobs.removed_name(job_id) or "")

    def _just_removed(self) -> list[Trashed]:
        """What the trash last got from a job. A removal leads to a page with `?removed=JOB`."""
        job_id = self._request.query_params.get("removed")
        items = [each for each in self.veille.trash.list() if each.job_id == job_id] if job_id else []
        return [each for each in items if each.removed_at == items[0].removed_at][:MAX_JUST_REMOVED]

    def _ticket(self) -> str:
        """A refused form comes back with the ticket that it was sent with."""
        return getattr(self._request.state, "ticket", None) or secrets.token_hex(8)


class PageRoute(APIRoute):
    """Answers an error with a page, where the JSON API would answer with JSON."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_or_explain(request: Request) -> Response:
            recent: tickets.RecentPosts = request.app.state.recent_posts
            try:
                return await recent.answer(request, handle)
            except RequestValidationError:
                error: VeilleError = InvalidError("This address is not well formed", "Start from the menu.")
            except VeilleError as raised:
                error = raised
            return await run_in_threadpool(error_page, error, _status_code(error))

        return handle_or_explain


async def _posted(request: Request) -> dict[str, str]:
    body = (await request.body()).decode(errors="replace")
    try:
        pairs = parse_qsl(body, keep_blank_values=True, max_num_fields=MAX_FIELDS)
    except ValueError as error:
        raise InvalidError("The form has too many fields", f"The limit is {MAX_FIELDS}.") from error
    form = {name: clean(value) for name, value in pairs}
    form |= {name: without_passwords(form[name]) for name in form.keys() & _ADDRESS_FIELDS}
    request.state.ticket = form.get(tickets.FIELD)
    return form


CurrentPage = Annotated[Page, Depends()]
Form = Annotated[dict[str, str], Depends(_posted)]


def redirect(path: str) -> Response:
    """Redirect after a change, so that reloading the page does not repeat the change."""
    return RedirectResponse(path, 303)


def error_page(error: VeilleError, status: int) -> Response:
    """Nothing is read here, since the store or the settings may be what failed."""
    return HTMLResponse(render("error.html", error=error, open_incidents=0), status)


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def _status_code(error: VeilleError) -> int:
    return _STATUS_CODES.get(type(error), 400)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "clipped": formatting.clipped,
        "counted": counted,
        "day": formatting.day,
        "detail_label": advice.detail_label,
        "diff_lines": diffs.lines,
        "distance": formatting.distance,
        "dollars": formatting.dollars,
        "failure_for_page": advice.failure_for_page,
        "for_page": advice.for_page,
        "gist": formatting.gist,
        "linked": diffs.linked,
        "markdown": formatting.markdown,
        "masked": redact_spec,
        "moment": formatting.moment,
        "number": "{:,}".format,
        "sample_ending": sample_ending,
        "schedule_text": formatting.schedule_text,
        "searched": formatting.searched,
        "setting_label": advice.label,
        "setting_text": formatting.setting_text,
        "shorten": shorten,
        "spent": formatting.spent,
        "usage_notes": usage_notes,
        "started": formatting.started,
        "took": formatting.took,
        "zone_name": formatting.zone_name,
        "zoned": formatting.zoned,
    }
    environment.globals |= {
        "FATE_WORDS": FATE_WORDS,
        "MEANINGS": formatting.MEANINGS,
        "TRASH_DAYS": TRASH_DAYS,
    }
    environment.tests["web"] = is_web
    return environment
