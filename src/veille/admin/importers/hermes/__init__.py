"""Read a Hermes Agent home into plain values, for `Veille.carry_over`. Nothing here writes."""

import json
import os
from collections.abc import Iterator, Mapping

from veille.admin.importers.foreign_files import SourceFolder, typed_path
from veille.admin.importers.hermes.config import HermesConfig, read_config
from veille.admin.importers.hermes.jobs import HermesJobReader
from veille.errors import InvalidError, NotFoundError
from veille.records.imports import Bundle, ForeignFile, ForeignJob
from veille.records.memory import FILE_NAMES
from veille.util.text import decode

JOBS = "cron/jobs.json"
NOTEPADS = "cron/notepad.db"
MAX_MEMORY_BYTES = 200_000
NO_SHELL = (
    "hermes gives a job's model a shell by default, and veille does not."
    " Where a prompt needs one, grant it with 'veille edit JOB --tools shell'."
)


def read_hermes(path: str | os.PathLike[str] | None = None) -> Bundle:
    """The home at `path`, else at `HERMES_HOME`, else at `~/.hermes`."""
    typed = path or os.environ.get("HERMES_HOME", "").strip() or "~/.hermes"
    folder = SourceFolder(typed_path(typed), "hermes' home")
    if not any(os.path.lexists(folder.root / name) for name in ("cron", "memories", "config.yaml")):
        raise NotFoundError(f"{folder.root} is not a hermes home", f"Give the folder that holds {JOBS}.")
    entries, config = _entries(folder), read_config(folder)
    if (folder.text("SOUL.md") or "").strip():
        folder.omit("SOUL.md", "Put what your jobs need of it in their prompts, or in a skill")
    files = folder.tree("scripts") | folder.tree("skills")
    return Bundle(
        source=folder.root,
        jobs=tuple(_jobs(entries, folder, config, files)),
        files=files,
        memories={
            memory_name: found.data
            for memory_name, name in FILE_NAMES.items()
            if (found := folder.file(f"memories/{name}", MAX_MEMORY_BYTES))
        },
        notepad_files=folder.database(NOTEPADS),
        model=config.model,
        reasoning_effort=config.reasoning_effort,
        variables=config.variables,
        omissions=tuple(dict.fromkeys(folder.omissions)),
        model_warning=NO_SHELL,
    )


def _entries(folder: SourceFolder) -> list[object]:
    """The jobs of `{"jobs": ...}`, of a bare list, or of a map from id to job."""
    try:
        text = decode(file.data).strip() if (file := folder.require(JOBS)) else ""
        found = json.loads(text or "[]", strict=False)
    except (InvalidError, ValueError, RecursionError) as error:
        raise InvalidError(
            f"Cannot read {folder.root / JOBS}: {error}", "Repair it and import again. Nothing was changed."
        ) from error
    if file and not text:
        folder.omit(JOBS, "The file is empty")
    if isinstance(found, dict):
        found = found.get("jobs", found) or []
    if isinstance(found, dict):
        pairs = [(key, job) for key, job in found.items() if key != "updated_at"]
        return [job | {"id": job.get("id") or key} if isinstance(job, dict) else job for key, job in pairs]
    if not isinstance(found, list):
        raise InvalidError(f"{folder.root / JOBS} holds no list of jobs", "Repair it and import again.")
    return found


def _jobs(
    entries: list[object], folder: SourceFolder, config: HermesConfig, files: Mapping[str, ForeignFile]
) -> Iterator[ForeignJob]:
    seen = set()
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, dict):
            folder.omit(f"{JOBS}, entry {number}", "It is not a job")
            continue
        reader = HermesJobReader(entry, folder, config, files)
        try:
            if reader.id in seen:
                raise InvalidError("An earlier job has the same id")
            yield reader.read()
            seen.add(reader.id)
        except InvalidError as error:
            folder.omit(reader.label, error.cause)
