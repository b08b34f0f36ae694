"""Write spans as each service reads them, so that text stays text and pings nobody."""

import re
from collections.abc import Sequence
from html import escape
from itertools import groupby, pairwise
from typing import Any

from veille.deliver.markup import Span

BREAK = "\N{ZERO WIDTH SPACE}"

_MENTION = re.compile(r"((?<![\w/])@\w+)")
_TELEGRAM_TAGS = {"bold": "b", "italic": "i", "strike": "s", "code": "code"}
_LIST_NUMBER = re.compile(r"[\s>]*(\d{1,9})\. ")
_DISCORD_MARKS = {"bold": "**", "italic": "*", "strike": "~~"}
_DISCORD_SPECIAL = re.compile(r"[\\*_~`|\[\]<]|^ *[-#>]", re.MULTILINE)


def visible(spans: Sequence[Span]) -> str:
    return "".join(span.text for span in spans)


def plain(spans: Sequence[Span]) -> str:
    pieces = []
    for link, group in groupby(spans, lambda span: span.link):
        text = visible(list(group))
        pieces.append(f"{text} ({link})" if link and link.removeprefix("mailto:") != text else text)
    return "".join(pieces)


def without_pings(spans: Sequence[Span]) -> str:
    """Plain text for a service that cannot turn mentions off. An invisible space after "@" disarms each."""
    return re.sub(r"(?<![A-Za-z0-9/])@(?=[\w*])|<(?=[!@#]|users/|at\b)", rf"\g<0>{BREAK}", plain(spans))


def telegram(spans: Sequence[Span]) -> str:
    """Telegram's HTML. It notifies any @name that it finds outside code."""
    return "".join(map(_telegram_span, spans))


def _telegram_span(span: Span) -> str:
    text = escape(span.text, quote=False)
    if span.block is not None:
        return f"<pre>{text}</pre>"
    if not span.link and "code" not in span.styles:
        text = _MENTION.sub(r"<code>\1</code>", text)
    for style in sorted(span.styles):
        text = f"<{_TELEGRAM_TAGS[style]}>{text}</{_TELEGRAM_TAGS[style]}>"
    return f'<a href="{escape(span.link)}">{text}</a>' if span.link else text


def discord(spans: Sequence[Span]) -> str:
    """Discord numbers a list afresh, so the numbers of one that has gaps are written as text."""
    numbers = [int(found[1]) for span in spans if (found := _list_number(span))]
    has_gaps = any(number not in (1, last + 1) for last, number in pairwise(numbers))
    return "".join(
        _discord_span(span).replace(".", "\\.") if has_gaps and _list_number(span) else _discord_span(span)
        for span in spans
    )


def _list_number(span: Span) -> re.Match[str] | None:
    return _LIST_NUMBER.fullmatch(span.text) if span == Span(span.text) else None


def _discord_span(span: Span) -> str:
    if span.block is not None:
        return f"```{span.block}\n{re.sub('`(?=`)', f'`{BREAK}', span.text)}\n```"
    if span.link == span.text:
        return f"<{span.link}>"
    if not (core := span.text.strip()):
        return span.text
    if "code" in span.styles and "`" not in core:
        text = f"`{core}`"
    else:
        text = _DISCORD_SPECIAL.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", core)
    for style in sorted(span.styles - {"code"}):
        text = f"{_DISCORD_MARKS[style]}{text}{_DISCORD_MARKS[style]}"
    if span.link:
        text = f"[{text}](<{span.link}>)" if span.link.startswith("http") else text + _mail_note(span)
    return span.text.replace(core, text, 1)  # marks hold only when they touch the words


def _mail_note(span: Span) -> str:
    return "" if span.link == f"mailto:{span.text}" else f" (`{span.link}`)"


def slack(spans: Sequence[Span]) -> list[dict[str, Any]]:
    """A rich text block. Slack's own markup has no way to escape `*`, `_` or `~`; here none is needed."""
    sections = [
        {
            "type": "rich_text_preformatted" if is_block else "rich_text_section",
            "elements": [_slack_span(span) for span in group],
        }
        for is_block, group in groupby(spans, lambda span: span.block is not None)
    ]
    return [{"type": "rich_text", "elements": sections}]


def _slack_span(span: Span) -> dict[str, Any]:
    kind = {"type": "link", "url": span.link} if span.link else {"type": "text"}
    style = {"style": dict.fromkeys(sorted(span.styles), True)} if span.styles else {}
    return {**kind, "text": span.text, **style}
