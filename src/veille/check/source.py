"""Retrieve one source, read it and compare it with its last committed snapshot. Nothing here writes."""

import asyncio
import json
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime
from functools import lru_cache

from veille.changes.result import CheckResult, SnapshotDigests, digest_of
from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.records import Snapshot
from veille.sources.fetched import Asking, Fetched
from veille.sources.heavy import is_heavy
from veille.sources.http import unread_pages_limit
from veille.sources.retrievers import RETRIEVERS

RULES_VERSION = 4  # raise it to have every source read afresh
_NOTHING_NEW = CheckResult()


async def check_for_change(
    source: Source,
    previous: Snapshot | None,
    load_content: Callable[[], bytes],
    asking: Asking,
    *,
    keep_fetched: bool = False,
    since: datetime | None = None,
) -> CheckResult:
    """Check once. `previous` comes without its content, which is loaded only if it may be needed.

    At a first look, the entries that are dated after `since` are findings.
    """
    rules, last = _rules_digest(source), SnapshotDigests(*previous.digest.split(":") if previous else ())
    if last.rules not in ("", rules):  # cookies that were given to other headers may be another account's
        asking = replace(asking, new_session=True)
    if asking.force or last.rules != rules:
        last = SnapshotDigests()
    if keep_fetched or not last.rules:
        asking = replace(asking, whole=True, since=since)
    fetch = RETRIEVERS[source.kind].fetch
    fetched, state = asking.at_hand or await fetch(source, previous.state if previous else "", asking)
    if previous and not (fetched or source.values or source.when) and state == previous.state:
        return _NOTHING_NEW

    seen = replace(previous, state=state) if previous else Snapshot(source=source.key, digest="", state=state)
    found, is_new = CheckResult(previous and seen), False
    if fetched:
        body = fetched.body
        body_digest = await asyncio.to_thread(digest_of, body) if is_heavy(body) else digest_of(body)
        digests = last._replace(rules=rules, body=body_digest)
        if is_new := digests != last or not last.meaning:
            content = load_content if previous else bytes
            found = await _compared(source, fetched, seen, digests, content, asking, since)
    if source.values or source.when:
        from veille.check.conditions import facts_in, judged

        # Values are read from all new bytes, since they may change where the comparison does not look.
        facts = await facts_in(fetched, source) if fetched and is_new and not found.is_cut_short else None
        found = judged(found, facts, source, previous, asking.now)
    found = _NOTHING_NEW if found == CheckResult(previous) else found
    return replace(found, fetched=fetched) if keep_fetched else found


async def _compared(
    source: Source,
    fetched: Fetched,
    seen: Snapshot,
    digests: SnapshotDigests,
    load_content: Callable[[], bytes],
    asking: Asking,
    since: datetime | None,
) -> CheckResult:
    # The readers are slow to load, and a check that ends sooner needs none.
    from veille.changes.detector import ChangeDetector
    from veille.check.conditions import can_be_judged_alone
    from veille.sources.rendered import with_refusal

    seen = replace(seen, digest="", value_state="")
    detector = ChangeDetector(source, fetched, seen, digests, asking.force, asking.now, since)
    try:
        async with (
            nullcontext() if is_heavy(fetched.body) else unread_pages_limit()
        ):  # heavy ones queue apart
            found = await detector.run(load_content)
        if found.asks_again and (again := await _asked_again(source, seen.state, asking)):
            return await replace(detector, again=again).run(load_content)
        return found
    except OutsideError as error:
        if not await can_be_judged_alone(fetched, source):
            raise with_refusal(error, fetched.body) if source.render else error from None
        return CheckResult(seen)


async def _asked_again(source: Source, state: str, asking: Asking) -> Fetched | None:
    """A second copy, if there is one."""
    if not source.is_plain_get:
        return None
    try:
        return (await RETRIEVERS[source.kind].fetch(source, state, replace(asking, whole=True)))[0]
    except OutsideError:
        return None


def _rules_digest(spec: Source) -> str:
    controls = spec.pick("reading", "comparing").values()
    # Another password leads to the same mail.
    request = (value for name, value in spec.pick("fetching").items() if name != "password_env")
    return _short_digest((RULES_VERSION, (*controls,), *request))


@lru_cache(maxsize=256)  # most sources share their rules
def _short_digest(values: tuple[object, ...]) -> str:
    return digest_of(json.dumps(values).encode())[:12]
