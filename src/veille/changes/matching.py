"""--match and --skip: choose findings by plain words, before any model sees them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from veille.changes.digests import CheckResult
from veille.jobs.source import Source
from veille.records.findings import Excerpt, Finding
from veille.text import fold

# A longer word also counts at the start of another, as "sponsor" in "Sponsored". "AI" is not in "aid".
MAX_SHORT_WORD = 3

_HYPHENS = str.maketrans(dict.fromkeys("-\u2010\u2011\u2013", " "))
# The letters of scripts that put spaces between their words. In Chinese or Thai, a word may start anywhere.
_LETTER = "[0-9a-z\u00df-\u00f6\u00f8-\u052f]"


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
    return [finding for finding in findings if _is_wanted(finding, source)]


def _is_wanted(finding: Finding, source: Source) -> bool:
    now = [_fold(finding.title), _fold(finding.text)]
    if _holds(now, source.skip):
        return False
    # That a line no longer says the words is news about them too.
    before = [_fold(text) for text in (finding.old_title, finding.old_text) if text]
    return not source.match or _holds([*now, *before], source.match)


def _wanted_lines(excerpt: Excerpt, match: tuple[str, ...], skip: tuple[str, ...]) -> Excerpt:
    def is_wanted(line: str) -> bool:
        texts = [_fold(line)]
        return not _holds(texts, skip) and (not match or _holds(texts, match))

    lines, preview = (list(filter(is_wanted, each)) for each in (excerpt.lines, excerpt.preview))
    return replace(excerpt, lines=lines, preview=preview)


def _holds(texts: list[str], phrases: tuple[str, ...]) -> bool:
    return any(_pattern(phrase).search(text) for phrase in phrases for text in texts)


@lru_cache(maxsize=1024)
def _pattern(phrase: str) -> re.Pattern[str]:
    words = _fold(phrase)
    start = f"(?<!{_LETTER})" if re.match(_LETTER, words) else ""
    is_short = re.search(f"(?<!{_LETTER}){_LETTER}{{1,{MAX_SHORT_WORD}}}$", words)
    end = f"(?=s?(?!{_LETTER}))" if is_short else ""
    return re.compile(f"{start}{re.escape(words)}{end}" if words else "(?!)")


def _fold(text: str) -> str:
    """Without letter case and accents, and with one space for any run of spaces and hyphens."""
    return " ".join(fold(text).translate(_HYPHENS).split())
