"""Page histories: successive snapshots of one page, each labelled against the one before.

A history is a folder, or a `.tar.xz` of one, with the snapshots and a `series.json`:

    {"content_type": "text/html",
     "steps": [{"file": "0.html", "label": "first"},
               {"file": "1.html", "label": "noise", "why": "a new nonce"},
               {"file": "2.html", "label": "change", "why": "the price", "must_contain": "$12"}]}

A step labelled `unclear` is run but not scored. A step's optional `time` (ISO 8601) is the clock of its run.
"""

import lzma
import tarfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import AwareDatetime, BaseModel, NaiveDatetime, ValidationError

from veille import InvalidError

INDEX = "series.json"
ARCHIVE = ".tar.xz"


class Step(BaseModel, frozen=True):
    file: str
    label: Literal["first", "noise", "change", "unclear"]
    why: str = ""
    must_contain: str | None = None
    time: AwareDatetime | NaiveDatetime | None = None


class _Index(BaseModel):
    content_type: str
    steps: list[Step]


@dataclass(frozen=True)
class History:
    name: str
    content_type: str
    snapshots: Sequence[tuple[Step, bytes]]


def find(folder: Path, only: Sequence[str] = ()) -> list[Path]:
    """The histories in a folder, by name. One that is there in both forms counts once."""
    paths = [*folder.glob(f"*{ARCHIVE}"), *(index.parent for index in folder.glob(f"*/{INDEX}"))]
    found = {_name(path): path for path in paths}
    if not found:
        raise InvalidError(f"{folder} holds no history", f"Give a folder of NAME/{INDEX} or NAME{ARCHIVE}.")
    if unknown := sorted(set(only) - set(found)):
        raise InvalidError(f"There is no history {unknown[0]!r}", f"Give one of: {', '.join(sorted(found))}.")
    return [found[name] for name in sorted(set(only) or found)]


def load(path: Path) -> History:
    try:
        if path.is_dir():
            return _read(_name(path), lambda file: (path / file).read_bytes())
        return _read(_name(path), _unpack(path).__getitem__)
    except (OSError, EOFError, KeyError, ValidationError, tarfile.TarError, lzma.LZMAError) as error:
        raise InvalidError(
            f"Cannot read the history {path}: {error}", "See benchmarks/histories.py for the format."
        ) from error


def _name(path: Path) -> str:
    return path.name.removesuffix(ARCHIVE)


def _read(name: str, read: Callable[[str], bytes]) -> History:
    index = _Index.model_validate_json(read(INDEX).decode("utf-8-sig", "replace"))
    return History(name, index.content_type, [(step, read(step.file)) for step in index.steps])


def _unpack(path: Path) -> dict[str, bytes]:
    with tarfile.open(path) as archive:
        return {
            PurePosixPath(member.name).name: file.read()
            for member in archive
            if member.isfile() and (file := archive.extractfile(member))
        }
