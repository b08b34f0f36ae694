"""The tools that work in the job's folder: its files, and a shell.

The shell is bounded and is handed no secrets, but it is not a sandbox.
"""

import asyncio
import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from veille.errors import InvalidError, OutsideError
from veille.settings import Settings
from veille.sources.process import ProcessResult, run_process
from veille.sources.scripts import child_environment
from veille.think.tools.kinds import Tool
from veille.think.tools.outside import OutsideTextGuard
from veille.util.language import phrase
from veille.util.os_errors import reason_for
from veille.util.text import UTF16_MARKS, counted, decode, shorten

MAX_FILE_BYTES = 1 << 20
MAX_ENTRIES = 10_000

SHELL_SECONDS = 120
MAX_OUTPUT_BYTES = 1 << 20


def file_tools(root: Path, home: Path, outside: OutsideTextGuard) -> list[Tool]:
    def read_file(path: str, part: int = 1) -> str:
        """Read a text file in the working folder."""
        with _path_in_workdir(path, root, home) as file:
            return outside.show_part(_read_text(file), part)

    def write_file(path: str, text: str) -> str:
        """Create or replace a text file in the working folder."""
        with _path_in_workdir(path, root, home) as file:
            return f"Wrote {counted(_write_text(file, text), 'byte')}."

    def list_files(path: str = ".", part: int = 1) -> str:
        """List a folder in the working folder."""
        with _path_in_workdir(path, root, home) as folder:
            return outside.show_part(_list_folder(folder), part)

    return [read_file, write_file, list_files]


@contextmanager
def _path_in_workdir(path: str, root: Path, home: Path) -> Iterator[Path]:
    """The real place that `path` names, after every link and `..`."""
    name = repr(shorten(path, 80))
    try:
        # Resolved twice: at a loop of links realpath gives up, and leaves the rest of the path as it is.
        real = Path(os.path.realpath(root / path))
        if not real.is_relative_to(root) or str(real) != os.path.realpath(real):
            raise InvalidError(
                phrase("{name} is outside the working folder", name=name), phrase("Give a path inside it.")
            )
        # The home holds the keys, the memory and the recipients. A folder in it was the user's choice.
        between = [place for place in (real, *real.parents) if place.is_relative_to(root)]
        if home.exists() and any(place.exists() and place.samefile(home) for place in between):
            raise InvalidError(
                phrase("{name} is in veille's own home", name=name), phrase("Give another path.")
            )
        yield real
    except OSError as error:
        raise InvalidError(
            phrase("Cannot use {name}: {reason}", name=name, reason=reason_for(error))
        ) from error
    except ValueError as error:
        raise InvalidError(phrase("{name} is not a valid path", name=name)) from error


def _check_regular(file: Path) -> None:
    """Opening a pipe would wait for ever."""
    if file.exists() and not file.is_file():
        raise InvalidError(phrase("That is a folder or a device, not a file"))


def _read_text(file: Path) -> str:
    _check_regular(file)
    with file.open("rb") as stream:
        data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise InvalidError(phrase("The file is over the limit of {limit:,} bytes", limit=MAX_FILE_BYTES))
    if b"\0" in data and not data.startswith(UTF16_MARKS):
        raise InvalidError(phrase("The file is not text"))
    return decode(data)


def _write_text(file: Path, text: str) -> int:
    """Replace the file in one step: a failure leaves the old one, and a hard link's other name is spared."""
    _check_regular(file)
    if len(data := text.encode()) > MAX_FILE_BYTES:
        raise InvalidError(phrase("The text is over the limit of {limit:,} bytes", limit=MAX_FILE_BYTES))
    if file.exists() and not os.access(file, os.W_OK):
        raise InvalidError(phrase("The file is read-only"))
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".veille-{secrets.token_hex(8)}")
    try:
        draft.write_bytes(data)
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    return len(data)


def _list_folder(folder: Path) -> str:
    with os.scandir(folder) as entries:
        names = [
            entry.name + ("/" if entry.is_dir(follow_symlinks=False) else "")
            for entry in islice(entries, MAX_ENTRIES + 1)
        ]
    more = [f"(only {MAX_ENTRIES:,} entries are listed)"] if len(names) > MAX_ENTRIES else []
    return "\n".join(sorted(names[:MAX_ENTRIES]) + more) or "(empty)"


def shell_tool(
    workdir: Path | None, settings: Settings, hidden: Collection[str], outside: OutsideTextGuard
) -> Tool:
    environment = {name: value for name, value in child_environment(settings).items() if name not in hidden}

    async def shell(command: str) -> str:
        """Run a command with sh. Each call is a new shell."""
        finished = await _run_command(command, workdir, environment)
        ending = (
            f"Stopped: it printed over {MAX_OUTPUT_BYTES:,} bytes."
            if finished.overflowed
            else f"Exit status {finished.status}."
        )
        said = decode(finished.output + finished.errors)
        return f"{ending}\n{outside.show(said)}" if said.strip() else ending

    return shell


async def _run_command(command: str, workdir: Path | None, environment: dict[str, str]) -> ProcessResult:
    program = ["/bin/sh", "-c", f"exec 2>&1; {command}"]  # one stream keeps errors in their place
    try:
        with nullcontext(str(workdir)) if workdir else TemporaryDirectory(prefix="veille-") as folder:
            async with asyncio.timeout(SHELL_SECONDS):
                return await run_process(program, Path(folder), environment, MAX_OUTPUT_BYTES)
    except TimeoutError:
        raise OutsideError(
            phrase("The command was stopped after {seconds}s", seconds=SHELL_SECONDS)
        ) from None
    except OSError as error:
        raise OutsideError(phrase("Cannot run the command: {reason}", reason=reason_for(error))) from error
