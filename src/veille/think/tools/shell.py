"""A shell for the model. It is bounded and is handed no secrets, but it is not a sandbox."""

import asyncio
from collections.abc import Collection
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from veille.errors import OutsideError
from veille.sense.process import ProcessResult, run_process
from veille.sense.scripts import child_environment
from veille.settings import Settings
from veille.text import decode
from veille.think.tools.kinds import Tool
from veille.think.tools.outside import OutsideTextGuard

SHELL_SECONDS = 120
MAX_OUTPUT_BYTES = 1 << 20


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
        raise OutsideError(f"The command was stopped after {SHELL_SECONDS}s") from None
    except OSError as error:
        raise OutsideError(f"Cannot run the command: {error.strerror}") from error
