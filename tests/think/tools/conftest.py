from contextlib import AsyncExitStack

import pytest

from tests.support.loopback import confine
from veille.addresses.shown import ShownAddresses
from veille.jobs.spec import JobSpec
from veille.net import Http, lookup
from veille.records.archive import Results
from veille.settings import Settings
from veille.think.tools import open_tools


@pytest.fixture(autouse=True)
def names(home, monkeypatch):
    """The fake resolver's table. No test here asks a real one, or connects to anything but 127.0.0.1."""
    table = {}

    def resolve(host):
        if host not in table:
            raise OSError("no such name")
        return table[host]() if callable(table[host]) else table[host]

    monkeypatch.setattr(lookup, "resolve", resolve)
    refused = confine(monkeypatch)
    yield table
    assert refused == []


@pytest.fixture
def read_outside():
    return []


@pytest.fixture
async def grant(home, read_outside):
    """Open a job's tools, and return them by name. They fetch as under --fetch any."""
    home.mkdir()
    async with AsyncExitStack() as stack:
        http = Http()
        stack.push_async_callback(http.close)

        async def grant(*tools, config=None, environ=None, monitor_url=None, **fields):
            spec = JobSpec(tools=tools, **fields).changed({"monitor_url": monitor_url})
            shown = ShownAddresses(lambda: bool(read_outside), ["any"])
            shown.add_sources(spec.all_sources())
            opened = open_tools(
                spec,
                Settings(home, environ or {}, {}, config or {}),
                http=http,
                past_reports=lambda *_: Results(),
                on_outside_text=lambda: read_outside.append(True),
                shown=shown,
                propose=[].append,
            )
            found = await stack.enter_async_context(opened)
            return {
                getattr(tool, "__name__", None) or getattr(tool, "name", "web_search"): tool for tool in found
            }

        yield grant
