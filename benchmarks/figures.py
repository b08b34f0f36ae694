"""How well the check of figures tells a changed figure from a faithful one.

    python -m benchmarks.figures summedits-news.json.xz

The file is a JSON list of rows with a `doc`, a `summary` and a `label`, which is 1 for a faithful summary.
Each faithful summary is checked as it is, and 20 times each with one digit or one scale word changed.
"""

import argparse
import json
import lzma
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.table import table
from veille.report.figures import Figures, unsupported

SCALES = ("thousand", "million", "billion", "trillion")
TRIES = 20  # few summaries have a figure, so one change of each would leave much to chance
_SCALE = re.compile(rf"\b(?:{'|'.join(SCALES)})\b")


@dataclass
class Share:
    flagged: int = 0
    of: int = 0


def with_other_digit(summary: str, chance: random.Random) -> str | None:
    """Any digit, also one of a name or a date."""
    return _changed(summary, re.compile("[0-9]"), "0123456789", chance)


def with_other_scale(summary: str, chance: random.Random) -> str | None:
    return _changed(summary, _SCALE, SCALES, chance)


def _changed(text: str, pattern: re.Pattern[str], others: Sequence[str], chance: random.Random) -> str | None:
    if not (places := list(pattern.finditer(text))):
        return None
    place = chance.choice(places)
    return (
        text[: place.start()]
        + chance.choice([each for each in others if each != place[0]])
        + text[place.end() :]
    )


CHANGES: dict[str, Callable[[str, random.Random], str | None]] = {
    "One digit changed": with_other_digit,
    "One scale word changed": with_other_scale,
}
FAITHFUL = "Faithful"


def measure(pairs: Sequence[tuple[str, str]], seed: int = 0) -> dict[str, Share]:
    """For pairs of a text and its faithful summary. A change counts as caught only by a new alarm."""
    chance = random.Random(seed)
    shares = {name: Share() for name in (*CHANGES, FAITHFUL)}
    for text, summary in pairs:
        sources = [Figures([text])]
        alarms = set(unsupported(summary, sources))
        shares[FAITHFUL].of += 1
        shares[FAITHFUL].flagged += bool(alarms)
        for name, change in CHANGES.items():
            for changed in filter(None, (change(summary, chance) for _ in range(TRIES))):
                shares[name].of += 1
                shares[name].flagged += bool(set(unsupported(changed, sources)) - alarms)
    return shares


def faithful_pairs(path: Path) -> list[tuple[str, str]]:
    stored = path.read_bytes()
    rows = json.loads(lzma.decompress(stored) if path.suffix == ".xz" else stored)
    return [(row["doc"], row["summary"]) for row in rows if int(row["label"]) == 1]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    try:
        pairs = faithful_pairs(options.file)
    except (OSError, EOFError, LookupError, TypeError, ValueError, lzma.LZMAError) as error:
        parser.error(f"Cannot read {options.file}: {error}. See --help for the format.")
    rows = [
        [name, str(each.of), str(each.flagged), f"{each.flagged / each.of:.1%}" if each.of else "-"]
        for name, each in measure(pairs, options.seed).items()
    ]
    print(table(["Summaries", "Checked", "Flagged", "Share"], rows))


if __name__ == "__main__":
    main()
