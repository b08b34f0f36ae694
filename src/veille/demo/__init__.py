"""`veille demo`: real jobs on an invented town, over a few simulated days, in a throwaway home."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from veille.api import Veille
from veille.demo import scripted_model, town
from veille.demo.isolation import own_model_variables, throwaway_home
from veille.demo.server import TownServer, serving
from veille.records import Run

FERRY_HOUR, KETTLE_HOUR, BRIEFING_HOUR = 5, 6, 7
PROMPT = (
    "Brief me on the town's news, one line for each story. Keep the tram's approved budget in "
    f"your notepad as {scripted_model.NOTE}, and compare any later figure for its rail works with it."
)


@dataclass(frozen=True, kw_only=True)
class Step:
    """One run, and what it changed in the home."""

    day: int  # from 1
    job: str
    run: Run
    noted: dict[str, str]
    is_recovery: bool
    passed_over: list[str]  # the titles
    called_back: str | None  # the one of them that the reader then asks for


class Demo:
    def __init__(self, home: Path, server: TownServer, *, is_scripted: bool) -> None:
        self.home, self.is_scripted = home, is_scripted
        self._server = server
        self._clock = _Clock()

    def play(self) -> Iterator[Step]:
        """Live through the days, the last of which ended with the latest real morning."""
        with Veille(self.home, clock=self._clock) as veille:
            now = veille.now()
            last = now.replace(hour=0, minute=0, second=0, microsecond=0)
            if now < last.replace(hour=BRIEFING_HOUR, minute=10):
                last -= timedelta(days=1)
            first = last - timedelta(days=town.DAYS - 1)
            self._clock.set(first)
            self._create_jobs(veille)
            for day in range(1, town.DAYS + 1):
                self._server.day = day
                for hour in (FERRY_HOUR, KETTLE_HOUR, BRIEFING_HOUR):
                    self._clock.set(first + timedelta(days=day - 1, hours=hour))
                    yield from _tick(veille, day)

    def _create_jobs(self, veille: Veille) -> None:
        site, create = self._server.url, veille.jobs.create
        create(f"daily at {FERRY_HOUR}am", name="Ferry timetable", monitor_url=f"{site}/ferry", retry="off")
        create(
            f"daily at {KETTLE_HOUR}am",
            name="Kettle price",
            monitor_url=f"{site}/kettle",
            when=["price < 75"],
        )
        briefing = create(
            f"daily at {BRIEFING_HOUR}am",
            name="Briefing (scripted model)" if self.is_scripted else "Briefing",
            prompt=PROMPT,
            sources=[{"url": f"{site}/{feed}.xml", "name": name} for feed, name in town.FEEDS.items()],
            continuity=True,
            retry="off",
        )
        veille.findings.collect(briefing.id)  # the first look, which later ones are compared with


@contextmanager
def open_demo(*, own_model: bool = False) -> Iterator[Demo]:
    """The demo's sources, model and home, which all end with the block.

    It changes the environment meanwhile, so it is for a process that does nothing else.
    """
    with serving() as server:
        scripted = {"VEILLE_MODEL": scripted_model.NAME, "VEILLE_BASE_URL": f"{server.url}/v1"}
        with throwaway_home(own_model_variables() if own_model else scripted) as home:
            yield Demo(home, server, is_scripted=not own_model)


def _tick(veille: Veille, day: int) -> Iterator[Step]:
    notes = {job.id: veille.notepads.list(job.id).items() for job in veille.jobs.list()}
    was_broken = _broken_jobs(veille)
    for run in veille.tick():
        passed_over = veille.runs.passed_over(run.id)
        asked = veille.findings.again(run.job_id, passed_over[0].id) if passed_over else None
        yield Step(
            day=day,
            job=veille.jobs.get(run.job_id).name,
            run=run,
            noted=dict(veille.notepads.list(run.job_id).items() - notes[run.job_id]),
            is_recovery=run.job_id in was_broken - _broken_jobs(veille),
            passed_over=[each.words for each in passed_over],
            called_back=asked.words if asked else None,
        )


def _broken_jobs(veille: Veille) -> set[str]:
    return {incident.job_id for incident in veille.incidents.list()}


class _Clock:
    """Runs at the real speed from wherever it was last set."""

    def __init__(self) -> None:
        self.set(datetime.now(UTC))

    def set(self, moment: datetime) -> None:
        self._moment, self._set_at = moment.astimezone(UTC), time.monotonic()

    def __call__(self) -> datetime:
        return self._moment + timedelta(seconds=time.monotonic() - self._set_at)
