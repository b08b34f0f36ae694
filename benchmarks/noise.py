"""How well the monitor tells a change from noise: `python -m benchmarks.noise [FOLDER]`.

Each history is replayed with one run a step and no per-page settings. Text that a run carries over
therefore counts against the step that it lands on.

Without FOLDER, it replays the invented histories in `benchmarks/pages`. With it, their total stands beside
the folder's.

Give a new noise rule a step in `benchmarks/pages/guards`, which `tests/benchmarks/test_noise.py` replays.
"""

import json
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass, replace
from datetime import datetime
from pathlib import Path

import click
from selectolax.lexbor import LexborHTMLParser

from benchmarks import histories
from benchmarks.articles import Articles, as_listed, is_told_once
from benchmarks.histories import Fault, History, Step
from benchmarks.rig import watching
from benchmarks.table import table
from veille import VeilleError
from veille.changes.compare import ParsedSource
from veille.changes.learning import MOVES_TO_LEARN
from veille.jobs.source import Source
from veille.sources.fetched import Fetched

EXCERPT_CHARS = 1200
URL = "http://127.0.0.1/"
LEGEND = """\
Missed: a real change that did not wake the model. Unseen: its `must_contain` did not reach the model.
Learning: false wakes that only told one of the first two moves of places that the history goes on to learn.
Articles: new ones, in steps that are changes. Told once: as one finding, with its own headline and link.
Body hash, Text hash: false wakes of a hash of the body, and of its visible text.
Prompt bytes: the changes that the model would get, after the first run.
Invented: the total of the histories in benchmarks/pages, shown beside that of another folder."""


@dataclass(frozen=True)
class Outcome:
    """What one step did to the product and to the two baselines."""

    step: Step
    change: str
    error: str | None
    body_differs: bool
    text_differs: bool
    is_learning: bool = False
    articles: int = 0
    mistold: Sequence[str] = ()  # the headlines of those that were not told once

    @property
    def missed(self) -> bool:
        return self.step.label == "change" and not self.change

    @property
    def unseen(self) -> bool:
        wanted = _squeeze(self.step.must_contain or "")
        return self.step.label == "change" and wanted not in _squeeze(self.change)

    @property
    def false_wake(self) -> bool:
        return self.step.label == "noise" and bool(self.change)

    @property
    def fault(self) -> Fault | None:
        faults: dict[Fault, object] = {
            "failed": self.error,
            "missed": self.missed,
            "unseen": self.unseen,
            "false wake": self.false_wake,
        }
        return next((name for name, found in faults.items() if found), None)


Replays = dict[str, list[Outcome]]


@dataclass(frozen=True)
class Score:
    changes: int
    missed: int
    unseen: int
    noise: int
    false_wakes: int
    learning: int
    articles: int
    told_once: int
    body_hash: int
    text_hash: int
    failed: int
    prompt_bytes: int


def replay(history: History) -> Iterator[Outcome]:
    last_body, last_text = None, None
    outcomes, times, articles = [], [], Articles()
    with watching(history.content_type) as rig:
        for step, body in history.snapshots:
            run, change = rig.run(body, step.time)
            text, findings = _visible_text(body, history.content_type), rig.new_findings()
            ended_well = run.status in ("reported", "silent", "unchanged")
            error = None if ended_well else run.error or run.status
            new = articles.new_in(body) if "html" in history.content_type else {}
            new = new if step.new_articles is None else as_listed(step.new_articles)
            new = new if step.label == "change" else {}
            mistold = [min(names) for link, names in new.items() if not is_told_once(link, names, findings)]
            differs = body != last_body, text != last_text
            outcome = Outcome(step, change if ended_well else "", error, *differs, False, len(new), mistold)
            outcomes.append(outcome)
            times.append(rig.now)
            last_body, last_text = body, text
    learning = _learning_steps(history, times) if any(each.false_wake for each in outcomes) else ()
    return (replace(each, is_learning=at in learning) for at, each in enumerate(outcomes))


def _learning_steps(history: History, times: Sequence[datetime]) -> set[int]:
    """A run does not say what it is learning, so the history is compared once more, without a job."""
    stored, trials, learned_at = b"", {}, dict[str, int]()
    for at, (_, body) in enumerate(history.snapshots):
        with suppress(VeilleError):
            parsed = ParsedSource(Source(address=URL), Fetched(body, history.content_type, URL))
            comparison = parsed.compare_with(stored, now=times[at])
            stored, trials[at] = comparison.baseline.pack(), comparison.lesson.on_trial
            moves = comparison.baseline.places.moves
            learned_at |= {place: at for place in moves if moves[place] >= MOVES_TO_LEARN}

    def is_learned(places: Sequence[str], since: int) -> bool:
        return any(learned_at.get(place, -1) >= since for place in places)

    return {
        at
        for at, edits in trials.items()
        if edits and all(waiting and all(is_learned(places, at) for places in waiting) for waiting in edits)
    }


def score(outcomes: Sequence[Outcome]) -> Score:
    noise = [each for each in outcomes if each.step.label == "noise"]
    return Score(
        changes=sum(each.step.label == "change" for each in outcomes),
        missed=sum(each.missed for each in outcomes),
        unseen=sum(each.unseen for each in outcomes),
        noise=len(noise),
        false_wakes=sum(each.false_wake for each in noise),
        learning=sum(each.false_wake and each.is_learning for each in noise),
        articles=sum(each.articles for each in outcomes),
        told_once=sum(each.articles - len(each.mistold) for each in outcomes),
        body_hash=sum(each.body_differs for each in noise),
        text_hash=sum(each.text_differs for each in noise),
        failed=sum(each.error is not None for each in outcomes),
        prompt_bytes=sum(len(each.change.encode()) for each in outcomes if each.step.label != "first"),
    )


def _replay_folder(folder: Path, only: Sequence[str] = ()) -> Replays:
    try:
        loaded = map(histories.load, histories.find(folder, only))
        return {history.name: list(replay(history)) for history in loaded}
    except VeilleError as error:
        raise click.ClickException(str(error)) from error


def _total(replays: Replays) -> Score:
    return score([each for outcomes in replays.values() for each in outcomes])


def _visible_text(body: bytes, content_type: str) -> str:
    """What a simple monitor hashes. It shares no code with the product, so it stays a fixed yardstick."""
    text = body.decode(errors="surrogateescape")
    if "html" in content_type.lower():
        page = LexborHTMLParser(body)
        page.strip_tags(["script", "style", "noscript", "template"])
        text = page.body.text(separator=" ") if page.body else ""
    return _squeeze(text)


def _squeeze(text: str) -> str:
    return " ".join(text.split())


def _wrong_steps(replays: Replays) -> list[dict[str, str | None]]:
    return [
        {
            "series": name,
            "file": each.step.file,
            "fault": each.fault or f"not told once: {', '.join(each.mistold)}",
            "why": each.step.why,
            "must_contain": each.step.must_contain,
            "got": each.error or each.change,
        }
        for name, outcomes in replays.items()
        for each in outcomes
        if each.fault or each.mistold
    ]


def _describe(wrong: dict[str, str | None]) -> str:
    lines = [f"{wrong['series']}/{wrong['file']}: {wrong['fault']} ({wrong['why']})"]
    if wrong["must_contain"]:
        lines.append(f"  wanted: {wrong['must_contain']}")
    if got := wrong["got"]:
        cut = " […]" if len(got) > EXCERPT_CHARS else ""
        lines.append(textwrap.indent(got[:EXCERPT_CHARS] + cut, "  > "))
    return "\n".join(lines)


def _table(scores: Sequence[tuple[str, Score]]) -> str:
    header = ["Series", *(name.replace("_", " ").capitalize() for name in asdict(scores[0][1]))]
    return table(header, [[name, *(f"{figure:,}" for figure in astuple(each))] for name, each in scores])


def _headline_figures(total: Score) -> str:
    def share(part: int, whole: int) -> str:
        return f"{part} of {whole} ({part / (whole or 1):.1%})"

    return (
        f"Changes missed: {total.missed} of {total.changes}\n"
        f"Noise that woke the model: {share(total.false_wakes, total.noise)}\n"
        f"The same, apart from learning: {share(total.false_wakes - total.learning, total.noise)}\n"
        f"New articles told once, by headline and link: {share(total.told_once, total.articles)}"
    )


@click.command(help=__doc__)
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", multiple=True, metavar="NAME", help="Replay only this history. May be repeated.")
@click.option("--verbose", is_flag=True, help="List each wrong step, with what the model would get.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON value, wrong steps included.")
def main(folder: Path | None, only: tuple[str, ...], verbose: bool, as_json: bool) -> None:
    replays = _replay_folder(folder or histories.INVENTED, only)
    scores = {name: score(outcomes) for name, outcomes in replays.items()}
    totals = {"Total": _total(replays)}
    if folder and not only and not folder.samefile(histories.INVENTED):
        totals["Invented"] = _total(_replay_folder(histories.INVENTED))
    wrong = _wrong_steps(replays)
    if as_json:
        series = {name: asdict(each) for name, each in scores.items()}
        sums = {name.lower(): asdict(each) for name, each in totals.items()}
        click.echo(json.dumps({"series": series, **sums, "wrong": wrong}, indent=2))
        return
    details = map(_describe, wrong) if verbose else ()
    rows = _table([*scores.items(), *totals.items()])
    click.echo("\n\n".join([*details, rows, LEGEND, _headline_figures(totals["Total"])]))


if __name__ == "__main__":
    main()
