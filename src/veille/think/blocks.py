"""Find the `<report>` blocks in a model's text. A tag inside a line, or in fenced code, is only text."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

ALONE = 3  # the weight of a tag that has a line to itself

# A fence that is never closed is no code, so it cannot hide the rest of the text.
_CODE = re.compile(
    r"""
    (?: ^ | (?<=<report>) ) [ \t]*+ (`{3,}+|~{3,}+) [^`\n]*+ \n
    ( (?: (?![ \t]*\1) .*+ \n )*+ )
    [ \t]*+ \1 [`~]*+ [ \t]*+ (?= $ | </report> )
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_TAG = re.compile(
    r"""
    (?P<starts> ^[ \t]*+ )? <(?P<closes>/)?report>
    (?P<ends> [ \t]*+$ | (?<=</report>)(?=<) )?  # a template's token may follow the block
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


class Block(NamedTuple):
    start: int
    end: int
    text: str
    is_closed: bool = True


class _Tag(NamedTuple):
    start: int
    end: int
    opens: bool
    weight: int  # ALONE; or 2 at its own end of a line, as in `<report>Tea`; or 1 at the other end


def blocks_in(text: str) -> list[Block]:
    """In their order. Where tags do not pair up, those that stand apart from the text are the meant ones."""
    blocks = []
    for opening, closing in _pairs(_tags(text)):
        if closing:
            blocks.append(Block(opening.start, closing.end, text[opening.end : closing.start]))
        elif opening.weight == ALONE or opening.start == 0:
            blocks.append(Block(opening.start, len(text), text[opening.end :], is_closed=False))
    return blocks


def without_code(text: str) -> str:
    """The text with its fenced code blanked out. Every other character keeps its place."""
    return _CODE.sub(lambda code: re.sub(".", "`", code[0]), text)


def unfenced(text: str) -> str:
    """The inside of a text that is one piece of fenced code, or else the text."""
    return code[2].strip() if (code := _CODE.fullmatch(text)) else text


def _tags(text: str) -> Iterator[_Tag]:
    for tag in _TAG.finditer(without_code(text)):
        starts, ends, opens = tag["starts"] is not None, tag["ends"] is not None, not tag["closes"]
        if weight := 2 * starts + ends if opens else 2 * ends + starts:
            yield _Tag(*tag.span(), opens, weight)


def _pairs(tags: Iterable[_Tag]) -> Iterator[tuple[_Tag, _Tag | None]]:
    opening = closing = None
    for tag in tags:
        if not tag.opens:
            if opening and (closing is None or tag.weight >= closing.weight):
                closing = tag
        elif opening and closing:
            if opening.weight < ALONE or ALONE in (closing.weight, tag.weight):
                yield opening, closing
                opening, closing = tag, None
        elif opening is None or tag.weight > opening.weight:
            opening = tag
    if opening:
        yield opening, closing
