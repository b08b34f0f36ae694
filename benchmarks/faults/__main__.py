"""Kill the daemon with SIGKILL while the site changes and the model and the webhook fail.

    python -m benchmarks.faults --kills 1000 --seed 1

The seed fixes the random draws, but not the system's scheduling, so two runs differ in detail.
The status is 1 if a rule was broken, and 2 if the daemon crashed or the harness could show nothing.
"""

import argparse
import json
import os
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks.faults.audit import RULES
from benchmarks.faults.daemon import HarnessError
from benchmarks.faults.probes import POINTS, STAGES
from benchmarks.faults.rounds import Tally, play
from benchmarks.table import table

KILLS_PER_ROUND = 100  # each audit reads the whole store, so a home is not left to grow for ever
ROUNDS_AT_ONCE = 2
SHOWN_VIOLATIONS = 20


def measure(kills: int, seed: int, *, split_commit: bool) -> Tally:
    sizes = [min(KILLS_PER_ROUND, kills - done) for done in range(0, kills, KILLS_PER_ROUND)] or [0]
    total = Tally()
    with ThreadPoolExecutor(ROUNDS_AT_ONCE) as pool:
        rounds = pool.map(
            lambda n: play(f"{seed}.{n}", sizes[n], split_commit=split_commit), range(len(sizes))
        )
        for tally in rounds:
            total.counts.update(tally.counts)
            total.landings.update(tally.landings)
            total.points.update(tally.points)
            total.violations.update(tally.violations)
            done = total.counts["random kills"]
            print(f"{done:,} of {kills:,} kills, {len(total.violations)} violations", file=sys.stderr)
    if total.counts["random kills inside a run"] < kills // 2 or not total.counts["runs interrupted"]:
        raise HarnessError(f"Too few kills landed inside a run: {dict(total.landings)}")
    return total


def figures(tally: Tally) -> dict[str, dict[str, int]]:
    broken = Counter(violation.rule for violation in tally.violations)
    return {
        "Totals": dict(sorted(tally.counts.items())),
        "Random kills, by each stage under way": {
            stage: tally.landings[stage] for stage in ("starting", "idle", *STAGES)
        },
        "Kills at exact points": {point: tally.points[point] for point in POINTS},
        "Violations": {rule: broken[rule] for rule in RULES},
    }


def _forget_own_settings() -> None:
    """Whoever measures may have a database, a proxy or keys of their own. None of them may be used."""
    for name in list(os.environ):
        if name.startswith("VEILLE_") or name.upper().endswith(("_API_KEY", "_BASE_URL", "_PROXY")):
            del os.environ[name]
    os.environ["VEILLE_TIMEZONE"] = "UTC"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=1000, help="how many kills at random moments")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--split-commit", action="store_true", help="commit in two transactions; must fail")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    _forget_own_settings()
    began = time.monotonic()
    try:
        tally = measure(given.kills, given.seed, split_commit=given.split_commit)
    except HarnessError as error:
        print(error, file=sys.stderr)
        return 2
    if given.json:
        print(json.dumps(figures(tally), indent=2))
    else:
        for title, rows in figures(tally).items():
            print(table([title, "Count"], [[name, f"{count:,}"] for name, count in rows.items()]), end="\n\n")
        print(f"It took {time.monotonic() - began:.0f} s.")
    for violation, moment in list(tally.violations.items())[:SHOWN_VIOLATIONS]:
        print(f"{violation.rule}: {violation.detail} ({moment})", file=sys.stderr)
    return 1 if tally.violations else 0


if __name__ == "__main__":
    sys.exit(main())
