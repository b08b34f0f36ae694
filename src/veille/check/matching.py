"""--match and --skip: choose findings by plain words, before any model sees them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from urllib.parse import unquote

from veille.changes.result import CheckResult
from veille.jobs.source import Source
from veille.jobs.source_options import SourceOptions
from veille.records.findings import Excerpt, Finding
from veille.util.word_match import has_any


def only_wanted(seen: CheckResult, source: Source) -> CheckResult:
    """A check's result without what is held back. A small source stays whole but for --skip, as context."""
    if not (source.match or source.skip):
        return replace(seen, top=seen.top and replace(seen.top, headings=()))
    return replace(
        seen,
        findings=wanted(seen.findings, source),
        top=seen.top and _wanted_lines(seen.top, source),
        whole=seen.whole and _wanted_lines(seen.whole, replace(source, match=())),
    )


def wanted(findings: Iterable[Finding], source: Source) -> list[Finding]:
    """The findings that hold one of the source's --match texts, if it has any, and none of its --skip.

    The headings above a finding count for --match only. One word in a page's title must not skip all of it.
    """
    return [finding for finding in findings if finding.kind == "crossing" or _is_wanted(finding, source)]


def wanted_items(report: str, words: SourceOptions) -> str:
    """Another job's report, with only the items that the words let through. Empty if there are none."""
    from veille.ledger import items, layout, outline  # which an unchanged check does without

    tree = outline.parse(report)
    found = items.find(report, tree)
    unwanted = {each for each in found if not _lets_through(words, each.text, each.under)}
    return layout.without(report, layout.gone(tree, found, unwanted)) if len(unwanted) < len(found) else ""


def holds_any(finding: Finding, words: Sequence[str], *, whole: bool) -> bool:
    """As --match asks. That a line no longer says the words is news about them too."""
    old = finding.old_title, finding.old_text, finding.old_section
    texts = finding.title, finding.text, finding.section, finding.columns, *old
    return _holds(texts, (finding.link, finding.old_link), words, whole)


def _is_wanted(finding: Finding, source: Source) -> bool:
    whole = source.whole_words
    is_skipped = _holds((finding.title, finding.text), [finding.link], source.skip, whole)
    return not is_skipped and (not source.match or holds_any(finding, source.match, whole=whole))


def _holds(
    texts: Iterable[str | None], links: Iterable[str | None], words: Sequence[str], whole: bool
) -> bool:
    """Only a word with a slash is looked for in a link, or a site's name would be in all its entries."""
    paths = [each for each in words if "/" in each]
    return has_any(filter(None, texts), words, whole=whole) or has_any(
        map(unquote, filter(None, links)), paths, whole=whole
    )


def _lets_through(words: SourceOptions, text: str, headings: Sequence[str] = ()) -> bool:
    if has_any([text], words.skip, whole=words.whole_words):
        return False
    return not words.match or has_any([text, *headings], words.match, whole=words.whole_words)


def _wanted_lines(excerpt: Excerpt, source: Source) -> Excerpt:
    placed = zip_longest(excerpt.lines, excerpt.headings[: len(excerpt.lines)], fillvalue="")
    lines = [line for line, headings in placed if _lets_through(source, line, [headings])]

    def is_shown(text: str) -> bool:
        """A line of the preview lacks its link and headings, so it goes the way of the line that has them."""
        own = next((line for line in excerpt.lines if f"\n{text}" in f"\n{line}"), None)
        return _lets_through(source, text) if own is None else own in lines

    preview = list(filter(is_shown, excerpt.preview))
    return replace(
        excerpt, lines=lines, preview=preview, headings=(), is_filtered=len(lines) < len(excerpt.lines)
    )
