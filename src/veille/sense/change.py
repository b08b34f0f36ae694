"""What a monitor found, put into words for a model or for a person."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from veille.sense.diff import Diff, Hunk
from veille.sense.items import Item
from veille.text import counted, shorten

BUDGET_CHARS = 24_000
PREVIEW_LINES = 5
PREVIEW_CHARS = 100
CONTEXT_WORDS = 6
MIN_LIKENESS = 0.5  # below this share of words in common, a new line is not an edit of the old one


@dataclass(frozen=True)
class Change:
    """A reason to run: a difference or, with `diff` None, the source as it stands."""

    source: str  # the address or the script, fit for display
    items: Sequence[Item]
    diff: Diff | None = None
    first: bool = False

    def for_model(self) -> str:
        """The source or the difference, in about `BUDGET_CHARS` at most."""
        if self.diff is None:
            return self._whole_for_model()
        lines = [f'{self.source} changed. "+" marks an added line, "-" a removed one; the rest is context.']
        for hunk in self.diff.hunks:
            lines += ["", f"@@ {hunk.section}".rstrip()]
            lines += [f"  {text}" for text in hunk.before]
            lines += [f"- {item.text}" for item in hunk.removed]
            lines += [f"+ {item.text}" for item in hunk.added]
            lines += [f"  {text}" for text in hunk.after]
        return "\n".join(lines + _carried_over(self.diff))

    def digest(self) -> str:
        """The report of a job that has no prompt."""
        if self.diff is None:
            return self._whole_digest()
        lines = [f"{self.source} changed."]
        section = None
        for hunk in self.diff.hunks:
            if hunk.section != section:
                section = hunk.section
                is_listed = any(item.text == section for item in (*hunk.added, *hunk.removed))
                lines += ["", section] if section and not is_listed else [""]
            lines += _describe(hunk)
        return "\n".join(lines + _carried_over(self.diff))

    def _whole_for_model(self) -> str:
        opening = (
            f"This is the first look at {self.source}, so there is nothing to compare it with."
            if self.first
            else f"{self.source} has not changed, but this run was asked for."
        )
        shown: list[str] = []
        room = BUDGET_CHARS
        for item in self.items:
            room -= len(item.text) + 1
            if room < 0:
                opening += f" Only its top is shown: {len(shown):,} of {len(self.items):,} lines."
                break
            shown.append(item.text)
        return "\n".join([opening, "", *shown]) if shown else f"{opening} It is empty."

    def _whole_digest(self) -> str:
        opening = f"Now watching {self.source}" if self.first else f"No change in {self.source}"
        if not self.items:
            return f"{opening} (empty)."
        # What comes before a page's first heading is mostly its menu.
        start = next((index for index, item in enumerate(self.items) if item.section), 0)
        preview = [f"> {shorten(item.text, PREVIEW_CHARS)}" for item in self.items[start:][:PREVIEW_LINES]]
        more = ["> …"] if start + PREVIEW_LINES < len(self.items) else []
        return "\n".join([f"{opening} ({counted(len(self.items), 'line')}).", "", *preview, *more])


def _carried_over(diff: Diff) -> list[str]:
    if not diff.left:
        return []
    return ["", f"The change is large: the next run has the rest ({counted(diff.left, 'line')})."]


def _describe(hunk: Hunk) -> Iterator[str]:
    """Show edited lines as such where old and new line up, from the top and then from the bottom."""
    removed, added = [item.text for item in hunk.removed], [item.text for item in hunk.added]
    while removed and added and (edit := _edit(removed[0], added[0])):
        yield f"Changed: {edit}"
        del removed[0], added[0]
    last = []
    while removed and added and (edit := _edit(removed[-1], added[-1])):
        last.append(f"Changed: {edit}")
        del removed[-1], added[-1]
    if len(removed) == len(added) == 1 and max(len(removed[0].split()), len(added[0].split())) <= 3:
        # A bare value means little without the line above it.
        label = (
            f"{shorten(hunk.before[-1], PREVIEW_CHARS)} "
            if hunk.before and hunk.before[-1] != hunk.section
            else ""
        )
        yield f"Changed: {label}[{removed[0]} → {added[0]}]"
    else:
        yield from (f"Added: {text.strip() or '(a blank line)'}" for text in added)
        yield from (f"Removed: {text.strip() or '(a blank line)'}" for text in removed)
    yield from reversed(last)


def _edit(old: str, new: str) -> str | None:
    """Write "Pro costs [$10 → $12] a month", or None if the two lines have too little in common."""
    was, now = old.split(), new.split()
    if was == now:
        return f"{new.strip()} (spacing only)"
    matcher = SequenceMatcher(None, was, now)
    if matcher.ratio() < MIN_LIKENESS:
        return None
    words = []
    for kind, i1, i2, j1, j2 in matcher.get_opcodes():
        gone, come = " ".join(was[i1:i2]), " ".join(now[j1:j2])
        if kind != "equal":
            words.append(f"[{gone} → {come}]" if gone and come else f"[+ {come}]" if come else f"[− {gone}]")
        elif j2 - j1 > 2 * CONTEXT_WORDS + 1:
            words += [*now[j1 : j1 + CONTEXT_WORDS], "…", *now[j2 - CONTEXT_WORDS : j2]]
        else:
            words.append(come)
    return " ".join(words)
