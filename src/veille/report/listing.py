"""List findings for a model, as a difference with its context, and choose as many as fit in one request."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import tzinfo
from itertools import groupby
from zoneinfo import ZoneInfo

from veille.records.findings import Excerpt, Finding, News
from veille.think.marks import without_marks
from veille.util.text import counted, is_web, local_time, shorten

BATCH_CHARS = 60_000  # of findings in one request, or in one digest
MAX_PLACE_CHARS = 300
LONG_ENTRY_CHARS = 2_000  # of a longer entry that changed, only the sentences that differ are listed
WHOLE_KINDS = ("report", "payload", "crossing")  # they arrive whole, and are no part of a difference

_LEGEND = (
    '"+" marks an added line and "-" a removed one; "-" just above "+" is the old form of a changed line.'
    ' "@@" gives the headings above. The rest is context.'
)
_ONE_STORY, _NO_STORY = "=== One story", "=== Each for itself"
_CALLED_BACK = " (the reader has asked to be told this)"
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=。)")
_UTC = ZoneInfo("UTC")


def for_model(news: News, zone: tzinfo) -> str:
    """The top of each source that is new or was asked for, and then what has changed since."""
    looks = (look_at(excerpt) for excerpt in news.excerpts if excerpt.reason != "context")
    return "\n\n".join(filter(None, [*looks, _differences(news.findings, zone)]))


def look_at(excerpt: Excerpt) -> str:
    opening = {
        "first": f"This is the first look at {excerpt.source}, so there is nothing to compare it with.",
        "forced": f"{excerpt.source} has no change to report, but this run was asked for.",
        "sample": f"This is {excerpt.source} as it stands now, with nothing to compare it with.",
        "context": f"All of {excerpt.source}, as it stands now:",
    }[excerpt.reason]
    if excerpt.start:
        opening += f" It goes on here from line {excerpt.start + 1:,} of {excerpt.total:,}."
    elif excerpt.is_filtered and not excerpt.lines:
        return f"{opening} The job's word filters let none of the lines at its top through."
    elif excerpt.is_filtered:
        opening += " Lines that the job's word filters hold back are left out."
        opening += f" Shown: {len(excerpt.lines):,} of {excerpt.total:,} lines."
    elif len(excerpt.lines) < excerpt.total:
        opening += f" Only its top is shown: {len(excerpt.lines):,} of {excerpt.total:,} lines."
    return "\n".join([opening, "", *excerpt.lines]) if excerpt.total else f"{opening} It is empty."


def by_source(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    grouped: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        grouped[finding.source].append(finding)
    return grouped


def oldest_first(findings: Iterable[Finding]) -> list[Finding]:
    """Whatever their source. What the reader has called back comes before all."""
    return sorted(findings, key=lambda each: (not each.is_called_back, each.news_since))


def findings_that_fit(findings: Sequence[Finding], room: int, most: int | None = None) -> Sequence[Finding]:
    """The first findings whose listing takes `room` characters at most: at least one, and up to `most`.

    A story is not cut, unless it is the first.
    """
    last: dict[str, Finding] = {}
    start = 0  # of the story at hand
    for count, finding in enumerate(findings):
        if not (finding.story and finding.story == findings[start].story):
            start = count
        room -= sum(len(line) + 1 for line in _listed(plain(finding), last.get(finding.source), _UTC))
        if count and (room < 0 or count == most):
            return findings[: start or count]
        last[finding.source] = finding
    return findings


def size_of(findings: Sequence[Finding]) -> int:
    """The characters that they take in a prompt, without what a run adds to them."""
    return sum(len(line) + 1 for line in _by_source_lines(map(plain, findings), _UTC))


def in_full(findings: Iterable[Finding], zone: tzinfo) -> str:
    """All that a model is shown of these findings."""
    return "\n".join(_by_source_lines(findings, zone)).strip()


def changed_lines(findings: Iterable[Finding]) -> tuple[list[str], list[str]]:
    """The lines that came, and those that went."""
    added: list[str] = []
    removed: list[str] = []
    for finding in findings:
        old, new = _sides(finding)
        if finding.kind != "moved" and old != new:
            added += new.split("\n") if new else ()
            removed += old.split("\n") if old else ()
    return added, removed


def in_brief(finding: Finding) -> str:
    """All that names a finding and all that it says, as one text."""
    old, new = _sides(finding)
    said = f"{old} → {new}" if old and new and old != new else new or f"no longer: {old}"
    moved = "(moved)" if finding.kind == "moved" else ""
    page = finding.source if is_web(finding.source) and not finding.link else ""
    return " ".join(filter(None, (_place(finding), said, moved, finding.link or page)))


def is_of_a_page(finding: Finding) -> bool:
    """Whether its source is where a reader finds it. An entry has an address of its own."""
    return not (finding.entry_digest and finding.link)


def knows_old_form(finding: Finding) -> bool:
    """False for an entry that left its feed and returned with other words: only its identity was kept."""
    return (finding.old_title, finding.old_link, finding.old_text) != (None, None, None)


def _differences(findings: Sequence[Finding], zone: tzinfo) -> str:
    """The stories, and then the other findings by their source."""
    findings = [finding for finding in findings if finding.kind not in WHOLE_KINDS]
    if not findings:
        return ""
    lines = []
    for _, story in groupby((each for each in findings if each.story), lambda each: each.story):
        lines += ["", _ONE_STORY, *_by_source_lines(story, zone)]
    alone = list(_by_source_lines((each for each in findings if not each.story), zone))
    sources = by_source(findings)
    if len(sources) == 1 and not lines:
        return "\n".join([f"{_source_name(findings[0])} changed. {_LEGEND}", *alone[2:]])
    lines += ["", _NO_STORY] if lines and alone else []
    return "\n".join([f"{counted(len(sources), 'source')} changed. {_LEGEND}", *lines, *alone])


def plain(finding: Finding) -> Finding:
    """Without its mark, and what was told of it before."""
    return replace(finding, mark=0, told_before="") if finding.mark else finding


def _by_source_lines(findings: Iterable[Finding], zone: tzinfo) -> Iterator[str]:
    for own in by_source(findings).values():
        for last, finding in zip([None, *own], own, strict=False):
            yield from _listed(finding, last, zone)


def _source_name(finding: Finding) -> str:
    name = shorten(finding.source, 1_000)
    return name + (_link(finding.source_link, name) if is_of_a_page(finding) else "")


def _listed(finding: Finding, last: Finding | None, zone: tzinfo) -> Iterator[str]:
    """The lines of a finding that follows `last` of the same source. Outside text never starts a line."""
    if last is None:
        yield from ("", f"Source: {_source_name(finding)}")
    if last is None or last.seen_at != finding.seen_at:
        yield from ("", f"Seen {local_time(finding.seen_at, zone)}:")
        last = None
    where = _place(finding)
    # Without a break, an unrelated removal would read as the old form of the next addition.
    follows_removal = last and last.kind == "removed" and finding.kind == "added"
    if last and (where != _place(last) or finding.before or follows_removal or finding.is_card):
        yield from ("", f"@@ {where}".rstrip())
    elif where and not last:
        yield f"@@ {where}"
    yield from _marked("  ", finding.before) if finding.before else ()
    old, new = _sides(finding)
    mark = f"{_CALLED_BACK * finding.is_called_back} [^{finding.mark}]" if finding.mark else ""
    if finding.kind == "removed":
        yield from _marked("- ", old, _link(finding.link, old) + mark)
    else:
        if finding.kind == "changed" and knows_old_form(finding):
            yield from _marked("- ", old, _link(finding.old_link or "", old))
        yield from _marked("+ ", new, _link(finding.link, new) + _remarks(finding, zone) + mark)
    if finding.page:
        yield from _marked("  ", f"The page behind its link says:\n{finding.page}")
    elif finding.page_error:
        yield f"  The page behind its link could not be read: {shorten(finding.page_error, MAX_PLACE_CHARS)}"
    yield from _marked("  ", finding.after) if finding.after else ()
    yield from _marked("  ", finding.told_before) if finding.told_before else ()


def _place(finding: Finding) -> str:
    is_in_text = finding.entry_digest or finding.is_card or finding.text.startswith(f"{finding.title}: ")
    names = finding.section, "" if is_in_text else finding.title
    return without_marks(shorten(" > ".join(filter(None, names)), MAX_PLACE_CHARS))


def _sides(finding: Finding) -> tuple[str, str]:
    """What it said and what it says. A side that it lacks is empty."""
    old, new = differing(finding)
    old = new if old is None else old
    if finding.entry_digest:
        old_title = finding.title if finding.old_title is None else finding.old_title
        old, new = (" — ".join(filter(None, side)) for side in ((old_title, old), (finding.title, new)))
    if finding.kind == "removed":
        return new, ""
    return (old if finding.kind == "changed" and knows_old_form(finding) else ""), new


def differing(finding: Finding) -> tuple[str | None, str]:
    """Its old and new text. Of a long entry, only the sentences that the other side lacks."""
    old, new = finding.old_text, finding.text
    if old is None or not finding.entry_digest or max(len(old), len(new)) <= LONG_ENTRY_CHARS:
        return old, new
    was, now = (dict.fromkeys(_SENTENCE_END.split(text)) for text in (old, new))
    gone, come = ([each for each in one if each not in other] for one, other in ((was, now), (now, was)))
    return (" … ".join(gone), " … ".join(come)) if gone or come else (old, new)


def _marked(sign: str, text: str, ending: str = "") -> Iterator[str]:
    first, *rest = without_marks(text).split("\n")
    yield f"{sign}{first}{ending}"
    yield from (sign + line for line in rest)


def _link(link: str, text: str) -> str:
    return f" <{shorten(link, 2_000)}>" if link and link not in text else ""


def _remarks(finding: Finding, zone: tzinfo) -> str:
    published = f" (published {local_time(finding.published_at, zone)})" if finding.published_at else ""
    if finding.old_section:
        return f"{published} (moved here from under {shorten(finding.old_section, MAX_PLACE_CHARS)})"
    if finding.kind == "changed" and not knows_old_form(finding):
        return f"{published} (an edit of an earlier one)"
    return f"{published} (moved)" if finding.kind == "moved" else published
