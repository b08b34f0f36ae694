import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model import calls
from tests.support.tables import table
from veille.addresses.shown import ShownAddresses
from veille.errors import OutsideError
from veille.jobs.spec import JobSpec
from veille.net import Http
from veille.settings import Settings
from veille.think.tools import open_tools

pytest.importorskip("mcp")

PROGRAM = str(Path(__file__).parents[2] / "support" / "mcp_server.py")
STDIO = {"command": sys.executable, "args": [PROGRAM]}


@pytest.fixture
def address(request):
    transport = getattr(request, "param", "mcp")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        number = listener.fileno()
        with subprocess.Popen(
            [sys.executable, PROGRAM, str(number), transport], pass_fds=[number]
        ) as process:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/{transport}"
            process.kill()


async def test_a_model_uses_a_server_over_stdio(grant, ask, server, read_outside, monkeypatch):
    entry = STDIO | {"env": {"TOWN": "${PLACE}$$", "SHOP_TOKEN": "a-literal-token"}}
    environ = {"PLACE": "Lyon", "OPENAI_API_KEY": "the-model-key"}
    tools = await grant("shop", config={"mcp": {"Shop": entry}}, environ=environ)
    server.script(calls("shop_price", name="tea", count=2))
    await ask(tools=list(tools.values()))
    assert "```data\n2 tea: $6\n```" in server.prompts[1]
    assert "The price of a thing." in str(server.requests[0]["tools"])
    assert read_outside
    for name, value in (("TOWN", "Lyon$"), ("OPENAI_API_KEY", "unset"), ("SHOP_TOKEN", "***")):
        assert await tools["shop_variable"](name=name) == f"```data\n{value}\n```"
    assert (await tools["shop_price"](name="gold")).startswith("Error:\n```data")

    with monkeypatch.context() as patch:
        patch.setattr("veille.think.tools.mcp_client.CALL_SECONDS", 0.05)
        with pytest.raises(OutsideError, match="did not answer"):
            await tools["shop_hang"]()
    assert (await tools["shop_crash"]()).startswith("Error:")
    assert (await tools["shop_price"](name="tea")).startswith("Error:")


async def test_a_server_over_http_gets_its_headers(grant, address):
    entry = {"url": address, "headers": {"X-Town": "$PLACE"}}
    tools = await grant("shop", config={"mcp": {"shop": entry}}, environ={"PLACE": "Lyon"})
    assert await tools["shop_header_get"](name="x-town") == "```data\nLyon\n```"


@pytest.mark.slow
async def test_a_failed_run_keeps_its_error_and_stops_the_server(tmp_path):
    settings = Settings(tmp_path, config={"mcp": {"shop": STDIO}})
    pids = []

    async def run():
        spec = JobSpec(tools=("shop",))
        unused = {
            "past_reports": list,
            "on_outside_text": list,
            "shown": ShownAddresses(bool),
            "propose": list,
        }
        async with open_tools(spec, settings, http=Http(), **unused) as tools:
            said = await next(tool for tool in tools[2:] if tool.name == "shop_pid")()
            pids.append(int(said.split()[1]))
            raise OutsideError("The model failed")

    with pytest.raises(OutsideError, match="The model failed"):
        await run()
    with pytest.raises(ProcessLookupError):
        os.kill(pids[0], 0)


@table(
    ("entry", "cause"),
    {
        "missing program": ({"command": "/no/such/program"}, "No such file"),
        "its error, with secrets masked": (
            {"command": "sh", "args": ["-c", "echo Bad token $$A_TOKEN >&2"], "env": {"A_TOKEN": "x" * 9}},
            r"token \*",
        ),
    },
)
@pytest.mark.slow
async def test_a_server_that_does_not_start_fails_with_what_it_said(grant, entry, cause):
    with pytest.raises(OutsideError, match=f"MCP server shop: .*{cause}"):
        await grant("shop", config={"mcp": {"shop": entry}})


async def test_an_address_that_is_no_server_is_not_quoted(grant, site):
    site.post_status = 401
    with pytest.raises(OutsideError, match="MCP server shop") as raised:
        await grant("shop", config={"mcp": {"shop": {"url": site.url("/private-path")}}})
    assert "private-path" not in str(raised.value)


@table(
    ("status", "advice", "transient"),
    {
        "a missing token": (401, "HTTP 401.*token", False),
        "a wrong address": (404, "HTTP 404.*Check the url", False),
        "an outage": (503, "HTTP 503.*later", True),
    },
)
async def test_a_refusal_is_named_by_its_status(grant, site, status, advice, transient):
    site.post_status = status
    with pytest.raises(OutsideError, match=advice) as raised:
        await grant("shop", config={"mcp": {"shop": {"url": site.url("/mcp")}}})
    assert raised.value.transient is transient


@pytest.mark.parametrize("address", ["sse"], indirect=True)
async def test_the_old_transport_is_named(grant, address):
    with pytest.raises(OutsideError, match="old SSE transport"):
        await grant("shop", config={"mcp": {"shop": {"url": address}}})


@pytest.mark.slow
async def test_a_server_that_never_answers_is_given_up(grant, monkeypatch):
    monkeypatch.setattr("veille.think.tools.mcp_client.START_SECONDS", 0.05)
    with pytest.raises(OutsideError, match="no answer"):
        await grant("shop", config={"mcp": {"shop": {"command": "sh", "args": ["-c", "cat >/dev/null"]}}})
