"""A report as HTML that loads nothing and runs nothing. It is read as it is for mail and chats."""

from collections.abc import Iterator, Sequence

from markdown_it.token import Token
from markupsafe import Markup

from veille.deliver.markup import BARE_LINK, MarkdownParser

TOP_HEADING = 3  # those above are the page's own
_LINK = {"rel": "noopener noreferrer nofollow", "target": "_blank"}


def markdown(text: str) -> Markup:
    parser = MarkdownParser("table")
    tokens = parser.read(text)
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = f"h{min(int(token.tag[1]) + TOP_HEADING - 1, 6)}"
        # The content security policy forbids the style attribute that aligns a column.
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).removeprefix("text-align:")
        if token.children:
            token.children = list(_with_links(token.children))
    return Markup(parser.renderer.render(tokens, parser.options, {}))  # HTML is off in the parser


def _with_links(tokens: Sequence[Token]) -> Iterator[Token]:
    """Bare addresses become links, and no link tells its site where it was followed from."""
    depth = 0
    for token in tokens:
        if token.type == "link_open":
            token.attrs |= _LINK
        depth += token.nesting * (token.tag == "a")
        if token.type != "text" or depth:
            yield token
            continue
        for index, piece in enumerate(BARE_LINK.split(token.content)):
            words = Token("text", "", 0, content=piece)
            if index % 2:
                yield Token("link_open", "a", 1, attrs={"href": piece, **_LINK})
                yield from (words, Token("link_close", "a", -1))
            else:
                yield words
