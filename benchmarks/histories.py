"""Page histories: successive snapshots of one page, each labelled against the one before.

A history is a folder, or a `.tar.xz` of one, with the snapshots and a `series.json`:

    {"content_type": "text/html",
     "steps": [{"file": "0.html", "label": "first"},
               {"file": "1.html", "label": "noise", "why": "a new nonce"},
               {"file": "2.html", "label": "change", "why": "the price", "must_contain": "$12"}]}

A step labelled `unclear` is run but not scored. A step's optional `time` (ISO 8601) is the clock of its run;
without one, the run is an hour after the last. Its optional `new_articles` is a list of {"title", "link"}.

A history can also be one `.toml` file with the first page and each step's edits, as in `benchmarks/pages`:

    content_type = "text/html; charset=utf-8"
    time = 2026-03-09T09:00:00Z
    page = "<p id=a>Tea costs $4.</p>"

    [[steps]]
    label = "change"
    why = "the price, beside a new id"
    must_contain = "$5"
    replace = { "$4" = "$5", "id=a" = "id=b" }

A step edits the page of the step before. It replaces every occurrence of each text, all in one pass, so two
texts can trade places. A step that the monitor gets wrong says how, as in `known_fault = "false wake"`.
"""

import lzma
import re
import tarfile
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from email.message import Message
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field, NaiveDatetime

from veille import InvalidError

INDEX = "series.json"
ARCHIVE = ".tar.xz"
EDITS = ".toml"
INVENTED = Path(__file__).parent / "pages"

Fault = Literal["failed", "missed", "unseen", "false wake"]


class Article(BaseModel, frozen=True):
    title: str
    link: str


class Step(BaseModel, frozen=True):
    file: str
    label: Literal["first", "noise", "change", "unclear"]
    why: str = ""
    must_contain: str | None = None
    time: AwareDatetime | NaiveDatetime | None = None
    known_fault: Fault | None = None
    new_articles: tuple[Article, ...] | None = None


class _Index(BaseModel):
    content_type: str
    steps: list[Step]


class _EditStep(Step, frozen=True, extra="forbid"):
    file: str = ""
    replace: dict[str, str] = Field(min_length=1)


class _Edits(BaseModel, extra="forbid"):
    content_type: str
    time: AwareDatetime
    page: str
    steps: list[_EditStep]


@dataclass(frozen=True)
class History:
    name: str
    content_type: str
    snapshots: Sequence[tuple[Step, bytes]]


def find(folder: Path, only: Sequence[str] = ()) -> list[Path]:
    """The histories in a folder, by name. One that is there in several forms counts once."""
    folders = [index.parent for index in folder.glob(f"*/{INDEX}")]
    paths = [*folder.glob(f"*{EDITS}"), *folder.glob(f"*{ARCHIVE}"), *folders]
    found = {_name(path): path for path in paths}
    if not found:
        raise InvalidError(
            f"{folder} holds no history", f"Give a folder of NAME/{INDEX}, NAME{ARCHIVE} or NAME{EDITS}."
        )
    if unknown := sorted(set(only) - set(found)):
        raise InvalidError(f"There is no history {unknown[0]!r}", f"Give one of: {', '.join(sorted(found))}.")
    return [found[name] for name in sorted(set(only) or found)]


def load(path: Path) -> History:
    try:
        if path.is_dir():
            return _read(_name(path), lambda file: (path / file).read_bytes())
        if path.suffix == EDITS:
            return _read_edits(path)
        return _read(_name(path), _unpack(path).__getitem__)
    except (OSError, EOFError, LookupError, ValueError, tarfile.TarError, lzma.LZMAError) as error:
        raise InvalidError(
            f"Cannot read the history {path}: {error}", "See benchmarks/histories.py for the format."
        ) from error


def _name(path: Path) -> str:
    return path.name.removesuffix(ARCHIVE).removesuffix(EDITS)


def _read(name: str, read: Callable[[str], bytes]) -> History:
    index = _Index.model_validate_json(read(INDEX).decode("utf-8-sig", "replace"))
    return History(name, index.content_type, [(step, read(step.file)) for step in index.steps])


def _read_edits(path: Path) -> History:
    edits = _Edits.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    charset = _charset(edits.content_type)
    page = edits.page
    snapshots = [(Step(file="0", label="first", time=edits.time), page.encode(charset))]
    for number, step in enumerate(edits.steps, start=1):
        if absent := [old for old in step.replace if old not in page]:
            raise ValueError(f"step {number} replaces {absent[0]!r}, which is not on the page")
        page = _replace(page, step.replace)
        snapshots.append((step.model_copy(update={"file": str(number)}), page.encode(charset)))
    return History(_name(path), edits.content_type, snapshots)


def _charset(content_type: str) -> str:
    headers = Message()
    headers["Content-Type"] = content_type
    return headers.get_content_charset("utf-8")


def _replace(page: str, replacements: dict[str, str]) -> str:
    longest_first = sorted(replacements, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), lambda found: replacements[found[0]], page)


def _unpack(path: Path) -> dict[str, bytes]:
    with tarfile.open(path) as archive:
        return {
            PurePosixPath(member.name).name: file.read()
            for member in archive
            if member.isfile() and (file := archive.extractfile(member))
        }
