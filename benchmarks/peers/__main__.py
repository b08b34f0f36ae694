"""veille beside its peers: `python -m benchmarks.peers [--only ROW]... [--repeat N] [--json]`."""

import json
import os
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict
from statistics import median

import click

from benchmarks.peers.measuring import Result, Series, compare
from benchmarks.peers.rows import ROWS
from benchmarks.peers.world import Sizes
from benchmarks.table import table

HEADER = ("Work", "veille", "Peer", "Its figure", "Times less (range)", "Target", "Met")


def report(results: Sequence[Result]) -> str:
    remarks = dict.fromkeys(
        f"{result.work}; {series.name}: {remark}"
        for result in results
        for series in (result.veille, result.peer)
        for remark in ([f"not measured: {series.not_measured}"] if series.not_measured else series.notes)
    )
    load = f"Load average over the last five minutes: {os.getloadavg()[1]:.1f}, on {os.cpu_count()} cores."
    return "\n".join([table(HEADER, [_cells(result) for result in results]), "", load, *remarks])


def _cells(result: Result) -> tuple[str, ...]:
    ours, theirs = (_figure(series, result.unit) for series in (result.veille, result.peer))
    ratio = result.ratio
    times = f"{_number(ratio.median)} ({_number(ratio.low)} to {_number(ratio.high)})" if ratio else ""
    met = {True: "yes", False: "no", None: ""}[result.met]
    return result.work, ours, result.peer.name, theirs, times, result.target, met


def _figure(series: Series, unit: str) -> str:
    return f"{_number(median(series.samples))} {unit}" if series.samples else "not measured"


def _number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


@click.command()
@click.option("--only", type=click.Choice(list(ROWS)), multiple=True, help="Measure this row; repeatable.")
@click.option("--repeat", type=click.IntRange(1), default=3, show_default=True, help="Samples of each side.")
@click.option("--json", "as_json", is_flag=True, help="Print every sample, as JSON.")
def main(only: tuple[str, ...], repeat: int, as_json: bool) -> None:
    """Measure veille and its peers on the same work. The first run installs them in ~/.cache/veille-peers."""
    if sys.platform != "linux":
        raise click.ClickException("This benchmark reads /proc. Run it on Linux.")
    results: list[Result] = []
    for name in dict.fromkeys(only or ROWS):
        began = time.monotonic()
        results += (row := compare(ROWS[name], Sizes(), repeat))
        for result in row:  # at once, so that a run that is cut short keeps its figures
            click.echo(" | ".join(_cells(result)), err=True)
        click.echo(f"{name}: {time.monotonic() - began:.0f} s", err=True)
    click.echo(json.dumps([asdict(each) for each in results], indent=2) if as_json else report(results))


if __name__ == "__main__":
    main()
