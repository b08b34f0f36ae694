#!/usr/bin/env python3
"""Write the lists in docs/commands.md and docs/settings.md from the code.

    .venv/bin/python scripts/reference.py

Each page keeps what stands above its mark. The tests fail when a page is stale.
"""

import re
import runpy
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from veille.doors.cli import SECTIONS, main
from veille.doors.cli.common import SectionOption

SETTINGS = runpy.run_path(str(Path(__file__).with_name("setting_table.py")))["SETTINGS"]
DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- The rest is written by scripts/reference.py. -->"
# The written opening of commands.md explains these once.
SHARED = {"--dry-run", "--limit", "--since", "--until", "--all"}

# What Markdown would take for formatting or for maths, and the names of flags and settings.
_LITERAL = re.compile(r"`[^`]*`|(?<![\w-])--[a-z][a-z-]*|\$\{?NAME\}?|\bVEILLE_\w+")


def command_lines() -> Iterator[str]:
    context, explained = click.Context(main), set[str]()
    job_flags = _flags(_command(context, "create"))
    for title, section in SECTIONS.items():
        yield f"\n## {title}\n"
        for name, *aliases in map(str.split, section):
            yield from _described(name, aliases, _command(context, name), job_flags, explained)
    yield "\n## Job flags"
    for group in dict.fromkeys(map(_section, job_flags)):
        yield f"\n### {group}\n"
        yield from (f"- {_explained(flag)}" for flag in job_flags if _section(flag) == group)


def setting_lines() -> Iterator[str]:
    for title, settings in SETTINGS.items():
        yield f"\n## {title}\n"
        for each in settings:
            default = f"{each.default:,}" if isinstance(each.default, int) else each.default
            ending = f" Default: {default}." if default else ""
            yield f"- `{each.variable}`{'†' if each.needs_restart else ''}: {each.meaning}{ending}"


PAGES = {"commands.md": command_lines, "settings.md": setting_lines}


def fresh(page: str) -> str:
    """The page as it should be."""
    opening = (DOCS / page).read_text(encoding="utf-8").partition(MARK)[0]
    return "\n".join([opening + MARK, *PAGES[page](), ""])


def _command(context: click.Context, name: str) -> click.Command:
    command = main.get_command(context, name)
    assert command is not None
    return command


def _described(
    name: str, aliases: list[str], command: click.Command, job_flags: list[click.Option], explained: set[str]
) -> Iterator[str]:
    """A command and its subcommands. A flag that was explained before is only named."""
    of_jobs = {_explained(flag) for flag in job_flags}
    own = [flag for flag in _flags(command) if not (_section(flag) and _explained(flag) in of_jobs)]
    taken = [flag for flag in _flags(command) if flag not in own]
    new = [flag for flag in own if _explained(flag) not in explained and SHARED.isdisjoint(flag.opts)]
    explained.update(map(_explained, new))
    subcommands = command.commands if isinstance(command, click.Group) else {}
    arguments = [] if subcommands else command.collect_usage_pieces(click.Context(command))[1:]
    usage = " ".join([name, *arguments, *(f"[{max(flag.opts, key=len)}]" for flag in own if flag not in new)])
    sentences = [_marked_up(command.get_short_help_str(limit=200))]
    if aliases:
        sentences.append(f"Also {_listed(aliases)}.")
    if taken:
        sentences.append(
            f"Takes {'the' if len(taken) == len(job_flags) else 'some'} [job flags](#job-flags)."
        )
    if not isinstance(command, click.Group) or command.invoke_without_command:
        yield f"- **`{usage}`**: {' '.join(sentences)}"
    yield from (f"  - {_explained(flag)}" for flag in new)
    for word, subcommand in subcommands.items():
        yield from _described(f"{name} {word}", [], subcommand, job_flags, explained)


def _flags(command: click.Command) -> list[click.Option]:
    options = (each for each in command.params if isinstance(each, click.Option))
    return [each for each in options if not each.hidden and each.opts != ["--json"]]


def _section(flag: click.Option) -> str:
    return flag.section if isinstance(flag, SectionOption) else ""


def _explained(flag: click.Option) -> str:
    record = flag.get_help_record(click.Context(main))
    assert record is not None
    default = f" Default: {flag.default}." if flag.show_default else ""
    required = " Required." if flag.required else ""
    meaning, repeats, rest = (flag.help or "").partition(" May be repeated.")
    spelling = record[0].replace(" / ", "/") + ("..." if repeats else "")
    return f"`{spelling}`: {_marked_up(meaning + rest)}{default}{required}"


def _marked_up(text: str) -> str:
    return _LITERAL.sub(lambda found: f"`{found[0].strip('`')}`", text)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    for page in PAGES:
        (DOCS / page).write_text(fresh(page), encoding="utf-8")
