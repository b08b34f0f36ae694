"""Keep what a run was refused for the owner to decide, and say so in its report."""

from collections.abc import Sequence
from dataclasses import replace

from veille.masking.job_secrets import masker_for
from veille.records import Job, Run
from veille.records.proposals import Ask, StoredProposal
from veille.settings import Settings
from veille.store import proposals, runs
from veille.store.database import Database
from veille.think.reply import is_json
from veille.util.text import counted


def new_proposals(
    db: Database, settings: Settings, job: Job, run: Run, asks: Sequence[Ask]
) -> list[StoredProposal]:
    now, mask = run.finished_at or run.started_at, masker_for(job.spec, settings).text
    return proposals.only_new(db, (ask.stored(job.id, job.name, now, mask) for ask in asks))


def with_note(db: Database, run: Run, new: Sequence[StoredProposal]) -> Run:
    """It counts those of silent runs too, and quotes none: a page may have chosen their words."""
    count = len(new)
    if run.report and proposals.count_open(db, run.job_id):
        last = runs.reported(db, run.job_id, 1)
        count += proposals.count_open(db, run.job_id, since=last[0].finished_at if last else None)
    if not count:
        return run
    note = f"Waiting for your yes or no: {counted(count, 'new proposal')}. See `veille proposals`."
    if run.report and not is_json(run.report):  # a program may read that
        return replace(run, report=f"{run.report}\n\n{note}")
    return replace(run, warnings=(*run.warnings, note))
