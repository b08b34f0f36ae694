"""A message as a mail: its subject, its text, and HTML that loads nothing and runs nothing."""

from html import escape

from veille.deliver.markup import MarkdownParser
from veille.deliver.splitting import title
from veille.deliver.top_story import top_story
from veille.records import Message
from veille.util.language import say

# Mail programs drop style sheets. No colour is set for the text or the paper, so that a dark theme works.
_PAPER = "max-width: 40em; margin: 0 auto; font: 17px/1.5 Georgia, serif; overflow-wrap: anywhere"
_SMALL = "color: #777b86; font: 13px/1.5 sans-serif"
_STYLES = {
    **dict.fromkeys(("ul", "ol"), "padding: 0"),
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), "font-size: 1.05em"),
    "li": "margin: 0.5em 1.4em",  # on both sides, since each item has its own direction
    "pre": "white-space: pre-wrap",
}


def subject(message: Message) -> str:
    """On one line. A `=?` would start an encoded word, which could hide line ends."""
    story = _story(message)
    line = say("{job}: {story}", job=title(message), story=story) if story else title(message)
    return line.replace("=?", "= ?")


def text(message: Message) -> str:
    link = f"{_invitation()}\n{message.page_url}" if message.page_url else ""
    return "\n\n".join(filter(None, (message.text, message.last_line, link)))


def html(message: Message) -> str:
    parser = MarkdownParser("table")
    tokens = parser.read_for_html(message.text)
    for token in tokens:
        if token.nesting > 0 and token.tag in _STYLES:
            token.attrs["style"] = _STYLES[token.tag]
    parts = [f'<div dir="auto" style="{_SMALL}">{escape(title(message))}</div>']
    if story := _story(message):
        style = "margin: 0.2em 0 0.7em; font: 26px/1.25 Georgia, serif"
        parts.append(f'<h1 dir="auto" style="{style}">{escape(story)}</h1>')
    parts.append(f"<main>\n{parser.as_html(tokens)}</main>")
    if message.last_line:
        parts.append(f'<p style="{_SMALL}">{escape(message.last_line)}</p>')
    if message.page_url:
        parts.append(
            f'<p style="{_SMALL}"><a href="{escape(message.page_url)}">{escape(_invitation())}</a></p>'
        )
    body = "\n".join(parts)
    return f'<!DOCTYPE html>\n<html><body><div style="{_PAPER}">\n{body}\n</div></body></html>'


def _story(message: Message) -> str:
    return top_story(message.text) if message.kind == "report" else ""


def _invitation() -> str:
    return say("Open in veille")
