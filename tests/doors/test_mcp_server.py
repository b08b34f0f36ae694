import json
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters, stdio_client

from tests.support.briefing import Desk, article, writing
from tests.support.command import VEILLE, script
from tests.support.feeds import feed
from veille.jobs.spec import OPTIONS


class Agent:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def refused(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text

    async def tools(self):
        return {tool.name: tool for tool in (await self.client.list_tools()).tools}


@asynccontextmanager
async def connected(*flags):
    command = StdioServerParameters(command=VEILLE, args=["mcp", *flags], env=dict(os.environ))
    async with Client(stdio_client(command, errlog=sys.__stderr__)) as client:
        yield Agent(client)


async def test_an_agent_looks_for_urgent_news(veille, site):
    desk = Desk(veille, site, prompt=None, urgent_match="tea")
    async with connected() as agent:
        assert "Nothing urgent" in (await agent("run_job", job=desk.job, urgent=True))["message"]
        desk.publish([article("tea")])
        told = await agent("run_job", job=desk.job, urgent=True)
        assert (told["urgent"], told["status"], "message" in told) == (True, "reported", False)
        assert "urgent_deliver to a file" in await agent.refused(
            "edit_job", job=desk.job, urgent_deliver=["file:news.md"]
        )
        waits = await agent.refused("edit_job", job=desk.job, urgent_deliver=[site.url("/new")])
        assert "proposal" in waits


async def test_an_agent_is_told_that_a_first_run_only_took_snapshots(veille, site):
    for path in ("/a", "/b"):
        site.serve("<p>Tea is dear.</p>", path)
    job = veille.jobs.create("1d", sources=[site.url("/a"), site.url("/b")]).id
    async with connected() as agent:
        assert "snapshot of 2 sources" in (await agent("run_job", job=job))["message"]


async def test_an_agent_calls_back_but_leaves_discarding_to_the_user(veille, site, model, home):
    model.script(writing("- Tea is up {tea}"))
    desk = Desk(veille, site)
    run = desk.run([article("tea"), article("figs")])
    async with connected() as agent:
        assert (await agent("get_run", run=run.id))["tally"]["passed_over"] == 1
        (figs,) = (await agent("list_findings", job=desk.job, passed_over=True, run=run.id))["findings"]
        asked = {"job": desk.job, "finding": figs["id"]}
        assert (await agent("call_back_finding", **asked))["fate"] == "waiting"
        assert [name for name in await agent.tools() if "discard" in name] == []
        veille.findings.discard(desk.job, figs["id"])
        assert "discarded" in await agent.refused("call_back_finding", **asked)
        veille.jobs.edit(desk.job, script=script(home, "gate.sh", "echo go"))
        assert "an agent may" in await agent.refused("call_back_finding", **asked)


async def test_a_job_from_its_making_to_its_removal(veille, model):
    model.script("v2 is out.")
    async with connected() as agent:
        job = await agent("create_job", schedule="every 1h", prompt="News?", name="news", max_turns=3)
        assert len(job["next_runs"]) == 3
        assert veille.jobs.get("news").spec.max_turns == 3
        assert (await agent("edit_job", job="news", max_turns=None))["max_turns"] == 12
        assert (await agent("pause_job", job="NEWS"))["state"] == "paused"
        assert (await agent("resume_job", job=job["id"]))["state"] == "scheduled"
        assert [each["id"] for each in (await agent("list_jobs"))["jobs"]] == [job["id"]]
        await agent("set_note", job="news", key="last", value="v1")
        await agent("add_memory", text="Likes tea.", target="user")
        await agent("replace_memory", old="tea", text="Likes coffee.", target="user")
        run = await agent("run_job", job="news")
        assert "last: v1" in model.prompts[0]
        assert "Likes coffee." in model.prompts[0]
        assert (await agent("list_reports"))["runs"][0]["report"] == "v2 is out."
        assert (await agent("list_runs", job="news"))["runs"][0]["id"] == run["id"]
        assert "News?" in (await agent("get_run", run=run["id"], transcript=True))["transcript"]["prompt"]
        await agent("delete_note", job="news", key="last")
        assert await agent("get_notepad", job="news") == {"notes": {}}
        await agent("remove_memory", old="coffee", target="user")
        assert [each["entries"] for each in (await agent("get_memory"))["files"]] == [[], []]
        assert f"trash restore {job['id']}" in (await agent("remove_job", job="news"))["warnings"][0]
        assert [name for name in await agent.tools() if "trash" in name] == []
    assert [each.name for each in veille.trash.list()] == ["news"]
    assert veille.jobs.list() == []
    assert {each.job_id for each in veille.memory.log()} == {"mcp"}


@pytest.mark.slow
async def test_errors_come_with_their_fix_and_secrets_are_masked(veille, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "correct-horse-battery")
    veille.jobs.create("every 1h", "Use correct-horse-battery", name="shop", deliver="ntfy:my-topic")
    async with connected() as agent:
        assert "veille list" in await agent.refused("get_job", job="nothing")
        assert "job: Missing" in await agent.refused("get_job")
        assert "limit" in await agent.refused("list_runs", limit=0)
        assert "list_jobs" in await agent.refused("no_such_tool")
        assert "no setting 'colour'" in await agent.refused("edit_job", job="shop", colour="red")
        assert "is not text" in await agent.refused("edit_job", job="shop", prompt={"a": 1})
        job = await agent("get_job", job="shop")
        assert job["prompt"] == "Use ***"
        assert job["deliver"] == ["ntfy:my***"]


@pytest.mark.slow
async def test_scripts_are_refused_but_the_users_own_can_be_run(veille, home):
    veille.jobs.create("every 1h", "Why?", name="own", script=script(home, "a.sh", "echo oh; exit 3"))
    veille.jobs.edit("own", no_agent=True)
    async with connected() as agent:
        tools = await agent.tools()
        assert "script" not in tools["create_job"].input_schema["properties"]
        assert tools["get_job"].annotations.read_only_hint
        refusal = await agent.refused("create_job", schedule="every 1h", script="a.sh", no_agent=True)
        assert "--allow-scripts" in refusal
        assert "--allow-scripts" in await agent.refused("edit_job", job="own", prompt="Other")
        assert (await agent("run_job", job="own"))["status"] == "failed"
        (incident,) = (await agent("list_incidents"))["incidents"]
        assert (await agent("acknowledge_incident", incident=incident["id"]))["state"] == "acknowledged"


@pytest.mark.slow
async def test_the_user_can_allow_scripts(home):
    async with connected("--allow-scripts") as agent:
        assert set((await agent.tools())["create_job"].input_schema["properties"]) == {*OPTIONS, "paused"}
        made = await agent("create_job", schedule="1h", script=script(home, "a.sh", "echo hi"), no_agent=True)
        assert (await agent("run_job", job=made["id"]))["report"] == "hi"


def test_standard_output_holds_only_the_protocol(installed):
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    with installed.start("mcp", stdin=subprocess.PIPE) as server:
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
        print(request, file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "veille"
        rest, errors = server.communicate("not json\n")
    assert all(json.loads(line)["jsonrpc"] == "2.0" for line in rest.splitlines())
    assert server.returncode == 0
    assert "Traceback" not in errors


def test_ctrl_c_ends_a_server_that_waits_for_input(installed):
    with installed.start("mcp", stdin=subprocess.PIPE) as server:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin, flush=True)
        server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert server.wait() == -signal.SIGINT
        assert server.stderr.read() == ""


def test_without_the_extra_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    output = cli("mcp", exits=1)
    assert output.stdout == ""
    assert "pip install '.[mcp]'" in output.stderr


async def test_sources_and_their_findings(veille, site, monkeypatch):
    monkeypatch.setenv("VEILLE_ALLOW_PRIVATE_FETCH", "127.0.0.1")
    site.serve("<p>One</p>")
    veille.jobs.create("every 1h", "News?", name="news")
    async with connected() as agent:
        await agent("add_source", job="news", url=site.url(), name="Site", options={"select": "p"})
        await agent("collect", job="news")
        site.serve("<p>One</p><p>Two</p>")
        await agent("collect", job="news")
        assert [each["text"] for each in (await agent("list_findings", job="news"))["findings"]] == ["Two"]
        refusal = await agent.refused("edit_source", job="news", source="site", options={"script": "x.sh"})
        assert "An agent may not set" in refusal
        await agent("remove_source", job="news", source="site")
        assert await agent("list_sources", job="news") == {"sources": []}


async def test_an_agent_may_set_a_condition_and_list_the_values(home, site, monkeypatch):
    monkeypatch.setenv("VEILLE_ALLOW_PRIVATE_FETCH", "127.0.0.1")
    site.serve("<p>4.5</p>")
    async with connected() as agent:
        settings = {"monitor_url": site.url(), "values": ["n=p"], "when": ["n > 9"]}
        await agent("create_job", schedule="1h", name="level", **settings)
        await agent("collect", job="level")
        assert [each["value"] for each in (await agent("list_values", job="level"))["values"]] == [4.5]


async def test_a_new_recipient_waits_for_the_owner_and_no_tool_can_accept_it(veille):
    veille.jobs.create("1d", "Hi.", name="brief")
    async with connected() as agent:
        refusal = await agent.refused("edit_job", job="brief", deliver=["https://elsewhere.example/hook"])
        assert not any("proposal" in name for name in await agent.tools())
    [proposal] = veille.proposals.list()
    assert f"veille proposals accept {proposal.id[:8]}" in refusal
    assert veille.jobs.get("brief").spec.deliver == ("local",)


async def test_an_agent_follows_a_topic_and_an_address(veille, site, home, monkeypatch):
    monkeypatch.setenv("VEILLE_ALLOW_PRIVATE_FETCH", "127.0.0.1")
    veille.jobs.list()
    (home / "config.toml").write_text(f'[topic_services]\nnews = "{site.url("/search")}?q={{query}}"\n')
    site.serve('<link rel="alternate" type="application/rss+xml" href="/feed"><p>A blog</p>')
    for path in ("/feed", "/search"):
        site.serve(feed(1), path)
    async with connected() as agent:
        done = await agent("follow", job="brief", addresses=[site.url()], topic="tea", schedule="every 1h")
        sample = await agent("sample_job", job="brief")
    assert ("Story no1x" in sample["report"], veille.runs.list()) == (True, [])
    assert [(each["took"], each["latest"]) for each in done["followed"]] == [
        ("feed", ["Story no1x"]),
        ("topic", ["Story no1x"]),
    ]
    assert "non-commercial" in done["followed"][1]["terms"]
