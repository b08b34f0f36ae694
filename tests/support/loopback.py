"""Keep a test of the address rules on its own servers, even if those rules are broken."""

import socket

import pytest


def confine(monkeypatch):
    """Refuse any look-up of a name and any connection but to 127.0.0.1. Returns what was refused."""
    refused = []
    connect, getaddrinfo = socket.socket.connect, socket.getaddrinfo

    def check(host):
        if host != "127.0.0.1":
            refused.append(host)
            raise OSError(f"a test may not reach {host}")

    def confined_connect(self, address):
        check(address[0])
        return connect(self, address)

    def confined_getaddrinfo(host, *arguments, **options):
        check(host)
        return getaddrinfo(host, *arguments, **options)

    monkeypatch.setattr(socket.socket, "connect", confined_connect)
    monkeypatch.setattr(socket, "getaddrinfo", confined_getaddrinfo)
    return refused


@pytest.fixture(autouse=True)
def loopback_is_public(home, monkeypatch):
    monkeypatch.setenv("VEILLE_ALLOW_PRIVATE_FETCH", "127.0.0.1")
    refused = confine(monkeypatch)
    yield
    assert refused == []
