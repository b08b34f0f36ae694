"""The `tick` command. It runs every minute and mostly finds nothing, so it imports next to nothing."""

import sys

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, wants_json


@click.command(cls=Command, examples="* * * * * veille tick    # a line for `crontab -e`")
def tick() -> None:
    """Run what is due, send what is waiting, and exit.

    For people who have system cron instead of `veille serve`. A run that fails does not fail the tick.
    """
    with Veille() as veille:
        runs = veille.tick()
        # Cron mails whatever is printed, so an idle tick speaks only to a person.
        if runs or wants_json() or sys.stdout.isatty():
            from veille.doors.cli.runs import runs_table

            emit(runs, lambda: runs_table(veille, runs) if runs else "Nothing was due.")
