"""One run, whose report reads as a letter. Opening its page marks its report as read."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from veille.doors.outcomes import only_snapshots
from veille.doors.web.pages.feedback import buttons
from veille.doors.web.pages.inbox import CurrentListing, Listing
from veille.doors.web.pages.page import CurrentPage, JobLabel, Page, PageRoute
from veille.doors.web.pages.passed_over import passed_over
from veille.errors import NotFoundError
from veille.records import Job, Run
from veille.records.chat import FollowUp
from veille.records.findings import Finding
from veille.records.proposals import StoredProposal

FINDINGS = 200
MAX_FINDINGS = 5000

router = APIRouter(route_class=PageRoute)


@router.get("/runs/{run}")
def one_run(
    page: CurrentPage,
    listing: CurrentListing,
    run: str,
    findings: int = FINDINGS,
    passed: int = 0,
    again: str = "",
    decided: str = "",
) -> Response:
    """`passed` is how many passed-over findings to skip.

    `again` is a finding that was just called back, and `decided` a proposal that was just decided on.
    """
    runs, limit = page.veille.runs, min(max(findings, 1), MAX_FINDINGS)
    found = runs.get(run)
    job, taken = page.veille.jobs.get(found.job_id), runs.findings(found.id, limit=limit + 1)
    if found.report:
        page.veille.inbox.mark_read(found.id)
        found = page.veille.inbox.get(found.id)
    follow_ups = page.veille.follow_ups.list(found.id)
    told = [each for each in taken if each.fate in ("told", "unknown")]
    return page.show(
        "run.html",
        run=found,
        job=job,
        only_snapshots=only_snapshots(found),
        label=JobLabel.of(job),
        follow_ups=follow_ups,
        proposals=_proposals(page, job, follow_ups, decided),
        told_by={each.source: each.source_link for each in told},
        transcript=runs.transcript(found.id),
        findings=taken[:limit],
        is_unfolded=findings != FINDINGS,
        is_cut=len(taken) > limit,
        more=MAX_FINDINGS if limit < min(len(taken), MAX_FINDINGS) else None,
        passed_over=passed_over(page, found, passed, again),
        first_runs=_still_kept(page, (item.first_run_id for item in found.suppressed)),
        **_for_the_reader(page, job, found, listing, told if len(taken) <= limit else []),
    )


def _for_the_reader(
    page: Page, job: Job, run: Run, listing: Listing, told: Sequence[Finding]
) -> dict[str, Any]:
    """The ways on to other reports, and the ways to answer this one. Only a model can take feedback."""
    feedback, addresses = page.veille.feedback, {each.leads_to for each in told}
    items = feedback.items(run.id) if run.report and job.spec.uses_model else []
    return {
        "listing": listing,
        "beside": listing.beside(page, run.id) if run.report and not listing.search else (None, None),
        "way_back": listing.way_back(page, run.id) if run.report or listing.search else None,
        "ratings": buttons(items, run.id, listing.query(), addresses.pop() if len(addresses) == 1 else ""),
        "feedback": feedback.list(job.id),
        "sent_repeats": feedback.sent_repeats(run.id),
    }


def _proposals(page: Page, job: Job, follow_ups: Sequence[FollowUp], decided: str) -> list[StoredProposal]:
    """The job's that wait, less those that the conversation on this page shows."""
    found = [page.veille.proposals.get(decided)] if decided else []
    found += (each for each in page.veille.proposals.list() if each.job_id == job.id and each not in found)
    shown = {proposal.id for each in follow_ups for proposal in each.proposals}
    return [each for each in found if each.id not in shown]


def _still_kept(page: Page, run_ids: Iterable[str | None]) -> set[str]:
    kept = set()
    for run_id in filter(None, set(run_ids)):
        with suppress(NotFoundError):
            kept.add(page.veille.runs.get(run_id).id)
    return kept
