"""Imported by the fork server: all that a daemon would otherwise take seconds to load at each start."""

import gc
from importlib import import_module

MODULES = (
    "benchmarks.faults.daemon",
    "veille.doors.cli.daemon",
    "veille.doors.cli.logs",
    "veille.editing.removal",
    "veille.editing.sources",
    "veille.editing.trash",
    "veille.scheduler.daemon",
    "veille.changes.detector",
    "veille.readers.feeds",
    "veille.readers.html",
    "veille.readers.mail",
    "veille.readers.xml",
    "veille.sources.imap",
    "veille.jobs.schedule",
    "veille.runtime.postgres_owners",
    "veille.store.postgres",
    "veille.think.agent",
    "veille.think.lenient",
    "aiohttp",
    "anyio._backends._asyncio",
    "genai_prices.data",
    "openai.resources.chat.chat",
    "pydantic_ai.providers.openai",
    "pydantic_ai.providers.openrouter",
    "selectolax.lexbor",
)

for module in MODULES:
    import_module(module)
gc.freeze()  # or each daemon's first collection would copy all of the parent's pages
