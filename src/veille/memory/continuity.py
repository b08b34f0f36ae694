"""Choose the earlier reports that a run is shown."""

from collections.abc import Sequence
from dataclasses import replace

from veille.records import Run

MAX_REPORTS = 5
MAX_CHARACTERS = 12_000


def recent(reported: Sequence[Run], room: int = MAX_CHARACTERS) -> list[Run]:
    """The newest reports that fit, oldest first. They come in newest first, and that one is cut to fit."""
    room = min(room, MAX_CHARACTERS)
    chosen: list[Run] = []
    for run in reported[:MAX_REPORTS]:
        report = run.report_for_models
        if len(report) > room:
            if not chosen:
                chosen.append(replace(run, report=f"{report[:room]}\n[the rest is left out]"))
            break
        chosen.append(run)
        room -= len(report)
    return chosen[::-1]
