"""A rendered page as it is stored: its markup, what the browser added to it, and how its requests went.

Nothing here needs the browser.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from veille.errors import OutsideError
from veille.net.reach import out_of_reach
from veille.util.language import phrase

NO_ANSWER = phrase("no answer")
CONTENT_TYPE = "text/html; charset=utf-8; rendered=2"
MARKS = {"start": "<!--veille:added-->", "end": "<!--/veille:added-->", "hidden": ' hidden="veille"'}

_REQUESTS = b"<!--veille:requests "
_ADDITION = re.compile("{start}.*?{end}|{hidden}".format(**MARKS).encode(), re.DOTALL)
_PLACEHOLDER = re.compile(
    r"(?:.{0,40}\W)?(?:loading|chargement|cargando|laden|lädt|caricamento|carregando|загрузка|読み込み中|加载中)\W*",
    re.IGNORECASE,
)


class PageRequests(NamedTuple):
    """How the requests for a page's scripts, data and frames went. They are known by host and outcome."""

    needed: list[str]  # the page's own host, and every host that answered
    failed: list[tuple[str, str]]  # such as ("api.example.org", "HTTP 503")
    refused: Sequence[str] = ()  # the hosts that were out of reach

    def as_comment(self) -> bytes:
        return _REQUESTS + json.dumps(self).replace(">", r"\u003e").encode() + b"-->"


def has_additions(content_type: str) -> bool:
    """False for a page that was not rendered, or was stored by a version that kept only the markup."""
    return content_type == CONTENT_TYPE


def markup_alone(body: bytes) -> bytes:
    return _ADDITION.sub(b"", body)


def refuse_half_loaded(body: bytes, last_body: bytes, texts: Iterable[str]) -> None:
    """Raise if a failed request may be the reason why a page has lost text since `last_body`.

    Many pages have a request that always fails, such as a blocked tracker or a check for a session. So only
    a failure that the last page did not have counts. With no such record, the page must say "Loading".
    """
    now, before = _requests_in(body), _requests_in(last_body)
    if before.needed:
        failed = [each for each in now.failed if each not in before.failed and each[0] in before.needed]
    else:
        failed = now.failed if any(map(_PLACEHOLDER.fullmatch, texts)) else []
    if failed:
        host, outcome = failed[0]  # read from the page, so no longer a phrase
        raise OutsideError(
            phrase(
                "The page loaded only in part: its request to {host} failed ({outcome})",
                host=host,
                outcome=NO_ANSWER if outcome == NO_ANSWER else outcome,
            ),
            phrase("If the page is right without it, accept it with `veille run --force`."),
            transient=True,
        )


def with_refusal(error: OutsideError, body: bytes) -> OutsideError:
    """Why a rendered page is not accepted, with the host that it was kept from, if there is one."""
    if not (refused := _requests_in(body).refused):
        return error
    refusal = out_of_reach(refused[0])
    cause = phrase(
        "{cause}. One of its requests was refused, as {refusal}",
        cause=error.cause.rstrip("."),
        refusal=refusal.cause,
    )
    return OutsideError(cause, (refusal.fix + " " + error.fix).rstrip(), transient=error.transient)


def _requests_in(body: bytes) -> PageRequests:
    _, found, comment = body.rpartition(_REQUESTS)
    try:
        needed, failed, *rest = json.loads(comment.removesuffix(b"-->")) if found else ([], [])
        return PageRequests(list(needed), [(host, outcome) for host, outcome in failed], *rest)
    except (ValueError, TypeError):  # a page that was not rendered holds the same words
        return PageRequests([], [])
