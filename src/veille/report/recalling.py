"""Join findings to the ledger: what it has told of their stories, and what it is told of them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from zoneinfo import ZoneInfo

from veille.ledger import keys, sifting
from veille.ledger.sieve import Sieve, Sifted, repeat_of
from veille.ledger.wording import address, without_link_targets
from veille.masking.job_secrets import masker_for, without_secrets
from veille.records import Job
from veille.records.findings import Finding, News, Report
from veille.records.ledger import LedgerEntry, Shown
from veille.report import listing, stories
from veille.report.bullets import headline
from veille.report.digest import write_digest
from veille.settings import Settings
from veille.store import findings as stored_findings
from veille.store.database import Database
from veille.store.ledger import JobLedger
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


def is_shared_digest(job: Job) -> bool:
    return bool(job.spec.ledger) and not (job.spec.uses_ledger or job.spec.allow_repeats)


def shared_digest(db: Database, job: Job, news: News, settings: Settings) -> tuple[Report, Sifted]:
    """The digest without the new entries that another job in its ledger has told. All else has changed."""
    reader, mask = sifting.opened(db, job.id), masker_for(job.spec, settings).text
    as_of, told = reader.last_of_others(), _told_by_others(db, job, reader, news.findings)
    rest = replace(news, findings=[each for each in news.findings if each.id not in told])
    digest = write_digest(rest, ZoneInfo(job.spec.timezone))
    text = without_secrets(digest.text or "", job.spec, settings).rstrip()
    repeats = [repeat_of(told[each.id], mask(headline(each))) for each in news.findings if each.id in told]
    changes = Sieve(text if digest.shown else "", reader).all_sent()
    digest = replace(digest, text=text or None)
    return digest, Sifted(digest.text, tuple(repeats), changes, as_of=as_of, repeated=told.keys())


def _told_by_others(
    db: Database, job: Job, reader: JobLedger, findings: Iterable[Finding]
) -> dict[str, LedgerEntry]:
    """By their ids, the new entries and cards whose link another job has told, if it names just one thing."""
    told = {}
    for each in findings:
        has_own_link = (each.entry_digest or each.is_card) and each.link not in ("", each.source_link)
        if each.kind == "added" and has_own_link and not each.is_called_back:
            items = (item for item in sifting.with_link(reader, each.link) if not item.is_own)
            if item := next((item for item in items if _may_tell(item, each)), None):
                told[each] = item
    reused = stored_findings.reused_links(db, job.id) if told else set()
    return {each.id: item for each, item in told.items() if each.link not in reused}


def _may_tell(item: LedgerEntry, finding: Finding) -> bool:
    """What was published after the item may be the next thing at that address, unless it has its title."""
    is_later = finding.published_at and finding.published_at > item.last_reported_at
    return not is_later or keys.terms(finding.title).keys() <= keys.terms(item.text).keys()


def shown(
    db: Database, job: Job, news: News, told: Report, output: str | None, settings: Settings
) -> Shown | None:
    """What the findings that a run has taken showed, and its script's `output`. None if it saw neither.

    An entry that another job has told is new to this one, but not to the reader.
    """
    spec = job.spec
    mask = masker_for(spec, settings).text

    def bounded(lines: Iterable[str]) -> tuple[str, ...]:
        kept = [line for line in lines if line.strip()][:MAX_SHOWN_LINES]
        return tuple(shorten(mask(line), MAX_SHOWN_CHARACTERS) for line in kept)

    ids = set(told.shown).difference(told.refused)
    if spec.ledger:
        ids -= _told_by_others(db, job, sifting.opened(db, job.id), news.findings).keys()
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
