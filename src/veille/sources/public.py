"""Fetch an address that a model or a page chose, and so from a public host only."""

from functools import partial

from veille.errors import HostBusyError, InvalidError
from veille.net import MAX_BODY_BYTES, Credentials, Http, host_of
from veille.net.cookies import Cookies
from veille.net.hosts import MAX_PER_HOST, Ticket
from veille.net.lookup import locate_public
from veille.net.reach import Reach
from veille.net.urls import parse_url
from veille.settings import Settings
from veille.sources.fetched import Fetched
from veille.sources.http import ACCEPT, FETCH_SECONDS, page_in
from veille.util.language import phrase
from veille.util.text import shorten

MAX_URL_CHARS = 8_000


async def fetch_public(
    address: str,
    http: Http,
    reach: Reach,
    settings: Settings,
    *,
    credentials: Credentials | None = None,
    cookies: Cookies | None = None,
    seconds: float = FETCH_SECONDS,
    max_bytes: int = MAX_BODY_BYTES,
) -> Fetched:
    """The page at `address`. The host of each redirect is checked before anything is sent to it."""
    _check_address(address)
    cookies = cookies or Cookies()
    async with http.hosts.turn(host_of(address), Ticket(), settings.number("max_per_host", MAX_PER_HOST)):
        response = await http.request(
            "GET",
            address,
            headers={"Accept": ACCEPT},
            credentials=credentials,
            cookies=cookies,
            timeout=seconds,
            max_bytes=max_bytes,
            follow_refresh=True,
            locate=partial(locate_public, reach),
        )
        try:
            return page_in(response, cookies)
        except HostBusyError as refusal:
            refusal.retry_after = None  # what one link is told must not keep its feed unread for long
            raise


def _check_address(address: str) -> None:
    if len(address) > MAX_URL_CHARS:
        raise InvalidError(
            phrase("The address is over the limit of {limit:,} characters", limit=MAX_URL_CHARS)
        )
    try:
        parse_url(address)
    except ValueError:
        raise InvalidError(
            phrase("{address!r} is not an http or https address", address=shorten(address, 80))
        ) from None
