"""A report is delivered whichever turn it is written in, and talk about the work is not."""

import pytest

from tests.support.model import beside, calls, says
from tests.support.tables import table
from veille.errors import OutsideError
from veille.think.agent import LAST_TURN

REPORT = "**Version 2.5** is out.\n\n- It exports to CSV.\n- It starts twice as fast.\n\nhttps://tea.test/2.5"
NOTE = calls("notepad_set", key="seen", value="2.5")
FETCH = calls("fetch_url", url="https://tea.test/")
WIRES = ["custom:tiny", "anthropic:claude-sonnet-4-5", "openai:gpt-5.6", "mistral:mistral-large"]


@pytest.fixture
def tools(notes):
    def notepad_set(key: str, value: str) -> str:
        """Keep a note."""
        notes[key] = value
        return "Kept."

    def fetch_url(url: str) -> str:
        """Read a page."""
        return "A page."

    return [notepad_set, fetch_url]


@pytest.mark.parametrize("model", WIRES)
@pytest.mark.parametrize("last", [None, "Saved.", "[SILENT]"])
async def test_a_report_beside_a_note_is_delivered_on_every_wire(ask, server, tools, notes, model, last):
    server.script(beside(REPORT, NOTE), says(last))
    assert await ask(model, tools=tools) == REPORT
    assert notes == {"seen": "2.5"}


@table(
    ("first", "last", "report"),
    {
        "only reasoning follows": (REPORT, "<think>All done.</think>", REPORT),
        "a wordy nod": (
            REPORT,
            "I've saved version 2.5 to the notepad so that the next run skips it.",
            REPORT,
        ),
        "a nod that points back": (REPORT, "Done! The report is above. Nothing else to add.", REPORT),
        "a nod in German": (REPORT, "Gespeichert.", REPORT),
        "a nod in Chinese": (REPORT, "已保存到记事本。", REPORT),
        "a nod longer than the report": ("Tea: $3", "Notepad updated successfully.", "Tea: $3"),
        "a foreign nod after a short report": ("Thé : 3 €", "Enregistré.", "Thé : 3 €"),
        "a short report, then silence": ("The shop is shut.", "[SILENT]", "The shop is shut."),
        "a closing aside is cut": (f"{REPORT}\n\nLet me save that.", "Done.", REPORT),
        "reasoning is no part of it": (f"<think>Hm.</think>{REPORT}", "", REPORT),
        "news about notes": ("Notepad++ is updated.", "[SILENT]", "Notepad++ is updated."),
        "news about savings": ("Saving rates rose to 4%.", "", "Saving rates rose to 4%."),
        "news after no news": (
            "No change in price, but it is sold out.",
            "",
            "No change in price, but it is sold out.",
        ),
        "told again, sent once": (REPORT, REPORT, REPORT),
        "a correction wins": ("Tea is $3.", "Tea is $4.", "Tea is $4."),
        "a postscript is added": (REPORT, "Also, 2.4 is withdrawn.", f"{REPORT}\n\nAlso, 2.4 is withdrawn."),
        "working talk yields to a report": (f"{REPORT}\nI'll note it.", "2.5 is out.", "2.5 is out."),
        "an unknown nod cannot displace it": (
            "Tea is $3.",
            "That wraps it up.",
            "Tea is $3.\n\nThat wraps it up.",
        ),
        "a reminder that sounds like a plan": ("Let's go for a walk!", "", "Let's go for a walk!"),
        "an aside, then a report": ("Let me save that.", "Shut.", "Shut."),
        "an aside, then silence": ("Let me save that", "[SILENT]", None),
        "a plan with a figure": ("I’ll record version 2.5 for next time.", "[SILENT]", None),
        "a plan under way": ("Updating the notepad with the latest version.", "[SILENT]", None),
        "no news and a plan": ("Nothing has changed. Let me update my notes.", "[SILENT]", None),
        "an aside in French": ("Je vais noter cela.", "[SILENT]", None),
        "silence beside the note": ("[SILENT]", "Saved.", None),
        "silence beside the note, then nothing": ("[SILENT]", "", None),
        "silence taken back": ("[SILENT]", "Tea is $3.", "Tea is $3."),
    },
)
async def test_text_beside_a_note_and_the_last_turn_make_one_answer(ask, server, tools, first, last, report):
    server.script(beside(first, NOTE), last)
    assert await ask(tools=tools) == report


async def test_talk_before_a_fetch_is_no_report(ask, server, tools):
    server.script(beside("The page mentions version 2.5, which is worth a look.", FETCH), "[SILENT]")
    assert await ask(tools=tools) is None


async def test_an_aside_and_an_empty_turn_are_no_answer(ask, server, tools):
    server.script(beside("Let me save that.", NOTE), "")
    with pytest.raises(OutsideError, match="empty"):
        await ask(tools=tools)


async def test_a_report_in_two_turns_is_whole(ask, server, tools):
    server.script(beside("Tea is $3.", NOTE), beside("Rice is $2.", NOTE), beside("Noted.", NOTE), "")
    assert await ask(tools=tools) == "Tea is $3.\n\nRice is $2."


@pytest.mark.parametrize("model", WIRES)
async def test_the_last_turn_has_no_tools_and_asks_for_the_answer(ask, server, tools, meter, model):
    server.default = lambda body: FETCH if may_call_tools(body) else "So far, tea is $3."
    assert await ask(model, tools=tools, max_turns=3) == "So far, tea is $3."
    assert [LAST_TURN in prompt for prompt in server.prompts] == [False, False, True]
    assert "--max-turns 3" in meter.warnings[0]


def may_call_tools(body):
    return body.get("tools") and body["tool_choice"] != {"type": "none"}


async def test_a_report_beside_a_note_in_the_last_turn_is_delivered(ask, server, tools):
    server.script(beside(REPORT, NOTE))
    assert await ask(tools=tools, max_turns=1) == REPORT
