import pytest

from tests.support.documents import edits, read, texts
from tests.support.tables import table
from veille.errors import OutsideError

FAIR = "UID:1\nSUMMARY:Fête\\, music\nDTSTART;TZID=Europe/Paris:20260503T100000\nDTSTAMP:20260101T000000Z"
VOTE = "UID:2\nSUMMARY:Vote\nDTSTART;TZID=Europe/Paris:20260510T100000\nSEQUENCE:0"


def calendar(*events):
    entries = "".join(f"BEGIN:VEVENT\n{event}\nEND:VEVENT\n" for event in events)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{entries}END:VCALENDAR\n".replace("\n", "\r\n").encode()


BOTH = calendar(FAIR, VOTE)


@table("content_type", {"declared": "text/calendar", "mislabelled": "text/html"})
def test_each_event_is_one_item(content_type):
    more = '\nDTEND;VALUE=DATE:20260511\nORGANIZER;CN="Hall: east":mailto:a@example.org\nLOCATION:<b>Hall</b>'
    assert texts(calendar(FAIR, VOTE + more), content_type) == [
        "Fête, music; start: 2026-05-03 10:00 Europe/Paris",
        "Vote; start: 2026-05-10 10:00 Europe/Paris; end: 2026-05-11; location: <b>Hall</b>;"
        " organizer: Hall: east mailto:a@example.org",
    ]


@table(
    "export",
    {
        "new stamps": BOTH.replace(b"20260101", b"20260202").replace(b"SEQUENCE:0", b"SEQUENCE:1"),
        "new ids": BOTH.replace(b"UID:", b"UID:x"),
        "another order": calendar(VOTE, FAIR),
        "a fold inside a character": BOTH.replace(b"\xc3", b"\xc3\r\n "),
        "a BOM, bare line feeds and small letters": b"\xef\xbb\xbf"
        + BOTH.replace(b"\r", b"").replace(b"SUMMARY", b"summary"),
        "an alarm": calendar(FAIR, VOTE + "\nBEGIN:VALARM\nTRIGGER:-PT5M\nEND:VALARM"),
    },
)
def test_another_export_of_the_same_events_is_no_change(export):
    assert not edits(BOTH, export)


def test_two_events_that_swap_their_dates_have_both_changed():
    swapped = calendar(FAIR.replace("0503", "0510"), VOTE.replace("0510", "0503"))
    assert [edit.kind for edit in edits(BOTH, swapped)] == ["changed", "changed"]


@table(
    "line",
    {
        "cancelled": "STATUS:CANCELLED",
        "a date left out": "EXDATE:20260517T080000Z",
        "a link": "URL:https://example.org/vote",
        "a property that is not known": "X-PRICE:4",
        "a line break that is not escaped": "Bring a pen",
        "a long description": "DESCRIPTION:" + "Come early. " * 200,
    },
)
def test_any_other_property_counts(line):
    assert edits(BOTH, calendar(FAIR, f"{VOTE}\n{line}"))


def test_jmespath_narrows_a_calendar():
    moved = calendar(FAIR.replace("0503", "0504"), VOTE)
    assert not edits(BOTH, moved, select=("[?summary == 'Vote']",))
    assert not edits(BOTH, moved, exclude=("[*].start",))
    assert edits(BOTH, moved, select=("[?start < '2026-05-09']",))


def test_a_calendar_that_is_cut_short_fails_and_an_empty_one_is_a_state():
    with pytest.raises(OutsideError, match="cut short"):
        read(BOTH[:-16])
    assert texts(calendar()) == []
