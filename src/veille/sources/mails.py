"""What a mailbox's retriever hands to its reader."""

import json
from typing import NamedTuple

from veille.sources.fetched import Fetched

MAX_MAIL_BYTES = 2 << 20  # of a larger mail only the start is fetched, where its text usually is


class Mail(NamedTuple):
    id: str
    received: float
    is_new: bool  # if not, it is only there to be looked at
    is_cut: bool
    raw: str  # its bytes, as Latin-1


def pack_mails(mails: list[Mail]) -> Fetched:
    return Fetched(json.dumps(mails).encode())


def unpack_mails(body: bytes) -> list[Mail]:
    return [Mail(*each) for each in json.loads(body)]
