"""What a monitor found, put into words for a model or for a person."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from veille.changes import old_digest as digest
from veille.changes.diff import Edit, heading_path
from veille.readers.items import Item
from veille.text import counted, shorten

BUDGET_CHARS = 60_000
MAX_PLACE_CHARS = 300
MAX_LINKS_CHARS = 2_000


@dataclass(frozen=True)
class Excerpt:
    """The top of a source, for a run that has no edits to show. It is small, whatever the source's size."""

    top: Sequence[str] = ()  # as many items as fit the budget, in words for a model
    total: int = 0
    preview: str = ""


@dataclass(frozen=True)
class Change:
    """The reason for a run: some edits, or the whole source on a first or forced check."""

    source: str  # the address or the script, fit for display
    excerpt: Excerpt
    edits: Sequence[Edit] = ()
    left: int = 0  # how many edits wait for the next run
    first: bool = False

    @property
    def is_real(self) -> bool:
        """False if the run was only forced."""
        return self.first or bool(self.edits)

    def for_model(self) -> str:
        """The source or the difference, in about `BUDGET_CHARS` at most."""
        if not self.edits:
            return self._whole_for_model()
        lines = [
            f'{self.source} changed. "+" marks an added line and "-" a removed one; "-" just above "+"'
            ' is the old form of a changed line. "@@" gives the headings above. The rest is context.'
        ]
        for last, edit in zip([None, *self.edits], self.edits, strict=False):
            lines += _diff_lines(edit, last)
        return "\n".join(lines + self._carried_over())

    def digest(self) -> str:
        """The report of a job that has no prompt: plain enough for a phone, and valid Markdown."""
        if not self.edits:
            opening = f"Now watching {self.source}" if self.first else f"No change in {self.source}"
            return f"{opening} {self.excerpt.preview}"
        return "\n".join([f"{self.source} changed.", *digest.describe(self.edits), *self._carried_over()])

    def _whole_for_model(self) -> str:
        opening = (
            f"This is the first look at {self.source}, so there is nothing to compare it with."
            if self.first
            else f"{self.source} has no change to report, but this run was asked for."
        )
        shown, total = self.excerpt.top, self.excerpt.total
        if len(shown) < total:
            opening += f" Only its top is shown: {len(shown):,} of {total:,} lines."
        return "\n".join([opening, "", *shown]) if shown else f"{opening} It is empty."

    def _carried_over(self) -> list[str]:
        if not self.left:
            return []
        return ["", f"The change is large: the next run has the rest ({counted(self.left, 'item')})."]


def excerpt_of(items: Sequence[Item]) -> Excerpt:
    shown: list[str] = []
    room, section, above = BUDGET_CHARS, "", ""
    for item in items:
        line = _linked(item)
        if item.section != section and not item.section.endswith(above or "\n") and item.section:
            line = f"@@ {shorten(item.section, MAX_PLACE_CHARS)}\n{line}"
        section, above = item.section, item.text
        room -= len(line) + 1
        if room < 0:
            break
        shown.append(line)
    return Excerpt(shown, len(items), digest.preview(items))


def within_budget(edits: Sequence[Edit]) -> tuple[Sequence[Edit], Sequence[Edit]]:
    """The edits that one run can carry, at least one, and the rest."""
    room, last = BUDGET_CHARS, None
    for count, edit in enumerate(edits):
        room -= sum(len(line) + 1 for line in _diff_lines(edit, last))
        if room < 0 and count:
            return edits[:count], edits[count:]
        last = edit
    return edits, ()


def _diff_lines(edit: Edit, last: Edit | None) -> Iterator[str]:
    where = heading_path(edit.item)
    is_apart = last is None or where != heading_path(last.item) or edit.before
    # Without a break, an unrelated removal would read as the old form of the next addition.
    if is_apart or (last and not last.new and not edit.old):
        yield from ("", f"@@ {shorten(where, MAX_PLACE_CHARS)}".rstrip())
    yield from (f"  {text}" for text in edit.before)
    if edit.old and edit.kind == "moved":
        was = shorten(heading_path(edit.old), MAX_PLACE_CHARS)
        yield f"+ {_linked(edit.item)} (moved{f' here from under {was}' if was and was != where else ''})"
    else:
        if edit.old:
            yield f"- {edit.old.text if edit.new and edit.new.link == edit.old.link else _linked(edit.old)}"
        if edit.new:
            yield f"+ {_linked(edit.new)}"
    yield from (f"  {text}" for text in edit.after)


def _linked(item: Item) -> str:
    links = " ".join(f"<{link}>" for link in item.link.split() if link not in item.text)
    return f"{item.text} {shorten(links, MAX_LINKS_CHARS)}" if links else item.text
