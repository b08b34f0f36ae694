"""The `service` commands."""

import click

from veille import Veille
from veille.doors.cli.common import Group, emit, warn
from veille.doors.cli.display import details, line
from veille.records.checkup import ServiceStatus

_manager = click.option(
    "--manager",
    type=click.Choice(["systemd", "launchd"], case_sensitive=False),
    help="Default: launchd on macOS, else systemd.",
)


@click.group(
    cls=Group,
    examples="""
        veille service install
        veille service install --print
    """,
)
def service() -> None:
    """Keep the daemon running, with systemd or launchd."""


@service.command()
@_manager
@click.option("--print", "only_print", is_flag=True, help="Show the unit or plist, and change nothing.")
def install(manager: str | None, only_print: bool) -> None:
    """Start the daemon now, at each login and after a crash."""
    with Veille() as veille:
        if only_print:
            text = veille.service(manager).text()
            emit({"text": text}, text.rstrip("\n"))
            return
        result = veille.service(manager).install()
    _print_status(
        result, f"{'Wrote' if result.active is None else 'Installed and started'} {line(result.path)}"
    )


@service.command()
@_manager
def uninstall(manager: str | None) -> None:
    """Stop the service and remove it. Jobs are kept."""
    with Veille() as veille:
        was_installed = veille.service(manager).status().installed
        result = veille.service(manager).uninstall()
    _print_status(
        result, f"Removed {line(result.path)}" if was_installed else "The service is not installed."
    )


@service.command()
@_manager
def status(manager: str | None) -> None:
    """Show whether the service is installed and active."""
    with Veille() as veille:
        result = veille.service(manager).status()
    facts = [
        ("Service", f"{result.name} ({result.manager})"),
        ("File", result.path if result.installed else "not installed"),
        ("Active", {True: "yes", False: "no", None: "unknown"}[result.active]),
        ("Daemon", "running" if result.daemon_running else "not running"),
    ]
    _print_status(result, details(facts))


def _print_status(result: ServiceStatus, text: str) -> None:
    steps = "".join(f"\n  {line(step)}" for step in result.next_steps)
    emit(result, f"{text}\nTo finish, run:{steps}" if steps else text)
    for warning in result.warnings:
        warn(warning)
