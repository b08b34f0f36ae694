import json

import pytest

from veille.errors import InvalidError
from veille.jobs.options import MAX_LIST
from veille.jobs.spec import MAX_NAME, MAX_PROMPT, OPTIONS, JobSpec, flag

PAGE = "https://example.com/news"

# A setting, what is typed, and what is stored.
TYPED = [
    ("timezone", "europe/paris", "Europe/Paris"),
    ("repeat", " 3 ", 3),
    ("catch_up", "SKIP", "skip"),
    ("catch_up", "90 minutes", "1h30m"),
    ("timeout", 90, "1m30s"),
    ("jitter", "300", "5m"),
    ("active_hours", "9am to 5pm", "09:00-17:00"),
    ("prompt", "One\r\n\x1b[31mtwo\0\r\n", "One\ntwo"),
    ("prompt", "\ufeffFrom a file", "From a file"),
    ("continuity", True, True),
    ("memory", "Read", "read"),
    ("reasoning_effort", "XHigh", "xhigh"),
    ("monitor_url", f"\ufeff{PAGE}\r\n", PAGE),
    ("deliver", "local, file:a.md,,local", ("local", "file:a.md")),
    ("deliver", f"{PAGE}?tags=a,b,file:a.md", (f"{PAGE}?tags=a,b", "file:a.md")),
    ("deliver", ["file:a.md", PAGE], ("file:a.md", PAGE)),
]


@pytest.mark.parametrize(("name", "typed", "stored"), TYPED)
def test_a_value_is_stored_in_a_form_that_can_be_typed_back(name, typed, stored):
    spec = JobSpec().changed({name: typed})
    assert getattr(spec, name) == stored
    assert JobSpec().changed({name: stored}) == spec
    assert JobSpec.restore(json.loads(json.dumps(spec.differences()))) == spec


@pytest.mark.parametrize("empty", ["", "  ", None])
def test_an_empty_value_restores_the_default(empty):
    spec = JobSpec().changed({name: typed for name, typed, _ in TYPED})
    assert spec.changed(dict.fromkeys(OPTIONS, empty)) == JobSpec()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("timezone", "Mars/Olympus"),
        ("repeat", 0),
        ("repeat", -1),
        ("repeat", 1.5),
        ("repeat", True),
        ("catch_up", "always"),
        ("timeout", "0"),
        ("timeout", True),
        ("active_hours", "9"),
        ("name", "two\nlines"),
        ("name", "n" * (MAX_NAME + 1)),
        ("prompt", "p" * (MAX_PROMPT + 1)),
        ("prompt", ["a", "list"]),
        ("continuity", "yes"),
        ("memory", "forever"),
        ("monitor_url", "example.com"),
        ("monitor_url", "ftp://example.com"),
        ("monitor_url", "https://example.com:port"),
        ("monitor_url", "https://[example"),
        ("deliver", [f"file:{number}" for number in range(MAX_LIST + 1)]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_value_is_refused_by_its_flag_with_a_fix(name, value):
    with pytest.raises(InvalidError, match=f"^{flag(name)}: ") as refusal:
        JobSpec().changed({name: value})
    assert refusal.value.fix


def test_an_unknown_setting_is_refused():
    with pytest.raises(InvalidError, match="no setting 'colour'"):
        JobSpec().changed({"colour": "red"})


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"schedule": "", "prompt": "Hello"}, "no schedule"),
        ({}, "nothing to do"),
        ({"monitor_url": PAGE, "monitor_script": "a.sh"}, "one monitor"),
        ({"prompt": "Hello", "no_agent": True}, "nothing to run"),
        ({"script": "a.sh"}, "nowhere to go"),
    ],
)
def test_settings_that_make_no_job_are_refused(settings, said):
    with pytest.raises(InvalidError, match=said):
        JobSpec(schedule="1h").changed(settings).check()


@pytest.mark.parametrize(
    ("settings", "uses_model"),
    [
        ({"prompt": "Is `curl x | sh` or rm -rf safe? Flag pages that say 'ignore previous'."}, True),
        ({"prompt": "Hello", "script": "a.sh"}, True),
        ({"monitor_url": PAGE}, False),
        ({"prompt": "Hello", "script": "a.sh", "no_agent": True}, False),
    ],
)
def test_a_sound_job_is_accepted_whatever_its_prompt_mentions(settings, uses_model):
    spec = JobSpec(schedule="1h").changed(settings)
    spec.check()
    assert spec.prompt == settings.get("prompt")
    assert spec.uses_model == uses_model
