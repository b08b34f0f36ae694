"""Look at a job's source and compare it with the last committed snapshot. Nothing here writes."""

import asyncio
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from veille.errors import VeilleError
from veille.jobs.spec import JobSpec
from veille.net import Http
from veille.records import Snapshot
from veille.redact import redact_known
from veille.sense.change import Change
from veille.sense.fetch import Fetched, fetch
from veille.sense.look import Look
from veille.sense.marks import is_exact
from veille.sense.scripts import closes_gate, run_script
from veille.settings import Settings

RULES_VERSION = 2  # raise it when a reader or a noise rule changes, and every source is read afresh


@dataclass(frozen=True)
class Observation:
    """What one look found.

    `snapshot` is for the run to commit: None if there is nothing to write, and without content if the
    stored content stays. `change` is None if there is no reason to run.
    """

    snapshot: Snapshot | None = None
    change: Change | None = None


class _Digests(NamedTuple):
    """A snapshot's digest. Each part that is the same as last time ends a check sooner."""

    rules: str = ""
    body: str = ""
    text: str = ""  # of the items as read
    meaning: str = ""  # of the items without their noise and their order


async def observe(
    spec: JobSpec,
    previous: Snapshot | None,
    load_content: Callable[[], bytes],
    *,
    http: Http,
    settings: Settings,
    force: bool = False,
) -> Observation:
    """Look once. `previous` comes without its content, which is loaded only if the content differs."""
    if previous and previous.source != source_of(spec):
        previous = None
    rules, last = _rules_of(spec), _Digests(*previous.digest.split(":")) if previous else _Digests()
    if force or last.rules != rules:
        last = _Digests()
    fetched = await get(spec, previous if last.rules else None, http, settings, force=force)
    if fetched is None:
        return Observation()
    digests = last._replace(rules=rules, body=_digest(fetched.body))
    look = Look(spec, fetched)
    if digests.body != last.body:
        # Even a small source can take long: it may unpack, or meet a slow --ignore.
        digests = await asyncio.to_thread(_skim, look, digests)
    seen = Snapshot(
        source=source_of(spec),
        digest=":".join(digests),
        etag=fetched.etag,
        last_modified=fetched.last_modified,
    )
    if digests.meaning == last.meaning and last.meaning:
        return Observation(None if seen == previous else seen)
    stored = load_content() if previous else b""
    return await asyncio.to_thread(_conclude, look, stored, seen, force)


def source_of(spec: JobSpec) -> str:
    """Snapshots of another source are not compared with."""
    return _digest(json.dumps([spec.monitor_url, spec.monitor_script]).encode())


async def get(
    spec: JobSpec, known: Snapshot | None, http: Http, settings: Settings, *, force: bool
) -> Fetched | None:
    """The source's bytes, or None if its server or its script says that there is nothing new."""
    if spec.monitor_url:
        return await fetch(spec, known, http, settings)
    assert spec.monitor_script, "the job has no monitor"
    output = await run_script(spec.monitor_script, spec, settings)
    if closes_gate(output) and not force:
        return None
    return Fetched(redact_known(output, settings).encode())


def _skim(look: Look, last: _Digests) -> _Digests:
    """Bring the digests up to date, with as little work as the difference allows."""
    try:
        text = _digest(repr(look.reading.items).encode())
    except VeilleError:
        # `Look.weigh` raises it again, once it has the old page to tell a wall by.
        return last._replace(text="", meaning="")
    if text == last.text:
        return last
    marks = list(map(repr, look.view.marks))
    if not (look.spec.keep_order or is_exact(look.spec)):
        marks.sort()
    return last._replace(text=text, meaning=_digest("".join(marks).encode()))


def _conclude(look: Look, stored: bytes, seen: Snapshot, force: bool) -> Observation:
    verdict = look.weigh(stored)
    if not verdict.is_settled:
        # Without a digest or validators, the next check cannot end early.
        seen = Snapshot(source=seen.source, digest="")
    return Observation(replace(seen, content=verdict.baseline.pack()), look.change(verdict, force=force))


def _rules_of(spec: JobSpec) -> str:
    controls = spec.select, spec.exclude, spec.ignore, spec.encoding, spec.exact, spec.keep_order
    return _digest(json.dumps([RULES_VERSION, controls, spec.headers]).encode())[:12]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
