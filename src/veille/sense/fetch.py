"""Get a page's bytes, unless its server vouches that they have not changed."""

from dataclasses import dataclass, field

from veille.errors import OutsideError
from veille.net import Http, Response, host_of, parse_date
from veille.records import Snapshot

FETCH_SECONDS = 60


@dataclass(frozen=True)
class Fetched:
    body: bytes = field(repr=False)
    content_type: str = ""
    etag: str | None = None
    last_modified: str | None = None


async def fetch(url: str, known: Snapshot | None, http: Http) -> Fetched | None:
    """The page, or None if it is still the one that `known` was taken of."""
    conditions = {}
    if known and known.etag:
        conditions["If-None-Match"] = known.etag
    if known and known.last_modified:
        conditions["If-Modified-Since"] = known.last_modified
    response = await http.request("GET", url, headers=conditions, timeout=FETCH_SECONDS)
    if response.status == 304 and conditions:
        return None
    response.raise_for_status()
    if not response.body or response.body.isspace():
        raise OutsideError(f"{host_of(url)} answered with an empty page", transient=True)
    content_type = response.headers.get("content-type", "")
    return Fetched(response.body, content_type, _validator(response, "etag"), _last_modified(response))


def _validator(response: Response, name: str) -> str | None:
    """A header's value, if it can be stored and sent back as it came."""
    value = response.headers.get(name, "")
    return value if value and value.isascii() and value.isprintable() else None


def _last_modified(response: Response) -> str | None:
    """Trust the date only once its second is over: another edit within it would get a 304 for ever."""
    if value := _validator(response, "last-modified"):
        modified, now = parse_date(value), parse_date(response.headers.get("date", ""))
        if modified and now and modified < now:
            return value
    return None
