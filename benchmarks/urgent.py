"""What it costs to hear of urgent news at once: `python -m benchmarks.urgent FILE [--release CHECKOUT]`.

FILE is that of `benchmarks.stories`. Its entries are published by their timestamps, to a job that reports
at seven and has --urgent. `tick` is called each minute. The scripted model calls urgent each entry whose
`matters` is 2. It knows each entry's story, and leaves one out if veille shows it that the reader has it.
"""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import click

from benchmarks.rig import fresh_home
from benchmarks.stories import Entry, feed_item, load, of_release, text_of, tokens_in
from benchmarks.table import table
from veille import Veille

URGENT = "A lawsuit, a law, a regulator's move or a grave failure that bears on our chatbot"
FEED_SIZE = 20
TITLE_CHARS = 90  # by which the model knows a story, since the ledger shows it only the start of an item
STEP = timedelta(minutes=1)


@dataclass
class Result:
    # By day, of urgent news alone: questions, other calls, tokens and reports.
    days: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    told_at: defaultdict[str, list[datetime]] = field(default_factory=lambda: defaultdict(list))  # by story
    told_at_seven: list[str] = field(default_factory=list)  # the stories in each scheduled report
    first_told_at: dict[str, datetime] = field(default_factory=dict)  # in a report of either kind


class Model:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._urgent = {
            " ".join(each["title"].split()): each["story"] for each in entries if each["matters"] == 2
        }

    def stories_in(self, text: str) -> set[str]:
        return {story for title, story in self._urgent.items() if title[:TITLE_CHARS] in text}

    def answer(self, request: dict[str, Any]) -> str:
        system, last = (request["messages"][at]["content"] for at in (0, -1))
        if '{"tell"' in system:
            lines = re.findall(r"^(\d+) (.*)", last, re.MULTILINE)
            return json.dumps({"tell": [number for number, line in lines if self.stories_in(line)]})
        if '{"repeats"' in system:
            question = json.loads(last.split("\n")[1])
            told = self.stories_in(json.dumps(question["told"], ensure_ascii=False).replace('\\"', '"'))
            return json.dumps(
                {"repeats": [e["id"] for e in question["items"] if self.stories_in(e["now"]) & told]}
            )
        told = self.stories_in("\n".join(line for line in last.split("\n") if not line.startswith("+ ")))
        items: dict[str, str] = {}
        for line, mark in re.findall(r"^\+ (.*) (\[\^\d+\])$", last, re.MULTILINE):
            for title, story in self._urgent.items():
                if line.startswith(title) and story not in told:
                    items[story] = f"{items.get(story, f'- {title} ')}{mark}"
        return "\n".join(items.values()) or "[SILENT]"


def replay(interest: str, entries: Sequence[Entry]) -> Result:
    feeds, models, sites = (import_module(f"tests.support.{name}") for name in ("feeds", "model", "site"))
    result, model = Result(), Model(entries)
    coming = sorted(entries, key=_published, reverse=True)
    outlets: dict[str, list[dict[str, str]]] = {each["outlet"]: [] for each in entries}
    now, end = _published(coming[-1]).replace(second=0) - 3 * STEP, _published(coming[0]) + timedelta(hours=1)
    asked: list[dict[str, Any]] = []

    def answer(request: dict[str, Any]) -> str:
        asked.append(request)
        return model.answer(request)

    def serve(outlet: str) -> None:
        site.serve(feeds.rss(*outlets[outlet][:FEED_SIZE], {"title": "About this feed"}), f"/{outlet}")

    with fresh_home() as home, sites.Site() as site, models.ScriptedModel(answer) as server:
        os.environ.update(VEILLE_BASE_URL=server.url, VEILLE_MODEL="scripted")
        with Veille(home, clock=lambda: now) as veille:
            list(map(serve, outlets))
            sources: Any = [{"url": site.url(f"/{name}"), "name": name} for name in outlets]
            veille.jobs.create("daily at 7am", interest, sources=sources, continuity=True, urgent=URGENT)
            while now <= end:
                while coming and _published(coming[-1]) <= now:
                    outlets[coming[-1]["outlet"]].insert(0, feed_item(coming[-1]))
                    serve(coming.pop()["outlet"])
                runs, day = veille.tick(), result.days[f"{now:%Y-%m-%d}"]
                for run in runs:
                    for story in model.stories_in(run.report or ""):
                        result.first_told_at.setdefault(story, now)
                        result.told_at[story] += [now] * run.urgent
                        result.told_at_seven += [story] * (not run.urgent)
                    day["reports"] += run.urgent and bool(run.report)
                for request in asked[
                    sum(run.model_calls for run in runs if not run.urgent) :
                ]:  # those go first
                    day["questions" if '{"tell"' in text_of(request) else "other calls"] += 1
                    day["tokens"] += tokens_in(request)
                asked.clear()
                now += STEP
    return result


def delays(entries: Sequence[Entry], result: Result) -> dict[str, timedelta | None]:
    """For each urgent story, the time from its first entry to its first message."""
    first: dict[str, datetime] = {}
    for each in sorted((each for each in entries if each["matters"] == 2), key=_published):
        first.setdefault(each["story"], _published(each))
    told = result.first_told_at
    return {story: told[story] - at if story in told else None for story, at in first.items()}


def _published(entry: Entry) -> datetime:
    return datetime.fromisoformat(entry["published"]).astimezone(UTC)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--release", type=click.Path(exists=True, file_okay=False, path_type=Path), help="A checkout.")
def main(file: Path, release: Path | None) -> None:
    """Replay FILE to a job with --urgent. With --release, also give what that spends on a day's briefing."""
    interest, entries = load(file)
    result, briefings = (
        replay(interest, entries),
        of_release(release, file, None).tokens_by_day if release else {},
    )
    names = ("questions", "other calls", "tokens", "reports")
    rows = [
        [day, *(f"{counts[name]:,}" for name in names), f"{briefings[day]:,}" if day in briefings else ""]
        for day, counts in result.days.items()
    ]
    click.echo(
        table(
            ["Day", "Questions", "Other calls", "Input tokens", "Urgent reports", "The release's briefing"],
            rows,
        )
    )
    waits = delays(entries, result)
    minutes = [each / STEP for each in waits.values() if each is not None]
    times = Counter(result.told_at_seven) + Counter({story: len(at) for story, at in result.told_at.items()})
    twice = sum(count > 1 for count in times.values())
    click.echo(f"\nUrgent stories told: {len(minutes)} of {len(waits)}; more than once: {twice}.")
    click.echo(
        f"Minutes from entry to message: {median(minutes):.0f} in the median, {max(minutes):.0f} at most."
    )


if __name__ == "__main__":
    main()
