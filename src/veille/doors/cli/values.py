"""`veille values`: the history of the values that a job follows."""

from collections.abc import Sequence

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, wants_json
from veille.doors.cli.display import table, when
from veille.records.values import RecordedValue
from veille.util.text import shorten


@click.command(
    cls=Command,
    examples="""
        veille values kettle
        veille values kettle --name price --csv > prices.csv
    """,
)
@click.argument("job")
@click.option("--name", metavar="NAME", help="List only this value.")
@click.option("--csv", "as_csv", is_flag=True, help="Write CSV, for a spreadsheet.")
def values(job: str, name: str | None, as_csv: bool) -> None:
    """List each change of a job's values, oldest first."""
    if as_csv and wants_json():
        raise click.UsageError("Choose either --csv or --json.")
    with Veille() as veille:
        if as_csv:
            click.echo(veille.values.csv(job, name=name).encode(), nl=False)
        else:
            found = veille.values.list(job, name=name)
            emit(found, lambda: _values_text(found))


def _values_text(found: Sequence[RecordedValue]) -> str:
    if not found:
        return "No values yet. A job follows those of its --value and --when, from its next check on."
    rows = [
        (
            when(each.at),
            shorten(each.source, 50),
            each.name,
            "none" if each.value is None else str(each.value),
        )
        for each in found
    ]
    return table(("seen", "source", "name", "value"), rows, fit=True)
