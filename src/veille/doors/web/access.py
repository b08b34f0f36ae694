"""Who may come in, and where: the token, the keys made from it, and the daemon's address."""

import hmac
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from veille.errors import InvalidError, StoreError
from veille.settings import Home, Settings, read_file
from veille.util.signatures import matches
from veille.util.text import decode

TOKEN_FILE = "web.token"
SIGN_IN_CODE_SECONDS = 600


def load_token(home: Home) -> str:
    """`VEILLE_TOKEN`, else the home's own, which is made on first use."""
    settings, file = home.settings(), home.path / TOKEN_FILE
    if token := settings.get("token"):
        source = "VEILLE_TOKEN" if settings.variable("VEILLE_TOKEN") else "config.toml"
    else:
        if not file.exists():
            home.create()
            _make_token(file)
        token, source = decode(read_file(file)).strip(), str(file)
    if not re.fullmatch(r"[!-~]+", token):
        raise InvalidError(
            f"The token in {source} cannot be sent in a header",
            "Use ASCII without spaces, or remove it to have one made.",
        )
    return token


def _make_token(file: Path) -> None:
    """Linked into place once whole, so that daemons that start together agree on one token."""
    try:
        with tempfile.NamedTemporaryFile("w", dir=file.parent, prefix=".token-") as draft:  # mode 0600
            draft.write(f"{secrets.token_urlsafe(32)}\n")
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, file)
    except OSError as error:
        raise StoreError(f"Cannot write {file}: {error.strerror}", "Set VEILLE_TOKEN instead.") from error


def derive_key(token: str, purpose: str) -> str:
    """A key for one purpose. It does not give the token away, and it changes with it."""
    return hmac.new(token.encode(), purpose.encode(), "sha256").hexdigest()


def sign_in_link(url: str, token: str, path: str = "/") -> str:
    return f"{url}{path}?token={quote(token, safe='')}"


def sign_in_code(token: str, now: float) -> str:
    """A short-lived code that only signs a browser in. Unlike the token, it may end up in a log."""
    expiry = int(now) + SIGN_IN_CODE_SECONDS
    return f"{expiry}.{derive_key(token, f'pass {expiry}')}"


def is_sign_in_code(given: str, token: str, now: float) -> bool:
    expiry, _, proof = given.partition(".")
    is_time = re.fullmatch("[0-9]{1,12}", expiry) is not None
    return is_time and matches(proof, derive_key(token, f"pass {expiry}")) and now < int(expiry)


def feed_link(url: str, token: str) -> str:
    return f"{url}/feed.atom?token={derive_key(token, 'feed')}"


def configured_hosts(settings: Settings) -> list[str]:
    """The setting `web_hosts`: a comma list, or a list in `config.toml`."""
    value = settings.variable("VEILLE_WEB_HOSTS") or settings.config.get("web_hosts", "")
    typed = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    names = typed.replace(",", " ").split()
    if wrong := [name for name in names if not host_name(name)]:
        raise InvalidError(f"The setting 'web_hosts' holds {wrong[0]!r}", "Give names like veille.example.")
    return names


def host_name(authority: str) -> str | None:
    """The name in `name`, `name:port` or `[address]:port`, in lower case."""
    found = re.fullmatch(r"(?:([\w.-]+)|\[([0-9a-f:.]+)\])(?::\d{1,5})?", authority.lower(), re.ASCII)
    return (found[1] or found[2]).removesuffix(".") if found else None
