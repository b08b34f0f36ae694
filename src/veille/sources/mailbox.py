"""Retrieve the new mail of one folder, over IMAP with verified TLS. Nothing on the server is changed."""

from veille.errors import BlockedError
from veille.jobs.mailbox_address import PASSWORD_VARIABLE, parse_mailbox
from veille.jobs.source import Source
from veille.settings import Settings
from veille.sources.fetched import Asking, Fetched
from veille.sources.heavy import limiter
from veille.sources.mails import pack_mails
from veille.util.language import phrase

MAX_PER_HOST = 2  # servers allow a user few connections, and the user's own devices need some


def preflight(source: Source, settings: Settings) -> None:
    _password(source, settings)
    if source.values or source.when:
        raise BlockedError(
            phrase("A mailbox has no value to follow, so --value and --when do not apply to it"),
            phrase("Give them to the other sources alone, and pick mails with --match."),
        )


async def fetch(source: Source, state: str, asking: Asking) -> tuple[Fetched | None, str]:
    """The mails after the cursor. Where there are none and it must answer, the newest ones."""
    from veille.sources.imap import MailFolder  # IMAPClient is slow to load

    preflight(source, asking.settings)
    address = parse_mailbox(source.address)
    folder = MailFolder(address, _password(source, asking.settings), source.password_env or PASSWORD_VARIABLE)
    must_answer = asking.whole or asking.force or not state
    async with limiter(f"the mail server {address.host}", MAX_PER_HOST):
        mails, state = await folder.read(state, asking, must_answer=must_answer)
    return pack_mails(mails) if mails or must_answer else None, state


def _password(source: Source, settings: Settings) -> str:
    name = source.password_env or PASSWORD_VARIABLE
    if not (password := settings.variable(name) if source.password_env else settings.get("imap_password")):
        raise BlockedError(
            phrase(
                "The variable {name} is not set, so {address} has no password",
                name=name,
                address=source.address,
            ),
            phrase(
                "Put the password there, in the environment or the home's .env, or give the source another"
                " variable with --password-env."
            ),
        )
    return password
