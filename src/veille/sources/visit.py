"""What one fetch of a source leaves for the next: its cookies, its validators and their record."""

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
    etag: str = ""
    last_modified: str = ""
    full_at: float = 0  # when the source was last asked for without its validators
    checksum: int = 0  # of the last body that came with validators
    validators_lie: bool = False

    def conditions(self) -> dict[str, str]:
        """The headers that ask for the page only if it has changed."""
        is_recent = 0 <= self.now.timestamp() - self.full_at < FULL_FETCH_EVERY.total_seconds()
        conditions = {"If-None-Match": self.etag, "If-Modified-Since": self.last_modified}
        return {name: value for name, value in conditions.items() if value and is_recent}

    def note_validators(self, etag: str, last_modified: str, body: bytes, *, were_sent: bool) -> None:
        """Keep those that came with a body. They lie if the body has changed and they have not."""
        last, self.etag, self.last_modified = (self.etag, self.last_modified), "", ""
        if not (etag or last_modified):
            return
        checksum = zlib.crc32(body)
        if self.validators_lie or (last == (etag, last_modified) and self.checksum not in (0, checksum)):
            self.validators_lie, self.full_at, self.checksum = True, 0, 0
            return
        self.etag, self.last_modified, self.checksum = etag, last_modified, checksum
        if not were_sent:
            self.full_at = self.now.timestamp()

    def pack(self) -> str:
        """Three lines, which stay the same for as long as there is nothing new to store."""
        rest = [self.cookies.saved(), self.full_at, self.checksum, self.validators_lie]
        return "\n".join([self.etag, self.last_modified, json.dumps(rest) if any(rest) else ""])


def unpack_visit(packed: str, now: datetime) -> Visit:
    """An empty or damaged one starts afresh: the site will set its cookies again."""
    try:
        etag, last_modified, rest = packed.split("\n")
        cookies, full_at, checksum, lie = json.loads(rest) if rest else ((), 0, 0, False)
        return Visit(now, Cookies(cookies), etag, last_modified, float(full_at), int(checksum), bool(lie))
    except (ValueError, TypeError):
        return Visit(now)
