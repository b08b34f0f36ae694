"""Sign and verify a request as Standard Webhooks does (https://www.standardwebhooks.com)."""

import hmac
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from datetime import datetime

from veille.errors import InvalidError
from veille.util.language import phrase

SECRET_PREFIX = "whsec_"
TOLERANCE_SECONDS = 300
MIN_KEY_BYTES = 16


def read_key(secret: str) -> bytes:
    """The key in a secret: base64, with or without its padding and `whsec_` before it."""
    encoded = secret.removeprefix(SECRET_PREFIX).rstrip("=")
    try:
        key = b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < MIN_KEY_BYTES:
        raise InvalidError(
            phrase(
                "The webhook secret is not the base64 of {min_key_bytes} bytes or more",
                min_key_bytes=MIN_KEY_BYTES,
            ),
            phrase(
                "Make one with: echo {secret_prefix}$(openssl rand -base64 32)", secret_prefix=SECRET_PREFIX
            ),
        )
    return key


def signed_headers(keys: Sequence[bytes], message_id: str, body: bytes, now: datetime) -> dict[str, str]:
    """The three headers, with a signature for each key, so that a receiver can move from one to another."""
    timestamp = str(int(now.timestamp()))
    signatures = " ".join(_signature(key, message_id, timestamp, body) for key in keys)
    return {"webhook-id": message_id, "webhook-timestamp": timestamp, "webhook-signature": signatures}


def is_signed(key: bytes, headers: Mapping[str, str], body: bytes, now: datetime) -> bool:
    """Whether the body was signed with this key, within five minutes of now. Header names are lower case."""
    message_id, timestamp = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    if not (message_id and timestamp.isascii() and timestamp.isdecimal() and len(timestamp) < 20):
        return False
    if abs(now.timestamp() - int(timestamp)) > TOLERANCE_SECONDS:
        return False
    expected = _signature(key, message_id, timestamp, body)
    given = headers.get("webhook-signature", "").split()
    return any(matches(each, expected) for each in given)


def matches(given: str | None, secret: str) -> bool:
    """Compare in constant time."""
    return given is not None and hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _signature(key: bytes, message_id: str, timestamp: str, body: bytes) -> str:
    signed = f"{message_id}.{timestamp}.".encode(errors="replace") + body
    return f"v1,{b64encode(hmac.digest(key, signed, 'sha256')).decode()}"
