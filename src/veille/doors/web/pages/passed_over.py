"""What a run passed over, by story, and the answers to a finding: call back, more like it, or discard."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from fastapi import APIRouter, Response

from veille.doors.web.pages.feedback import refused
from veille.doors.web.pages.inbox import CurrentListing
from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect
from veille.errors import InvalidError, NotFoundError
from veille.records import Run
from veille.records.findings import Finding
from veille.report.stories import stories
from veille.util.text import shorten

PAGE_SIZE = 100  # findings; a page ends with a whole story
GROUPED = 2_000  # findings are sorted into stories this many at a time, so that a page stays quick
WORDS_CHARS = 200

router = APIRouter(route_class=PageRoute)


@dataclass(frozen=True)
class PassedOver:
    """One page of the list."""

    stories: Sequence[Sequence[tuple[Finding, str]]]  # each finding with the words that name it
    start: int  # how many findings come before these
    next: int | None
    called_back: Finding | None


def passed_over(page: Page, run: Run, start: int, called_back: str) -> PassedOver:
    """The stories that most findings tell come first."""
    found = page.veille.runs.passed_over(run.id, limit=max(start, 0) + GROUPED + 1)
    start = max(0, min(start, len(found) - 1))
    end = start - start % GROUPED
    shown = []
    for story in sorted(stories(found[end : end + GROUPED]), key=len, reverse=True):
        if end >= start + PAGE_SIZE:
            break
        end += len(story)
        if end > start:
            shown.append([(each, _words(each)) for each in story])
    return PassedOver(shown, start, end if end < len(found) else None, _waiting(page, run, called_back))


@router.post("/runs/{run}/findings/{finding}")
def answer(
    page: CurrentPage, form: Form, listing: CurrentListing, run: str, finding: str, passed: int = 0
) -> Response:
    veille, taker = page.veille, page.veille.runs.get(run)
    found, here = veille.findings.get(taker.job_id, finding), f"/runs/{taker.id}"
    if "again" in form:
        veille.findings.again(taker.job_id, found.id)
        return redirect(f"{here}{listing.query(passed=passed, again=found.id)}#passed-over")
    try:
        veille.feedback.add(taker.job_id, _words(found), kind="more")
    except InvalidError as error:
        return refused(page, taker.job_id, error)
    return redirect(f"{here}{listing.query(passed=passed)}#passed-{found.id}")


@router.post("/jobs/{job}/findings/{finding}/discard")
def discard(page: CurrentPage, form: Form, job: str, finding: str) -> Response:
    findings, job_id = page.veille.findings, page.veille.jobs.get(job).id
    if "undo" in form:
        findings.restore(job_id, finding)
        return redirect(f"/jobs/{job_id}#waiting")
    return redirect(f"/jobs/{job_id}?discarded={findings.discard(job_id, finding).id}")


def _waiting(page: Page, run: Run, finding: str) -> Finding | None:
    with suppress(NotFoundError):
        if (found := page.veille.findings.get(run.job_id, finding)).fate == "waiting":
            return found
    return None


def _words(finding: Finding) -> str:
    return shorten(finding.words, WORDS_CHARS)
