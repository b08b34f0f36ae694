"""The `doctor` command."""

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, spinner
from veille.doors.cli.display import line
from veille.records.checkup import Finding
from veille.text import counted, shorten

NAMES_SHOWN = 3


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


def _findings_text(findings: list[Finding]) -> str:
    """Jobs that have the same problem, such as one missing key, share an entry."""
    alike: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        alike.setdefault((finding.problem, finding.fix), []).append(finding)
    entries = [
        f"{click.style(_subject(group), bold=True)}: {line(problem)}\n  Fix: {line(fix)}\n\n"
        for (problem, fix), group in alike.items()
    ]
    return f"{''.join(entries)}{counted(len(findings), 'finding')}." if findings else "No problems found."


def _subject(group: list[Finding]) -> str:
    names = [
        f"{line(shorten(each.job_name or '', 40))} ({each.job_id})" if each.job_id else "veille"
        for each in group[:NAMES_SHOWN]
    ]
    more = len(group) - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "")
