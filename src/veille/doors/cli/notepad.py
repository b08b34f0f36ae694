"""`veille notepad`: the notes that a job keeps from one run to the next."""

import click

from veille import Veille
from veille.doors.cli.common import Command, emit
from veille.doors.cli.display import line, safe, table

# The job comes before the action, so these cannot be click's subcommands.
ACTIONS = {"list": (), "get": ("KEY",), "set": ("KEY", "VALUE"), "delete": ("KEY",)}


@click.command(
    cls=Command,
    # A value may start with a dash, as a negative number or a bullet does.
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},
    examples="""
        veille notepad releases
        veille notepad releases set last_version 2.4.1
        veille notepad releases get last_version
    """,
)
@click.argument("job")
@click.argument("words", nargs=-1, metavar="[list | get KEY | set KEY VALUE | delete KEY]")
@click.pass_context
def notepad(ctx: click.Context, job: str, words: tuple[str, ...]) -> None:
    """Read or change the notes that a job keeps between runs."""
    if job == "-h":
        click.echo(ctx.get_help())
        return
    action, *arguments = words or ("list",)
    action = action.lower()
    if action not in ACTIONS:
        ctx.fail(f"No such action {action!r}. After the job, give one of {', '.join(ACTIONS)}.")
    if len(arguments) != len(ACTIONS[action]):
        usage = " ".join((action, *ACTIONS[action]))
        ctx.fail(f"Write `veille notepad JOB {usage}`, with quotes around anything that has spaces.")
    with Veille() as veille:
        match action, arguments:
            case "get", [key]:
                value = veille.notepads.get(job, key)
                emit(value, safe(value))
            case "set", [key, value]:
                veille.notepads.set(job, key, value)
                emit({key: value}, f"Set note: {line(key)}")
            case "delete", [key]:
                veille.notepads.delete(job, key)
                emit({key: None}, f"Deleted note: {line(key)}")
            case _:
                notes = veille.notepads.list(job)
                emit(notes, table(("key", "value"), notes.items(), fit=True) if notes else "No notes.")
