"""Sort a report's items into certain repeats, certain news and doubts; then say what is sent and kept."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial
from itertools import dropwhile, islice
from threading import Event
from typing import Literal

from veille.ledger import candidates, evidence, items, keys, layout, outline, rules
from veille.ledger.candidates import Candidate, LedgerReader, Lines
from veille.ledger.items import ReportItem
from veille.ledger.question import Doubt
from veille.ledger.wording import is_short
from veille.records import Suppressed
from veille.records.ledger import SIGHTINGS_KEPT, Changes, Draft, LedgerEntry, Shown, Sighting
from veille.util.text import shorten

MAX_SINCE = 5  # of the items told since a candidate, how many the judge is shown
MAX_COMPARED = 400  # a report's further items are only looked up by their words
MAX_BETWEEN = 50  # the latest items that are searched for one that ended a state
MAX_STATE_WORDS = 12
MAX_NAME_WORDS = 3  # an item of so few words takes its meaning from the sentence above it
MAX_FINDINGS, MAX_FINDING_CHARACTERS = 3, 300  # quoted to the judge beside an item


@dataclass(frozen=True)
class Sifted:
    report: str | None  # None if nothing is left
    suppressed: tuple[Suppressed, ...] = ()
    changes: Changes = field(default_factory=Changes)
    warnings: tuple[str, ...] = ()
    as_of: tuple[int, ...] = ()  # the last reports of the other jobs in the ledger, when it was read
    repeated: Collection[str] = ()  # the ids of the findings that a digest has left out


class Sieve:
    """One report against one ledger. It reads the ledger, and writes nothing."""

    def __init__(
        self, report: str, ledger: LedgerReader, shown: Shown | None = None, abandoned: Event | None = None
    ) -> None:
        """Once `abandoned` is set, it raises `CancelledError` at the next item."""
        self._report, self._ledger, self._shown = report, ledger, shown
        self._abandoned = abandoned or Event()
        self._tree = outline.parse(report)
        self._items = items.find(report, self._tree)
        self._told = self._find_told()
        self._again: dict[
            int, Lines
        ] = {}  # what the source has shown again, by the number of sightings since
        self._sighted: dict[int, Lines] = {}  # what it showed, by the sighting's identity
        self._duplicates: dict[
            ReportItem, ReportItem
        ] = {}  # each to the first item of this report with its words
        self._recurrences: dict[ReportItem, int] = {}  # how often those words had already come and gone
        self._find_duplicates()
        self._repeats: set[ReportItem] = set()
        self._doubts: dict[ReportItem, Doubt] = {}
        self._evidence: defaultdict[ReportItem, dict[str, str]] = defaultdict(dict)
        self._citations: dict[str, dict[str, None]] = {}
        for line, finding in shown.cited if shown else ():
            self._citations.setdefault(line, {})[finding] = None

    def sort(self, *, compare: bool = True, began: datetime | None = None) -> list[Doubt]:
        """Settle what is certain, and return the rest. Without `compare`, no look-alikes are sought.

        What another job has told since this run `began` is no older than the report, so it ended no state.
        """
        self._latest, self._sightings = self._ledger.latest(candidates.LATEST), self._ledger.sightings()
        held = {entry.id for found in self._told.values() for entry in found}
        older = (e for e in self._latest if e.is_own or not began or e.last_reported_at <= began)
        self._absent = [entry for entry in older if entry.id not in held]
        self._is_all_told = len(self._told) == len(self._items)
        others = [item for item in self._items if item not in self._told and item not in self._duplicates]
        compared, pages = others[:MAX_COMPARED] if compare else [], (self._shown or Shown()).pages
        for item, found in candidates.find(compared, self._ledger, pages).items():
            likest = [each.entry for each in found]
            if likest and not (
                self._came_back(item, likest[0]) or rules.is_another_page(item, likest, pages)
            ):
                self._doubt(item, found)
        self._seek_evidence(others)
        for item in self._each_item():
            if item in self._duplicates and item not in self._recurrences:
                self._repeats.add(item)
            elif item in self._told:
                self._sort_told(item, self._told[item])
        return [self._doubts[item] for item in self._items if item in self._doubts]

    def finish(self, judged: Collection[Doubt], run_id: str | None, now: datetime) -> Sifted:
        """The report without the certain repeats, and without the doubts that were `judged` to be repeats."""
        repeats = self._repeats | {doubt.item for doubt in judged}
        gone = layout.gone(self._tree, self._items, repeats) if repeats else set()
        dropped = [item for item in self._items if item.blocks[0] in gone]
        news = [item for item in self._items if item not in repeats]
        if not dropped:
            return Sifted(self._report, (), self._changes(news))
        left = layout.without(self._report, gone) if news else None
        suppressed = tuple(self._suppressed(item, run_id, now) for item in dropped)
        return Sifted(left, suppressed, self._changes(news))

    def all_sent(self) -> Changes:
        """What the ledger learns if the report is sent whole."""
        return self._changes([item for item in self._items if item not in self._duplicates])

    def _each_item(self) -> Iterator[ReportItem]:
        for item in self._items:
            if self._abandoned.is_set():
                raise CancelledError
            yield item

    def _find_told(self) -> dict[ReportItem, list[LedgerEntry]]:
        told, known = {}, dict[object, list[LedgerEntry]]()
        for item in self._each_item():
            if (key := (item.text, item.under, item.blocks[0].kind)) not in known:
                known[key] = rules.told_as(item, self._ledger)
            if known[key]:
                told[item] = known[key]
        return told

    def _find_duplicates(self) -> None:
        places: dict[int, list[int]] = {}
        for at, item in enumerate(self._each_item()):
            earlier = places.setdefault(keys.of_wording(item.text, item.under)[1], [])
            if earlier and rules.says_the_same(item.text, self._items[earlier[0]].text):
                self._duplicates[item] = self._items[earlier[0]]
                between = {each.text for each in self._items[max(earlier[-1] + 1, at - MAX_BETWEEN) : at]}
                # Down, up, down is three events.
                is_event = between and rules.is_brief(item)
                if not (is_event or any(rules.replaces(each, item.text) for each in between)):
                    continue
                self._recurrences[item] = len(earlier)
            earlier.append(at)

    def _seek_evidence(self, new: Sequence[ReportItem]) -> None:
        """Note what may be new behind each item in old words. Code drops none that has such a note."""
        old, findings = list(self._told), self._new_findings()
        behind = dict(
            evidence.findings_behind([item for item in old if not self._cited(item)], new, findings)
        )
        if findings and all(item in self._doubts for item in new):  # or code might silence the whole report
            behind = dict.fromkeys(old, findings) | behind
        quote = cache(partial(shorten, width=MAX_FINDING_CHARACTERS))  # many items may have one long text
        for item in self._each_item():
            if found := self._cited(item) or behind.get(item):
                self._evidence[item]["findings"] = " / ".join(map(quote, found[:MAX_FINDINGS]))
        entries = {item: told[0] for item, told in self._told.items()}
        for item in evidence.reordered(self._items, entries):
            assert item.place
            self._evidence[item]["place"] = f"{item.place.number}, was {entries[item].place or 'not known'}"
        new_blocks = {item.blocks[0] for item in new}
        for item in old:
            if item.after and item.after in new_blocks and is_short(item.text, MAX_NAME_WORDS):
                self._evidence[item]["after"] = quote(item.after.text)

    def _cited(self, item: ReportItem) -> list[str]:
        lines = (line.strip() for line in item.written.split("\n"))
        cited = (each for line in lines for each in islice(self._citations.get(line, ()), MAX_FINDINGS))
        return list(dict.fromkeys(cited))

    def _new_findings(self) -> list[str]:
        """With the lines that the script did not print the last time."""
        if not self._shown:
            return []
        last = set(self._sightings[-1].shown.added if self._sightings else ())
        return [*self._shown.findings, *(line for line in self._shown.printed if line not in last)]

    def _sort_told(self, item: ReportItem, told: Sequence[LedgerEntry]) -> None:
        entry = min(told, key=lambda entry: entry.sent)
        if self._recurrences.get(item, 0) >= entry.times or self._came_back(item, entry):
            return
        if self._evidence[item] or self._may_have_returned(item, entry):
            self._doubt(item, [Candidate(1, each) for each in told])
        else:
            self._repeats.add(item)

    def _may_have_returned(self, item: ReportItem, entry: LedgerEntry) -> bool:
        """Whether the same words may tell of a state that has come back, or of a second event."""
        is_alone = len(self._items) == 1
        if rules.is_on_another_day(item, entry) and (is_alone or rules.is_brief(item)):
            return True
        if self._shown_again(entry) or (self._shown and self._shown.has_events):
            return True
        seen, known_from = self._seen_since_known(item, entry)
        silences = [each.shown for each in seen if each.was_silent]
        if any(shown.is_empty for shown in silences) or (silences and self._is_all_told):
            return True
        since = [each for each in self._absent if each.sent > (entry.sent if is_alone else entry.seen)]
        if self._is_all_told:
            return any(
                (each.is_own and each.sent > known_from) or rules.may_concern(each.text, item)
                for each in since
            )
        return any(
            rules.replaces(each.text, item.text)
            and keys.subjects(each.under or ()) == keys.subjects(item.under)
            for each in since[:MAX_BETWEEN]
        )

    def _came_back(self, item: ReportItem, entry: LedgerEntry) -> bool:
        """Whether the source has shown this very thing happen again."""
        lines = self._shown_again(entry)
        return bool(lines) and (len(self._items) == 1 or lines.resemble(item.text))

    def _shown_again(self, entry: LedgerEntry) -> Lines:
        seen = self._seen_since(entry)
        if len(seen) not in self._again:
            self._again[len(seen)] = Lines(rules.shown_again(self._shown, seen) if self._shown else ())
        return self._again[len(seen)]

    def _shows(self, sighting: Sighting, item: ReportItem) -> bool:
        if id(sighting) not in self._sighted:
            self._sighted[id(sighting)] = Lines(sighting.shown.added)
        return self._sighted[id(sighting)].resemble(item.text)

    def _seen_since(self, entry: LedgerEntry) -> list[Sighting]:
        return [each for each in self._sightings if each.after >= entry.sent]

    def _seen_since_known(self, item: ReportItem, entry: LedgerEntry) -> tuple[list[Sighting], float]:
        """The sightings since this job first had the item, and the number of the last report by then.

        Its silence, or its report of something else, ends nothing that only another job knew of.
        """
        seen = self._seen_since(entry)
        if entry.is_own or len(seen) == SIGHTINGS_KEPT:  # or it may have had it in one that is gone
            return seen, entry.sent
        seen = list(dropwhile(lambda each: not self._shows(each, item), seen))
        return seen, seen[0].after if seen else math.inf

    def _doubt(self, item: ReportItem, found: Sequence[Candidate]) -> None:
        first = found[0].entry
        since = [each for each in self._latest if each.sent > first.sent]
        successors: list[LedgerEntry] = []
        if item in self._told or is_short(item.text, MAX_STATE_WORDS):
            successors = [each for each in since[:MAX_BETWEEN] if rules.replaces(each.text, first.text)][:1]
            successors += [each.entry for each in found[1:2] if each.entry.sent > first.sent]
        if item in self._told:
            successors += since[:2]  # with the very same words, all depends on what came between
        seen, noted = tuple(self._seen_since(first)), self._evidence[item]  # which may yet be filled
        self._doubts[item] = Doubt(
            item, tuple(found), tuple(successors), tuple(since[:MAX_SINCE]), seen, noted
        )

    def _suppressed(self, item: ReportItem, run_id: str | None, now: datetime) -> Suppressed:
        by: Literal["rule", "judge"] = "rule" if item in self._repeats else "judge"
        first = self._duplicates.get(item, item)
        if first in self._told:
            entry = self._told[first][0]
        elif first in self._doubts and by == "judge":
            entry = self._doubts[first].candidates[0].entry
        else:  # it was first told a few lines higher up
            return Suppressed(
                text=item.text, first_reported_at=now, reported_as=first.text, first_run_id=run_id
            )
        return repeat_of(entry, item.text, by)

    def _changes(self, sent: Sequence[ReportItem]) -> Changes:
        """Only what the reader was sent enters the ledger, so no verdict of the judge outlives its run.

        A job changes only its own entries. What it tells again after another job becomes one of them.
        """
        own = {item: told for item, told in self._told.items() if all(entry.is_own for entry in told)}
        times: dict[ReportItem, int] = {}
        for item in sent:
            first = self._duplicates.get(item, item)
            times[first] = times.get(first, 0) + 1
        return Changes(
            added=tuple(
                Draft(
                    text=item.text,
                    under=item.under,
                    times=count + min((entry.times for entry in self._told.get(item, ())), default=0),
                    place=item.place.number if item.place else None,
                    keys=keys.stored(item.text, item.under),
                )
                for item, count in times.items()
                if item not in own
            ),
            sent=tuple({entry.id: item.under for item in times for entry in own.get(item, ())}.items()),
            seen=tuple({entry.id: None for found in own.values() for entry in found}),
            placed=tuple(
                (told[0].id, item.place.number)
                for item, told in own.items()
                if item.place and (item in times or item in self._repeats)
            ),
        )


def repeat_of(entry: LedgerEntry, text: str, by: Literal["rule", "judge"] = "rule") -> Suppressed:
    return Suppressed(
        text=text,
        first_reported_at=entry.first_reported_at,
        reported_as=entry.text,
        by=by,
        first_run_id=entry.run_id,
        first_job_id=entry.job_id,
        first_job_name=entry.job_name,
    )
