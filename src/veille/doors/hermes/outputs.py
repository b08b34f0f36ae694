"""What a hermes job has said and seen: the files under `cron/output/ID`."""

import re
from datetime import UTC, datetime, tzinfo

from veille.doors.hermes.folder import SourceFolder

MAX_REPORTS = 50
MAX_OUTPUTS_READ = 5_000
MAX_OUTPUT_BYTES = 2_000_000
PAGE_CUT_AT = 262_144  # bytes; hermes keeps no more of a monitored page

_SILENCE = ("SILENT", "NO_REPLY", "NO REPLY", "[SILENT]", "(NO RESPONSE GENERATED)")
_BODY = re.compile(r"^(?:## Prompt|---)[ \t]*$", re.MULTILINE)
_RESPONSE = re.compile(r"^## Response[ \t]*$", re.MULTILINE)


def reports(folder: SourceFolder, place: str, zone: tzinfo) -> list[tuple[datetime, str]]:
    """The latest replies that said something, oldest first."""
    found: list[tuple[datetime, str]] = []
    names = [name for name in folder.names(place) if name.endswith(".md")]
    for name in reversed(names[-MAX_OUTPUTS_READ:]):
        if not (reply := _reply(folder.text(f"{place}/{name}", MAX_OUTPUT_BYTES) or "")):
            continue
        if when := _time(name, zone):
            found.append((when, reply))
        else:
            folder.omit(f"{place}/{name}", "Its name is not a time")
        if len(found) == MAX_REPORTS:
            break
    return sorted(found)


def why_copy_differs(text: str) -> str | None:
    """Why hermes' copy of a page would differ from the page itself, if it would."""
    if len(text.encode()) + text.count("\n") >= PAGE_CUT_AT:  # each line may have lost a CR
        return "hermes kept only the start of the page"
    return "hermes misread the page's encoding" if "\ufffd" in text else None


def _time(name: str, zone: tzinfo) -> datetime | None:
    digits = re.sub(r"\D", "", name)[:14]
    try:
        return datetime.strptime(digits, "%Y%m%d%H%M%S").replace(tzinfo=zone).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def _reply(output: str) -> str | None:
    # Only the head tells how the run ended: a prompt may quote an earlier output, headings and all.
    head = _BODY.split(_RESPONSE.split(output, 1)[0], 1)[0]
    if head.strip().partition("\n")[0].rstrip().endswith("(FAILED)") or "\n**Status:**" in head:
        return None
    if "\n**Mode:** no_agent" in head:
        reply = output[len(head) :].partition("\n")[2].strip()
    else:
        _, *replies = _RESPONSE.split(output)
        reply = replies[-1].strip() if replies else ""
    lines = reply.upper().split("\n")
    return None if lines[0].strip() in _SILENCE or lines[-1].strip() in _SILENCE else reply
