"""Parse a fetched source once, refuse a wall in its place, and compare it with the snapshot."""

from dataclasses import replace
from functools import cached_property

from veille.errors import OutsideError, VeilleError
from veille.jobs.spec import JobSpec
from veille.net import host_of
from veille.redact import redact_url
from veille.sense.baseline import Baseline, unpack_baseline
from veille.sense.change import Change, Excerpt, excerpt_of
from veille.sense.fetch import Fetched
from veille.sense.formats import DATA
from veille.sense.items import Reading
from veille.sense.links import bare_url
from veille.sense.marks import ComparableSource, Normalizer
from veille.sense.page import ParsedPage
from veille.sense.readers import finish_reading, open_source
from veille.sense.verdict import Comparison, compare_with_baseline, new_baseline, read_baseline
from veille.sense.walls import refuse_wall


class ParsedSource:
    def __init__(self, spec: JobSpec, fetched: Fetched) -> None:
        self.spec, self._fetched = spec, fetched
        self._source = replace(fetched, url=bare_url(fetched.url))
        self.name = redact_url(spec.monitor_url) if spec.monitor_url else str(spec.monitor_script)
        self._normalizer = Normalizer(spec)

    @cached_property
    def _opened(self) -> Reading | ParsedPage:
        return open_source(self._source, self.spec)

    def markup(self) -> str:
        """The page's address and markup, for a fingerprint. Empty for other kinds, and after reading."""
        markup = self._opened.markup() if isinstance(self._opened, ParsedPage) else ""
        return markup and f"{self._source.url}\n{markup}"

    @cached_property
    def reading(self) -> Reading:
        reading = self._opened = finish_reading(self._opened)  # which frees the tree
        # A selected part may be empty for now, like a list of vacancies.
        if reading.kind == "html" and self.spec.monitor_url and not (reading.items or self.spec.select):
            raise OutsideError(
                f"The page at {host_of(self.spec.monitor_url)} has no visible text",
                "If JavaScript builds it, add --render, or watch the feed or the API that it loads.",
            )
        return reading

    @cached_property
    def comparable(self) -> ComparableSource:
        return self._normalizer.normalize(self.reading)

    def compare_with(self, stored: bytes) -> Comparison:
        """Compare with a snapshot's content. If there is none, this source becomes the baseline."""
        baseline = unpack_baseline(stored)
        try:
            new = self.comparable  # first, so that it lists all that it ignores
        except VeilleError:
            self._refuse_wall(None, self._read_baseline(baseline))
            raise
        old = self._read_baseline(baseline)
        self._refuse_wall(new, old)
        if not (baseline and old):
            return Comparison(new_baseline(self._source, self.spec), is_first=True)
        return compare_with_baseline(baseline, old, self._source, new, self.spec)

    def change(self, comparison: Comparison, *, force: bool = False) -> Change | None:
        if not (comparison.edits or comparison.is_first or force):
            return None
        excerpt = Excerpt() if comparison.edits else excerpt_of(self.comparable.items)
        return Change(
            self.name, excerpt, comparison.edits, len(comparison.baseline.backlog), comparison.is_first
        )

    def _read_baseline(self, baseline: Baseline | None) -> ComparableSource | None:
        return read_baseline(baseline, self._normalizer) if baseline else None

    def _refuse_wall(self, new: ComparableSource | None, old: ComparableSource | None) -> None:
        if self.spec.monitor_url:
            now, before = ([item.text for item in side.items] if side else [] for side in (new, old))
            refuse_wall(self._fetched, self.spec.monitor_url, now, before)
            if old and new and old.kind in DATA and new.kind == "html":
                raise OutsideError(
                    f"{host_of(self.spec.monitor_url)} answered with a web page instead of the {old.kind}",
                    "If the document has moved, edit the job's address.",
                    transient=True,
                )
