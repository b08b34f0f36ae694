"""Decide what a source means beside its baseline. Pure: nothing here fetches or writes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from veille.errors import VeilleError
from veille.jobs.spec import JobSpec
from veille.sense.baseline import Baseline
from veille.sense.change import within_budget
from veille.sense.diff import Edit, compare
from veille.sense.fetch import Fetched
from veille.sense.flapping import quieten
from veille.sense.items import Ignored
from veille.sense.marks import View, Viewer, is_exact
from veille.sense.readers import read

MAX_BACKLOG = 500_000  # edits; past it newer changes wait in the source until the backlog has shrunk


@dataclass(frozen=True)
class Verdict:
    baseline: Baseline  # to keep if the run succeeds
    edits: Sequence[Edit] = ()  # to report now
    passed_over: Sequence[Ignored] = ()  # differences that wake nobody, and why
    is_settled: bool = True  # False if the next check has work to do even on the same source
    is_first: bool = False


def start(source: Fetched, spec: JobSpec) -> Baseline:
    return Baseline(source, spec.pick("reading"))


def recall(baseline: Baseline, viewer: Viewer) -> View | None:
    """The old source under today's rules or, if a new selector finds nothing in it, under the old one."""
    for rules in (viewer.spec, replace(viewer.spec, **baseline.controls)):
        try:
            reading = read(baseline.source, rules)
        except VeilleError:
            continue
        return viewer.view(reading)
    return None


def judge(baseline: Baseline, old: View, source: Fetched, new: View, spec: JobSpec) -> Verdict:
    exact = is_exact(spec)
    edits = compare(old, new, ordered=exact or spec.keep_order)
    passed_over = []
    flaps = baseline.flaps
    if not exact:
        edits, quiet, flaps = quieten(edits, flaps)
        passed_over += _because("flapping", quiet)
    if spec.only_added:
        passed_over += _because("--only-added", [edit for edit in edits if not edit.new])
        edits = [edit for edit in edits if edit.new]
    names = [edit.identity for edit in edits] if spec.confirm > 1 else []
    sightings = {name: baseline.sightings.get(name, 0) + 1 for name in names}
    waits = 0 < max(sightings.values(), default=0) < spec.confirm
    if waits:
        passed_over += _because(f"awaits --confirm {spec.confirm}", edits)
    if waits := waits or len(baseline.backlog) > MAX_BACKLOG:
        kept, edits = replace(baseline, sightings=sightings), []
    else:
        kept = replace(start(source, spec), flaps=flaps)
    now, later = within_budget([*baseline.backlog, *edits])
    return Verdict(replace(kept, backlog=later), now, passed_over, is_settled=not (waits or later))


def _because(rule: str, edits: Sequence[Edit]) -> list[Ignored]:
    return [Ignored(edit.item.text, rule) for edit in edits]
