"""Take turns at a host. It has one queue in each process, and one pause that all processes share."""

import asyncio
import heapq
import math
import resource
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count

from veille.errors import HostBusyError
from veille.net import rests
from veille.net.rests import Rest
from veille.util.language import phrase

MAX_PER_HOST = 8
MAX_CONNECTIONS = 256
IDLE_HOSTS_KEPT = 1_000
IDLE_SECONDS = 600  # after this, what was learned of a host in this process may be forgotten
REREAD_SECONDS = 1  # so soon a pause that another process has begun is seen
# After a pause, the first request waits this long for those of other jobs, so that the oldest go first.
GATHER_SECONDS = 0.3


@dataclass(frozen=True)
class Ticket:
    """How a request takes its turn."""

    place: tuple[float, ...] = ()  # the lowest goes first
    patience: float = 300  # in seconds, for the queue and for a host's rate. A pause is never waited for
    is_by_hand: bool = False  # one such request may try whether a pause still holds


class Rests:
    """Where rests are kept. These last as long as the process; the store has its own."""

    def __init__(self, now: Callable[[], datetime] = lambda: datetime.now(UTC)) -> None:
        self.now, self._kept = now, dict[str, Rest]()

    def get(self, host: str) -> Rest | None:
        return self._kept.get(host)

    async def change(self, host: str, decide: Callable[[Rest | None], Rest]) -> Rest:
        """In one step, which no other process can come between."""
        self._kept[host] = decide(self.get(host))
        return self._kept[host]


class _Queue:
    """A semaphore whose waiters have places, and whose limit may change."""

    def __init__(self, limit: int) -> None:
        self.limit, self.active = limit, 0
        self._waiting: list[tuple[tuple[float, ...], int, asyncio.Future[bool]]] = []
        self._arrivals = count()

    async def enter(self, place: tuple[float, ...], deadline: float) -> bool:
        """False if the turn did not come by the deadline, on the loop's clock."""
        if self.active < self.limit and not self._waiting:
            self.active += 1
            return True
        loop = asyncio.get_running_loop()
        turn: asyncio.Future[bool] = loop.create_future()
        heapq.heappush(self._waiting, (place, next(self._arrivals), turn))
        timer = loop.call_at(deadline, _give_up, turn)
        self._admit()
        try:
            return await turn
        except asyncio.CancelledError:
            if not turn.cancelled() and turn.result():
                self.leave()
            raise
        finally:
            timer.cancel()

    def leave(self) -> None:
        self.active -= 1
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self.active < self.limit:
            if not (turn := heapq.heappop(self._waiting)[-1]).done():
                self.active += 1
                turn.set_result(True)


def _give_up(turn: asyncio.Future[bool]) -> None:
    if not turn.done():
        turn.set_result(False)


class _Host(_Queue):
    def __init__(self, name: str, gap: timedelta) -> None:
        super().__init__(1)
        self.name, self.rate, self.gap = name, gap, gap  # its gap is its known rate, or one that was learned
        self.answers = 0  # since its last refusal
        self.rest: Rest | None = None
        self.read_at = self.used_at = -math.inf  # by the loop's clock
        self.served_at: datetime | None = None
        self.was_tried = False  # in its pause


@cache
def connection_limit() -> int:
    """For requests under way, and again for idle connections: a quarter of the files that may be open."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return MAX_CONNECTIONS if files < 0 else min(max(files // 4, 1), MAX_CONNECTIONS)


class Hosts:
    def __init__(self, kept: Rests) -> None:
        self._rests = kept
        self._hosts: dict[str, _Host] = {}
        self._connections = _Queue(connection_limit())

    @asynccontextmanager
    async def turn(self, name: str, ticket: Ticket, limit: int = MAX_PER_HOST) -> AsyncIterator[None]:
        """Make one request in the block, and raise its 429 there. Raises HostBusyError if no turn comes."""
        host, deadline = self._host(name), asyncio.get_running_loop().time() + ticket.patience
        rest = self._rest_of(host)
        if host.gap != host.rate and asyncio.get_running_loop().time() - host.used_at > IDLE_SECONDS:
            host.gap = host.rate
        host.limit = 1 if host.gap or (rest and rest.is_rationed(self._rests.now())) else limit
        if not await host.enter(ticket.place, deadline):
            raise HostBusyError(phrase("Other requests to {host} came first", host=host.name), retry_after=1)
        try:
            began = await self._rested(host, ticket, deadline)
            if not await self._connections.enter(ticket.place, deadline):
                raise HostBusyError(phrase("Requests to other hosts came first"), retry_after=1)
            try:
                yield
            except HostBusyError as refusal:
                # After a redirect, the refusal is another host's, unless that only adds or drops a "www".
                if refusal.refuser.removeprefix("www.") == name.removeprefix("www."):
                    await self._refused(host, began, refusal)
                else:
                    await self._refused(other := self._host(refusal.refuser), self._rest_of(other), refusal)
                raise
            finally:
                self._connections.leave()
            await self._served(host, began)
        finally:
            host.used_at = asyncio.get_running_loop().time()
            host.leave()

    def has_served(self, name: str) -> bool:
        """Whether it has lately answered. Its refusals then only ration, and show no fault."""
        host = self._host(name)
        times = filter(None, (host.served_at, host.rest.served_at if host.rest else None))
        return any(self._rests.now() - each < rests.RECENT for each in times)

    def _host(self, name: str) -> _Host:
        if (host := self._hosts.get(name)) is None:
            name, gap = rests.rate_of(name)
            if len(self._hosts) % IDLE_HOSTS_KEPT == IDLE_HOSTS_KEPT - 1:
                old = asyncio.get_running_loop().time() - IDLE_SECONDS
                self._hosts = {
                    key: each for key, each in self._hosts.items() if each.active or each.used_at > old
                }
            host = self._hosts.setdefault(name, _Host(name, gap))
        return host

    def _rest_of(self, host: _Host) -> Rest | None:
        if (clock := asyncio.get_running_loop().time()) - host.read_at >= REREAD_SECONDS:
            host.rest, host.read_at = self._rests.get(host.name), clock
        return host.rest

    async def _rested(self, host: _Host, ticket: Ticket, deadline: float) -> Rest | None:
        """Wait for the host's rate. Returns its rest as it then stands."""
        loop = asyncio.get_running_loop()
        while (rest := self._rest_of(host)) or host.gap:
            now = self._rests.now()
            wait = rest.wait(now).total_seconds() if rest else 0
            if wait and rest and rest.refusals:
                if host.was_tried or not ticket.is_by_hand:
                    raise HostBusyError(
                        phrase("{host} has asked for a pause", host=host.name), retry_after=wait
                    )
                host.was_tried = True
                return rest
            if wait and loop.time() + wait > deadline:
                cause = phrase(
                    "{host} takes one request in {gap:g} s", host=host.name, gap=host.gap.total_seconds()
                )
                raise HostBusyError(cause, retry_after=wait)
            if wait:
                await asyncio.sleep(wait)
            elif not host.gap:
                if rest and rest.refusals and loop.time() - host.used_at > GATHER_SECONDS:
                    await asyncio.sleep(GATHER_SECONDS)
                return rest
            elif await self._book(host):
                return host.rest
        return None

    async def _book(self, host: _Host) -> bool:
        """False if another process has taken this turn."""
        now = self._rests.now()

        def booked(rest: Rest | None) -> Rest:
            return rest if rest and rest.wait(now) else replace(rest or Rest(now), not_before=now + host.gap)

        host.rest = await self._rests.change(host.name, booked)
        return host.rest.not_before == now + host.gap

    async def _refused(self, host: _Host, began: Rest | None, refusal: HostBusyError) -> None:
        now, asked_for = self._rests.now(), refusal.retry_after

        is_alone = began and began.is_rationed(now) and not host.rate
        learned = rests.gap_after(host.gap, host.answers, asked_for) if is_alone else None
        host.gap, host.answers = learned or host.rate, 0

        def paused(rest: Rest | None) -> Rest:
            rest = (
                Rest(now + learned, 0, now) if learned else rests.after_refusal(rest, began, asked_for, now)
            )
            return replace(rest, served_at=host.served_at or rest.served_at)

        host.limit, host.was_tried, host.rest = 1, True, paused(host.rest)
        host.read_at = math.inf  # until it is stored, the store knows less
        try:
            host.rest = await self._rests.change(host.name, paused)
        finally:
            host.read_at = asyncio.get_running_loop().time()
        refusal.refuser, refusal.retry_after = host.name, host.rest.wait(now).total_seconds()

    async def _served(self, host: _Host, began: Rest | None) -> None:
        now = host.served_at = self._rests.now()
        host.answers += 1
        if began and began.refusals:
            host.rest = await self._rests.change(
                host.name, lambda rest: rests.after_answer(rest, began, host.gap, now)
            )
