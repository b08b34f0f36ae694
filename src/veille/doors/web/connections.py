"""uvicorn, set up to live in the daemon's process."""

import asyncio
import socket
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 100
IDLE_SECONDS = 5
BACKLOG = 32  # also how many are accepted in one go, before any can be turned away


class _LimitedConnections(H11Protocol):
    """Limits the open connections, so that clients cannot use up the jobs' file descriptors."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > MAX_CONNECTIONS:
            transport.abort()
            return
        self.loop.call_later(IDLE_SECONDS, self._close_if_unused)
        # asyncio does this only for listeners of its own making. Without it, each body waits for an ACK.
        with suppress(OSError):  # the client has gone already
            transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _close_if_unused(self) -> None:
        if self.cycle is None:  # uvicorn's own timeout starts only after a first answer
            self.transport.close()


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
        access_log=False,  # a sign-in link holds the token
        server_header=False,
    )
    return uvicorn.Server(config)
