"""uvicorn, set up to live in the daemon's process."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 100
IDLE_SECONDS = 5  # until the next request's headers have all come
TRANSFER_SECONDS = 30  # more, for a body to come or an answer to be read
BACKLOG = 32  # also how many are accepted in one go, before any can be turned away


class _LimitedConnections(H11Protocol):
    """Limits the open connections, so that clients cannot use up the jobs' file descriptors."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > MAX_CONNECTIONS:
            transport.abort()
            return
        self._await_request()
        # asyncio does this only for listeners of its own making. Without it, each body waits for an ACK.
        with suppress(OSError):  # the client has gone already
            transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def on_response_complete(self) -> None:
        self._await_request()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(exc)

    def _await_request(self) -> None:
        """uvicorn's own timeout starts only after a first answer, and a single byte cancels it."""
        self._after(IDLE_SECONDS, self._close_if_idle)

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
            self._after(TRANSFER_SECONDS, self.transport.abort)  # closing waits for the client to read
        elif self.cycle.more_body:
            self._after(TRANSFER_SECONDS, self._close_if_still_sending)

    def _close_if_still_sending(self) -> None:
        if self.cycle.more_body:
            self.transport.abort()

    def _after(self, seconds: float, action: Callable[[], None]) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(seconds, action)


def http_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=_LimitedConnections,
        ws="none",
        loop="asyncio",
        lifespan="off",
        backlog=BACKLOG,
        timeout_keep_alive=IDLE_SECONDS,
        log_config=None,
        access_log=False,  # an address may hold a code, a base or the feed's token
        server_header=False,
    )
    return uvicorn.Server(config)
