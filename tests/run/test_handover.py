"""A report is delivered whichever turn it is written in, and talk about the work is not."""

import json
from random import Random

import pytest

from tests.support.feeds import entry, rss
from tests.support.model import Says, beside, calls, fails, says
from tests.support.tables import table
from veille.think.agent import ASK_FOR_BLOCK, CALL_AS_TEXT, LAST_TURN

NEWS = "**Version 2.5** is out.\n\n- It exports to CSV.\n\nhttps://tea.test/2.5"
REMARK = "J'ai mis à jour le bloc-notes (b2c3d4e)."
NOTE = calls("notepad_set", key="seen", value="2.5")
SEARCH = calls("search_reports", query="tea")
TEXT_CALL = '<tool_call>\n{"name": "search_reports", "arguments": {"query": "tea"}}\n</tool_call>'
WIRES = ["custom:tiny", "anthropic:claude-sonnet-4-5", "openai:gpt-5.6", "mistral:mistral-large"]


def block(text):
    return f"<report>\n{text}\n</report>"


@pytest.fixture
def run(veille, model, monkeypatch):
    """Run a new job, whose model gives these turns."""
    for provider in ("anthropic", "openai", "mistral"):
        monkeypatch.setenv(f"{provider.upper()}_BASE_URL", model.url)
        monkeypatch.setenv(f"{provider.upper()}_API_KEY", f"key-of-{provider}")

    def run(*turns, **settings):
        model.script(*turns)
        job = veille.jobs.create("1h", "What is new?", name=f"job {len(model.requests)}", **settings)
        return veille.runs.now(job.id)

    return run


def test_the_model_is_asked_for_a_block_and_a_plain_answer_costs_no_further_call(run, model):
    done = run(NOTE, NEWS)
    assert (done.report, done.model_calls) == (NEWS, 2)
    assert "<report>" in model.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("last", [REMARK, says(None), "[SILENT]"], ids=["a remark", "nothing", "the marker"])
def test_news_beside_a_note_is_asked_for_once_more_and_the_remark_is_not_sent(run, model, wire, last):
    done = run(beside(NEWS, NOTE), last, block(NEWS), model=wire)
    assert (done.report, done.model_calls, model.refused) == (NEWS, 3, [])
    assert [ASK_FOR_BLOCK in prompt for prompt in model.prompts] == [False, False, True]


@table(
    ("turns", "report"),
    {
        "a block beside a note": ([beside(block(NEWS), NOTE), REMARK], NEWS),
        "a block beside a search": ([beside(block(NEWS), SEARCH), says(None)], NEWS),
        "a block, then an empty one": ([beside(block(NEWS), NOTE), block("")], NEWS),
        "a correction": ([beside(block("Tea is $3."), NOTE), block("Tea is $4.")], "Tea is $4."),
        "a remark, then a block": ([beside("Je note.", NOTE), block(NEWS)], NEWS),
        "an empty block, then a remark": ([beside(block(""), NOTE), REMARK], None),
        "an empty block before the results are in": ([beside(block(""), SEARCH), NEWS], NEWS),
        "talk before a search": ([beside("Version 2.5 is worth a look.", SEARCH), "[SILENT]"], None),
        "the marker twice": ([beside("[SILENT]", NOTE), "[SILENT]"], None),
        "asked again, it has nothing": ([beside("Je note.", NOTE), "[SILENT]", block("")], None),
        "it never writes a block": ([beside(NEWS, NOTE), REMARK, REMARK], f"{NEWS}\n\n{REMARK}"),
        "it answers with the marker": ([beside("Shut.", NOTE), "[SILENT]", "[SILENT]"], "Shut."),
        "it cannot be asked again": ([beside(NEWS, NOTE), "已保存。", fails(500)], f"{NEWS}\n\n已保存。"),
        "it says the same again": ([beside(NEWS, NOTE), "", f"Voici :\n{NEWS}"], f"Voici :\n{NEWS}"),
        "a report in two turns": ([beside("Tea.", NOTE), beside("Rice.", NOTE), "", ""], "Tea.\n\nRice."),
        "JSON is sent alone": ([beside('{"tea": 3}', NOTE), REMARK, REMARK], '{"tea": 3}'),
        "JSON in a block": ([f"Voici :\n{block('[3, 4]')}"], "[3, 4]"),
        "a call as text is asked for again": ([TEXT_CALL, SEARCH, NEWS], NEWS),
        "an invented call after a remark": (['Je lis. <tool_call>{"name": "lire"}</tool_call>', NEWS], NEWS),
        "reasoning": ([f"<thought>Hm.</thought>\n<final>{NEWS}</final>"], NEWS),
        "the marker between two remarks": (["J'ai vérifié.\n[SILENT]\nÀ demain."], None),
        "a stray tag": (["Tea.\nvLLM fixes a stray </think> tag"], "Tea.\nvLLM fixes a stray </think> tag"),
        "a silent section": ([f"{NEWS}\n\n## Rice\n\n[SILENT]"], NEWS),
    },
)
def test_the_turns_make_one_report(run, turns, report):
    done = run(*turns)
    assert (done.error, done.report, done.model_calls) == (None, report, len(turns))


def test_a_model_whose_calls_keep_coming_as_text_fails_the_run_and_the_finding_waits(veille, model, site):
    job = veille.jobs.create("1h", "What is new?", monitor_url=site.url(), fetch="tea.test")
    model.script("[SILENT]", TEXT_CALL, TEXT_CALL, NEWS)
    site.serve(rss(entry(1)))
    veille.runs.now(job.id)
    site.serve(rss(entry(1), entry(2)))
    failed, told = veille.runs.now(job.id), veille.runs.now(job.id)

    assert (failed.status, failed.report) == ("failed", None)
    assert "came as text" in failed.error
    assert CALL_AS_TEXT in model.prompts[2]
    assert told.report == NEWS
    assert "Story 2" in model.prompts[3]


@pytest.mark.parametrize("wire", WIRES)
def test_half_an_emoji_beside_a_tool_call_is_left_out(veille, run, wire):
    note = (("notepad_set", '{"key": "seen", "value": "Tea \ud83c"}'),)
    done = run(Says(block("Tea \ud83c is $3."), "Hm \ud83c", tool_calls=note), REMARK, model=wire)
    assert (done.error, done.report) == (None, "Tea  is $3.")


@pytest.mark.parametrize("wire", WIRES)
def test_the_last_turn_has_no_tools_and_asks_for_the_answer(run, model, wire):
    model.default = lambda body: (
        SEARCH if body.get("tools") and body["tool_choice"] != {"type": "none"} else NEWS
    )
    done = run(model=wire, max_turns=3)
    assert done.report == NEWS
    assert [LAST_TURN in prompt for prompt in model.prompts] == [False, False, True]
    assert "--max-turns 3" in done.warnings[0]


def test_asking_once_more_stays_within_the_turn_limit(run):
    done = run(beside(NEWS, NOTE), REMARK, max_turns=2)
    assert (done.report, done.model_calls) == (f"{NEWS}\n\n{REMARK}", 2)


def test_a_block_beside_a_note_is_delivered_when_the_budget_ends_with_it(run):
    done = run(beside(block(NEWS), NOTE), daily_tokens=1)
    assert (done.report, done.model_calls) == (NEWS, 1)
    assert "budget" in done.warnings[0]


@pytest.mark.parametrize("turn", [beside("Je note.", NOTE), beside(block("A draft."), SEARCH)])
def test_unfinished_work_is_not_delivered_when_the_budget_ends(run, turn):
    done = run(turn, daily_tokens=1)
    assert (done.status, done.report) == ("failed", None)


def test_a_report_beside_a_note_in_the_last_turn_is_delivered(run):
    assert run(beside(NEWS, NOTE), max_turns=1).report == NEWS


def test_a_remark_is_no_report_from_a_model_that_never_finished(run):
    done = run(beside("Je note.", NOTE), SEARCH, max_turns=2)
    assert (done.status, done.report) == ("failed", None)
    assert "--max-turns" in done.error


def test_the_chat_uses_no_block_and_keeps_an_answer_beside_a_memory(veille, model):
    remember = calls("memory_add", target="user", text="Likes tea.")
    model.script(beside("Tea is $3.", remember), "Noté.", f"Like so:\n{block('Tea.')}")
    chat = veille.chat()
    assert chat.say("What is tea?").reply == "Tea is $3.\n\nNoté."
    assert chat.say("How does a job answer?").reply == f"Like so:\n{block('Tea.')}"
    assert len(model.requests) == 3
    assert "<report>" not in model.prompts[0]


LINES = [
    *("## Tea", "**Rice**", "", "- It is $3: https://tea.test/3", "1. 绿茶涨价了。", "| a | b |", "Saved."),
    *("Let me save that.", "Nothing has changed in Lyon.", json.dumps({"tea": [3, 4]})),
    *("A stray </think> tag, and a <think> too.", "It adds a [SILENT] mode.", "It parses <tool_call> now."),
    "<think> is its new tag.",
    *("Use <report> and </report> here.", "It opens with <report>", "It closes with </report>"),
    *(
        "```\n</report>\n[SILENT]\n</think>\n<report>\n```",
        "~~~xml\n<report>\n<think>x</think>\n</report>\n~~~",
    ),
]
REMARKS = [
    *(
        REMARK,
        "已保存到记事本。",
        "Hier ist der Bericht:",
        "[SILENT]",
        "- Checked 3 pages.",
        "Done \ud83d",
        "",
    ),
    *("I put it in <report> tags.", "```\n<report>An example.</report>\n```", '{"saved": true}'),
]
THOUGHTS = [
    "<think>\nA draft:\n<report>\nWrong.\n</report>\n[SILENT]\n</think>",
    "<thought>Hm.</thought>",
    "<|channel|>analysis<|message|>So:\n<report>Wrong.</report><|end|>",
    "[THINK]\n<report>\nWrong.\n[/THINK]",
]


def around(random, text=""):
    """One turn's text: `text`, between remarks and reasoning."""
    before, after = (random.sample(REMARKS + THOUGHTS, random.randrange(3)) for _ in range(2))
    return "\n".join([*before, text, *after])


def test_whatever_a_model_writes_around_its_report_in_whichever_turn_it_is_delivered_whole(run):
    random = Random(20)
    for _ in range(120):
        report = "\n".join(["News.", *random.choices(LINES, k=random.randrange(6))]).strip()
        earlier = [around(random, random.choice(["", block(""), block("A draft.")])) for _ in range(2)]
        later = [around(random, random.choice(["", block("")])) for _ in range(2)]
        *working, last = [
            *earlier[: random.randrange(3)],
            around(random, block(report)),
            *later[: random.randrange(3)],
        ]
        turns = [*(beside(text, random.choice([NOTE, SEARCH])) for text in working), last]
        done = run(*turns)
        assert (done.report, done.model_calls) == (report, len(turns)), turns
