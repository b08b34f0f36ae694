"""The tools over the notepad and memory. They change drafts, which commit applies.

Their docstrings are what the model reads, in every request: keep them short.
"""

from typing import Literal

from veille.memory.draft import MemoryDraft
from veille.memory.notepad import Notepad
from veille.think.tools.kinds import Tool

MemoryName = Literal["memory", "user"]


def notepad_tools(notepad: Notepad) -> list[Tool]:
    def notepad_set(key: str, value: str) -> str:
        """Save a note for this job's next runs."""
        notepad.set(key, value)
        return "Saved."

    def notepad_delete(key: str) -> str:
        """Delete a note."""
        notepad.delete(key)
        return "Deleted."

    return [notepad_set, notepad_delete]


def memory_tools(memory: MemoryDraft) -> list[Tool]:
    def memory_add(target: MemoryName, text: str) -> str:
        """Remember a lasting fact: about the user in "user", about anything else in "memory"."""
        return memory.add(target, text)

    def memory_replace(target: MemoryName, old: str, text: str) -> str:
        """Reword the one entry that contains `old`. `text` replaces `old`, or is the whole new entry."""
        return memory.replace(target, old, text)

    def memory_remove(target: MemoryName, old: str) -> str:
        """Remove the one entry that contains `old`."""
        return memory.remove(target, old)

    return [memory_add, memory_replace, memory_remove]
