import re
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.tables import table
from veille.errors import InvalidError
from veille.jobs.schedule import MAX_SCHEDULE, parse_moment, parse_schedule

PARIS = ZoneInfo("Europe/Paris")
FRIDAY = "2027-01-01T10:00"
NOW = datetime.fromisoformat(FRIDAY).replace(tzinfo=PARIS)

# What is typed at 10:00 on Friday 1 January, and the next three slots.
FORMS = {
    "every morning": "01-02 08:00, 01-03 08:00, 01-04 08:00",
    "nightly": "01-01 22:00, 01-02 22:00, 01-03 22:00",
    "every weekday evening": "01-01 18:00, 01-04 18:00, 01-05 18:00",
    "Monday mornings": "01-04 08:00, 01-11 08:00, 01-18 08:00",
    "weekday mornings at 7": "01-04 07:00, 01-05 07:00, 01-06 07:00",
    "every morning and evening": "01-01 18:00, 01-02 08:00, 01-02 18:00",
    "every day in the afternoon": "01-01 14:00, 01-02 14:00, 01-03 14:00",
    "twice a day": "01-01 18:00, 01-02 08:00, 01-02 18:00",
    "twice daily at 9am and 5pm": "01-01 17:00, 01-02 09:00, 01-02 17:00",
    "three times a day": "01-01 13:00, 01-01 18:00, 01-02 08:00",
    "4 times an hour": "01-01 10:15, 01-01 10:30, 01-01 10:45",
    "once a day": "01-02 10:00, 01-03 10:00, 01-04 10:00",
    "twice a week": "01-04 08:00, 01-07 08:00, 01-11 08:00",
    "twice a month": "01-15 08:00, 02-01 08:00, 02-15 08:00",
    "0 7 * * *": "01-02 07:00, 01-03 07:00, 01-04 07:00",
    "*/20 * * * *": "01-01 10:20, 01-01 10:40, 01-01 11:00",
    "0 9 * * mon-fri": "01-04 09:00, 01-05 09:00, 01-06 09:00",
    "0 9 * * fri-sun": "01-02 09:00, 01-03 09:00, 01-08 09:00",
    "0 9 * * 7": "01-03 09:00, 01-10 09:00, 01-17 09:00",
    "0 9 ? * Monday": "01-04 09:00, 01-11 09:00, 01-18 09:00",
    "0 9 1 mar,june,sep *": "03-01 09:00, 06-01 09:00, 09-01 09:00",
    "0 9 5 * mon": "01-04 09:00, 01-05 09:00, 01-11 09:00",
    "0 9 L * *": "01-31 09:00, 02-28 09:00, 03-31 09:00",
    "@hourly": "01-01 11:00, 01-01 12:00, 01-01 13:00",
    "@daily": "01-02 00:00, 01-03 00:00, 01-04 00:00",
    "@weekly": "01-03 00:00, 01-10 00:00, 01-17 00:00",
    "@monthly": "02-01 00:00, 03-01 00:00, 04-01 00:00",
    "every 90s": "01-01 10:01:30, 01-01 10:03, 01-01 10:04:30",
    "every 2h": "01-01 12:00, 01-01 14:00, 01-01 16:00",
    "every hour": "01-01 11:00, 01-01 12:00, 01-01 13:00",
    "every 1h30m": "01-01 11:30, 01-01 13:00, 01-01 14:30",
    "every 2 hours and 30 minutes": "01-01 12:30, 01-01 15:00, 01-01 17:30",
    "every 1d 12h": "01-02 22:00, 01-04 10:00, 01-05 22:00",
    "every 1d at 12h": "01-01 12:00, 01-02 12:00, 01-03 12:00",
    "every half hour": "01-01 10:30, 01-01 11:00, 01-01 11:30",
    "30m": "01-01 10:30, 01-01 11:00, 01-01 11:30",
    "2h": "01-01 12:00, 01-01 14:00, 01-01 16:00",
    "1h30m": "01-01 11:30, 01-01 13:00, 01-01 14:30",
    "hourly at :15": "01-01 10:15, 01-01 11:15, 01-01 12:15",
    "daily at 7am": "01-02 07:00, 01-03 07:00, 01-04 07:00",
    "daily at 9am and 9pm": "01-01 21:00, 01-02 09:00, 01-02 21:00",
    "every day at midnight": "01-02 00:00, 01-03 00:00, 01-04 00:00",
    "every evening at 7pm": "01-01 19:00, 01-02 19:00, 01-03 19:00",
    "weekdays at 9:30": "01-04 09:30, 01-05 09:30, 01-06 09:30",
    "9:30 on weekdays": "01-04 09:30, 01-05 09:30, 01-06 09:30",
    "weekends at noon": "01-02 12:00, 01-03 12:00, 01-09 12:00",
    "every monday 9am": "01-04 09:00, 01-11 09:00, 01-18 09:00",
    "mon, wed and fri at 14:00": "01-01 14:00, 01-04 14:00, 01-06 14:00",
    "sat to mon at 8": "01-02 08:00, 01-03 08:00, 01-04 08:00",
    "every 1d at 09:00": "01-02 09:00, 01-03 09:00, 01-04 09:00",
    "every 3d at 11:00": "01-01 11:00, 01-04 11:00, 01-07 11:00",
    "monthly on the 1st and 15th at 9am": "01-15 09:00, 02-01 09:00, 02-15 09:00",
    "first monday of the month at 9am": "01-04 09:00, 02-01 09:00, 03-01 09:00",
    "last friday of the month at 5pm": "01-29 17:00, 02-26 17:00, 03-26 17:00",
    "in 30m": "01-01 10:30",
    "in an hour": "01-01 11:00",
    "tomorrow at 9am": "01-02 09:00",
    "2027-06-01T09:00": "06-01 09:00",
    "2027-06-01 09:00": "06-01 09:00",
    "2027-06-01T09:00:00Z": "06-01 11:00",
    "2027-06-01T09:00-04:00": "06-01 15:00",
}


def local(text, zone=PARIS):
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def slots(text, start=FRIDAY, count=3, zone=PARIS):
    moment = anchor = local(start, zone)
    schedule, found = parse_schedule(text, zone, anchor), []
    while len(found) < count and (moment := schedule.after(moment, anchor)):
        found.append(moment)
    return found


@pytest.mark.parametrize(("text", "expected"), FORMS.items(), ids=list(FORMS))
def test_each_form_gives_its_slots(text, expected):
    assert slots(text) == [local(f"2027-{each}") for each in expected.split(", ")]


@pytest.mark.parametrize("text", FORMS)
def test_letter_case_spaces_and_a_bom_do_not_matter(text):
    assert slots("\ufeff " + text.upper().replace(" ", " \t ") + "\r\n") == slots(text)


@pytest.mark.parametrize("text", FORMS)
def test_what_is_displayed_can_be_typed_back_later(text):
    schedule = parse_schedule(text, PARIS, NOW)
    assert parse_schedule(str(schedule), PARIS, NOW + timedelta(days=400)) == schedule


@table(
    ("text", "start", "expected"),
    {
        "clocks go forward": ("0 7 * * *", "2027-03-27T08:00", "2027-03-28T05:00Z"),
        "clocks go back": ("0 7 * * *", "2027-10-30T08:00", "2027-10-31T06:00Z"),
        "a repeated hour runs once": ("30 2 * * *", "2027-10-31T02:10+01:00", "2027-11-01T02:30"),
        "leap day": ("0 6 29 2 *", FRIDAY, "2028-02-29T06:00"),
        "2100 has no leap day": ("0 6 29 2 *", "2096-03-01T00:00", "2104-02-29T06:00"),
        "new year": ("@yearly", FRIDAY, "2028-01-01T00:00"),
    },
)
def test_the_next_slot_over_clock_changes_and_leap_years(text, start, expected):
    assert slots(text, start, 1) == [local(expected)]


@pytest.mark.parametrize("text", ["30 2 * * *", "daily at 2:30", "every 1d at 02:30"])
def test_a_fixed_time_runs_once_at_each_clock_change(text):
    assert slots(text, "2027-03-27T12:00", 2) == [local("2027-03-28T03:00"), local("2027-03-29T02:30")]
    assert slots(text, "2027-10-30T12:00", 2) == [local("2027-10-31T02:30+02:00"), local("2027-11-01T02:30")]


@table(("day", "hours"), {"clocks go back": ("2027-10-31", 25), "clocks go forward": ("2027-03-28", 23)})
def test_an_hourly_job_runs_in_every_hour_of_a_long_or_short_day(day, hours):
    start = local(day) - timedelta(seconds=1)
    found = slots("0 * * * *", start.isoformat(), 30)
    assert sum(slot.astimezone(PARIS).date().isoformat() == day for slot in found) == hours


def test_an_interval_is_elapsed_time_over_a_clock_change():
    assert slots("every 1d", "2027-03-27T08:00", 1) == [local("2027-03-28T09:00")]


def test_a_late_run_does_not_shift_an_interval():
    late = NOW + timedelta(hours=5, minutes=7, seconds=3)
    assert parse_schedule("every 2h", PARIS, NOW).after(late, NOW) == NOW + timedelta(hours=6)


@pytest.mark.parametrize("text", ["2020-01-01T09:00", "today at 9am", FRIDAY])
def test_a_one_off_time_in_the_past_has_no_slot(text):
    assert slots(text) == []


@table(
    ("text", "said"),
    {
        "empty": ("", "not a schedule"),
        "unknown word": ("whenever", "not a schedule"),
        "30 February": ("0 6 30 2 *", "never fires"),
        "31st of short months": ("0 6 31 apr,jun *", "never fires"),
        "minute 61": ("61 * * * *", "valid minute"),
        "step of zero": ("*/0 * * * *", "valid minute"),
        "hour 24": ("0 24 * * *", "valid hour"),
        "month 13": ("0 9 * 13 *", "valid month"),
        "unknown weekday": ("0 9 * * funday", "valid day-of-week"),
        "superscript digit": ("0 9 ² * *", "valid day-of-month"),
        "too few fields": ("0 9 * *", "4 fields"),
        "too many fields": ("0 0 9 * * *", "6 fields"),
        "unknown shorthand": ("@reboot", "@daily"),
        "no unit": ("every 5", "Add a unit"),
        "interval of zero": ("every 0s", "out of range"),
        "interval in months": ("every 3 months", "no fixed length"),
        "unknown unit": ("every 5 parsecs", "not a duration"),
        "day without a time": ("every monday", "no time of day"),
        "time without a day": ("9am", "which days"),
        "time out of range": ("daily at 25:00", "not a time of day"),
        "ambiguous hour": ("every night at 11", "am or pm"),
        "time on an interval of hours": ("every 2h at 9am", "whole number of days"),
        "date that does not exist": ("2027-02-30T09:00", "that exists"),
        "date too far off": ("9999-12-31T23:59", "out of range"),
        "too long": ("x" * (MAX_SCHEDULE + 1), "limited to"),
    },
)
def test_a_wrong_schedule_is_refused_with_its_fix(text, said):
    with pytest.raises(InvalidError, match=said) as refusal:
        parse_schedule(text, PARIS, NOW)
    assert refusal.value.fix


@pytest.mark.parametrize("unit", ["1m", "1 ", "1,", "1h ", "1 h ", "1am, ", "mon ", "1.", "1 and "])
def test_a_long_near_miss_is_refused_without_hanging(unit):
    with pytest.raises(InvalidError):
        parse_schedule(f"every {unit * (480 // len(unit))}!", PARIS, NOW)


def test_a_moment_is_read_in_the_zone_and_is_never_recurring():
    assert parse_moment("Now", PARIS, NOW) == NOW
    assert parse_moment("2027-03-28T02:30", PARIS, NOW) == local("2027-03-28T03:00")
    with pytest.raises(InvalidError, match="not a time"):
        parse_moment("every 2h", PARIS, NOW)


CLOCK_CHANGES = [
    ("Europe/Paris", "2027-03-28T01:00Z"),
    ("Europe/Paris", "2027-10-31T01:00Z"),
    ("America/Santiago", "2024-04-07T03:00Z"),  # at midnight
    ("America/Santiago", "2024-09-08T04:00Z"),
    ("Australia/Lord_Howe", "2024-04-06T15:00Z"),  # by half an hour
    ("Australia/Lord_Howe", "2024-10-05T15:30Z"),
]


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(CLOCK_CHANGES), st.integers(-150, 150), st.sampled_from([5, 20, 25, 45]))
def test_a_stepped_cron_runs_whenever_the_clocks_match(change, minutes, step):
    zone, start = ZoneInfo(change[0]), local(change[1]) + timedelta(minutes=minutes)
    every_minute = (start + timedelta(minutes=number) for number in range(1, 600))
    expected = [moment for moment in every_minute if moment.astimezone(zone).minute % step == 0]
    assert slots(f"*/{step} * * * *", start.isoformat(), 8, zone) == expected[:8]


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(CLOCK_CHANGES), st.sampled_from([23, 0, 1, 2, 3]), st.integers(0, 59))
def test_a_daily_time_is_never_skipped_or_doubled(change, hour, minute):
    zone, start = ZoneInfo(change[0]), (local(change[1]) - timedelta(days=2)).isoformat()
    found = slots(f"{minute} {hour} * * *", start, 4, zone)
    assert found == slots(f"daily at {hour}:{minute:02}", start, 4, zone)
    assert all(timedelta(hours=23) <= b - a <= timedelta(hours=25) for a, b in pairwise(found))


WORDS = sorted({word for text in FORMS for word in text.split()} | {"0", "-", "5#9", "9" * 30, "٣", "lw"})


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.sampled_from(list(FORMS)), st.integers(0, 5), st.sampled_from(WORDS))
def test_a_mistyped_schedule_is_read_or_refused_with_a_fix(text, place, word):
    words = text.split()
    words[place : place + 1] = [word]
    try:
        outcome = all(slot > NOW for slot in slots(" ".join(words)))
    except InvalidError as refusal:
        outcome = refusal.fix
    assert outcome


def test_every_form_in_the_manual_is_a_schedule():
    manual = (Path(__file__).parents[2] / "docs" / "schedules.md").read_text(encoding="utf-8")
    examples = re.findall("`(.+?)`", manual.partition("## Forms")[2].split("\n\n")[1])
    assert examples
    assert all(slots(example) for example in examples)
