"""How the readers' time and memory grow with a document's size: `python -m benchmarks.readers`.

Each shape is read at two sizes, each in a new process. To add a format, add a function to `SHAPES`.
"""

import json
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import click

from benchmarks.table import table
from veille import VeilleError
from veille.changes.compare import ParsedSource
from veille.editing.job_files.entries import read_entries
from veille.jobs.source import Source
from veille.ledger import outline
from veille.sources.fetched import Fetched

URL = "https://example.org/source"
FACTOR = 4
LEGEND = f"""\
Growth: the CPU time at {FACTOR} times the size, over the time at the first size. Linear is about {FACTOR}.
Memory: what reading adds to the peak of the process."""


def _repeat(row: str, count: int) -> str:
    return "".join(row.replace("#", str(number)) for number in range(count))


def _feed(entry: str, count: int) -> str:
    return f"<rss><channel>{_repeat(f'<item><title>Entry #</title>{entry}</item>', count)}</channel></rss>"


def _calendar(events: str) -> str:
    return f"BEGIN:VCALENDAR\n{events}END:VCALENDAR\n"


# Each gives a document of so many rows.
SHAPES: dict[str, Callable[[int], str]] = {
    "HTML table": lambda n: "<html><table>" + _repeat("<tr><td><a href=/#>Row #</a><td>$#", n),
    "HTML picture links": lambda n: "<html>" + _repeat("<p><a href=/#.pdf><img src=/#.png></a>", n),
    "HTML unclosed fonts": lambda n: "<html>" + _repeat("<p><font color=#>Row #", n // 4),
    "HTML options": lambda n: "<html><select>" + _repeat("<option>Choice #", n),
    "HTML deep nesting": lambda n: "<html>" + _repeat("<div><div>Row #", n),
    "HTML attributes": lambda n: f"<html><p {_repeat('a#=1 ', n)}>Row",
    "RSS": lambda n: _feed("<link>/#</link><description>One&lt;br&gt;two</description>", n),
    "RSS with bare tags": lambda n: _feed("<description>One<br>two & three</description>", n),
    "RSS with unclosed fields": lambda n: _feed("<description>One", n),
    "JSON records": lambda n: json.dumps([{"id": at, "name": f"Row {at}"} for at in range(n)]),
    "CSV rows": lambda n: "name,price\n" + _repeat("Row #,#\n", n),
    "CSV columns": lambda n: (_repeat("a#,", n) + "z\n") * 3,
    "iCalendar events": lambda n: _calendar(_repeat("BEGIN:VEVENT\nUID:#\nSUMMARY:Row #\nEND:VEVENT\n", n)),
    "iCalendar parameters": lambda n: _calendar("BEGIN:VEVENT\nA" + _repeat(';B#="c"', n) + "\nEND:VEVENT\n"),
    "job file, YAML": lambda n: _repeat("- name: job #\n  schedule: 1h\n", n // 16),
    "job file, TOML": lambda n: _repeat('[[jobs]]\nname = "job #"\nschedule = "1h"\n', n // 16),
    "report bullets": lambda n: _repeat("News #:\n- Story #\n  Why it matters: #\n", n),
    "report lines": lambda n: _repeat("Story #\nPrice: #\n", n),
    "report paragraph": lambda n: _repeat("and so the line [#]( runs on, until it has to be wrapped\n", n),
}
# By the start of a shape's name. Any other shape is a watched source.
READERS: dict[str, Callable[[str], object]] = {"job file": read_entries, "report": outline.parse}


class Cost(NamedTuple):
    kilobytes: int
    seconds: float
    megabytes: float
    refused: bool


def measure(shape: str, rows: int) -> Cost:
    _is_refused(shape, SHAPES[shape](16).encode())  # loads the libraries
    body = SHAPES[shape](rows).encode()
    peak, started = _peak_megabytes(), time.process_time()
    refused = _is_refused(shape, body)
    return Cost(len(body) // 1000, time.process_time() - started, _peak_megabytes() - peak, refused)


def _is_refused(shape: str, body: bytes) -> bool:
    read = next((reader for name, reader in READERS.items() if shape.startswith(name)), None)
    try:
        if read:
            read(body.decode())
        else:
            ParsedSource(Source(address=URL), Fetched(body, url=URL)).compare_with(b"")
    except VeilleError:
        return True
    return False


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def _row(shape: str, rows: int) -> list[str]:
    costs = []
    for count in (rows, rows * FACTOR):
        with ProcessPoolExecutor(1) as process:
            costs.append(process.submit(measure, shape, count).result())
    small, large = costs
    return [
        f"{shape} (refused)" if large.refused else shape,
        f"{small.kilobytes:,} → {large.kilobytes:,}",
        f"{small.seconds:.2f} → {large.seconds:.2f}",
        f"{large.seconds / small.seconds:.1f}",
        f"{small.megabytes:.0f} → {large.megabytes:.0f}",
    ]


@click.command(help=__doc__)
@click.option("--rows", default=4_000, type=click.IntRange(100), help="The first size.", show_default=True)
@click.option("--only", multiple=True, type=click.Choice(list(SHAPES)), help="Read only this shape.")
def main(rows: int, only: tuple[str, ...]) -> None:
    header = ["Shape", "Size, KB", "CPU, s", "Growth", "Memory, MB"]
    click.echo(f"{table(header, [_row(shape, rows) for shape in only or SHAPES])}\n\n{LEGEND}")


if __name__ == "__main__":
    main()
