from datetime import datetime, time
from zoneinfo import ZoneInfo

import pytest

from tests.support.tables import table
from veille.errors import InvalidError
from veille.jobs.hours import parse_active_hours, parse_time_of_day

PARIS = ZoneInfo("Europe/Paris")


@pytest.mark.parametrize(
    ("text", "clock"),
    [
        ("7", "07:00"),
        ("7h30", "07:30"),
        ("19:30:00", "19:30"),
        ("7:30 P.M.", "19:30"),
        ("12am", "00:00"),
        ("12pm", "12:00"),
        ("Noon", "12:00"),
    ],
)
def test_a_time_of_day_is_read_as_typed(text, clock):
    assert parse_time_of_day(text) == time.fromisoformat(clock)


@pytest.mark.parametrize("text", ["", "24:00", "9:60", "9:5", "13pm", "0am", "teatime"])
def test_a_wrong_time_of_day_is_refused(text):
    with pytest.raises(InvalidError, match="not a time of day"):
        parse_time_of_day(text)


@table(
    ("text", "shown"),
    {
        "am and pm": ("9AM to 5PM", "09:00-17:00"),
        "bare hours over midnight": ("22 – 6", "22:00-06:00"),
        "24:00 is midnight": ("8-24:00", "08:00-00:00"),
    },
)
def test_active_hours_are_shown_in_a_form_that_can_be_typed_back(text, shown):
    assert str(parse_active_hours(text)) == shown
    assert parse_active_hours(shown) == parse_active_hours(text)


@pytest.mark.parametrize("text", ["", "9", "9-", "9-12-15", "09:00-9am", "9-25"])
def test_wrong_active_hours_are_refused_with_a_fix(text):
    with pytest.raises(InvalidError) as refusal:
        parse_active_hours(text)
    assert refusal.value.fix


@table(
    ("hours", "moment", "opening"),
    {
        "open at its start": ("08:00-20:00", "2027-01-01T08:00+01:00", "2027-01-01T08:00+01:00"),
        "shut just before its start": (
            "08:00-20:00",
            "2027-01-01T07:59:59.5+01:00",
            "2027-01-01T08:00+01:00",
        ),
        "shut at its end": ("08:00-20:00", "2027-01-01T20:00+01:00", "2027-01-02T08:00+01:00"),
        "open after midnight": ("22:00-06:00", "2027-01-01T03:00+01:00", "2027-01-01T03:00+01:00"),
        "shut at its end after midnight": ("22:00-06:00", "2027-01-01T06:00+01:00", "2027-01-01T22:00+01:00"),
        "clocks go forward overnight": ("08:00-20:00", "2027-03-27T21:00+01:00", "2027-03-28T08:00+02:00"),
        "clocks go back overnight": ("08:00-20:00", "2027-10-30T21:00+02:00", "2027-10-31T08:00+01:00"),
        "its start is skipped": ("02:30-05:00", "2027-03-28T01:00+01:00", "2027-03-28T03:00+02:00"),
        "all of it is skipped": ("02:10-02:20", "2027-03-28T01:00+01:00", "2027-03-29T02:10+02:00"),
        "it comes twice": ("02:10-02:20", "2027-10-31T02:40+02:00", "2027-10-31T02:10+01:00"),
    },
)
def test_the_window_opens_by_the_local_clock(hours, moment, opening):
    window = parse_active_hours(hours)
    assert window.contains(datetime.fromisoformat(moment), PARIS) == (moment == opening)
    assert window.next_opening(datetime.fromisoformat(moment), PARIS) == datetime.fromisoformat(opening)
