"""Skills: instructions in `SKILL.md` files under the home's `skills/`, with optional YAML front matter."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from veille.errors import InvalidError, NotFoundError
from veille.settings import read_file
from veille.util.language import phrase
from veille.util.text import decode

MAX_SKILL_BYTES = 100_000
MAX_FRONT_MATTER = 10_000
MAX_DEPTH = 5
FOLDER_VARIABLE = "${HERMES_SKILL_DIR}"  # by which published skills name their own folder

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    name: str
    body: str
    folder: Path

    @property
    def has_files(self) -> bool:
        return any(path.name.lower() != "skill.md" for path in self.folder.glob("[!.]*"))


def load_skill(name: str, home: Path) -> Skill:
    """Find a skill by its folder, such as `digest` or `news/digest`, else by the name that it declares."""
    root, wanted = home / "skills", name.strip("/").casefold()
    files = {file.parent.relative_to(root).as_posix(): file for file in _skill_files(root)}
    found = (
        [path for path in files if path.casefold() == wanted]
        or [path for path in files if path.rpartition("/")[2].casefold() == wanted]
        or [path for path, file in files.items() if _declared_name(file).casefold() == wanted]
    )
    if not found:
        close = get_close_matches(wanted, [path.rpartition("/")[2] for path in files], n=1)
        fix = (
            phrase("Did you mean {close!r}?", close=close[0])
            if close
            else phrase("Write it in {path}.", path=root / name / "SKILL.md")
        )
        raise NotFoundError(phrase("There is no skill {name!r}", name=name), fix)
    if len(found) > 1:
        raise InvalidError(
            phrase("{name!r} matches several skills: {names}", name=name, names=", ".join(found)),
            phrase("Give one of those paths."),
        )
    file = files[found[0]]
    if not (body := _FRONT_MATTER.sub("", decode(read_file(file, MAX_SKILL_BYTES))).strip()):
        raise InvalidError(
            phrase("{file} has no instructions", file=file), phrase("Write them below its front matter.")
        )
    return Skill(name, body.replace(FOLDER_VARIABLE, str(file.parent)), file.parent)


def skill_tools(skills: Sequence[Skill]) -> list[Callable[..., str]]:
    """A tool to read the files that come with the skills, if any do."""

    def skill_file(skill: str, path: str) -> str:
        """Read a file that a skill refers to, by its path in the skill's folder."""
        folder = next((os.path.realpath(each.folder) for each in skills if each.name == skill), None)
        if folder is None:
            raise NotFoundError(phrase("This job has no skill {skill!r}", skill=skill))
        file = os.path.realpath(Path(folder, path.replace("\0", "")))
        if not (_is_shown(Path(file), folder) and os.path.isfile(file)):  # noqa: PTH113 - never raises
            raise NotFoundError(phrase("The skill has no file {path!r}", path=path))
        return decode(read_file(Path(file), MAX_SKILL_BYTES))

    return [skill_file] if any(skill.has_files for skill in skills) else []


def _is_shown(file: Path, folder: str) -> bool:
    """Hidden files, such as `.env` and `.git/config`, are where a skill's keys are kept."""
    return file.is_relative_to(folder) and not any(part[0] == "." for part in file.relative_to(folder).parts)


def _skill_files(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root, followlinks=True):
        found = [Path(folder, name) for name in names if name.lower() == "skill.md"]
        yield from found[:1]
        ends_here = found or len(Path(folder).relative_to(root).parts) >= MAX_DEPTH
        folders[:] = [] if ends_here else sorted(name for name in folders if not name.startswith("."))


def _declared_name(file: Path) -> str:
    """The `name` in a skill's front matter. A broken skill has none, so that it hides no other."""
    import yaml

    try:
        match = _FRONT_MATTER.match(decode(read_file(file, MAX_SKILL_BYTES)))
        fields = yaml.load(match[1][:MAX_FRONT_MATTER], yaml.BaseLoader) if match else None
    except (InvalidError, yaml.YAMLError, RecursionError):
        return ""
    return name if isinstance(fields, dict) and isinstance(name := fields.get("name"), str) else ""
