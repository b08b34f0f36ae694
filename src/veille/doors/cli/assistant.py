"""The commands for agents: `chat`, and the `mcp` server."""

from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from veille import BlockedError, Veille, VeilleError
from veille.doors.cli.common import NO_DAEMON, Command, emit, print_error, wants_json, warn
from veille.doors.cli.display import State, details, line, safe, when
from veille.doors.cli.keyboard import Keyboard
from veille.records.chat import Proposal, Turn
from veille.redact import redact_spec

if TYPE_CHECKING:
    from veille.assistant.chat import Chat


_JOB_VERBS = {
    "create": "Created",
    "edit": "Updated",
    "pause": "Paused",
    "resume": "Resumed",
    "remove": "Removed",
}
_ALWAYS_SHOWN = ("name", "schedule", "timezone", "deliver")


@click.command(
    cls=Command,
    examples="""
        veille chat
        veille chat 'Remember that I only care about security fixes.'
        veille chat 'Watch https://example.com/changelog each morning.'
    """,
)
@click.argument("words", nargs=-1, metavar="[MESSAGE]")
@click.option("--model", metavar="MODEL", help="provider:name. Default: VEILLE_MODEL.")
@click.option("--allow-scripts", is_flag=True, help="Let it propose jobs that run scripts or write files.")
def chat(words: tuple[str, ...], model: str | None, allow_scripts: bool) -> None:
    """Talk with an agent that shares the jobs' memory.

    It can propose to make and change jobs; nothing changes without your yes. With a MESSAGE it answers
    once. Otherwise each line is a message, until Ctrl-D or /exit.
    """
    keyboard = Keyboard(may_use_stdout=not wants_json())
    with Veille() as veille:
        talk = veille.chat(
            confirm=lambda proposal: _confirm(proposal, keyboard), model=model, allow_scripts=allow_scripts
        )
        turns: list[Turn] = []
        try:
            for turn in [talk.say(" ".join(words))] if words else _converse(talk, keyboard):
                turns.append(turn)
                _show(turn, veille)
        finally:
            if wants_json() and (turns or not words):
                emit(turns[0] if words else turns, "")
    if any(turn.error for turn in turns) and (words or not keyboard.is_terminal):
        raise SystemExit(1)


def _converse(talk: "Chat", keyboard: Keyboard) -> Iterator[Turn]:
    if keyboard.is_terminal:
        _note(f"Talking with {talk.model}. Ctrl-D or /exit ends the chat.")
    while True:
        try:
            message = keyboard.message()
            if message is None or message.strip().lower() in ("/exit", "/quit"):
                return
            if message.strip():
                yield talk.say(message)
        except VeilleError as error:
            yield Turn(message="", error=str(error))
        except KeyboardInterrupt:
            if not keyboard.is_terminal:
                raise
            click.echo(err=True)
            _note("Interrupted. Ctrl-D or /exit ends the chat.")


def _show(turn: Turn, veille: Veille) -> None:
    if turn.reply and not wants_json():
        click.echo(safe(turn.reply))
    # What happened is told by code, whatever the model says of it.
    for text in turn.forgotten:
        _note(f"Forgot: {text}")
    for text in turn.remembered:
        _note(f"Remembered: {text}")
    for each in turn.proposals:
        done = (
            f"{_JOB_VERBS[each.action]} job: {each.job.id}" if each.applied else f"Did not {each.action} job"
        )
        _note(f"{done} ({each.job.name})")
    if any(each.applied and each.next_runs for each in turn.proposals) and not veille.daemon_running():
        warn(NO_DAEMON)
    for warning in turn.warnings:
        warn(warning)
    if turn.error:
        print_error(turn.error)


def _note(text: str) -> None:
    click.secho(line(text), dim=True, err=True)


def _confirm(proposal: Proposal, keyboard: Keyboard) -> bool:
    title = click.style(f"Proposed: {proposal.action} job {proposal.job.id}", bold=True)
    click.echo(f"{title}\n{_proposal_text(proposal)}", err=True)
    for warning in proposal.warnings:
        warn(warning)
    also = ", with its runs and notes" if proposal.action == "remove" else ""
    return keyboard.agrees(f"{proposal.action.capitalize()} this job{also}?")


def _proposal_text(proposal: Proposal) -> str:
    """Every setting that is not at its default. What the model wrote is in full; the rest, masked."""
    job, before = proposal.job, proposal.before
    old = vars(before.spec) if before else {}
    masked = vars(redact_spec((before or job).spec))
    stated = {*_ALWAYS_SHOWN, *job.spec.differences(), *(before.spec.differences() if before else ())}
    facts: list[tuple[str, str | None]] = []
    for name, value in vars(job.spec).items():
        if name not in stated:
            continue
        if not before:
            facts.append((name, _value(value)))
        elif value == old[name]:
            facts.append((name, _value(masked[name])))
        else:
            facts += [(f"{name} (was)", _value(masked[name])), (f"{name} (new)", _value(value))]
    now = datetime.now(UTC)
    upcoming = "\n".join(when(moment, job.spec.timezone, now) for moment in proposal.next_runs)
    state = None if proposal.action == "remove" else State(job.state)
    return details([*facts, ("state", state), ("reason", job.paused_reason), ("next runs", upcoming or None)])


def _value(value: object) -> str:
    if value is None or value == ():
        return "(none)"
    text = "\n".join(value) if isinstance(value, tuple) else str(value)
    # A model reads characters that a terminal does not show, so they are spelled out.
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)


@click.command(
    cls=Command,
    examples="""
        veille mcp
        veille mcp --allow-scripts
    """,
)
@click.option(
    "--allow-scripts", is_flag=True, help="Let the agent make jobs that run scripts or write files."
)
def mcp(allow_scripts: bool) -> None:
    """Serve jobs, reports and memory to other agents.

    This is a Model Context Protocol server on standard input and output, for an MCP client to start.
    """
    if find_spec("mcp") is None:
        raise BlockedError(
            "The MCP server needs the mcp extra", "Run pip install '.[mcp]' in veille's source folder."
        )
    from veille.doors.mcp.server import serve

    with Veille() as veille:
        serve(veille, allow_scripts=allow_scripts)
