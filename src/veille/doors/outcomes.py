"""Say how a look for urgent news ended, when it left no run to show."""

from veille.records import Run

_OUTCOMES = {
    "unchanged": "No question was asked, and nothing was sent.",
    "silent": "Nothing is urgent. What is new waits for the schedule.",
}


def nothing_urgent(run: Run) -> str | None:
    """None for a run that is stored."""
    if not run.urgent or run.triggered_by:
        return None
    return _OUTCOMES.get(run.status, "Nothing was sent. What is new waits for the schedule.")
