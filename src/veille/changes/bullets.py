"""Write one finding for a person, as Markdown that also reads well unrendered."""

import re
from difflib import SequenceMatcher
from itertools import takewhile
from urllib.parse import quote

from veille.changes.listing import is_card, knows_old_form
from veille.records.findings import Finding
from veille.text import is_web, shorten

LABEL_CHARS = 100
TITLE_CHARS = 200
EXCERPT_CHARS = 200  # of a feed's entry
RECORD_CHARS = 600
CHANGE_CHARS = 2_000  # of what was reworded in an entry
MAX_COMPARED_WORDS = 2_000  # matching is quadratic
CONTEXT_WORDS = 6
MIN_SHARED_WORDS = 0.5  # below this share of words in common, old and new are shown whole

# Only what would be taken for markup, so that the text stays readable where nothing renders it.
_MARKUP = re.compile(r"[*`]|\\(?=\W|$)|<(?=[A-Za-z/!?])|(?<=\])\(|(?<!\w)_|&(?=#?\w+;)")
_FURTHER_LINKS = re.compile(r"(?: <https?://\S+?[>…])+$", re.MULTILINE)
_FIELD_START = re.compile(r"; (?=[^:;{}\[\]]{1,60}: )")
_DETAILS = re.compile(r"(?:^| )\((?=(?:author|creator|category|subject|source|file|tags)s?: ).*\)$")
_SAYS_NOTHING = re.compile(r'""|null|\[\]|\{\}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}')
_UNSAFE_IN_LINK = re.compile(r"[\s<>()\\`\"]")


def bullet(finding: Finding, *, names_kind: bool = True) -> str:
    """Without `names_kind`, a new entry of a feed is not called "Added"."""
    if finding.entry_digest:
        is_plain = finding.kind == "added" and not names_kind
        return f"- {_entry(finding)}" if is_plain else f"- {finding.kind.capitalize()}: {_entry(finding)}"
    return f"- {finding.kind.capitalize()}: {_part(finding)}"


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text.replace("\n", " "))


def short(text: str, width: int = LABEL_CHARS) -> str:
    return escape(shorten(text, width))


def _entry(finding: Finding) -> str:
    body, details = _without_details(finding.text)
    title = _linked(finding.title or shorten(body or finding.text, LABEL_CHARS) or finding.link, finding.link)
    if not knows_old_form(finding):
        excerpt = body.removeprefix(finding.title).lstrip(" .:—-") if finding.title else body
        has_more = excerpt and (finding.title or len(body) > LABEL_CHARS)
        return f"{title} — {escape(_opening(excerpt))}" if has_more else title
    changes = [f"was “{short(finding.old_title, TITLE_CHARS)}”"] if finding.old_title else []
    if finding.old_text is not None:
        old_body, old_details = _without_details(finding.old_text)
        old, new = (old_body, body) if old_details == details else (finding.old_text, finding.text)
        changes.append(shorten(_reworded(old, new), CHANGE_CHARS))
    elif finding.old_link is not None and not changes:
        changes.append("(its link)")
    return f"{title} — {'; '.join(changes)}" if changes else title


def _without_details(text: str) -> tuple[str, str]:
    """An entry's own words, and the "(author: Ada; category: Labs)" that the reader put after them."""
    found = _DETAILS.search(text, max(len(text) - CHANGE_CHARS, 0))
    return (text[: found.start()], found[0]) if found else (text, "")


def _opening(text: str) -> str:
    """The start of a text, cut between two words where the language has spaces."""
    cut = shorten(text, EXCERPT_CHARS)
    space = cut.rfind(" ")
    return (
        f"{cut[:space].rstrip(',;:')} …" if len(text) > EXCERPT_CHARS and space > EXCERPT_CHARS - 30 else cut
    )


def _part(finding: Finding) -> str:
    """A line, a card or a record."""
    text = _FURTHER_LINKS.sub("", finding.text)
    if is_card(finding):
        rest = " · ".join(escape(line) for line in text.split("\n")[1:])
        return f"{_linked(finding.title, finding.link)} — {rest}"
    link = f" <{_address(finding.link)}>" if is_web(finding.link) and finding.link not in text else ""
    if finding.kind == "removed":
        link = ""
    old = text if finding.old_text is None else _FURTHER_LINKS.sub("", finding.old_text)
    if finding.title and len(fields := _fields(text)) > 1:
        return f"{short(finding.title)}: {_record(finding, _fields(old), fields)}{link}"
    is_labelled = finding.title and not (
        text.startswith(f"{finding.title}: ") or text.endswith(f": {finding.title}")
    )
    lead = (
        f"{short(finding.title)}: " if is_labelled and (len(text) <= LABEL_CHARS or ": " in text[:40]) else ""
    )
    if finding.kind == "moved":
        was = f" (was under {short(finding.old_section)})" if finding.old_section else ""
        return f"{lead}{escape(text)}{was}{link}"
    if finding.kind != "changed":
        return lead + (escape(text.strip()) or "(a blank line)") + link
    return lead + (f"{escape(text)} (its link)" if old == text else _reworded(old, text)) + link


def _fields(text: str) -> dict[str, str]:
    """The fields of a record's text, "name: api; status: up". Empty for other text."""
    pairs = [part.partition(": ") for line in text.split("\n") for part in _FIELD_START.split(line)]
    fields: dict[str, str] = {}
    for name, colon, value in pairs:
        if not colon or len(name) > LABEL_CHARS:
            return {}
        fields[name] = f"{fields[name]} {value}" if name in fields else value
    return fields


def _record(finding: Finding, old: dict[str, str], new: dict[str, str]) -> str:
    told = {name: value for name, value in new.items() if value not in (finding.title, finding.link)}
    differing = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    if finding.kind != "changed" or not (old and differing):
        telling = {name: value for name, value in told.items() if not _SAYS_NOTHING.fullmatch(value)} or new
        said = "; ".join(f"{name}: {_opening(value)}" for name, value in telling.items())
        was = f" (was under {short(finding.old_section)})" if finding.old_section else ""
        return short(said, RECORD_CHARS) + was
    changes = {name: _new_value(old.get(name), new.get(name)) for name in differing}
    if differing == list(told) and len(told) == 1:
        return changes[differing[0]]  # it has no other field to be taken for
    return "; ".join(f"{short(name)}: {change}" for name, change in changes.items())


def _new_value(old: str | None, new: str | None) -> str:
    if old and new and max(len(old), len(new)) > LABEL_CHARS // 2:
        return _reworded(old, new)
    return " → ".join("(none)" if value is None else short(value, RECORD_CHARS) for value in (old, new))


def _reworded(old: str, new: str) -> str:
    """Write "Pro costs [$10 → $12] a month"."""
    was, now = escape(old).split(), escape(new).split()
    if was == now:
        return f"{escape(new.strip())} (spacing only)"
    if max(len(was), len(now)) > MAX_COMPARED_WORDS:
        same = sum(1 for _ in takewhile(bool, map(str.__eq__, was, now)))
        start = max(same - CONTEXT_WORDS, 0)
        was, now = was[start : start + MAX_COMPARED_WORDS], now[start : start + MAX_COMPARED_WORDS]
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


def _linked(title: str, link: str) -> str:
    text = re.sub(r"[\[\]]", r"\\\g<0>", short(title, TITLE_CHARS))
    if is_web(link):
        return f"[{text}]({_address(link)})"
    # It may open a bullet, where these would start a heading, a quotation or a list.
    return re.sub(r"^(?=[#>+~-])|^\d+(?=[.)] )", r"\g<0>\\", text)


def _address(link: str) -> str:
    return _UNSAFE_IN_LINK.sub(lambda found: quote(found[0]), link)
