"""Keep what a run was refused for the owner to decide, and say so in its report."""

from collections.abc import Sequence
from dataclasses import replace

from veille.masking.job_secrets import masker_for
from veille.records import Job, Run
from veille.records.proposals import MAX_OPEN, Ask, StoredProposal
from veille.report.digest import noted
from veille.settings import Settings
from veille.store import proposals, runs
from veille.store.database import Database
from veille.util.language import say_plural


def new_proposals(
    db: Database, settings: Settings, job: Job, run: Run, asks: Sequence[Ask], *, has_read_memory: bool
) -> tuple[Run, list[StoredProposal]]:
    """The run with a word on what it proposes, and the proposals to add.

    Every run offers its hidden memory entries again. So an offer is withdrawn once its entry is no longer
    hidden, or a refusal needs its place.
    """
    if not (asks or has_read_memory):
        return _with_note(db, run, ()), []
    now, mask = run.finished_at or run.started_at, masker_for(job.spec, settings).text
    new = proposals.unheard_of(db, (ask.stored(job.id, job.name, now, mask) for ask in asks))
    refusals = [each for each in new if not _is_offer(each)]
    if has_read_memory:
        asked = [ask.request for ask in asks]
        proposals.withdraw(db, [each for each in _offers(db, job) if each.request not in asked])
    if refusals and (excess := proposals.count_open(db, job.id) + len(refusals) - MAX_OPEN) > 0:
        proposals.withdraw(db, _offers(db, job)[:excess])
    kept = proposals.only_new(db, new)
    if any(each not in kept for each in refusals):
        full = (
            f"Not all that was refused is proposed, since {MAX_OPEN} proposals wait. See `veille proposals`."
        )
        run = replace(run, warnings=(*run.warnings, full))
    return _with_note(db, run, kept), kept


def _offers(db: Database, job: Job) -> list[StoredProposal]:
    return list(filter(_is_offer, proposals.open_of(db, job.id)))


def _is_offer(proposal: StoredProposal) -> bool:
    """Whether it would only make an entry the owner's."""
    return proposal.kind == "memory" and proposal.request["before"] == proposal.request["after"]


def _with_note(db: Database, run: Run, new: Sequence[StoredProposal]) -> Run:
    """It counts those of silent runs too, and quotes none: a page may have chosen their words."""
    count = len(new)
    if run.report and proposals.count_open(db, run.job_id):
        last = runs.reported(db, run.job_id, 1)
        count += proposals.count_open(db, run.job_id, since=last[0].finished_at if last else None)
    if not count:
        return run
    note = say_plural(
        "Waiting for your yes or no: {count:,} new proposal. See `veille proposals`.",
        "Waiting for your yes or no: {count:,} new proposals. See `veille proposals`.",
        count,
    )
    return noted(run, note)
