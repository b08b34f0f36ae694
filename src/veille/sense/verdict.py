"""Compare a source with its baseline, and choose the edits to report. Nothing here fetches or writes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from veille.errors import VeilleError
from veille.jobs.spec import JobSpec
from veille.sense.baseline import Baseline
from veille.sense.change import within_budget
from veille.sense.diff import Edit, compare
from veille.sense.fetch import Fetched
from veille.sense.flapping import drop_flapping
from veille.sense.items import Ignored
from veille.sense.marks import ComparableSource, Normalizer, is_exact
from veille.sense.readers import read_source

MAX_BACKLOG = 500_000  # edits; past it newer changes wait in the source until the backlog has shrunk


@dataclass(frozen=True)
class Comparison:
    baseline: Baseline  # to keep if the run succeeds
    edits: Sequence[Edit] = ()  # to report now
    ignored_edits: Sequence[Ignored] = ()  # differences that wake nobody, and why
    is_settled: bool = True  # False if the next check has work to do even on the same source
    is_first: bool = False


def new_baseline(source: Fetched, spec: JobSpec) -> Baseline:
    return Baseline(source, spec.pick("reading"))


def read_baseline(baseline: Baseline, normalizer: Normalizer) -> ComparableSource | None:
    """Read the old source with today's settings, or with its own if a new selector finds nothing in it."""
    for rules in (normalizer.spec, replace(normalizer.spec, **baseline.controls)):
        try:
            reading = read_source(baseline.source, rules)
        except VeilleError:
            continue
        return normalizer.normalize(reading)
    return None


def compare_with_baseline(
    baseline: Baseline, old: ComparableSource, source: Fetched, new: ComparableSource, spec: JobSpec
) -> Comparison:
    exact = is_exact(spec)
    edits = compare(old, new, ordered=exact or spec.keep_order)
    ignored_edits = []
    flaps = baseline.flaps
    if not exact:
        edits, quiet, flaps = drop_flapping(edits, flaps)
        ignored_edits += _ignored_by("flapping", quiet)
    if spec.only_added:
        ignored_edits += _ignored_by("--only-added", [edit for edit in edits if not edit.new])
        edits = [edit for edit in edits if edit.new]
    names = [edit.identity for edit in edits] if spec.confirm > 1 else []
    sightings = {name: baseline.sightings.get(name, 0) + 1 for name in names}
    waits = 0 < max(sightings.values(), default=0) < spec.confirm
    if waits:
        ignored_edits += _ignored_by(f"awaits --confirm {spec.confirm}", edits)
    if waits := waits or len(baseline.backlog) > MAX_BACKLOG:
        kept, edits = replace(baseline, sightings=sightings), []
    else:
        kept = replace(new_baseline(source, spec), flaps=flaps)
    now, later = within_budget([*baseline.backlog, *edits])
    return Comparison(replace(kept, backlog=later), now, ignored_edits, is_settled=not (waits or later))


def _ignored_by(rule: str, edits: Sequence[Edit]) -> list[Ignored]:
    return [Ignored(edit.item.text, rule) for edit in edits]
