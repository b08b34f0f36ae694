"""An event that is over may leave its calendar in silence. The clock says 10 June 2030, 12:00 UTC."""

import pytest

from tests.support.tables import table
from tests.support.versions import reports

PAST = "DTSTART:20300601T100000Z"
BERLIN = "BEGIN:VTIMEZONE TZID:Mitte BEGIN:STANDARD TZOFFSETTO:+0100 END:STANDARD END:VTIMEZONE"


def event(times, title="Fair", kind="VEVENT", uid=None):
    return f"BEGIN:{kind} UID:{uid or title} SUMMARY:{title} {times} END:{kind}"


def calendar(*parts):
    lines = " ".join(["BEGIN:VCALENDAR", event("DTSTART:20310101", "Gala"), *parts, "END:VCALENDAR"]).split()
    return "\r\n".join(lines) + "\r\n"


@pytest.fixture
def told(veille, site, clock):
    clock.set("2030-06-10T12:00:00+00:00")
    return lambda *bodies, **options: reports(veille, site, *bodies, content_type="text/calendar", **options)


@table(
    "parts",
    {
        "last week": [event(PAST)],
        "it ended an hour ago": [event("DTSTART:20300610T090000Z DTEND:20300610T110000Z")],
        "all of yesterday": [event("DTSTART;VALUE=DATE:20300609")],
        "in its own zone": [event("DTSTART;TZID=Asia/Tokyo:20300610T200000")],
        "in the calendar's zone": ["X-WR-TIMEZONE:Asia/Tokyo", event("DTSTART:20300610T200000")],
        "in a zone that the file defines": [BERLIN, event("DTSTART;TZID=Mitte:20300610T100000")],
        "its repeats have ended": [event(f"{PAST} RRULE:FREQ=DAILY;UNTIL=20300605")],
        "its repeats are counted out": [event(f"{PAST} RRULE:FREQ=WEEKLY;BYDAY=SA,MO;COUNT=3")],
    },
)
def test_a_past_event_leaves_quietly(told, parts):
    assert told(calendar(*parts), calendar()) == [None]


@table(
    "part",
    {
        "tomorrow": event("DTSTART:20300611T100000Z"),
        "under way": event(f"{PAST} DTEND:20300612T100000Z"),
        "under way by its duration": event(f"{PAST} DURATION:P2W"),
        "all of today": event("DTSTART;VALUE=DATE:20300610"),
        "still to come in its zone": event("DTSTART;TZID=America/Denver:20300610T100000"),
        "still to come somewhere": event("DTSTART:20300610T100000"),
        "it repeats for ever": event(f"{PAST} RRULE:FREQ=WEEKLY"),
        "a repeat is left": event(f"{PAST} RRULE:FREQ=WEEKLY;COUNT=3"),
        "it repeats until today": event("DTSTART:20300601T180000Z RRULE:FREQ=DAILY;UNTIL=20300610"),
        "a further date is left": event(f"{PAST} RDATE:20300602T100000Z,20300701T100000Z"),
        "no date": event(""),
        "a date that is none": event("DTSTART:20301399T100000Z"),
        "a task": event(PAST, kind="VTODO"),
    },
)
def test_any_other_is_told(told, part):
    [report] = told(calendar(part), calendar())
    assert "Removed: Fair" in report


@pytest.mark.parametrize("select", ["[].summary", "[].{what: summary, start: start}"])
def test_it_is_quiet_under_a_selector(told, select):
    future = event("DTSTART:20300701", "Regatta")
    quiet, loud = told(calendar(event(PAST), future), calendar(future), calendar(), select=select)
    assert quiet is None
    assert "Regatta" in loud


def test_a_new_event_is_no_edit_of_the_one_that_passed(told):
    [report] = told(calendar(event(PAST)), calendar(event("DTSTART:20300701T100000Z", uid="next")))
    assert report.endswith("\n- Added: Fair; start: 2030-07-01 10:00 UTC")


def test_a_past_event_that_is_postponed_has_changed(told):
    [report] = told(calendar(event(PAST)), calendar(event("DTSTART:20300701T100000Z")))
    assert "[2030-06-01 → 2030-07-01]" in report


def test_a_past_event_that_stays_under_a_new_id_is_not_new(told):
    [report] = told(calendar(event(PAST)), calendar(event(PAST, uid="made-up"), event("", "Regatta")))
    assert report.endswith("changed.\n\n- Added: Regatta")
