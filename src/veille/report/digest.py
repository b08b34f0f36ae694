"""Write the report of a job that has no prompt, and the notes that end any report.

A program may read a report that is JSON, so that gets no note. Its run has them as warnings.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import tzinfo

from veille.readers.items import PATH_SEPARATOR
from veille.records import Run
from veille.records.findings import Excerpt, Finding, News, Report
from veille.records.sources import BlindSpot
from veille.report import stories
from veille.report.bullets import bullet, escape, headline, linked, short
from veille.report.listing import BATCH_CHARS, WHOLE_KINDS, by_source, is_of_a_page, oldest_first
from veille.report.numerals import without_markup
from veille.report.shared_edits import fold_shared_edits
from veille.report.stand_ins import for_the_reader
from veille.think.reply import is_json
from veille.util.amounts import amounts_in
from veille.util.language import say, say_plural, translated
from veille.util.text import is_web, labelled

MAX_SOURCES_NAMED = 10
ERROR_CHARS = 200


def write_digest(news: News, zone: tzinfo) -> Report:
    """The oldest findings, grouped by source, in about `BATCH_CHARS` at most. The others go on waiting."""
    findings, shared = fold_shared_edits(news.findings)
    is_alone = news.sources == 1 and len(by_source(findings)) == 1 and findings[0].kind != "payload"
    bullets: dict[str, str] = {}
    room = BATCH_CHARS
    for finding in oldest_first(findings):
        text = _whole(finding) if finding.kind in WHOLE_KINDS else bullet(finding, names_kind=is_alone)
        text = shared[finding.id].bullet if finding.id in shared else text
        room -= len(text) + 1
        if room < 0 and bullets:
            break
        bullets[finding.id] = text
    for first, *others in stories.across_sources([each for each in findings if each.id in bullets]):
        for each in others:
            words = f"- {headline(each)}" if is_web(each.link) and each.title else bullets[each.id]
            bullets[first.id] += f"\n  {words} · {_name(each.source)}"
            bullets[each.id] = ""
    parts = [_greeting(excerpt) for excerpt in news.excerpts if excerpt.reason != "context"]
    for own in by_source(each for each in findings if bullets.get(each.id)).values():
        heading = _heading(own) if is_alone else f"## {_source(own[0])}"
        parts.append("\n".join([heading, *_source_lines(own, bullets, zone)]))
    shown = [each for key in bullets for each in (shared[key].finding_ids if key in shared else [key])]
    return Report("\n\n".join(parts) or None, shown, len(news.findings) - len(shown) + news.more)


def _heading(findings: Sequence[Finding]) -> str:
    """Of a digest that has only one source."""
    source = _source(findings[0])
    if any(each.kind != "crossing" for each in findings):
        return say("{source} changed.", source=source)
    if findings[-1].is_past:
        return say("The condition was met at {source}", source=source)
    return say("The condition is met at {source}", source=source)


def with_crossings(
    report: str | None, crossings: Sequence[Finding], sources: int, zone: tzinfo
) -> str | None:
    """The report, followed by each crossing that it does not tell, or by the link that it lacks."""
    said = report or ""
    untold = [each for each in crossings if not _is_told(each, said)]
    links = (each.link for each in crossings if each not in untold and each.link not in said)
    parts = [report, *map(_name, dict.fromkeys(links))]
    while untold:  # the run takes them all, so none may be left out for lack of room
        digest = write_digest(News(findings=untold, sources=sources), zone)
        parts.append(digest.text)
        untold = [each for each in untold if each.id not in digest.shown]
    return "\n\n".join(filter(None, parts)) or None


def _is_told(crossing: Finding, report: str) -> bool:
    """By the values' figures, however they are written, or by its link if they have none.

    One that is past never is, since the report may state it as current.
    """
    if crossing.is_past:
        return False
    figures = amounts_in(" | ".join(crossing.fields.values()) if crossing.fields else crossing.text)
    if not figures:
        return bool(crossing.link) and crossing.link in report
    said = {number for each in amounts_in(without_markup(report)) for number in each.choices}
    return all(said.intersection(each.choices) for each in figures)


def with_notes(report: str | None, news: News, waiting: int) -> str | None:
    """The report, followed by the sources that could not be checked and by how much still waits.

    Call it after the ledger, which would drop a note that was also in the last report. A backlog is told
    even if there is no report; a dead source is not, since it has its own alert.
    """
    if not (report or waiting) or is_json(report or ""):
        return report or None
    parts = [report or say("Nothing to report so far.")]
    if news.unchecked:
        named = news.unchecked[:MAX_SOURCES_NAMED]
        lines = [
            "- " + translated(labelled(_name(each.source), short(translated(each.error), ERROR_CHARS)))
            for each in named
        ]
        if others := len(news.unchecked) - len(named):
            lines.append(
                "- " + say_plural("and {count:,} other source", "and {count:,} other sources", others)
            )
        parts += [say("Could not be checked:"), "\n".join(lines)]
    if waiting:
        parts.append(more_is_waiting(waiting))
    return "\n\n".join(parts)


def noted(run: Run, note: str) -> Run:
    """The run with a note at the end of its report, or else among its warnings."""
    if run.report and not is_json(run.report):
        return replace(run, report=f"{run.report}\n\n{note}")
    return replace(run, warnings=(*run.warnings, note))


def more_is_waiting(count: int) -> str:
    return say_plural(
        "More is waiting: the next run has the rest ({count:,} finding).",
        "More is waiting: the next run has the rest ({count:,} findings).",
        count,
    )


def with_warnings(report: str | None, spots: Iterable[BlindSpot]) -> str | None:
    """The report, followed by the sources that were blind from the start: no other report may ever come."""
    warnings = [translated(spot.warning) for spot in spots if spot.is_first or spot.is_gap]
    if not warnings or is_json(report or ""):
        return report
    lines = [f"- {_inert(warning)}" for warning in warnings[:MAX_SOURCES_NAMED]]
    if others := len(warnings) - len(lines):
        rest = say_plural(
            "and {count:,} other source, named in the warnings of this run",
            "and {count:,} other sources, named in the warnings of this run",
            others,
        )
        lines.append(f"- {rest}")
    return "\n\n".join(filter(None, (report, say("Changes may be missed:"), "\n".join(lines))))


def _source_lines(findings: Sequence[Finding], bullets: dict[str, str], zone: tzinfo) -> Iterator[str]:
    """The bullets under their nearest headings. A page that changed more than once shows when."""
    is_timed = len({finding.seen_at for finding in findings if not finding.entry_digest}) > 1
    last = None
    for finding in findings:
        title = short(PATH_SEPARATOR.join(finding.section.split(PATH_SEPARATOR)[-2:]))
        seen = say("{when:%a %d %b, %H:%M}", when=finding.seen_at.astimezone(zone)) if is_timed else ""
        heading = " · ".join(filter(None, (title and f"**{title}**", seen)))
        if heading != last:
            yield from ("", heading, "") if heading else ("",)
        last = heading
        yield bullets[finding.id]


def _whole(finding: Finding) -> str:
    """A report, a payload or a crossing, quoted as text. Each item of a payload is a bullet."""
    if finding.items is not None:
        return "\n".join(_quoted(_inert_lines(item)) for item in finding.items)
    inert = _inert_lines("\n".join(map(for_the_reader, (finding.title, finding.summary or finding.text))))
    if finding.kind == "crossing":
        link = [_name(finding.link)] if finding.link not in ("", finding.source) else []
        inert = [f"**{inert[0]}**", *inert[1:], *link]
    return _quoted(inert)


def _quoted(lines: Iterable[str]) -> str:
    return "- " + "  \n  ".join(lines)


def _inert_lines(text: str) -> list[str]:
    return [_inert(line) for line in text.split("\n") if line]


def _inert(line: str) -> str:
    text = escape(line.strip())
    return f"\\{text}" if text[:1] in ("#", ">", "=", "~", "[") else text


def _greeting(excerpt: Excerpt) -> str:
    size = say_plural("{count:,} line", "{count:,} lines", excerpt.total) if excerpt.total else say("empty")
    values = {"source": _name(excerpt.source), "size": size}
    opening = {
        "first": say("Now watching {source} ({size}).", **values),
        "forced": say("No change in {source} ({size}).", **values),
        "sample": say("The top of {source} ({size}).", **values),
    }[excerpt.reason]
    quoted = (f"> {short(for_the_reader(line))}" for line in excerpt.preview)
    return "\n".join([opening, "", *quoted]) if excerpt.total else opening


def _source(finding: Finding) -> str:
    """The name of its source. That of a page leads to it."""
    is_page = is_of_a_page(finding) and finding.kind != "crossing"  # which has its link below
    is_named_page = is_page and finding.source_link not in ("", finding.source)
    return linked(finding.source, finding.source_link) if is_named_page else _name(finding.source)


def _name(source: str) -> str:
    """An address stays as it is, so that it can be followed. A name may come from outside."""
    is_address = source.startswith(("https://", "http://")) and not set(source) & set(" \n<>[]`")
    return source if is_address else escape(source)
