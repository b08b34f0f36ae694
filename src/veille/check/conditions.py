"""Put a check's result through its source's conditions: crossings wait, and other changes are held back."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo

from veille.changes.result import CheckResult
from veille.errors import VeilleError
from veille.jobs.conditions import TEXT_TESTS, TRENDS, parse_condition
from veille.jobs.source import Source
from veille.masking.redact import source_label, working_link
from veille.records import Snapshot
from veille.records.findings import Finding
from veille.records.values import RecordedValue
from veille.sources.fetched import Fetched
from veille.sources.heavy import is_heavy, read_in_subprocess
from veille.util.language import joined, phrase
from veille.values.judging import Facts, ValueState, Verdict, condition_phrase, judge, value_line
from veille.values.reading import read_facts
from veille.values.value import word


async def facts_in(fetched: Fetched, source: Source) -> Facts:
    if is_heavy(fetched.body):
        return await read_in_subprocess(len(fetched.body), read_facts, fetched, source)
    return await asyncio.to_thread(read_facts, fetched, source)


async def can_be_judged_alone(fetched: Fetched, source: Source) -> bool:
    """Whether its conditions can do without its text, as on a page that has JSON-LD and nothing to see."""
    if not source.when or any(parse_condition(each).test in TEXT_TESTS for each in source.when):
        return False
    try:
        await facts_in(fetched, source)
    except VeilleError:
        return False
    return True


def judged(
    seen: CheckResult, facts: Facts | None, source: Source, previous: Snapshot | None, now: datetime
) -> CheckResult:
    """`facts` is None if the source is as it was, and so are its settings."""
    stored = previous.value_state if previous else ""
    last = ValueState.unpack(stored)
    if facts is None and (last.times_seen or last.awaiting) and last.when == sorted(source.when):
        facts = Facts(last.values, last.phrases, last.link)  # seeing the same again confirms it
    snapshot = seen.snapshot or previous
    if facts is None or snapshot is None:
        return replace(seen, snapshot=seen.snapshot and replace(seen.snapshot, value_state=stored))
    verdict = judge(last, facts, source)
    name = source_label(source)
    return replace(
        seen,
        snapshot=replace(snapshot, value_state=verdict.state.pack()),
        findings=_findings_after(verdict, seen.findings, source, now),
        top=None if source.when and seen.is_first else seen.top,
        values=[
            RecordedValue(at=now, source=name, source_key=source.key, name=each, value=value.plain)
            for each, (_, value) in verdict.changed.items()
        ],
        has_new_value_state=verdict.state.pack() != stored,
        is_held_back=bool(source.when and (seen.findings or seen.is_first)),
    )


def _findings_after(
    verdict: Verdict, found: Sequence[Finding], source: Source, now: datetime
) -> list[Finding]:
    """What is to be told, of what the comparison found and what the values did."""
    name, link = source_label(source), verdict.state.link or working_link(source.url)
    if not source.when:
        return [*found, *_unseen_changes(verdict, found, name, now)]
    if verdict.crossing is None:
        return []
    title, text = " and ".join(source.when), joined("\n", verdict.crossing)
    fields = _texts(verdict.state)
    return [
        Finding(source=name, kind="crossing", title=title, text=text, link=link, seen_at=now, fields=fields)
    ]


def _texts(state: ValueState) -> dict[str, str]:
    return {name: value.text for name, value in state.values.items()}


def as_of_now(crossing: Finding, state: ValueState, when: Sequence[str], zone: tzinfo) -> Finding:
    """A crossing may wait for long. If things have moved on, it says when it held and how they stand."""
    has_ended = state.is_armed and not any(parse_condition(each).test in TRENDS for each in state.when)
    crossing = replace(crossing, title=joined(phrase(" and "), map(condition_phrase, when)))
    if not has_ended and crossing.fields in (None, _texts(state)):
        return crossing
    held = phrase("That was on {when:%A %Y-%m-%d %H:%M}.", when=crossing.seen_at.astimezone(zone))
    lines = [
        held + " " + phrase("It no longer holds.") if has_ended else held,
        *(
            phrase("{name} now: {value}", name=word(name), value=value.phrase)
            for name, value in state.values.items()
        ),
    ]
    since = "\n" + joined("\n", lines)
    return replace(
        crossing,
        text=crossing.text + since,
        summary=crossing.summary and crossing.summary + since,
        is_past=True,
    )


def _unseen_changes(
    verdict: Verdict, found: Sequence[Finding], source: str, now: datetime
) -> Iterator[Finding]:
    """A value may change where the comparison does not look: in JSON-LD, or under a noise rule."""
    for name, was, value in verdict.confirmed:
        if not any(value.text in each.text and was.text in (each.old_text or "") for each in found):
            yield Finding(
                source=source,
                kind="changed",
                text=value_line(name, value),
                old_text=value_line(name, was),
                seen_at=now,
            )
