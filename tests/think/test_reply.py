"""What the reader gets of one turn's text."""

import pytest

from tests.support.tables import table
from veille.errors import OutsideError
from veille.think.reply import Reply
from veille.think.silence import is_silent

NEWS = "v2 is out."
CALL = '{"name": "fetch_url", "arguments": {"url": "https://tea.test/"}}'


def reply_to(text):
    reply = Reply(["fetch_url", "notepad_set"], in_block=True)
    reply.add(text, [])
    return reply


@table(
    "text",
    {
        "on lines of their own": f"Voici :\n<report>\n{NEWS}\n</report>\nJ'ai fini.",
        "on one line": f"<report>{NEWS}</report>",
        "after a remark on its line": f"Hier ist er: <report>\n{NEWS}\n</report> Fertig.",
        "upper case, indented, with CRLF": f" <REPORT>\r\n{NEWS}\r\n </REPORT> \r\n",
        "the last of two": f"<report>v1 is out.</report>\nNo:\n<report>{NEWS}</report>",
        "before an empty one": f"<report>{NEWS}</report>\n<report>\n</report>",
        "before the marker": f"<report>{NEWS}</report>\n[SILENT]",
        "never closed": f"Here.\n<report>\n{NEWS}",
        "after a remark that names the tag": f"I must use <report>\n<report>\n{NEWS}\n</report>",
        "before a remark that names the tag": f"<report>\n{NEWS}\n</report>\nI closed it with </report>",
        "after a fence that is never closed": f"```\n<report>\n{NEWS}\n</report>",
        "all in one fence": f"```xml\n<report>\n{NEWS}\n</report>\n```",
        "in final tags": f"<final><report>{NEWS}</report></final>",
        "before a template's token": f"<report>{NEWS}</report><|end_of_turn|>",
        "after a draft in reasoning": f"<think>\n<report>v1</report>\n</think><report>{NEWS}</report>",
        "before a draft in reasoning": f"<report>{NEWS}</report>\n<think>\n<report>v1</report>\n</think>",
        "after reasoning with no opening tag": f"Hm, so </think><report>{NEWS}</report>",
        "before a stray closing tag": f"<report>{NEWS}</report>\n</think>\nDone.",
        "at the end of reasoning that is never closed": f"<think>Hm.\n<report>{NEWS}</report>",
        "before a tool call as text": f"<report>{NEWS}</report>\n<tool_call>{CALL}</tool_call>",
    },
)
def test_only_the_block_is_delivered(text):
    reply = reply_to(text)
    assert (reply.has_report, reply.text()) == (True, NEWS)


@table(
    "text",
    {
        "an empty block": "<report></report>",
        "an empty block between remarks": "Rien.\n<report>\n\n</report>\nÀ demain.",
        "the marker in a block": "<report>\n[SILENT]\n</report>",
        "a draft in reasoning with no opening tag": "<report>v1</report>\n</think>\n<report></report>",
        "bare": "[SILENT]",
        "BOM, spaces and lower case": "\ufeff  [silent] \r\n",
        "bold": "**[Silent]**",
        "as code": "`[SILENT]`",
        "inner spaces and a full stop": "[ SILENT ].",
        "escaped brackets": "\\[SILENT\\]",
        "in a code fence": "```text\n[SILENT]\n```",
        "on the first line": "[SILENT]\nNothing changed.",
        "on the last line": "Nothing changed.\r\n\r\n[SILENT]",
        "between two remarks": "没有新内容。\n\n[SILENT]\n\n明天再看。",
        "in every section": "# Prices\n\n## Tea\n[SILENT]\n\n**Rice**\nNo change.\n[SILENT]",
        "after reasoning": "<think>No news.</think>[SILENT]",
        "in final tags": "<final>[SILENT]</final>",
    },
)
def test_silence(text):
    assert reply_to(text).text() is None


@table(
    ("text", "sent"),
    {
        "a section": ("## Tea\nIt is $3.\n\n## Rice\n[SILENT]", "## Tea\nIt is $3."),
        "prose before any heading": ("Tea is $3.\n\n**Rice**\n\n[SILENT]", "Tea is $3."),
        "labels": ("茶：\n三元。\n\n米：\n[SILENT]\n\n盐：\n两元。", "茶：\n三元。\n\n盐：\n两元。"),
        "a list": ("New:\n1. Tea\n\n   Green.\n\nThat is all.\n[SILENT]", "New:\n1. Tea\n\n   Green."),
        "a list after it": ("## Tea\n[SILENT]\nWait.\n\n- It is $3.", "## Tea\n\n- It is $3."),
        "a table": ("| Tea | $3 |\n| --- | --- |\n\n[SILENT]", "| Tea | $3 |\n| --- | --- |"),
    },
)
def test_the_marker_leaves_lists_and_other_sections(text, sent):
    assert reply_to(text).text() == reply_to(f"<report>\n{text}\n</report>").text() == sent


@table(
    ("output", "silent"),
    {
        "on the last line": ("All is well.\n[SILENT]\n", True),
        "on a middle line": ("New flags\n[SILENT]\n[LOUD]", False),
        "after a list": ("- The disk is full.\n[SILENT]", False),
    },
)
def test_a_scripts_output_is_silent_only_if_the_marker_starts_or_ends_it(output, silent):
    assert is_silent(output) == silent


@table(
    "text",
    {
        "marker inside a sentence": "They added a [SILENT] mode.",
        "marker opens a sentence": "[SILENT] mode is out.",
        "marker as a list item": "New flags:\n- [SILENT]",
        "marker in code": "It prints this.\n```\n[SILENT]\n```",
        "the word without brackets": "Silent",
        "closing tag as code": "It now strips `</think>` from replies.",
        "a stray closing tag": "- Tea is $3.\n- vLLM fixes a stray </think> tag.",
        "a stray closing tag ends a line": "- vLLM fixes a stray </think>\n- Tea is $3.",
        "a stray closing tag opens a line": "Tea is $3.\n</think> is no longer printed.",
        "a stray closing tag in Chinese": "vLLM修复了多余的</think>标签。",
        "both tags named": "It now strips <think> and </think> from replies.",
        "tags inside a sentence": "It hides <think>this</think>",
        "reasoning in code": "It printed:\n~~~\n<think>\nHm.\n</think>\n~~~",
        "the report's tags in a sentence": "Use <report> and </report> for it.",
        "the report's tag ends a line": "The new element is <report>\nIt has no attributes.",
        "the report's tags in code": "Like so:\n```xml\n<report>\nx\n</report>\n```",
        "final tags in a sentence": "It strips <final> and </final> now.",
        "a call's tag opens a sentence": "<tool_call> tags are parsed now.",
        "a call's tag in a sentence": "It left <tool_call> tags in the text.",
        "a call in code": f"It printed:\n```\n<tool_call>{CALL}</tool_call>\n```\nThat is fixed.",
        "a tool's name": "fetch_url (the tool) got a 404.",
        "JSON": '{"name": "Kettle", "parameters": {"litres": 2}}',
    },
)
def test_a_real_sentence_is_reported_whole_with_a_block_and_without(text):
    for reply in (reply_to(text), reply_to(f"<report>\n{text}\n</report>")):
        assert (reply.text(), reply.ends_with_text_call) == (text, False)


@table(
    "text",
    {
        "one block": f"<think>Hm.</think>{NEWS}",
        "upper case, with the marker inside": f"\n<THINK>\n[SILENT]\n</THINK>\n{NEWS}",
        "two blocks": f"<think>a</think>\n<thinking>b</thinking>{NEWS}",
        "thought": f"<thought>Hm.</thought>\n{NEWS}",
        "with a prefix": f"<seed:think>Hm.</seed:think>{NEWS}",
        "after the answer": f"{NEWS}\n<thought>\nWas that right?\n</thought>",
        "it quotes its own tag": f"<think>A stray </think> tag, hm.\n</think>\n{NEWS}",
        "no opening tag": f"Should I say\n[SILENT]\n</think>\n\n{NEWS}",
        "no opening tag and no line end": f"Hm.</think>{NEWS}",
        "only a closing tag": f"</think>{NEWS}",
        "final tags": f"<think>Hm.</think>\n<final>\n{NEWS}\n</final>",
        "answer tags": f"<think>Hm.</think><answer>{NEWS}</answer>",
        "channels": "<|channel|>analysis<|message|>Hm.<|end|>"
        f"<|start|>assistant<|channel|>final<|message|>{NEWS}<|return|>",
        "channels opened by the prompt": f"Hm<|end|><|start|>assistant<|channel|>final<|message|>{NEWS}",
        "channels without their tokens": f"analysisHm.assistantfinal{NEWS}",
        "Gemma": f"<|channel>thought\nHm.<channel|>{NEWS}",
        "Mistral": f"[THINK]Hm.[/THINK]{NEWS}",
        "Kimi": f"◁think▷Hm.◁/think▷{NEWS}",
        "Cohere": f"<|START_THINKING|>Hm.<|END_THINKING|><|START_RESPONSE|>{NEWS}<|END_RESPONSE|>",
    },
)
def test_reasoning_and_a_templates_tokens_are_dropped(text):
    assert reply_to(text).text() == NEWS


@table(
    "text",
    {
        "Hermes": f"<tool_call>\n{CALL}\n</tool_call>",
        "cut short": "<tool_call>",
        "an unknown tool": '<tool_call>{"name": "browse"}</tool_call>',
        "after a remark": f"Je regarde.\n<tool_call>{CALL}</tool_call>",
        "on a remark's line": f"Je regarde. <tool_call>{CALL}</tool_call>",
        "in a block": f"<report>\n<tool_call>{CALL}</tool_call>\n</report>",
        "after an empty block": f"<report></report>\n<tool_call>{CALL}</tool_call>",
        "GLM": "<tool_call>fetch_url\n<arg_key>url</arg_key>\n</tool_call>",
        "Qwen": "<function=fetch_url>\n<parameter=url>x</parameter>\n</function>",
        "Mistral": '[TOOL_CALLS]fetch_url[ARGS]{"url": "x"}',
        "Llama": '<|python_tag|>{"name": "fetch_url", "parameters": {}}',
        "DeepSeek": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>fetch_url<｜tool▁sep｜>{}",
        "Kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.fetch_url:0",
        "Gemma": "<|tool_call>call:fetch_url{url:x}<tool_call|>",
        "gpt-oss": "<|channel|>analysis<|message|>Hm.<|end|>"
        "<|start|>assistant<|channel|>commentary to=functions.fetch_url <|message|>{}<|call|>",
        "XML": '<function_calls>\n<invoke name="fetch_url">\n</invoke>\n</function_calls>',
        "bare JSON": CALL,
        "bare JSON for an unknown tool": '{"name": "browse", "arguments": {}}',
        "JSON in a fence": f"I will look.\n```json\n{CALL}\n```",
        "JSON as on the wire": f'{{"tool_calls": [{{"type": "function", "function": {CALL}}}]}}',
        "Python": '[fetch_url(url="https://tea.test/")]',
        "Python in a fence": '```tool_code\nprint(default_api.fetch_url(url="x"))\n```',
    },
)
def test_a_tool_call_as_text_is_no_report(text):
    reply = reply_to(text)
    assert (reply.ends_with_text_call, reply.has_answer) == (True, False)


@table(
    ("text", "cause"),
    {
        "empty": ("", "empty"),
        "invisible characters": (" \r\n\u200b\0", "empty"),
        "a block that is only opened": ("<report>", "empty"),
        "reasoning alone": ("<think>Hm.</think>\n", "only reasoning"),
        "marker in unclosed reasoning": ("<think>Hm.\n[SILENT]", "only reasoning"),
        "draft in unclosed reasoning": ("<think>\n<report>v1</report>\nNo, wait", "only reasoning"),
        "reasoning without an opening tag": ("Hm.</think>", "only reasoning"),
    },
)
def test_no_answer_is_neither_a_report_nor_silence(text, cause):
    with pytest.raises(OutsideError, match=cause):
        reply_to(text).text()
