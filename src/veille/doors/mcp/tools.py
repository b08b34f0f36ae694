"""The server's tools. A signature is a tool's schema, and a docstring is what the client's model reads."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from veille import Job, Veille, to_json
from veille.doors.outcomes import nothing_urgent, only_snapshots, sample_ending
from veille.jobs.source_list import keys_named
from veille.records.memory import MemoryName

if TYPE_CHECKING:
    from veille.assistant.delegate import Delegate

MAX_RUNS = 100
MAX_JOBS = 200

Tool = Callable[..., object]
JobRef = Annotated[str, Field(description="A job's id, the start of one, or its name.")]
SourceRef = Annotated[str, Field(description="A source's name, its address, or its number from 1.")]
SourceOptions = Annotated[
    dict[str, Any] | None, Field(description="Settings for this source alone, such as select or match.")
]
Services = Annotated[
    Sequence[str], Field(description="news (the default), hn, arxiv, reddit, searxng, or the user's own.")
]
Time = Annotated[str | None, Field(description="Like 2027-01-31, 2027-01 or 7d. A day counts whole.")]
Limit = Annotated[int, Field(ge=1, le=MAX_RUNS)]

_LISTED = ("id", "name", "schedule", "timezone", "state", "next_run_at", "last_status")


def job_tools(veille: Veille, delegate: "Delegate") -> list[Tool]:
    def list_jobs(all: bool = False, offset: Annotated[int, Field(ge=0)] = 0) -> object:
        """List jobs in short, oldest first; with `all`, completed ones too. `offset` pages on."""
        found = veille.jobs.list(all=all)
        page = to_json(found[offset : offset + MAX_JOBS])
        return {"jobs": [{name: job[name] for name in _LISTED} for job in page], "total": len(found)}

    def get_job(job: JobRef) -> object:
        """A job with all its settings, its next runs, and what would block it."""
        return described(veille.jobs.get(job))

    def create_job(schedule: str, paused: bool = False, **settings: Any) -> object:
        """Make a job. It needs a schedule, and a prompt or a monitor."""
        return described(delegate.create({"schedule": schedule, **settings}, paused=paused))

    def edit_job(job: JobRef, **settings: Any) -> object:
        """Change the settings that are given. null restores a default."""
        return described(delegate.edit(job, settings))

    def pause_job(job: JobRef, reason: str | None = None) -> object:
        """Stop scheduling a job until it is resumed."""
        return veille.jobs.pause(job, reason)

    def resume_job(job: JobRef) -> object:
        """Put a job back on its schedule."""
        return described(veille.jobs.resume(job))

    def remove_job(job: JobRef) -> object:
        """Move a job to the trash, with its runs and notes. The user can put it back."""
        removed = veille.jobs.remove(job)
        return {**to_json(removed), "warnings": removed.edit_warnings}

    def described(job: Job) -> object:
        warnings = veille.jobs.warnings(job)
        if job.state == "scheduled" and not veille.daemon_running():
            warnings.append(
                "No daemon is running. The user must start `veille serve`, or call `veille tick`."
            )
        return {**to_json(job), "next_runs": veille.jobs.upcoming(job), "warnings": warnings}

    return [list_jobs, get_job, create_job, edit_job, pause_job, resume_job, remove_job]


def run_tools(veille: Veille) -> list[Tool]:
    def run_job(job: JobRef, force: bool = False, urgent: bool = False) -> object:
        """Run a job now, deliver its report and return the run. `force`: even if its source is unchanged.

        `urgent`: tell only what the job's urgent settings say cannot wait.
        """
        run = veille.runs.now(job, force=force, urgent=urgent)
        said = nothing_urgent(run) or only_snapshots(run)
        return {**to_json(run), "message": said} if said else run

    def sample_job(job: JobRef) -> object:
        """Try a job on the newest entries that its sources hold. Only its cost is kept. Nothing is sent."""
        sample = veille.runs.sample(job)
        return {**to_json(sample), "message": sample_ending(sample)}

    def list_runs(job: JobRef | None = None, limit: Limit = 20) -> object:
        """The latest runs of one job or of all, newest first."""
        return {"runs": veille.runs.list(job, limit=limit)}

    def list_reports(
        job: JobRef | None = None, limit: Limit = 20, unread: bool = False, before: str | None = None
    ) -> object:
        """The latest runs that have a report, newest first. Pass `next` as `before` for older ones."""
        found = veille.inbox.list(job, unread=unread, limit=limit + 1, before=before)
        return {"runs": found[:limit], "next": found[limit - 1].id if found[limit:] else None}

    def search_reports(
        query: str,
        job: JobRef | None = None,
        since: Time = None,
        until: Time = None,
        limit: Limit = 20,
        before: int | None = None,
    ) -> object:
        """Find reports and findings by their words, newest first. Pass `next` as `before` for older ones.

        A finding reached the user only if its `fate` is told.
        """
        return veille.archive.search(query, job=job, since=since, until=until, limit=limit, before=before)

    def get_run(run: str, transcript: bool = False) -> object:
        """A run by its id; with `transcript`, also its prompt, tool calls and diff."""
        found = veille.runs.get(run)
        return {**to_json(found), "transcript": veille.runs.transcript(found.id)} if transcript else found

    def list_incidents(state: Literal["open", "acknowledged", "resolved", "all"] = "open") -> object:
        """The ways in which jobs are broken, the latest first."""
        return {"incidents": veille.incidents.list(state)}

    def acknowledge_incident(incident: str) -> object:
        """Stop the reminders for one incident."""
        return veille.incidents.ack(incident)

    running: list[Tool] = [run_job, sample_job]
    return [*running, list_runs, list_reports, search_reports, get_run, list_incidents, acknowledge_incident]


def source_tools(veille: Veille, delegate: "Delegate") -> list[Tool]:
    def list_sources(job: JobRef) -> object:
        """What a job watches, with how the last check of each source went."""
        return {"sources": veille.sources.list(job)}

    def add_source(job: JobRef, url: str, name: str | None = None, options: SourceOptions = None) -> object:
        """Watch exactly this page, feed or document. `follow` finds a site's feed."""
        return delegate.sources.add(job, **keys_named(options or {}) | {"url": url, "name": name})

    def follow(
        job: JobRef,
        addresses: Sequence[str] = (),
        topic: str | None = None,
        via: Services = (),
        schedule: str | None = None,
    ) -> object:
        """Add the feed of each address, or else its page; or a standing search for the words of `topic`.

        With a `schedule`, a job that is missing is made. Tell the user the `terms` in the answer.
        """
        return delegate.sources.follow(job, *addresses, topic=topic, via=via, schedule=schedule)

    def edit_source(job: JobRef, source: SourceRef, options: SourceOptions) -> object:
        """Change a source's url, name or options. An option that is null follows the job's."""
        return delegate.sources.edit(job, source, **keys_named(options or {}))

    def remove_source(job: JobRef, source: SourceRef) -> object:
        """Move a source to the trash. What it has found still waits."""
        return delegate.sources.remove(job, source)

    def collect(job: JobRef) -> object:
        """Check a job's sources now, with no model and no report. What is found waits for its next run."""
        found = veille.findings.collect(job)
        return {"findings": found[:MAX_RUNS], "total": len(found)}

    def list_findings(
        job: JobRef, all: bool = False, passed_over: bool = False, run: str | None = None, limit: Limit = 20
    ) -> object:
        """What waits for a job's next run; or the latest of `all`, or those `passed_over` and never told."""
        return {"findings": veille.findings.list(job, all=all, passed_over=passed_over, run=run, limit=limit)}

    def call_back_finding(job: JobRef, finding: str) -> object:
        """Have the job's next report tell a finding that was left out. `finding` is its id."""
        return delegate.call_back(job, finding)

    def list_values(job: JobRef, name: str | None = None, limit: Limit = 20) -> object:
        """The latest changes of the values that a job follows, such as a price, oldest first."""
        return {"values": veille.values.list(job, name=name, limit=limit)}

    sources: list[Tool] = [list_sources, follow, add_source, edit_source, remove_source]
    return [*sources, collect, list_findings, call_back_finding, list_values]


def recall_tools(veille: Veille, delegate: "Delegate") -> list[Tool]:
    def get_notepad(job: JobRef) -> object:
        """The notes that a job keeps between runs."""
        return {"notes": veille.notepads.list(job)}

    def set_note(job: JobRef, key: str, value: str) -> object:
        """Save a note for a job's next runs."""
        delegate.set_note(job, key, value)
        return {"message": "Saved."}

    def delete_note(job: JobRef, key: str) -> object:
        """Delete one of a job's notes."""
        delegate.set_note(job, key, None)
        return {"message": "Deleted."}

    def get_memory() -> object:
        """What every job remembers: "user" is about the user, "memory" about anything else."""
        return {"files": veille.memory.show()}

    def add_memory(text: str, target: MemoryName = "memory") -> object:
        """Remember a lasting fact, for every job."""
        return {"message": delegate.change_memory(lambda draft: draft.add(target, text))}

    def replace_memory(old: str, text: str, target: MemoryName = "memory") -> object:
        """Replace the one entry that contains `old`."""
        return {"message": delegate.change_memory(lambda draft: draft.replace(target, old, text))}

    def remove_memory(old: str, target: MemoryName = "memory") -> object:
        """Remove the one entry that contains `old`."""
        return {"message": delegate.change_memory(lambda draft: draft.remove(target, old))}

    return [get_notepad, set_note, delete_note, get_memory, add_memory, replace_memory, remove_memory]
