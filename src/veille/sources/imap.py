"""One visit to an IMAP server. IMAPClient blocks, so it runs in a thread, which hanging up ends."""

import asyncio
import hashlib
import socket
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.parser import BytesHeaderParser
from email.utils import parsedate_to_datetime
from itertools import takewhile
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import LoginError

from veille.errors import OutsideError
from veille.jobs.mailbox_address import PORT, MailboxAddress
from veille.masking.redact import MASK
from veille.net.tls import tls_context
from veille.sources.fetched import Asking
from veille.sources.mail_cursor import Cursor, Envelope
from veille.sources.mails import MAX_MAIL_BYTES, Mail
from veille.util.language import phrase
from veille.util.text import clean, shorten

# At any of these three a check takes no further mail, and leaves it for the next.
MAX_MAILS = 200
MAX_BYTES = 20 << 20
FETCH_SECONDS = 60

ALL_SECONDS = 120
SILENT_SECONDS = 30
SHOWN_MAILS = 10  # at a first look, a forced one, or a sample
ADOPTED_MAILS = 100  # the newest, whose envelopes a first look remembers
ENVELOPES_AT_ONCE = 500
MAX_FOLDERS_NAMED = 30

_NAMING = ("Message-ID", "Date", "From", "Subject")
_ENVELOPE = ["INTERNALDATE", "RFC822.SIZE", f"BODY.PEEK[HEADER.FIELDS ({' '.join(_NAMING)})]"]


class MailFolder:
    def __init__(self, address: MailboxAddress, password: str, variable: str) -> None:
        self._address, self._password, self._variable = address, password, variable
        self._client: Any = None
        self._is_given_up = False

    async def read(self, state: str, asking: Asking, *, must_answer: bool) -> tuple[list[Mail], str]:
        host = self._address.host
        try:
            async with asyncio.timeout(ALL_SECONDS):
                return await asyncio.to_thread(self._visit, state, asking, must_answer)
        except ssl.SSLCertVerificationError as error:
            raise OutsideError(
                phrase(
                    "The certificate of {host} is not trusted: {reason}",
                    host=host,
                    reason=error.verify_message,
                ),
                phrase("Check the host's name. If its authority is your own, name that in SSL_CERT_FILE."),
            ) from None
        except TimeoutError:
            raise OutsideError(
                phrase("The mail server {host} did not answer in time", host=host), transient=True
            ) from None
        except (OSError, IMAPClient.Error) as error:
            raise OutsideError(
                phrase(
                    "The mail server {host} could not be read: {error}", host=host, error=self._said(error)
                ),
                phrase(
                    "Check its name, and that it speaks IMAP over TLS on that port, which is usually {port}.",
                    port=PORT,
                ),
                transient=True,
            ) from None
        finally:
            self._hang_up()

    def _hang_up(self) -> None:
        self._is_given_up = True
        if self._client:
            with suppress(OSError):
                self._client.socket().shutdown(socket.SHUT_RDWR)

    def _visit(self, state: str, asking: Asking, must_answer: bool) -> tuple[list[Mail], str]:
        _, host, port, _ = self._address
        self._stop_at, now = time.monotonic() + FETCH_SECONDS, asking.now.timestamp()
        with IMAPClient(host, port, ssl_context=tls_context(), timeout=SILENT_SECONDS) as self._client:
            if self._is_given_up:
                raise TimeoutError
            self._client.normalise_times = False
            self._log_in()
            folder = self._open()
            self._validity, count = folder[b"UIDVALIDITY"], folder[b"EXISTS"]
            if asking.afresh:
                return self._latest(count, is_new=True), state
            cursor = Cursor.unpack(state) if state else self._adopt(count, asking)
            if cursor.validity != self._validity:
                cursor.renumber(self._validity, now)
            mails = list(self._new_mails(cursor, now)) if count else []
            if must_answer and not mails:
                mails = self._latest(count, is_new=False)
        return mails, cursor.pack()

    def _log_in(self) -> None:
        user, host, _, _ = self._address
        both = user + self._password
        log_in = self._client.login if both.isascii() and both.isprintable() else self._client.plain_login
        try:
            log_in(user, self._password)
        except LoginError as error:
            if isinstance(error.__context__, IMAPClient.AbortError) or "[UNAVAILABLE]" in str(error):
                raise
            raise OutsideError(
                phrase(
                    "{host} refused the password of {user}: {error}",
                    host=host,
                    user=user,
                    error=self._said(error),
                ),
                phrase(
                    "Correct {variable}. Many providers take only an app password here, which you make in the"
                    " account's security settings.",
                    variable=self._variable,
                ),
            ) from None

    def _open(self) -> Any:
        """Read-only. In an address, folders are nested with a slash, whatever the server uses."""
        _, host, _, wanted = self._address
        try:
            return self._client.select_folder(wanted, readonly=True)
        except IMAPClient.Error:
            names = {
                str(name).replace((separator or b"/").decode(), "/"): name
                for flags, separator, name in self._client.list_folders()
                if b"\\noselect" not in map(bytes.lower, flags)
            }
        if wanted in names:
            return self._client.select_folder(names[wanted], readonly=True)
        listed = [shorten(clean(name), 80) for name in sorted(names)[:MAX_FOLDERS_NAMED]]
        names_said = ", ".join(listed)
        if others := len(names) - len(listed):
            names_said += " " + phrase("and {count:,} more", count=others)
        raise OutsideError(
            phrase("{host} has no folder {folder!r}", host=host, folder=wanted),
            phrase("It has {names}.", names=names_said),
        )

    def _adopt(self, count: int, asking: Asking) -> Cursor:
        """All mail is old, but for what has come since the source was added."""
        since, wanted = asking.since.timestamp() if asking.since else float("inf"), ADOPTED_MAILS
        old = self._newest(wanted, count)
        while old and old[0].received >= since and wanted < count:
            old = self._newest(wanted := wanted * 10, count)
        old = list(takewhile(lambda each: each.received < since, old))
        return Cursor.adopting(self._validity, old, asking.now.timestamp())

    def _new_mails(self, cursor: Cursor, now: float) -> Iterator[Mail]:
        """Oldest first. The cursor moves past each."""
        # A search by date leaves out old mail, which the cursor must pass too.
        last = self._client.search(["UID", "*"]) if cursor.renumbered_at else []
        search: list[object] = ["UID", f"{cursor.uid + 1}:*", "UNDELETED"]
        if cursor.renumbered_at and cursor.floor > 0:  # a server compares days, in its own zone
            search += "SINCE", (datetime.fromtimestamp(cursor.floor, UTC) - timedelta(days=1)).date()
        above = sorted(uid for uid in self._client.search(search) if uid > cursor.uid)  # `*` always matches
        # After a renumbering, what is old shows only among all of them.
        seen = above if cursor.renumbered_at else above[: 10 * MAX_MAILS]
        size = 0
        for number, each in enumerate(cursor.new_among(self._envelopes(seen))):
            if number and (number >= MAX_MAILS or size >= MAX_BYTES or time.monotonic() > self._stop_at):
                return
            if mail := self._mail(each, is_new=True):
                size += len(mail.raw)
                yield mail
            cursor.remember(each, now)
        cursor.catch_up(max([*seen, *last], default=0), now)

    def _latest(self, count: int, *, is_new: bool) -> list[Mail]:
        """Newest first, as in a feed."""
        newest = reversed(self._newest(SHOWN_MAILS, count))
        return [mail for each in newest if (mail := self._mail(each, is_new=is_new))]

    def _newest(self, wanted: int, count: int) -> list[Envelope]:
        first = max(count - wanted + 1, 1)
        return self._envelopes(sorted(self._client.search([f"{first}:*"]))) if count else []

    def _envelopes(self, uids: Sequence[int]) -> list[Envelope]:
        found: dict[int, Any] = {}
        for at in range(0, len(uids), ENVELOPES_AT_ONCE):
            found |= self._client.fetch(uids[at : at + ENVELOPES_AT_ONCE], _ENVELOPE)
        return [_envelope(uid, found[uid]) for uid in uids if uid in found]

    def _mail(self, envelope: Envelope, *, is_new: bool) -> Mail | None:
        """None if it was deleted a moment ago."""
        uid = envelope.uid
        raw = _body(self._client.fetch([uid], [f"BODY.PEEK[]<0.{MAX_MAIL_BYTES}>"]).get(uid, {}))
        if not raw and not self._client.search(["UID", uid]):
            return None
        name, is_cut = f"{envelope.mark}.{self._validity}.{uid}", envelope.size > MAX_MAIL_BYTES
        return Mail(name, envelope.received, is_new, is_cut, raw.decode("latin-1"))

    def _said(self, error: Exception) -> str:
        words = str(error).replace(self._password, MASK)
        return shorten(clean(words[2:-1] if words.startswith(("b'", 'b"')) else words), 200)


def _envelope(uid: int, answer: dict[bytes, Any]) -> Envelope:
    headers = BytesHeaderParser().parsebytes(_body(answer))
    message_id, date, *others = (" ".join(str(headers.get(name, "")).split()) for name in _NAMING)
    received = arrival.timestamp() if (arrival := answer.get(b"INTERNALDATE")) else time.time()
    sent = received
    with suppress(ValueError, OverflowError):
        sent = parsedate_to_datetime(date).timestamp()
    named = ascii([message_id, date, *others, "" if message_id or date else received])
    mark = hashlib.sha256(named.encode()).hexdigest()[:16]
    return Envelope(uid, mark, bool(message_id), received, sent, answer.get(b"RFC822.SIZE") or 0)


def _body(answer: dict[bytes, Any]) -> bytes:
    """Servers differ in how they spell the name of what was asked for."""
    return next((value or b"" for name, value in answer.items() if name.startswith(b"BODY[")), b"")
