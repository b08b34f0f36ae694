"""The `usage` command."""

import click

from veille import Veille
from veille.doors.cli.common import Command, emit
from veille.doors.cli.display import Cell, table
from veille.records.usage import Usage, UsageReport
from veille.text import counted, shorten


@click.command(
    cls=Command,
    examples="""
        veille usage
        veille usage releases --days 7
    """,
)
@click.argument("job", required=False)
@click.option("--days", type=int, default=30, show_default=True, metavar="N", help="How far to look back.")
def usage(job: str | None, days: int) -> None:
    """Show calls, tokens and cost, and the calls that monitors saved.

    There is a line for each job; with a JOB, for each day.
    """
    with Veille() as veille:
        report = veille.usage(job, days=days)
    emit(report, lambda: _usage_text(report))


def _usage_text(report: UsageReport) -> str:
    if not report.by_day:
        return f"No model call was made or saved since {report.since}."
    if report.job_id:
        rows = [_usage_row(each.day or "", each) for each in report.by_day]
    else:
        rows = [
            _usage_row(shorten(each.job_name or f"{each.job_id} (removed)", 40), each)
            for each in report.by_job
        ]
    headings = ("day" if report.job_id else "job", "calls", "saved", "tokens in", "tokens out", "cost")
    text = table(headings, [*rows, _usage_row(f"Total since {report.since}", report)])
    unpriced = f"\nThe cost leaves out {counted(report.unpriced_calls, 'call')} of unknown price."
    return text + (unpriced if report.unpriced_calls else "")


def _usage_row(label: str, usage: Usage) -> tuple[Cell, ...]:
    counts = (usage.model_calls, usage.saved_calls, usage.input_tokens, usage.output_tokens)
    cost = "unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
    return (label, *(f"{count:,}" for count in counts), cost)
