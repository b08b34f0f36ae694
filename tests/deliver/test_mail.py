import socket
import ssl
from contextlib import ExitStack
from datetime import UTC, datetime
from email import message_from_bytes, policy
from ipaddress import ip_address

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from selectolax.lexbor import LexborHTMLParser

from tests.support.briefing import Desk, article, writing
from tests.support.tables import table
from veille.deliver import mail

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")
PASSWORD = "correct horse"


class Inbox:
    def __init__(self):
        self.mails, self.logins, self.answer = [], [], "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        self.greeting = session.host_name
        self.recipients = envelope.rcpt_tos
        return self.answer

    def authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append("encrypted" if server.transport.get_extra_info("ssl_object") else "clear")
        return AuthResult(success=given.password.decode() == PASSWORD, handled=False)


@pytest.fixture
def smtp(home, monkeypatch):
    """Start a mail server, and point the email target at it."""

    def start(**options):
        inbox = Inbox()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            inbox.port = probe.getsockname()[1]
        options |= {"authenticator": inbox.authenticate, "auth_require_tls": False, "ready_timeout": 60}
        server = Controller(inbox, "127.0.0.1", inbox.port, server_hostname="localhost", **options)
        server.start()
        stack.callback(server.stop)
        monkeypatch.setenv("EMAIL_SMTP_PORT", str(inbox.port))
        return inbox

    monkeypatch.setenv("EMAIL_SMTP_HOST", "127.0.0.1")
    monkeypatch.setenv("EMAIL_ADDRESS", "veille@example.com")
    monkeypatch.setenv("EMAIL_HOME_ADDRESS", "ada@example.com")
    monkeypatch.setenv("EMAIL_PASSWORD", PASSWORD)
    with ExitStack() as stack:
        yield start


@pytest.fixture
def tls(tmp_path):
    """A server's context, whose self-signed certificate is in cert.pem."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    valid = datetime(2020, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid).add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "cert.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem")
    return context


def test_mail_ends_with_the_tally_even_after_code_that_is_not_closed(veille, site, model, smtp):
    inbox = smtp()
    model.script(writing("- Tea is up {tea}\n\n```\nprices"))
    Desk(veille, site, deliver="email").run([article("tea"), article("figs")])

    (got,) = inbox.mails
    tally = "2 findings read: 1 told, 1 passed over."
    assert got.get_body(["plain"]).get_content().splitlines()[-1] == tally
    assert LexborHTMLParser(got.get_body(["html"]).get_content()).css("main ~ p")[-1].text() == tally


@pytest.mark.parametrize("target", ["email", "mailto://127.0.0.1:{}?from=v@example.com&to=ada@example.com"])
def test_only_an_urgent_mail_has_a_priority(veille, site, smtp, target):
    inbox = smtp()
    desk = Desk(veille, site, prompt=None, name="News", urgent_match="tea", deliver=target.format(inbox.port))
    desk.publish([article("tea"), article("figs")])
    veille.runs.now(desk.job, urgent=True)
    veille.runs.now(desk.job)
    marks = [[got[name] for name in ("Subject", "Importance", "X-Priority")] for got in inbox.mails]
    assert marks == [["Urgent: News: Report on tea", "high", "1"], ["News: Report on figs", None, None]]


def test_mail_has_a_text_part_and_html_that_loads_and_runs_nothing(say, smtp):
    inbox = smtp()
    text = "**Café** 😀 ![x](http://a.b/x) <script>a()</script> <img src=x> [y](javascript:a())\n.\nend"
    say("email:bob@example.com", name="Prix à l'unité")(text)

    (got,) = inbox.mails
    assert got["Subject"].startswith("Prix à l'unité: Café 😀 x <script>")
    assert inbox.recipients == ["bob@example.com"]
    assert got.get_body(["plain"]).get_content().splitlines() == text.splitlines()
    page = LexborHTMLParser(got.get_body(["html"]).get_content())
    assert page.css_first("strong").text() == "Café"
    assert not page.css("img, script, [href^=javascript]")
    assert "<script>a()</script>" in page.text()


@table(
    ("answer", "state"),
    {
        "a passing refusal waits": ("451 Try later", "pending"),
        "a lasting refusal fails": ("554 Spam", "failed"),
    },
)
def test_a_refused_mail_is_sent_again_under_the_same_message_id(veille, say, smtp, answer, state):
    inbox = smtp()
    inbox.answer = answer
    (delivery,) = say("email")("hello").deliveries
    assert delivery.state == state
    assert answer in delivery.error

    inbox.answer = "250 OK"
    (message,) = veille.outbox.retry()
    assert [got["Message-ID"] for got in inbox.mails] == [f"<{message.id}@example.com>"] * 2


def test_a_wrong_password_is_permanent(say, smtp, monkeypatch):
    smtp()
    monkeypatch.setenv("EMAIL_PASSWORD", "wrong")
    (delivery,) = say("email")("hello").deliveries
    assert delivery.state == "failed"
    assert "EMAIL_PASSWORD" in delivery.error


def test_another_machine_gets_no_password_in_the_clear(say, smtp, monkeypatch):
    inbox = smtp()
    monkeypatch.setattr(mail, "_is_local", lambda _: False)
    (delivery,) = say("email")("hello").deliveries
    assert delivery.state == "failed"
    assert "no encryption" in delivery.error
    assert inbox.logins == []


@pytest.mark.parametrize("mode", ["tls_context", "ssl_context"])
def test_the_password_goes_only_to_a_trusted_certificate(veille, say, smtp, tls, tmp_path, monkeypatch, mode):
    inbox = smtp(**{mode: tls})
    if mode == "ssl_context":
        monkeypatch.setenv("EMAIL_SMTP_SECURITY", "tls")
    monkeypatch.setattr(mail, "_is_local", lambda _: False)
    (delivery,) = say("email")("hello").deliveries
    assert "not trusted" in delivery.error
    assert inbox.logins == []

    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    veille.tick()
    assert len(inbox.mails) == 1
    assert inbox.logins == ["encrypted"]


@table(("mode", "security"), {"STARTTLS": ("tls_context", ""), "TLS from the start": ("ssl_context", "TLS")})
def test_a_relay_on_this_machine_may_have_its_own_certificate(say, smtp, tls, monkeypatch, mode, security):
    inbox = smtp(**{mode: tls})
    monkeypatch.setenv("EMAIL_SMTP_SECURITY", security)
    assert [each.state for each in say("email")("hello").deliveries] == ["sent"]
    assert inbox.logins == ["encrypted"]


@table(
    ("mode", "security", "said"),
    {
        "the server waits for TLS": ("ssl_context", "", "set EMAIL_SMTP_SECURITY=tls"),
        "the server greets in the clear": ("tls_context", "tls", "set EMAIL_SMTP_SECURITY=starttls"),
        "STARTTLS is asked for, and not offered": (None, "starttls", "STARTTLS"),
    },
)
def test_the_wrong_kind_of_encryption_is_named(say, smtp, tls, monkeypatch, mode, security, said):
    inbox = smtp(**{mode: tls} if mode else {})
    monkeypatch.setenv("EMAIL_SMTP_SECURITY", security)
    if mode == "ssl_context":
        monkeypatch.setattr(mail, "SMTP_SECONDS", 0.2)
    assert said in say("email")("hello").deliveries[0].error
    assert inbox.mails == inbox.logins == []


def test_an_unknown_kind_of_encryption_is_refused(say, smtp, monkeypatch):
    monkeypatch.setenv("EMAIL_SMTP_SECURITY", "yes")
    assert "Give tls or starttls" in say("email")("hello").error


def test_apprise_mail_is_html_with_a_text_part(say, smtp):
    inbox = smtp()
    say(f"mailto://127.0.0.1:{inbox.port}?from=veille@example.com&to=ada@example.com")("**hello** <b>")
    (got,) = inbox.mails
    assert "<strong>hello</strong> &lt;b&gt;" in got.get_body(["html"]).get_content()
    assert "hello" in got.get_body(["plain"]).get_content()


@table(
    ("host_name", "greeting"),
    {
        "a full name": ("box.example.org", "box.example.org"),
        "a short name": ("laptop", "[127.0.0.1]"),
        "a name that is not ASCII": ("zoé.local", "[127.0.0.1]"),
    },
)
def test_ehlo_gives_a_full_name_or_an_address(say, smtp, monkeypatch, host_name, greeting):
    inbox = smtp()
    monkeypatch.setattr(socket, "gethostname", lambda: host_name)
    say("email")("hello")
    assert inbox.greeting == greeting


@pytest.mark.parametrize("target", ["email", "mailto://127.0.0.1:{}?from=v@example.com&to=ada@example.com"])
def test_a_mail_is_headed_by_its_top_story_which_stays_text(say, smtp, target):
    inbox = smtp()
    story = "<i>Tea</i> is =?utf-8?q?up=0ABcc:_eve@example.com?= \u202eagain&#10;today"
    say(target.format(inbox.port), name="News")(f"# Brief, 2027-01-31\n\n- {story}\n- عاد المطر")

    (got,) = inbox.mails
    shown = "<i>Tea</i> is =?utf-8?q?up=0ABcc:_eve@example.com?= again today"
    assert (got["Subject"], got["Bcc"]) == (f"News: {shown.replace('=?', '= ?')}", None)
    page = LexborHTMLParser(got.get_body(["html"]).get_content())
    assert page.css_first("h1").text() == shown
    assert not page.css("i, ul[dir], li:not([dir=auto])")


@table(
    ("public_url", "web_hosts", "page"),
    {
        "no address is known": ("", "veille.example", None),
        "the proxy passes only hooks": ("https://hooks.example", "veille.example", None),
        "the page is served there": (
            "https://Veille.example:8443/",
            "veille.example",
            "https://Veille.example:8443",
        ),
        "a tunnel": ("http://localhost:8787", "", "http://localhost:8787"),
        "a path may be a secret": ("https://veille.example/s/0123", "veille.example", None),
        "so may a login": ("https://ada:pw@veille.example", "veille.example", None),
        "or a query": ("https://veille.example?token=a", "veille.example", None),
        "the hosts are mistyped": ("https://veille.example", "https://veille.example", None),
    },
)
def test_a_mail_links_to_its_report_only_where_the_page_is_served(
    say, smtp, monkeypatch, public_url, web_hosts, page
):
    inbox = smtp()
    monkeypatch.setenv("VEILLE_PUBLIC_URL", public_url)
    monkeypatch.setenv("VEILLE_WEB_HOSTS", web_hosts)
    run = say("email")("Tea is up")

    (got,) = inbox.mails
    links = [each.attrs["href"] for each in LexborHTMLParser(got.get_body(["html"]).get_content()).css("a")]
    assert links == ([f"{page}/runs/{run.id}"] if page else [])
    assert got.get_body(["plain"]).get_content().splitlines()[-1] == (links[0] if page else "Tea is up")


def test_a_long_subject_arrives_as_it_was_written(say, smtp):
    inbox, send = smtp(), say("email", name="News")
    stories = ["Le thé a été très cher cet été à cause de la mousson " * 2, "渡轮将从下周一起 暂停运营 " * 4]
    for story in stories:
        send(story)
    assert [got["Subject"] for got in inbox.mails] == [f"News: {story.strip()}" for story in stories]
