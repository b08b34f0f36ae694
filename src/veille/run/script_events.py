"""Hand the events of a job's hook to its script, in a file that `VEILLE_EVENTS` names."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from veille.errors import OutsideError
from veille.records.findings import Finding
from veille.util.language import phrase
from veille.util.os_errors import reason_for

VARIABLE = "VEILLE_EVENTS"


@contextmanager
def events_for_script(waiting: Sequence[Finding]) -> Iterator[dict[str, str]]:
    """The variables for the script. Its file has a line of JSON for each whole event, oldest first."""
    events = [each for each in waiting if each.kind == "payload" and each.event != {}]
    if not events:
        yield {VARIABLE: os.devnull}
        return
    with ExitStack() as opened:
        try:
            folder = opened.enter_context(TemporaryDirectory(prefix="veille-", ignore_cleanup_errors=True))
            file = Path(folder, "events.jsonl")
            file.write_text("".join(map(_line, events)), encoding="utf-8")
        except OSError as error:
            raise OutsideError(
                phrase("Cannot write the events for the script: {reason}", reason=reason_for(error)),
                phrase("Make room in the temporary folder, or set TMPDIR."),
                transient=True,
            ) from error
        yield {VARIABLE: str(file)}


def _line(event: Finding) -> str:
    fields = {"id": event.id, "at": event.seen_at.isoformat(), "title": event.title, "text": event.text}
    return json.dumps(fields | (event.event or {})) + "\n"
