"""A report's top story, in one line of plain text: the headline of its page, its row and its mail.

It is the first thing that the report tells. Titles, section names and greetings are known by their shape and
by what follows them, never by their words, so it works in any language.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Literal
from unicodedata import east_asian_width

from markdown_it.token import Token

from veille.deliver.markup import BARE_LINK, MarkdownParser
from veille.util.text import clean, is_json_document, without_overrides
from veille.util.words import words_of

MAX_WIDTH = 120  # a Chinese character counts twice
READ_CHARS = 4_000
LABEL_WORDS = 3  # so few words name a subject, and tell nothing of it
OPENER_WORDS = 20

_CITATIONS = re.compile(r" ?\((?:\[[^\[\]\n]+\]\((?:[^\s()]|\([^\s()]*\))+\)[,; ]*)+\)")
_ORNAMENT = re.compile(r"^(?:[\s•·▪‣●○\u2600-\u27bf\U0001f300-\U0001faff\ufe0f]|\d{1,2}[.)、](?!\d) ?)+")
_DATE = re.compile(r"(?<![\d$€£-])20\d\d(?!\d|-\d{3})|\d:\d\d")
_STAMP = re.compile(r"20\d\d.{0,20}\d:\d\d")
_TIME_OF_CHECK = re.compile(r", \d\d:\d\d$")  # above the changes of a page that changed more than once
_VALUE = re.compile(r"· [a-z]\w* ?: [^·]*\d")  # below the condition that it meets
_ADDRESS = re.compile(BARE_LINK.pattern + r"\**")  # its end may be masked
_AMOUNT = re.compile(r"[$€£¥₹₩] ?\d|\d ?[%$€£]")
# A full stop after an initial or a short capitalised word, as in "U.S." or "Dr.", ends no sentence.
_PAUSE = re.compile(
    r"(?<!\b\w)(?<!\b[A-Z][a-z])(?<!\b[A-Z][a-z]{2})\.(?= [^a-z\d])|[!?؟](?= )|[。\uff01\uff1f।]"
    r"| [—\u2013] (?P<aside>[^.—\u2013]{1,60} [—\u2013] )?"
)
_COLONS = (":", "\uff1a")
_STOPS = (".", "。")


@dataclass(frozen=True)
class _Block:
    kind: Literal["heading", "lead-in", "line", "item", "rule"]
    text: str = ""
    lead: str = ""  # the link or the bold words that it starts with
    has_link: bool = False
    depth: int = 0


def top_story(report: str) -> str:
    """Outside text, of at most `MAX_WIDTH` characters. Empty only if the report is blank."""
    report = clean(report).strip()
    document = re.sub(r"\A```\w*\n(.*)\n```\Z", r"\1", report, flags=re.DOTALL)
    if is_json_document(document):
        story = _of_json(json.loads(document))
    else:
        story = _of_blocks(
            [each for each in _blocks(report[:READ_CHARS]) if each.text or each.kind == "rule"]
        )
    return _fitted(" ".join(without_overrides(clean(story or report[:READ_CHARS])).split()))


def _of_blocks(blocks: Sequence[_Block]) -> str:
    first = None
    for at, block in enumerate(blocks):
        following = blocks[at + 1 : at + 5]
        if block.kind == "heading":
            if following and _heads_one_story(block, following[0], is_first=at == 0):
                return block.text
        elif block.kind in ("line", "item"):
            if not _only_opens(block, following):
                return _opening(block)
            first = first or block
    first = first or next((each for each in blocks if each.text), None)
    return _opening(first) if first else ""


def _heads_one_story(heading: _Block, below: _Block, *, is_first: bool) -> bool:
    """Whether it is a headline, and not the name of the report or of a section."""
    is_field = below.kind == "item" and _is_label(below)
    if _DATE.search(heading.text) or not (below.kind == "line" or is_field):
        return False
    if heading.has_link or (not is_first and _length(heading.text) > LABEL_WORDS + 1):
        return True
    own = set(words_of(heading.text))
    return _length(heading.text) >= LABEL_WORDS and 2 * len(own & set(words_of(below.text))) > len(own)


def _only_opens(block: _Block, following: Sequence[_Block]) -> bool:
    """Whether it is a greeting, a dateline, or a few words that announce what follows."""
    if not following or _AMOUNT.search(block.text):
        return False
    after, length = following[0], _length(block.text)
    is_bare = not (block.has_link or re.search(r"\d", block.text))
    if block.kind == "item":
        return is_bare and length <= LABEL_WORDS and after.kind == "item" and after.depth > block.depth
    if after.kind == "heading" and not block.has_link and _STAMP.search(_opening(block)):
        return True
    is_dateline = bool(_DATE.search(block.text)) and not block.text.endswith(_STOPS)
    if length > OPENER_WORDS * (1 + is_dateline):
        return False
    if after.kind == "lead-in":  # which may be that of a note at the report's end
        return is_bare or is_dateline
    if after.kind != "line":
        return True
    is_greeting = is_bare and length <= LABEL_WORDS + 1 and block.text.endswith(tuple("!,\uff01\uff0c،"))
    is_title = is_dateline and length <= OPENER_WORDS / 2
    return is_greeting or is_title or (length <= OPENER_WORDS / 2 and _is_dateline_above_list(following))


def _is_dateline_above_list(blocks: Sequence[_Block]) -> bool:
    return bool(_DATE.search(blocks[0].text)) and len(blocks) > 1 and blocks[1].kind == "item"


def _is_label(block: _Block) -> bool:
    """French puts a space before the colon."""
    rest = block.text.removeprefix(block.lead).lstrip()
    return bool(block.lead) and (block.lead.endswith(_COLONS) or rest.startswith(_COLONS))


def _opening(block: _Block) -> str:
    """Its own headline, or else its first sentence."""
    rest = block.text.removeprefix(block.lead).lstrip()
    goes_on = (rest[:1].isalnum() and not rest[0].isupper()) or _VALUE.match(rest)
    if not goes_on and _length(block.lead) >= (2 * LABEL_WORDS + 1 if _is_label(block) else LABEL_WORDS):
        return block.lead.rstrip("".join(_COLONS + _STOPS))
    for pause in _PAUSE.finditer(block.text):
        if not pause["aside"] and _length(block.text[: pause.start()]) > LABEL_WORDS + 1:
            return block.text[: pause.end()].rstrip(" .。—\u2013")
    return block.text if block.text.endswith("...") else block.text.rstrip(".。")


def _blocks(text: str) -> Iterator[_Block]:
    tokens = MarkdownParser("table").read(_CITATIONS.sub("", text))
    depth = 0
    cells: list[str] = []
    for before, token in pairwise([Token("", "", 0), *tokens]):
        depth += token.nesting * token.type.startswith("list_item")
        if token.type == "hr":
            yield _Block("rule")
        elif token.type in ("fence", "code_block"):
            yield _Block("item", token.content.strip().partition("\n")[0])
        elif token.type == "tr_close":
            yield _Block("item", " · ".join(filter(None, cells)))
            cells = []
        elif token.type == "inline" and before.tag != "th":
            lines = list(_lines(token.children or [], is_one=bool(depth)))
            if before.tag == "td":
                cells += [_read(line, "item").text for line in lines]
            else:
                kind: Literal["heading", "item", "line"] = "item" if depth else "line"
                kind = "heading" if before.type == "heading_open" else kind
                yield from (_read(line, kind, depth) for line in lines)


def _lines(tokens: Sequence[Token], *, is_one: bool) -> Iterator[list[Token]]:
    """Where one line starts in lower case, they were all only wrapped."""
    starts = (after.content[:1] for token, after in pairwise(tokens) if token.type.endswith("break"))
    is_one = is_one or any(map(str.islower, starts))
    line: list[Token] = []
    for token in tokens:
        if not token.type.endswith("break"):
            line.append(token)
        elif is_one:
            line.append(Token("text", "", 0, content=" " if token.type == "softbreak" else " · "))
        else:
            yield line
            line = []
    yield line


def _read(tokens: Sequence[Token], kind: Literal["heading", "line", "item"], depth: int = 0) -> _Block:
    whole, lead, opened_at = "", "", None
    for token in tokens:
        if token.tag in ("a", "strong") and not lead:
            if token.nesting > 0 and opened_at is None and not _plain(whole):
                opened_at = token.level
            elif token.nesting < 0 and token.level == opened_at:
                lead = _plain(whole)
        whole += token.content
    text = _plain(whole)
    has_link = any(token.tag == "a" for token in tokens) or bool(BARE_LINK.search(whole))
    if (
        kind == "line"
        and (text == lead or _TIME_OF_CHECK.search(text))
        and not (has_link or text.endswith(_STOPS))
    ):
        kind = "heading"
    is_lead_in = kind == "line" and text.endswith(_COLONS)
    return _Block("lead-in" if is_lead_in else kind, text, lead, has_link, depth)


def _plain(text: str) -> str:
    """An address inside a sentence is left as its host, and one at its end is left out."""
    text = _ADDRESS.sub(lambda link: link[0].split("/")[2] if text[link.end() :].strip(" .)") else "", text)
    return _ORNAMENT.sub("", " ".join(text.split())).removesuffix("()").rstrip(" ·—\u2013-")


def _of_json(document: object) -> str:
    """Its first text of several words, or else its first few values with their names."""
    values = list(islice(_values(document), 100))
    texts = (_plain(value) for _, value in values if isinstance(value, str) and not _DATE.match(value))
    if story := next((each for each in texts if _length(each) >= LABEL_WORDS), None):
        return _opening(_Block("line", story))
    return ", ".join(f"{name}: {value}" if name else str(value) for name, value in values[:5])


def _values(document: object) -> Iterator[tuple[str, object]]:
    stack: list[tuple[str, object]] = [("", document)]
    while stack:
        name, value = stack.pop()
        if isinstance(value, dict):
            stack += reversed(value.items())
        elif isinstance(value, list):
            stack += ((name, each) for each in reversed(value))
        elif value not in (None, ""):
            yield name, value if isinstance(value, str) else json.dumps(value)


def _is_wide(character: str) -> bool:
    return east_asian_width(character) in ("W", "F")


def _length(text: str) -> float:
    """In words. Where they have no spaces between them, two characters count as one."""
    words = (word for word in text.split() if any(map(str.isalnum, word)))
    return sum(max(1, len(re.findall("[\u0e00-\u0e7f\u3040-\u9fff]", word)) / 2) for word in words)


def _fitted(text: str) -> str:
    width = 0
    for at, character in enumerate(text):
        width += 1 + _is_wide(character)
        if width >= MAX_WIDTH and text[at + 1 :]:
            space = text.rfind(" ", at * 3 // 4, at + 1)
            return text[: space if space > 0 else at].rstrip(" ,;:·—(\uff0c、") + "…"
    return text
