"""A page that a link or a model led to, as plain text: read as a source would be, with no selector."""

import asyncio

from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.net import host_of
from veille.readers.feeds import date_of
from veille.readers.formats import read_source
from veille.sources.fetched import Fetched
from veille.sources.heavy import is_heavy, read_in_subprocess
from veille.sources.walls import refuse_wall
from veille.util.language import phrase
from veille.util.text import shorten


async def page_text(url: str, fetched: Fetched, *, links: bool) -> str:
    """The text, with or without the addresses of its links. The work stays off the event loop."""
    if is_heavy(fetched.body):
        return await read_in_subprocess(len(fetched.body), _read, url, fetched, links)
    return await asyncio.to_thread(_read, url, fetched, links)


def _read(url: str, fetched: Fetched, links: bool) -> str:
    items = read_source(fetched, source := Source(address=url)).items
    try:
        refuse_wall(fetched, source, [item.text for item in items])
    except OutsideError as error:  # its advice is for a watched page, and names flags that do not help here
        raise OutsideError(error.cause, transient=error.transient) from error
    if not items:
        raise OutsideError(phrase("The page at {host} has no visible text", host=host_of(fetched.url)))
    lines, section, entry = [], "", None
    for item in items:
        if item.section and item.section != section:
            lines.append(f"[{item.section}]")
        section = item.section
        line = f"{item.text} <{item.link}>" if item.link and links else item.text
        if item.entry is not entry and (entry := item.entry) and entry.date:  # a long entry has several items
            moment = date_of(entry.date)
            line += f" (published {f'{moment:%Y-%m-%d %H:%M} UTC' if moment else shorten(entry.date, 100)})"
        lines.append(line)
    return "\n".join(lines)
