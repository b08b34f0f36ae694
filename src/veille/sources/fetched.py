"""What a retriever is asked, and what it answers."""

from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime

from veille.net import Http
from veille.net.hosts import Ticket
from veille.settings import Settings


@dataclass(frozen=True)
class Asking:
    """How a source is asked for. A retriever heeds what applies to its kind."""

    http: Http
    settings: Settings
    now: datetime
    _: KW_ONLY
    whole: bool = False  # no "unchanged" from a cache will do, since there is nothing to fall back on
    force: bool = False  # a person wants to see it, even if the source itself says that nothing is new
    afresh: bool = False  # a person wants to see its newest entries, however old they are
    new_session: bool = False  # its cookies may be stale, or belong to another account
    is_owners: bool = True  # not if an agent or a page chose it
    since: datetime | None = None  # at a first look, what has come after this is news
    ticket: Ticket = Ticket()  # noqa: RUF009 - it is frozen
    at_hand: "tuple[Fetched, str] | None" = None  # what its retriever answered a moment ago


@dataclass(frozen=True)
class Fetched:
    body: bytes = field(repr=False)
    content_type: str = ""
    url: str = field(default="", repr=False)  # after redirects
