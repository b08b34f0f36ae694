"""The retriever of each kind of source. A new kind is a module with these two functions, and a line here."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from veille.jobs.source import Source
from veille.net import host_of
from veille.settings import Settings
from veille.sources import http, mailbox, scripts, topics
from veille.sources.fetched import Asking, Fetched


class Retriever(NamedTuple):
    # Takes the state that it returned last time, such as validators, cookies or a cursor, or "" at first.
    # Returns the source's bytes, or None if nothing is new, and the state to commit with the findings.
    fetch: Callable[[Source, str, Asking], Awaitable[tuple[Fetched | None, str]]]
    # Raises BlockedError if something that a fetch needs is missing. It sends nothing.
    preflight: Callable[[Source, Settings], None]
    runs_a_program: bool = False  # it then waits for its turn among scripts, and a dry run leaves it out
    # The host whose outage would stop it, if there is one.
    host: Callable[[Source, Settings], str] = lambda source, _: host_of(source.address).lower()


RETRIEVERS = {
    "url": Retriever(http.fetch, http.preflight),
    "script": Retriever(scripts.fetch, scripts.preflight, runs_a_program=True, host=lambda *_: ""),
    "topic": Retriever(topics.fetch, topics.preflight, host=topics.host),
    "mailbox": Retriever(mailbox.fetch, mailbox.preflight),
}
