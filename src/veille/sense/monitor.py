"""Look at a job's source and compare it with the last committed snapshot. Nothing here writes."""

import asyncio
import json
from collections.abc import Callable
from contextlib import nullcontext

from veille.jobs.spec import JobSpec
from veille.net import Http
from veille.records import Snapshot
from veille.redact import redact_known
from veille.sense.fetch import Fetched, fetch, unread
from veille.sense.heavy import is_heavy
from veille.sense.observation import Digests, Observation, digest_of
from veille.sense.scripts import closes_gate, run_script
from veille.settings import Settings

__all__ = ["Observation", "get", "observe", "source_of"]

RULES_VERSION = 3  # raise it when a reader or a noise rule changes, and every source is read afresh


async def observe(
    spec: JobSpec,
    previous: Snapshot | None,
    load_content: Callable[[], bytes],
    *,
    http: Http,
    settings: Settings,
    force: bool = False,
) -> Observation:
    """Look once. `previous` comes without its content, which is loaded only if it may be needed."""
    if previous and previous.source != source_of(spec):
        previous = None
    rules, last = _rules_of(spec), Digests(*previous.digest.split(":")) if previous else Digests()
    if force or last.rules != rules:
        last = Digests()
    fetched = await get(spec, previous if last.rules else None, http, settings, force=force)
    if fetched is None:
        return Observation()
    body = fetched.body
    body_digest = await asyncio.to_thread(digest_of, body) if is_heavy(body) else digest_of(body)
    digests = last._replace(rules=rules, body=body_digest)
    seen = Snapshot(source=source_of(spec), digest="", etag=fetched.etag, last_modified=fetched.last_modified)
    if digests == last and last.meaning:
        found = Observation(digests.on(seen))
    else:
        from veille.sense.examination import Examination

        examination = Examination(spec, fetched, seen, digests, force)
        async with nullcontext() if is_heavy(body) else unread():  # heavy ones have a queue of their own
            found = await examination.run(load_content if previous else bytes)
    return Observation() if found == Observation(previous) else found


def source_of(spec: JobSpec) -> str:
    """Snapshots of another source are not compared with."""
    return digest_of(json.dumps([spec.monitor_url, spec.monitor_script]).encode())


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


def _rules_of(spec: JobSpec) -> str:
    controls, request = spec.pick("reading", "comparing").values(), spec.pick("fetching").values()
    return digest_of(json.dumps([RULES_VERSION, [*controls], *request]).encode())[:12]
