"""Gather what a job knows into the prompt and the tools of one run."""

from dataclasses import dataclass

from veille.engine.context import Context
from veille.recall import continuity
from veille.recall.memory import MemoryDraft
from veille.recall.notepad import Notepad
from veille.records import Job, Run
from veille.redact import redact_known
from veille.settings import Settings
from veille.store import notes, runs
from veille.think.prompt import Material, system_prompt, user_prompt
from veille.think.tools.recall import Tool, memory_tools, notepad_tools


@dataclass(frozen=True)
class Briefing:
    """What the model is given, and the drafts that its tools write to."""

    system: str
    user: str
    tools: list[Tool]
    notepad: Notepad
    memory: MemoryDraft | None


def brief(
    context: Context, job: Job, run: Run, settings: Settings, change: str | None, script_output: str | None
) -> Briefing:
    spec, db = job.spec, context.db
    notepad = Notepad(notes.read(db, job.id))
    earlier = continuity.recent(runs.reported(db, job.id, continuity.MAX_REPORTS)) if spec.continuity else []
    memory = None
    if spec.memory != "off":
        outside = bool(change or script_output or earlier)
        memory = context.memory.draft(job_id=job.id, run_id=run.id, read_outside_text=outside)
    material = Material(
        memory=memory.for_prompt() if memory else "",
        notes=notepad.notes,
        earlier=earlier,
        change=change,
        script_output=script_output,
    )
    tools = notepad_tools(notepad) + (memory_tools(memory) if memory and spec.memory == "write" else [])
    system, user = system_prompt(job, material), user_prompt(job, run, material)
    return Briefing(redact_known(system, settings), redact_known(user, settings), tools, notepad, memory)
