"""`veille mcp`: serve this home to another agent."""

from importlib.util import find_spec

import click

from veille import BlockedError, Veille
from veille.doors.cli.common import Command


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
