"""A dry run: show what a run would send, and change, spend and send nothing."""

import asyncio
from dataclasses import replace
from zoneinfo import ZoneInfo

from veille.changes.digest import write_digest
from veille.changes.monitor import CheckResult
from veille.deliver.targets import LOCAL, expand
from veille.errors import VeilleError
from veille.health.preflight import blocking_errors
from veille.jobs.source import Source
from veille.records import Job, Preview, Run
from veille.records.findings import Excerpt, News, Unchecked
from veille.redact import redact_target, source_label
from veille.run import waiting
from veille.run.briefing import SourceInput, brief
from veille.run.checks import look
from veille.runtime.context import Context
from veille.settings import Settings
from veille.store import sources
from veille.think.providers import model_label
from veille.think.tools import tool_names


async def preview(context: Context, job: Job, *, force: bool) -> Preview:
    """A monitored page is fetched. Scripts are not run, since they may change things."""
    spec, settings = job.spec, context.home.settings()
    notes = [
        f"A run would be blocked: {error}"
        for error in blocking_errors(context.db, job, settings, context.now())
    ]
    news = await _news(context, job, settings, notes, force=force)
    digest = None if spec.script else write_digest(news, ZoneInfo(spec.timezone)).text
    targets = tuple(map(redact_target, expand(spec.deliver, settings))) or (LOCAL,)
    if spec.failure_deliver:
        alerted = ", ".join(map(redact_target, expand(spec.failure_deliver, settings))) or LOCAL
        notes.append(f"Alerts would go to {alerted}.")
    if not spec.uses_model:
        notes.append("This job calls no model." + (f" It would report:\n{digest}" if digest else ""))
        return Preview(job_id=job.id, targets=targets, notes=tuple(notes))
    output = spec.script and f"[the output of {spec.script}, which a dry run does not start]"
    briefing = brief(
        context,
        job,
        Run(id="", job_id=job.id, started_at=context.now()),
        settings,
        SourceInput(output, news),
    )
    return Preview(
        job_id=job.id,
        model=model_label(spec, settings),
        system_prompt=briefing.system,
        prompt=briefing.user,
        tools=(*(tool.__name__ for tool in briefing.tools), *tool_names(spec, settings)),
        targets=targets,
        notes=tuple(notes),
    )


async def _news(context: Context, job: Job, settings: Settings, notes: list[str], *, force: bool) -> News:
    """What waits, and what a check would add to it. `notes` gains what a run would do instead."""
    db, watched = context.db, job.spec.all_sources()
    news = waiting.news_for(db, job, watched)
    found = [*news.findings, *waiting.unadopted(db, job, settings, context.now())]
    excerpts = {each.source: each for each in news.excerpts}
    unchecked = []
    pages = [source for source in watched if source.monitor_url]
    results = await asyncio.gather(*(_look(context, job, source, settings, force) for source in pages))
    for source, seen in zip(pages, results, strict=True):
        name = source_label(source)
        if isinstance(seen, str):
            unchecked.append(Unchecked(name, seen))
            notes.append(
                f"A run would fail: {seen}" if len(watched) == 1 else f"{name} cannot be checked: {seen}"
            )
            continue
        found += seen.findings
        is_quiet = seen.is_first and len(watched) > 1
        if excerpt := seen.whole if seen.findings else None if is_quiet else seen.top:
            excerpts[name] = (
                excerpts[name] if name in excerpts and excerpts[name].reason == "first" else excerpt
            )
    for source in watched:
        if source.monitor_script:
            line = f"[the change in the output of {source.monitor_script}, which a dry run does not start]"
            name = source_label(source)
            excerpts.setdefault(name, Excerpt(source=name, reason="context", lines=[line], total=1))
    if watched and not (found or excerpts or len(unchecked) == len(watched)):
        which = "The source is" if len(watched) == 1 else "The sources are"
        is_choosy = any(source.when or source.match or source.skip for source in watched)
        why = "No change passes the job's conditions and words" if is_choosy else f"{which} unchanged"
        notes.append(f"{why}, so a run would stop there.")
    return replace(news, findings=found, excerpts=list(excerpts.values()), unchecked=unchecked)


async def _look(
    context: Context, job: Job, source: Source, settings: Settings, force: bool
) -> CheckResult | str:
    """The result, or the error."""
    try:
        return await look(
            context, job, source, sources.get(context.db, job.id, source.key), settings, force=force
        )
    except VeilleError as error:
        return waiting.redacted_error(str(error), job, settings)
