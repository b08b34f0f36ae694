"""Which entries of a feed are new, over a series of answers."""

from tests.support.feeds import entry, rss
from tests.support.findings import SEEN, URL
from tests.support.tables import table
from veille.changes import entries
from veille.changes.compare import ParsedSource
from veille.jobs.source import Source
from veille.sources.fetched import Fetched

A, B, C, D = (entry(number, description=letter) for number, letter in enumerate("ABCD"))
B2 = B | {"description": "B2"}


def told(*answers):
    return [finding.text for finding in found(*answers)]


def found(*answers):
    """The findings. The first answer is the baseline."""
    stored, findings = b"", []
    for answer in answers:
        parsed = ParsedSource(Source(address=URL), Fetched(rss(*answer).encode(), "text/xml", url=URL))
        comparison = parsed.compare_with(stored)
        findings += parsed.result(comparison, SEEN).findings
        stored = comparison.baseline.pack()
    return findings


def issue(number):
    """An entry without an id, whose title and page are those of every other."""
    return {"title": "Weekly", "link": f"https://acme.example/read?n={number}", "description": f"No {number}"}


def dated(each, guid, day):
    return each | {"guid": guid, "pubDate": f"{day} Jan 2027 09:00:00 GMT"}


@table(
    ("answers", "expected"),
    {
        "a stale copy from before an edit": ([[B, A], [C, B2], [B, A], [C, B2]], ["C", "B2"]),
        "a stale copy of a feed that only grows": ([[B], [C, B2], [B], [D, C, B2]], ["C", "B2", "D"]),
        "a stale copy of entries that look alike": (
            [[issue(2), issue(1)], [issue(3), issue(2)], [issue(2), issue(1)], [issue(3), issue(2)]],
            ["No 3"],
        ),
        "an edit that is undone is news": ([[B, A], [B2, A], [B, A], [B2, A]], ["B2", "B", "B2"]),
        "also beside a new entry": ([[B, A], [B2, A], [C, B]], ["B2", "C", "B"]),
        "a warning that is issued again is news": (
            [[dated(A, "1", 4)], [dated(B, "2", 5)], [dated(A, "3", 6)]],
            ["B", "A"],
        ),
        "but not one that a stale copy brings back": (
            [[dated(A, "1", 4)], [dated(B, "2", 5)], [dated(A, "1", 4)]],
            ["B"],
        ),
        "nor one whose id alone is made up": ([[dated(A, "1", 4)], [], [dated(A, "2", 4)]], []),
        "nor one whose date alone is new": ([[dated(A, "1", 4)], [], [dated(A, "1", 5)]], []),
        "nor entries whose ids and dates are all made up": (
            [[dated(B, "2", 4), dated(A, "1", 4)], [], [dated(B, "4", 5), dated(A, "3", 5)]],
            [],
        ),
    },
)
def test_each_piece_of_news_is_told_once(answers, expected):
    assert told(*answers) == expected


def test_an_empty_answer_forgets_nothing_of_a_feed_that_is_longer_than_the_limit(monkeypatch):
    monkeypatch.setattr(entries, "MAX_REMEMBERED", 2)

    assert told([D, C, B, A], [], [D, C, B, A]) == []


def issued(number, **fields):
    return issue(number) | {"pubDate": f"{number} Jan 2027 09:00:00 GMT"} | fields


def test_a_new_entry_without_an_id_is_no_edit_of_the_one_that_left():
    (finding,) = found([issued(2), issued(1)], [issued(3), issued(2)])
    assert finding.kind == "added"


def test_an_edited_entry_without_an_id_replaces_its_own_old_text():
    findings = found([issued(2), issued(1)], [issued(3), issued(2, description="Withdrawn")])
    assert {each.text: each.old_text for each in findings} == {"No 3": None, "Withdrawn": "No 2"}


def test_an_entry_without_an_id_that_returns_edited_is_a_change():
    (finding,) = found([issued(2), issued(1)], [], [issued(2, description="Withdrawn"), issued(1)])
    assert finding.kind == "changed"
