"""Hold the prompts that the model answered against what the sources offered, and fates against its taste."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from benchmarks.month import reader
from benchmarks.month.publishers import Version, versions_in
from benchmarks.stores import Query, miscounted_runs

LOST = "entries lost"
TWICE = "entries shown twice"
ARCHIVE = "old entries of a new source shown"
EDIT_LOST = "edits lost"
HIDDEN = "reports that hide the dead source"
WRONG_FATE = "findings with a wrong fate"
WRONG_TALLY = "runs with a wrong tally"
RULES = (LOST, TWICE, ARCHIVE, EDIT_LOST, HIDDEN, WRONG_FATE, WRONG_TALLY)


class Audit:
    """`prompts` are those of committed runs. `at_first` is what the sources held at their first check."""

    def __init__(self, prompts: Sequence[str], offered: set[Version], at_first: set[Version]) -> None:
        shown = [each for prompt in prompts for each in _shown(prompt)]
        unchosen = Counter(
            name for each in filter(reader.is_choosing, prompts) for name in reader.passed_over(each)
        )
        self._arrivals = unchosen + Counter(name for (name, _), is_edit in shown if not is_edit)
        self._unchosen = set(unchosen)  # a headline does not show which revision it was
        self._times = Counter(version for version, _ in shown)
        self._old = {name for name, _ in at_first}
        self._at_first = at_first
        self.entries = {name for name, _ in offered} - self._old
        self.edits = {(name, revision) for name, revision in offered if revision > 1}

    def violations(self) -> dict[str, list[str]]:
        return {
            LOST: sorted(self.entries - self._arrivals.keys()),
            TWICE: sorted(name for name, times in self._arrivals.items() if times > 1),
            ARCHIVE: sorted(self._old & self._arrivals.keys()),
            EDIT_LOST: sorted(
                name for name, _ in self.edits - self._times.keys() if name not in self._unchosen
            ),
        }

    def told_back_and_forth(self) -> set[str]:
        """The entries that were also shown as edited back to a form that they had had."""
        again = self._times + Counter(self._at_first)
        return {version[0] for version, times in again.items() if times > 1}


def fate_violations(query: Query) -> dict[str, list[str]]:
    """What the model wants is told, in the report of the run that took it. All else is passed over."""
    wrong = []
    sql = "SELECT kind, title || ' ' || text, fate, report FROM findings LEFT JOIN runs ON runs.id = run_id"
    for kind, text, fate, report in query(sql):
        name = reader.name_in(text)
        is_wanted = kind != "removed" and reader.is_wanted(text)
        if fate != ("told" if is_wanted else "passed_over") or (
            is_wanted and f"On {name} " not in (report or "")
        ):
            wrong.append(f"{name} ({fate})")
    return {WRONG_FATE: wrong, WRONG_TALLY: miscounted_runs(query)}


def _shown(prompt: str) -> Iterator[tuple[Version, bool]]:
    """Each version that a prompt marks as new, and whether it is given as an edit of the same entry."""
    for above, line in pairwise(prompt.split("\n")):
        replaced = [name for name, _ in versions_in(above)] if above.startswith("- ") else []
        for version in versions_in(line) if line.startswith("+ ") else ():
            yield version, version[0] in replaced or "(an edit of an earlier one)" in line
