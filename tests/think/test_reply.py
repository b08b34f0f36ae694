import pytest

from tests.support.tables import table
from veille.errors import OutsideError
from veille.think.reply import read_reply


@table(
    "text",
    {
        "bare": "[SILENT]",
        "BOM, spaces and lower case": "\ufeff  [silent] \r\n",
        "bold": "**[Silent]**",
        "as code": "`[SILENT]`",
        "inner spaces and a full stop": "[ SILENT ].",
        "escaped brackets": "\\[SILENT\\]",
        "in a code fence": "```text\n[SILENT]\n```",
        "on the first line": "[SILENT]\nNothing changed.",
        "on the last line": "Nothing changed.\r\n\r\n[SILENT]",
        "after reasoning": "<think>No news.</think>[SILENT]",
    },
)
def test_the_marker_alone_on_the_first_or_last_line_is_silence(text):
    assert read_reply(text) is None


@table(
    "text",
    {
        "marker inside a sentence": "They added a [SILENT] mode.",
        "marker opens a sentence": "[SILENT] mode is out.",
        "marker on a middle line": "New flags:\n[SILENT]\n[LOUD]",
        "marker as a list item": "New flags:\n- [SILENT]",
        "the word without brackets": "Silent",
        "closing tag as code": "It now strips `</think>` from replies.",
        "both tags named": "It now strips <think> and </think> from replies.",
        "tags inside a sentence": "It hides <think>this</think> now.",
    },
)
def test_a_real_sentence_is_reported_whole(text):
    assert read_reply(text) == text


@table(
    "reasoning",
    {
        "one block": "<think>Hm.</think>",
        "upper case, with the marker inside": "\n<THINK>\n[SILENT]\n</THINK>\n",
        "two blocks": "<think>a</think>\n<thinking>b</thinking>",
        "no opening tag": "Should I say\n[SILENT]\n</think>\n\n",
        "only a closing tag": "</think>",
    },
)
def test_reasoning_before_the_answer_is_dropped(reasoning):
    assert read_reply(f"{reasoning}v2 is out.") == "v2 is out."


@table(
    ("text", "cause"),
    {
        "empty": ("", "empty"),
        "invisible characters": (" \r\n\u200b\0", "empty"),
        "reasoning alone": ("<think>Hm.</think>\n", "only reasoning"),
        "marker in unclosed reasoning": ("<think>Hm.\n[SILENT]", "only reasoning"),
        "reasoning without an opening tag": ("Hm.</think>", "only reasoning"),
    },
)
def test_no_answer_is_neither_a_report_nor_silence(text, cause):
    with pytest.raises(OutsideError, match=cause):
        read_reply(text)
