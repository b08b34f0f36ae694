"""Take the links that are not allowed out of a model's text, and leave its words.

A report is also read by programs that are not ours, so this looks for what any of them might follow or load.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import quote

from veille.addresses.spelling import (
    ADDRESS,
    PLACEHOLDERS,
    STOPS,
    markdown_address,
    readings,
    unescaped,
    whole,
)
from veille.util.text import is_json_document

GONE = "[…]"  # in the place of an address that had no words of its own
MAX_PASSES = 8

# From an address to the form in which it may be delivered, or None.
Resolve = Callable[[str], str | None]

_FIRST_PLACEHOLDER, _MAX_PLACEHOLDERS = 0x100000, 0xFFFE
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_TITLE = r"""(?:"[^"\n]*+"|'[^'\n]*+'|\([^()\n]*+\))"""
_TARGET = r"(?P<target><[^<>\n]*+>|(?:\\\S|[^\s()]|\([^\s()]*+\))++)"
_BRACKET = re.compile(rf"\\.|!?\[|\](?:\(\s*+{_TARGET}(?:\s++{_TITLE})?\s*+\))?")
_DEFINITION = re.compile(
    rf"^ {{0,3}}\[(?P<name>[^\[\]\n^]++)\]:\s*+(?P<target><[^<>\n]*+>|\S++)(?:\s++{_TITLE})?[ \t]*+(?:\n|\Z)",
    re.MULTILINE,
)
_REFERENCE = re.compile(r"!?\[([^\[\]]*+)\]\[([^\[\]]*+)\]")
_ATTRIBUTE = re.compile(r"""([\w:-]++)\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s"'<>]++)""")
_TAG = re.compile(
    rf"<(?P<name>[a-z][\w-]*+)(?:[\s/]++(?:{_ATTRIBUTE.pattern}|[\w:-]++))*+[\s/]*+>|</a\s*+>"
    r"|(?P<broken><)(?=[a-z][\w-]*+[\s/][^<]{0,2000}?\b(?:src|srcset|href|style|data|background)\s*+=)",
    re.IGNORECASE,
)
_AUTOLINK = re.compile(r"<(?P<target>(?:[a-z][a-z0-9+.-]{1,31}://|https?:|mailto:)[^\s<>]++)>", re.IGNORECASE)
_LEADS_AWAY = re.compile(r"^[a-z][a-z0-9+.-]*:\S|^www\.|[/\\?]", re.IGNORECASE)
_HOLDS_ADDRESS = re.compile(r"https?:|[/\\]{2}|url\(", re.IGNORECASE)
_TAKES_ADDRESS = ("href", "src", "srcset", "action", "data", "poster", "background")
_WWW = re.compile(r"(?<![a-z0-9./@-])(?:www\.)+(?=[\w-]+\.\w)[\w.-]*\w", re.IGNORECASE)
_ALTERNATIVES = re.compile(r"(?:/[A-Z][A-Za-z]{0,14}[#+]{0,2}(?:\.[a-z]{2,3})?){1,3}")  # "ASP.NET/Java"
_VANISHES = re.compile("[*_~`\u00ad\u200b-\u200f\u2060\ufeff]")  # when the text is shown
_ENDS_ADDRESS = re.compile(rf"[|\"<>{STOPS}]")
_WORD_GOES_ON = re.compile(r"[^\s<]*?[^\W_]")
_IN_TARGET = re.compile(r"\][(:][\s>]*+(<)?$")
_BEFORE_WORDS = re.compile(r"(?<=[A-Za-z0-9])(?=[\u2e80-\ud7af])")  # of scripts that set no space


def unlinked(text: str, resolve: Resolve, mend: Resolve = lambda _: None) -> str:
    """The text with only the addresses that `resolve` allows. JSON stays JSON, and fenced code as it is.

    `mend` is asked about each address that is about to be taken out.
    """
    if not is_json_document(text):
        return _settled(text, resolve, mend, with_code=True)

    def checked(string: re.Match[str]) -> str:
        old = json.loads(string[0])
        new = _settled(old, resolve, mend, with_code=False)
        if new == old:
            return string[0]
        has_half_an_emoji = re.search("[\ud800-\udfff]", new)  # which only an escape can hold
        return json.dumps("" if new == GONE else new, ensure_ascii=bool(has_half_an_emoji))

    return _JSON_STRING.sub(checked, text)


def links_in(text: str) -> list[str]:
    """The addresses that `unlinked` asks about."""
    found: list[str] = []

    def note(address: str) -> str:
        found.append(address)
        return address

    unlinked(text, note)
    return list(dict.fromkeys(found))


def _settled(text: str, resolve: Resolve, mend: Resolve, *, with_code: bool) -> str:
    """Taking one link out may join its neighbours into another, so this goes on until nothing changes."""
    for _ in range(MAX_PASSES):
        new = _Pass(resolve, mend).over(_parts(text) if with_code else [(text, False)])
        if new == text:
            return text
        text = new
    return re.sub(r"[/\\:&<?#]", " ", text)  # only a text that was made to be hard gets this far


def _parts(text: str) -> Iterator[tuple[str, bool]]:
    """The text in pieces, each with whether it is the inside of fenced code."""
    lines, at = text.split("\n"), 0
    if "```" in text or "~~~" in text:
        for start, end in sorted(_fences(text, html=False) & _fences(text, html=True)):
            yield "\n".join(lines[at:start]) + "\n", False
            yield "\n".join(lines[start:end]) + "\n", True
            at = end
    yield "\n".join(lines[at:]), False


def _fences(text: str, *, html: bool) -> set[tuple[int, int]]:
    """The lines inside each closed fence. Within a block of HTML, backticks make no fence."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark", {"html": html}).disable("inline").parse(text.replace("\r", " "))
    spans = ((each.map, each.content.count("\n")) for each in tokens if each.type == "fence" and each.map)
    return {(start + 1, end - 1) for (start, end), lines in spans if lines and end - start == lines + 2}


class _Pass:
    """What has been checked is held aside, and a placeholder stands for it until the end."""

    def __init__(self, resolve: Resolve, mend: Resolve) -> None:
        self._resolve, self._mend = resolve, mend
        self._held: dict[str, str] = {}

    def over(self, parts: Iterable[tuple[str, bool]]) -> str:
        text = "".join(
            self._hold(part[:-1]) + "\n" if is_code else re.sub(f"[{PLACEHOLDERS}]", "", part)
            for part, is_code in parts
        )
        for step in (self._tags, self._definitions, self._inline_links, self._autolinks, self._bare):
            text = step(text)
        text = re.sub(r"\S+", _undisguised, _WWW.sub(self._name, text))
        return text.translate({ord(mark): held for held, mark in self._held.items()})

    def _hold(self, text: str) -> str:
        if len(self._held) == _MAX_PLACEHOLDERS:
            return GONE
        return self._held.setdefault(text, chr(_FIRST_PLACEHOLDER + len(self._held)))

    def _allowed(self, written: str, *, mends: bool = True) -> str | None:
        """As it was written if that is how it was shown, and else the shown address, fit for any markup."""
        address = whole(unescaped(written))
        if (shown := self._resolve(address) or (self._mend(address) if mends else None)) is None:
            return None
        escaped = re.sub(r"([_*~])", r"\\\1", shown)
        if written in (shown, shown.partition("://")[2], escaped, markdown_address(shown)):
            return written
        unsafe = r"[\s<>\"'`|\\]" if ADDRESS.fullmatch(shown) else r"[\s<>\"'`|\\()]"
        return re.sub(unsafe, lambda char: quote(char[0]), shown)

    def _with_target(self, match: re.Match[str]) -> str | None:
        """The match with its target checked, or None if it has to go."""
        target = match["target"].removeprefix("<").removesuffix(">")
        if not _LEADS_AWAY.search(unescaped(target).strip()):
            return match[0]
        allowed = self._allowed(target.strip())
        start, end = (at - match.start() for at in match.span("target"))
        held = allowed and match["target"].replace(target, self._hold(allowed))
        return held and match[0][:start] + held + match[0][end:]

    def _tags(self, text: str) -> str:
        is_in_dropped_link = False

        def checked(tag: re.Match[str]) -> str:
            nonlocal is_in_dropped_link
            if tag["broken"]:  # a browser would mend it, in a way that cannot be foreseen
                return "&lt;"
            if not tag["name"]:
                was_dropped, is_in_dropped_link = is_in_dropped_link, False
                return "" if was_dropped else tag[0]
            kept, words = tag[0], ""
            for attribute in _ATTRIBUTE.finditer(tag[0]):
                name, value = attribute[1].lower(), attribute[2].strip("\"'")
                seen = re.sub(r"[\t\n\r]", "", unescaped(value.replace("\\", "/"))).strip()
                if name == "alt":
                    words = value
                elif (_LEADS_AWAY if name in _TAKES_ADDRESS else _HOLDS_ADDRESS).search(seen):
                    allowed = self._allowed(value)
                    held = attribute[0].replace(value, self._hold(allowed or ""))
                    kept = kept.replace(attribute[0], held) if allowed else ""
            is_in_dropped_link |= not kept and tag["name"].lower() == "a"
            return kept or words

        return _TAG.sub(checked, text)

    def _definitions(self, text: str) -> str:
        dropped = set()

        def checked(definition: re.Match[str]) -> str:
            target = unescaped(definition["target"]).strip("<>")
            if not (ADDRESS.match(target) or re.match(r"[/\\]{2}", target)):  # as in "[ERROR]: I/O"
                return definition[0]
            if not (kept := self._with_target(definition)):
                dropped.add(definition["name"].casefold())
            return kept or ""

        text = _DEFINITION.sub(checked, text)
        return _REFERENCE.sub(
            lambda use: use[1] if (use[2] or use[1]).casefold() in dropped else use[0], text
        )

    def _inline_links(self, text: str) -> str:
        pieces: list[str] = []
        opened: list[int] = []  # where each open bracket is among the pieces
        at = 0
        for mark in _BRACKET.finditer(text):
            pieces += text[at : mark.start()], mark[0]
            at = mark.end()
            if mark[0] in ("[", "!["):
                opened.append(len(pieces) - 1)
            elif mark[0][0] == "]":
                start = opened.pop() if opened else None
                if not mark["target"]:
                    continue
                pieces[-1] = self._with_target(mark) or ""
                if start is None:
                    continue
                if not pieces[-1] and pieces[start + 1].startswith("^"):  # its words are a finding's mark
                    pieces[-1] = "]"
                elif not pieces[-1]:
                    pieces[start] = ""
                elif pieces[-1] != mark[0] and len(pieces) == start + 3:
                    pieces[-2] = self._label(pieces[-2], mark["target"])
        return "".join(pieces) + text[at:]

    def _label(self, label: str, target: str) -> str:
        """A link's words may be a shorter form of its address."""
        start, shown = label.rstrip(".…"), self._allowed(target.strip("<>")) or ""
        return self._hold(start) + label[len(start) :] if start and start in shown else label

    def _autolinks(self, text: str) -> str:
        return _AUTOLINK.sub(lambda link: self._with_target(link) or GONE, text)

    def _bare(self, text: str) -> str:
        pieces, at = [], 0
        while found := ADDRESS.search(text, at):
            pieces.append(text[at : found.start()])
            written, allowed = self._reading(found[0])
            at = found.start() + max(len(written), 1)
            if allowed is None:
                pieces.append(_without_address(found["host"], written))
                continue
            goes_on = _WORD_GOES_ON.match(text, at)
            # The target of a link that was too odd to be read, and so must not work.
            if (odd := _IN_TARGET.search(pieces[-1])) and (odd[1] or goes_on):
                pieces[-1] = "] ".join(pieces[-1].rsplit("]", 1))
            pieces += self._hold(allowed), " " if goes_on and not _ENDS_ADDRESS.match(text, at) else ""
        return "".join(pieces) + text[at:]

    def _reading(self, found: str) -> tuple[str, str | None]:
        """How much of a match is the address, and what it is allowed as."""
        ways = [(way, self._allowed(way, mends=False)) for way in readings(found)]
        written, allowed = next((each for each in ways if each[1]), ways[0])
        if not allowed:
            written = _BEFORE_WORDS.split(written)[0]
            return written, self._allowed(written)
        # Words in another script are no part of a made-up fragment, and must not go with it.
        before_words = (way for way, same in ways if same == allowed and not found[len(way) :][:1].isascii())
        return next(before_words, written), allowed

    def _name(self, name: re.Match[str]) -> str:
        """Markdown makes a link of a name with `www.`, and none of a plain one."""
        return name[0] if self._allowed(name[0]) else re.sub(r"(?i)^(?:www\.)+", "", name[0])


def _without_address(host: str | None, written: str) -> str:
    """A name and a slash may be prose, as "Booking.com/Expedia" is. With spaces it is no link."""
    path = written.partition(host)[2] if host else None
    if path in ("", "/"):
        return str(host)
    return written.replace("/", " / ") if path and _ALTERNATIVES.fullmatch(path) else GONE


def _undisguised(word: re.Match[str]) -> str:
    """A word that only turns into an address when it is shown is written out, for the next pass to find."""
    shown = _VANISHES.sub("", unescaped(word[0]))
    return shown if shown != word[0] and ADDRESS.search(shown) else word[0]
