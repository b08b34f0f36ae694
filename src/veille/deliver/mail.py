"""Send a message by SMTP, as HTML with a text part."""

import re
import smtplib
import socket
import ssl
from contextlib import closing, suppress
from email.header import Header
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime
from ipaddress import ip_address

from veille.deliver import letter
from veille.deliver.destinations import Mailbox
from veille.errors import OutsideError
from veille.net.tls import tls_context
from veille.records import Message
from veille.util.language import phrase
from veille.util.os_errors import reason_for
from veille.util.text import clean, decode, shorten

SMTP_SECONDS = 30
URGENT_HEADERS = {"Importance": "high", "Priority": "urgent", "X-Priority": "1"}  # readers differ

_FULL_NAME = re.compile(r"(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}")


def send_mail(box: Mailbox, message: Message) -> None:
    """Blocks until the server has taken the mail."""
    mail = _compose(box, message).as_bytes()
    try:
        with closing(_connect(box)) as server:
            _sign_in(server, box)
            server.sendmail(box.sender, [box.recipient], mail)
            with suppress(OSError):  # the mail is taken, whatever comes of the goodbye
                server.quit()
    except (OSError, UnicodeError) as error:
        raise _explain(error, box) from None


def _compose(box: Mailbox, message: Message) -> EmailMessage:
    mail = EmailMessage(SMTP.clone(cte_type="7bit", refold_source="none"))
    mail["From"], mail["To"] = f"veille <{box.sender}>", box.recipient
    # The policy's own folding adds and drops spaces in a long subject.
    mail.set_raw("Subject", Header(letter.subject(message), header_name="Subject").encode(maxlinelen=76))
    mail["Date"] = format_datetime(message.created_at)
    mail["Message-ID"] = f"<{message.id}@{box.sender.rpartition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"
    if message.urgent:
        for name, value in URGENT_HEADERS.items():
            mail[name] = value
    mail.set_content(letter.text(message))
    mail.add_alternative(letter.html(message), subtype="html")
    return mail


def _connect(box: Mailbox) -> smtplib.SMTP:
    name = socket.gethostname()  # smtplib would look up the full name, which can take many seconds
    server = (
        smtplib.SMTP_SSL(box.host, box.port, name, timeout=SMTP_SECONDS, context=_trust(box.host))
        if box.security == "tls"
        else smtplib.SMTP(box.host, box.port, name, SMTP_SECONDS)
    )
    if server.sock and not _FULL_NAME.fullmatch(name):
        # EHLO takes a full name, or else the address in brackets (RFC 5321, 4.1.4).
        address = server.sock.getsockname()[0].partition("%")[0]
        server.local_hostname = f"[IPv6:{address}]" if ":" in address else f"[{address}]"
    return server


def _sign_in(server: smtplib.SMTP, box: Mailbox) -> None:
    server.ehlo_or_helo_if_needed()
    peer = server.sock.getpeername()[0] if server.sock else ""
    if box.security == "starttls" or (not box.security and server.has_extn("starttls")):
        server.starttls(context=_trust(peer))
        server.ehlo()
    if not box.password:
        return
    if not (isinstance(server.sock, ssl.SSLSocket) or _is_local(peer)):
        raise OutsideError(
            phrase(
                "{host}:{port} offers no encryption, so the password was not sent",
                host=box.host,
                port=box.port,
            ),
            phrase("Set EMAIL_SMTP_PORT to 587 or 465."),
        )
    if server.has_extn("auth"):
        server.login(box.user, box.password)


def _trust(host: str) -> ssl.SSLContext:
    """Nobody stands between two programs on one machine, and a relay there has its own certificate."""
    context = tls_context()
    if _is_local(host):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _explain(error: OSError | UnicodeError, box: Mailbox) -> OutsideError:
    host = f"{box.host}:{box.port}"
    match error:
        case smtplib.SMTPRecipientsRefused():
            return _refusal(host, *error.recipients[box.recipient], phrase("Check the recipient's address."))
        case smtplib.SMTPAuthenticationError():
            return _refusal(
                host, error.smtp_code, error.smtp_error, phrase("Check EMAIL_ADDRESS and EMAIL_PASSWORD.")
            )
        case smtplib.SMTPResponseException():
            return _refusal(host, error.smtp_code, error.smtp_error, "")
        case ssl.SSLCertVerificationError():
            return OutsideError(
                phrase(
                    "The certificate of {host} is not trusted: {reason}",
                    host=host,
                    reason=error.verify_message,
                ),
                phrase("For a private authority, name its certificate in SSL_CERT_FILE."),
                transient=True,
            )
        case UnicodeError():
            return OutsideError(
                phrase("The mail host, user or password is not valid"), phrase("Write them in ASCII.")
            )
        case _:
            cause = phrase("Cannot send mail through {host}: {reason}", host=host, reason=reason_for(error))
            return OutsideError(cause, _other_security(error, box), transient=True)


def _other_security(error: OSError, box: Mailbox) -> str:
    """A server that expects TLS from the start never greets, and one that does not greets in the clear."""
    if box.security == "tls":
        is_clear = isinstance(error, ssl.SSLError)
        return phrase("If this port uses STARTTLS, set EMAIL_SMTP_SECURITY=starttls.") if is_clear else ""
    is_silent = isinstance(error, smtplib.SMTPServerDisconnected)
    return phrase("If this port uses TLS from the start, set EMAIL_SMTP_SECURITY=tls.") if is_silent else ""


def _refusal(host: str, code: int, said: bytes | str, fix: str) -> OutsideError:
    words = shorten(decode(said) if isinstance(said, bytes) else clean(said), 200)
    permanent = 500 <= code < 600
    return OutsideError(
        phrase("{host} answered {code} {words}", host=host, code=code, words=words),
        fix if permanent else "",
        transient=not permanent,
    )
