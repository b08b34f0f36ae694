import pytest

from veille.errors import OutsideError
from veille.think.reply import read_reply


@pytest.mark.parametrize(
    "text",
    [
        "[SILENT]",
        "\ufeff  [silent] \r\n",
        "**[Silent]**",
        "`[SILENT]`",
        "[ SILENT ].",
        "\\[SILENT\\]",
        "```text\n[SILENT]\n```",
        "[SILENT]\nNothing changed.",
        "Nothing changed.\r\n\r\n[SILENT]",
        "<think>No news.</think>[SILENT]",
    ],
)
def test_the_marker_alone_on_the_first_or_last_line_is_silence(text):
    assert read_reply(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "They added a [SILENT] mode.",
        "[SILENT] mode is out.",
        "New flags:\n[SILENT]\n[LOUD]",
        "New flags:\n- [SILENT]",
        "Silent",
        "It now strips `</think>` from replies.",
        "It now strips <think> and </think> from replies.",
        "It hides <think>this</think> now.",
    ],
)
def test_a_real_sentence_is_reported_whole(text):
    assert read_reply(text) == text


@pytest.mark.parametrize(
    "reasoning",
    [
        "<think>Hm.</think>",
        "\n<THINK>\n[SILENT]\n</THINK>\n",
        "<think>a</think>\n<thinking>b</thinking>",
        "Should I say\n[SILENT]\n</think>\n\n",
        "</think>",
    ],
)
def test_reasoning_before_the_answer_is_dropped(reasoning):
    assert read_reply(f"{reasoning}v2 is out.") == "v2 is out."


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (" \r\n\u200b\0", "empty"),
        ("<think>Hm.</think>\n", "only reasoning"),
        ("<think>Hm.\n[SILENT]", "only reasoning"),
        ("Hm.</think>", "only reasoning"),
    ],
)
def test_no_answer_is_neither_a_report_nor_silence(text, cause):
    with pytest.raises(OutsideError, match=cause):
        read_reply(text)
