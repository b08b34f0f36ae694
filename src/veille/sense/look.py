"""One look at a fetched source: read it once, refuse what is not the page, and weigh the rest."""

from dataclasses import replace
from functools import cached_property

from veille.errors import OutsideError, VeilleError
from veille.jobs.spec import JobSpec
from veille.net import host_of
from veille.redact import redact_url
from veille.sense.baseline import Baseline, unpack
from veille.sense.change import Change, Excerpt, excerpt_of
from veille.sense.fetch import Fetched
from veille.sense.formats import DATA
from veille.sense.items import Reading
from veille.sense.links import bare
from veille.sense.marks import View, Viewer
from veille.sense.page import ParsedPage
from veille.sense.readers import finish, open_source
from veille.sense.verdict import Verdict, judge, recall, start
from veille.sense.walls import refuse_wall


class Look:
    def __init__(self, spec: JobSpec, fetched: Fetched) -> None:
        self.spec, self._fetched = spec, fetched
        self._source = replace(fetched, url=bare(fetched.url))
        self.name = redact_url(spec.monitor_url) if spec.monitor_url else str(spec.monitor_script)
        self._viewer = Viewer(spec)

    @cached_property
    def _opened(self) -> Reading | ParsedPage:
        return open_source(self._source, self.spec)

    def markup(self) -> str:
        """All that a page's reading depends on. Empty for other kinds, and once it is read."""
        markup = self._opened.markup() if isinstance(self._opened, ParsedPage) else ""
        return markup and f"{self._source.url}\n{markup}"

    @cached_property
    def reading(self) -> Reading:
        reading = self._opened = finish(self._opened)  # which frees the tree
        # A selected part may be empty for now, like a list of vacancies.
        if reading.kind == "html" and self.spec.monitor_url and not (reading.items or self.spec.select):
            raise OutsideError(
                f"The page at {host_of(self.spec.monitor_url)} has no visible text",
                "If JavaScript builds it, add --render, or watch the feed or the API that it loads.",
            )
        return reading

    @cached_property
    def view(self) -> View:
        return self._viewer.view(self.reading)

    def weigh(self, stored: bytes) -> Verdict:
        """Compare with a snapshot's content. Without any, this look is the baseline."""
        baseline = unpack(stored)
        try:
            new = self.view  # first, so that it lists all that it ignores
        except VeilleError:
            self._refuse_wall(None, self._recall(baseline))
            raise
        old = self._recall(baseline)
        self._refuse_wall(new, old)
        if not (baseline and old):
            return Verdict(start(self._source, self.spec), is_first=True)
        return judge(baseline, old, self._source, new, self.spec)

    def change(self, verdict: Verdict, *, force: bool = False) -> Change | None:
        if not (verdict.edits or verdict.is_first or force):
            return None
        excerpt = Excerpt() if verdict.edits else excerpt_of(self.view.items)
        return Change(self.name, excerpt, verdict.edits, len(verdict.baseline.backlog), verdict.is_first)

    def _recall(self, baseline: Baseline | None) -> View | None:
        return recall(baseline, self._viewer) if baseline else None

    def _refuse_wall(self, new: View | None, old: View | None) -> None:
        if self.spec.monitor_url:
            now, before = ([item.text for item in side.items] if side else [] for side in (new, old))
            refuse_wall(self._fetched, self.spec.monitor_url, now, before)
            if old and new and old.kind in DATA and new.kind == "html":
                raise OutsideError(
                    f"{host_of(self.spec.monitor_url)} answered with a web page instead of the {old.kind}",
                    "If the document has moved, edit the job's address.",
                    transient=True,
                )
