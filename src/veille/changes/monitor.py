"""Check one source against its last committed snapshot. Nothing here writes."""

import asyncio
import json
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache

from veille.changes.digests import CheckResult, SnapshotDigests, digest_of
from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.net import Http
from veille.records import Snapshot
from veille.redact import redact_known
from veille.settings import Settings
from veille.sources.heavy import is_heavy
from veille.sources.http import Fetched, fetch, unread_pages_limit
from veille.sources.scripts import closes_gate, run_script
from veille.sources.visit import Visit, unpack_visit

__all__ = ["CheckResult", "check_for_change", "fetch_source"]

RULES_VERSION = 4  # raise it when a reader or a noise rule changes, and every source is read afresh


async def check_for_change(
    spec: Source,
    previous: Snapshot | None,
    load_content: Callable[[], bytes],
    *,
    http: Http,
    settings: Settings,
    force: bool = False,
    new_session: bool = False,
    clock: Callable[[], datetime] = lambda: datetime.now(UTC),
) -> CheckResult:
    """Check once. `previous` comes without its content, which is loaded only if it may be needed."""
    if previous and previous.source != spec.key:
        previous = None
    rules, last = (
        _rules_digest(spec),
        SnapshotDigests(*previous.digest.split(":")) if previous else SnapshotDigests(),
    )
    # Cookies that were given to other headers may belong to another account.
    is_same_visitor = last.rules in ("", rules) and not new_session
    visit = unpack_visit(previous.visit if previous and is_same_visitor else "", clock())
    if force or last.rules != rules:
        last = SnapshotDigests()
    fetched = await fetch_source(
        spec, previous if last.rules else None, http, settings, force=force, visit=visit
    )
    packed = visit.pack()
    if fetched is None:
        return await _finished(CheckResult(previous), None, spec, previous, packed, clock())
    body = fetched.body
    body_digest = await asyncio.to_thread(digest_of, body) if is_heavy(body) else digest_of(body)
    digests = last._replace(rules=rules, body=body_digest)
    seen = Snapshot(source=spec.key, digest="", etag=fetched.etag, last_modified=fetched.last_modified)
    if digests == last and last.meaning:
        return await _finished(CheckResult(digests.stored_in(seen)), None, spec, previous, packed, clock())
    try:
        from veille.changes.shortcuts import ChangeDetector

        examination = ChangeDetector(spec, fetched, seen, digests, force, clock())
        async with (
            nullcontext() if is_heavy(body) else unread_pages_limit()
        ):  # heavy ones have a queue of their own
            found = await examination.run(load_content if previous else bytes)
    except OutsideError:
        from veille.changes.gate import can_be_judged_alone

        if not await can_be_judged_alone(fetched, spec):
            raise
        found = CheckResult(replace(seen, etag=None, last_modified=None))
    return await _finished(found, fetched, spec, previous, packed, clock())


async def _finished(
    found: CheckResult,
    new: Fetched | None,
    spec: Source,
    previous: Snapshot | None,
    visit: str,
    now: datetime,
) -> CheckResult:
    """Values are read from all `new` bytes, since they may change where the comparison does not look."""
    if found.snapshot:
        found = replace(found, snapshot=replace(found.snapshot, visit=visit))
    if spec.values or spec.when:
        from veille.changes.gate import facts_in, judged

        facts = await facts_in(new, spec) if new else None
        found = judged(found, facts, spec, previous, now)
    return CheckResult() if found == CheckResult(previous) else found


async def fetch_source(
    spec: Source,
    known: Snapshot | None,
    http: Http,
    settings: Settings,
    *,
    force: bool,
    visit: Visit | None = None,
) -> Fetched | None:
    """The source's bytes, or None if its server or its script says that there is nothing new."""
    if spec.monitor_url:
        return await fetch(spec, known, http, settings, visit)
    assert spec.monitor_script, "the job has no monitor"
    output = await run_script(spec.monitor_script, spec, settings)
    if closes_gate(output) and not force:
        return None
    return Fetched(redact_known(output, settings).encode())


def _rules_digest(spec: Source) -> str:
    controls, request = spec.pick("reading", "comparing").values(), spec.pick("fetching").values()
    return _short_digest((RULES_VERSION, (*controls,), *request))


@lru_cache(maxsize=256)  # most sources share their rules
def _short_digest(values: tuple[object, ...]) -> str:
    return digest_of(json.dumps(values).encode())[:12]
