"""The address of a mailbox, `imaps://USER@HOST[:PORT]/FOLDER`. No error quotes it: it may hold a password."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from veille.errors import InvalidError
from veille.jobs import options as read

PASSWORD_VARIABLE = "VEILLE_IMAP_PASSWORD"
PORT = 993
_FORM = "Write it like imaps://me@mail.example/Newsletters."


class MailboxAddress(NamedTuple):
    user: str
    host: str
    port: int
    folder: str

    def __str__(self) -> str:
        """One spelling for each mailbox, so that another way to type it is no other source."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == PORT else f":{self.port}"
        return f"imaps://{_escaped(self.user, '/')}@{host}{port}/{_escaped(self.folder)}"


def is_mailbox(address: str) -> bool:
    return address.lower().startswith(("imaps:", "imap:"))


def parse_mailbox(address: str) -> MailboxAddress:
    scheme, _, rest = address.partition("://")
    if scheme.lower() == "imap":
        raise InvalidError(
            "imap:// would send the password unencrypted", f"Write imaps://, whose usual port is {PORT}."
        )
    authority, _, path = rest.partition("/")
    user, _, place = authority.rpartition("@")
    user, folder = unquote(user), unquote(path).strip("/")
    if ":" in user:
        raise InvalidError(
            "A mailbox's address may not hold a password",
            f"Put it in {PASSWORD_VARIABLE}, or in the variable that --password-env names.",
        )
    try:
        server = urlsplit(f"//{place}")
        host, port = (server.hostname or "").encode("idna").decode(), server.port
    except ValueError:
        host, port = "", None
    is_sound = re.fullmatch(r"[\w.:-]+", host) and server.netloc == place and port != 0
    if not (scheme.lower() == "imaps" and user and is_sound and f"{user}{folder}".isprintable()):
        raise InvalidError("That is not the address of a mailbox, with a user and a host", _FORM)
    return MailboxAddress(user, host, port or PORT, "INBOX" if folder.upper() in ("", "INBOX") else folder)


def mailbox_url(value: object) -> str:
    return str(parse_mailbox(read.line(value)))


def page_or_mailbox(value: object) -> str:
    return mailbox_url(value) if is_mailbox(read.line(value)) else read.page_url(value)


def without_passwords(typed: str) -> str:
    """For a form that is shown again. The colon stays, so that the address is still refused."""
    return re.sub(r'(?i)(imaps?://[^\s/:"]{0,256}:)[^\s/"]{1,1024}@', r"\1@", typed)


def refuse_mailbox(address: object) -> None:
    """For an address that is not the owner's own word, since its host would be sent the password."""
    if isinstance(address, str) and is_mailbox(read.line(address)):
        raise InvalidError(
            "A mailbox is not imported", "If it is yours, add it with `veille source JOB add`."
        )


def _escaped(text: str, also: str = "") -> str:
    return re.sub(f"[% {also}]", lambda found: quote(found[0], safe=""), text)
