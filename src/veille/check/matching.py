"""--match and --skip: choose findings by plain words, before any model sees them."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest

from veille.changes.result import CheckResult
from veille.jobs.source import Source
from veille.records.findings import Excerpt, Finding
from veille.util.word_match import fold_words, has_phrase


def only_wanted(seen: CheckResult, source: Source) -> CheckResult:
    """A check's result without what is held back. A small source stays whole but for --skip, as context."""
    if not (source.match or source.skip):
        return replace(seen, top=seen.top and replace(seen.top, headings=()))
    return replace(
        seen,
        findings=wanted(seen.findings, source),
        top=seen.top and _wanted_lines(seen.top, source.match, source.skip),
        whole=seen.whole and _wanted_lines(seen.whole, (), source.skip),
    )


def wanted(findings: Iterable[Finding], source: Source) -> list[Finding]:
    """The findings that hold one of the source's --match texts, if it has any, and none of its --skip.

    The headings above a finding count for --match only. One word in a page's title must not skip all of it.
    """
    return [finding for finding in findings if finding.kind == "crossing" or _is_wanted(finding, source)]


def holds_any(finding: Finding, words: tuple[str, ...]) -> bool:
    """As --match asks. That a line no longer says the words is news about them too."""
    old = finding.old_title, finding.old_text, finding.old_section
    texts = finding.title, finding.text, finding.section, finding.columns, *old
    return _holds([fold_words(text) for text in texts if text], words)


def _is_wanted(finding: Finding, source: Source) -> bool:
    is_skipped = _holds([fold_words(finding.title), fold_words(finding.text)], source.skip)
    return not is_skipped and (not source.match or holds_any(finding, source.match))


def _wanted_lines(excerpt: Excerpt, match: tuple[str, ...], skip: tuple[str, ...]) -> Excerpt:
    def is_wanted(line: str, headings: str = "") -> bool:
        texts = [fold_words(line)]
        return not _holds(texts, skip) and (not match or _holds([*texts, fold_words(headings)], match))

    placed = zip_longest(excerpt.lines, excerpt.headings[: len(excerpt.lines)], fillvalue="")
    lines = [line for line, headings in placed if is_wanted(line, headings)]
    preview = [line for line in excerpt.preview if is_wanted(line) or line in lines]
    return replace(
        excerpt, lines=lines, preview=preview, headings=(), is_filtered=len(lines) < len(excerpt.lines)
    )


def _holds(texts: list[str], phrases: tuple[str, ...]) -> bool:
    return any(has_phrase(text, phrase) for phrase in phrases for text in texts)
