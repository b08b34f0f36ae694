"""--match and --skip: choose findings by plain words, before any model sees them."""

from collections.abc import Iterable
from dataclasses import replace

from veille.changes.result import CheckResult
from veille.jobs.source import Source
from veille.records.findings import Excerpt, Finding
from veille.util.word_match import fold_words, has_phrase


def only_wanted(seen: CheckResult, source: Source) -> CheckResult:
    """A check's result without what is held back. A small source stays whole but for --skip, as context."""
    if not (source.match or source.skip):
        return seen
    return replace(
        seen,
        findings=wanted(seen.findings, source),
        top=seen.top and _wanted_lines(seen.top, source.match, source.skip),
        whole=seen.whole and _wanted_lines(seen.whole, (), source.skip),
    )


def wanted(findings: Iterable[Finding], source: Source) -> list[Finding]:
    """The findings that hold one of the source's --match texts, if it has any, and none of its --skip."""
    return [finding for finding in findings if finding.kind == "crossing" or _is_wanted(finding, source)]


def _is_wanted(finding: Finding, source: Source) -> bool:
    now = [fold_words(finding.title), fold_words(finding.text)]
    if _holds(now, source.skip):
        return False
    # That a line no longer says the words is news about them too.
    before = [fold_words(text) for text in (finding.old_title, finding.old_text) if text]
    return not source.match or _holds([*now, *before], source.match)


def _wanted_lines(excerpt: Excerpt, match: tuple[str, ...], skip: tuple[str, ...]) -> Excerpt:
    def is_wanted(line: str) -> bool:
        texts = [fold_words(line)]
        return not _holds(texts, skip) and (not match or _holds(texts, match))

    lines, preview = (list(filter(is_wanted, each)) for each in (excerpt.lines, excerpt.preview))
    return replace(excerpt, lines=lines, preview=preview, is_filtered=len(lines) < len(excerpt.lines))


def _holds(texts: list[str], phrases: tuple[str, ...]) -> bool:
    return any(has_phrase(text, phrase) for phrase in phrases for text in texts)
