"""The flags that set up a job, derived from its spec."""

from collections.abc import Callable, Container, Mapping
from functools import partial
from typing import Any, TypeVar

import click

from veille.doors.cli.common import SectionOption
from veille.jobs.spec import DEFAULTS, OPTIONS

F = TypeVar("F", bound=Callable[..., Any])


def setting_flags(*wanted: str, without: Container[str] = ()) -> Callable[[F], F]:
    """Add a flag for each setting named, or in a group named; for every setting if none is."""

    def add(function: F) -> F:
        for name, option in reversed(OPTIONS.items()):
            if (not wanted or name in wanted or option.group in wanted) and name not in without:
                function = _flag(name)(function)
        return function

    return add


def _flag(name: str) -> Callable[[F], F]:
    option, default = OPTIONS[name], DEFAULTS[name]
    shown = ",".join(default) if isinstance(default, tuple) else default
    # Values stay as typed: the spec reads them, so every door refuses the same things in the same words.
    shape: dict[str, Any] = (
        {"is_flag": True, "default": None}
        if option.kind == "switch"
        else {"metavar": option.metavar, "multiple": option.kind == "list" or name == "monitor_url"}
    )
    return click.option(
        option.flag,
        name,
        cls=SectionOption,
        section=option.group,
        help=f"{option.help} Default: {shown}." if shown else option.help,
        **shape,
    )


def job_flags(function: F) -> F:
    """Add every flag of `create` and `edit`: the settings, and those that act on them."""
    when = partial(click.option, cls=SectionOption, section="When", default=None)
    model = partial(click.option, cls=SectionOption, section="Model", default=None)
    function = model("--pin/--unpin", help="Keep today's model, or follow VEILLE_MODEL again.")(function)
    skill = partial(model, multiple=True, metavar="NAME")
    function = model("--clear-skills", is_flag=True, help="Take every skill off the job.")(function)
    function = skill("--remove-skill", "remove_skills", help="Take this skill off the job.")(function)
    function = skill("--add-skill", "add_skills", help="Add this skill to those that the job has.")(function)
    function = when("--paused-reason", help="Why the job is paused.")(function)
    function = when("--paused", is_flag=True, help="Do not run until `veille resume`.")(function)
    return setting_flags()(function)


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that were typed. An empty string was typed too: it clears a setting."""
    typed = {name: value for name, value in flags.items() if value is not None and value != ()}
    if addresses := typed.pop("monitor_url", None):
        if len(addresses) == 1:
            typed["monitor_url"] = addresses[0]
        else:
            typed["sources"] = (*addresses, *typed.get("sources", ()))
    return {"skills": ()} | typed if typed.pop("clear_skills", False) else typed
