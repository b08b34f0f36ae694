"""Join findings to the ledger: what it has told of their stories, and what it is told of them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from zoneinfo import ZoneInfo

from veille.jobs.spec import JobSpec
from veille.ledger import sifting
from veille.ledger.wording import address, without_link_targets
from veille.masking.job_secrets import masker_for
from veille.records import Job
from veille.records.findings import Finding, News, Report
from veille.records.ledger import Shown
from veille.report import listing, stories
from veille.settings import Settings
from veille.store.database import Database
from veille.util.text import local_time, shorten

MAX_SHOWN_LINES = 200
MAX_SHOWN_CHARACTERS = 300
MAX_STORIES = 200  # that are looked up
MAX_TOLD_CHARACTERS, ITEM_CHARACTERS = 8_000, 400


def for_the_writer(db: Database, job: Job, news: News) -> News:
    """The news by story, with marks. A story's last entry has what the reader was already told of it."""
    news, zone = stories.arranged(news), ZoneInfo(job.spec.timezone)
    if not job.spec.uses_ledger:
        return news
    groups = list(_entry_stories(news.findings))[:MAX_STORIES]
    texts = [" ".join(f"{each.title} {stories.gist(each)} {each.link}" for each in own[:3]) for own in groups]
    told, room = {}, MAX_TOLD_CHARACTERS
    for group, entries in zip(groups, sifting.told_of(db, job.id, texts), strict=True):
        text = "\n".join(
            f"The reader was told on {local_time(each.last_reported_at, zone)}: "
            + shorten(without_link_targets(each.text), ITEM_CHARACTERS)
            for each in entries
        )
        if 0 < len(text) <= room:
            told[group[-1].id] = text
            room -= len(text)
    return replace(
        news, findings=[replace(f, told_before=told[f.id]) if f.id in told else f for f in news.findings]
    )


def _entry_stories(findings: Iterable[Finding]) -> Iterator[list[Finding]]:
    entries = (each for each in findings if each.entry_digest)
    return (list(story) for _, story in groupby(entries, lambda each: each.story or each.id))


def shown(news: News, told: Report, output: str | None, spec: JobSpec, settings: Settings) -> Shown | None:
    """What the findings that a run has taken showed, and its script's `output`. None if it saw neither."""
    if not spec.uses_ledger:
        return None
    mask = masker_for(spec, settings).text

    def bounded(lines: Iterable[str]) -> tuple[str, ...]:
        kept = [line for line in lines if line.strip()][:MAX_SHOWN_LINES]
        return tuple(shorten(mask(line), MAX_SHOWN_CHARACTERS) for line in kept)

    ids = set(told.shown).difference(told.refused)
    findings = [each for each in news.findings if each.id in ids]
    if not findings and output is None:
        return None
    added, removed = listing.changed_lines(each for each in findings if each.kind != "report")
    printed = [" ".join(line.split()) for line in mask(output or "").split("\n") if line.strip()]
    briefs = {each.id: mask(listing.in_brief(each)) for each in findings}
    said = tuple(briefs.values())
    return Shown(
        added=bounded([*(added if added or removed else said), *printed]),
        removed=bounded(removed),
        has_events=any(each.kind == "payload" for each in findings),
        findings=said,
        cited=tuple(
            (line, briefs[each.id]) for line, own in told.cited.items() for each in own if each.id in briefs
        ),
        pages=frozenset(address(each.source_link) for each in findings if listing.is_of_a_page(each)),
        printed=tuple(printed) if spec.uses_model else (),
    )
