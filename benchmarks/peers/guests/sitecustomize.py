"""Loaded into every peer: it reaches 127.0.0.1 only, even if its settings leave some outside contact on."""

import socket
from pathlib import Path
from typing import Any

_connect, _getaddrinfo = socket.socket.connect, socket.getaddrinfo


def _check(host: object) -> None:
    if host != "127.0.0.1":
        with (Path.home() / "refused.txt").open("a") as refused:
            print(host, file=refused)
        raise OSError(f"the benchmark may not reach {host}")


def _confined_connect(self: socket.socket, address: Any) -> None:
    _check(address[0] if isinstance(address, tuple) else address)
    _connect(self, address)


def _confined_getaddrinfo(host: Any, *arguments: Any, **options: Any) -> Any:
    _check(host)
    return _getaddrinfo(host, *arguments, **options)


socket.socket.connect = _confined_connect  # type: ignore[assignment, method-assign]
socket.getaddrinfo = _confined_getaddrinfo
