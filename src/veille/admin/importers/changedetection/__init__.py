"""Read changedetection.io's watches into plain values, for `Veille.carry_over`. Nothing here writes."""

import json
import os
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from veille.admin.importers.changedetection.snapshots import SnapshotHistory
from veille.admin.importers.changedetection.watches import Datastore, WatchReader
from veille.admin.importers.fields import LenientFields
from veille.admin.importers.foreign_files import (
    MAX_FILE_BYTES,
    SourceFiles,
    SourceFolder,
    SourceZip,
    typed_path,
)
from veille.admin.importers.watches import MAX_WATCHES
from veille.errors import InvalidError, NotFoundError
from veille.records.imports import Bundle, ForeignJob
from veille.util.text import decode

# The move to the current layout leaves the old file behind, so the order counts.
CURRENT, OLD = SETTINGS_FILES = ("changedetection.json", "url-watches.json")
MAX_SETTINGS_BYTES = 100_000_000

_WHERE = f"Give the folder that holds {CURRENT} or {OLD}, or a backup's zip file."


def read_changedetection(path: str | os.PathLike[str]) -> Bundle:
    """The data folder or the backup at `path`."""
    place = typed_path(path)
    if not os.path.lexists(place):
        raise NotFoundError(f"There is nothing at {place}", _WHERE)
    if os.path.isfile(place) and place.name not in SETTINGS_FILES:  # noqa: PTH113 - never raises
        with closing(SourceZip(place, SETTINGS_FILES)) as backup:
            return _bundle(backup)
    return _bundle(SourceFolder(place.parent if place.name in SETTINGS_FILES else place))


def _bundle(files: SourceFiles) -> Bundle:
    name, stored = _settings_file(files)
    top = LenientFields(stored, lambda what, why: files.omit(f"{name}: {what}", why))
    settings = top.table("settings")
    watches = dict(top.table("watching").values)
    tags = dict(settings.table("application").table("tags").values)
    folders = [each for each in files.names("") if "." not in each]
    if name == CURRENT:
        tags |= _each_folders(files, folders, "tag.json")
        watches |= _each_folders(files, folders, "watch.json")
    if len(watches) > MAX_WATCHES:
        raise InvalidError(f"{files.root} is over the limit of {MAX_WATCHES:,} watches", "Remove some first.")
    store = Datastore(
        files=files,
        settings=settings,
        tags={key: tag for key, tag in tags.items() if isinstance(tag, dict)},
        history=SnapshotHistory(files, is_old=name == OLD),
    )
    jobs = tuple(_jobs(watches, store))
    return Bundle(source=files.root, jobs=jobs, omissions=tuple(dict.fromkeys(files.omissions)))


def _jobs(watches: dict[str, object], store: Datastore) -> Iterator[ForeignJob]:
    for uuid, values in watches.items():
        if isinstance(values, dict) and isinstance(values.get("url"), str) and values["url"].strip():
            restock = _object_or_omit(store.files, f"{uuid}/restock_diff.json") or {}
            yield WatchReader(uuid, values | restock, store).read()
        else:
            store.files.omit(f"watch {uuid[:36]}", "It has no address")


def _settings_file(files: SourceFiles) -> tuple[str, dict[str, Any]]:
    for name in SETTINGS_FILES:
        try:
            found = _object(files, name, MAX_SETTINGS_BYTES)
        except InvalidError as error:
            raise InvalidError(
                f"Cannot read {files.root / name}: {error.cause}",
                "Repair it and import again. Nothing was changed.",
            ) from error
        if found is not None:
            return name, found
    raise NotFoundError(f"{files.root} holds no data of changedetection.io", _WHERE)


def _each_folders(files: SourceFiles, folders: list[str], name: str) -> dict[str, object]:
    found = {folder: _object_or_omit(files, f"{folder}/{name}") for folder in folders}
    return {folder: values for folder, values in found.items() if values is not None}


def _object_or_omit(files: SourceFiles, name: str) -> dict[str, Any] | None:
    try:
        return _object(files, name, MAX_FILE_BYTES)
    except InvalidError as error:
        files.omit(name, error.cause)
        return None


def _object(files: SourceFiles, name: str, limit: int) -> dict[str, Any] | None:
    if not (file := files.require(name, limit)):
        return None
    try:
        found = json.loads(decode(file.data), strict=False)
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"It is not JSON: {error}") from error
    if not isinstance(found, dict):
        raise InvalidError("It is not a JSON object")
    return found
