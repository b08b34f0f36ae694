"""Say how a run ended, where its status alone would not: a look for urgent news, a first run, a sample."""

from veille.records import Run
from veille.util.text import counted

_OUTCOMES = {
    "unchanged": "Nothing urgent has come, and no model was asked.",
    "silent": "Nothing is urgent. What is new waits for the schedule.",
}
_SAMPLE_OUTCOMES = {
    "unchanged": "The sources are empty, or nothing in them passes the job's words and conditions.",
    "silent": "There was nothing to report.",
}


def nothing_urgent(run: Run) -> str | None:
    """None for a run that is stored."""
    if not run.urgent or run.triggered_by:
        return None
    if run.error or run.warnings:  # which say why
        return "Nothing was sent. What is new waits for the schedule."
    return _OUTCOMES[run.status]


def only_snapshots(run: Run) -> str | None:
    """None unless the run had nothing to tell, and was the first to see some of its sources."""
    if not (run.status == "unchanged" and run.first_snapshots):
        return None
    return (
        f"There is only a first snapshot of {counted(run.first_snapshots, 'source')} so far."
        " Later runs tell what is new."
        f" See a report on the newest entries now with `veille run {run.job_id} --sample`."
    )


def sample_ending(sample: Run) -> str:
    """What a sample read and cost."""
    cost = f"This sample took {spending(sample)}. Nothing was stored or sent."
    return " ".join(filter(None, (_SAMPLE_OUTCOMES.get(sample.status), sample.tally.line, cost)))


def spending(run: Run) -> str:
    if not run.model_calls:
        return "no model call"
    cost = "price unknown" if run.cost_usd is None else f"${run.cost_usd:.4f}"
    tokens = f"{run.input_tokens:,} tokens in, {run.output_tokens:,} out"
    return f"{counted(run.model_calls, 'model call')}, {tokens}, {cost}"
