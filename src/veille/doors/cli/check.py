"""`veille check`: what a monitor sees, and what it ignores."""

import shlex
from typing import TYPE_CHECKING, Any

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, spinner, warn
from veille.doors.cli.display import line, section, table
from veille.doors.cli.flags import given, setting_flags
from veille.util.text import counted, shorten

if TYPE_CHECKING:
    from veille.records.inspection import Inspection

SHOWN_LINES = 200
SHOWN_PER_RULE = 8
IGNORED_CHARS = 100


@click.command(
    cls=Command,
    examples="""
        veille check https://example.com/pricing
        veille check https://example.com/pricing --select '#plans' --ignore '[0-9]+ teams'
        veille check releases
    """,
)
@click.argument("source", metavar="JOB|URL")
@click.option("--source", "which", metavar="SOURCE", help="Which of the job's sources. Default: the first.")
@click.option("--all", "whole", is_flag=True, help="List every line, however many there are.")
@setting_flags(
    "Monitor", without=("monitor_url", "monitor_script", "sources", "check_every", "expect_change")
)
def check(source: str, which: str | None, whole: bool, **flags: Any) -> None:
    """Show what a monitor sees and what it ignores.

    For a job, also show what its next run would report. Flags hold for this check only, and nothing is saved.
    """
    with Veille() as veille, spinner("Checking"):
        found = veille.monitors.check(source, source=which, **given(flags))
    emit(found, lambda: _inspection_text(found, whole))
    warn(*found.warnings)


def _inspection_text(found: "Inspection", whole: bool) -> str:
    text = f"{line(found.source)}: {found.kind}, {counted(len(found.items), 'item')}"
    text += section("Seen", _seen(found, whole)) + section("Ignored", _ignored(found, whole))
    if found.learned:
        rows = table(("why", "text"), [(each.rule, each.text) for each in found.learned])
        text += section("Learned as noise", f"{rows}\n{found.undo}")
    values = [*(f"{each.name}: {each.text}" for each in found.values), *found.doubts]
    text += section("Values", "\n".join(map(line, values)))
    prices = (f"{line(each.text)}  --value {line(shlex.quote(each.option))}" for each in found.price_choices)
    text += section("Prices on the page, likeliest first", "\n".join(prices))
    verdicts = (
        f"{each.condition}: {'holds' if each.holds else 'does not hold'}" for each in found.conditions
    )
    text += section("Conditions", "\n".join(map(line, verdicts)))
    feeds = "\n".join(line(f"{each.url}  {each.title}".strip()) for each in found.feeds)
    text += section("Feeds", feeds and f"{feeds}\n`veille follow JOB ADDRESS` takes the first that works.")
    if found.report:
        return text + section("The next run would report", found.report)
    if found.job_id:
        ending = "There is no snapshot yet" if found.changed is None else "There is no change to report"
        return f"{text}\n\n{ending}."
    return text


def _seen(found: "Inspection", whole: bool) -> str:
    items = found.items if whole else found.items[:SHOWN_LINES]
    lines, heading = [], ""
    for item in items:
        if item.section != heading and (heading := item.section):
            lines.append(f"[{line(heading)}]")
        lines.append(f"{'  ' if heading else ''}{line(item.text)}")
    if left := len(found.items) - len(items):
        lines.append(f"… and {left:,} more; --all lists them.")
    return "\n".join(lines)


def _ignored(found: "Inspection", whole: bool) -> str:
    by_rule: dict[str, list[str]] = {}
    for each in found.ignored:
        by_rule.setdefault(each.rule, []).append(each.text if whole else shorten(each.text, IGNORED_CHARS))
    rows = []
    for rule, texts in by_rule.items():
        shown = texts if whole else texts[:SHOWN_PER_RULE]
        rows += [(rule, text) for text in shown]
        if left := len(texts) - len(shown):
            rows.append((rule, f"… and {left:,} more"))
    return table(("rule", "text"), rows) if rows else ""
