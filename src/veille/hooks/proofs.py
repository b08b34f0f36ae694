"""Whether a request comes from someone who has the hook's secret, and how a second copy of it is known.

Header names are lower case. Nothing here does I/O.
"""

import hashlib
import hmac
import re
import secrets
from base64 import b64encode
from collections.abc import Mapping
from datetime import datetime, timedelta

from veille.errors import InvalidError
from veille.util import signatures

KEY_BYTES = 32  # GitLab takes no other size for a signing token
MIN_SECRET_CHARS = 16
MAX_SECRET_CHARS = 1_000
# Senders redeliver for three days at most.
RECEIPT_PERIOD = timedelta(days=30)

_DELIVERY_IDS = ("webhook-id", "svix-id", "x-github-delivery", "idempotency-key")
_STANDARD_FIELDS = ("id", "timestamp", "signature")


def new_secret() -> str:
    """In the form of Standard Webhooks. The other proofs take it as plain text."""
    return signatures.SECRET_PREFIX + b64encode(secrets.token_bytes(KEY_BYTES)).decode()


def read_secret(typed: str) -> str:
    """A secret that a sender has made. No error quotes it."""
    secret = typed.strip()
    if not re.fullmatch(f"[ -~]{{{MIN_SECRET_CHARS},{MAX_SECRET_CHARS}}}", secret):
        raise InvalidError(
            f"A hook's secret is one line of {MIN_SECRET_CHARS} to {MAX_SECRET_CHARS:,} ASCII characters",
            "Give the sender's whole secret, or have it make a longer one.",
        )
    if secret.startswith(signatures.SECRET_PREFIX) and not _signing_key(secret):
        raise InvalidError(
            f"What follows {signatures.SECRET_PREFIX} is not the base64 of a key",
            "Copy the whole secret again.",
        )
    return secret


def is_proved(secret: str, headers: Mapping[str, str], body: bytes, now: datetime) -> bool:
    key = _signing_key(secret)
    scheme, _, bearer = headers.get("authorization", "").partition(" ")
    return (
        _is_signed_as_github(secret, headers, body)
        or _same(headers.get("x-gitlab-token", ""), secret)
        or (scheme.lower() == "bearer" and _same(bearer, secret))
        or any(
            key and signatures.is_signed(key, _standard(headers, prefix), body, now)
            for prefix in ("webhook", "svix")
        )
    )


def receipt_keys(
    secret: str, headers: Mapping[str, str], body: bytes, now: datetime
) -> dict[str, datetime | None]:
    """What the event is known by, each with when it may be forgotten. One known key makes a duplicate."""
    until = now + RECEIPT_PERIOD
    ids = [headers[name].encode(errors="replace") for name in _DELIVERY_IDS if headers.get(name)]
    keys: dict[str, datetime | None] = {_digest(b"id", each): until for each in ids}
    if not ids and (uuid := headers.get("x-gitlab-event-uuid")):  # events of one chain share it
        keys[_digest(b"gitlab", uuid.encode(errors="replace"), body)] = until
    if _is_signed_as_github(secret, headers, body):
        # GitHub signs neither the id nor a time, so whoever saw one request could send it for ever.
        keys[_digest(b"body", body)] = None
    return keys


def _is_signed_as_github(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    given = headers.get("x-hub-signature-256", "").lower()
    return bool(given) and _same(given, f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}")


def _signing_key(secret: str) -> bytes | None:
    """None for a secret that is plain text, with which Standard Webhooks cannot sign."""
    try:
        return signatures.read_key(secret)
    except InvalidError:
        return None


def _standard(headers: Mapping[str, str], prefix: str) -> dict[str, str]:
    return {f"webhook-{name}": headers.get(f"{prefix}-{name}", "") for name in _STANDARD_FIELDS}


def _same(given: str, expected: str) -> bool:
    return signatures.matches(given.strip(), expected)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\n".join(parts)).hexdigest()[:32]
