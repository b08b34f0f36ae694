"""Find a job's script, choose what runs it, and read what it says."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from veille.errors import BlockedError, NotFoundError, OutsideError
from veille.jobs.source import Source
from veille.jobs.source_options import SourceOptions
from veille.masking.redact import is_secret, redact_known
from veille.settings import Settings
from veille.sources.fetched import Asking, Fetched
from veille.sources.process import ProcessResult, run_process
from veille.util.language import phrase
from veille.util.os_errors import reason_for
from veille.util.text import UTF16_MARKS, decode, labelled

MAX_OUTPUT_BYTES = 1 << 20
MAX_ERROR_CHARS = 1_000
MAX_GATE_CHARS = 10_000
MAX_MENDED_BYTES = 100_000  # Linux takes 128 KiB in one argument

# Service managers start programs with a bare PATH, so these are searched after it.
USUAL_FOLDERS = ("~/.local/bin", "/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin")
SHELLS = ("sh", "bash", "dash", "ksh", "zsh")


@dataclass(frozen=True)
class _ScriptCommand:
    command: list[str]
    folder: Path
    environment: dict[str, str]


def find_script(name: str, home: Path) -> Path:
    """The absolute path of a script: under the home's `scripts/` if it is there, else as typed."""
    for path in (home / "scripts" / name, _expand_user(name)):
        if os.path.isfile(path):  # noqa: PTH113 (unlike Path.is_file, it never raises)
            return path.absolute()
    raise NotFoundError(
        phrase("There is no script {name}", name=name),
        phrase("Put it in {path}, or give its full path.", path=home / "scripts"),
    )


def check_script(name: str, spec: SourceOptions, settings: Settings) -> None:
    """Raise BlockedError unless the script, its interpreter and its folder are all there."""
    _script_command(name, spec, settings)


async def run_script(
    name: str, spec: SourceOptions, settings: Settings, variables: Mapping[str, str] | None = None
) -> str:
    """Run a script to its end and return its output. Cancel this to kill it with all its children."""
    launch = _script_command(name, spec, settings)
    environment = {**launch.environment, **(variables or {})}
    try:
        finished = await run_process(launch.command, launch.folder, environment, MAX_OUTPUT_BYTES)
    except OSError as error:
        raise OutsideError(
            phrase("Cannot start the script {name}: {reason}", name=name, reason=reason_for(error)),
            phrase("Check its #! line or --interpreter."),
        ) from error
    if finished.overflowed:
        raise OutsideError(
            phrase(
                "The script {name} printed over the limit of {limit:,} bytes",
                name=name,
                limit=MAX_OUTPUT_BYTES,
            ),
            phrase("Make it print less."),
        )
    if finished.status != 0:
        raise OutsideError(_failure(name, finished, settings))
    # Line by line, since output is often put together from several files, and may be cut inside a character.
    is_whole = spec.encoding or finished.output.startswith(UTF16_MARKS)
    parts = [finished.output] if is_whole else finished.output.splitlines(keepends=True)
    return "".join(decode(part, encoding=spec.encoding) for part in parts)


def preflight(source: Source, settings: Settings) -> None:
    check_script(source.address, source, settings)


async def fetch(source: Source, state: str, asking: Asking) -> tuple[Fetched | None, str]:
    """The output of a script that is a source, or None if it says that nothing is new."""
    output = await run_script(source.address, source, asking.settings)
    if closes_gate(output) and not asking.force:
        return None, state
    return Fetched(redact_known(output, asking.settings).encode()), state


def wakes_agent(output: str) -> bool:
    """False for empty output, or for a last line `{"wakeAgent": false}`."""
    return bool(output.strip()) and not closes_gate(output)


def closes_gate(output: str) -> bool:
    """Whether the last line is `{"wakeAgent": false}`."""
    return _gate_fields(output).get("wakeAgent") is False


def without_gate(output: str) -> str:
    """The output without its `wakeAgent` flag. Other fields on that line are data, and stay."""
    gate = _gate_fields(output)
    if gate.pop("wakeAgent", None) is None:
        return output.rstrip()
    before = output.rstrip().rpartition("\n")[0]
    return f"{before}\n{json.dumps(gate, ensure_ascii=False)}".lstrip("\n") if gate else before.rstrip()


def _gate_fields(output: str) -> dict[str, object]:
    line = output.rstrip().rpartition("\n")[2]
    if "wakeAgent" not in line or len(line) > MAX_GATE_CHARS:
        return {}
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _failure(name: str, finished: ProcessResult, settings: Settings) -> str:
    status = finished.status
    ending = (
        phrase("The script {name} exited with status {status}", name=name, status=status)
        if status > 0
        else phrase("The script {name} was killed by signal {signal}", name=name, signal=-status)
    )
    # Masked before it is cut, or the end of a secret could be left.
    said = redact_known(decode(finished.errors).strip() or decode(finished.output).strip(), settings)
    if len(said) > MAX_ERROR_CHARS:
        said = "…" + said[-MAX_ERROR_CHARS:]
    return labelled(ending, said) if said else ending


def _script_command(name: str, spec: SourceOptions, settings: Settings) -> _ScriptCommand:
    try:
        script = find_script(name, settings.home)
        with script.open("rb") as stream:
            source = stream.read(MAX_MENDED_BYTES + 1)
    except NotFoundError as error:
        raise BlockedError(error.cause, error.fix) from error
    except OSError as error:
        raise BlockedError(
            phrase("Cannot read the script {name}: {reason}", name=name, reason=reason_for(error)),
            phrase("Make it readable."),
        ) from error
    folder = _expand_user(spec.workdir).absolute() if spec.workdir else script.parent
    if not os.path.isdir(folder):  # noqa: PTH112
        raise BlockedError(
            phrase("The working folder {folder} does not exist", folder=folder),
            phrase("Make it, or change --workdir."),
        )
    environment = child_environment(settings) | _named_variables(name, spec, settings)
    program, *arguments = _interpreter(script, source, spec.interpreter)
    found = shutil.which(
        folder / _expand_user(program) if "/" in program else program, path=environment["PATH"]
    )
    if found is None:
        raise BlockedError(
            phrase("Cannot find the program {program} to run the script {name}", program=program, name=name),
            phrase("Install it, or give its full path with --interpreter."),
        )
    if program != str(script):
        arguments += _script_arguments(script, source, program)
    return _ScriptCommand([str(found), *arguments], folder, environment)


def _named_variables(script: str, spec: SourceOptions, settings: Settings) -> dict[str, str]:
    """The variables that --env names. They may be secrets, or come from .env."""
    variables = {}
    for name in spec.env:
        value = settings.variable(name) or settings.variable(name.upper())  # .env names are in capitals
        if value is None:
            raise BlockedError(
                phrase(
                    "The script {script} needs the variable {name}, which is not set",
                    script=script,
                    name=name,
                ),
                phrase("Set it in the environment or in {path}.", path=settings.home / ".env"),
            )
        variables[name] = value
    return variables


def _interpreter(script: Path, source: bytes, chosen: str | None) -> list[str]:
    if chosen:
        return [chosen] if os.path.isfile(_expand_user(chosen)) else _words(chosen)  # noqa: PTH113
    first_line = decode(source.partition(b"\n")[0])
    if first_line.startswith("#!") and (words := _words(first_line[2:])):
        # Look through `env` where it only searches the PATH, so that preflight sees the real program.
        rest = words[2:] if words[1:2] == ["-S"] else words[1:]
        only_searches = Path(words[0]).name == "env" and rest and rest[0][:1] != "-" and "=" not in rest[0]
        return rest if only_searches else words
    if script.suffix.lower() in (".sh", ".bash"):
        return ["bash"]
    is_compiled = b"\0" in source and os.access(script, os.X_OK)
    return [str(script) if is_compiled else sys.executable]


def _script_arguments(script: Path, source: bytes, program: str) -> list[str]:
    """The arguments that run a script.

    Shells fail on a BOM or CRLF, so they get a cleaned copy of such a script with -c, and its path as $0.
    """
    mended = source.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    can_mend = Path(program).name in SHELLS and len(source) <= MAX_MENDED_BYTES and b"\0" not in source
    return ["-c", os.fsdecode(mended), str(script)] if can_mend and mended != source else [str(script)]


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise BlockedError(
            phrase("Cannot read the interpreter {command!r}", command=command), phrase("Close its quotes.")
        ) from error


def child_environment(settings: Settings) -> dict[str, str]:
    """What a program that veille starts may see: no secrets, and a PATH with the usual folders."""
    kept = {name: value for name, value in settings.environ.items() if not is_secret(name, value)}
    folders = [*kept.get("PATH", "").split(os.pathsep), str(Path(sys.executable).parent)]
    folders += [str(_expand_user(folder)) for folder in USUAL_FOLDERS]
    path = os.pathsep.join(dict.fromkeys(filter(None, folders)))
    return {"PYTHONUTF8": "1", **kept, "PATH": path, "VEILLE_HOME": str(settings.home)}


def _expand_user(path: str) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for an unknown ~user)
