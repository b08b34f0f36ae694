"""Cut a long message into parts that a service takes. Styles are cut with it, so each part stands alone."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace

import regex

from veille.deliver.dialects import visible
from veille.deliver.markup import Span, spans
from veille.records import Message
from veille.util.language import say
from veille.util.text import shorten

MAX_PARTS = 50
MAX_TITLE_CHARS = 100

Size = Callable[[Sequence[Span]], int]


def title(message: Message) -> str:
    name = message.job_name
    titles = {
        "alert": say("Alert: {name}", name=name),
        "recovery": say("Recovery: {name}", name=name),
        "answer": say("Answer: {name}", name=name),
    }
    return shorten(
        say("Urgent: {name}", name=name) if message.urgent else titles.get(message.kind, name),
        MAX_TITLE_CHARS,
    )


def utf16_length(text: str) -> int:
    """The length as JavaScript counts it, where most emoji are two."""
    return len(text.encode("utf-16-le")) // 2


def parts_of(message: Message, size: Size, limit: int, *, titled: bool) -> list[list[Span]]:
    heading = [Span(title(message), frozenset({"bold"})), Span("\n")] if titled else []
    ending = [Span(f"\n\n{message.last_line}")] if message.last_line else []
    rest = [*heading, *spans(message.text), *ending]
    parts: list[list[Span]] = []
    while rest and len(parts) < MAX_PARTS:
        part, rest = _cut(rest, _end_of_part(rest, size, limit))
        if visible(part).strip():  # services refuse a blank message
            parts.append(part)
    if visible(rest).strip():
        where = f"veille log {message.run_id}" if message.run_id else "veille incidents"
        parts.append(
            [Span(say("The rest is too long to send. Read it with: {command}", command=where)), *ending]
        )
    return parts


def _end_of_part(rest: Sequence[Span], size: Size, limit: int) -> int:
    """After the last paragraph that fits, else line, else word, else whole character."""
    window, _ = _cut(rest, limit + 1)
    text = visible(window)
    if len(text) <= limit and size(window) <= limit:
        return len(text)
    lengths = range(1, len(text) + 1)
    room = max(1, bisect_left(lengths, True, key=lambda length: size(_cut(window, length)[0]) > limit))
    for gap in ("\n\n", "\n", " "):
        if (found := text.rfind(gap, room // 2, room)) >= 0:
            return found + len(gap)
    ends = (character.end() for character in regex.finditer(r"\X", text[: room + 1]))
    return max((end for end in ends if end <= room), default=room)


def _cut(whole: Sequence[Span], at: int) -> tuple[list[Span], list[Span]]:
    for index, span in enumerate(whole):
        if at < len(span.text):
            head = [replace(span, text=span.text[:at])] if at else []
            return [*whole[:index], *head], [replace(span, text=span.text[at:]), *whole[index + 1 :]]
        at -= len(span.text)
    return list(whole), []
