"""Gather what a job knows into the prompt and the tools of one run."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from zoneinfo import ZoneInfo

from veille.check.waiting import as_read_by
from veille.jobs.spec import JobSpec
from veille.ledger import sifting
from veille.masking.job_secrets import without_secrets
from veille.memory import continuity
from veille.memory.draft import MemoryDraft
from veille.memory.notepad import Notepad
from veille.memory.tools import memory_tools, notepad_tools
from veille.records import Job, Run
from veille.records.findings import Finding, News
from veille.report import listing
from veille.report.batches import Batch, first_batch
from veille.runtime.context import Context
from veille.settings import Settings
from veille.store import feedback, jobs, notes, runs
from veille.store.database import Database
from veille.think.exposure import Exposure
from veille.think.marks import storing_no_marks
from veille.think.prompt import PromptParts, job_in_full, largest_part, system_prompt, user_prompt
from veille.think.skills import load_skill, skill_tools
from veille.think.tools.finish import FinishDraft, finish_tools
from veille.think.tools.grants import TOOLS_THAT_RUN_NOTHING, granted_names
from veille.think.tools.kinds import Tool


@dataclass(frozen=True)
class SourceInput:
    """What the sense stage found."""

    script_output: str | None = None
    news: News = field(default_factory=News)


@dataclass(frozen=True)
class Briefing:
    """What the model is given, and the drafts that its tools write to."""

    system: str
    user: str
    background: str  # that prompt without its findings
    tools: list[Tool]
    notepad: Notepad
    memory: MemoryDraft | None
    diff: str | None  # what the prompt says of the sources
    spare_chars: int  # how much of the prompt is earlier reports
    finish: FinishDraft
    exposure: Exposure
    largest_part: str  # a sentence for the error, if the prompt is too long


def brief(
    context: Context,
    job: Job,
    run: Run,
    settings: Settings,
    given: SourceInput,
    batch: Batch | None = None,
    after: Briefing | None = None,
) -> Briefing:
    """The briefing for a batch, by default the first. Its drafts go on from copies of those of `after`."""
    spec, db = job.spec, context.db
    batch = batch or first_batch(given.news)
    news = batch.news
    skills = [load_skill(name, settings.home) for name in spec.skills]
    reported = (
        runs.reported(db, job.id, continuity.MAX_REPORTS) if spec.continuity and not batch.is_bare else []
    )
    earlier = continuity.recent(reported, batch.room)
    has_room = batch.room >= continuity.MAX_CHARACTERS
    has_view = not batch.is_bare and (run.urgent or (has_room and (earlier or spec.ledger)))
    before = earlier[0].started_at if earlier else None
    ledger, tellers = sifting.view(db, job.id, before) if has_view else ("", set())
    already_seen = [] if batch.is_bare else _already_seen(db, job, given.news.findings, batch.room)
    old_reports = [*earlier, *(each for _, reports in already_seen for each in reports)]
    zone = ZoneInfo(spec.timezone)
    diff = listing.for_model(news, zone)
    drafts = deepcopy((after.notepad, after.memory, after.exposure)) if after else _drafts(context, job, run)
    notepad, memory, exposure = drafts
    parts = PromptParts(
        skills=skills,
        memory=memory.for_prompt(zone, _job_names(db, spec, memory)) if memory else "",
        feedback=feedback.of_job(db, job.id),
        notes=notepad.notes,
        ledger=ledger,
        earlier=earlier,
        arrived=[finding for finding in news.findings if finding.kind in listing.WHOLE_KINDS],
        already_seen=already_seen,
        change=diff,
        whole_sources=[listing.look_at(each) for each in news.excerpts if each.reason == "context"],
        unchecked=news.unchecked,
        sources=news.sources,
        since=news.since if news.findings else None,
        is_part=batch.is_part,
        has_marks=any(each.mark for each in given.news.findings),
        script_output=given.script_output,
        language=settings.language(spec.language),
    )
    tools = notepad_tools(notepad) + (memory_tools(memory) if memory and spec.memory == "write" else [])
    finish = deepcopy(after.finish) if after else FinishDraft()
    tools += finish_tools(spec, finish)
    tools = [*(map(storing_no_marks, tools) if parts.has_marks else tools), *skill_tools(skills)]
    unmarked = listing.for_model(replace(news, findings=list(map(listing.plain, news.findings))), zone)
    others = replace(parts, change=listing.for_model(replace(news, findings=()), zone), arrived=())
    texts = system_prompt(job, parts), user_prompt(job, run, parts), unmarked, user_prompt(job, run, others)
    system, user, diff, background = (without_secrets(text, spec, settings) for text in texts)
    spare = len(ledger) + sum(len(each.report or "") for each in old_reports)
    largest = largest_part(job, parts, len(system) + len(user))
    briefing = Briefing(
        system, user, background, tools, notepad, memory, diff or None, spare, finish, exposure, largest
    )
    has_items = any(each.kind != "wish" for each in parts.feedback)
    has_news = diff or news.findings or news.unchecked or given.script_output or already_seen
    if (
        has_items
        or has_news
        or any(_may_be_outside(db, each) for each in tellers | {r.job_id for r in earlier})
    ):
        exposure.mark()
    return briefing


def _may_be_outside(db: Database, job_id: str) -> bool:
    """Whether a job's items may be outside text. Any report of it counts, and a removed job's are unknown."""
    return runs.has_outside_report(db, job_id) or not jobs.exists(db, job_id)


def describe(context: Context, job: Job, run: Run, settings: Settings) -> str:
    """The job as a model is told of it that chooses its findings."""
    spec, (_, memory, _) = job.spec, _drafts(context, job, run)
    parts = PromptParts(
        skills=[load_skill(name, settings.home) for name in spec.skills],
        memory=memory.for_prompt(ZoneInfo(spec.timezone), _job_names(context.db, spec, memory))
        if memory
        else "",
        feedback=feedback.of_job(context.db, job.id),
    )
    return job_in_full(job, parts)


def _drafts(context: Context, job: Job, run: Run) -> tuple[Notepad, MemoryDraft | None, Exposure]:
    """Outside text in the notepad or in memory marks the exposure that they share."""
    exposure = Exposure()
    notepad = Notepad(notes.read(context.db, job.id), notes.origins(context.db, job.id), exposure)
    if job.spec.memory == "off":
        return notepad, None, exposure
    memory = context.memory.draft(
        job_id=job.id, run_id=run.id, exposure=exposure, now=run.started_at, hides_outside=_can_act(job.spec)
    )
    return notepad, memory, exposure


def _can_act(spec: JobSpec) -> bool:
    """Whether the job has a shell, files or an MCP server."""
    return bool(granted_names(spec).keys() - TOOLS_THAT_RUN_NOTHING)


def _job_names(db: Database, spec: JobSpec, memory: MemoryDraft) -> dict[str, str]:
    """An agent may rename any job, so a job that can act knows the authors of memory by their ids."""
    found = () if _can_act(spec) else (jobs.get(db, job_id) for job_id in memory.job_ids())
    return {job.id: job.name for job in found if job}


def _already_seen(
    db: Database, job: Job, waiting: Sequence[Finding], room: int
) -> list[tuple[str, list[Run]]]:
    """The name of each job in --context-from that has no new report, with its last one."""
    new = [finding for finding in waiting if finding.kind == "report"]
    seen = []
    for other in filter(None, (jobs.get(db, each) for each in job.spec.context_from)):
        last = as_read_by(db, job, runs.reported(db, other.id, 1))
        # By its text too, since the job may have been renamed while its report waited.
        if not any(
            each.source == other.name or (last and each.text == last[0].report_for_models) for each in new
        ):
            seen.append((other.name, continuity.recent(last, room)))
    return seen
