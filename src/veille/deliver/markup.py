"""Read a report's Markdown, as styled spans for chats or as HTML for mail. HTML in it is only text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.token import Token

from veille.util.text import without_overrides

MAX_NESTING = 40
MAX_LINK_CHARS = 500  # a longer address is written out, so that it can be split like any text

_LINKABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)
# An address holds brackets only in pairs, and ends before the punctuation of any script.
_PUNCTUATION = r"«»“”،؛؟।、。〈-】\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"
_IN_LINK = rf"[^\s<>|`()\"{_PUNCTUATION}]"
BARE_LINK = re.compile(rf"(https?://(?:{_IN_LINK}|\({_IN_LINK}*\))+(?<![.,;:!?'\]*…]))")
_WORD_BREAK = re.compile(rf"[\s{_PUNCTUATION}]")
_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}


@dataclass(frozen=True)
class Span:
    """Text in one style. A `block` is a code block, and is its language or else empty."""

    text: str
    styles: frozenset[str] = frozenset()
    link: str | None = None
    block: str | None = None


class MarkdownParser(MarkdownIt):
    def __init__(self, *extras: str) -> None:
        super().__init__("commonmark", {"html": False, "breaks": True, "maxNesting": MAX_NESTING})
        # A line such as "[ERROR]: disk" would vanish as a reference.
        self.enable(["strikethrough", *extras]).disable(["reference", "lheading"])

    def validateLink(self, url: str) -> bool:
        return bool(_LINKABLE.match(url))

    def read(self, text: str) -> list[Token]:
        tokens = self.parse(text := without_overrides(text))
        if any(token.level >= MAX_NESTING - 1 for token in tokens):  # the parser drops what lies deeper
            return [Token("code_block", "code", 0, content=text)]
        for token in tokens:
            if token.children:
                token.children = list(_images_as_links(token.children))
                _keep_literal_marks(token.children)
                token.children = list(_joined_texts(token.children))
        _keep_numbers(tokens)
        return tokens

    def read_for_html(self, text: str) -> list[Token]:
        """Bare addresses are links, and each block or item runs the way that its own script does."""
        tokens = self.read(text)
        for token in tokens:
            if token.nesting > 0 and (token.tag == "li" or not (token.level or token.tag in ("ul", "ol"))):
                token.attrs["dir"] = "auto"
            if token.children:
                token.children = list(_with_bare_links(token.children))
        return tokens

    def as_html(self, tokens: Sequence[Token]) -> str:
        return str(self.renderer.render(tokens, self.options, {}))


def spans(text: str) -> list[Span]:
    found: list[Span] = []
    gap = lead = ""  # the line ends and the list marker that come before the next text
    depth = quotes = 0
    heading = False
    for token in MarkdownParser().read(text):
        depth += token.nesting * token.type.startswith("list_item")
        quotes += token.nesting * token.type.startswith("blockquote")
        if token.type == "list_item_open":
            marker = token.info + token.markup.replace("*", "•")  # "+" and "-" may be those of a diff
            lead = f"{lead or '  ' * (depth - 1)}{marker} "
        elif content := _content(token, bold=heading) or ([Span("")] if lead and token.nesting < 0 else []):
            found += [Span(gap + "> " * quotes + lead), *content]
            gap, lead = "\n", ""
        if found and token.level == 0 and token.nesting <= 0:
            gap = "\n\n"
        heading = token.type == "heading_open"
    return [span for span in found if span.text] or [Span(text)]


def _content(token: Token, *, bold: bool) -> list[Span]:
    if token.type == "inline":
        return list(_inline(token.children or [], ["bold"] if bold else []))
    if token.type in ("fence", "code_block"):
        language = token.info.strip() if re.fullmatch(r"[\w+#-]{1,20}", token.info.strip()) else ""
        stray = [Span(f"{token.info}\n")] if token.info.strip() and not language else []
        return [*stray, Span(token.content.removesuffix("\n"), block=language)]
    return [Span("———")] if token.type == "hr" else []


def _inline(tokens: Sequence[Token], styles: list[str]) -> Iterator[Span]:
    link, labelled = None, False
    for token in tokens:
        usable = link if link and len(link) <= MAX_LINK_CHARS else None
        span = Span(token.content, frozenset(styles), usable)
        if token.type == "link_open":
            link, labelled = str(token.attrs["href"]), False
        elif token.type == "link_close":
            if not (usable and labelled):
                yield Span(f" ({link})" if labelled else str(link))
            link = None
        elif token.tag in _STYLES:
            styles = [*styles, _STYLES[token.tag]] if token.nesting > 0 else styles[:-1]
        elif token.type in ("softbreak", "hardbreak"):
            yield Span("\n")
        elif token.type == "code_inline":
            labelled = True
            yield replace(span, styles=frozenset({"code"}))
        else:
            labelled = labelled or bool(token.content.strip())
            yield from [span] if link else _with_links(span)


def _with_links(span: Span) -> Iterator[Span]:
    for index, piece in enumerate(BARE_LINK.split(span.text)):
        yield replace(span, text=piece, link=piece if index % 2 and len(piece) <= MAX_LINK_CHARS else None)


def _images_as_links(tokens: Sequence[Token]) -> Iterator[Token]:
    """An image would be fetched. One that stands in a link leaves only its words."""
    in_link = 0
    for token in tokens:
        in_link += token.nesting * (token.tag == "a")
        if token.type != "image":
            yield token
            continue
        address = str(token.attrs["src"])
        words = Token("text", "", 0, content=token.content or address)
        yield from [words] if in_link or not address else _linked(words, address)


def _linked(words: Token, address: str) -> list[Token]:
    return [Token("link_open", "a", 1, attrs={"href": address}), words, Token("link_close", "a", -1)]


def _with_bare_links(tokens: Sequence[Token]) -> Iterator[Token]:
    in_link = 0
    for token in tokens:
        in_link += token.nesting * (token.tag == "a")
        if token.type != "text" or in_link:
            yield token
            continue
        for index, piece in enumerate(BARE_LINK.split(token.content)):
            words = Token("text", "", 0, content=piece)
            yield from _linked(words, piece) if index % 2 else [words]


def _keep_numbers(tokens: Sequence[Token]) -> None:
    """Markdown counts on from a list's first number, so that "1." and "3." would be shown as 1 and 2."""
    lists: list[list[Token]] = []
    for token in tokens:
        if token.type == "ordered_list_open":
            lists.append([])
        elif token.type == "list_item_open" and token.info:
            lists[-1].append(token)
        elif token.type == "ordered_list_close":
            items = lists.pop()
            numbers = [int(item.info) for item in items]
            if len(set(numbers)) > 1 and numbers != list(range(numbers[0], numbers[0] + len(numbers))):
                for item, number in zip(items, numbers, strict=True):
                    item.attrSet("value", number)


def _keep_literal_marks(tokens: Sequence[Token]) -> None:
    """Markdown takes `2*3*4`, `__init__`, `와~~대박~~` and parts of an address for styles."""
    opened: list[bool] = []
    before = ""
    in_address = False
    for token in tokens:
        if token.tag in _STYLES:
            if token.nesting > 0:
                in_word = token.markup == "__" or bool(re.fullmatch(r"[A-Za-z0-9/.]", before[-1:]))
                opened.append(in_address or (before[-1:].isalpha() if token.tag == "s" else in_word))
            if opened[-1] if token.nesting > 0 else opened.pop():
                token.type, token.tag, token.nesting, token.content = "text", "", 0, token.markup
        before = token.content
        last_word = _WORD_BREAK.split(before)[-1]
        in_address = token.type == "text" and ("://" in last_word or (in_address and last_word == before))


def _joined_texts(tokens: Sequence[Token]) -> Iterator[Token]:
    """Neighbouring texts as one, so that an address among them is found whole. Entities are text by now."""
    for is_text, run in groupby(tokens, lambda token: token.type == "text"):
        if is_text:
            yield Token("text", "", 0, content=without_overrides("".join(each.content for each in run)))
        else:
            yield from run
