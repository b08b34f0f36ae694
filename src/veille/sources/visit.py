"""What one fetch of a source leaves for the next: its cookies, and how far its validators are trusted."""

import json
import zlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from veille.net.cookies import Cookies

# Some servers answer 304 whatever has changed. Only a request without validators finds them out.
FULL_FETCH_EVERY = timedelta(hours=6)


@dataclass(repr=False)
class Visit:
    """A fetch brings it up to date. Packed, it is stored with the snapshot, and is a secret."""

    now: datetime
    cookies: Cookies = field(default_factory=Cookies)
    full_at: float = 0  # when the source was last asked for without its validators
    checksum: int = 0  # of the last body that came with validators
    validators_lie: bool = False

    @property
    def may_send_validators(self) -> bool:
        return 0 <= self.now.timestamp() - self.full_at < FULL_FETCH_EVERY.total_seconds()

    def trusts_validators(self, body: bytes, *, were_sent: bool, are_same: bool) -> bool:
        """Note a body that came with validators. They lie if the body changed and they did not."""
        checksum = zlib.crc32(body)
        if are_same and self.checksum not in (0, checksum):
            self.validators_lie = True
        if self.validators_lie:
            self.full_at = self.checksum = 0
            return False
        self.checksum = checksum
        if not were_sent:
            self.full_at = self.now.timestamp()
        return True

    def pack(self) -> str:
        """The same text for as long as there is nothing new to store."""
        state = [self.cookies.saved(), self.full_at, self.checksum, self.validators_lie]
        return json.dumps(state) if any(state) else ""


def unpack_visit(packed: str, now: datetime) -> Visit:
    """A damaged one is forgotten: the site will set its cookies again."""
    try:
        cookies, full_at, checksum, validators_lie = json.loads(packed) if packed else ((), 0, 0, False)
        return Visit(now, Cookies(cookies), float(full_at), int(checksum), bool(validators_lie))
    except (ValueError, TypeError):
        return Visit(now)
