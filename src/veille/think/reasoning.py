"""Take a model's reasoning, and the tokens of its chat template, out of its text.

Most servers send reasoning in a field of its own. This is for those that leave it in the text.
"""

import re
from collections.abc import Iterable, Iterator

from veille.think.blocks import blocks_in, without_code
from veille.think.silence import is_silent
from veille.util.text import clean

PADDING = " \t\n\u00a0\u200b\ufeff"

_FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL
_CHANNEL = r"(?:<\|start\|>assistant)?<\|channel\|>"
_FINAL_CHANNEL = rf"{_CHANNEL}final\b[^\n]{{0,40}}?<\|message\|>"
_NAMES = ("think", "thinking", "thought", "thoughts", "reasoning", "scratchpad")
# What opens reasoning, and what closes it.
_TOKENS = [
    (re.compile(rf"\s*+(?:{opening})", _FLAGS), re.compile(closing, _FLAGS))
    for opening, closing in (
        *((rf"<(?:\w+:)?{name}>", rf"</(?:\w+:)?{name}>") for name in _NAMES),
        (rf"{_CHANNEL}(?:analysis|commentary)<\|message\|>", rf"<\|end\|>|(?={_CHANNEL})"),  # gpt-oss
        (r"\Aanalysis(?=.*assistantfinal)", "assistantfinal"),  # the same, without its special tokens
        (r"<\|channel>(?:thought)?", r"<channel\|>"),  # Gemma
        (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
        ("◁think▷", "◁/think▷"),  # Kimi
        (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Cohere
        (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    )
]
_OPENING_A_LINE = re.compile(r"(?:^|(?<=</report>))[ \t]*+(?=[<\[◁])", _FLAGS)
_ENDS_LINE = re.compile(r"[ \t]*+(?:$|<)", _FLAGS)
_SENTENCE_GOES_ON = re.compile(r"[ \t]++\S")
_END = r"(?:</(?:\w+:)?(?:think|thinking|thought)>|\[/THINK\]|◁/think▷|<channel\|>)"
# Some templates put the opening token in the prompt. A closing one between two words is being talked about.
_LONE_END = re.compile(
    rf"(?:^[ \t]*+|(?<=[.!?。！？]) ?){_END}(?![ \t]++[^\s<]|[,.;:)`'\"])|(?<=[a-z0-9]){_END}$"
    rf"|{_END}(?=\s*+<report>)|<\|end\|>(?={_FINAL_CHANNEL})",
    _FLAGS,
)
_WRAPPED = re.compile(r"^[ \t]*+<(final|answer)>((?:(?!^[ \t]*+<\1>).)*?)</\1>[ \t]*+$", _FLAGS)
_TEMPLATE_TOKENS = re.compile(
    rf"\A(?:{_FINAL_CHANNEL}|<\|(?:START_RESPONSE|begin_of_solution|begin_of_box)\|>)"
    r"|<\|(?:return|end|im_end|eot_id|END_RESPONSE|end_of_solution|end_of_box)\|>\Z",
    _FLAGS,
)


def answer_in(text: str) -> str:
    """The text without its reasoning. What stands in a report's block, or in fenced code, is left alone."""
    text = clean(text).strip(PADDING)
    start = 0
    while opened := _opened_at(text, start):
        if (end := _end_of_reasoning(text, *opened)) is None:
            return _closing_block(text[opened[0] :])
        start = end
    text = _without_later_reasoning(text[start:].strip(PADDING))
    text = text if start else _after_lone_end(text)
    text = _TEMPLATE_TOKENS.sub("", text.strip(PADDING)).strip(PADDING)
    if wrapped := _WRAPPED.search(_outside(text)):
        text = text[: wrapped.start()] + text[slice(*wrapped.span(2))].strip() + text[wrapped.end() :]
    return text.strip(PADDING)


def _opened_at(text: str, position: int) -> tuple[int, re.Pattern[str]] | None:
    """If reasoning opens here: where its words begin, and what closes it."""
    for opening, closing in _TOKENS:
        if opened := opening.match(text, position):
            return opened.end(), closing
    return None


def _end_of_reasoning(text: str, start: int, closing: re.Pattern[str]) -> int | None:
    """Reasoning may itself quote the closing token, so one between two words counts only if it is alone."""
    first = None
    for closed in closing.finditer(text, start):
        if text[closed.start() - 1] not in " `'\"" or _ENDS_LINE.match(text, closed.end()):
            return closed.end()
        first = first or closed.end()
    return first


def _closing_block(reasoning: str) -> str:
    """Reasoning that is never closed holds no answer, unless it ends with a report."""
    blocks = blocks_in(reasoning)
    if blocks and blocks[-1].is_closed and blocks[-1].end == len(reasoning) and blocks[-1].text.strip():
        return reasoning[blocks[-1].start :]
    return ""


def _without_later_reasoning(text: str) -> str:
    """Reasoning may hold drafts of a block, so the real blocks are those that remain without it."""
    spans = list(_later_reasoning(without_code(text)))
    blocks = [each for each in blocks_in(_blanked(text, spans)) if each.is_closed]
    for start, end in reversed(spans):
        if not any(block.start < start < block.end for block in blocks):
            text = text[:start] + text[end:]
    return text


def _later_reasoning(text: str) -> Iterator[tuple[int, int]]:
    """After the start of a text, reasoning must open at the start of a line and close at the end of one."""
    position, never_closed = 0, set()
    for line in _OPENING_A_LINE.finditer(text):
        if line.start() < position or not (opened := _opened_at(text, line.end())):
            continue
        start, closing = opened
        if closing in never_closed or not (closed := closing.search(text, start)):
            never_closed.add(closing)
        elif _ENDS_LINE.match(text, closed.end()) and not _SENTENCE_GOES_ON.match(text, start):
            position = closed.end()
            yield line.start(), position


def _after_lone_end(text: str) -> str:
    ended = _LONE_END.search(_outside(text))
    if not ended or ended[0].strip().replace("/", "") in text[: ended.start()]:  # the pair is talked about
        return text
    before, after = text[: ended.start()], text[ended.end() :].strip(PADDING)
    # A model that drafts a block in its reasoning also answers with one. Otherwise that was the report.
    is_answered = blocks_in(after) or is_silent(after)
    return before if not is_answered and any(each.is_closed for each in blocks_in(before)) else after


def _outside(text: str) -> str:
    """The text with its code and its blocks blanked out. Every other character keeps its place."""
    return _blanked(
        without_code(text), [(each.start, each.end) for each in blocks_in(text) if each.is_closed]
    )


def _blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    characters = list(text)
    for start, end in spans:
        characters[start:end] = "\n" * (end - start)
    return "".join(characters)
