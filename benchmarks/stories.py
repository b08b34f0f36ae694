"""What a briefing makes of real days of news: `python -m benchmarks.stories FILE --answers FOLDER`.

FILE is JSON, or JSON in xz. Its `interest` is the prompt of one job with --continuity. Each of its `entries`
has a `day`, an `outlet`, a `title`, a `link`, a `text`, the time at which it was `published`, and two labels:
its `story`, and whether it `matters` (2: it must be told, 1: it may be, 0: it is not wanted). Each outlet is
served as a feed, day by day, and the job runs at the end of each day.

The model is whoever writes the files in FOLDER. A request that has no answer yet is saved there, and no
figure is printed, so that whoever answers learns nothing of the labels. With --labels, a scripted model that
knows them answers instead. A token is counted as four characters of a request's messages and tools.

With --release, the same days are first replayed to the source of another checkout, with answers of its own.
"""

import hashlib
import json
import lzma
import os
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from importlib import import_module
from itertools import cycle
from pathlib import Path
from typing import Any

import click

from benchmarks.rig import fresh_home
from benchmarks.table import table
from veille import Veille

Entry = dict[str, Any]
# From a request's text to its answer, or to None if there is none yet.
Model = Callable[[str], str | None]

CHARS_PER_TOKEN = 4
WAITING = 3  # the exit status while a request has no answer


@dataclass
class Replay:
    reports: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    fates: list[str] = field(default_factory=list)
    requests: int = 0
    tokens: int = 0
    tokens_by_day: dict[str, int] = field(default_factory=dict)
    is_waiting: bool = False


def recorded(folder: Path) -> Model:
    def answer(request: str) -> str | None:
        name = hashlib.sha256(request.encode()).hexdigest()[:12]
        if (file := folder / f"{name}.answer").exists():
            return file.read_text("utf-8")
        folder.mkdir(parents=True, exist_ok=True)
        file.with_suffix(".request").write_text(request, "utf-8")
        click.echo(f"Read {file.with_suffix('.request')}, write {file}, and run this again.", err=True)
        return None

    return answer


def knowing(entries: Sequence[Entry]) -> Model:
    """It chooses what matters, writes one item for each story, and calls nothing a repeat."""
    wanted = [each for each in entries if each["matters"]]

    def answer(request: str) -> str:
        stories: dict[str, list[str]] = {}
        is_choosing = '{"tell"' in request
        for line in request.split("\n"):
            found = re.match(r"(\d+) .*" if is_choosing else r"\+ .*(\[\^\d+\])$", line)
            for each in wanted if found else ():
                if found and " ".join(each["title"].split()) in line:
                    stories.setdefault(each["story"], []).append(found[1])
        if is_choosing:
            return json.dumps({"tell": list(stories.values())})
        if '{"repeats"' in request:
            return '{"repeats": []}'
        return "\n".join(f"- On `{story}` {''.join(marks)}" for story, marks in stories.items()) or "[SILENT]"

    return answer


def replay(interest: str, entries: Sequence[Entry], model: Model) -> Replay:
    feeds, models, sites = (import_module(f"tests.support.{name}") for name in ("feeds", "model", "site"))
    result = Replay()
    days, outlets = (sorted({each[name] for each in entries}) for name in ("day", "outlet"))

    def answer(request: dict[str, Any]) -> object:
        result.requests += 1
        result.tokens += tokens_in(request)
        reply = None if result.is_waiting else model(text_of(request))
        result.is_waiting = reply is None
        return reply or models.fails(400)

    def publish(day: str) -> None:
        """One outlet after another, so that every replay has its findings in the same order."""
        for at, outlet in enumerate(outlets):
            own = [each for each in entries if (each["day"], each["outlet"]) == (day, outlet)]
            site.serve(feeds.rss(*map(feed_item, own), {"title": "About this feed"}), f"/{at}")
            if day:
                veille.findings.collect(job)

    now = datetime.fromisoformat(days[0]).replace(tzinfo=UTC)
    with fresh_home() as home, sites.Site() as site, models.ScriptedModel(answer) as server:
        os.environ.update(VEILLE_BASE_URL=server.url, VEILLE_MODEL="scripted", VEILLE_MODEL_RETRIES="0")
        with Veille(home, clock=lambda: now) as veille:
            sources: Any = [{"url": site.url(f"/{at}"), "name": name} for at, name in enumerate(outlets)]
            job = veille.jobs.create("every 1d", interest, name="brief", sources=sources, continuity=True).id
            publish("")
            veille.findings.collect(job)
            for day in days:
                now = datetime.fromisoformat(day).replace(tzinfo=UTC) + timedelta(days=1)
                publish(day)
                run = veille.runs.now(job)
                if result.is_waiting:
                    return result
                result.tokens_by_day[day] = result.tokens - sum(result.tokens_by_day.values())
                result.reports.append(run.report or "")
                result.warnings += [*run.warnings, *filter(None, [run.error])]
            result.fates = [getattr(each, "fate", "unknown") for each in veille.findings.list(job, all=True)]
    return result


def text_of(request: dict[str, Any]) -> str:
    return "\n\n".join(f"===== {each['role']}\n{each['content']}" for each in request["messages"])


def tokens_in(request: dict[str, Any]) -> int:
    return (len(text_of(request)) + len(json.dumps(request.get("tools", "")))) // CHARS_PER_TOKEN


def load(file: Path) -> tuple[str, list[Entry]]:
    """The reader's interest, and the entries."""
    data = json.loads(lzma.decompress(file.read_bytes()) if file.suffix == ".xz" else file.read_bytes())
    return data["interest"], data["entries"]


def feed_item(entry: Entry) -> dict[str, str]:
    published = format_datetime(datetime.fromisoformat(entry["published"]))
    return {
        "title": entry["title"],
        "link": entry["link"],
        "description": entry["text"],
        "pubDate": published,
    }


def score(entries: Sequence[Entry], result: Replay) -> dict[str, str]:
    """An item tells the entries that it links to. One without such a link is not counted."""
    from veille.ledger import items, outline
    from veille.ledger.wording import address, links

    told: set[str] = set()
    shares, twice, unwanted, count = [0.0], 0, 0, 0
    for report in result.reports:
        linked = (links(item.written) for item in items.find(report, outline.parse(report)))
        cited = list(filter(None, ([e for e in entries if address(e["link"]) in own] for own in linked)))
        stories = Counter(story for own in cited for story in {each["story"] for each in own})
        needless = sum(not any(each["matters"] for each in own) for own in cited)
        told.update(stories)
        twice += sum(times > 1 for times in stories.values())
        shares.append(needless / max(len(cited), 1))
        unwanted, count = unwanted + needless, count + len(cited)
    must = [each for each in entries if each["matters"] == 2]
    seen = sum(each["story"] in told for each in must)
    return {
        "Must-see entries told, alone or in their story": f"{seen} of {len(must)}",
        "Unwanted items": f"{unwanted} of {count}",
        "The same, in the worst report": f"{max(shares):.0%}",
        "Stories told twice in one report": str(twice),
        "Findings of unknown fate": f"{result.fates.count('unknown')} of {len(result.fates)}",
        "Requests": str(result.requests),
        "Input tokens": f"{result.tokens:,}",
    }


def ordering_seconds(entries: Sequence[Entry], count: int) -> float:
    """The CPU time of putting like findings side by side. The entries are used as often as it takes."""
    from veille.records.findings import Finding
    from veille.report.stories import SIDE_BY_SIDE, stories

    now = datetime.now(UTC)
    findings = [
        Finding(source=each["outlet"], kind="added", title=each["title"], text=each["text"], seen_at=now)
        for _, each in zip(range(count), cycle(entries))
    ]
    started = time.process_time()
    stories(findings, SIDE_BY_SIDE)
    return time.process_time() - started


def of_release(checkout: Path, file: Path, answers: Path | None) -> Replay:
    model = ["--answers", str(answers)] if answers else ["--labels"]
    command = [sys.executable, "-m", "benchmarks.stories", str(file), *model, "--raw"]
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "src")}
    return Replay(**json.loads(subprocess.check_output(command, env=environment)))


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--answers", type=click.Path(file_okay=False, path_type=Path), help="The model's answers.")
@click.option("--labels", is_flag=True, help="Let a model that knows the labels answer.")
@click.option("--release", type=click.Path(exists=True, file_okay=False, path_type=Path), help="A checkout.")
@click.option("--reports", is_flag=True, help="Print the reports and their warnings too.")
@click.option("--raw", is_flag=True, help="Print only the replay, as JSON, and no figure.")
def main(
    file: Path, answers: Path | None, labels: bool, release: Path | None, reports: bool, raw: bool
) -> None:
    """Replay the days of FILE to one job, and score its reports."""
    if labels == bool(answers) or (release and not answers):
        raise click.UsageError("Give either --answers or --labels. --release needs --answers.")
    interest, entries = load(file)
    results = {"The release": of_release(release, file, answers / "release")} if release and answers else {}
    ours = results["This checkout"] = replay(
        interest, entries, recorded(answers) if answers else knowing(entries)
    )
    if raw:
        click.echo(json.dumps(asdict(ours)))
        return
    if any(each.is_waiting for each in results.values()):
        sys.exit(WAITING)
    if reports:
        click.echo("\n\n".join([*ours.reports, *ours.warnings, ""]))
    scores = [score(entries, each) for each in results.values()]
    click.echo(table(["", *results], [[name, *(each[name] for each in scores)] for name in scores[0]]))
    if release:
        click.echo(f"\nInput tokens, against the release: {ours.tokens / results['The release'].tokens:.0%}")
    times = (f"{count:,} findings in {ordering_seconds(entries, count):.2f} s" for count in (2_000, 20_000))
    click.echo(f"\nOrdering: {', and '.join(times)} of CPU.")


if __name__ == "__main__":
    main()
