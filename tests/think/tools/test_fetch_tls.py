"""A connection goes to the checked address, and the certificate must still be that of the name."""

import asyncio
from contextlib import closing, suppress

import pytest

from tests.support.internet import trusted_server
from tests.support.socks import socks_proxy
from tests.support.tables import table

pytestmark = pytest.mark.slow


@pytest.fixture
def tls(tmp_path, monkeypatch):
    return trusted_server(["wiki.test"], tmp_path / "wiki.pem", monkeypatch)


@table("by_proxy", {"directly": False, "by proxy": True})
async def test_the_certificate_is_checked_against_the_name(grant, names, tls, monkeypatch, by_proxy):
    tunnels = []

    async def answer(reader, writer):
        with closing(writer), suppress(OSError, EOFError):
            if by_proxy:
                tunnels.append((await reader.readuntil(b"\r\n\r\n")).decode().split()[1])
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await writer.start_tls(tls)
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\nConnection: close\r\n\r\nSecure.")

    names["wiki.test"] = names["other.test"] = ["127.0.0.1"]
    fetch_url = (await grant(config={"allow_private_fetch": True}))["fetch_url"]
    async with await asyncio.start_server(answer, "127.0.0.1", 0, ssl=None if by_proxy else tls) as server:
        port = server.sockets[0].getsockname()[1]
        if by_proxy:
            monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{port}")
        assert "Secure." in await fetch_url(f"https://wiki.test:{port}/")
        assert "is not trusted" in await fetch_url(f"https://other.test:{port}/")
    assert tunnels == ([f"127.0.0.1:{port}"] * 2 if by_proxy else [])


async def test_the_certificate_is_checked_against_the_name_behind_a_socks_proxy(
    grant, names, tls, monkeypatch
):
    async def answer(reader, writer):
        with closing(writer), suppress(OSError, EOFError):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\nConnection: close\r\n\r\nSecure.")

    names["wiki.test"] = names["other.test"] = names["private.test"] = ["127.0.0.1"]
    fetch_url = (await grant(config={"allow_private_fetch": ["wiki.test", "other.test"]}))["fetch_url"]
    async with await asyncio.start_server(answer, "127.0.0.1", 0, ssl=tls) as server:
        port = server.sockets[0].getsockname()[1]
        with socks_proxy(monkeypatch) as asked:
            assert "Secure." in await fetch_url(f"https://wiki.test:{port}/")
            assert "is not trusted" in await fetch_url(f"https://other.test:{port}/")
            assert "not a public address" in await fetch_url(f"https://private.test:{port}/")
    assert asked == [f"wiki.test:{port}", f"other.test:{port}"]
