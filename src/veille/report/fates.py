"""Account for each finding that a run takes, and tell those that may not go untold."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple

from veille.records.findings import Fate, Finding, News, Report
from veille.records.runs import Tally
from veille.report.bullets import headline
from veille.report.digest import with_crossings
from veille.util.language import phrase, translated

REFUSED = phrase("The model's provider refused to read these:")
CALLED_BACK = phrase("You asked for these:")


class Account(NamedTuple):
    report: str | None
    fates: dict[str, Fate]  # by the findings' ids
    refused: str | None  # the part of the report that names what the provider would not read
    partly_read: Finding | None


def account(news: News, draft: Report, sent: str | None, zone: tzinfo) -> Account:
    """`draft` is the report as a model or a script wrote it, and `sent` what the ledger has left of it.

    Code tells a crossing, what the reader called back and what a provider refused, if the report does not.
    """
    fates = _fates(draft, sent)
    taken = [each for each in news.findings if each.id in fates]
    crossings = [each for each in taken if each.kind == "crossing"]
    untold = [each for each in taken if each.kind != "crossing" and fates[each.id] != "told"]
    unread = [each for each in taken if each.kind != "crossing" and each.id in draft.refused]
    asked = [each for each in untold if each.is_called_back and each.id not in draft.refused]
    told_earlier = [each for each in taken if each.is_partly_told]
    fates |= dict.fromkeys((each.id for each in (*crossings, *asked, *unread, *told_earlier)), "told")
    fates |= dict.fromkeys((each.id for each in news.passed_over), "passed_over")
    refused = _by_headline(REFUSED, unread)
    parts = with_crossings(sent, crossings, news.sources, zone), _by_headline(CALLED_BACK, asked), refused
    return Account("\n\n".join(filter(None, parts)) or None, fates, refused, _partly_read(draft, sent))


def tally_of(fates: Mapping[str, Fate]) -> Tally:
    count = Counter(fates.values())
    return Tally(
        read=len(fates), told=count["told"], repeats=count["repeat"], passed_over=count["passed_over"]
    )


def _fates(draft: Report, sent: str | None) -> dict[str, Fate]:
    dropped = _lines(draft.text) - _lines(sent)
    uncited: Fate = "unknown" if draft.text and not draft.cited else "passed_over"
    fates: dict[str, Fate] = dict.fromkeys(draft.shown, uncited)
    for line in sorted(draft.cited, key=lambda line: line not in dropped):  # to be told once is enough
        fate: Fate = "repeat" if line in dropped else "told"
        fates |= {each.id: fate for each in draft.cited[line] if each.id in fates}
    return fates


def _partly_read(draft: Report, sent: str | None) -> Finding | None:
    """It goes on waiting, and is told if any of its pieces is."""
    if not (rest := draft.partly_read):
        return None
    is_told = _fates(replace(draft, shown=[rest.id]), sent)[rest.id] == "told"
    return replace(rest, is_partly_told=rest.is_partly_told or is_told)


def _by_headline(heading: str, findings: Collection[Finding]) -> str | None:
    return (
        "\n".join([translated(heading), "", *(f"- {headline(each)}" for each in findings)])
        if findings
        else None
    )


def _lines(text: str | None) -> set[str]:
    return {line.strip() for line in (text or "").split("\n")}
