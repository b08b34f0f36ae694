"""Write one finding for a person, as Markdown that also reads well unrendered."""

import re
from itertools import pairwise

from veille.addresses.spelling import markdown_address
from veille.records.findings import Finding
from veille.report import word_diff
from veille.report.listing import knows_old_form
from veille.report.stand_ins import for_the_reader
from veille.util.language import phrase, say, translated
from veille.util.text import is_web, labelled, shorten, without_overrides

LABEL_CHARS = 100
TITLE_CHARS = 200
EXCERPT_CHARS = 200  # of a feed's entry or a record's field, if a link leads to the rest
CONTEXT_WORDS = 6
MIN_SHARED_WORDS = 0.5  # below this share of words in common, old and new are shown whole

_KINDS = {
    "added": phrase("Added"),
    "changed": phrase("Changed"),
    "removed": phrase("Removed"),
    "moved": phrase("Moved"),
}

# Only what would be taken for markup, so that the text stays readable where nothing renders it.
_MARKUP = re.compile(r"[*`]|\\(?=\W|$)|<(?=[A-Za-z/!?])|(?<=\])\(|(?<!\w)_+|~~+|&(?=#?\w+;)")
_SAYS_NOTHING = re.compile(r'""|null|\[\]|\{\}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}')


def bullet(finding: Finding, *, names_kind: bool = True) -> str:
    """Without `names_kind`, a new entry of a feed is not called "Added"."""
    if finding.entry_digest:
        is_plain = finding.kind == "added" and not names_kind
        return f"- {_entry(finding)}" if is_plain else _of_kind(finding, _entry(finding))
    return _of_kind(finding, _part(finding))


def _of_kind(finding: Finding, words: str) -> str:
    return "- " + translated(labelled(_KINDS[finding.kind], words))


def headline(finding: Finding) -> str:
    """Its title, or else its first words, as a link."""
    words = finding.title if finding.entry_digest else " ".join(dict.fromkeys((finding.title, finding.text)))
    return linked(words.strip() or finding.text or finding.leads_to, finding.leads_to)


def escape(text: str) -> str:
    line = without_overrides(text).replace("\n", " ")
    return _MARKUP.sub(lambda marks: "".join(f"\\{mark}" for mark in marks[0]), line)


def short(text: str, width: int = LABEL_CHARS) -> str:
    return escape(shorten(text, width))


def _entry(finding: Finding) -> str:
    body = finding.body
    title = linked(
        for_the_reader(finding.title) or shorten(body or finding.text, LABEL_CHARS) or finding.link,
        finding.link,
    )
    if not knows_old_form(finding):
        excerpt = body.removeprefix(finding.title).lstrip(" .:—-") if finding.title else body
        has_more = excerpt and (finding.title or len(body) > LABEL_CHARS)
        return f"{title} — {escape(_opening(excerpt, finding))}" if has_more else title
    changes = [say("was “{title}”", title=short(finding.old_title, TITLE_CHARS))] if finding.old_title else []
    if finding.old_text is not None:
        old, new = (
            (finding.old_text, finding.text) if finding.old_summary is None else (finding.old_summary, body)
        )
        changes.append(_reworded(old, new))
    elif finding.old_link is not None and not changes:
        changes.append(say("(its link)"))
    return f"{title} — {'; '.join(changes)}" if changes else title


def _opening(text: str, finding: Finding) -> str:
    """The start of a text, cut between two words where it has spaces. With no link to the rest, all of it."""
    if not is_web(finding.link):
        return " ".join(text.split())
    cut = shorten(text, EXCERPT_CHARS)
    space = cut.rfind(" ")
    return (
        f"{cut[:space].rstrip(',;:')} …" if len(text) > EXCERPT_CHARS and space > EXCERPT_CHARS - 30 else cut
    )


def _part(finding: Finding) -> str:
    """A line, a card or a record."""
    text = for_the_reader(finding.summary or finding.text)
    if finding.is_card:
        rest = " · ".join(escape(line) for line in text.split("\n")[1:])
        return f"{linked(finding.title, finding.link)} — {rest}"
    link = f" <{markdown_address(finding.link)}>" if is_web(finding.link) and finding.link not in text else ""
    if finding.kind == "removed":
        link = ""
    old = for_the_reader(finding.old_summary or (text if finding.old_text is None else finding.old_text))
    if finding.title and finding.fields and len(finding.fields) > 1:
        return f"{short(finding.title)}: {_record(finding, finding.old_fields or {}, finding.fields)}{link}"
    is_labelled = finding.title and not (
        text.startswith(f"{finding.title}: ") or text.endswith(f": {finding.title}")
    )
    lead = (
        f"{short(finding.title)}: " if is_labelled and (len(text) <= LABEL_CHARS or ": " in text[:40]) else ""
    )
    if finding.kind == "moved":
        return f"{lead}{escape(text)}{_old_place(finding)}{link}"
    if finding.kind != "changed":
        return lead + (escape(text.strip()) or say("(a blank line)")) + link
    return lead + (escape(text) + " " + say("(its link)") if old == text else _reworded(old, text)) + link


def _old_place(finding: Finding) -> str:
    return (
        " " + say("(was under {heading})", heading=short(finding.old_section)) if finding.old_section else ""
    )


def _record(finding: Finding, old: dict[str, str], new: dict[str, str]) -> str:
    told = {name: value for name, value in new.items() if value not in (finding.title, finding.link)}
    differing = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    if finding.kind != "changed" or not (old and differing):
        telling = {name: value for name, value in told.items() if not _SAYS_NOTHING.fullmatch(value)} or new
        said = "; ".join(f"{name}: {_opening(value, finding)}" for name, value in telling.items())
        return escape(said) + _old_place(finding)
    changes = {name: new_value(old.get(name), new.get(name)) for name in differing}
    if differing == list(told) and len(told) == 1:
        return changes[differing[0]]  # it has no other field to be taken for
    return "; ".join(f"{short(name)}: {change}" for name, change in changes.items())


def new_value(old: str | None, new: str | None) -> str:
    if old and new and max(len(old), len(new)) > LABEL_CHARS // 2:
        return _reworded(old, new)
    return " → ".join(say("(none)") if value is None else escape(value) for value in (old, new))


def _reworded(old: str, new: str) -> str:
    """Write "Pro costs [$10 → $12] a month"."""
    if old.split() == new.split():
        return say("{text} (spacing only)", text=escape(new.strip()))
    was, now = _words(old), _words(new)
    stretches = list(word_diff.stretches(*([word.strip() for word in side] for side in (was, now))))
    if 2 * sum(len(each.new) for each in stretches if each.is_same) < MIN_SHARED_WORDS * len(was + now):
        stretches = [word_diff.Stretch(False, range(len(was)), range(len(now)))]
    text = ""
    for is_same, old_places, new_places in stretches:
        gone, come = [was[at] for at in old_places], [now[at] for at in new_places]
        if not is_same:
            text += _marked("".join(gone), "".join(come))
        elif len(come) > 3 * CONTEXT_WORDS:
            text += "".join([*come[:CONTEXT_WORDS], "… ", *come[-CONTEXT_WORDS:]])
        else:
            text += "".join(come)
    return text.strip()


def _words(text: str) -> list[str]:
    """Each with the space that follows it, if one does."""
    pieces = word_diff.split(" ".join(escape(text).split()) + " ")
    return [word + after * after.isspace() for word, after in pairwise(pieces) if not word.isspace()]


def _marked(gone: str, come: str) -> str:
    space = " " if (come or gone).endswith(" ") else ""
    gone, come = gone.strip(), come.strip()
    return (f"[{gone} → {come}]" if gone and come else f"[+ {come}]" if come else f"[− {gone}]") + space


def linked(title: str, link: str) -> str:
    text = re.sub(r"[\[\]]", r"\\\g<0>", short(title, TITLE_CHARS))
    if is_web(link):
        return f"[{text}]({markdown_address(link)})"
    # It may open a bullet, where these would start a heading, a quotation or a list.
    return re.sub(r"^(?=[#>+~-])|^\d+(?=[.)] )", r"\g<0>\\", text)
