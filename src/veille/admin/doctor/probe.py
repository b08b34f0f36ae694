"""`doctor --probe`: one tiny request to each model, and one test message to each target."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from veille.admin.doctor import rules
from veille.deliver import targets
from veille.deliver.sending import send_test
from veille.errors import OutsideError, VeilleError
from veille.jobs.spec import JobSpec
from veille.masking.redact import redact_target
from veille.net import Http
from veille.records import Job
from veille.records.admin import Problem
from veille.runtime.context import run_to_end
from veille.settings import Settings
from veille.think.conversation import Meter
from veille.think.providers import ModelChoice, choose_model, model_label

PROBE_SECONDS = 60
PROBES_AT_ONCE = 8

_PROBE_AGAIN = "Check its address and its key, then run `veille doctor --probe` again."


def probe_all(jobs: Sequence[Job], settings: Settings) -> list[Problem]:
    specs = [job.spec for job in jobs]
    found: list[Problem] = []
    wanted = [spec for spec in specs if spec.uses_model or spec.urgent]
    if not wanted and model_label(JobSpec(), settings):  # so that a model can be tried before its first job
        wanted = [JobSpec()]
        try:
            choose_model(wanted[0], settings)
        except VeilleError as error:
            found.append(rules.from_error(error))
    named = dict.fromkeys(each for spec in specs for each in spec.every_target())
    addresses = targets.expand(list(named), settings)
    return found + run_to_end(lambda: _probe(_models_to_probe(wanted, settings), addresses, settings))


def probe_model(settings: Settings) -> None:
    """Raises `VeilleError` unless the default model answers."""
    choice = replace(choose_model(JobSpec(), settings), effort=None, retries=0)
    run_to_end(lambda: _in_time(_ask_for_one_word(choice)))


def probe_target(target: str, settings: Settings) -> None:
    """Raises `VeilleError` unless the target takes a test message."""

    async def send() -> None:
        http = Http()
        try:
            await _in_time(send_test(target, http, settings))
        finally:
            await http.close()

    run_to_end(send)


async def _in_time(probe: Awaitable[object]) -> None:
    try:
        await asyncio.wait_for(probe, PROBE_SECONDS)
    except TimeoutError:
        raise OutsideError(f"It did not answer in {PROBE_SECONDS} s", "Check its address.") from None


def _models_to_probe(specs: Sequence[JobSpec], settings: Settings) -> list[ModelChoice]:
    names = dict.fromkeys((spec.model, spec.provider) for spec in specs)
    fallbacks = (spec.fallback_model or settings.get("fallback_model") for spec in specs)
    names |= dict.fromkeys((name, None) for name in fallbacks if name)
    choices: dict[ModelChoice, None] = {}
    for model, provider in names:
        with suppress(VeilleError):  # a model that cannot be chosen is preflight's to report
            choice = choose_model(JobSpec(model=model, provider=provider), settings)
            choices[replace(choice, effort=None, retries=0)] = None
    return list(choices)


async def _probe(models: list[ModelChoice], addresses: list[str], settings: Settings) -> list[Problem]:
    turns, http = asyncio.Semaphore(PROBES_AT_ONCE), Http()

    async def attempt(what: str, probe: Callable[[], Awaitable[object]]) -> Problem | None:
        try:
            async with turns, asyncio.timeout(PROBE_SECONDS):
                await probe()
        except TimeoutError:
            return rules.finding(None, f"{what} did not answer in {PROBE_SECONDS} s", _PROBE_AGAIN)
        except VeilleError as error:
            return rules.finding(None, f"{what} failed its test: {error.cause}", error.fix or _PROBE_AGAIN)
        return None

    probes = [attempt(f"The model {each.label}", partial(_ask_for_one_word, each)) for each in models]
    probes += (
        attempt(f"The target {redact_target(each)}", partial(send_test, each, http, settings))
        for each in addresses
    )
    try:
        return [finding for finding in await asyncio.gather(*probes) if finding]
    finally:
        await http.close()


async def _ask_for_one_word(choice: ModelChoice) -> None:
    from veille.think.agent import Agents

    agents = Agents()
    try:
        await agents.ask(choice, "Answer in one word.", "Say OK.", (), max_turns=1, meter=Meter())
    finally:
        await agents.close()
