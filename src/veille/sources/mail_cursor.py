"""Which mails of a folder are new. Nothing here does I/O.

A mail is new if its UID is above the cursor. A server may number a folder afresh, and says so with another
UIDVALIDITY. Then the cursor starts again from 0, and old mail is known by its headers and its dates.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple, Self

MAX_REMEMBERED = 1_000
REFILL_SECONDS = 24 * 3600  # a folder that was made anew may be getting its old mail back for this long


class Envelope(NamedTuple):
    """What is known of a mail without its text."""

    uid: int
    mark: str  # a hash of the headers that name it
    has_id: bool  # without a Message-ID, two mails may have one mark
    received: float
    sent: float
    size: int


@dataclass
class Cursor:
    validity: int
    uid: int = 0  # all mail up to this one is done with
    known: dict[str, float] = field(default_factory=dict)  # the latest marks, and when each was received
    floor: float = 0  # mail that was received before this is old, though its mark is not kept
    renumbered_at: float = 0  # 0 unless old mail may still stand above `uid`

    @classmethod
    def unpack(cls, state: str) -> Self:
        return cls(**json.loads(state))

    def pack(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def adopting(cls, validity: int, old: Sequence[Envelope], now: float) -> Self:
        """One for which these mails, and all before them, are old."""
        cursor = cls(validity, floor=min(max((each.received for each in old), default=0), now))
        for each in old:
            cursor.remember(each, now)
        return cursor

    def renumber(self, validity: int, now: float) -> None:
        self.validity, self.uid, self.renumbered_at = validity, 0, now

    def new_among(self, above: Sequence[Envelope]) -> list[Envelope]:
        if not self.renumbered_at:  # a mail that was moved out and back has another UID
            return [each for each in above if not (each.has_id and each.mark in self.known)]
        last_known = max((each.uid for each in above if each.mark in self.known), default=0)

        def is_old(mail: Envelope) -> bool:
            # A copy may have been given a new time of arrival. It still stands before the known ones.
            is_copy = mail.uid < last_known and mail.sent <= self.floor
            return mail.mark in self.known or mail.received < self.floor or is_copy

        return [each for each in above if not is_old(each)]

    def remember(self, mail: Envelope, now: float) -> None:
        self.uid, self.known[mail.mark] = mail.uid, min(mail.received, now)
        if len(self.known) > MAX_REMEMBERED:
            self.floor = max(self.floor, self.known.pop(next(iter(self.known))))

    def catch_up(self, uid: int, now: float) -> None:
        """No new mail is left up to `uid`."""
        self.uid = max(self.uid, uid)
        if now > self.renumbered_at + REFILL_SECONDS:
            self.renumbered_at = 0
