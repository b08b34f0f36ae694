"""Keep to the rate of a host. All jobs and processes share it, through the store."""

import asyncio
from datetime import timedelta

from veille.errors import OutsideError
from veille.jobs.durations import format_duration
from veille.jobs.source import Source
from veille.net import host_of
from veille.net.rates import rate_of
from veille.runtime.context import Context
from veille.settings import Settings
from veille.sources.retrievers import RETRIEVERS
from veille.store import hosts

LONGEST_WAIT = timedelta(minutes=5)


async def take_turn(context: Context, source: Source, settings: Settings) -> None:
    """Wait until the source's host may be asked again."""
    host, gap = rate_of(host_of(RETRIEVERS[source.kind].url(source, settings)))

    def book() -> timedelta:
        now = context.now()
        turn = max(hosts.not_before(context.db, host) or now, now)
        if turn - now <= LONGEST_WAIT:
            hosts.put_off(context.db, host, turn + gap)
        return turn - now

    if gap and (wait := await context.writer.write(book, durable=False)):
        if wait > LONGEST_WAIT:
            cause = f"{host} takes one request in {format_duration(gap)}, and others are waiting"
            raise OutsideError(cause, transient=True, retry_after=(wait - LONGEST_WAIT).total_seconds())
        await asyncio.sleep(wait.total_seconds())
