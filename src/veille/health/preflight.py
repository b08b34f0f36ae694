"""The preflight stage: find what would stop a run, before anything is spent."""

from collections.abc import Callable

from veille.deliver import targets
from veille.errors import VeilleError
from veille.jobs.spec import JobSpec
from veille.sense.fetch import check_fetch
from veille.sense.scripts import check_script
from veille.settings import Settings
from veille.think.providers import choose_model
from veille.think.skills import load_skill
from veille.think.tools import check_tools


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
        attempt(check_tools, spec, settings)
        for skill in spec.skills:
            attempt(load_skill, skill, settings.home)
    if spec.monitor_url:
        attempt(check_fetch, spec, settings)
    for script in filter(None, (spec.monitor_script, spec.script)):
        attempt(check_script, script, spec, settings)
    for target in dict.fromkeys((*spec.deliver, *spec.failure_deliver)):
        attempt(targets.check, target, settings)
    return found
