"""The commands that keep jobs running: `serve`, `worker`, `link`, `watch` and `status`."""

import os
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import click

from veille import Veille
from veille.doors.cli.common import NO_DAEMON, Command, SectionOption, emit, wants_json, warn
from veille.doors.cli.display import Cell, details, line, safe, when
from veille.doors.cli.flags import given, setting_flags
from veille.doors.cli.runs import print_problems, run_in_foreground, summary
from veille.editing.api import DEFAULT_WATCH
from veille.errors import ConflictError, StoreError
from veille.jobs.zones import parse_zone
from veille.records import Job, Run
from veille.settings import Home
from veille.util.text import counted

if TYPE_CHECKING:
    from veille.doors.web.server import WebServer

M_ARENA_MAX = -8  # from malloc.h


@click.command(
    cls=Command,
    examples="""
        veille serve
        veille serve --port 9000
        veille serve --no-web --log-format json --verbose
    """,
)
@click.option("--host", metavar="H", help="The address to listen on. Default: 127.0.0.1, this machine only.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="P",
    help="The port, or 0 for any. Default: 8345, or a free one when that is taken.",
)
@click.option("--no-web", is_flag=True, help="Serve neither the web page nor the HTTP API.")
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    help="Lines to read, or one JSON object a line. Default: VEILLE_LOG_FORMAT, else text.",
)
@click.option("--verbose", "-v", is_flag=True, help="Also log the checks that saw no change.")
def serve(host: str | None, port: int | None, no_web: bool, log_format: str | None, verbose: bool) -> None:
    """Run the daemon: every job on its schedule, and the web page.

    It logs to standard error, sees new and edited jobs by itself, and stops cleanly on Ctrl-C or SIGTERM.
    """
    from veille.doors.cli.logs import log, log_to_stderr

    if no_web and (host is not None or port is not None):
        raise click.UsageError("--no-web leaves nothing for --host or --port to set.")
    _use_one_heap()
    with Veille() as veille, log_to_stderr(veille.home, log_format, verbose=verbose):
        jobs = counted(veille.status().scheduled, "scheduled job")
        log.info("Serving %s, with %s. Ctrl-C stops.", veille.home.path, jobs)
        if web := None if no_web else _bind(veille.home, host, port):
            with web.running():
                veille.serve(on_ready=lambda: _print_web_address(web))
        else:
            veille.serve()
        if wants_json():
            emit(veille.status(), "")


def _use_one_heap() -> None:
    """glibc keeps a heap for each thread that has read a page: 10 MiB in `benchmarks.peers --only memory`."""
    with suppress(ImportError, OSError, AttributeError):  # other C libraries have no such setting
        import ctypes

        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def _bind(home: Home, host: str | None, port: int | None) -> "WebServer | None":
    from veille.doors.cli.logs import log
    from veille.doors.web.server import WebServer

    try:
        return WebServer(home, host, port)
    except StoreError as error:  # a full disk must not keep the jobs from their schedule
        log.error("There is no web page: %s", error)
        return None


def _print_web_address(web: "WebServer") -> None:
    """What is not a terminal is likely a log, which must hold no way in."""
    from veille.doors.cli.logs import log

    news = f"Web page: {web.url}/ ('veille link' signs you in)"
    if wants_json():
        log.info("%s", news)
        return
    if sys.stdout and sys.stdout.isatty():
        with suppress(StoreError):  # a full disk
            news = f"Web page: {web.link()} (for one use; 'veille link' makes another)"
    try:
        click.echo(news)
    except OSError:  # nobody reads it, which is no reason to stop
        _discard_output()


def _discard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.command(
    cls=Command,
    examples="""
        veille link
        veille link --feed
    """,
)
@click.option("--feed", is_flag=True, help="Print the address of the Atom feed, which can only read reports.")
def link(feed: bool) -> None:
    """Print a link that signs you in to the web page.

    It works once, within an hour. With --json: also the address and the API's token.
    """
    from veille.doors.web.access import feed_link, load_token, sign_in_link

    with Veille() as veille:
        if not ((url := veille.home.published_url()) and veille.daemon_running()):
            raise ConflictError("No daemon serves the web page", "Start `veille serve`.")
        token = load_token(veille.home)
    sign_in, atom = sign_in_link(veille.home, url, token), feed_link(url, token)
    emit({"url": url, "link": sign_in, "feed": atom, "token": token}, atom if feed else sign_in)


@click.command(
    cls=Command,
    examples="""
        veille watch https://example.com/changelog
        veille watch https://example.com/pricing 'Did a price change?' --every 6h --deliver file:prices.md
    """,
)
@click.argument("url")
@click.argument("prompt", required=False)
@click.option(
    "--every",
    cls=SectionOption,
    section="When",
    metavar="DURATION",
    help=f"How often to check. Default: {DEFAULT_WATCH}.",
)
@setting_flags(
    "name", "stop_after", "Monitor", "Delivery", without=("monitor_url", "monitor_script", "sources")
)
def watch(url: str, prompt: str | None, every: str | None, **flags: Any) -> None:
    """Watch a page: check it now, then on schedule until it is stopped or has ended.

    Without a PROMPT no model is needed: each report is a digest of the change.
    The job is kept, so the same line takes up where it left off.
    """
    from veille.doors.cli.logs import log_to_stderr

    with Veille() as veille:
        job = veille.jobs.watch(url, prompt, every=every, **given(flags))
        click.echo(
            f"Watching {line(job.name)}, {line(job.spec.schedule)}, as job {job.id}. Ctrl-C stops.", err=True
        )
        first = run_in_foreground(veille, job)
        if wants_json():
            emit(first, "")
        elif first.report:
            click.echo(_watch_text(job, first))
        click.echo(summary(first, job), err=True)
        if job.spec.when and first.status == "unchanged":
            click.echo(f"The next report comes when: {line(' and '.join(job.spec.when))}.", err=True)
        print_problems(first)
        for warning in veille.jobs.warnings(job):
            if warning not in (first.error, *first.warnings):
                warn(warning)
        with log_to_stderr(veille.home):
            veille.serve(job=job.id, on_run=None if wants_json() else _print_report)


def _watch_text(job: Job, run: Run) -> str:
    heading = f"{run.started_at.astimezone(ZoneInfo(job.spec.timezone)):%Y-%m-%d %H:%M:%S}  {line(job.name)}"
    return f"{click.style(heading, bold=True)}\n{safe(run.report or '')}\n"


def _print_report(job: Job, run: Run) -> None:
    try:
        if run.report:
            click.echo(_watch_text(job, run))
    except BrokenPipeError:
        # The reader has gone, as after `| head`: drop what is unwritten, and stop as if asked to.
        _discard_output()
        signal.raise_signal(signal.SIGTERM)


@click.command(cls=Command, examples="veille status --json")
def status() -> None:
    """Show whether the daemon runs, and how the jobs stand."""
    with Veille() as veille:
        overview = veille.status()
        zone = veille.home.settings().get("timezone")
    counts = {"scheduled": overview.scheduled, "paused": overview.paused, "completed": overview.completed}
    due = overview.next_run_at
    facts: list[tuple[str, Cell]] = [
        ("Daemon", "running" if overview.daemon_running else "not running"),
        ("Jobs", ", ".join(f"{count:,} {state}" for state, count in counts.items() if count) or "none"),
        ("Running now", overview.running or None),
        ("Failing", overview.failing or None),
        ("Next run", when(due, zone and parse_zone(zone).key) if due else None),
        ("To deliver", overview.pending_messages or None),
        ("Model", overview.model or "not set (VEILLE_MODEL)"),
        ("Home", overview.home),
    ]
    emit(overview, details(facts))
    if overview.scheduled and not overview.daemon_running:
        warn(NO_DAEMON)


@click.command(
    cls=Command,
    examples="""
        veille worker
        veille worker --concurrency 50 --log-format json
    """,
)
@click.option(
    "--concurrency",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many runs this worker holds at once. Default: VEILLE_MAX_RUNS, else 1,000.",
)
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    help="Lines to read, or one JSON object a line. Default: VEILLE_LOG_FORMAT, else text.",
)
@click.option("--verbose", "-v", is_flag=True, help="Also log the checks that saw no change.")
def worker(concurrency: int | None, log_format: str | None, verbose: bool) -> None:
    """Run jobs together with other machines, on PostgreSQL.

    Start any number of workers with the same VEILLE_DATABASE_URL. Each slot runs on one of them,
    and the others redo the runs of one that dies. Ctrl-C or SIGTERM stops it cleanly.
    """
    from veille.doors.cli.logs import log_to_stderr

    with Veille() as veille, log_to_stderr(veille.home, log_format, verbose=verbose):
        veille.work(concurrency=concurrency)
        if wants_json():
            emit(veille.status(), "")
