"""Write edits for a person, as Markdown that also reads well unrendered."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from veille.changes.diff import Edit, heading_path
from veille.readers.items import PATH_SEPARATOR, Item
from veille.text import counted, shorten

PREVIEW_LINES = 5
PREVIEW_CHARS = 100
CONTEXT_WORDS = 6
MIN_SHARED_WORDS = 0.5  # below this share of words in common, old and new are shown whole

# Only what would be taken for markup, so that the text stays readable where nothing renders it.
_MARKUP = re.compile(r"[*`]|\\(?=\W)|<(?=[A-Za-z/!?])|(?<=\])\(|(?<!\w)_|&(?=#?\w+;)")


def preview(items: Sequence[Item]) -> str:
    """What follows the name of a source: its size, and a few of its lines."""
    if not items:
        return "(empty)."
    # What comes before a page's first heading is seldom its subject.
    start = next((max(index - 1, 0) for index, item in enumerate(items) if item.section), 0)
    lines = [f"> {_short_escaped(item.text)}" for item in items[start : start + PREVIEW_LINES]]
    more = ["> …"] if start + PREVIEW_LINES < len(items) else []
    return "\n".join([f"({counted(len(items), 'line')}).", "", *lines, *more])


def describe(edits: Sequence[Edit]) -> Iterator[str]:
    """One bullet for each edit, under the nearest heading."""
    section = None
    for edit in edits:
        if edit.item.section != section:
            section = edit.item.section
            title = PATH_SEPARATOR.join(section.split(PATH_SEPARATOR)[-2:])
            yield from ("", f"**{_short_escaped(title)}**", "") if title.strip() else ("",)
        yield f"- {edit.kind.capitalize()}: {_edit_text(edit)}{_link(edit)}"


def _edit_text(edit: Edit) -> str:
    item, headings = edit.item, edit.item.section.split(PATH_SEPARATOR)
    label = ", ".join(part for part in item.label.split(PATH_SEPARATOR) if part and part not in headings)
    lead = f"{_short_escaped(label.rstrip(':'))}: " if label and len(item.text) <= PREVIEW_CHARS else ""
    if not (edit.old and edit.new):
        return lead + (_escape(item.text.strip()) or "(a blank line)")
    if edit.kind == "moved":
        was = heading_path(edit.old)
        return (
            lead
            + _escape(item.text)
            + (f" (was under {_short_escaped(was)})" if was and was != heading_path(item) else "")
        )
    if edit.old.text == item.text:
        return f"{lead}{_escape(item.text)} (its link)"
    return lead + _reworded(_escape(edit.old.text), _escape(item.text))


def _link(edit: Edit) -> str:
    """One link: a new one if there is one."""
    links = edit.new.link.split() if edit.new else []
    known = edit.old.link.split() if edit.old else []
    link = next((each for each in links if each not in known), links[0] if links else "")
    if not link or link in edit.item.text:
        return ""
    return f" <{link.replace('<', '%3C').replace('>', '%3E')}>"


def _reworded(old: str, new: str) -> str:
    """Write "Pro costs [$10 → $12] a month"."""
    was, now = old.split(), new.split()
    if was == now:
        return f"{new.strip()} (spacing only)"
    matcher = SequenceMatcher(None, was, now)
    if matcher.ratio() < MIN_SHARED_WORDS:
        return f"[{' '.join(was)} → {' '.join(now)}]"
    words = []
    for kind, i1, i2, j1, j2 in matcher.get_opcodes():
        gone, come = " ".join(was[i1:i2]), " ".join(now[j1:j2])
        if kind != "equal":
            words.append(f"[{gone} → {come}]" if gone and come else f"[+ {come}]" if come else f"[− {gone}]")
        elif j2 - j1 > 3 * CONTEXT_WORDS:
            words += [*now[j1 : j1 + CONTEXT_WORDS], "…", *now[j2 - CONTEXT_WORDS : j2]]
        else:
            words.append(come)
    return " ".join(words)


def _short_escaped(text: str) -> str:
    return _escape(shorten(text, PREVIEW_CHARS))


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text.replace("\n", " "))
