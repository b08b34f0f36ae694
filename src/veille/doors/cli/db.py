"""`veille db copy`: move a home's store to PostgreSQL."""

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, spinner
from veille.doors.cli.display import safe
from veille.text import counted


@click.command(cls=Command, examples="veille db copy postgresql://veille@db.example.com/veille")
@click.argument("action", type=click.Choice(["copy"], case_sensitive=False), metavar="copy")
@click.argument("url")
def db(action: str, url: str) -> None:
    """Copy the store to PostgreSQL, to share it between machines.

    URL names an empty database. Stop the daemon first. The home is not changed.
    """
    with Veille() as veille, spinner("Copying"):
        done = veille.db.copy(url)
    rows = counted(sum(done.rows.values()), "row")
    emit(
        done,
        safe(
            f"Copied {counted(done.jobs, 'job')} ({rows} in all) to {done.target}.\n"
            f"To use it, set VEILLE_DATABASE_URL to that URL in {veille.home.path / '.env'}, "
            "and start the daemon again."
        ),
    )
