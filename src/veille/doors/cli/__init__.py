"""The `veille` command. A command's module is imported only when that command is asked for."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from veille.doors.cli.common import Command, print_error
from veille.errors import VeilleError
from veille.util.text import decode

# The sections of --help. Each maps a command's name, then its aliases, to "module:function".
SECTIONS = {
    "Start here": {
        "demo": "veille.doors.cli.demo:demo",
        "follow": "veille.doors.cli.follow:follow",
        "watch": "veille.doors.cli.daemon:watch",
        "create add": "veille.doors.cli.editing:create",
        "serve": "veille.doors.cli.daemon:serve",
        "link": "veille.doors.cli.daemon:link",
    },
    "Jobs": {
        "list ls": "veille.doors.cli.jobs:list_jobs",
        "show": "veille.doors.cli.jobs:show",
        "edit": "veille.doors.cli.editing:edit",
        "source sources": "veille.doors.cli.sources:source",
        "hook": "veille.doors.cli.hooks:hook",
        "pause": "veille.doors.cli.editing:pause",
        "resume": "veille.doors.cli.editing:resume",
        "remove rm delete": "veille.doors.cli.editing:remove",
        "trash": "veille.doors.cli.trash:trash",
        "next": "veille.doors.cli.jobs:next_times",
        "import": "veille.doors.cli.importers:import_",
        "export": "veille.doors.cli.job_files:export",
        "apply": "veille.doors.cli.job_files:apply",
    },
    "Runs": {
        "run": "veille.doors.cli.runs:run_now",
        "runs history": "veille.doors.cli.runs:list_runs",
        "log": "veille.doors.cli.runs:log",
        "check": "veille.doors.cli.check:check",
        "collect": "veille.doors.cli.sources:collect",
        "findings": "veille.doors.cli.sources:findings",
        "values": "veille.doors.cli.values:values",
        "tick": "veille.doors.cli.tick:tick",
        "worker": "veille.doors.cli.daemon:worker",
    },
    "Reports": {
        "reports": "veille.doors.cli.archive:reports",
        "read": "veille.doors.cli.archive:read",
        "star": "veille.doors.cli.archive:star",
        "search": "veille.doors.cli.archive:search",
        "feedback": "veille.doors.cli.archive:feedback",
    },
    "Recall": {
        "notepad": "veille.doors.cli.memory:notepad",
        "memory": "veille.doors.cli.memory:memory",
        "reported": "veille.doors.cli.reported:reported",
    },
    "Agents": {
        "chat": "veille.doors.cli.assistant:chat",
        "proposals": "veille.doors.cli.proposals:proposals",
        "mcp": "veille.doors.cli.assistant:mcp",
    },
    "Health": {
        "incidents": "veille.doors.cli.health:incidents",
        "usage": "veille.doors.cli.health:usage",
        "outbox": "veille.doors.cli.health:outbox",
        "status": "veille.doors.cli.daemon:status",
        "doctor": "veille.doors.cli.admin:doctor",
        "service": "veille.doors.cli.admin:service",
        "backup": "veille.doors.cli.admin:backup",
        "restore": "veille.doors.cli.admin:restore",
        "db": "veille.doors.cli.admin:db",
        "completion": "veille.doors.cli.completion:completion",
    },
}
COMMANDS = {
    name: target
    for section in SECTIONS.values()
    for names, target in section.items()
    for name in names.split()
}
EXIT_INTERRUPTED = 130  # what a shell reports after SIGINT


class Root(Command, click.Group):
    """Finds commands in the table, and turns errors into a message and an exit status."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Imports make many objects and no garbage: looking for it there, or at exit, is wasted time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [names.split()[0] for section in SECTIONS.values() for names in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if target := COMMANDS.get(cmd_name.lower()):
            module, _, function = target.partition(":")
            found: click.Command = getattr(import_module(module), function)
            return found
        return None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0].lower() not in COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            close = get_close_matches(args[0].lower(), COMMANDS, n=1)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {close[0]!r}?" if close else ""))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([self._summary(ctx, names.split()) for names in section])

    def _summary(self, ctx: click.Context, names: list[str]) -> tuple[str, str]:
        command = self.get_command(ctx, names[0])
        assert command is not None
        also = f" Also: {', '.join(names[1:])}." if names[1:] else ""
        return names[0].ljust(max(map(len, COMMANDS))), command.get_short_help_str(limit=100) + also

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args = [_as_text(arg) for arg in args]
        if next((arg for arg in args if not arg.startswith("-")), None) == "cron":
            args.remove("cron")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except VeilleError as error:
            print_error(error.cause, error.fix)
            ctx.exit(1)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(EXIT_INTERRUPTED)


def _as_text(arg: str) -> str:
    """Python hands over bytes that are not UTF-8 as lone surrogates, which no database takes."""
    return decode(os.fsencode(arg)) if any("\udc80" <= each <= "\udcff" for each in arg) else arg


@click.group(
    "veille",
    cls=Root,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    examples="""
        veille watch https://example.com/changelog
        veille create 'daily at 7am' 'What did they ship?' --monitor-url https://example.com/changelog
        veille serve
    """,
)
@click.version_option(package_name="veille", message="veille %(version)s")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Scheduled agents that remember: nothing twice, nothing lost, no bill for no change.

    JOB is a name, an id, or four characters or more of one. `veille cron X` is the same as `veille X`.
    """
    if os.environ.get("NO_COLOR"):
        ctx.color = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a report may hold what the locale cannot write
