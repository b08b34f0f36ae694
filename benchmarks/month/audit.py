"""Hold the prompts that the model answered against what the sources offered."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from benchmarks.month.publishers import Version, versions_in

LOST = "entries lost"
TWICE = "entries shown twice"
ARCHIVE = "old entries of a new source shown"
EDIT_LOST = "edits lost"
HIDDEN = "reports that hide the dead source"
RULES = (LOST, TWICE, ARCHIVE, EDIT_LOST, HIDDEN)


class Audit:
    """`prompts` are those of committed runs. `at_first` is what the sources held at their first check."""

    def __init__(self, prompts: Iterable[str], offered: set[Version], at_first: set[Version]) -> None:
        shown = [each for prompt in prompts for each in _shown(prompt)]
        self._arrivals = Counter(name for (name, _), is_edit in shown if not is_edit)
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
            EDIT_LOST: sorted(name for name, _ in self.edits - self._times.keys()),
        }

    def told_back_and_forth(self) -> set[str]:
        """The entries that were also shown as edited back to a form that they had had."""
        again = self._times + Counter(self._at_first)
        return {version[0] for version, times in again.items() if times > 1}


def _shown(prompt: str) -> Iterator[tuple[Version, bool]]:
    """Each version that a prompt marks as new, and whether it is given as an edit of the same entry."""
    for above, line in pairwise(prompt.split("\n")):
        replaced = [name for name, _ in versions_in(above)] if above.startswith("- ") else []
        for version in versions_in(line) if line.startswith("+ ") else ():
            yield version, version[0] in replaced or "(an edit of an earlier one)" in line
