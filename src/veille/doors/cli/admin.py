"""The commands that look after a home: `doctor`, `service`, `backup`, `restore` and `db`."""

import click

from veille import Veille
from veille.doors.cli.common import Command, Group, emit, spinner, warn
from veille.doors.cli.display import details, line, safe
from veille.records.admin import Problem, ServiceStatus
from veille.util.text import counted, shorten

NAMES_SHOWN = 3

_manager = click.option(
    "--manager",
    type=click.Choice(["systemd", "launchd"], case_sensitive=False),
    help="Default: launchd on macOS, else systemd.",
)


@click.command(
    cls=Command,
    examples="""
        veille doctor
        veille doctor --probe
    """,
)
@click.option("--probe", is_flag=True, help="Also ask each model one word, and send each target a test.")
@click.pass_context
def doctor(ctx: click.Context, probe: bool) -> None:
    """Find what is broken, and say how to fix it.

    It changes nothing, and without --probe contacts and spends nothing. It exits with 1 on findings.
    """
    with Veille() as veille, spinner("Checking"):
        findings = veille.doctor(probe=probe)
    emit(findings, lambda: _findings_text(findings))
    ctx.exit(1 if findings else 0)


def _findings_text(findings: list[Problem]) -> str:
    """Jobs that have the same problem, such as one missing key, share an entry."""
    alike: dict[tuple[str, str], list[Problem]] = {}
    for finding in findings:
        alike.setdefault((finding.problem, finding.fix), []).append(finding)
    entries = [
        f"{click.style(_subject(group), bold=True)}: {line(problem)}\n  Fix: {line(fix)}\n\n"
        for (problem, fix), group in alike.items()
    ]
    return f"{''.join(entries)}{counted(len(findings), 'finding')}." if findings else "No problems found."


def _subject(group: list[Problem]) -> str:
    names = [
        f"{line(shorten(each.job_name or '', 40))} ({each.job_id})" if each.job_id else "veille"
        for each in group[:NAMES_SHOWN]
    ]
    more = len(group) - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "")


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
    warn(*result.warnings)


@click.command(cls=Command, examples="veille backup ~/veille.tar.gz")
@click.argument("file")
def backup(file: str) -> None:
    """Save the whole home to one file, also while the daemon runs.

    FILE is a .tar.gz that only you can read. It holds your keys.
    """
    with Veille() as veille, spinner("Backing up"):
        made = veille.backups.create(file)
    for name in made.skipped:
        warn(f"Left out {name}: it is a broken or circular link, or a special file.")
    emit(made, safe(f"Saved {counted(made.files, 'file')} to {made.path} ({made.size:,} bytes)."))


@click.command(cls=Command, examples="veille restore ~/veille.tar.gz")
@click.argument("file")
def restore(file: str) -> None:
    """Replace the home's content with a backup.

    FILE is checked first. What the home holds now is kept under its backups/.
    """
    with Veille() as veille, spinner("Restoring"):
        done = veille.backups.restore(file)
    kept = f"\nWhat it held before is in {done.former}." if done.former else ""
    emit(done, safe(f"Restored {counted(done.jobs, 'job')} to {done.home}.{kept}"))


@click.command(cls=Command, examples="veille db copy postgresql://veille@db.example.com/veille")
@click.argument("action", type=click.Choice(["copy"], case_sensitive=False), metavar="copy")
@click.argument("url")
def db(action: str, url: str) -> None:
    """Copy the store to PostgreSQL, to share it between machines.

    URL names an empty database. Stop the daemon first. The home is not changed.
    """
    with Veille() as veille, spinner("Copying"):
        done = veille.db.copy(url)
    rows = counted(sum(done.rows.values()), "row")
    emit(
        done,
        safe(
            f"Copied {counted(done.jobs, 'job')} ({rows} in all) to {done.target}.\n"
            f"To use it, set VEILLE_DATABASE_URL to that URL in {veille.home.path / '.env'}, "
            "and start the daemon again."
        ),
    )
