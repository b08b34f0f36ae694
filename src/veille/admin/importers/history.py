"""Give imported jobs their past: notes, reports, the monitor's baseline, and memory. Nothing is sent."""

import sys
from collections.abc import Mapping
from datetime import datetime

from veille.changes.compare import new_baseline
from veille.errors import InvalidError
from veille.ledger import sifting
from veille.masking.redact import redact_known
from veille.memory.draft import MemoryDraft
from veille.memory.files import MemoryFile
from veille.memory.keeper import MemoryKeeper
from veille.memory.notepad import Notepad
from veille.readers.links import bare_url
from veille.records import Job, Run, Snapshot, new_id
from veille.records.imports import ForeignJob, Omission
from veille.records.memory import PERSON, MemoryName
from veille.settings import Settings
from veille.sources.fetched import Fetched
from veille.store import imports, notes, runs, search, sources
from veille.store.database import Database
from veille.think.silence import is_silent
from veille.util.text import shorten


def add_notes(db: Database, job: ForeignJob, theirs: Mapping[str, str]) -> tuple[int, list[Omission]]:
    """A note is written if it is new, or if ours is still what an earlier import wrote."""
    notepad, omissions = Notepad(notes.read(db, job.id)), []
    for key, value in theirs.items():
        ours, what = notepad.notes.get(key.strip()), f"{job.label}: note {shorten(key, 50)!r}"
        if ours == value or imports.has(db, "note", job.id, key, value):
            continue
        if ours is None and imports.has(db, "note", job.id, key):
            continue
        if ours is not None and not imports.has(db, "note", job.id, key, ours):
            omissions.append(Omission(what, "veille has another value, which was kept"))
            continue
        try:
            notepad.set(key, value)
        except InvalidError as error:
            omissions.append(Omission(what, str(error)))
        else:
            imports.add(db, "note", job.id, key)
            imports.add(db, "note", job.id, key, value)
    notes.write(db, job.id, notepad.changes)
    return len(notepad.changes), omissions


def add_reports(db: Database, job: ForeignJob, settings: Settings, now: datetime) -> int:
    """Only what is later than the job's last report is added, since the ledger goes by their order."""
    latest = runs.reported(db, job.id, 1)
    added = 0
    for written, text in job.reports:
        when = min(written, now)
        if is_silent(text) or (latest and when <= latest[0].started_at):
            continue
        if imports.add(db, "report", job.id, text, written.isoformat()):
            report = redact_known(text, settings)
            run = Run(
                id=new_id(),
                job_id=job.id,
                status="reported",
                started_at=when,
                finished_at=when,
                report=report,
            )
            runs.claim(db, run)
            search.add_report(db, run)
            sifting.remember(db, job.id, report, when)
            added += 1
    return added


def add_baseline(db: Database, job: Job, foreign: ForeignJob, settings: Settings) -> bool:
    """The snapshot has no digest, so the first check reads both sides by today's rules."""
    spec, text = job.spec, foreign.baseline
    watched = foreign.core.get("monitor_url") or None, foreign.core.get("monitor_script")
    if text is None or watched != (spec.monitor_url, spec.monitor_script):
        return False
    if spec.monitor_url:
        source = Fetched(text.encode(), "; charset=utf-8", url=bare_url(spec.monitor_url))
    else:
        source = Fetched(redact_known(text, settings).encode())
    first = spec.all_sources()[0]
    snapshot = Snapshot(source=first.key, digest="", content=new_baseline(source, first).pack())
    return sources.save(db, job.id, snapshot, version=0)


def add_memory(
    db: Database, keeper: MemoryKeeper, memory_name: MemoryName, data: bytes, now: datetime
) -> int:
    """Add entries to the store and its journal, whatever the limit."""
    with db.transaction():
        draft = MemoryDraft(
            {memory_name: keeper.entries(memory_name)}, author=PERSON, limits={memory_name: sys.maxsize}
        )
        for entry in MemoryFile(data).entries:
            if imports.add(db, "memory", memory_name, entry):
                draft.add(memory_name, entry)
        keeper.apply(draft, now)
    return len(draft.operations)
