"""Gather what a job knows into the prompt and the tools of one run."""

from dataclasses import dataclass

from veille.ledger import sifting
from veille.memory import continuity
from veille.memory.draft import MemoryDraft
from veille.memory.notepad import Notepad
from veille.memory.tools import memory_tools, notepad_tools
from veille.records import Job, Run
from veille.runtime.context import Context
from veille.settings import Settings
from veille.store import jobs, notes, runs
from veille.store.database import Database
from veille.think.prompt import PromptParts, system_prompt, user_prompt
from veille.think.skills import load_skill, skill_tools
from veille.think.tools.kinds import Tool
from veille.think.tools.outside import without_secrets


@dataclass(frozen=True)
class SourceInput:
    """What the sense stage found."""

    change: str | None = None
    script_output: str | None = None


@dataclass(frozen=True)
class Briefing:
    """What the model is given, and the drafts that its tools write to."""

    system: str
    user: str
    tools: list[Tool]
    notepad: Notepad
    memory: MemoryDraft | None

    def mark_outside_text(self) -> None:
        """The model has read outside text, so it may no longer change what others put in memory."""
        if self.memory:
            self.memory.read_outside_text = True


def brief(context: Context, job: Job, run: Run, settings: Settings, given: SourceInput) -> Briefing:
    spec, db = job.spec, context.db
    notepad = Notepad(notes.read(db, job.id))
    skills = [load_skill(name, settings.home) for name in spec.skills]
    earlier = continuity.recent(runs.reported(db, job.id, continuity.MAX_REPORTS)) if spec.continuity else []
    chained = _context_from_reports(db, job)
    memory = None
    if spec.memory != "off":
        outside = bool(given.change or given.script_output or earlier or any(each for _, each in chained))
        memory = context.memory.draft(job_id=job.id, run_id=run.id, read_outside_text=outside)
    parts = PromptParts(
        skills=skills,
        memory=memory.for_prompt() if memory else "",
        notes=notepad.notes,
        ledger=sifting.view(db, job.id, before=earlier[0].started_at) if earlier else "",
        earlier=earlier,
        chained=chained,
        change=given.change,
        script_output=given.script_output,
    )
    tools = notepad_tools(notepad) + (memory_tools(memory) if memory and spec.memory == "write" else [])
    system, user = (
        without_secrets(text, spec, settings)
        for text in (system_prompt(job, parts), user_prompt(job, run, parts))
    )
    return Briefing(system, user, tools + skill_tools(skills), notepad, memory)


def _context_from_reports(db: Database, job: Job) -> list[tuple[str, list[Run]]]:
    """The name of each job in --context-from, with the reports of it to show."""
    sources = [source for each in job.spec.context_from if (source := jobs.get(db, each))]
    since = runs.last_answered(db, job.id) if sources else None
    return [
        (source.name, continuity.unread(runs.reported(db, source.id, continuity.MAX_CHAINED), since))
        for source in sources
    ]
