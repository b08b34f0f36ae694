"""A model with a fixed taste, so that each finding's right fate is known: it wants two papers in three."""

import json
import re
from collections.abc import Iterator

_NAME = re.compile(r"(?:Paper|Result) (\w+-(\d+))")


def name_in(text: str) -> str:
    return found[1] if (found := _NAME.search(text)) else ""


def is_wanted(text: str) -> bool:
    return bool((found := _NAME.search(text)) and int(found[2]) % 3)


def is_choosing(prompt: str) -> bool:
    return '{"tell"' in prompt


def passed_over(prompt: str) -> list[str]:
    """The new papers that it does not choose. It leaves some that it does not want for the writer."""
    return [name for _, name in _lines(prompt) if name]


def answer(prompt: str) -> str:
    if is_choosing(prompt):
        return json.dumps({"tell": [number for number, name in _lines(prompt) if not name]})
    if "## Your reports on the parts" in prompt:
        return "\n".join(re.findall(r"^- .*\]$", prompt, re.MULTILINE))
    lines = re.findall(r"^\+ (.*) (\[\^\d+\])$", prompt, re.MULTILINE)
    return "\n".join(f"- On {name_in(text)} {mark}" for text, mark in lines if is_wanted(text)) or "[SILENT]"


def _lines(prompt: str) -> Iterator[tuple[int, str | None]]:
    """The number of each line of a question, and the paper's name if it is passed over."""
    for number, line in re.findall(r"^(\d+) (.*)", prompt, re.MULTILINE):
        found = _NAME.search(line)
        is_new_entry = line.startswith("feed") and "(changed)" not in line
        yield int(number), found[1] if found and is_new_entry and int(found[2]) % 6 == 0 else None
