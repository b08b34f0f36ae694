"""Who may come in, and where: the token, the keys made from it, and the codes that sign a browser in."""

import hmac
import math
import os
import re
import secrets
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from veille.errors import InvalidError, StoreError
from veille.settings import Home, read_file
from veille.util.text import decode

TOKEN_FILE = "web.token"
CODES_FOLDER = "web.codes"  # an empty file for each code that has not been used
SIGN_IN_CODE_SECONDS = 3600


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


def sign_in_link(home: Home, url: str, token: str, path: str = "/") -> str:
    """A link with a new code, which signs one browser in."""
    code, folder = secrets.token_urlsafe(24), home.path / CODES_FOLDER
    home.create()
    forget_codes(home, made_before=time.time() - SIGN_IN_CODE_SECONDS)
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        _code_file(home, token, code).touch(0o600)
    except OSError as error:
        raise StoreError(f"Cannot write in {folder}: {error.strerror}") from error
    return f"{url}{path}?token={code}"


def spend_code(home: Home, token: str, code: str) -> bool:
    """Whether the code is new and young. Of all who try it at once, only one can delete its file."""
    file = _code_file(home, token, code)
    try:
        age = time.time() - file.stat().st_mtime
        file.unlink()
    except OSError:
        return False
    return age < SIGN_IN_CODE_SECONDS


def forget_codes(home: Home, made_before: float = math.inf) -> None:
    for file in (home.path / CODES_FOLDER).glob("*"):
        with suppress(OSError):  # it has just been used
            if file.stat().st_mtime < made_before:
                file.unlink()


def _code_file(home: Home, token: str, code: str) -> Path:
    return home.path / CODES_FOLDER / derive_key(token, f"code {code}")


def feed_link(url: str, token: str) -> str:
    return f"{url}/feed.atom?token={derive_key(token, 'feed')}"
