"""Say how a look for urgent news ended, when it left no run to show."""

from veille.records import Run

_OUTCOMES = {
    "unchanged": "Nothing urgent has come, and no model was asked.",
    "silent": "Nothing is urgent. What is new waits for the schedule.",
}


def nothing_urgent(run: Run) -> str | None:
    """None for a run that is stored."""
    if not run.urgent or run.triggered_by:
        return None
    if run.error or run.warnings:  # which say why
        return "Nothing was sent. What is new waits for the schedule."
    return _OUTCOMES[run.status]
