"""Look at a job's source and compare it with the last committed snapshot. Nothing here writes."""

import asyncio
import hashlib
import json
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from veille.errors import OutsideError
from veille.jobs.spec import JobSpec
from veille.net import Http, host_of
from veille.records import Snapshot
from veille.redact import redact_known, redact_url
from veille.sense.change import BUDGET_CHARS, Change
from veille.sense.diff import compare
from veille.sense.fetch import Fetched, fetch
from veille.sense.items import Item
from veille.sense.readers import read_document, read_output
from veille.sense.scripts import closes_gate, run_script
from veille.settings import Settings

MAX_INLINE_BYTES = 16 << 10  # a larger source is read in a thread, so that other jobs keep running


@dataclass(frozen=True)
class Observation:
    """What one look found.

    `snapshot` is for the run to commit: None if there is nothing to write, and without content if the
    stored content stays. `change` is None if there is no reason to run.
    """

    snapshot: Snapshot | None = None
    change: Change | None = None


async def observe(
    spec: JobSpec,
    previous: Snapshot | None,
    load_content: Callable[[], bytes],
    *,
    http: Http,
    settings: Settings,
    force: bool = False,
) -> Observation:
    """Look once. `previous` comes without its content, which is loaded only if the bytes differ."""
    source = _digest(json.dumps([spec.monitor_url, spec.monitor_script]).encode())
    if previous and previous.source != source:
        previous = None
    fetched = await _get(spec, None if force else previous, http, settings, force)
    if fetched is None:
        return Observation()
    seen = Snapshot(
        source=source, digest=_digest(fetched.body), etag=fetched.etag, last_modified=fetched.last_modified
    )
    if previous and previous.digest == seen.digest and not force:
        return Observation(None if seen == previous else seen)
    stored = load_content() if previous else b""
    if len(fetched.body) + len(stored) <= MAX_INLINE_BYTES:
        return _judge(spec, fetched, seen, stored, force)
    return await asyncio.to_thread(_judge, spec, fetched, seen, stored, force)


async def _get(
    spec: JobSpec, known: Snapshot | None, http: Http, settings: Settings, force: bool
) -> Fetched | None:
    if spec.monitor_url:
        return await fetch(spec, known, http, settings)
    assert spec.monitor_script, "the job has no monitor"
    output = await run_script(spec.monitor_script, spec, settings)
    if closes_gate(output) and not force:
        return None
    return Fetched(redact_known(output, settings).encode())


def _judge(spec: JobSpec, fetched: Fetched, seen: Snapshot, stored: bytes, force: bool) -> Observation:
    name = redact_url(spec.monitor_url) if spec.monitor_url else str(spec.monitor_script)
    items = _read(spec, fetched)
    if (unpacked := _unpack(stored)) is None:
        return Observation(replace(seen, content=_pack(items)), Change(name, items, first=True))
    old, resume = unpacked
    diff = compare(old, items, BUDGET_CHARS, resume)
    if not diff.hunks:
        return Observation(seen, Change(name, items) if force else None)
    if diff.left:
        # Without a digest or validators the next run must read the source again, and so finds the rest.
        seen = Snapshot(source=seen.source, digest="")
    return Observation(replace(seen, content=_pack(diff.items, diff.resume)), Change(name, items, diff))


def _read(spec: JobSpec, fetched: Fetched) -> list[Item]:
    if not spec.monitor_url:
        return read_output(fetched.body.decode())
    if items := read_document(fetched.body, fetched.content_type):
        return items
    raise OutsideError(
        f"The page at {host_of(spec.monitor_url)} has no visible text",
        "If JavaScript builds it, watch the feed or the API that it loads.",
    )


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _pack(items: Sequence[Item], resume: int = 0) -> bytes:
    return zlib.compress(json.dumps({"items": items, "resume": resume}, ensure_ascii=False).encode())


def _unpack(content: bytes) -> tuple[list[Item], int] | None:
    """None for missing or damaged content: a new baseline is better than a job that fails for ever."""
    try:
        stored = json.loads(zlib.decompress(content))
    except (zlib.error, ValueError):
        return None
    return [Item(*fields) for fields in stored["items"]], stored["resume"]
