"""What a changed page costs as it grows: `python -m benchmarks.scale`.

Each page is measured in a process of its own: a baseline run, then the timed run, with one record edited.
Memory is how far both runs raise the process's peak, after a small page has loaded every library.
"""

import json
import random
import resource
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from multiprocessing import get_context

import click

from benchmarks.rig import watching
from benchmarks.table import table
from veille.sources.heavy import stop_idle_readers

MB = 1_000_000
WARM_UP_BYTES = 5_000
EDIT = "recall"  # as long as each of the words, so that both pages hold the same records
WORDS = ("letter", "parcel", "bridge", "notice", "garden", "window", "supply", "market", "engine", "timber")


@dataclass(frozen=True)
class Shape:
    """A page is `opening`, then as many records as fit, then `closing`."""

    content_type: str
    opening: str
    record: str
    separator: str
    closing: str


SHAPES = {
    "html": Shape(
        "text/html; charset=utf-8",
        "<!doctype html><title>Catalogue</title><main><h1>Catalogue</h1>",
        '<section><h2><a href="/parts/{n}">Part {n}</a></h2><p>{text}.</p><p>${price}</p></section>',
        "\n",
        "</main>",
    ),
    "feed": Shape(
        "application/rss+xml",
        '<?xml version="1.0"?><rss version="2.0"><channel><title>Catalogue</title>',
        "<item><guid>urn:part:{n}</guid><title>Part {n}</title><link>https://example.org/parts/{n}</link>"
        "<description>{text}, at ${price}.</description></item>",
        "\n",
        "</channel></rss>",
    ),
    "json": Shape(
        "application/json",
        '{"parts": [',
        '{{"id": {n}, "name": "Part {n}", "description": "{text}", "price": {price}}}',
        ",\n",
        "]}",
    ),
}


@dataclass(frozen=True)
class Cost:
    kind: str
    megabytes: float
    cpu_seconds: float
    peak_megabytes: float
    error: str | None  # a cost means nothing unless the edit was found


def page(shape: Shape, size: int, *, edited: bool) -> bytes:
    """About `size` bytes. It is built in place, so that making it adds little to the peak."""
    chance = random.Random(0)
    body, n = bytearray(shape.opening.encode()), 0
    while len(body) < size:
        words = chance.choices(WORDS, k=24)
        if edited and len(body) > size // 2:
            words[12], edited = EDIT, False
        record = shape.record.format(n=n, text=" ".join(words), price=chance.randrange(1, 999))
        body += ((shape.separator if n else "") + record).encode()
        n += 1
    return bytes(body + shape.closing.encode())


def measure(kind: str, megabytes: float) -> Cost:
    shape, size = SHAPES[kind], int(megabytes * MB)
    _cost_of_edit(shape, WARM_UP_BYTES)
    floor = _peak_bytes()
    seconds, error = _cost_of_edit(shape, size)
    return Cost(kind, megabytes, round(seconds, 3), round((_peak_bytes() - floor) / MB, 1), error)


def _cost_of_edit(shape: Shape, size: int) -> tuple[float, str | None]:
    with watching(shape.content_type) as rig:
        baseline, _ = rig.run(page(shape, size, edited=False))
        body = page(shape, size, edited=True)
        started = _cpu_seconds()
        run, change = rig.run(body)
        seconds = _cpu_seconds() - started
    return seconds, baseline.error or run.error or (None if EDIT in change else "The edit was missed.")


def _usages() -> list[resource.struct_rusage]:
    """Of this process and of those that read large sources for it, which count only once they have ended."""
    stop_idle_readers()
    return [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]


def _cpu_seconds() -> float:
    return sum(usage.ru_utime + usage.ru_stime for usage in _usages())


def _peak_bytes() -> int:
    return sum(usage.ru_maxrss for usage in _usages()) * (1 if sys.platform == "darwin" else 1024)


def _measure_apart(kind: str, megabytes: float) -> Cost:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(measure, kind, megabytes).result()


def _table(costs: Sequence[Cost]) -> str:
    rows = [[c.kind, f"{c.megabytes:g}", f"{c.cpu_seconds:.2f}", f"{c.peak_megabytes:.0f}"] for c in costs]
    return table(["Kind", "Size (MB)", "CPU (s)", "Added peak memory (MB)"], rows)


@click.command(help=__doc__)
@click.option("--only", multiple=True, type=click.Choice(list(SHAPES)), help="Measure only this kind.")
@click.option(
    "--size",
    "sizes",
    multiple=True,
    type=click.FloatRange(0.01, 100),
    default=(1, 10),
    show_default=True,
    help="In MB. May be repeated.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
def main(only: tuple[str, ...], sizes: tuple[float, ...], as_json: bool) -> None:
    costs = [_measure_apart(kind, size) for kind in only or SHAPES for size in sizes]
    click.echo(json.dumps([asdict(cost) for cost in costs], indent=2) if as_json else _table(costs))
    if errors := [f"{cost.kind}, {cost.megabytes:g} MB: {cost.error}" for cost in costs if cost.error]:
        raise click.ClickException("\n".join(errors))


if __name__ == "__main__":
    main()
