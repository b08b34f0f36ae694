"""The demo's stand-in for a model: a few fixed rules that answer chat-completion requests.

It keeps nothing between requests, and knows only what a prompt shows it. So whatever it seems to
remember, veille remembered; and it retells any story that it is shown, so a repeat is veille's to catch.
It also skips two stories and gets one figure wrong, even when it is asked to mend that.
"""

import json
import re
from typing import Any

from veille.demo.town import STORIES, Story
from veille.ledger.question import INSTRUCTIONS

NAME = "scripted-demo"
NOTE = "tram_budget"
CHARS_PER_TOKEN = 4
SKIPPED = ("choir", "dogs")
SLIP = ("90 km/h", "190 km/h")

_SUM = re.compile(r"\d+ million euros")
_MARKED = re.compile(r"/news/(\w+)>.* (\[\^\d+\])$", re.MULTILINE)


def complete(request: dict[str, Any]) -> dict[str, Any]:
    messages = request["messages"]
    prompt = "\n".join(each["content"] for each in messages if isinstance(each.get("content"), str))
    message = _reply(prompt, has_called_tool=messages[-1]["role"] == "tool")
    read, written = len(prompt) // CHARS_PER_TOKEN, len(json.dumps(message)) // CHARS_PER_TOKEN
    reason = "tool_calls" if "tool_calls" in message else "stop"
    return {
        "id": NAME,
        "object": "chat.completion",
        "created": 0,
        "model": NAME,
        "choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }


def _reply(prompt: str, *, has_called_tool: bool) -> dict[str, Any]:
    if INSTRUCTIONS in prompt:
        return {"content": json.dumps({"repeats": _repeats(json.loads(prompt.splitlines()[-2]))})}
    marks = dict(_MARKED.findall(_section(prompt, "The monitored source")))
    stories = [story for story in STORIES if story.slug in marks and story.slug not in SKIPPED]
    if not stories:
        return {"content": "This model is scripted, and can only retell the demo's own stories."}
    tram = next((story for story in stories if story.slug == "tram"), None)
    if tram and not has_called_tool:
        arguments = json.dumps({"key": NOTE, "value": _SUM.findall(tram.text)[0]})
        function = {"name": "notepad_set", "arguments": arguments}
        return {"content": None, "tool_calls": [{"id": "note", "type": "function", "function": function}]}
    budget = _SUM.search(_section(prompt, "Notepad"))
    bullets = [_bullet(story, marks[story.slug], budget[0] if budget else None) for story in stories]
    return {"content": "\n".join(["<report>", *bullets, "</report>"])}


def _repeats(question: dict[str, Any]) -> list[int]:
    """The items that have the title of a story that was told."""
    titles = [story.title for story in STORIES if story.title in json.dumps(question["told"])]
    return [item["id"] for item in question["items"] if any(title in item["now"] for title in titles)]


def _section(prompt: str, heading: str) -> str:
    return prompt.partition(f"\n## {heading}")[2].partition("\n## ")[0]


def _bullet(story: Story, mark: str, budget: str | None) -> str:
    recalled = f" My notepad has the tram's budget as {budget}." if budget and story.slug == "bids" else ""
    return f"- **{story.title}.** {story.text.replace(*SLIP)}{recalled} {mark}"
