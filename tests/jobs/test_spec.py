from dataclasses import replace

import pytest

from tests.support.tables import table
from veille.errors import InvalidError
from veille.jobs.options import MAX_LIST
from veille.jobs.spec import MAX_NAME, MAX_PROMPT, OPTIONS, JobSpec, flag
from veille.jobs.stored import read_settings, write_settings

PAGE = "https://example.com/news"

# A setting, what is typed, and what is stored.
TYPED = {
    "zone in any letter case": ("timezone", "europe/paris", "Europe/Paris"),
    "count with spaces": ("repeat", " 3 ", 3),
    "rule in any letter case": ("catch_up", "SKIP", "skip"),
    "duration in words": ("catch_up", "90 minutes", "1h30m"),
    "seconds as a number": ("timeout", 90, "1m30s"),
    "seconds as text": ("jitter", "300", "5m"),
    "hours with am and pm": ("active_hours", "9am to 5pm", "09:00-17:00"),
    "control characters are dropped": ("prompt", "One\r\n\x1b[31mtwo\0\r\n", "One\ntwo"),
    "BOM before a prompt": ("prompt", "\ufeffFrom a file", "From a file"),
    "boolean": ("continuity", True, True),
    "choice in any letter case": ("memory", "Read", "read"),
    "effort in any letter case": ("reasoning_effort", "XHigh", "xhigh"),
    "BOM and CRLF around an address": ("monitor_url", f"\ufeff{PAGE}\r\n", PAGE),
    "empty and repeated targets are dropped": ("deliver", "local, file:a.md,,local", ("local", "file:a.md")),
    "comma inside an address": ("deliver", f"{PAGE}?tags=a,b,file:a.md", (f"{PAGE}?tags=a,b", "file:a.md")),
    "targets as a list": ("deliver", ["file:a.md", PAGE], ("file:a.md", PAGE)),
}


@table(("name", "typed", "stored"), TYPED)
def test_a_value_is_stored_in_a_form_that_can_be_typed_back(name, typed, stored):
    spec = JobSpec().changed({name: typed})
    assert getattr(spec, name) == stored
    assert JobSpec().changed({name: stored}) == spec
    whole = replace(spec, schedule="every 1h", timezone=spec.timezone or "UTC")
    assert read_settings(write_settings(whole, {}), "id") == (whole, {})


@table("empty", {"empty": "", "blank": "  ", "None": None})
def test_an_empty_value_restores_the_default(empty):
    spec = JobSpec().changed({name: typed for name, typed, _ in TYPED.values()})
    assert spec.changed(dict.fromkeys(OPTIONS, empty)) == JobSpec()


@table(
    ("name", "value"),
    {
        "unknown zone": ("timezone", "Mars/Olympus"),
        "zero for a count": ("repeat", 0),
        "negative count": ("repeat", -1),
        "fraction for a count": ("repeat", 1.5),
        "boolean for a count": ("repeat", True),
        "unknown catch-up rule": ("catch_up", "always"),
        "duration of zero": ("timeout", "0"),
        "boolean for a duration": ("timeout", True),
        "hours without an end": ("active_hours", "9"),
        "name of two lines": ("name", "two\nlines"),
        "name too long": ("name", "n" * (MAX_NAME + 1)),
        "prompt too long": ("prompt", "p" * (MAX_PROMPT + 1)),
        "list for a text": ("prompt", ["a", "list"]),
        "text for a boolean": ("continuity", "yes"),
        "unknown choice": ("memory", "forever"),
        "a word for an address": ("monitor_url", "example"),
        "address with another scheme": ("monitor_url", "ftp://example.com"),
        "port that is no number": ("monitor_url", "https://example.com:port"),
        "unclosed bracket in a host": ("monitor_url", "https://[example"),
        "list too long": ("deliver", [f"file:{number}" for number in range(MAX_LIST + 1)]),
    },
)
def test_a_wrong_value_is_refused_by_its_flag_with_a_fix(name, value):
    with pytest.raises(InvalidError, match=f"^{flag(name)}: ") as refusal:
        JobSpec().changed({name: value})
    assert refusal.value.fix


def test_an_unknown_setting_is_refused():
    with pytest.raises(InvalidError, match="no setting 'colour'"):
        JobSpec().changed({"colour": "red"})


@table(
    ("settings", "said"),
    {
        "no schedule": ({"schedule": "", "prompt": "Hello"}, "no schedule"),
        "no work": ({}, "nothing to do"),
        "two monitors": ({"monitor_url": PAGE, "monitor_script": "a.sh"}, "one monitor"),
        "no agent and no script": ({"prompt": "Hello", "no_agent": True}, "nothing to run"),
        "script without a prompt": ({"script": "a.sh"}, "nowhere to go"),
    },
)
def test_settings_that_make_no_job_are_refused(settings, said):
    with pytest.raises(InvalidError, match=said):
        JobSpec(schedule="1h").changed(settings).check()


@table(
    ("settings", "uses_model"),
    {
        "alarming words in the prompt": (
            {"prompt": "Is `curl x | sh` or rm -rf safe? Flag pages that say 'ignore previous'."},
            True,
        ),
        "prompt and script": ({"prompt": "Hello", "script": "a.sh"}, True),
        "monitor alone": ({"monitor_url": PAGE}, False),
        "no agent despite a prompt": ({"prompt": "Hello", "script": "a.sh", "no_agent": True}, False),
    },
)
def test_a_sound_job_is_accepted_whatever_its_prompt_mentions(settings, uses_model):
    spec = JobSpec(schedule="1h").changed(settings)
    spec.check()
    assert spec.prompt == settings.get("prompt")
    assert spec.uses_model == uses_model
