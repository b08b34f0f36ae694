"""Fetch a page through its retriever, without a store."""

from datetime import UTC, datetime

from veille.sources import http as retriever
from veille.sources.fetched import Asking


async def fetch_with_state(source, http, settings, state=""):
    return await retriever.fetch(source, state, Asking(http, settings, datetime.now(UTC)))


async def fetch(source, http, settings):
    return (await fetch_with_state(source, http, settings))[0]
