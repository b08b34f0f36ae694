"""Use the importable veille through each of its doors, and note the fields of every answer."""

import dataclasses
import json
import os
import re
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

from tests.releases.servers import first_json, http_client, mcp_client
from tests.support.cli import InProcess
from tests.support.feeds import feed
from tests.support.model import calls
from tests.support.shops import shop
from veille import Job, Veille

TYPES = (bool, int, float, str, bytes, datetime, Path, dict, list, tuple)
JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", dict: "object", list: "array"}
TOLD = "- The harbour bridge closes on Saturday."
HERMES_JOB = {
    "id": "0123456789ab",
    "name": "imported",
    "prompt": "What is new?",
    "schedule": {"kind": "interval", "minutes": 600},
    "deliver": "a-service-that-veille-lacks",
}


def fields(value, *, as_json=True):
    """Each path in a value, such as ".deliveries[].state", with the types that were found there."""
    found = {}

    def visit(value, path):
        types = found.setdefault(path or "the answer", set())
        kind = next((each for each in TYPES if isinstance(value, each)), None)
        if kind:
            types.add(JSON_TYPES[kind] if as_json else kind.__name__)
        if kind is dict:
            children = [(f".{key}", each) for key, each in value.items()]
        elif kind in (list, tuple):
            children = [("[]", each) for each in value]
        elif kind or value is None:
            children = []
        else:  # a record, whose class may have any name
            children = [(f".{name}", getattr(value, name)) for name in _public_fields(value)]
        for step, child in children:
            visit(child, path + step)

    visit(value, "")
    return {path: {"types": sorted(types)} for path, types in found.items()}


def _public_fields(record):
    """The fields that `--json` prints, and a job's name."""
    declared = dataclasses.fields(record) if dataclasses.is_dataclass(record) else ()
    shown = [each.name for each in declared if each.metadata.get("json") != "private"]
    return [*shown, "name"] if isinstance(record, Job) else shown


def prepare(veille, site, model):
    """Fill a home so that no list is empty. Returns a run with a tool call, a delivery and a repeat."""
    far = "2099-01-01T07:00"  # so that the daemon runs nothing by itself
    site.serve("<nav><a href='/'>Home</a></nav><p>Read <a href='/a'>this</a>.</p><p>Posted 3 hours ago</p>")
    veille.jobs.create(far, name="page", monitor_url=site.url())
    veille.runs.now("page")
    veille.jobs.create(far, name="broken", monitor_url=site.url("/missing"))
    veille.runs.now("broken")
    veille.jobs.create(far, "What is new?", name="news", continuity=True, deliver=site.url("/hook"))
    _prepare_sources(veille, site, far)
    site.post_status = 503
    model.script(TOLD, calls("notepad_set", key="seen", value="1"), f"{TOLD}\n- A comet is due in May.")
    veille.runs.now("news")
    run = veille.runs.now("news")
    model.default = "Nothing much."
    veille.memory.add("The vendor ships on Tuesdays.")

    Path("hermes/cron").mkdir(parents=True)
    Path("hermes/cron/jobs.json").write_text(json.dumps({"jobs": [HERMES_JOB]}))
    Path("jobs.yaml").write_text("jobs:\n- {name: page, schedule: every 9h, prompt: Hello}\n")
    return run


def _prepare_sources(veille, site, schedule):
    """A job with a report, a finding that waits, a value, a hook and feedback."""
    site.serve(shop(349), "/kettle")
    kettle = {"url": site.url("/kettle"), "name": "Kettle", "when": ["price < 300"]}
    veille.jobs.create(schedule, name="brief", sources=[site.url("/feed"), kettle])
    for number, step in enumerate((veille.findings.collect, veille.runs.now, veille.findings.collect)):
        site.serve(feed(number), "/feed")
        step("brief")
    veille.hooks.create("brief")
    veille.feedback.add("brief", "Shorter, please.")
    Path("feeds.opml").write_text(f'<opml><outline text="More" xmlUrl="{site.url("/more")}"/></opml>')


def no_service_manager():
    """Keep `service` from finding this machine's systemd or launchd, and from writing among its files."""
    folder = str(Path.cwd())
    return patch.dict(os.environ, PATH=folder, HOME=folder, XDG_CONFIG_HOME=folder)


def python_answers(site, model):
    from veille.doors.hermes import read_hermes

    found = {}
    with Veille() as veille:
        run = prepare(veille, site, model)

        def call(path, *arguments, on=veille, **keywords):
            method = on
            for name in path.rpartition("().")[2].split("."):
                method = getattr(method, name)
            value = method(*arguments, **keywords)
            found.setdefault(f"Veille.{path}", fields(value, as_json=False))
            return value

        _python_reading(call, run)
        _python_changing(call, site)
        _python_sources_and_inbox(call, site, run)
        call("carry_over", read_hermes("hermes"))
        delegate = veille.delegate("an agent")
        call("delegate().create", {"schedule": "every 9h", "prompt": "Hi", "name": "theirs"}, on=delegate)
        call("delegate().edit", "theirs", {"prompt": "Hello"}, on=delegate)
        call("delegate().change_memory", lambda draft: draft.add("memory", "Tea at four."), on=delegate)
        model.script(calls("pause_job", job="page"), "It stays as it is.")
        call("chat().say", "Pause the page.", on=veille.chat())
        with no_service_manager():
            for method in ("text", "install", "status", "uninstall"):
                call(f"service().{method}", on=veille.service("systemd"))
        call("backups.create", "backup.tar.gz")
        call("backups.restore", "backup.tar.gz")
    return found


def _python_reading(call, run):
    for path in ("now", "status", "doctor", "usage", "tallies", "daemon_running", "jobs.list", "jobs.names"):
        call(path)
    for path in ("runs.list", "runs.reports", "outbox.list", "memory.show", "memory.log", "job_files.export"):
        call(path)
    for path in ("runs.preview", "notepads.list", "ledger.list", "job_files.document"):
        call(path, "news")
    job = call("jobs.get", "news")
    call("jobs.upcoming", job)
    call("jobs.warnings", job)
    call("next_times", "every 1h")
    call("runs.get", run.id)
    call("runs.transcript", run.id)
    call("runs.with_deliveries", [run])
    call("monitors.check", "page")
    call("notepads.get", "news", "seen")


def _python_changing(call, site):
    call("incidents.ack", call("incidents.list")[0].id)
    call("job_files.apply", "jobs.yaml", dry_run=True)
    call("jobs.watch", site.url("/other"), every="9h")
    call("jobs.create", "every 9h", "Hello", name="extra")
    call("jobs.edit", "extra", prompt="Hi")
    call("jobs.pause", "extra", "On holiday")
    call("jobs.resume", "extra", run_now=True)
    call("tick")
    call("runs.now", "extra")
    call("jobs.remove", "extra")
    call("outbox.retry")
    call("ledger.forget", "news", "harbour")
    call("memory.add", "Likes tea.")
    call("memory.replace", "tea", "Likes coffee.")
    call("memory.remove", "coffee")
    call("memory.undo")


def _python_sources_and_inbox(call, site, run):
    for path in ("sources.list", "findings.list", "values.list", "values.conditions", "values.csv"):
        call(path, "brief")
    for path in ("hooks.get", "feedback.list", "jobs.search", "jobs.next_runs", "inbox.list", "inbox.unread"):
        call(path, "brief")
    site.serve(feed(9), "/feed")
    call("findings.collect", "brief")
    call("runs.findings", call("runs.reports", "brief")[0].id)
    call("sources.add", "brief", site.url("/added"), name="Added")
    call("sources.edit", "brief", "Added", select="main")
    call("sources.remove", "brief", "Added")
    call("import_opml", Path("feeds.opml").read_bytes(), "brief")
    call("filters.add", "page", call("filters.offer", "page", "Read this.", "ignore").offers[0].filter)
    call("archive.search", "comet")
    call("inbox.neighbours", run.id)
    call("inbox.mark_read", run.id)
    call("feedback.items", run.id)
    call("follow_ups.ask", run.id, "When is it due?")
    call("follow_ups.list", run.id)


# In this order. A word in capitals stands for a value that only the tour knows.
COMMAND_LINES = """
    list; cron list --all; show news; next @daily; export news; apply jobs.yaml --dry-run; completion bash
    runs; runs news; log RUN; run news --dry-run; check page; check URL --all; outbox; outbox list news
    incidents; usage; usage news; status; doctor; incidents ack INCIDENT
    create @yearly Hello --name extra; edit extra --prompt Hi; pause extra; resume extra --run-now; tick
    run extra; remove extra; outbox retry; import hermes hermes --dry-run; import hermes hermes
    notepad news; notepad news list; notepad news get seen; notepad news set a b; notepad news delete a
    reported news; reported news list; reported news forget harbour; reported news forget --all
    memory; memory show; memory add tea; memory replace tea coffee; memory remove coffee; memory log
    source brief list; findings brief; collect brief; values brief; hook brief; feedback brief; reports
    source brief add URL; source brief edit URL --name Page; source brief remove Page; search comet; read RUN
    import opml feeds.opml --job brief
    memory undo; chat Hello; backup backup.tar.gz; restore backup.tar.gz
"""
SERVICE_LINES = ("install --print", "install", "status", "uninstall")


def command_answers(site, model):
    with Veille() as veille:
        values = {"RUN": prepare(veille, site, model).id, "URL": site.url()}
        values["INCIDENT"] = veille.incidents.list()[0].id

    def answer(line):
        status, output = InProcess().execute([*(values.get(word, word) for word in line.split()), "--json"])
        assert output.stdout, f"veille {line} --json printed nothing: {output.stderr}"
        return fields(json.loads(output.stdout)) | {"the exit status": {"value": status}}

    lines = re.split(r"\s*[;\n]\s*", COMMAND_LINES.strip())
    found = {f"veille {line} --json": answer(line) for line in lines}
    with no_service_manager():
        for line in SERVICE_LINES:
            found[f"veille service {line} --json"] = answer(f"service {line} --manager systemd")
    found["veille watch URL --json"] = fields(first_json("watch", site.url()))
    return found


API_READS = """
    jobs jobs/news jobs/news/runs jobs/news/notepad jobs/news/notepad/seen jobs/missing runs runs/{run}
    reports incidents status usage outbox reports/unread search?q=comet runs/{run}/follow-ups
    jobs/brief/sources jobs/brief/findings jobs/brief/values jobs/brief/values.csv jobs/brief/hook
    jobs/brief/feedback
"""
PAGES = """
    /healthz /feed.atom /metrics / /jobs /jobs/new /jobs/news /jobs/news/edit /jobs/news/delete /reports
    /runs/{run} /memory /incidents /usage
"""
API_CHANGES = [
    ("POST /api/jobs", {"name": "extra", "schedule": "every 9h", "prompt": "Hello"}),
    ("PATCH /api/jobs/extra", {"prompt": "Hi"}),
    ("PATCH /api/jobs/news", {"schedule": "no schedule at all"}),
    ("POST /api/jobs/extra/pause", {"reason": "On holiday"}),
    ("POST /api/jobs/extra/resume", {}),
    ("POST /api/jobs/page/run", {"force": True}),
    ("PUT /api/jobs/extra/notepad/a", {"value": "b"}),
    ("DELETE /api/jobs/extra/notepad/a", None),
    ("DELETE /api/jobs/extra", None),
    ("POST /api/incidents/{incident}/ack", None),
    ("POST /api/jobs/brief/collect", None),
    ("PATCH /api/jobs/brief/sources/1", {"name": "Feed"}),
    ("DELETE /api/jobs/brief/sources/Feed", None),
    ("POST /api/runs/{run}/follow-ups", {"message": "When is it due?"}),
]


def http_answers(site, model):
    with Veille() as veille:
        values = {"run": prepare(veille, site, model).id, "incident": veille.incidents.list()[0].id}
    reads = [*(f"/api/{path}" for path in API_READS.split()), *PAGES.split()]
    found = {}
    with http_client() as client:
        for request, body in [*((f"GET {path}", None) for path in reads), *API_CHANGES]:
            answer = client.request(*request.format(**values).split(), json=body, follow_redirects=True)
            media_type = answer.headers["Content-Type"].partition(";")[0]
            found[request] = {"the response": {"status": answer.status_code, "media type": media_type}}
            if media_type == "application/json":
                found[request] |= fields(answer.json())
        metrics = re.findall(r"^# TYPE (\w+) (\w+)", client.get("/metrics").text, re.MULTILINE)
        found["GET /metrics"] |= {name: {"type": kind} for name, kind in metrics}
        found["veille link --json"] = fields(InProcess().json("link"))
    return found


def tool_answers(site, model):
    with Veille() as veille:
        run, incident = prepare(veille, site, model).id, veille.incidents.list()[0].id
    news, extra = {"job": "news"}, {"job": "extra"}
    asked = {
        **{name: {} for name in ("list_jobs", "list_runs", "list_reports", "list_incidents", "get_memory")},
        **{name: {"job": "brief"} for name in ("list_sources", "list_findings", "list_values", "collect")},
        "get_job": news,
        "get_notepad": news,
        "get_run": {"run": run, "transcript": True},
        "run_job": {"job": "page"},
        "create_job": {"name": "extra", "schedule": "every 9h", "prompt": "Hello"},
        "edit_job": extra | {"prompt": "Hi"},
        "set_note": extra | {"key": "a", "value": "b"},
        "delete_note": extra | {"key": "a"},
        **dict.fromkeys(("pause_job", "resume_job", "remove_job"), extra),
        "add_memory": {"text": "Likes tea."},
        "replace_memory": {"old": "tea", "text": "Likes coffee."},
        "remove_memory": {"old": "coffee"},
        "acknowledge_incident": {"incident": incident},
    }
    found = {}
    with mcp_client() as ask:
        for name, arguments in asked.items():
            result = ask("tools/call", name=name, arguments=arguments)
            assert not result.get("isError"), result
            found[name] = fields(result["structuredContent"])
    return found


def copy_answers(url):
    """`db copy` needs an empty PostgreSQL database, which the other tours do without."""
    command = InProcess()
    command("create", "every 9h", "Hello")
    answer = command.json("db", "copy", url) | {"rows": {}}  # the names of the tables are no promise
    return {"veille db copy URL --json": fields(answer)}


TOURS = {"python": python_answers, "commands": command_answers, "routes": http_answers, "tools": tool_answers}
