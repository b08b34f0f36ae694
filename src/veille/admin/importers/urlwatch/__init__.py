"""Read the jobs of urlwatch or webchanges into plain values, for `Veille.carry_over`. Nothing here writes."""

import os
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import yaml

from veille.admin.importers.fields import LenientFields
from veille.admin.importers.foreign_files import SourceFolder, typed_path
from veille.admin.importers.urlwatch.jobs import Surroundings, UrlwatchJobReader
from veille.admin.importers.urlwatch.reporters import targets_of
from veille.admin.importers.watches import MAX_WATCHES
from veille.errors import InvalidError, NotFoundError
from veille.jobs.schedule import parse_schedule
from veille.records.imports import Bundle, ForeignFile
from veille.store.imports import urlwatch_snapshots
from veille.util.text import decode

DEFAULT_SCHEDULE = "every 1h"
MAX_YAML_BYTES = 2_000_000
MAX_YAML_VALUES = 500_000  # counted with each alias written out

NO_SCHEDULE = (
    f"The jobs had no schedule, so they run {DEFAULT_SCHEDULE}. Change one with 'veille edit JOB --schedule'."
)
_REPAIR = "Repair it and import again. Nothing was changed."


def read_urlwatch(path: str | os.PathLike[str] | None = None, schedule: str | None = None) -> Bundle:
    """The jobs in the file at `path`, else in the first of the usual places that has one."""
    if schedule:
        parse_schedule(schedule, ZoneInfo("UTC"), datetime.now(UTC))
    file = _jobs_file(path)
    folder = SourceFolder(file.parent)
    entries, config = _entries(file), _config(file, folder)
    around = Surroundings(
        schedule=schedule or DEFAULT_SCHEDULE,
        defaults=config.table("job_defaults"),
        targets=targets_of(config.table("report")),
        snapshots=_snapshots(file, folder),
        is_private=_is_private(file),
        folders=(file.parent, Path.cwd(), typed_path("~")),
    )
    jobs, scripts = [], dict[str, ForeignFile]()
    seen = Counter[str]()
    for number, entry in enumerate(entries, 1):
        try:
            reader = UrlwatchJobReader(entry, around, seen)
        except InvalidError as error:
            folder.omit(f"{file.name}, job {number}", error.cause)
        else:
            jobs.append(reader.read())
            scripts |= reader.scripts
    return Bundle(
        source=Path(os.path.realpath(file)),
        jobs=tuple(jobs),
        files=scripts,
        omissions=tuple(dict.fromkeys(folder.omissions)),
        warning="" if schedule else NO_SCHEDULE,
    )


def _usual_places() -> list[Path]:
    config = typed_path(os.environ.get("XDG_CONFIG_HOME") or "~/.config")
    on_a_mac = typed_path("~/Library/Application Support")
    return [
        typed_path("~/.urlwatch") / "urls.yaml",
        *(folder / "urlwatch/urls.yaml" for folder in (config, on_a_mac)),
        *(folder / "webchanges/jobs.yaml" for folder in (config, on_a_mac)),
    ]


def _jobs_file(typed: str | os.PathLike[str] | None) -> Path:
    """A link is not followed yet: the settings lie beside the link."""
    places = _usual_places()
    if typed:
        given = Path(os.path.abspath(os.path.expanduser(typed)))  # noqa: PTH100, PTH111
        places = [given / "urls.yaml", given / "jobs.yaml", given]
    for place in places:
        if os.path.isfile(place):  # noqa: PTH113 - never raises
            return place
    raise NotFoundError(
        f"There is no list of jobs {f'at {places[-1]}' if typed else 'in the usual places'}",
        "Give the path of urlwatch's urls.yaml, or of webchanges' jobs.yaml.",
    )


def _entries(file: Path) -> list[object]:
    documents = _documents(file)
    entries = [job for each in documents for job in (each if isinstance(each, list) else [each])]
    if len(entries) > MAX_WATCHES:
        raise InvalidError(f"{file} is over the limit of {MAX_WATCHES:,} jobs", "Import it in parts.")
    if not any(isinstance(each, dict) and each.keys() & {"url", "navigate", "command"} for each in entries):
        raise InvalidError(
            f"{file} holds no job with a url, navigate or command",
            "Give the path of urlwatch's urls.yaml, or of webchanges' jobs.yaml.",
        )
    return entries


def _config(file: Path, folder: SourceFolder) -> LenientFields:
    """The settings beside the jobs. They hold defaults, so a file that cannot be read stops the import."""
    for name in ("urlwatch.yaml", "config.yaml"):
        if name != file.name and os.path.isfile(path := file.with_name(name)):  # noqa: PTH113
            found = next(iter(_documents(path)), {})
            if not isinstance(found, dict):
                raise InvalidError(f"{path} is not a YAML mapping", _REPAIR)
            return LenientFields(found, lambda what, why: folder.omit(f"{path.name}: {what}", why))
    return LenientFields({}, folder.omit)


def _documents(file: Path) -> list[object]:
    real = typed_path(file)
    try:
        found = SourceFolder(real.parent).require(real.name, MAX_YAML_BYTES)
        documents = [each for each in yaml.safe_load_all(decode(found.data) if found else "") if each]
        _refuse_too_many_values(documents)
    except InvalidError as error:
        raise InvalidError(f"Cannot read {file}: {error.cause}", _REPAIR) from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        # The parser's own message quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise InvalidError(f"Cannot read {file}: it is not plain YAML{where}", _REPAIR) from None
    return documents


def _refuse_too_many_values(documents: list[object]) -> None:
    waiting, count = list(documents), 0
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list | tuple):
            waiting += value.values() if isinstance(value, dict) else value
            count += len(value)
        elif isinstance(value, str):
            count += len(value) // 100  # a long text weighs as much as many short ones
        if count > MAX_YAML_VALUES:
            raise InvalidError(f"With its aliases, it is over the limit of {MAX_YAML_VALUES:,} values")


def _snapshots(file: Path, folder: SourceFolder) -> dict[str, str]:
    """From urlwatch's cache: beside the jobs, or in its usual place if they are in theirs."""
    cache = folder
    if file in _usual_places() and file.name == "urls.yaml" and not os.path.lexists(folder.root / "cache.db"):
        cache = SourceFolder(typed_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "urlwatch")
        cache.omissions = folder.omissions
    try:
        return urlwatch_snapshots(cache.database("cache.db"))
    except InvalidError as error:
        folder.omit("cache.db", error.cause)
        return {}


def _is_private(file: Path) -> bool:
    """Whether nobody else could have written a command into it. urlwatch asks the same."""
    status = file.stat()
    return status.st_uid == os.getuid() and not status.st_mode & 0o022
