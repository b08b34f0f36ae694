"""Replay labelled series of briefings through the pipeline, and count repeats dropped and news lost.

FOLDER holds one .tar.xz archive for each series: 0.md, 1.md, ... and series.json, with the labels.
Each series is replayed with the judge off, and with the judge that an option names.
"""

import json
import os
import random
import re
import tarfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from importlib import import_module
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import click

from benchmarks.table import table
from veille import Veille
from veille.ledger import candidates, items, outline, sifting
from veille.settings import Home
from veille.store.ledger import JobLedger
from veille.store.opening import open_store

START = datetime(2030, 1, 1, 8, tzinfo=UTC)
COLUMNS = {"repeat": "Repeats dropped", "update": "Updates lost", "new": "New items lost"}

# Takes the instructions and the question. None means that it has no answer yet.
Answerer = Callable[[str, str], str | None]


@dataclass(frozen=True)
class Series:
    name: str
    reports: Sequence[str]
    labels: Sequence[dict[str, Any]]
    labelled_by: str = "model"


@dataclass
class Replay:
    sent: list[str] = field(default_factory=list)
    sizes: list[float] = field(default_factory=list)  # of each run's questions, against its report
    warnings: int = 0
    is_waiting: bool = False


def load(archive: Path) -> Series:
    with tarfile.open(archive) as tar:
        files = {
            Path(each.name).name: file.read().decode() for each in tar if (file := tar.extractfile(each))
        }
    about = json.loads(files["series.json"])
    reports = [files[f"{number}.md"] for number in range(sum(name.endswith(".md") for name in files))]
    return Series(archive.name.split(".")[0], reports, about["labels"], about.get("labelled_by", "model"))


def recorded(folder: Path) -> Answerer:
    """Read HASH.answer.txt. If there is none, write HASH.question.txt, as a model would get it."""

    def answer(instructions: str, question: str) -> str | None:
        text = f"{instructions}\n\n{question}\n"
        name = sha256(text.encode()).hexdigest()[:16]
        if (file := folder / f"{name}.answer.txt").exists():
            return file.read_text(encoding="utf-8")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.question.txt").write_text(text, encoding="utf-8")
        click.echo(f"Waiting for {file}, the answer to {name}.question.txt")
        return None

    return answer


def credulous(_: str, question: str) -> str:
    asked = json.loads(question.split("\n")[1])["items"]
    return json.dumps({"repeats": [item["id"] for item in asked]})


def knowing(series: Series) -> Answerer:
    """A judge that knows the labels. It shows what the code allows a perfect one to drop."""

    def answer(_: str, question: str) -> str:
        asked = json.loads(question.split("\n")[1])
        day = (datetime.fromisoformat(asked["today"]).date() - START.date()).days
        labels = [each for each in series.labels if each["report"] == day]
        repeats = [
            item["id"]
            for item in asked["items"]
            if {each["label"] for each in labels if each["marker"] in item["now"]} == {"repeat"}
        ]
        return json.dumps({"repeats": repeats})

    return answer


@contextmanager
def _product(judge: str, clock: Callable[[], datetime]) -> Iterator[tuple[Veille, Any]]:
    """A fresh home, and a scripted model that writes the reports. Providers' keys stay, for a real judge."""
    neutral = {name: value for name, value in os.environ.items() if not name.startswith("VEILLE_")}
    with TemporaryDirectory() as home, import_module("tests.support.model").ScriptedModel() as model:
        ours = {"VEILLE_HOME": home, "VEILLE_BASE_URL": model.url, "VEILLE_MODEL": "scripted"}
        ours |= {"VEILLE_JUDGE_MODEL": judge, "VEILLE_TIMEZONE": "UTC", "NO_PROXY": "127.0.0.1"}
        with patch.dict(os.environ, neutral | ours, clear=True), Veille(clock=clock) as veille:
            yield veille, model


def replay(series: Series, judge: Answerer | str) -> Replay:
    """One report a day. `judge` answers at the wire, or is a value of VEILLE_JUDGE_MODEL."""
    result = Replay()
    asked: list[int] = []

    def answer(request: dict[str, Any]) -> str:
        assert callable(judge)
        instructions, question = (message["content"] for message in request["messages"])
        asked.append(len(instructions) + len(question))
        verdict = judge(instructions, question)
        result.is_waiting |= verdict is None
        return verdict or '{"repeats": []}'

    def today() -> datetime:
        return START + timedelta(days=len(result.sent))

    with _product("" if callable(judge) else judge, today) as (veille, model):
        model.default = answer
        job = veille.jobs.create("every 1d", "What is new?", continuity=True, fetch="any")
        for report in series.reports:
            model.script(report)
            run = veille.runs.now(job.id)
            if run.error:
                raise click.ClickException(f"{series.name}: {run.error}")
            if result.is_waiting:
                break
            result.sent.append(run.report or "")
            result.sizes.append(sum(asked) / len(report))
            result.warnings += len(run.warnings)
            asked.clear()
    return result


def count(series: Series, result: Replay) -> Counter[tuple[str, bool]]:
    """How many items of each label were left out, and how many were not."""
    return Counter(
        (label["label"], label["marker"] not in result.sent[label["report"]]) for label in series.labels
    )


def _rows(judge: str, results: Sequence[tuple[Series, Replay]]) -> Iterator[list[str]]:
    groups = {series.name: [(series, result)] for series, result in results}
    for series, result in results:
        groups.setdefault(f"All labelled by {series.labelled_by}", []).append((series, result))
    for name, group in groups.items():
        counts: Counter[tuple[str, bool]] = sum((count(*each) for each in group), Counter())
        figures = [
            f"{counts[label, True]} of {counts[label, True] + counts[label, False]}" for label in COLUMNS
        ]
        size = max(size for _, result in group for size in result.sizes)
        refused = sum(result.warnings for _, result in group)
        yield [name, judge, *figures, f"{size:.2f}" if size else "", str(refused)]


def _invented(count: int) -> list[str]:
    """Items of 30 words, drawn from 20,000 with the frequencies of a natural language, and a link each."""
    chance = random.Random(0)
    words = ["".join(chance.choices("aeioubcdfgklmnprstv", k=chance.randint(3, 9))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return [
        f"{' '.join(chance.choices(words, cum_weights=weights, k=30))} https://news.example/{number}"
        for number in range(count)
    ]


def _find_once(home: str, job_id: str, retold: dict[str, str]) -> tuple[float, int]:
    db, report = open_store(Home(home)), "\n".join(f"- {text}" for text in retold)
    start = time.process_time()
    found = candidates.find(items.find(report, outline.parse(report)), JobLedger(db, job_id))
    seconds = time.process_time() - start
    hits = sum(any(each.entry.text == retold[item.text] for each in found[item]) for item in found)
    return seconds, hits


def speed(size: int) -> str:
    """Find 25 items from all over the history, each with 20 of its 30 words and no link, in a new process."""
    texts, chance = _invented(size), random.Random(1)
    retold = {
        " ".join(chance.sample(text.split()[:-1], 20)): text for text in texts[:: max(size // 25, 1)][:25]
    }
    with _product("off", lambda: START) as (veille, _):
        job, db = veille.jobs.create("every 1d", "What is new?"), open_store(veille.home)
        for start in range(0, size, 5000):
            sifting.remember(
                db, job.id, "\n".join(f"- {text}" for text in texts[start : start + 5000]), START
            )
        db.close()
        megabytes = (veille.home.path / "veille.db").stat().st_size / 1e6
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            seconds, hits = fresh.submit(_find_once, str(veille.home.path), job.id, retold).result()
    return (
        f"Candidates for {len(retold)} items among {size:,} ({megabytes:.0f} MB):"
        f" {seconds * 1000:.0f} ms of CPU, {hits} found"
    )


@click.command(help=__doc__)
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--verdicts", type=click.Path(file_okay=False, path_type=Path), help=recorded.__doc__)
@click.option("--model", metavar="PROVIDER:NAME", help="Ask this model, with its key from the environment.")
@click.option("--labels", is_flag=True, help=knowing.__doc__)
@click.option("--bad-judges", is_flag=True, help="Also one that calls all a repeat, and one that rambles.")
@click.option(
    "--sent", type=click.Path(file_okay=False, path_type=Path), help="Keep the sifted reports here."
)
@click.option("--items", "size", type=click.IntRange(min=0), default=100_000, help="0 skips the timing.")
def main(
    folder: Path | None,
    verdicts: Path | None,
    model: str | None,
    labels: bool,
    bad_judges: bool,
    sent: Path | None,
    size: int,
) -> None:
    everything = [load(archive) for archive in sorted(folder.glob("*.tar.xz"))] if folder else []
    if folder and not everything:
        raise click.ClickException(f"{folder} holds no series. Give a folder of .tar.xz archives.")
    judges: dict[str, Answerer | str] = {"recorded": recorded(verdicts)} if verdicts else {}
    judges |= {"labels": "labels"} if labels else {}
    judges |= {model: model} if model else {}
    judges |= {"credulous": credulous, "nonsense": lambda *_: "Yes, 1 and 2."} if bad_judges else {}
    rows: list[list[str]] = []
    for name, judge in (judges | {"off": "off"}).items():
        results = [(each, replay(each, knowing(each) if judge == "labels" else judge)) for each in everything]
        if waiting := sum(result.is_waiting for _, result in results):
            click.echo(f"{waiting} series wait. Write the answers, and run this again.")
            return  # no figure yet, so that whoever answers learns nothing of the labels
        rows += _rows(name, results)
        if sent:
            _keep(sent / re.sub(r"\W", "-", name), results)
    if rows:
        click.echo(
            table(["Series", "Judge", *COLUMNS.values(), "Question / report", "Answers refused"], rows)
        )
    if size:
        click.echo(speed(size))


def _keep(folder: Path, results: Sequence[tuple[Series, Replay]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for series, result in results:
        for number, report in enumerate(result.sent):
            (folder / f"{series.name}-{number}.md").write_text(report, encoding="utf-8")


if __name__ == "__main__":
    main()
