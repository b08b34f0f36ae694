"""A proxy on loopback that plays every public site itself, so that real addresses can be typed in a test."""

import ssl
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support.loopback import confine
from tests.support.site import Handler, Site

HOSTS = ("github.com", "*.youtube.com", "*.reddit.com", "news.google.com", "hn.algolia.com", "*.arxiv.org")
HOSTS += ("blog.example", "*.blog.example", "feeds.example")


def certificate_for(hosts, file):
    """Write a certificate that signs itself, and its key, to the file."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={hosts[0]}")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName(list(map(x509.DNSName, hosts))), critical=False)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    file.write_bytes(certificate.public_bytes(Encoding.PEM) + private)
    return file


def trusted_server(hosts, file, monkeypatch):
    """A server's TLS for these hosts, which requests in this process then trust."""
    client, server = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    client.load_verify_locations(certificate_for(hosts, file))
    server.load_cert_chain(file)
    monkeypatch.setattr("aiohttp.connector._SSL_CONTEXT_VERIFIED", client)  # aiohttp makes it on import
    return server


class _Tunnel(Handler):
    def do_CONNECT(self):
        self.send_response_only(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as secure:
            _Inside(secure, self.client_address, self.server)


class _Inside(Handler):
    def do_GET(self):
        self.path = f"https://{self.headers['Host']}{self.path}"
        super().do_GET()


class Internet(Site):
    """Its paths are whole addresses. One that is served without a query answers any."""

    handler = _Tunnel

    def answer(self, method, path, asked):
        return super().answer(method, path if path in self._pages else path.partition("?")[0], asked)

    @property
    def asked(self):
        return [request.path for request in self.requests]


@contextmanager
def played_internet(tmp_path, monkeypatch):
    confine(monkeypatch)
    with Internet() as proxy:
        proxy._server.tls = trusted_server(HOSTS, tmp_path / "internet.pem", monkeypatch)
        monkeypatch.setenv("ALL_PROXY", proxy.url(""))
        yield proxy
