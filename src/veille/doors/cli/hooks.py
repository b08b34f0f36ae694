"""`hook`: a job's inbound webhook."""

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, warn
from veille.doors.cli.display import details
from veille.doors.cli.keyboard import Keyboard


@click.command(
    cls=Command,
    examples="""
        veille hook releases
        veille hook releases --rotate
        veille hook releases --set-secret < secret.txt
        veille hook releases --remove
    """,
)
@click.argument("job")
@click.option("--rotate", is_flag=True, help="Make a new secret. The old one stops working at once.")
@click.option("--set-secret", is_flag=True, help="Read the sender's own secret from standard input.")
@click.option("--remove", is_flag=True, help="Take the webhook away.")
def hook(job: str, rotate: bool, set_secret: bool, remove: bool) -> None:
    """Give a job a webhook that starts it, or show the one that it has.

    Paste the address and the secret into GitHub, GitLab or a sender of Standard Webhooks, or send the
    secret as a bearer token. `veille serve` takes the events.
    """
    if rotate + set_secret + remove > 1:
        raise click.UsageError("Give only one of --rotate, --set-secret and --remove.")
    with Veille() as veille:
        if remove:
            removed = veille.hooks.remove(job)
            emit(removed, f"Removed hook: {removed.path}")
            return
        made = veille.hooks.create(job, rotate=rotate, secret=_typed_secret() if set_secret else None)
        emit(made, details([("URL", made.url), ("Secret", "as you gave it" if set_secret else made.secret)]))
        if veille.jobs.get(job).state == "completed":
            warn("The job has ended, so its events are refused until you resume it.")


def _typed_secret() -> str:
    keyboard = Keyboard(may_use_stdout=False)
    if keyboard.is_terminal:
        return str(click.prompt("Secret", hide_input=True, err=True))
    return keyboard.message() or ""
