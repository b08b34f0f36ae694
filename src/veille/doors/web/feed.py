"""/feed.atom: the latest reports, for a feed reader."""

import html
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, tostring

from fastapi import APIRouter, Request, Response

from veille.deliver.top_story import top_story
from veille.doors.web.guard import FEED
from veille.doors.web.routes import Api, Limit
from veille.doors.web.schemas import TEXT, described
from veille.errors import NotFoundError
from veille.records import Run
from veille.util.text import shorten

ATOM = "application/atom+xml"
TITLE_CHARS = 120
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")

router = APIRouter()


@router.get(FEED, response_class=Response, **described(TEXT, 404, media_type=ATOM))
def get_feed(veille: Api, request: Request, job: str | None = None, limit: Limit = 50) -> Response:
    """Also takes the feed's own token, as `?token=` or as a Basic password."""
    only = veille.jobs.get(job) if job else None
    runs = veille.runs.reports(only.id if only else None, limit=limit)
    names = {}
    for job_id in {run.job_id for run in runs}:
        with suppress(NotFoundError):  # removed a moment ago
            names[job_id] = veille.jobs.get(job_id).name
    title = f"veille: {only.name}" if only else "veille"
    identity = f"{veille.home.path}#{only.id if only else ''}"
    return Response(_atom(title, identity, str(request.base_url), runs, names), media_type=ATOM)


def _atom(title: str, identity: str, site: str, runs: Sequence[Run], names: Mapping[str, str]) -> bytes:
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _describe(feed, identity, title, max(map(_ended, runs), default=datetime.fromtimestamp(0, UTC)), site)
    _add(SubElement(feed, "author"), "name", "veille")
    for run in runs:
        entry, report = SubElement(feed, "entry"), run.report or ""
        name = "Urgent: " * run.urgent + names.get(run.job_id, run.job_id)
        heading = shorten(f"{name}: {top_story(report)}", TITLE_CHARS)
        _describe(entry, run.id, heading, _ended(run), f"{site}runs/{run.id}")
        # Readers run the lines of plain text together, so it goes as HTML that holds only text and breaks.
        _add(entry, "content", html.escape(report, quote=False).replace("\n", "<br>\n"), type="html")
    document: bytes = tostring(feed, "utf-8", xml_declaration=True)
    return document


def _describe(element: Element, identity: str, title: str, updated: datetime, link: str) -> None:
    _add(element, "id", uuid5(NAMESPACE_URL, f"veille:{identity!a}").urn)
    _add(element, "title", title, type="text")
    _add(element, "updated", updated.isoformat(timespec="seconds"))
    SubElement(element, "link", rel="alternate", href=link)


def _add(parent: Element, tag: str, text: str, **attributes: str) -> None:
    SubElement(parent, tag, attributes).text = _NOT_XML.sub("\ufffd", text)


def _ended(run: Run) -> datetime:
    return run.finished_at or run.started_at
