"""Kill the daemon with SIGKILL while the site changes, the model and the webhook fail, and the trash is used.

    python -m benchmarks.faults --kills 1000 --seed 1 [--postgres URL]

The seed fixes the random draws, but not the system's scheduling, so two runs differ in detail.
The status is 1 if a rule was broken, and 2 if the daemon crashed or the harness could show nothing.

After each kill, an audit looks for a change that is lost or told twice, and for a note, message or fate that
is out of step with its report.
"""

import argparse
import json
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks.faults.audit import RULES
from benchmarks.faults.daemon import HarnessError
from benchmarks.faults.probes import POINTS, SPLITS, STAGES
from benchmarks.faults.rounds import Tally, play
from benchmarks.stores import forget_own_settings
from benchmarks.table import table

KILLS_PER_ROUND = 100  # each audit reads the whole store, so a home is not left to grow for ever
ROUNDS_AT_ONCE = 2
SHOWN_VIOLATIONS = 20


def measure(kills: int, seed: int, *, server: str | None, split: str | None) -> Tally:
    sizes = [min(KILLS_PER_ROUND, kills - done) for done in range(0, kills, KILLS_PER_ROUND)] or [0]
    total = Tally()
    with ThreadPoolExecutor(ROUNDS_AT_ONCE) as pool:
        rounds = pool.map(
            lambda n: play(f"{seed}.{n}", sizes[n], server=server, split=split), range(len(sizes))
        )
        for tally in rounds:
            total.counts.update(tally.counts)
            total.landings.update(tally.landings)
            total.points.update(tally.points)
            total.violations.update(tally.violations)
            done = total.counts["random kills"]
            print(f"{done:,} of {kills:,} kills, {len(total.violations)} violations", file=sys.stderr)
    if (
        total.counts["random kills inside a run or a check"] < kills // 2
        or not total.counts["runs interrupted"]
    ):
        raise HarnessError(f"Too few kills landed inside a run or a check: {dict(total.landings)}")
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=1000, help="how many kills at random moments")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--postgres", metavar="URL", help="a server on which to make databases, not SQLite")
    parser.add_argument("--split", choices=SPLITS, help="make that commit two transactions; must fail")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    forget_own_settings()
    began = time.monotonic()
    try:
        tally = measure(given.kills, given.seed, server=given.postgres, split=given.split)
    except HarnessError as error:
        print(error, file=sys.stderr)
        return 2
    if given.json:
        print(json.dumps(figures(tally), indent=2))
    else:
        for title, rows in figures(tally).items():
            print(table([title, "Count"], [[name, f"{count:,}"] for name, count in rows.items()]), end="\n\n")
        print(f"It took {time.monotonic() - began:.0f} s.")
    first_of_kind = {(each.rule, moment): each for each, moment in reversed(tally.violations.items())}
    for (_, moment), violation in list(reversed(first_of_kind.items()))[:SHOWN_VIOLATIONS]:
        print(f"{violation.rule}: {violation.detail} ({moment})", file=sys.stderr)
    return 1 if tally.violations else 0


if __name__ == "__main__":
    sys.exit(main())
