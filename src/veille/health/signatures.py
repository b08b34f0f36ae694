"""Tell whether two errors are the same fault."""

import hashlib
import re

MAX_CHARS = 2000

_STAGE = re.compile(r"^(preflight|sense|think|sift|commit): ")
# The numbers that say which fault it is. Every other one is an id, a time, a port, a size or a duration.
_CODE = re.compile(
    r"\b(?:http|answered|status|code|errno|signal|error)[ :=]{1,3}(\d{1,3})\b(?![.:]\d| ?m?s\b)"
)
_DAY_OR_MONTH = (
    r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?"
    r"|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_UNIT = r"[ap]m|[mµn]?s|secs?|mins?|(?:milli)?seconds?|minutes?|hours?|days?|[kmg]i?b"
_VARIABLE = re.compile(
    "|".join(
        (
            r"(?<![a-z])(?:id|uuid|trace|ray|ref|reference)[\"']?(?: ?[:=#] ?| )[\"']?[\w+/=-]{4,}",
            r"\b(?:req|request|msg|trace|chatcmpl)[_-][\w-]{6,}",
            r"/(?:tmp|var/folders)/[^\s\"':]+",
            r"\b(?=[0-9a-f]{8}-)[0-9a-f-]{36}\b|\b[0-9a-f]{8,}\b",
            rf"\b[\w-]*\d[\w-]*(?: (?:{_UNIT})\b)?",
            rf"\b(?:{_DAY_OR_MONTH})\b",
        )
    )
)


def signature(error: str) -> str:
    """A digest of an error's words and status codes, without its ids, times, ports and durations."""
    text = _STAGE.sub("", error)[:MAX_CHARS].lower()
    words = re.findall(r"\w+", _VARIABLE.sub(" ", text))
    return hashlib.sha256(" ".join([*_CODE.findall(text), *words]).encode()).hexdigest()[:16]


def stage_of(error: str) -> str | None:
    """The stage at which a run failed."""
    return match[1] if (match := _STAGE.match(error)) else None
