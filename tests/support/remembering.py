"""A model's calls to memory and the notepad, and what they leave."""

import re


def add(text, target="memory"):
    return "memory_add", {"target": target, "text": text}


def replace(old, text, target="memory"):
    return "memory_replace", {"target": target, "old": old, "text": text}


def remove(old, target="memory"):
    return "memory_remove", {"target": target, "old": old}


def note(key, value):
    return "notepad_set", {"key": key, "value": value}


def entries(veille):
    return [text for page in veille.memory.show() for text in page.entries]


def outside(veille):
    return [text for page in veille.memory.show() for text in page.outside]


def unfenced(prompt):
    return re.sub(r"(?ms)^(`{3,})data\n.*?\n\1$", "", prompt)
