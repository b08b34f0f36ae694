"""A dry run: show what a run would send, and change, spend and send nothing."""

from veille.deliver.targets import LOCAL, expand
from veille.errors import VeilleError
from veille.health.preflight import blocking_errors
from veille.records import Job, Preview, Run
from veille.redact import redact_target
from veille.run.briefing import SourceInput, brief
from veille.run.pipeline import observe_job
from veille.runtime.context import Context
from veille.think.providers import model_label
from veille.think.tools import tool_names
from veille.think.tools.outside import without_secrets


async def preview(context: Context, job: Job, *, force: bool) -> Preview:
    """A monitored page is fetched. Scripts are not run, since they may change things."""
    spec, settings = job.spec, context.home.settings()
    notes = [
        f"A run would be blocked: {error}"
        for error in blocking_errors(context.db, job, settings, context.now())
    ]
    change = digest = None
    if spec.monitor_url:
        try:
            seen = (await observe_job(context, job, settings, force=force)).change
        except VeilleError as error:
            notes.append(f"A run would fail: {context.redact(str(error))}")
        else:
            if seen is None:
                notes.append("The source is unchanged, so a run would stop there.")
            else:
                change, digest = (
                    seen.for_model(),
                    None if spec.script else without_secrets(seen.digest(), spec, settings),
                )
    elif spec.monitor_script:
        change = f"[the change in the output of {spec.monitor_script}, which a dry run does not start]"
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
        SourceInput(change, output),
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
