"""Replay 30 days with a model that restates all it knows, with and without the ledger.

FOLDER holds page histories, whose feed titles join the made-up items as distinct items that look alike.
"""

import os
import random
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import click
from lxml import etree

from benchmarks import histories
from benchmarks.table import table
from veille import Veille, VeilleError
from veille.engine import sifting
from veille.settings import Home
from veille.store.opening import open_store

MAX_TITLES = 90
# The ways in which one fact is put. They are sentences, not swaps from the ledger's word lists.
FACTS = [
    (
        "{0} released version 2.{1}.0 with offline mode",
        "{0} has released v2.{1}.0, which includes offline mode",
        "Version 2.{1}.0 of {0} is out, with offline mode",
        "{0} just shipped 2.{1}.0 with an offline mode",
    ),
    (
        "{0} raised the price of its {1} TB plan",
        "{0} has increased the price of the {1} TB plan",
        "The price of the {1} TB plan was raised by {0}",
        "{0} raises prices for its {1} TB plan",
    ),
    (
        "{0} fixed a crash in the exporter (issue {1})",
        "A crash in the exporter was fixed by {0} (issue {1})",
        "{0} has now resolved a crash in its exporter, issue {1}",
        "{0} fixes exporter crash (issue {1})",
    ),
    (
        "{0} is hiring {1} engineers in Lisbon",
        "In Lisbon, {0} is hiring {1} engineers",
        "{0} is currently hiring {1} engineers in Lisbon",
        "{0} is recruiting {1} engineers in Lisbon",
    ),
]
NAMES = ("Acme", "Globex", "Initech")
STYLES = ("- **{}**", "* {}.", "1. {}", "• 🚀 {}", "- _{}_")
HEADINGS = ("# Daily digest, {:%B %d}", "Here is what I found today:", "## Updates for {:%Y-%m-%d}")


def feed_titles(folder: Path) -> list[str]:
    """Titles that differ in their letters or digits. Sorting keeps those that look alike together."""
    titles = {}
    for history in map(histories.load, histories.find(folder)):
        for _, body in history.snapshots if "xml" in history.content_type else ():
            root = etree.fromstring(body, etree.XMLParser(recover=True, resolve_entities=False))
            for title in () if root is None else root.iterfind(".//item/title"):
                titles[re.sub(r"\W", "", (title.text or "").casefold())] = " ".join(
                    (title.text or "").split()
                )
    return [titles[key] for key in sorted(titles) if key]


def facts(titles: Sequence[str], days: int) -> list[tuple[str, ...]]:
    start = max(len(titles) - MAX_TITLES, 0) // 2
    made = [
        tuple(way.format(NAMES[at % len(NAMES)], at // 12 + 2) for way in FACTS[at % len(FACTS)])
        for at in range(3 * days)
    ]
    known = [*made, *((title,) for title in titles[start : start + MAX_TITLES])]
    random.Random(0).shuffle(known)
    return known


@contextmanager
def _product(clock: list[datetime]) -> Iterator[tuple[Veille, Any]]:
    neutral = {k: v for k, v in os.environ.items() if not re.search("^VEILLE_|_PROXY$", k, re.IGNORECASE)}
    with TemporaryDirectory() as home, import_module("tests.support.model").ScriptedModel() as model:
        ours = {"VEILLE_HOME": home, "VEILLE_BASE_URL": model.url, "VEILLE_MODEL": "scripted"}
        with patch.dict(os.environ, neutral | ours, clear=True), Veille(clock=lambda: clock[0]) as veille:
            yield veille, model


def replay(known: Sequence[tuple[str, ...]], days: int, *, ledger: bool) -> Counter[tuple[str, bool]]:
    """How many lines of each kind were delivered, and how many not."""
    chance, clock = random.Random(1), [datetime.now(UTC)]
    counts: Counter[tuple[str, bool]] = Counter()
    with _product(clock) as (veille, model):
        job = veille.jobs.create("every 1d", "What is new?", continuity=True, allow_repeats=not ledger)
        for day in range(days):
            old, end = len(known) * day // days, len(known) * (day + 1) // days
            lines = [(f"- {ways[0]}", "new") for ways in known[old:end]]
            lines += [_restate(ways, chance) for ways in known[:old]]
            chance.shuffle(lines)
            model.script("\n".join([chance.choice(HEADINGS).format(clock[0]), "", *dict(lines)]))
            delivered = (veille.runs.now(job.id).report or "").splitlines()
            counts.update((kind, line in delivered) for line, kind in lines)
            clock[0] += timedelta(days=1)
    return counts


def _restate(ways: tuple[str, ...], chance: random.Random) -> tuple[str, str]:
    kind = chance.choice(["verbatim", "restyled", "reworded"][: 3 if ways[1:] else 2])
    if kind == "restyled":
        return chance.choice(STYLES).format(ways[0]), kind
    return f"- {chance.choice(ways[1:]) if kind == 'reworded' else ways[0]}", kind


def _alike(numbers: range) -> str:
    return "\n".join(f"- Package number {number} of the toolkit costs ${number % 90}" for number in numbers)


def _sift_once(home: str, job_id: str, size: int) -> tuple[float, int, int]:
    db = open_store(Home(home))
    report = f"{_alike(range(0, size, max(size // 20, 1)))}\n{_alike(range(size, size + 5))}"
    start = time.perf_counter()
    sifted = sifting.sift(db, job_id, report, datetime.now(UTC))
    return time.perf_counter() - start, len(sifted.suppressed), len(sifting.view(db, job_id))


def speed(size: int) -> str:
    """Sift 20 old items and 5 new ones, in a fresh process, against `size` items that all look alike."""
    with _product([datetime.now(UTC)]) as (veille, _):
        job, db = veille.jobs.create("every 1d", "What is new?"), open_store(veille.home)
        for start in range(0, size, 5000):
            sifting.remember(db, job.id, _alike(range(start, min(start + 5000, size))), datetime.now(UTC))
        db.close()
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            seconds, dropped, view = fresh.submit(_sift_once, str(veille.home.path), job.id, size).result()
    return f"Against {size:,} items: {seconds * 1000:.0f} ms, {dropped} dropped, view of {view:,} characters"


@click.command(help=__doc__)
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--days", type=click.IntRange(min=0), default=30, help="0 skips the replay.")
@click.option("--items", type=click.IntRange(min=0), default=100_000, help="0 skips the timing.")
def main(folder: Path | None, days: int, items: int) -> None:
    try:
        known = facts(feed_titles(folder) if folder else [], days)
    except VeilleError as error:
        raise click.ClickException(str(error)) from error
    if days:
        both = [replay(known, days, ledger=ledger) for ledger in (False, True)]
        rows = [
            [f"{kind.capitalize()} {'items lost' if kind == 'new' else 'repeats delivered'}"]
            + [f"{c[kind, kind != 'new']:,} of {c[kind, True] + c[kind, False]:,}" for c in both]
            for kind in ("new", "verbatim", "restyled", "reworded")
        ]
        click.echo(table(["", "Without the ledger", "With it"], rows))
    if items:
        click.echo(speed(items))


if __name__ == "__main__":
    main()
