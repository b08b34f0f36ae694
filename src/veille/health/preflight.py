"""The preflight stage: find all that would stop a run, before anything is spent."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from veille.cost.budgets import check_budgets
from veille.deliver import targets
from veille.errors import BlockedError, VeilleError
from veille.health.inputs import has_nothing_left, missing_inputs
from veille.jobs.spec import JobSpec
from veille.jobs.stored import unreadable_error
from veille.records import Job
from veille.settings import Settings
from veille.sources.retrievers import RETRIEVERS
from veille.sources.scripts import check_script
from veille.store.database import Database
from veille.think.providers import choose_model
from veille.think.skills import load_skill
from veille.think.tools.grants import read_grants
from veille.util.language import joined


class Preflight(NamedTuple):
    blocking: list[VeilleError]
    warnings: list[VeilleError]  # a broken target, whether or not the job has others; an unknown language


def blocking_errors(db: Database, job: Job, settings: Settings, now: datetime) -> list[VeilleError]:
    """One error for each thing that would block a run of the job now."""
    return preflight(db, job, settings, now).blocking


def as_one(errors: Sequence[VeilleError]) -> VeilleError:
    """What a blocked run raises."""
    return errors[0] if len(errors) == 1 else BlockedError(joined(" ", map(str, errors)))


def preflight(db: Database, job: Job, settings: Settings, now: datetime) -> Preflight:
    if job.unreadable:
        return Preflight([unreadable_error(job.id, job.unreadable)], [])
    found, broken = setup_errors(job.spec, settings), _broken_targets(job.spec, settings)
    if broken and targets.LOCAL not in job.spec.deliver:
        for_reports = targets.expand(job.spec.deliver, settings)
        if broken.keys() >= set(for_reports):  # no report could reach anyone
            found += (broken[each] for each in for_reports)
    if has_nothing_left(db, job) and (missing := missing_inputs(db, job)):
        found.append(missing)
    if job.spec.uses_model:
        try:
            check_budgets(db, job, settings, now)
        except VeilleError as error:
            found.append(error)
    return Preflight(found, [*broken.values(), *settings.language_errors()])


def setup_errors(spec: JobSpec, settings: Settings) -> list[VeilleError]:
    """Everything that is missing, so that it can all be fixed at once."""
    found: list[VeilleError] = []

    def attempt(check: Callable[..., object], *arguments: object) -> None:
        try:
            check(*arguments)
        except VeilleError as error:
            found.append(error)

    if spec.uses_model:
        attempt(choose_model, spec, settings)
        attempt(read_grants, spec, settings)
        for skill in spec.skills:
            attempt(load_skill, skill, settings.home)
    if len(spec.sources) <= 1:  # of several, one that lacks something must not stop the others
        found += source_errors(spec, settings)
    if spec.script:
        attempt(check_script, spec.script, spec, settings)
    return found


def part_errors(spec: JobSpec, settings: Settings) -> list[VeilleError]:
    """What is wrong with each source and target, and with --urgent, whether or not runs can go on."""
    found = [*source_errors(spec, settings), *_broken_targets(spec, settings).values()]
    found += settings.language_errors()
    if spec.urgent and not spec.uses_model:
        try:
            choose_model(spec, settings)
        except VeilleError as error:
            fix = f"{error.fix} Or use --urgent-match, which asks no model."
            found.append(BlockedError(f"--urgent cannot be asked: {error.cause}", fix))
    return found


def source_errors(spec: JobSpec, settings: Settings) -> list[VeilleError]:
    """What is missing to check each source: a variable, a browser or a script."""
    found: dict[str, VeilleError] = {}
    for source in spec.all_sources():
        try:
            RETRIEVERS[source.kind].preflight(source, settings)
        except VeilleError as error:
            found[str(error)] = error
    return list(found.values())


def _broken_targets(spec: JobSpec, settings: Settings) -> dict[str, VeilleError]:
    found: dict[str, VeilleError] = {}
    for target in targets.expand(spec.every_target(), settings):
        try:
            targets.check(target, settings)
        except VeilleError as error:
            found[target] = error
    return found
