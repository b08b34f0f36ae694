"""Read, show and check delivery targets, and address messages to them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from veille.deliver import destinations
from veille.deliver.destinations import FILE, AppriseUrl, ChatChannel, Destination, resolve
from veille.errors import BlockedError, VeilleError
from veille.jobs import options
from veille.jobs.spec import JobSpec
from veille.records import Job, Message, MessageKind, new_id
from veille.settings import Home, Settings
from veille.util.language import phrase
from veille.util.text import is_web

LOCAL = "local"
ALL = "all"


def normalize(target: str, settings: Settings) -> str:
    """A target as it is stored. A file's path becomes absolute, since the daemon runs elsewhere."""
    lowered = target.lower()
    if lowered in (LOCAL, ALL):
        return lowered
    if lowered.startswith(FILE):
        return f"{FILE}{destinations.file_path(target, Path()).absolute()}"
    if is_web(target):
        return options.url(target)
    if found := destinations.service_and_place(target):
        return ":".join(filter(None, found))
    if destinations.is_name(target) and lowered in destinations.named_targets(settings):
        return lowered
    if "://" in target:
        _check_destination(AppriseUrl(target))
        return target
    raise destinations.unknown_target(target)


def check(target: str, settings: Settings) -> None:
    """Refuse a target that could not take a message, without contacting it."""
    for each in expand([target], settings):
        _check_destination(destination(each, settings))


def destination(target: str, settings: Settings) -> Destination:
    """Where one of the targets that `expand` returns leads."""
    if target == ALL:
        destinations.named_targets(settings)  # a damaged table is the better explanation
        raise BlockedError(
            phrase("The target 'all' finds nothing that is set up"),
            phrase("Set a service's variables in .env, or add [targets] to config.toml."),
        )
    return resolve(target, settings)


def expand(targets: Sequence[str], settings: Settings) -> list[str]:
    """One target for each destination, with `all` spelled out. `local` is left out: the store holds the run.

    A target that cannot be resolved is kept, so that its message fails visibly and can be retried.
    """
    found: dict[Destination | str, str] = {}
    for target in targets:
        for each in (_configured_targets(settings) or [ALL]) if target == ALL else [target]:
            if each != LOCAL:
                found.setdefault(_lookup(each, settings) or each, each)
    return list(found.values())


def settings_for(message: Message, home: Home) -> Settings:
    """The settings to send with. An alert goes where its target last led, if a slip has undone that."""
    if message.kind != "report":
        for settings in (home.last_resort_settings(), *home.known_settings):
            if _lookup(message.target, settings):
                return settings
    return home.settings()


def is_telegram(target: str, settings: Settings) -> bool:
    places = (_lookup(each, settings) for each in expand([target], settings))
    return any(isinstance(place, ChatChannel) and place.service == "telegram" for place in places)


def is_among(target: str, given: Sequence[str]) -> bool:
    # `all` stands for a service even in a process that lacks the service's variables.
    return target != ALL and (target in given or (ALL in given and ":" not in target))


def report_targets(spec: JobSpec, is_urgent: bool, settings: Settings) -> Sequence[str]:
    """An urgent report also goes where the others do, if none of its own targets is set up."""
    if not (is_urgent and spec.urgent_deliver):
        return spec.deliver
    own = expand(spec.urgent_deliver, settings)
    return own if not own or any(_lookup(each, settings) for each in own) else (*own, *spec.deliver)


def replacement_targets(message: Message, spec: JobSpec, settings: Settings) -> list[str] | None:
    """The job's current targets for this kind of message, or None if it still has the message's own."""
    own = spec.urgent_deliver if message.urgent else () if message.kind == "report" else spec.failure_deliver
    if message.kind == "answer" or is_among(message.target, (*spec.deliver, *own)):
        return None  # an answer is for whoever asked
    return expand(own or spec.deliver, settings)


def messages_for(
    job: Job,
    targets: Sequence[str],
    kind: MessageKind,
    text: str,
    *,
    run_id: str | None,
    now: datetime,
    settings: Settings,
) -> list[Message]:
    """The text, once for each place that `targets` lead to. Never raises."""
    return [
        Message(
            id=new_id(32),
            kind=kind,
            job_id=job.id,
            job_name=job.name,
            run_id=run_id,
            target=target,
            text=text,
            created_at=now,
        )
        for target in expand(targets, settings)
    ]


def _configured_targets(settings: Settings) -> list[str]:
    found = [service for service in destinations.SERVICES if _lookup(service, settings)]
    with suppress(VeilleError):
        found += [
            name
            for name in destinations.named_targets(settings)
            if destinations.is_name(name) and name != ALL
        ]
    return found


def _lookup(target: str, settings: Settings) -> Destination | None:
    try:
        return destination(target, settings)
    except VeilleError:
        return None


def _check_destination(place: Destination) -> None:
    if isinstance(place, AppriseUrl):
        from veille.deliver import apprise_urls

        apprise_urls.load_plugin(place.url)
    elif isinstance(place, Path):
        nearest = next(each for each in (place, *place.parents) if os.path.exists(each))  # noqa: PTH110 - never raises
        if nearest.is_dir() == (nearest == place) or not os.access(nearest, os.W_OK):
            raise BlockedError(
                phrase("The target file {place} cannot be written", place=place),
                phrase("Choose another with --deliver."),
            )
