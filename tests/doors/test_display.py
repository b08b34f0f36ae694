from datetime import UTC, datetime

import click

from tests.support import tables
from veille.doors.cli.display import State, details, safe, section, table, when

NOW = datetime(2027, 3, 27, 22, 0, tzinfo=UTC)


@tables.table(
    ("moment", "zone", "words"),
    {
        "today": ("2027-03-27T22:30Z", "Europe/Paris", "today 23:30 CET (in 30m)"),
        "tomorrow, after a clock change": (
            "2027-03-28T05:00Z",
            "Europe/Paris",
            "tomorrow 07:00 CEST (in 7h)",
        ),
        "today in another zone": ("2027-03-28T05:00Z", "Asia/Tokyo", "today 14:00 JST (in 7h)"),
        "yesterday, with seconds": ("2027-03-26T21:00:05Z", "UTC", "yesterday 21:00:05 UTC (1d ago)"),
        "a later day has its date": ("2027-04-02T09:00Z", "UTC", "Fri 2 Apr 09:00 UTC (in 5d11h)"),
        "another year has its number": ("2028-02-29T22:00Z", "UTC", "Tue 29 Feb 2028 22:00 UTC (in 339d)"),
    },
)
def test_times_are_words_in_the_zone_given(moment, zone, words):
    assert when(datetime.fromisoformat(moment), zone, NOW) == words


def test_columns_line_up_whatever_the_script_and_colour():
    rows = [("日本語", State("failed"), 1), ("e\u0301te\u0301", None, "two\nlines")]
    assert click.unstyle(table(("name", "status", "n"), rows)).splitlines() == [
        "NAME    STATUS  N",
        "日本語  failed  1",
        "e\u0301te\u0301     -       two lines",
    ]


def test_the_last_column_is_cut_only_on_a_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    rows = [("1", "x" * 100)]
    monkeypatch.setattr("sys.stdout.isatty", lambda: False)
    assert table(("id", "text"), rows, fit=True).endswith("x" * 100)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert table(("id", "text"), rows, fit=True).splitlines()[1] == "1   " + "x" * 35 + "…"


@tables.table(
    "escape",
    {
        "clear screen": "\x1b[2J",
        "window title": "\x1b]0;title\x07",
        "one-byte control sequence": "\x9b2J",
        "backspace": "\x08",
        "carriage return": "\r",
        "right-to-left override": "\u202e",
    },
)
def test_outside_text_cannot_drive_the_terminal(escape):
    text = f"before{escape}after"
    for shown in (safe(text), table(("a",), [(text,)]), details([("a", text)]), section("a", text)):
        assert escape[0] not in shown.partition("before")[2]
        assert shown.endswith("after")


def test_details_leave_out_what_is_unknown_and_indent_further_lines():
    assert click.unstyle(details([("Next", "a\nb"), ("Reason", None)])) == "Next  a\n      b"
