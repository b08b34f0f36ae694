"""The commands for agents: `chat`, and the `mcp` server."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from veille import BlockedError, Veille, VeilleError
from veille.assistant import wording
from veille.doors.cli.common import NO_DAEMON, Command, emit, print_error, wants_json, warn
from veille.doors.cli.display import State, details, line, safe, when
from veille.doors.cli.keyboard import Keyboard
from veille.records.chat import Proposal, Turn

if TYPE_CHECKING:
    from veille.assistant.chat import Chat


@click.command(
    cls=Command,
    examples="""
        veille chat
        veille chat 'Remember that I only care about security fixes.'
        veille chat 'Watch https://example.com/changelog each morning.'
        veille chat --run 3f9c1a07 'Which of these affect us?'
    """,
)
@click.argument("words", nargs=-1, metavar="[MESSAGE]")
@click.option("--run", metavar="RUN", help="Start with this run's report and findings.")
@click.option("--model", metavar="MODEL", help="provider:name. Default: the run's job's, else VEILLE_MODEL.")
@click.option("--allow-scripts", is_flag=True, help="Let it propose jobs that run scripts or write files.")
def chat(words: tuple[str, ...], run: str | None, model: str | None, allow_scripts: bool) -> None:
    """Talk with an agent that shares the jobs' memory.

    It can propose to make and change jobs; nothing changes without your yes. With a MESSAGE it answers
    once. Otherwise each line is a message, until Ctrl-D or /exit.
    """
    keyboard = Keyboard(may_use_stdout=not wants_json())
    with Veille() as veille:
        talk = veille.chat(
            confirm=lambda proposal: _confirm(proposal, keyboard),
            model=model,
            allow_scripts=allow_scripts,
            run=run,
        )
        turns: list[Turn] = []
        try:
            for turn in [talk.say(" ".join(words))] if words else _converse(talk, keyboard):
                turns.append(turn)
                _show(turn, veille)
                _ask_to_remember(turn, veille, keyboard)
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
    for text in wording.memory_notes(turn):
        _note(text)
    for each in turn.proposals:
        action, job = each.action, each.job
        outcome = wording.done(action, job) if each.applied else wording.not_done(action, job.name)
        for text in outcome.split("\n"):
            _note(text)
    if any(each.applied and each.next_runs for each in turn.proposals) and not veille.daemon_running():
        warn(NO_DAEMON)
    warn(*turn.warnings)
    if turn.error:
        print_error(turn.error)


def _ask_to_remember(turn: Turn, veille: Veille, keyboard: Keyboard) -> None:
    for each in turn.waiting:
        click.echo(f"{click.style('Proposed:', bold=True)} {safe(each.text)}", err=True)
        decide = veille.proposals.accept if keyboard.agrees(each.question) else veille.proposals.decline
        _note(decide(each.id).outcome or "")


def _note(text: str) -> None:
    click.secho(line(text), dim=True, err=True)


def _confirm(proposal: Proposal, keyboard: Keyboard) -> bool:
    title = click.style(f"Proposed: {proposal.action} job {proposal.job.id}", bold=True)
    click.echo(f"{title}\n{_proposal_text(proposal)}", err=True)
    warn(*proposal.warnings)
    return keyboard.agrees(wording.question(proposal.action))


def _proposal_text(proposal: Proposal) -> str:
    job, facts = proposal.job, wording.settings_shown(proposal)
    upcoming = "\n".join(when(moment, job.spec.timezone) for moment in proposal.next_runs)
    state = None if proposal.action == "remove" else State(job.state)
    return details([*facts, ("state", state), ("reason", job.paused_reason), ("next runs", upcoming or None)])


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
