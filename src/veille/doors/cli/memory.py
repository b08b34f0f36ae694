"""`memory` and `notepad`: what every job remembers, and what each notes for itself."""

from collections.abc import Callable
from typing import Any

import click

from veille import Veille
from veille.doors.cli.common import Command, Group, emit
from veille.doors.cli.display import line, safe, section, table, when
from veille.records.memory import FILE_NAMES, MemoryChange, MemoryPage, parse_memory_name

# An entry may start with a dash, as a bullet does.
_TAKES_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
_MEMORY_VERBS = {"add": "Added to", "replace": "Replaced in", "remove": "Removed from"}
_CHOSEN_FILE = "veille.memory.target"

# The job comes before the action, so these cannot be click's subcommands.
ACTIONS = {"list": (), "get": ("KEY",), "set": ("KEY", "VALUE"), "delete": ("KEY",)}


def _note_chosen_file(ctx: click.Context, _: click.Parameter, value: str | bool | None) -> None:
    # Kept in `meta`, so the flag may stand before or after the subcommand.
    if value:
        target = value if isinstance(value, str) else "user"
        if ctx.meta.setdefault(_CHOSEN_FILE, target) != target:
            ctx.fail("Choose one file: --user or --target.")


def _chooses_file(command: Callable[..., Any]) -> Callable[..., Any]:
    noted: dict[str, Any] = {"expose_value": False, "callback": _note_chosen_file}
    names = click.Choice(list(FILE_NAMES), case_sensitive=False)
    command = click.option("--target", type=names, help="Which file.", **noted)(command)
    return click.option("--user", is_flag=True, help="Short for --target user.", **noted)(command)


def _chosen() -> str | None:
    return click.get_current_context().meta.get(_CHOSEN_FILE)


def _entry_argument(ctx: click.Context, _: click.Parameter, text: str) -> str:
    """Keep a mistyped flag from being remembered."""
    if text == "-h":
        click.echo(ctx.get_help())
        ctx.exit()
    if text.startswith("--") and " " not in text:
        ctx.fail(f"No such option {text!r}.")
    return text


@click.group(
    cls=Group,
    invoke_without_command=True,
    examples="""
        veille memory
        veille memory add --user 'Prefers short reports, in French.'
        veille memory log
        veille memory undo
    """,
)
@_chooses_file
@click.pass_context
def memory(ctx: click.Context) -> None:
    """Read or change what every job remembers.

    Memory is two files that you may also edit yourself: MEMORY.md for facts, USER.md for who you are.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(show)
    elif ctx.invoked_subcommand in ("log", "undo") and _chosen():
        ctx.fail(f"`{ctx.invoked_subcommand}` covers both files, so it takes no --user or --target.")


@memory.command(examples="veille memory show --user")
@_chooses_file
def show() -> None:
    """Print memory as the next run will see it."""
    with Veille() as veille:
        pages = veille.memory.show(_chosen())
    emit(pages, "".join(map(_page, pages)).lstrip())


@memory.command(context_settings=_TAKES_TEXT, examples="veille memory add 'We run PostgreSQL 16.'")
@click.argument("text", callback=_entry_argument)
@_chooses_file
def add(text: str) -> None:
    """Add an entry, to MEMORY.md unless you choose."""
    with Veille() as veille:
        _report(veille.memory.add(text, _chosen() or "memory"))


@memory.command(
    context_settings=_TAKES_TEXT, examples="veille memory replace PostgreSQL 'We run PostgreSQL 17.'"
)
@click.argument("old", callback=_entry_argument)
@click.argument("text", callback=_entry_argument)
@_chooses_file
def replace(old: str, text: str) -> None:
    """Put TEXT in place of OLD, or of its sentence or entry.

    In an entry with several facts, a TEXT that only swaps the words of OLD leaves the other facts.
    """
    with Veille() as veille:
        _report(veille.memory.replace(old, text, _chosen() or "memory"))


@memory.command(context_settings=_TAKES_TEXT, examples="veille memory remove PostgreSQL")
@click.argument("old", callback=_entry_argument)
@_chooses_file
def remove(old: str) -> None:
    """Remove the one entry that contains OLD."""
    with Veille() as veille:
        _report(veille.memory.remove(old, _chosen() or "memory"))


@memory.command(context_settings=_TAKES_TEXT, examples="veille memory accept 'ships on Tuesdays'")
@click.argument("old", callback=_entry_argument)
@_chooses_file
def accept(old: str) -> None:
    """Make the one entry that contains OLD your own, so that every job trusts it."""
    with Veille() as veille:
        change = veille.memory.accept(old, _chosen() or "memory")
    emit(change, f"Made your own: {_texts(change)}" if change else "It is already your own.")


@memory.command(examples="veille memory log --limit 5")
@click.option("--limit", type=click.IntRange(min=1), default=20, metavar="N", help="How many. Default 20.")
def log(limit: int) -> None:
    """List the changes to memory, newest first."""
    with Veille() as veille:
        changes = veille.memory.log(limit)
    rows = [
        (
            change.id,
            when(change.time),
            FILE_NAMES[change.target],
            f"job {change.job_id}" if change.run_id else change.job_id or change.author,
            change.operation + (f" (undoes {change.undoes})" if change.undoes else ""),
            _texts(change),
        )
        for change in changes
    ]
    headings = ("id", "when", "file", "by", "change", "entry")
    emit(changes, table(headings, rows, fit=True) if rows else "No changes.")


@memory.command(
    examples="""
        veille memory undo
        veille memory undo 12
    """
)
@click.argument("change_id", metavar="[ID]", type=int, required=False)
def undo(change_id: int | None) -> None:
    """Take back the latest change, or the one with this ID in the log."""
    with Veille() as veille:
        _report(veille.memory.undo(change_id))


def _report(change: MemoryChange | None) -> None:
    if change is None:
        emit(None, f"Already in {FILE_NAMES[parse_memory_name(_chosen() or 'memory')]}.")
    else:
        emit(change, f"{_MEMORY_VERBS[change.operation]} {FILE_NAMES[change.target]}: {_texts(change)}")


def _texts(change: MemoryChange) -> str:
    return " -> ".join(line(text) for text in (change.before, change.after) if text)


def _page(page: MemoryPage) -> str:
    title = f"{line(page.path)} ({page.size:,} of {page.limit:,} characters)"
    entries = (f"[outside text] {text}" if text in page.outside else text for text in page.entries)
    return section(title, "\n§\n".join(entries) or "(empty)")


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
