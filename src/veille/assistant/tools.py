"""The chat's tools. One that changes a job only proposes the change.

The tools' docstrings are what the model reads: keep them short.
"""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from veille.addresses.shown import ShownAddresses
from veille.archive.search import scope_of, search_for_model
from veille.assistant.job_changes import JobChanges
from veille.editing.api import Jobs
from veille.editing.new_or_edited import Save
from veille.errors import InvalidError, OutsideError
from veille.masking.job_secrets import masker_for
from veille.masking.redact import redact_known
from veille.records import Job, Run, to_json
from veille.records.chat import Proposal
from veille.records.findings import News
from veille.records.imports import Omission
from veille.records.proposals import Action
from veille.run.shown_addresses import add_news
from veille.runtime.session import Session
from veille.store import findings, inbox, jobs, runs
from veille.store.addresses import has_agents_prompt
from veille.think.prompt import fence
from veille.think.tools.kinds import SchemaTool, Tool
from veille.think.tools.search import NO_HITS, described_hit, paging
from veille.util.text import shorten

MAX_JOBS = 100
MAX_RUNS = 10
MAX_REPORT_CHARS = 4_000
MAX_PASSED_OVER, LINE_CHARS = 50, 400

_DEFERRED = "Nothing is changed yet. The user is shown the proposal below your answer, and decides there."
_LISTED = ("id", "name", "schedule", "state", "next_run_at", "last_status")


def reading_tools(
    session: Session, on_outside_text: Callable[[], None], addresses: ShownAddresses
) -> list[Tool]:
    def list_jobs(containing: str = "") -> str:
        """List the jobs, or those whose name contains this text."""
        found = [job for job in Jobs(session).list(all=True) if containing.casefold() in job.name.casefold()]
        lines = [_json({name: shown[name] for name in _LISTED}) for shown in to_json(found[:MAX_JOBS])]
        rest = f"\n{len(found) - MAX_JOBS} more are left out." if len(found) > MAX_JOBS else ""
        return fence("\n".join(lines)) + rest if found else "There are none."

    def show_job(job: str) -> str:
        """Show a job's settings. `job` is its id or name."""
        found = session.job(job)
        addresses.add_job(found.spec)
        return _settings(session, found, on_outside_text)

    def recent_reports(job: str = "", limit: int = 5, before: str = "") -> str:
        """The latest reports of one job, or of all, newest first."""
        db, limit = session.db, min(max(limit, 1), MAX_RUNS)
        found = inbox.listed(
            db, inbox.InboxFilter(job_id(job)), limit + 1, session.run(before) if before else None
        )
        more = f"\nThere are older ones. Pass before={found[limit - 1].id} for them." if found[limit:] else ""
        return show(found[:limit]) + more

    def recent_runs(job: str = "", limit: int = 5) -> str:
        """The latest runs of one job, or of all, with their errors."""
        return show(runs.latest(session.db, job_id(job), min(max(limit, 1), MAX_RUNS)))

    def search_archive(query: str, job: str = "", since: str = "", until: str = "", before: int = 0) -> str:
        """Find past reports and findings that hold all these words, newest first. Dates are YYYY-MM-DD."""
        scope = scope_of(session, job or None, since, until, None, before or None)
        mask = partial(redact_known, settings=session.home.settings())
        results = search_for_model(session.db, query, scope, mask)
        if not results.hits:
            return NO_HITS
        on_outside_text()
        addresses.add_hits(results.hits)
        found = (fence(f"{hit.job_name}, {described_hit(hit, session.zone())}") for hit in results.hits)
        return "\n\n".join(found) + paging(results)

    def job_id(job: str) -> str | None:
        return session.job(job).id if job else None

    def show(found: list[Run]) -> str:
        if any(run.report or run.error for run in found):
            on_outside_text()
        return "\n\n".join(_run(session, run) for run in found) or "There are none."

    passed_over = _passed_over_tool(session, on_outside_text, addresses)
    return [list_jobs, show_job, recent_reports, recent_runs, search_archive, passed_over]


def _passed_over_tool(
    session: Session, on_outside_text: Callable[[], None], addresses: ShownAddresses
) -> Tool:
    def passed_over(job: str) -> str:
        """The latest findings that a job read and never told."""
        owner = session.job(job)
        found = findings.latest(session.db, owner.id, MAX_PASSED_OVER, passed_over=True)
        if not found:
            return "There are none."
        on_outside_text()
        add_news(addresses, owner, News(findings=found))
        mask = masker_for(owner.spec, session.home.settings()).text
        lines = (f"{each.id} {shorten(mask(f'{each.words} {each.leads_to}'), LINE_CHARS)}" for each in found)
        rest = " Older ones are left out: search for them." if len(found) == MAX_PASSED_OVER else ""
        way = f"The user can have one told with: veille findings {owner.id} --again ID."
        return fence("\n".join(lines)) + f"\n{way}{rest}"

    return passed_over


def proposing_tools(proposals: JobChanges, settings: dict[str, dict[str, Any]]) -> list[Tool]:
    async def propose(action: Action, job: str | None, request: Mapping[str, Any]) -> str:
        proposal = proposals.propose(action, job, request)
        return _DEFERRED if proposals.are_deferred else await _outcome(proposal)

    async def create_job(**given: object) -> str:
        return await propose("create", None, given)

    async def edit_job(job: object = None, **changes: object) -> str:
        if not isinstance(job, str):
            raise InvalidError("No job was named", "Give its id or name as `job`.")
        return await propose("edit", job, changes)

    async def pause_job(job: str, reason: str = "") -> str:
        """Propose to pause a job."""
        return await propose("pause", job, {"reason": reason})

    async def resume_job(job: str) -> str:
        """Propose to resume a paused job."""
        return await propose("resume", job, {})

    async def remove_job(job: str) -> str:
        """Propose to move a job to the trash."""
        return await propose("remove", job, {})

    # The settings are explained once: every request pays for these schemas.
    bare = {name: {k: v for k, v in each.items() if k != "description"} for name, each in settings.items()}
    return [
        SchemaTool(
            "create_job",
            "Propose a new job. It needs a schedule, and a prompt or a monitor_url. Set only what is needed.",
            {"type": "object", "properties": settings, "required": ["schedule"]},
            create_job,
        ),
        SchemaTool(
            "edit_job",
            'Propose to change job settings, as in create_job. Give only the changes; "" clears one.',
            {"type": "object", "properties": {"job": {"type": "string"}, **bare}, "required": ["job"]},
            edit_job,
        ),
        pause_job,
        resume_job,
        remove_job,
    ]


def follow_tool(
    session: Session,
    save: Save,
    proposals: JobChanges,
    shown: ShownAddresses,
    on_outside_text: Callable[[], None],
) -> Tool:
    async def follow(
        job: str, addresses: Sequence[str] = (), topic: str = "", via: Sequence[str] = (), schedule: str = ""
    ) -> str:
        """Propose to add to a job the feed or page of each address, or a standing search for a topic.

        `via`: news, hn, arxiv, reddit or searxng. With a `schedule`, a missing job is made.
        """
        from veille.editing.follow import Follow, wanted

        typed = wanted(addresses, topic or None, via, {})
        for entry in typed:  # it is requested before the user's yes
            if entry.kind == "url":
                shown.to_fetch(entry.address)
        plan = Follow(session, save, job, schedule or None)
        try:
            found, refused = await asyncio.to_thread(plan.look, typed, is_owners=False)
        except OutsideError as error:
            found, refused = [], [Omission("", str(error))]
        said = [fence(f"{each.what} {each.reason}".strip()) for each in refused]
        if said:  # it may quote a page
            on_outside_text()
        if found:
            known, request = plan.request([best.entry for _, best in found])
            request["sources"] = [each.settings() for each in request["sources"]]
            proposal = proposals.propose("edit" if known else "create", known.id if known else None, request)
            said.append(_DEFERRED if proposals.are_deferred else await _outcome(proposal))
        return "\n".join([*said, *(best.terms for _, best in found if best.terms)])

    return follow


async def _outcome(proposal: Proposal) -> str:
    await asyncio.sleep(0)  # a Ctrl-C at the question ends the turn here, before another is asked
    if not proposal.applied:
        return "The user said no. Nothing was changed. Do not propose it again unless asked."
    facts = {"id": proposal.job.id, "next_runs": proposal.next_runs, "warnings": proposal.warnings}
    return f"The user said yes, and it is done. {_json(to_json(facts))}"


def _settings(session: Session, job: Job, on_outside_text: Callable[[], None]) -> str:
    if job.ended_reason or has_agents_prompt(session.db, job):  # a page may have chosen those words
        on_outside_text()
    return fence(_json({name: value for name, value in to_json(job).items() if value}))


def _run(session: Session, run: Run) -> str:
    job = jobs.get(session.db, run.job_id)
    # Masked before it is cut, since half a secret would not be recognised.
    text = redact_known(run.report or run.error or "", session.home.settings())
    cut = f"{text[:MAX_REPORT_CHARS]} [cut]" if len(text) > MAX_REPORT_CHARS else text
    started = run.started_at.astimezone(session.zone())
    status = run.status + " as urgent" * run.urgent
    return fence(f"{job.name if job else run.job_id}, {started:%Y-%m-%d %H:%M}, {status}\n{cut}")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
