"""Read a fetched source, refuse what is not the page, and compare the rest with its snapshot."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from veille.addresses.mail_links import digests_of
from veille.changes import entries, kept_reading, turnover
from veille.changes.blind_spots import blind_spot_in, reading_warnings
from veille.changes.cards import CardComparison
from veille.changes.cut_short import awaiting_rest
from veille.changes.diff import Edit, compare
from veille.changes.excerpt import excerpt_of
from veille.changes.findings import entry_keys, findings_from
from veille.changes.learning import Learner, Lesson
from veille.changes.losses import Version, refuse_loss
from veille.changes.normalise import ComparableSource, Normalizer
from veille.changes.past_events import without_past_events
from veille.changes.result import CheckResult
from veille.changes.snapshot import Baseline, Places, unpack_baseline
from veille.errors import OutsideError, VeilleError
from veille.jobs.source import Source
from veille.masking.redact import source_label
from veille.net import host_of
from veille.readers.feeds import EMPTY
from veille.readers.formats import finish_reading, open_source, read_source
from veille.readers.html import ParsedPage
from veille.readers.items import Ignored, Reading, is_exact
from veille.readers.links import bare_url
from veille.records.findings import Finding
from veille.sources import rendered
from veille.sources.fetched import Fetched
from veille.sources.heavy import is_heavy
from veille.sources.mails import pack_mails
from veille.sources.walls import refuse_shell, refuse_wall
from veille.util.language import phrase


@dataclass(frozen=True)
class Comparison:
    baseline: Baseline  # to keep, together with the findings
    edits: Sequence[Edit] = ()  # that become findings
    ignored_edits: Sequence[Ignored] = ()  # differences that wake nobody, and why
    is_settled: bool = True  # False if the next check has work to do even on the same source
    is_first: bool = False
    is_cut_short: bool = False
    old: ComparableSource | None = None
    known_entries: Sequence[str] = ()  # that had left the feed before this check
    lesson: Lesson = field(default_factory=lambda: Lesson(Places()))


def new_baseline(source: Fetched, spec: Source) -> Baseline:
    return Baseline(source, spec.pick("reading"))


def read_baseline(baseline: Baseline, normalizer: Normalizer) -> ComparableSource | None:
    """Read the old source with today's settings, or with its own if a new selector finds nothing in it."""
    if kept := kept_reading.restore(baseline.reading, normalizer.spec):
        return normalizer.normalize(kept)
    for rules in (normalizer.spec, replace(normalizer.spec, **baseline.controls)):
        try:
            reading = read_source(baseline.source, rules)
        except VeilleError:
            continue
        return normalizer.normalize(reading)
    return None


def compare_with_baseline(
    baseline: Baseline,
    old: ComparableSource,
    source: Fetched,
    new: ComparableSource,
    spec: Source,
    now: datetime | None = None,
    again: Collection[str] | None = None,
) -> Comparison:
    exact = is_exact(spec)
    left = entry_keys(old)
    if new.kind == old.kind == "html" and not (exact or spec.keep_order):
        cards = CardComparison(old, new, baseline.entries)
        edits, left = cards.edits, cards.left
    else:
        edits = compare(old, new, ordered=exact or spec.keep_order)
    if new.ages_out:  # a feed that is empty for once has lost nothing that would be told
        edits = [edit for edit in edits if edit.item.entry or edit.item.text != EMPTY]
    lesson = Lesson(Places(), edits)
    if not exact:
        learner = Learner(edits, new.items, baseline.places, now, is_selected=bool(spec.select), again=again)
        lesson = learner.learn()
    edits, ignored_edits = lesson.edits, list(lesson.ignored)
    if spec.only_added:
        ignored_edits += _ignored_by("--only-added", [edit for edit in edits if not edit.new])
        edits = [edit for edit in edits if edit.new]
    names = [edit.identity for edit in edits] if spec.confirm > 1 else []
    times_seen = {name: baseline.times_seen.get(name, 0) + 1 for name in names}
    waits = 0 < max(times_seen.values(), default=0) < spec.confirm
    if waits:
        ignored_edits += _ignored_by(f"awaits --confirm {spec.confirm}", edits)
        waiting = replace(baseline, times_seen=times_seen)
        return Comparison(waiting, [], ignored_edits, is_settled=False, lesson=lesson)
    known = entries.remembered(baseline.entries, left, entry_keys(new))
    return Comparison(
        replace(new_baseline(source, spec), places=lesson.places, entries=known),
        edits,
        ignored_edits,
        is_settled=not lesson.is_learning,
        old=old,
        known_entries=baseline.entries if new.kind != "html" else (),
        lesson=lesson,
    )


def _ignored_by(rule: str, edits: Sequence[Edit]) -> list[Ignored]:
    return [Ignored(edit.item.text, rule) for edit in edits]


class ParsedSource:
    def __init__(self, spec: Source, fetched: Fetched) -> None:
        self.spec, self._fetched = spec, fetched
        self._source = replace(fetched, url=bare_url(fetched.url))
        self._normalizer = Normalizer(spec)

    @property
    def name(self) -> str:
        return source_label(self.spec)

    @cached_property
    def _opened(self) -> Reading | ParsedPage:
        return open_source(self._source, self.spec)

    def markup(self) -> str:
        """The page's address and markup, for a digest. Empty for other kinds, and after reading."""
        markup = self._opened.markup() if isinstance(self._opened, ParsedPage) else ""
        return markup and f"{self._source.url}\n{markup}"

    @cached_property
    def reading(self) -> Reading:
        reading = self._opened = finish_reading(self._opened)  # which frees the tree
        # A selected part may be empty for now, like a list of vacancies.
        if reading.kind == "html" and self.spec.url and not (reading.items or self.spec.select):
            raise OutsideError(
                phrase("The page at {host} has no visible text", host=host_of(self.spec.url)),
                phrase("If JavaScript builds it, add --render, or watch the feed or the API that it loads."),
            )
        return reading

    @cached_property
    def comparable(self) -> ComparableSource:
        return self._normalizer.normalize(self.reading)

    def compare_with(
        self, stored: bytes, *, force: bool = False, now: datetime | None = None, again: Fetched | None = None
    ) -> Comparison:
        """Compare with a snapshot's content. If there is none, this source becomes the baseline.

        `again` is the same source a moment later, for a comparison that has asked for it.
        """
        baseline = unpack_baseline(stored)
        if self.spec.is_mailbox:  # its cursor has told what is new, so the snapshot need hold no mail
            arrived = [Edit(None, item) for item in self.comparable.items if item.entry and item.entry.is_new]
            return Comparison(new_baseline(pack_mails([]), self.spec), arrived, is_first=baseline is None)
        try:
            new = self.comparable  # first, so that it lists all that it ignores
        except VeilleError:
            self._refuse_wall(None, self._read_baseline(baseline), force=force)
            raise
        old = self._read_baseline(baseline)
        self._refuse_wall(new, old, force=force)
        if (
            baseline
            and old
            and not force
            and (kept := awaiting_rest(baseline, old.kind, self._source, self.spec))
        ):
            cut = Ignored("The source is cut short", "awaits the next check")
            return Comparison(kept, ignored_edits=[cut], is_settled=False, is_cut_short=True)
        if baseline and old and self.spec.url and not force:
            refuse_loss(Version(baseline.source, old), Version(self._source, new), self.spec)
        if rendered.has_additions(self._source.content_type):
            if not force:
                self._refuse_half_loaded(new, baseline, old)
            if baseline and not rendered.has_additions(baseline.source.content_type):
                new = self._markup_alone() or new
        # The entries of a feed cannot be compared with what was accepted in its place.
        if not (baseline and old) or (force and old.ages_out and not new.ages_out):
            return Comparison(new_baseline(self._source, self.spec), is_first=True)
        if now and old.kind == new.kind == "calendar" and not is_exact(self.spec):
            old = self._read_baseline(without_past_events(baseline, self._source, now)) or old
        return compare_with_baseline(baseline, old, self._source, new, self.spec, now, self._links_in(again))

    def _links_in(self, again: Fetched | None) -> set[str] | None:
        if again is None:
            return None
        read = self._read_baseline(new_baseline(replace(again, url=bare_url(again.url)), self.spec))
        return {link for item in (read.items if read else ()) for link in item.links}

    def result(
        self, comparison: Comparison, now: datetime, *, force: bool = False, since: datetime | None = None
    ) -> CheckResult:
        """What a comparison has to tell. The result has no snapshot yet.

        At a first look, the entries that are dated after `since` are news.
        """
        new, name, edits = self.comparable, self.name, comparison.edits
        is_feed = not self.spec.is_mailbox  # no mail leaves its folder unseen, and none is new by its date
        if comparison.is_first and since and is_feed:
            edits = turnover.added_since(new, since, now)
        found: list[Finding] = []
        if edits:
            found = findings_from(edits, comparison.old, new, source=name, seen_at=now, url=self.spec.url)
        if found and comparison.old and comparison.known_entries:
            keys = entry_keys(comparison.old), entry_keys(new)
            found = list(entries.without_known(found, comparison.known_entries, *keys))
        if self.spec.kind == "topic":  # a search rewords its excerpts, which is no news
            found = [each for each in found if each.kind == "added"]
        top = None
        if comparison.is_first or force:
            top = excerpt_of(new, name, "first" if comparison.is_first else "forced")
        whole = excerpt_of(new, name, "context")
        old, body = comparison.old, self._source.body
        is_kept = bool(old or comparison.is_first)  # and not held until another check confirms it
        spot = blind_spot_in(new, old, self.spec, body, has_edits=bool(comparison.edits)) if is_kept else None
        title = self._normalizer.without_secrets(self.reading.title)
        return CheckResult(
            findings=found,
            top=top,
            whole=whole,
            title=title,
            turnover=turnover.measure(old, new, now) if is_feed and (found or comparison.is_first) else None,
            mail_links=digests_of(self.reading.mail_links),
            blind_spot=spot,
            is_legible=is_kept and not reading_warnings(new, self.spec, body),
            is_cut_short=comparison.is_cut_short,
            asks_again=comparison.lesson.asks_again,
        )

    def pack(self, baseline: Baseline) -> bytes:
        """The snapshot's next content, for the baseline of a comparison."""
        if baseline.source is self._source and is_heavy(self._source.body):
            baseline = replace(baseline, reading=kept_reading.keep(self.reading, self.spec))
        return baseline.pack()

    def _read_baseline(self, baseline: Baseline | None) -> ComparableSource | None:
        return read_baseline(baseline, self._normalizer) if baseline else None

    def _markup_alone(self) -> ComparableSource | None:
        """What a snapshot without a browser's additions can be compared with."""
        source = replace(self._source, body=rendered.markup_alone(self._source.body))
        return self._read_baseline(new_baseline(source, self.spec))

    def _refuse_half_loaded(
        self, new: ComparableSource, baseline: Baseline | None, old: ComparableSource | None
    ) -> None:
        if not old or {item.text for item in old.normalized} - {item.text for item in new.normalized}:
            last = baseline.source.body if baseline else b""
            rendered.refuse_half_loaded(self._source.body, last, (item.text for item in new.items))

    def _refuse_wall(
        self, new: ComparableSource | None, old: ComparableSource | None, *, force: bool
    ) -> None:
        if self.spec.url:
            now, before = ([item.text for item in side.items] if side else [] for side in (new, old))
            refuse_wall(self._fetched, self.spec, now, before, force=force)
            if not (self.spec.render or (self.spec.select and now)):
                refuse_shell(self._fetched, self.spec, now)
