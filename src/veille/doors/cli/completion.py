"""`completion`: a short script for each shell, which asks this command what may come next.

click finds the candidates. Its own scripts are not used: the one for bash splits a name at its spaces.
"""

import re
import shlex
from collections.abc import Callable, Iterable
from functools import partial

import click
from click.shell_completion import CompletionItem, ShellComplete, split_arg_string

from veille import Veille, VeilleError
from veille.doors.cli.common import Command, emit
from veille.jobs.spec import OPTIONS

# The answer's first line is "files" or "words"; the words follow, one a line.
SCRIPTS = {
    "bash": """\
_veille() {
    local kind word
    COMPREPLY=()
    {
        read -r kind
        while IFS= read -r word; do COMPREPLY+=("$word"); done
    } < <(veille completion bash --line="${COMP_LINE:0:COMP_POINT}" --word="$2" 2>/dev/null)
    if [[ $kind == files ]]; then compopt -o default 2>/dev/null; fi
    return 0
}
complete -F _veille veille""",
    "zsh": """\
#compdef veille
_veille() {
    local -a answer
    answer=("${(@f)$(veille completion zsh --line="${words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null)}")
    compset -P 1 '--*='
    if [[ $answer[1] == files ]]; then _files; else compadd -M 'm:{a-zA-Z}={A-Za-z}' -- $answer[2,-1]; fi
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _veille "$@"; else compdef _veille veille; fi""",
    "fish": """\
function __veille
    set -l answer (veille completion fish --line=(commandline -cp | string collect) 2>/dev/null)
    if test "$answer[1]" = files
        __fish_complete_path (commandline -ct)
    else
        string join -- \\n $answer[2..]
    end
end
complete --command veille --no-files --arguments '(__veille)'""",
}

_JOBS = ("job", "jobs", "source", "ref")
_FILES = ("file", "directory", "folder")


@click.command(
    cls=Command,
    examples="""
        eval "$(veille completion bash)"    # in ~/.bashrc
        eval "$(veille completion zsh)"     # in ~/.zshrc, after compinit
        veille completion fish > ~/.config/fish/completions/veille.fish
    """,
)
@click.argument("shell", type=click.Choice(list(SCRIPTS), case_sensitive=False))
@click.option("--line", hidden=True)  # the command line up to the cursor
@click.option("--word", hidden=True, default="")  # the end of it that bash will replace
@click.pass_context
def completion(ctx: click.Context, shell: str, line: str | None, word: str) -> None:
    """Print the script that completes commands, flags and job names."""
    if line is None:
        emit({"shell": shell, "script": SCRIPTS[shell]}, SCRIPTS[shell])
        return
    *before, typed = split_arg_string(f"{line}\0")  # the mark makes a word of an empty end
    typed, root = typed.removesuffix("\0"), ctx.find_root().command
    assert isinstance(root, click.Group)
    args = before[2:] if before[1:2] == ["cron"] else before[1:]
    items = ShellComplete(_CompletionGroup(root), {}, "veille", "").get_completions(args, typed)
    if any(item.type != "plain" for item in items):
        click.echo("files")
        return
    flag = typed[: typed.find("=") + 1] if typed.startswith("-") and shell != "zsh" else ""
    words = [f"{flag}{item.value}" for item in items]
    click.echo("\n".join(["words", *(_for_bash(words, line, typed, word) if shell == "bash" else words)]))


class _CompletionGroup(click.Group):
    """The commands of `root`, with candidates for their values. No command pays for these when it runs."""

    def __init__(self, root: click.Group) -> None:
        super().__init__(root.name, params=root.params)
        self._root = root

    def list_commands(self, ctx: click.Context) -> list[str]:
        return self._root.list_commands(ctx)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command = self._root.get_command(ctx, cmd_name)
        for param in command.params if command else ():
            if param.name in _FILES or _metavar(param.name) in ("FILE", "DIR"):
                param.type = click.Path()
            elif source := _source(param.name or ""):
                param.shell_complete = partial(_starting_with, source)  # type: ignore[method-assign]
        return command


def _metavar(name: str | None) -> str:
    return OPTIONS[name].metavar if name in OPTIONS else ""


def _source(name: str) -> Callable[[], Iterable[str]] | None:
    if name in _JOBS or _metavar(name) == "JOB":
        return _job_names
    if name in ("timezone", "tz"):
        from zoneinfo import available_timezones

        return lambda: sorted(available_timezones())
    if name in OPTIONS and OPTIONS[name].choices:
        return lambda: OPTIONS[name].choices
    if "|" in _metavar(name):
        return lambda: filter(str.islower, _metavar(name).split("|"))
    return None


def _starting_with(
    source: Callable[[], Iterable[str]], _: click.Context, typed: str
) -> list[CompletionItem[str]]:
    return [CompletionItem(each) for each in source() if each.lower().startswith(typed.lower())]


def _job_names() -> list[str]:
    try:
        with Veille() as veille:
            return veille.jobs.names()
    except VeilleError:  # the middle of a command line is no place for an error
        return []


def _for_bash(words: list[str], line: str, typed: str, replaced: str) -> list[str]:
    """bash inserts a candidate as it is, and only in place of what follows the last `:`, `=` or quote."""
    quote = next((each for each in ("", "'", '"') if _is_whole(f"{line}x{each}")), "")
    kept = len(typed) - len("".join(split_arg_string(quote + replaced)))
    if quote == "'":
        return [each[kept:].replace("'", "'\\''") for each in words]
    if quote == '"':
        return [re.sub(r'["$`\\]', r"\\\g<0>", each[kept:]).replace("!", '"\\!"') for each in words]
    return [re.sub(r"[^\w./=,+\x80-\U0010ffff-]", r"\\\g<0>", each[kept:]) for each in words]


def _is_whole(line: str) -> bool:
    try:
        shlex.split(line)
    except ValueError:
        return False
    return True
