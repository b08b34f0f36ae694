"""A connection goes to the checked address, and the certificate must still be that of the name."""

import asyncio
import ssl
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support.socks import socks_proxy
from tests.support.tables import table

pytestmark = pytest.mark.slow


@pytest.fixture
def tls(tmp_path, monkeypatch):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=wiki.test")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("wiki.test")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    file = tmp_path / "wiki.pem"
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    file.write_bytes(certificate.public_bytes(Encoding.PEM) + private)
    client, server = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    client.load_verify_locations(file)
    server.load_cert_chain(file)
    monkeypatch.setattr("aiohttp.connector._SSL_CONTEXT_VERIFIED", client)  # aiohttp makes it on import
    return server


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
