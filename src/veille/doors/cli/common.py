"""What every command is made of: `--json`, examples in `--help`, results, warnings and the spinner."""

import inspect
import itertools
import json
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from veille.doors.cli.display import line, safe
from veille.util.text import shorten

NO_DAEMON = "No daemon is running. Start `veille serve`, or call `veille tick` from cron."

SPINNER_SECONDS = 0.1
SPINNER_CHARS = 36  # a line that wraps could not be erased

_JSON = "veille.json"
_ERASE_LINE = "\x1b[K"


class SectionOption(click.Option):
    """A flag that `--help` lists under a heading of its own."""

    def __init__(self, *args: Any, section: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.section = section


class Command(click.Command):
    """A command that takes `--json`, and whose `--help` has sections of flags and `examples`."""

    def __init__(self, *args: Any, examples: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.examples = inspect.cleandoc(examples).splitlines()
        self.params.append(
            click.Option(
                ["--json"],
                is_flag=True,
                expose_value=False,
                callback=_note_json,
                help="Print one JSON value.",
            )
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                sections.setdefault(getattr(param, "section", "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)
        if isinstance(self, click.Group):
            self.format_commands(ctx, formatter)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.examples:
            with formatter.section("Examples"):
                # Not wrapped, so that each can be pasted.
                formatter.write("".join(f"  {example}\n" for example in self.examples))


class Group(Command, click.Group):
    """A command with subcommands, each of which is a `Command`."""

    command_class = Command


def _note_json(ctx: click.Context, _: click.Parameter, given: bool) -> None:
    # All levels of a command line share `meta`, so the flag may stand at any of them.
    if given:
        ctx.meta[_JSON] = True


def wants_json() -> bool:
    return _JSON in click.get_current_context().meta


def emit(value: object, text: str | Callable[[], str]) -> None:
    """Print a command's result: `value` under `--json`, else `text`, which `display` has made safe."""
    if wants_json():
        from veille.records import to_json

        click.echo(json.dumps(to_json(value), indent=2 if sys.stdout.isatty() else None))
    else:
        click.echo(text if isinstance(text, str) else text())


def emit_removal(value: object, text: str, notes: Sequence[str]) -> None:
    """Print what was removed, and the way back. Under `--json`, that goes to standard error."""
    emit(value, text)
    for note in notes:
        click.echo(safe(note), err=wants_json())


def warn(*messages: str) -> None:
    for message in messages:
        click.echo(f"{click.style('Warning:', fg='yellow', bold=True)} {safe(message)}", err=True)


def print_error(cause: str, fix: str = "") -> None:
    click.echo(f"{click.style('Error:', fg='red', bold=True)} {safe(cause).rstrip('.')}.", err=True)
    if fix:
        click.echo(safe(fix), err=True)


@contextmanager
def spinner(message: str) -> Iterator[None]:
    """Show that something slow is going on, if standard error is a terminal."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield
        return
    done = threading.Event()

    def spin() -> None:
        for frame in itertools.cycle("|/-\\"):
            click.echo(f"{frame} {shorten(line(message), SPINNER_CHARS)}\r", nl=False, err=True)
            if done.wait(SPINNER_SECONDS):
                break
        sys.stderr.write(_ERASE_LINE)
        sys.stderr.flush()

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
