"""Replay a month of one briefing, and check that each entry reaches the model in exactly one committed run.

A headline that the model passes over counts as reaching it. Each finding must also end with the right fate.

    python -m benchmarks.month [--days 30] [--seed 1] [--postgres URL]

The status is 1 if a rule was broken.

Feeds give stale copies, empty answers and errors, and one dies for five days. Pages give no stale copies,
since a page that goes back is told as a change. The scripted model has a small context, two outages and a
fixed taste, from which the audit knows each right fate.
"""

import argparse
import json
import os
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import timedelta
from typing import Any
from unittest.mock import patch

from benchmarks.month import wire
from benchmarks.month.audit import HIDDEN, Audit, fate_violations
from benchmarks.month.publishers import START, Publisher, Version, publishers
from benchmarks.stores import Store, forget_own_settings, fresh_store
from benchmarks.table import table
from veille import Veille
from veille.store import findings

OUTAGES = ((0.22, 0.33), (0.70, 0.76))  # of the model, as parts of the whole time
MOST_CALM_DAYS = 14  # at the end, with a tick each morning, to let a backlog drain
SETTINGS = {"MODEL": "scripted", "MODEL_RETRIES": "0", "FETCH_TRIES": "1", "JUDGE_MODEL": "off"}


def _take_all(db: Any, _shown: object, run_id: str, now: Any, take: Any = findings.take) -> None:
    take(db, {each: "told" for (each,) in db.all("SELECT id FROM findings")}, run_id, now)


# Faults that the audit must notice.
BUGS: dict[str, Any] = {
    "forget-entries": patch("veille.changes.entries.remembered", lambda *_: []),
    "hide-passed-over": patch(
        "veille.report.fates._fates", lambda draft, _: dict.fromkeys(draft.shown, "told")
    ),
    "take-unshown": patch("veille.store.findings.take", _take_all),
}


class Replay:
    """One job with the schedule of a morning briefing, and a `tick` in every hour."""

    def __init__(self, sources: Sequence[Publisher], store: Store, outside: wire.Wire, hours: int) -> None:
        self._sources, self._store, self._wire, self._hours = sources, store, outside, hours
        self._hour = 0
        self._prompts: dict[str, list[str]] = {}  # by run
        self._at_first: set[Version] = set()
        self._hiding: list[str] = []

    def play(self) -> None:
        with Veille(self._store.home, clock=lambda: START + timedelta(hours=self._hour)) as veille:
            listed: Any = [{"url": f"{self._wire.url}/{s.name}", "name": s.name} for s in self._sources]
            veille.jobs.create(
                "weekdays at 7am", "Brief me.", sources=listed, check_every="1h", continuity=True
            )
            for hour in range(self._hours):
                self._hour = hour
                self._tick(veille, calm=not hour)
            for day in range(MOST_CALM_DAYS):
                self._hour = self._hours + 24 * day + 7
                if "unchanged" in self._tick(veille, calm=True):
                    break

    def _tick(self, veille: Veille, *, calm: bool) -> list[str]:
        for source in self._sources:
            source.advance(self._hour, calm=calm)
        self._at_first = self._at_first or self._offered()
        is_down = any(start <= self._hour / self._hours < end for start, end in OUTAGES)
        self._wire.fault_rate = 0 if calm else 1 if is_down else wire.MODEL_FAULT_RATE
        runs = veille.tick()
        for run in runs:  # one at most
            self._prompts[run.id], self._wire.answered = self._wire.answered, []
            dead = [each.name for each in self._sources if self._hour in each.dead_hours]
            self._hiding += [run.id for name in dead if run.report and name not in run.report]
        return [run.status for run in runs]

    def _offered(self) -> set[Version]:
        return {version for source in self._sources for version in source.offered}

    def figures(self) -> tuple[dict[str, dict[str, int]], dict[str, list[str]]]:
        with self._store.reading() as query:
            statuses = dict(query("SELECT id, status FROM runs"))
            fates = dict(query("SELECT fate, COUNT(*) FROM findings GROUP BY fate"))
            wrong_fates = fate_violations(query)
        committed = [run for run in self._prompts if statuses[run] in ("reported", "silent")]
        offered = self._offered()
        audit = Audit([each for run in committed for each in self._prompts[run]], offered, self._at_first)
        violations = audit.violations() | {HIDDEN: self._hiding} | wrong_fates
        published = {name for source in self._sources for name in source.published}
        figures = {
            "Entries": {
                "new entries that a source offered": len(audit.entries),
                "entries that no answer held": len(published - {name for name, _ in offered}),
                "edits": len(audit.edits),
                "edits also told as undone": len(audit.told_back_and_forth()),
            },
            "Fates": fates,
            "Wrong answers": dict(sum((source.faults for source in self._sources), Counter[str]())),
            "Model requests": dict(self._wire.counts),
            "Runs": dict(Counter(statuses.values())),
            "Violations": {rule: len(broken) for rule, broken in violations.items()},
        }
        return figures, violations


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, usual in {"days": 30, "feeds": 30, "pages": 8, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=usual)
    parser.add_argument("--context", type=int, default=wire.CONTEXT_CHARS, help="the model's, in characters")
    parser.add_argument("--postgres", metavar="URL", help="a server on which to make a database, not SQLite")
    parser.add_argument("--bug", choices=BUGS, help="plant this fault in veille; must fail")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    if given.feeds < 3 or given.days < 1:
        parser.error("it takes at least 3 feeds and 1 day")
    forget_own_settings()
    hours = given.days * 24
    sources = publishers(given.feeds, given.pages, hours, given.seed)
    with (
        fresh_store(given.postgres) as store,
        wire.serving(sources, given.context, given.seed) as outside,
        BUGS.get(given.bug, nullcontext()),
    ):
        os.environ.update({f"VEILLE_{name}": value for name, value in SETTINGS.items()})
        os.environ["VEILLE_BASE_URL"] = f"{outside.url}/v1"
        replay = Replay(sources, store, outside, hours)
        replay.play()
        figures, violations = replay.figures()
    if given.json:
        print(json.dumps(figures, indent=2))
    for title, rows in () if given.json else figures.items():
        print(table([title, "Count"], [[name, f"{number:,}"] for name, number in rows.items()]), end="\n\n")
    for rule, broken in violations.items():
        if broken:
            print(f"{rule}: {', '.join(broken[:20])}", file=sys.stderr)
    return 1 if any(violations.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
