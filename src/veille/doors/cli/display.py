"""Lay text out for a terminal. Whatever passes through here is text: it cannot drive the terminal."""

import sys
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import click

from veille.jobs.durations import format_duration
from veille.util.text import clean, without_overrides

GAP = "  "
MIN_LAST_COLUMN = 24

_COLOURS = {
    **dict.fromkeys(("reported", "sent"), "green"),
    **dict.fromkeys(("paused", "pending", "missed", "interrupted"), "yellow"),
    **dict.fromkeys(("failed", "blocked", "open"), "red"),
    "running": "cyan",
}


class State(str):
    """A cell that holds a state or a status, and is coloured by it."""


Cell = str | int | None


def safe(text: str) -> str:
    return text if text.isprintable() else without_overrides(clean(text))


def line(text: str) -> str:
    if text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join(safe(text).split())


@lru_cache(maxsize=64)
def coloured(state: str) -> str:
    return click.style(state, fg=_COLOURS[state]) if state in _COLOURS else state


def when(moment: datetime, zone: str | None = None, now: datetime | None = None) -> str:
    """A time in words, by the clocks of `zone` or of this machine: "tomorrow 07:00 CET (in 9h12m)"."""
    now = now or datetime.now(UTC)
    clocks = ZoneInfo(zone) if zone else None
    local = moment.astimezone(clocks)
    day = _day(local.date(), now.astimezone(clocks).date())
    clock = f"{local.time().isoformat('seconds' if local.second else 'minutes')} {local.tzname()}"
    distance = format_duration(abs(moment - now), units=2)
    return f"{day} {clock} ({f'in {distance}' if moment > now else f'{distance} ago'})"


def table(headings: Sequence[str], rows: Iterable[Sequence[Cell]], *, fit: bool = False) -> str:
    """Aligned columns, one line a row. With `fit`, the last column is cut at the edge of a terminal."""
    *columns, last = (
        [_plain(cell) for cell in column] for column in zip(map(str.upper, headings), *rows, strict=True)
    )
    widths = [_widest(column) + len(GAP) for column in columns]
    if fit and sys.stdout.isatty():
        import shutil

        room = max(shutil.get_terminal_size().columns - sum(widths), MIN_LAST_COLUMN)
        last = [_cut(cell, room) for cell in last]
    padded = map(_padded, [*columns, last], [*widths, 0])
    head, *body = map("".join, zip(*padded, strict=True))
    return "\n".join([click.style(head, bold=True), *body])


def details(pairs: Iterable[tuple[str, Cell]]) -> str:
    """Labels and their values, one under another. A label whose value is None is left out."""
    known = [(label, value) for label, value in pairs if value is not None]
    width = max(len(label) for label, _ in known) + len(GAP)
    lines = []
    for label, value in known:
        text = coloured(value) if isinstance(value, State) else safe(str(value))
        lines.append(click.style(label.ljust(width), dim=True) + text.replace("\n", "\n" + " " * width))
    return "\n".join(lines)


def section(title: str, body: str | None) -> str:
    """A titled block to append, or nothing without a body. The indent keeps it from posing as a title."""
    if not body:
        return ""
    indented = "\n".join(GAP + each if each else "" for each in safe(body).splitlines())
    return f"\n\n{click.style(title, bold=True)}\n{indented}"


@lru_cache(maxsize=512)
def _day(day: date, today: date) -> str:
    near = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((day - today).days)
    return near or f"{day:%a} {day.day} {day:%b}" + (f" {day.year}" if day.year != today.year else "")


def _plain(cell: Cell) -> str:
    if cell is None:
        return "-"
    return cell if isinstance(cell, State) else line(str(cell))


def _padded(column: list[str], width: int) -> list[str]:
    if State not in map(type, column) and "".join(column).isascii():
        return [text.ljust(width) for text in column]
    return [
        (coloured(text) if isinstance(text, State) else text) + " " * (width - _width(text))
        for text in column
    ]


def _widest(column: list[str]) -> int:
    return max(map(len if "".join(column).isascii() else _width, column))


def _width(text: str) -> int:
    """How many columns of a terminal the text fills."""
    if text.isascii():
        return len(text)
    spacing = (each for each in text if unicodedata.category(each) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in spacing)


def _cut(text: str, width: int) -> str:
    if _width(text) <= width:
        return text
    text = text[:width]
    while _width(text) >= width:
        text = text[:-1]
    return f"{text}…"
