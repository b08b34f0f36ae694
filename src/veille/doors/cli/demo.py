"""`veille demo`: tell the demo's days as they pass, then serve its inbox."""

import os
import signal
import sys
from typing import TYPE_CHECKING

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, wants_json
from veille.doors.cli.display import line

if TYPE_CHECKING:
    from veille.demo import Demo, Step

INBOX = "/reports"
SCRIPTED = "The sources are invented and the model is scripted: no key, no network. The rest is real."
OWN_MODEL = "The sources are invented. The model is your own, so its few calls are billed as usual."


@click.command(
    cls=Command,
    examples="""
        veille demo
        veille demo --own-model
    """,
)
@click.option("--own-model", is_flag=True, help="Use your own model in place of the scripted one.")
@click.option("--no-open", is_flag=True, help="Print the link, and open no browser.")
def demo(own_model: bool, no_open: bool) -> None:
    """See five days of reports, with no key and no network.

    It runs real jobs on invented sources, in a throwaway home, and serves their inbox until Ctrl-C.
    With --json it prints the runs and exits.
    """
    from veille.demo import open_demo

    # The home is removed on the way out, also when the terminal is closed.
    for each in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(each, lambda *_: signal.raise_signal(signal.SIGINT))
    with open_demo(own_model=own_model) as opened:
        if wants_json():
            emit({"scripted": opened.is_scripted, "steps": list(opened.play())}, "")
            return
        click.echo(SCRIPTED if opened.is_scripted else OWN_MODEL)
        _tell(opened)
        _serve(opened, opens_browser=not no_open and _has_desktop())
    click.echo("The demo's home is removed. To watch a page of your own: veille watch URL")


def _tell(opened: "Demo") -> None:
    day = 0
    for step in opened.play():
        if step.day != day:
            day = step.day
            click.secho(f"\nDay {day}", bold=True)
        for position, fact in enumerate(_facts(step)):
            click.echo(f"  {'' if position else step.job:<27}{line(fact)}")


def _facts(step: "Step") -> list[str]:
    run = step.run
    facts = ["Recovered, and the incident is closed."] if step.is_recovery else []
    if run.error:
        facts.append(f"Failed: {run.cause}")
    elif run.report:
        facts += _plain_lines(run.report)
    else:
        facts.append("Nothing new." if run.model_calls else "Nothing new, so no model was called.")
    facts += [f"Left out as a repeat: {' '.join(_plain_lines(each.text))}" for each in run.suppressed]
    facts += [f"Passed over: {title}" for title in step.passed_over]
    facts += [run.tally.line] if run.model_calls and run.tally.line else []
    facts += [f"The reader calls one back: {step.called_back}"] if step.called_back else []
    return facts + [f"Noted for later runs: {key} = {value}" for key, value in step.noted.items()]


def _plain_lines(markdown: str) -> list[str]:
    from markdown_it import MarkdownIt

    lines = []
    for block in MarkdownIt().parse(markdown):
        parts = ("\n" if each.type.endswith("break") else each.content for each in block.children or ())
        lines += "".join(parts).splitlines()
    return lines


def _has_desktop() -> bool:
    has_screen = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(has_screen) and sys.stdout.isatty()


def _serve(opened: "Demo", *, opens_browser: bool) -> None:
    from veille.doors.web.server import WebServer

    def announce() -> None:
        click.echo(f"\nThe inbox: {web.link(INBOX)}")
        click.echo(
            "The ferry's failure is under Incidents, as resolved. Ctrl-C stops the demo and removes it."
        )
        if opens_browser:
            click.launch(web.link(INBOX))

    with Veille(opened.home) as veille:
        web = WebServer(veille.home, None, 0)
        with web.running():
            veille.serve(on_ready=announce)
