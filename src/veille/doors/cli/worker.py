"""`veille worker`: the daemon for several machines."""

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, wants_json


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
