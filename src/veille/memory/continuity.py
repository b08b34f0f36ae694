"""Choose the earlier reports that a run is shown."""

from collections.abc import Sequence
from dataclasses import replace

from veille.records import Run

MAX_REPORTS = 5
MAX_CHARACTERS = 12_000


def recent(reported: Sequence[Run], room: int = MAX_CHARACTERS) -> list[Run]:
    """The job's own reports to show. Here and below, runs come in newest first and leave oldest first."""
    return _newest_that_fit(reported[:MAX_REPORTS], min(room, MAX_CHARACTERS))


def _newest_that_fit(reported: Sequence[Run], room: int) -> list[Run]:
    """The newest reports that fit. The very newest is cut to fit."""
    chosen: list[Run] = []
    for run in reported:
        report = run.report or ""
        if len(report) > room:
            if not chosen:
                chosen.append(replace(run, report=f"{report[:room]}\n[the rest is left out]"))
            break
        chosen.append(run)
        room -= len(report)
    return chosen[::-1]
