"""/metrics, in Prometheus's text format. No label names a job, so the series are the same for any home."""

from collections.abc import Iterator, Mapping
from typing import get_args

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from veille.doors.web.routes import Api
from veille.doors.web.schemas import TEXT, described
from veille.records import JobState, Overview, Status
from veille.records.usage import Tallies

router = APIRouter()


@router.get("/metrics", response_class=PlainTextResponse, **described(TEXT, media_type="text/plain"))
def get_metrics(veille: Api) -> PlainTextResponse:
    """For Prometheus."""
    text = "".join(_families(veille.status(), veille.tallies()))
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")


def _families(now: Overview, tallies: Tallies) -> Iterator[str]:
    states = {state: getattr(now, state) for state in get_args(JobState)}
    endings = {name: tallies.last_statuses.get(name, 0) for name in get_args(Status) if name != "running"}
    incidents = {state: tallies.incidents.get(state, 0) for state in ("open", "acknowledged")}
    usage = tallies.usage
    tokens = {"input": usage.input_tokens, "output": usage.output_tokens}
    yield _family("daemon_running", "Whether a daemon or a worker is alive.", int(now.daemon_running))
    yield _family("jobs", "Jobs, by state.", states, "state")
    yield _family("jobs_by_last_status", "Jobs, by how their last run ended.", endings, "status")
    yield _family("jobs_failing", "Scheduled jobs whose last run went wrong.", now.failing)
    yield _family("runs_in_progress", "Runs under way.", now.running)
    yield _family("incidents", "Incidents that are not resolved.", incidents, "state")
    yield _family("pending_messages", "Messages that wait to be delivered.", now.pending_messages)
    if now.next_run_at:
        yield _family("next_run_timestamp_seconds", "When the next run is due.", now.next_run_at.timestamp())
    if tallies.last_run_at:
        yield _family("last_run_timestamp_seconds", "When a job last ran.", tallies.last_run_at.timestamp())
    yield _family("model_calls_total", "Calls to a model.", usage.model_calls)
    yield _family("unpriced_calls_total", "Calls whose price is not known.", usage.unpriced_calls)
    yield _family("saved_calls_total", "Calls that a monitor saved.", usage.saved_calls)
    yield _family("tokens_total", "Tokens, by direction.", tokens, "direction")
    yield _family("cost_usd_total", "The cost of the calls whose price is known.", usage.cost_usd or 0)


def _family(name: str, meaning: str, value: float | Mapping[str, float], label: str = "") -> str:
    kind = "counter" if name.endswith("_total") else "gauge"
    if isinstance(value, Mapping):
        samples = "".join(f'veille_{name}{{{label}="{key}"}} {each}\n' for key, each in value.items())
    else:
        samples = f"veille_{name} {value}\n"
    return f"# HELP veille_{name} {meaning}\n# TYPE veille_{name} {kind}\n{samples}"
