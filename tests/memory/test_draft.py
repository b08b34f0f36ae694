import pytest

from tests.support.tables import table
from veille.errors import InvalidError
from veille.memory.draft import MemoryDraft
from veille.records.memory import Author, MemoryEntry
from veille.think.exposure import Exposure

JOB = Author("agent", "job", "today", "model")


def draft_of(*texts, by=JOB, limit=100, **options):
    entries = [MemoryEntry(text, position, by) for position, text in enumerate(texts)]
    return MemoryDraft({"memory": entries}, author=JOB, limits={"memory": limit, "user": limit}, **options)


def test_empty_memory_adds_nothing_to_the_prompt():
    assert draft_of().for_prompt() == ""


def test_the_prompt_holds_both_files_with_pending_changes():
    draft = draft_of("one", "two", "three")
    draft.replace("memory", "one", "1")
    draft.remove("Memory", "TW")
    draft.add("USER.md", "Ada")
    assert draft.for_prompt() == (
        "## What you remember (MEMORY.md, 9 of 100 characters)\n"
        "[undated, by the job 'job'] 1\n§\n[undated, by the job 'job'] three\n\n"
        "## What you know about the user (USER.md, 3 of 100 characters)\n[undated, by the job 'job'] Ada"
    )


def test_adding_a_duplicate_does_nothing_even_when_full():
    draft = draft_of("one", limit=3)
    assert draft.add("memory", " one\r\n") == "Already in MEMORY.md."
    assert not draft.operations


def test_full_memory_asks_to_consolidate_and_then_has_room():
    draft = draft_of("a long entry", limit=15)
    with pytest.raises(InvalidError, match=r"12 of 15 characters.*Consolidate"):
        draft.add("memory", "more")
    assert not draft.operations
    draft.replace("memory", "long entry", "a short")
    assert draft.add("memory", "more") == "Added to MEMORY.md (14 of 15 characters)."


def test_memory_over_its_limit_may_shrink_but_not_grow():
    draft = draft_of("x" * 50, limit=10)
    draft.replace("memory", "x", "x" * 40)
    with pytest.raises(InvalidError, match="too full"):
        draft.replace("memory", "x", "x" * 41)


@table(
    ("target", "old", "message"),
    {
        "two entries match": ("memory", "tea", '2 entries.*"green tea", "black tea"'),
        "no entry matches": ("memory", "coffee", "No entry of MEMORY.md"),
        "blank text": ("memory", " ", "No entry was named"),
        "unknown target": ("notes", "green", "Use 'memory' or 'user'"),
    },
)
def test_a_change_must_name_one_entry(target, old, message):
    with pytest.raises(InvalidError, match=message):
        draft_of("green tea", "black tea").remove(target, old)


def test_an_entry_that_is_part_of_another_can_be_named():
    draft = draft_of("tea", "green tea")
    draft.remove("memory", "tea")
    assert draft.for_prompt().endswith(")\n[undated, by the job 'job'] green tea")


@table(
    "other",
    {"the file": Author("file"), "a person": Author("person"), "another job": Author("agent", "another job")},
)
def test_after_outside_text_a_run_may_add_but_not_change_what_others_wrote(other):
    draft = draft_of("theirs", by=other)
    draft.exposure.mark()
    draft.add("memory", "theirs")  # which must not make it ours
    with pytest.raises(InvalidError, match="outside text"):
        draft.remove("memory", "theirs")
    with pytest.raises(InvalidError, match="outside text"):
        draft.replace("memory", "theirs", "ours")
    draft.add("memory", "ours")
    assert len(draft.operations) == 1


def test_after_outside_text_a_run_may_change_what_its_job_wrote():
    draft = draft_of("ours", by=Author("agent", "job", "yesterday"), exposure=Exposure(True))
    draft.remove("memory", "ours")
    assert draft.for_prompt() == ""
