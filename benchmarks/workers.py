"""How fast workers check pages, and how soon they redo a dead one's run: `python -m benchmarks.workers URL`.

URL names an empty PostgreSQL database. The workers are real processes with default settings.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil

from benchmarks.load import Load, fill, site
from benchmarks.table import table
from veille import Veille

CHECKS = 2000
GIVE_UP_SECONDS = 300


@contextmanager
def workers(count: int, url: str) -> Iterator[list[psutil.Popen]]:
    with ExitStack() as stack:
        started = []
        for _ in range(count):
            home = stack.enter_context(TemporaryDirectory())
            log = Path(home, "log")
            process = psutil.Popen(
                [sys.executable, "-m", "veille", "worker"],
                env={"PATH": os.environ["PATH"], "VEILLE_HOME": home, "VEILLE_DATABASE_URL": url},
                stdout=subprocess.DEVNULL,
                stderr=stack.enter_context(log.open("w")),
            )
            stack.callback(_stop, process)
            _wait_until(log.read_text)
            started.append(process)
        yield started


def throughput(veille: Veille, url: str, count: int) -> list[str]:
    """Every job falls due at one moment, and its page answers 304."""
    with site() as page, workers(count, url) as fleet:
        start = fill(veille, page, Load(CHECKS, CHECKS, period=3600, rounds=1, together=True), 5)
        time.sleep(max(0, (start - datetime.now(UTC)).total_seconds()))
        before = _cpu(fleet)
        _wait_until(lambda: not veille.status().scheduled)
        spent = _cpu(fleet) - before
    ends = [run.finished_at for run in veille.runs.list(limit=CHECKS) if run.status == "unchanged"]
    assert len(ends) == CHECKS
    _remove_jobs(veille)
    seconds = (max(filter(None, ends)) - start).total_seconds()
    return [str(count), f"{CHECKS / seconds:,.0f}", f"{spent / CHECKS * 1e3:.1f}"]


def recovery(veille: Veille, url: str) -> float:
    """Seconds from SIGKILL to the end of the second attempt."""
    script, mark = veille.home.path / "fatal.sh", veille.home.path / "killed"
    script.write_text(f"[ -e {mark} ] || {{ touch {mark}; kill -9 $PPID; }}\necho done\n")
    with workers(3, url):
        job = veille.jobs.create("every 1s", script=str(script), no_agent=True, repeat=1)
        _wait_until(lambda: veille.jobs.get(job.id).last_status == "reported")
    end = veille.runs.list(job.id)[0].finished_at
    assert end
    _remove_jobs(veille)
    return end.timestamp() - mark.stat().st_mtime


def _stop(process: psutil.Popen) -> None:
    if process.poll() is None:
        process.terminate()
        process.wait()


def _cpu(fleet: list[psutil.Popen]) -> float:
    return float(sum(sum(process.cpu_times()[:2]) for process in fleet))


def _wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + GIVE_UP_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise click.ClickException(f"The workers were not done after {GIVE_UP_SECONDS} s.")
        time.sleep(0.2)


def _remove_jobs(veille: Veille) -> None:
    for job in veille.jobs.list(all=True):
        veille.jobs.remove(job.id)
    veille.trash.empty()


@click.command()
@click.argument("url")
def main(url: str) -> None:
    os.environ["VEILLE_DATABASE_URL"] = url
    with TemporaryDirectory() as home, Veille(home) as veille:
        if veille.status().jobs:
            raise click.ClickException("That database holds jobs. Give an empty one.")
        rows = [throughput(veille, url, count) for count in (1, 3)]
        click.echo(table(["Workers", "Checks a second", "Workers' CPU a check (ms)"], rows))
        click.echo(f"\nA killed worker's run was redone after {recovery(veille, url):.1f} s.")


if __name__ == "__main__":
    main()
