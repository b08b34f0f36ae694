"""`proposals`: what an agent may do only once you have agreed."""

from collections.abc import Sequence

import click

from veille import ConflictError, Veille
from veille.doors.cli.common import Group, emit
from veille.doors.cli.display import details, line, safe, when
from veille.records.proposals import StoredProposal

ID_CHARS = 8


@click.group(
    cls=Group,
    invoke_without_command=True,
    examples="""
        veille proposals
        veille proposals accept 3f9c2a71
        veille proposals decline 3f9c2a71
    """,
)
@click.pass_context
def proposals(ctx: click.Context) -> None:
    """List what waits for your yes, or decide on it.

    A model wrote each, perhaps at a page's bidding. Read it before you accept it.
    """
    if ctx.invoked_subcommand is None:
        with Veille() as veille:
            waiting = veille.proposals.list()
        emit(waiting, lambda: _listed(waiting))


@proposals.command(examples="veille proposals accept 3f9c2a71")
@click.argument("proposal", metavar="ID")
def accept(proposal: str) -> None:
    """Do what a proposal says."""
    with Veille() as veille:
        _print_decision(veille.proposals.accept(proposal), "applied")


@proposals.command(examples="veille proposals decline 3f9c2a71")
@click.argument("proposal", metavar="ID")
def decline(proposal: str) -> None:
    """Refuse a proposal. The same is not proposed again."""
    with Veille() as veille:
        _print_decision(veille.proposals.decline(proposal), "declined")


def _print_decision(decided: StoredProposal, wanted: str) -> None:
    if decided.state != wanted:
        earlier = "" if decided.state == "failed" else f"The proposal was {decided.state} before. "
        raise ConflictError(f"{earlier}{decided.outcome}")
    emit(decided, safe(decided.outcome or ""))


def _listed(waiting: Sequence[StoredProposal]) -> str:
    hint = "Decide with `veille proposals accept ID` or `veille proposals decline ID`."
    return "\n\n".join([*map(_shown, waiting), hint]) if waiting else "Nothing waits for your yes."


def _shown(proposal: StoredProposal) -> str:
    """Its text is indented, so that it cannot pass for another proposal."""
    title = (
        f"{proposal.id[:ID_CHARS]}  {proposal.kind}  {line(proposal.job_name)}  {when(proposal.proposed_at)}"
    )
    body = [safe(proposal.text), *map(safe, proposal.warnings)]
    body += [details(list(proposal.details.items()))] if proposal.details else []
    return "\n    ".join([click.style(title, bold=True), *"\n".join(body).split("\n")])
