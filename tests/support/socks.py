"""A SOCKS5 proxy on loopback."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from select import select


class _Handler(socketserver.BaseRequestHandler):
    """Notes what it is asked for, and connects to that port on loopback."""

    def handle(self):
        def read(size):
            return self.request.recv(size, socket.MSG_WAITALL)

        read(read(2)[1])
        self.request.sendall(b"\5\0")
        host = socket.inet_ntoa(read(4)) if read(4)[3] == 1 else read(read(1)[0]).decode()
        port = int.from_bytes(read(2))
        self.server.asked.append(f"{host}:{port}")
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
            self.request.sendall(b"\5\0\0\1" + bytes(6))
            other = {far: self.request, self.request: far}
            while data := (ready := select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@contextmanager
def socks_proxy(monkeypatch):
    """Name a proxy in ALL_PROXY, and yield the hosts that it is asked for."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        server.daemon_threads, server.asked = True, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{server.server_address[1]}")
        yield server.asked
        server.shutdown()
