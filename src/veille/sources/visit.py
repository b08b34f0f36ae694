"""What one fetch of a source leaves for the next: its cookies, its validators and their record."""

import json
import zlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from veille.net.cookies import Cookies

# Some servers answer 304 whatever has changed. Only a request without validators finds them out.
FULL_FETCH_EVERY = timedelta(hours=6)
# A copy that is dated before one that was seen is stale, until so many checks in a row have got no other.
STALE_CHECKS = 3


@dataclass(repr=False)
class Visit:
    """A fetch brings it up to date. Packed, it is stored with the snapshot, and is a secret."""

    now: datetime
    cookies: Cookies = field(default_factory=Cookies)
    etag: str = ""
    last_modified: str = ""
    full_at: float = 0.0  # when the source was last asked for without its validators
    checksum: int = 0  # of the last body that came with validators
    validators_lie: bool = False
    modified_at: float = 0.0  # the Last-Modified of the copy that stands
    older_copies: int = 0  # in a row
    moved_to: str = ""  # where it last redirected for good

    def conditions(self) -> dict[str, str]:
        """The headers that ask for the page only if it has changed."""
        is_recent = 0 <= self.now.timestamp() - self.full_at < FULL_FETCH_EVERY.total_seconds()
        conditions = {"If-None-Match": self.etag, "If-Modified-Since": self.last_modified}
        return {
            name: value for name, value in conditions.items() if value and is_recent and not self.older_copies
        }

    def is_stale(self, modified: datetime | None) -> bool:
        """Note the date of a copy. Two servers, or a cache, may take turns with the old and the new."""
        is_older = modified is not None and modified.timestamp() < self.modified_at
        self.older_copies = (self.older_copies + 1) % STALE_CHECKS if is_older else 0
        if not self.older_copies:
            self.modified_at = modified.timestamp() if modified else 0.0
        return bool(self.older_copies)

    def note_validators(self, etag: str, last_modified: str, body: bytes, *, were_sent: bool) -> None:
        """Keep those that came with a body. They lie if the body has changed and they have not."""
        last, self.etag, self.last_modified = (self.etag, self.last_modified), "", ""
        if not (etag or last_modified):
            return
        checksum = zlib.crc32(body)
        if self.validators_lie or (last == (etag, last_modified) and self.checksum not in (0, checksum)):
            self.validators_lie, self.full_at, self.checksum = True, 0.0, 0
            return
        self.etag, self.last_modified, self.checksum = etag, last_modified, checksum
        if not were_sent:
            self.full_at = self.now.timestamp()

    def pack(self) -> str:
        """Three lines, which stay the same for as long as there is nothing new to store."""
        rest = [self.cookies.saved(), self.full_at, self.checksum, self.validators_lie]
        rest += [self.modified_at, self.older_copies, self.moved_to]
        return "\n".join([self.etag, self.last_modified, json.dumps(rest) if any(rest) else ""])


def unpack_visit(packed: str, now: datetime) -> Visit:
    """An empty or damaged one starts afresh: the site will set its cookies again."""
    try:
        etag, last_modified, rest = packed.split("\n")
        cookies, *others = json.loads(rest) if rest else [()]
        typed = (kind(each) for kind, each in zip((float, int, bool, float, int, str), others, strict=False))
        return Visit(now, Cookies(cookies), etag, last_modified, *typed)
    except (ValueError, TypeError):
        return Visit(now)
