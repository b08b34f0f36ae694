"""The `backup` and `restore` commands."""

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, spinner, warn
from veille.doors.cli.display import safe
from veille.text import counted


@click.command(cls=Command, examples="veille backup ~/veille.tar.gz")
@click.argument("file")
def backup(file: str) -> None:
    """Save the whole home to one file, also while the daemon runs.

    FILE is a .tar.gz that only you can read. It holds your keys.
    """
    with Veille() as veille, spinner("Backing up"):
        made = veille.backups.create(file)
    for name in made.skipped:
        warn(f"Left out {name}: it is a broken or circular link, or a special file.")
    emit(made, safe(f"Saved {counted(made.files, 'file')} to {made.path} ({made.size:,} bytes)."))


@click.command(cls=Command, examples="veille restore ~/veille.tar.gz")
@click.argument("file")
def restore(file: str) -> None:
    """Replace the home's content with a backup.

    FILE is checked first. What the home holds now is kept under its backups/.
    """
    with Veille() as veille, spinner("Restoring"):
        done = veille.backups.restore(file)
    kept = f"\nWhat it held before is in {done.former}." if done.former else ""
    emit(done, safe(f"Restored {counted(done.jobs, 'job')} to {done.home}.{kept}"))
