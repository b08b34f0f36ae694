"""A dry run: show what a run would send, and change, spend and send nothing."""

from dataclasses import replace
from zoneinfo import ZoneInfo

from veille.check import waiting
from veille.check.round import CheckRound
from veille.deliver.targets import LOCAL, expand
from veille.health.preflight import blocking_errors
from veille.jobs.durations import parse_duration
from veille.jobs.source import Source
from veille.masking.redact import redact_target, source_label, without_prompt_secrets
from veille.records import Job, Preview, Run
from veille.records.findings import Excerpt, News, Report
from veille.records.sources import BlindSpot
from veille.report import choosing
from veille.report.digest import with_notes, with_warnings, write_digest
from veille.report.recalling import for_the_writer, is_shared_digest, shared_digest
from veille.run.briefing import SourceInput, brief
from veille.runtime.context import Context
from veille.settings import Settings
from veille.sources.retrievers import RETRIEVERS
from veille.think.providers import model_label
from veille.think.tools import tool_names
from veille.util.language import speaking
from veille.util.text import counted


async def preview(context: Context, job: Job, *, force: bool) -> Preview:
    """A monitored page is fetched. Scripts are not run, since they may change things."""
    spec, settings = job.spec, context.home.settings()
    notes = [
        f"A run would be blocked: {error}"
        for error in blocking_errors(context.db, job, settings, context.now())
    ]
    news, blind_spots = await _sense(context, job, settings, notes, force=force)
    with speaking(settings.language(spec.language)):
        if is_shared_digest(job):
            told, _ = shared_digest(context.db, job, news, settings)
        else:
            told = Report(None) if spec.script else write_digest(news, ZoneInfo(spec.timezone))
        digest = with_warnings(with_notes(told.text, news, told.waiting), blind_spots.values())
    targets = tuple(map(redact_target, expand(spec.deliver, settings))) or (LOCAL,)
    for what, given in (("Urgent reports", spec.urgent_deliver), ("Alerts", spec.failure_deliver)):
        if given:
            places = ", ".join(map(redact_target, expand(given, settings))) or LOCAL
            notes.append(f"{what} would go to {places}.")
    if not spec.uses_model:
        notes.append("This job calls no model." + (f" It would report:\n{digest}" if digest else ""))
        return Preview(job_id=job.id, targets=targets, notes=tuple(notes))
    output = spec.script and f"[the output of {spec.script}, which a dry run does not start]"
    if not spec.read_all and choosing.is_too_much(news):
        count = counted(len(news.findings), "finding")
        notes.append(f"The {count} do not fit in one request, so the model would first choose among them.")
    briefing = brief(
        context,
        job,
        Run(id="", job_id=job.id, started_at=context.now()),
        settings,
        SourceInput(output, for_the_writer(context.db, job, news)),
    )
    return Preview(
        job_id=job.id,
        model=model_label(spec, settings),
        system_prompt=briefing.system,
        prompt=without_prompt_secrets(briefing.user, spec.prompt),
        tools=(*(tool.__name__ for tool in briefing.tools), *tool_names(spec, settings)),
        targets=targets,
        notes=(*notes, *(briefing.memory.warnings if briefing.memory else ())),
    )


async def _sense(
    context: Context, job: Job, settings: Settings, notes: list[str], *, force: bool
) -> tuple[News, dict[str, BlindSpot]]:
    """What a run would have to tell. `notes` gains what it would do instead."""
    checks = CheckRound(context, job, settings, dry=True)
    scripts = [each for each in checks.sources if RETRIEVERS[each.kind].runs_a_program]
    seconds = parse_duration(job.spec.timeout).total_seconds()
    await checks.check(seconds=seconds, force=force, is_due=lambda source, _: source not in scripts)
    with checks.rehearsed():
        news, blind_spots = checks.news(), waiting.blind_spots(context.db, job, checks.sources)
    fails = checks.total_failure and not (news.findings or scripts)
    for each in news.unchecked:
        is_only = fails and len(checks.sources) == 1
        notes.append(
            f"A run would fail: {each.error}" if is_only else f"{each.source} cannot be checked: {each.error}"
        )
    if checks.is_unchanged(news) and not (fails or scripts):
        which = "The source is" if len(checks.sources) == 1 else "The sources are"
        is_choosy = any(source.when or source.match or source.skip for source in checks.sources)
        why = "No change passes the job's conditions and words" if is_choosy else f"{which} unchanged"
        notes.append(f"{why}, so a run would stop there.")
    return replace(news, excerpts=[*news.excerpts, *map(_not_started, scripts)]), blind_spots


def _not_started(script: Source) -> Excerpt:
    line = f"[the change in the output of {script.address}, which a dry run does not start]"
    return Excerpt(source=source_label(script), reason="context", lines=[line], total=1)
