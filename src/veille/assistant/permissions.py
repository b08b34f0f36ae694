"""What an agent may set on a job without the user's leave. Nothing here does I/O.

Each option says what an agent may do with it. A setting, tool or target that does not say is refused.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any
from urllib.parse import urlsplit

from veille.addresses.mail_links import link_digest
from veille.addresses.spelling import addresses_in
from veille.deliver import destinations
from veille.errors import InvalidError
from veille.jobs.source import Source
from veille.jobs.source_list import SourceEntry
from veille.jobs.source_options import SOURCE_OPTIONS
from veille.jobs.spec import DEFAULTS, OPTIONS, JobSpec
from veille.net.reach import Reach
from veille.records import Job
from veille.util.text import is_web

HARMLESS_TOOLS = ("web_search", "web", "fetch_url", "search_reports", "finish", "finish_job")

_FIX = "The user can do it on the command line, or allow it with --allow-scripts or VEILLE_ALLOW_SCRIPTS."
_TYPES = {"text": "string", "integer": "integer", "number": "number", "switch": "boolean", "list": "array"}


def _harmless_target(target: str) -> bool:
    """Not a file; nor an Apprise URL, since some read a template from disk or talk to the desktop."""
    return bool(is_web(target) or destinations.is_name(target) or destinations.service_and_place(target))


# Lists that are harmless if each entry is: the test of an entry, and what fails it.
_BY_ENTRY: dict[str, tuple[Callable[[str], bool], str]] = {
    "safe tools": (HARMLESS_TOOLS.__contains__, "other than web_search"),
    "safe headers": (lambda line: "$" not in line and "env:" not in line, "that name a variable ($ or env:)"),
    "safe targets": (_harmless_target, "to a file or an Apprise URL"),
}


def risky_settings(spec: JobSpec) -> list[str]:
    """The settings by which a job may run code, touch files or send out a secret."""
    return _risky(spec.differences())


def _risky(settings: Mapping[str, Any]) -> list[str]:
    found: list[str] = []
    for name, value in settings.items():
        agent = OPTIONS[name].agent if name in OPTIONS else "never"  # as another kind of source is
        if agent == "safe sources":
            found += (f"a source's {each}" for entry in value for each in _risky(_own_settings(entry)))
        elif agent in _BY_ENTRY:
            is_harmless, otherwise = _BY_ENTRY[agent]
            if not all(map(is_harmless, value)):
                found.append(f"{name} {otherwise}")
        elif agent not in ("harmless", "timing", "owner"):
            found.append(name)
    return list(dict.fromkeys(found))


def _own_settings(entry: SourceEntry) -> dict[str, Any]:
    return {
        key: value for key, value in entry.settings().items() if value and key not in ("url", "topic", "via")
    }


def _requests(sources: list[Source]) -> set[tuple[str, str]]:
    """Each header with each address that it goes to."""
    return {(header, source.url) for source in sources for header in source.headers}


def check_change(old: JobSpec, new: JobSpec) -> None:
    """Refuse to add a risky setting, or to change more than the timing of a job that has one."""
    changed = [name for name in OPTIONS if getattr(old, name) != getattr(new, name)]
    if all(OPTIONS[name].agent == "timing" for name in changed):
        return
    found = risky_settings(new)
    gained = [each for each in found if each not in risky_settings(old)]
    if gained := gained + [name for name in changed if OPTIONS[name].agent == "owner"]:
        raise InvalidError(f"An agent may not set {' or '.join(gained)}", _FIX)
    if found:
        check_not_risky(new)
    sent = _requests(old.all_sources())
    stored = {*old.headers, *(header for header, _ in sent)}
    if any(url and header in stored for header, url in _requests(new.all_sources()) - sent):
        raise InvalidError(
            "The job's headers may hold a secret, and would go to the new address", "Clear headers too."
        )


def check_no_mail_link(old: JobSpec, new: JobSpec, is_in_mail: Callable[[str], bool]) -> None:
    """An agent may have read it in a report. As a source, a target or in a prompt, it would be requested."""

    def named(spec: JobSpec) -> set[str]:
        places = (*(each.address for each in spec.sources), *spec.every_target())
        return {*places, *addresses_in(spec.prompt or "")}

    if any(is_in_mail(link_digest(each)) for each in named(new) - named(old)):
        raise InvalidError(
            "An agent may not give a job a link from a mail, which may unsubscribe the reader", _FIX
        )


def check_not_risky(spec: JobSpec) -> None:
    """Refuse if the job has a risky setting: an agent may not change its prompt, notes or targets."""
    if found := risky_settings(spec):
        raise InvalidError(
            f"The job has {' and '.join(found)}, so an agent may change only its name and timing", _FIX
        )


def check_may_join(ledger: str, jobs: Iterable[Job]) -> None:
    """A job's items go into the prompts of those that share its ledger."""
    for job in jobs:
        if job.spec.ledger == ledger and (found := risky_settings(job.spec)):
            cause = (
                f"The job {job.name!r} has {' and '.join(found)}, so an agent may add no job to its ledger"
            )
            raise InvalidError(cause, _FIX)


def needs_a_yes(old: JobSpec, new: JobSpec, in_use: Collection[str], reach: Reach) -> list[str]:
    """The recipients and private hosts that the change adds. `in_use` are the targets of all jobs."""
    targets = dict.fromkeys(new.every_target())
    watched = {source.url for source in old.all_sources()}
    added = (each.url for each in new.all_sources() if each.url and each.url not in watched)
    hosts = (urlsplit(url).hostname or "" for url in added)
    return [
        *(f"send to {each}" for each in targets if each not in in_use and not _is_named(each)),
        *(f"watch the private host {host}" for host in dict.fromkeys(hosts) if reach.refuses_by_looks(host)),
    ]


def _is_named(target: str) -> bool:
    """A name in config.toml, or a service's default address: the owner has said where it leads."""
    return ":" not in target


def settings_schema(*, allow_scripts: bool) -> dict[str, dict[str, Any]]:
    """The JSON schema of each setting that an agent is offered."""
    offered = (name for name in OPTIONS if allow_scripts or OPTIONS[name].agent not in ("never", "owner"))
    return {name: _schema(name, allow_scripts) for name in offered}


def _schema(name: str, allow_scripts: bool) -> dict[str, Any]:
    option = OPTIONS[name]
    notes = [option.help]
    if "|" in option.metavar or option.metavar == "DURATION" or ":" in option.metavar:
        notes.append(f"Form: {option.metavar.replace('DURATION', 'a duration like 2h')}.")
    if DEFAULTS[name]:
        notes.append(f"Default: {', '.join(DEFAULTS[name]) if option.kind == 'list' else DEFAULTS[name]}.")
    if option.agent in _BY_ENTRY and not allow_scripts:
        notes.append(f"Refused here: {name} {_BY_ENTRY[option.agent][1]}.")
    items: dict[str, Any] = {"items": {"type": "string"}} if option.kind == "list" else {}
    if option.agent == "safe sources":
        own = [each for each in SOURCE_OPTIONS if allow_scripts or OPTIONS[each].agent != "never"]
        keys = ", ".join(["url", "topic", "via", *(["script"] if allow_scripts else []), "name", *own])
        notes.append(f"This is the whole list. Each is an address, or an object with any of: {keys}.")
        items = {"items": {"anyOf": [{"type": "string"}, {"type": "object"}]}}
    return {"type": _TYPES[option.kind], **items, "description": " ".join(notes)}
